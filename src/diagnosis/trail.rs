//! Following the cause one hop further, so that the user needs no second command.

mod devices;
mod placement;
mod requests;
mod selectors;
mod taints;
mod volumes;
mod waiting;

use itertools::Itertools;

pub(super) use self::{
    selectors::mismatch,
    taints::{misses, untolerated},
    volumes::volume_places,
    waiting::{awaits_others, queue_reason, relief},
};
use super::{
    Case,
    autoscaler::Prospects,
    cause::as_finding,
    finding::{Finding, RuledOut},
    survey::cause_of,
};
use crate::{
    api::Cause,
    filters::{Binding, Blocker, Feature, Gap, Reason},
};

/// Most important first.
pub(super) fn follow(case: &Case<'_>, cause: Cause, prospects: &Prospects) -> Vec<Finding> {
    let mut findings = Vec::from_iter(placement::rollout(case, cause));
    match cause {
        Cause::NodesFull | Cause::RequestTooLarge => requests::follow(case, cause, &mut findings),
        Cause::NoMatchingNode => selectors::follow(case, prospects, &mut findings),
        Cause::UntoleratedTaint | Cause::NodesUnhealthy | Cause::NodesCordoned => taints::follow(case, &mut findings),
        Cause::HostPortConflict
        | Cause::PodAntiAffinityConflict
        | Cause::TopologySpreadUnmet
        | Cause::PodAffinityUnmet => {
            placement::follow(case, cause, &mut findings);
        }
        Cause::VolumeClaimMissing | Cause::VolumeClaimUnbound => volumes::follow(case, &mut findings),
        Cause::ResourceNotOffered | Cause::DeviceClaimUnmet => devices::follow(case, &mut findings),
        _ => {}
    }
    volumes::confinement(case, cause, &mut findings);
    findings.extend(room_elsewhere(case, cause));
    selectors::room_outside(case, cause, &mut findings);
    findings.extend(other_blockers(case, cause));
    waiting::follow(case, cause, &mut findings);
    requests::side_warnings(case, &mut findings);
    findings
        .extend(newer_features(case).map(|feature| Finding::NewerFeature { feature, server: case.cluster.version }));
    if case.cluster.coverage.may_lack_neighbours && cause <= Cause::RequestTooLarge {
        findings.push(Finding::Unverifiable(Gap::Neighbours));
    }
    findings
}

/// The cause is that of the closest node, but another may be quicker to free: one that is only cordoned, say.
fn room_elsewhere<'c>(case: &'c Case<'_>, cause: Cause) -> impl Iterator<Item = Finding> + 'c {
    let is_about_eligible = (Cause::NodesFull..Cause::RequestTooLarge).contains(&cause);
    let groups = case.survey.rows.chunk_by(|a, b| a.hardest == b.hardest);
    let others = groups.filter(move |rows| is_about_eligible && rows[0].is_eligible() && rows[0].hardest > cause);
    others.filter_map(|rows| {
        let mut roomy = rows.iter().filter(|row| !row.reasons.has(Reason::InsufficientResource));
        let site = case.survey.site(roomy.next()?);
        let blocker = case.filters.blockers_on(site).into_iter().rev().max_by_key(cause_of)?;
        Some(Finding::RoomElsewhere { blocker, node: site.name.clone(), count: 1 + roomy.count() })
    })
}

/// What would still block the pod once the cause is mended.
fn other_blockers<'c>(case: &'c Case<'_>, cause: Cause) -> impl Iterator<Item = Finding> + 'c {
    // Where no node matches, the closest one is a stranger and its other troubles are noise.
    let is_meant = case.survey.rows.first().is_some_and(|row| row.hardest <= Cause::UntoleratedTaint)
        || cause > Cause::NoMatchingNode;
    // The victims of a preemption are in the way by definition.
    let is_meant = is_meant && cause != Cause::AwaitingPreemption;
    let on_node = case.blockers.iter().filter(move |blocker| is_meant && cause_of(blocker) != cause);
    let on_node = on_node.unique_by(|blocker| (blocker.reason(), blocker.shortage().map(|each| each.resource.clone())));
    let node = case.closest.map(|site| site.name.clone()).unwrap_or_default();
    let on_node = on_node.map(move |blocker| Finding::AlsoBlocked { blocker: blocker.clone(), node: node.clone() });
    case.filters.rejections.iter().map(as_finding).chain(on_node)
}

fn newer_features<'c>(case: &'c Case<'_>) -> impl Iterator<Item = Feature> + 'c {
    let spec = &case.pod.spec;
    let mut restart_rules = spec.all_containers().flat_map(|container| &container.restart_policy_rules);
    let needs_declared = restart_rules.any(|rule| rule.action == "RestartAllContainers")
        || (spec.host_network && spec.host_users == Some(false));
    let needs_driver = case.filters.claims.iter().next().is_some()
        && case.cluster.csi_drivers.iter().any(|driver| driver.spec.prevent_pod_scheduling_if_missing);
    let is_in_gang = spec.workload_ref.is_some() || spec.scheduling_group.is_some();
    let used = [
        (needs_declared, Feature::DeclaredFeatures),
        (needs_driver, Feature::RequiredCsiDriver),
        (is_in_gang, Feature::GangScheduling),
    ];
    used.into_iter()
        .filter(|(is_used, _)| *is_used && case.cluster.version.is_newer_than_known())
        .map(|(_, feature)| feature)
}

pub(super) fn ruled_out(case: &Case<'_>, cause: Cause) -> Vec<RuledOut> {
    let (survey, mut cleared) = (case.survey, Vec::new());
    let Some(site) = case.closest.filter(|_| cause != Cause::Undetermined) else { return cleared };
    let matching = survey.easier_than(Cause::NoMatchingNode);
    if matching > 0 && !case.filters.node_affinity.is_empty() {
        cleared.push(RuledOut::NoMatchingNode { matching });
    }
    let eligible = survey.easier_than(Cause::UntoleratedTaint);
    if eligible == 0 {
        return cleared;
    }
    let others = survey.rows.iter().filter(|row| row.reasons.has(Reason::UntoleratedTaint)).count();
    if others > 0
        || !site.taints.is_empty() && !case.blockers.iter().any(|blocker| matches!(blocker, Blocker::Taint(..)))
    {
        cleared.push(RuledOut::UntoleratedTaint { others });
    }
    if cause == Cause::NodesFull {
        cleared.push(RuledOut::RequestTooLarge);
    }
    let requested = case.filters.requests().iter().map(|(resource, _)| resource).filter(|each| !each.is_pod_slots());
    let resources: Vec<_> = requested.filter(|each| survey.short.iter().all(|(short, _)| short != each)).collect();
    if case.blockers.iter().all(|blocker| blocker.shortage().is_none()) {
        cleared.push(RuledOut::NodesFull { node: site.name.clone() });
    } else if !resources.is_empty() {
        cleared.push(RuledOut::InsufficientResource { resources });
    }
    let is_storage_fine = cause != Cause::VolumeClaimUnbound
        && !case.blockers.iter().any(|blocker| matches!(blocker, Blocker::NoVolume { .. }));
    let delayed =
        case.filters.claims.iter().find(|claim| is_storage_fine && matches!(claim.binding, Binding::Delayed(_)));
    cleared.extend(delayed.map(|claim| RuledOut::VolumeClaimUnbound { claim: claim.object.metadata.name.clone() }));
    cleared
}

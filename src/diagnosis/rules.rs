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
    AnalysisContext,
    autoscalers::ScaleUpOptions,
    cause::as_finding,
    filter_results::cause_of,
    finding::{Finding, RuledOut},
};
use crate::{
    api::Cause,
    scheduler::{Binding, Blocker, Feature, Reason, Uncertainty},
};

/// Most important first.
pub(super) fn follow(cx: &AnalysisContext<'_>, cause: Cause, scale_up: &ScaleUpOptions) -> Vec<Finding> {
    let mut findings = Vec::from_iter(placement::rollout(cx, cause));
    match cause {
        Cause::NodesFull | Cause::RequestTooLarge => requests::follow(cx, cause, &mut findings),
        Cause::NoMatchingNode => selectors::follow(cx, scale_up, &mut findings),
        Cause::UntoleratedTaint | Cause::NodesUnhealthy | Cause::NodesCordoned => taints::follow(cx, &mut findings),
        Cause::HostPortConflict
        | Cause::PodAntiAffinityConflict
        | Cause::TopologySpreadUnmet
        | Cause::PodAffinityUnmet => {
            placement::follow(cx, cause, &mut findings);
        }
        Cause::VolumeClaimMissing | Cause::VolumeClaimUnbound => volumes::follow(cx, &mut findings),
        Cause::ResourceNotOffered | Cause::DeviceClaimUnmet => devices::follow(cx, &mut findings),
        _ => {}
    }
    volumes::confinement(cx, cause, &mut findings);
    findings.extend(room_elsewhere(cx, cause));
    selectors::room_outside(cx, cause, &mut findings);
    findings.extend(other_blockers(cx, cause));
    waiting::follow(cx, cause, &mut findings);
    requests::side_warnings(cx, &mut findings);
    findings.extend(newer_features(cx).map(|feature| Finding::NewerFeature { feature, server: cx.cluster.version }));
    if cx.cluster.coverage.may_lack_neighbours && cause <= Cause::RequestTooLarge {
        findings.push(Finding::Unverifiable(Uncertainty::Neighbours));
    }
    findings
}

/// The cause is that of the closest node, but another may be quicker to free: one that is only cordoned, say.
fn room_elsewhere<'c>(cx: &'c AnalysisContext<'_>, cause: Cause) -> impl Iterator<Item = Finding> + 'c {
    let is_about_eligible = (Cause::NodesFull..Cause::RequestTooLarge).contains(&cause);
    let groups = cx.results.rows.chunk_by(|a, b| a.hardest == b.hardest);
    let others = groups.filter(move |rows| is_about_eligible && rows[0].is_eligible() && rows[0].hardest > cause);
    others.filter_map(|rows| {
        let mut roomy = rows.iter().filter(|row| !row.reasons.has(Reason::InsufficientResource));
        let node = cx.results.node(roomy.next()?);
        let blocker = cx.filters.blockers_on(node).into_iter().rev().max_by_key(cause_of)?;
        Some(Finding::RoomElsewhere { blocker, node: node.name.clone(), count: 1 + roomy.count() })
    })
}

/// What would still block the pod once the cause is mended.
fn other_blockers<'c>(cx: &'c AnalysisContext<'_>, cause: Cause) -> impl Iterator<Item = Finding> + 'c {
    // Where no node matches, the closest one is a stranger and its other troubles are noise.
    let is_meant = cx.results.rows.first().is_some_and(|row| row.hardest <= Cause::UntoleratedTaint)
        || cause > Cause::NoMatchingNode;
    // The victims of a preemption are in the way by definition.
    let is_meant = is_meant && cause != Cause::AwaitingPreemption;
    let on_node = cx.blockers.iter().filter(move |blocker| is_meant && cause_of(blocker) != cause);
    let on_node = on_node.unique_by(|blocker| (blocker.reason(), blocker.shortage().map(|each| each.resource.clone())));
    let node = cx.closest.map(|node| node.name.clone()).unwrap_or_default();
    let on_node = on_node.map(move |blocker| Finding::AlsoBlocked { blocker: blocker.clone(), node: node.clone() });
    cx.filters.rejections.iter().map(as_finding).chain(on_node)
}

fn newer_features<'c>(cx: &'c AnalysisContext<'_>) -> impl Iterator<Item = Feature> + 'c {
    let spec = &cx.pod.spec;
    let mut restart_rules = spec.all_containers().flat_map(|container| &container.restart_policy_rules);
    let needs_declared = restart_rules.any(|rule| rule.action == "RestartAllContainers")
        || (spec.host_network && spec.host_users == Some(false));
    let needs_driver = cx.filters.claims.iter().next().is_some()
        && cx.cluster.csi_drivers.iter().any(|driver| driver.spec.prevent_pod_scheduling_if_missing);
    let is_in_gang = spec.workload_ref.is_some() || spec.scheduling_group.is_some();
    let used = [
        (needs_declared, Feature::DeclaredFeatures),
        (needs_driver, Feature::RequiredCsiDriver),
        (is_in_gang, Feature::GangScheduling),
    ];
    used.into_iter()
        .filter(|(is_used, _)| *is_used && cx.cluster.version.is_newer_than_known())
        .map(|(_, feature)| feature)
}

pub(super) fn ruled_out(cx: &AnalysisContext<'_>, cause: Cause) -> Vec<RuledOut> {
    let (results, mut cleared) = (cx.results, Vec::new());
    let Some(node) = cx.closest.filter(|_| cause != Cause::Undetermined) else { return cleared };
    let matching = results.easier_than(Cause::NoMatchingNode);
    if matching > 0 && !cx.filters.node_affinity.is_empty() {
        cleared.push(RuledOut::NoMatchingNode { matching });
    }
    let eligible = results.easier_than(Cause::UntoleratedTaint);
    if eligible == 0 {
        return cleared;
    }
    let others = results.rows.iter().filter(|row| row.reasons.has(Reason::UntoleratedTaint)).count();
    if others > 0 || !node.taints.is_empty() && !cx.blockers.iter().any(|blocker| matches!(blocker, Blocker::Taint(..)))
    {
        cleared.push(RuledOut::UntoleratedTaint { others });
    }
    if cause == Cause::NodesFull {
        cleared.push(RuledOut::RequestTooLarge);
    }
    let requested = cx.filters.requests().iter().map(|(resource, _)| resource).filter(|each| !each.is_pod_slots());
    let resources: Vec<_> = requested.filter(|each| results.short.iter().all(|(short, _)| short != each)).collect();
    if cx.blockers.iter().all(|blocker| blocker.shortage().is_none()) {
        cleared.push(RuledOut::NodesFull { node: node.name.clone() });
    } else if !resources.is_empty() {
        cleared.push(RuledOut::InsufficientResource { resources });
    }
    let is_storage_fine = cause != Cause::VolumeClaimUnbound
        && !cx.blockers.iter().any(|blocker| matches!(blocker, Blocker::NoVolume { .. }));
    let delayed =
        cx.filters.claims.iter().find(|claim| is_storage_fine && matches!(claim.binding, Binding::Delayed(_)));
    cleared.extend(delayed.map(|claim| RuledOut::VolumeClaimUnbound { claim: claim.object.metadata.name.clone() }));
    cleared
}

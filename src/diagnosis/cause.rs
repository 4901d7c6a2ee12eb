//! Choosing the cause: what holds the pod whatever the node, or else the hardest blocker on the easiest node.

use super::{
    Case,
    finding::{Finding, Sum},
    survey::cause_of,
    trail,
};
use crate::{
    api::Cause,
    cluster::{Access, Refusal, Site},
    filters::{Binding, Blocker, Feature, Gap},
    objects::Kind,
};

/// The cause, and the finding that states it.
pub fn choose(case: &Case<'_>, refusal: Option<Refusal>) -> (Cause, Finding) {
    if let Some(refusal) = refusal {
        return (Cause::RejectedAtAdmission, Finding::Refused(refusal));
    }
    if let Some(held) = held(case) {
        return held;
    }
    let (Some(row), Some(site)) = (case.survey.rows.first(), case.closest) else {
        return match Gap::of_needed(case.cluster, case.pod, Kind::Node, "no nodes available") {
            Some(gap) => undetermined(gap),
            None => (Cause::NoNodes, Finding::NoNodes),
        };
    };
    match case.cluster.coverage.of(Kind::Pod) {
        Access::Whole | Access::NotInFile => {}
        // These causes hold whatever other pods there are.
        _ if row.hardest >= Cause::RequestTooLarge => {}
        access => return undetermined(Gap::Unread { kind: Kind::Pod, access: access.clone() }),
    }
    let spec = &case.pod.spec;
    if row.hardest == Cause::None && (spec.workload_ref.is_some() || spec.scheduling_group.is_some()) {
        return undetermined(Gap::NewerFeature(Feature::GangScheduling));
    }
    (row.hardest, lead(case, row.hardest, site))
}

fn undetermined(gap: Gap) -> (Cause, Finding) {
    (Cause::Undetermined, Finding::Unverifiable(gap))
}

fn held(case: &Case<'_>) -> Option<(Cause, Finding)> {
    let gates = &case.pod.spec.scheduling_gates;
    // A planned pod is judged on fit alone, and something is expected to lift its gates.
    if !gates.is_empty() && !case.pod.is_hypothetical() {
        return Some((
            Cause::SchedulingGated,
            Finding::Gated { gates: gates.iter().map(|gate| gate.name.clone()).collect() },
        ));
    }
    let rejected = |cause: Cause| {
        let rejection = case.filters.rejections.iter().find(|rejection| cause_of(rejection) == cause)?;
        Some((cause, as_finding(rejection)))
    };
    rejected(Cause::VolumeClaimMissing)
        .or_else(|| rejected(Cause::VolumeClaimUnbound))
        .or_else(|| Some((Cause::VolumeClaimUnbound, awaiting_provisioner(case)?)))
        .or_else(|| rejected(Cause::DeviceClaimUnmet))
        .or_else(|| Some((Cause::AwaitingPreemption, preempting(case)?)))
        .or_else(|| rejected(Cause::Undetermined))
}

pub fn as_finding(rejection: &Blocker) -> Finding {
    match rejection {
        Blocker::Unknown(_, gap) => Finding::Unverifiable(gap.clone()),
        _ => Finding::Rejected(rejection.clone()),
    }
}

fn awaiting_provisioner(case: &Case<'_>) -> Option<Finding> {
    case.filters.claims.iter().find_map(|claim| {
        let Binding::Delayed(class) = claim.binding else { return None };
        let node = claim.object.selected_node()?.clone();
        Some(Finding::AwaitingProvisioner {
            claim: claim.object.metadata.name.clone(),
            node,
            provisioner: class.provisioner.clone(),
        })
    })
}

fn preempting(case: &Case<'_>) -> Option<Finding> {
    let site = case.cluster.sites.named(&case.pod.status.nominated_node_name)?;
    let leaving = site.pods.iter().filter(|other| other.leaves.is_some());
    let victims: Vec<_> = leaving.filter(|other| other.profile.spec.rank() < case.pod.spec.rank()).cloned().collect();
    (!victims.is_empty()).then(|| Finding::Preempting { node: site.name.clone(), victims })
}

fn lead(case: &Case<'_>, cause: Cause, site: &Site) -> Finding {
    let deciding = || case.blockers.iter().filter(|blocker| cause_of(blocker) == cause);
    let shortages = || deciding().filter_map(Blocker::shortage).cloned().collect();
    let (place, eligible) = (site.into(), case.survey.easier_than(Cause::UntoleratedTaint));
    let Some(first) = deciding().next() else {
        let sums = case.filters.requests().iter().filter(|(resource, _)| !resource.is_pod_slots());
        let sums = sums.map(|(resource, requested)| Sum {
            requested,
            used: site.used.get(&resource),
            allocatable: site.allocatable.get(&resource),
            resource,
        });
        return Finding::Fits {
            node: site.name.clone(),
            fitting: case.survey.count(Cause::None),
            sums: sums.collect(),
        };
    };
    match (cause, first) {
        (Cause::Undetermined, _) => as_finding(first),
        (Cause::NodesFull, _) => Finding::NodesFull { shortages: shortages(), place, eligible },
        (Cause::RequestTooLarge, _) => Finding::RequestTooLarge { shortages: shortages(), place, eligible },
        (Cause::NoMatchingNode, _) => trail::mismatch(case),
        (Cause::VolumeTopologyConflict, _) => Finding::VolumeConflict(trail::volume_places(case)),
        (Cause::ResourceNotOffered, Blocker::Resource(shortage)) => Finding::NotOffered {
            resource: shortage.resource.clone(),
            requested: shortage.requested,
            candidates: case.survey.count(cause),
            elsewhere: case.cluster.sites.iter().filter(|site| site.allocatable.get(&shortage.resource) > 0).count(),
        },
        (Cause::UntoleratedTaint, _) => trail::untolerated(case, site),
        _ => {
            let alike = case.survey.rows.iter().filter(|row| row.is_eligible() && row.reasons.has(first.reason()));
            Finding::Blocked { blocker: first.clone(), node: site.name.clone(), count: alike.count(), eligible }
        }
    }
}

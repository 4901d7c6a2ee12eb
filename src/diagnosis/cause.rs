//! Choosing the cause: what holds the pod whatever the node, or else the hardest blocker on the easiest node.

use super::{
    AnalysisContext,
    filter_results::cause_of,
    finding::{Finding, Sum},
    rules,
};
use crate::{
    api::Cause,
    cluster::{Access, NodeInfo, Refusal},
    k8s::Kind,
    scheduler::{Binding, Blocker, Feature, Uncertainty},
};

/// The cause, and the finding that states it.
pub fn choose(cx: &AnalysisContext<'_>, refusal: Option<Refusal>) -> (Cause, Finding) {
    if let Some(refusal) = refusal {
        let is_quota = matches!(refusal, Refusal::QuotaExceeded(_));
        return (
            if is_quota { Cause::ResourceQuotaExceeded } else { Cause::RejectedAtAdmission },
            Finding::Refused(refusal),
        );
    }
    if let Some(held) = held(cx) {
        return held;
    }
    let (Some(row), Some(node)) = (cx.results.rows.first(), cx.closest) else {
        return match Uncertainty::of_needed(cx.cluster, cx.pod, Kind::Node, "no nodes available") {
            Some(uncertainty) => undetermined(uncertainty),
            None => (Cause::NoNodes, Finding::NoNodes),
        };
    };
    match cx.cluster.coverage.of(Kind::Pod) {
        Access::Whole | Access::NotInFile => {}
        // These causes hold whatever other pods there are.
        _ if row.hardest >= Cause::RequestTooLarge => {}
        access => return undetermined(Uncertainty::Unread { kind: Kind::Pod, access: access.clone() }),
    }
    let spec = &cx.pod.spec;
    if row.hardest == Cause::None && (spec.workload_ref.is_some() || spec.scheduling_group.is_some()) {
        return undetermined(Uncertainty::NewerFeature(Feature::GangScheduling));
    }
    (row.hardest, lead(cx, row.hardest, node))
}

fn undetermined(uncertainty: Uncertainty) -> (Cause, Finding) {
    (Cause::Undetermined, Finding::Unverifiable(uncertainty))
}

fn held(cx: &AnalysisContext<'_>) -> Option<(Cause, Finding)> {
    let gates = &cx.pod.spec.scheduling_gates;
    // A planned pod is judged on fit alone, and something is expected to lift its gates.
    if !gates.is_empty() && !cx.pod.is_hypothetical() {
        return Some((
            Cause::SchedulingGated,
            Finding::Gated { gates: gates.iter().map(|gate| gate.name.clone()).collect() },
        ));
    }
    let rejected = |cause: Cause| {
        let rejection = cx.filters.rejections.iter().find(|rejection| cause_of(rejection) == cause)?;
        Some((cause, as_finding(rejection)))
    };
    rejected(Cause::VolumeClaimMissing)
        .or_else(|| rejected(Cause::VolumeClaimUnbound))
        .or_else(|| Some((Cause::VolumeClaimUnbound, awaiting_provisioner(cx)?)))
        .or_else(|| rejected(Cause::DeviceClaimUnmet))
        .or_else(|| Some((Cause::AwaitingPreemption, preempting(cx)?)))
        .or_else(|| rejected(Cause::Undetermined))
}

pub fn as_finding(rejection: &Blocker) -> Finding {
    match rejection {
        Blocker::Unknown(_, uncertainty) => Finding::Unverifiable(uncertainty.clone()),
        _ => Finding::Rejected(rejection.clone()),
    }
}

fn awaiting_provisioner(cx: &AnalysisContext<'_>) -> Option<Finding> {
    cx.filters.claims.iter().find_map(|claim| {
        let Binding::Delayed(class) = claim.binding else { return None };
        let node = claim.object.selected_node()?.clone();
        Some(Finding::AwaitingProvisioner {
            claim: claim.object.metadata.name.clone(),
            node,
            provisioner: class.provisioner.clone(),
        })
    })
}

fn preempting(cx: &AnalysisContext<'_>) -> Option<Finding> {
    let node = cx.cluster.nodes.named(&cx.pod.status.nominated_node_name)?;
    let leaving = node.pods.iter().filter(|other| other.deletion_timestamp.is_some());
    let victims: Vec<_> =
        leaving.filter(|other| other.shared.spec.priority() < cx.pod.spec.priority()).cloned().collect();
    (!victims.is_empty()).then(|| Finding::Preempting { node: node.name.clone(), victims })
}

fn lead(cx: &AnalysisContext<'_>, cause: Cause, node: &NodeInfo) -> Finding {
    let deciding = || cx.blockers.iter().filter(|blocker| cause_of(blocker) == cause);
    let shortages = || deciding().filter_map(Blocker::shortage).cloned().collect();
    let (place, eligible) = (node.into(), cx.results.easier_than(Cause::UntoleratedTaint));
    let Some(first) = deciding().next() else {
        let sums = cx.filters.requests().iter().filter(|(resource, _)| !resource.is_pod_slots());
        let sums = sums.map(|(resource, requested)| Sum {
            requested,
            used: node.used.get(&resource),
            allocatable: node.allocatable.get(&resource),
            resource,
        });
        return Finding::Fits { node: node.name.clone(), fitting: cx.results.count(Cause::None), sums: sums.collect() };
    };
    match (cause, first) {
        (Cause::Undetermined, _) => as_finding(first),
        (Cause::NodesFull, _) => Finding::NodesFull { shortages: shortages(), place, eligible },
        (Cause::RequestTooLarge, _) => Finding::RequestTooLarge { shortages: shortages(), place, eligible },
        (Cause::NoMatchingNode, _) => rules::mismatch(cx),
        (Cause::VolumeTopologyConflict, _) => Finding::VolumeConflict(rules::volume_places(cx)),
        (Cause::ResourceNotOffered, Blocker::Resource(shortage)) => Finding::NotOffered {
            resource: shortage.resource.clone(),
            requested: shortage.requested,
            candidates: cx.results.count(cause),
            elsewhere: cx.cluster.nodes.iter().filter(|node| node.allocatable.get(&shortage.resource) > 0).count(),
        },
        (Cause::UntoleratedTaint, _) => rules::untolerated(cx, node),
        _ => {
            let alike = cx.results.rows.iter().filter(|row| row.is_eligible() && row.reasons.has(first.reason()));
            Finding::Blocked { blocker: first.clone(), node: node.name.clone(), count: alike.count(), eligible }
        }
    }
}

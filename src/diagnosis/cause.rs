//! Choosing the cause: what holds the pod whatever the node, or else the hardest blocker on the easiest node.

mod gang;

use std::sync::Arc;

pub use self::gang::{GangShortfall, Lack, LeftOut};
use super::{context::AnalysisContext, filter_results::cause_of};
use crate::{
    api::Cause,
    cluster::{Access, NodeInfo, PodInfo, Refusal},
    k8s::{Kind, Str},
    scheduler::{Awaited, Binding, Blocker, Uncertainty, awaited_device, is_being_bound},
};

/// The fact that decides the cause.
pub enum Basis<'a> {
    Refused(Refusal),
    Uncertain(Uncertainty),
    Gates,
    /// It blocks the pod on every node.
    Rejection(&'a Blocker),
    Provisioning {
        claim: &'a Str,
        node: &'a Str,
        provisioner: &'a Str,
    },
    Preempting {
        node: &'a NodeInfo,
        victims: Vec<Arc<PodInfo>>,
    },
    /// The pod has its node, and a device has yet to report ready.
    Attaching(Awaited),
    NoNodes,
    Gang(Box<GangShortfall>),
    /// The hardest blocker on the closest node.
    Blocker(&'a NodeInfo, &'a Blocker),
    Fits(&'a NodeInfo),
}

pub fn choose<'a>(cx: &'a AnalysisContext<'a>, refusal: Option<Refusal>) -> (Cause, Basis<'a>) {
    if let Some(refusal) = refusal {
        let is_quota = matches!(refusal, Refusal::QuotaExceeded(_));
        let cause = if is_quota { Cause::ResourceQuotaExceeded } else { Cause::RejectedAtAdmission };
        return (cause, Basis::Refused(refusal));
    }
    if let Some(held) = held(cx) {
        return held;
    }
    let (Some(row), Some(node)) = (cx.results.rows.first(), cx.closest) else {
        return match Uncertainty::of_needed(cx.cluster, cx.pod, Kind::Node, "no nodes available") {
            Some(uncertainty) => undetermined(uncertainty),
            None => (Cause::NoNodes, Basis::NoNodes),
        };
    };
    if *cx.cluster.coverage.of(Kind::Node) == Access::Damaged && !cx.blockers.is_empty() {
        return undetermined(Uncertainty::Unread { kind: Kind::Node, access: Access::Damaged });
    }
    match cx.cluster.coverage.of(Kind::Pod) {
        Access::Whole | Access::NotInFile => {}
        // These causes hold whatever other pods there are.
        _ if row.hardest == Cause::RequestTooLarge || row.hardest.leaves_no_eligible_node() => {}
        access => return undetermined(Uncertainty::Unread { kind: Kind::Pod, access: access.clone() }),
    }
    if let Some(shortfall) = GangShortfall::of(cx, row.hardest) {
        return (shortfall.cause(), Basis::Gang(Box::new(shortfall)));
    }
    match cx.blockers.iter().find(|blocker| cause_of(blocker) == row.hardest) {
        Some(Blocker::Unknown(_, uncertainty)) => undetermined(uncertainty.clone()),
        Some(blocker) => (row.hardest, Basis::Blocker(node, blocker)),
        None => gang::unread_minimum(cx).map_or((Cause::None, Basis::Fits(node)), undetermined),
    }
}

fn undetermined<'a>(uncertainty: Uncertainty) -> (Cause, Basis<'a>) {
    (Cause::Undetermined, Basis::Uncertain(uncertainty))
}

fn held<'a>(cx: &AnalysisContext<'a>) -> Option<(Cause, Basis<'a>)> {
    // A planned pod is judged on fit alone, and something is expected to lift its gates.
    if !cx.pod.spec.scheduling_gates.is_empty() && !cx.pod.is_hypothetical() {
        return Some((Cause::SchedulingGated, Basis::Gates));
    }
    let rejected = |cause: Cause| {
        Some(match cx.filters.rejections.iter().find(|rejection| cause_of(rejection) == cause)? {
            Blocker::Unknown(_, uncertainty) => undetermined(uncertainty.clone()),
            rejection => (cause, Basis::Rejection(rejection)),
        })
    };
    rejected(Cause::VolumeClaimMissing)
        .or_else(|| rejected(Cause::VolumeClaimUnbound))
        .or_else(|| Some((Cause::VolumeClaimUnbound, provisioning(cx)?)))
        .or_else(|| rejected(Cause::DeviceClaimUnmet))
        .or_else(|| Some((Cause::DeviceClaimUnmet, attaching(cx)?)))
        .or_else(|| Some((Cause::AwaitingPreemption, preempting(cx)?)))
        .or_else(|| rejected(Cause::Undetermined))
}

fn provisioning<'a>(cx: &AnalysisContext<'a>) -> Option<Basis<'a>> {
    cx.filters.claims.iter().find_map(|claim| {
        let Binding::Delayed(class) = claim.binding else { return None };
        let node = claim.object.selected_node()?;
        Some(Basis::Provisioning { claim: &claim.object.metadata.name, node, provisioner: &class.provisioner })
    })
}

fn attaching(cx: &AnalysisContext<'_>) -> Option<Basis<'static>> {
    let fits = cx.closest.is_some() && cx.blockers.is_empty() && cx.filters.rejections.is_empty();
    let awaited = awaited_device(cx.cluster, cx.pod)?;
    (fits || is_being_bound(cx.cluster, cx.pod)).then_some(Basis::Attaching(awaited))
}

fn preempting<'a>(cx: &AnalysisContext<'a>) -> Option<Basis<'a>> {
    let node = cx.cluster.nodes.named(&cx.pod.status.nominated_node_name)?;
    if is_being_bound(cx.cluster, cx.pod) {
        return None;
    }
    let leaving = node.pods.iter().filter(|other| other.deletion_timestamp.is_some());
    let victims: Vec<_> =
        leaving.filter(|other| other.shared.spec.priority() < cx.pod.spec.priority()).cloned().collect();
    (!victims.is_empty()).then_some(Basis::Preempting { node, victims })
}

//! Whether waiting will do: what is under way, who has yet to act, and whether preemption could help.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::Cause,
    cluster::{Cluster, NodeInfo, PodInfo},
    diagnosis::{AnalysisContext, finding::Finding, similar},
    k8s::{Condition, Conditioned, DEFAULT_SCHEDULER, NOT_READY_TAINT, Pod, Str, TaintPurpose, annotation},
    scheduler::Reason,
};

/// A node that has been starting for longer than this is broken.
const START_UP: SignedDuration = SignedDuration::from_mins(10);
/// A pod that outlives its grace period by this much is held by a finalizer or a dead kubelet.
const OVERDUE: SignedDuration = SignedDuration::from_mins(5);
const NODES_EXAMINED: usize = 64;

pub fn relief(cx: &AnalysisContext<'_>, cause: Cause, lead: &Finding) -> Option<Finding> {
    if cause == Cause::AwaitingPreemption {
        return Some(lead.clone());
    }
    if !(Cause::NodesFull..=Cause::NoMatchingNode).contains(&cause) || !cx.filters.rejections.is_empty() {
        return None;
    }
    let mut unhealthy = cx.results.nodes_where(|row| row.reasons.are_only(&[Reason::NodeUnhealthy]));
    if let Some(node) = unhealthy.find(|node| is_starting(cx, node)) {
        return Some(Finding::NodeStarting { node: node.name.clone() });
    }
    let is_on_time = |pod: &PodInfo| pod.deletion_timestamp.is_some() && !is_overdue(pod, cx.now);
    let node = freed_by(cx, is_on_time)?;
    Some(Finding::NeighbourLeaving {
        node: node.name.clone(),
        pods: node.pods.iter().filter(|pod| is_on_time(pod)).cloned().collect(),
    })
}

fn is_overdue(pod: &PodInfo, now: Timestamp) -> bool {
    pod.deletion_timestamp.is_some_and(|due| now.duration_since(due) > OVERDUE)
}

fn freed_by<'a>(cx: &AnalysisContext<'a>, leaves: impl Fn(&PodInfo) -> bool) -> Option<&'a NodeInfo> {
    let emptying = cx.results.nodes_where(|row| row.is_eligible() && row.has_terminating);
    emptying.take(NODES_EXAMINED).find(|node| cx.filters.fits(&node.without(&leaves)))
}

fn is_starting(cx: &AnalysisContext<'_>, node: &NodeInfo) -> bool {
    let is_young = node.object.metadata.creation_timestamp.is_some_and(|made| cx.now.duration_since(made) < START_UP);
    let mut untolerated = node.taints.iter().filter(|(taint, _)| !cx.pod.spec.tolerates(taint));
    is_young && untolerated.all(|(taint, purpose)| *purpose == TaintPurpose::Startup || taint.key == NOT_READY_TAINT)
}

pub fn awaits_others(lead: &Finding, findings: &[Finding]) -> bool {
    let has_failed = findings.iter().any(|finding| match finding {
        Finding::Provisioner { is_registered, .. } => *is_registered == Some(false),
        Finding::ClaimEvent { reason, .. } => reason == "ProvisioningFailed",
        _ => false,
    });
    let has_provisioner = findings.iter().any(|finding| matches!(finding, Finding::Provisioner { .. }));
    match lead {
        Finding::Gated { .. } => true,
        Finding::AwaitingProvisioner { .. } | Finding::Rejected(_) => has_provisioner && !has_failed,
        _ => false,
    }
}

pub fn follow(cx: &AnalysisContext<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    findings.extend(scheduler_typo(cx));
    if !(Cause::NodesFull..Cause::RequestTooLarge).contains(&cause) && cause != Cause::AwaitingPreemption {
        return;
    }
    if let Some(node) = freed_by(cx, |pod| pod.deletion_timestamp.is_some())
        && let Some(pod) = node.pods.iter().find(|pod| is_overdue(pod, cx.now))
    {
        findings.insert(0, Finding::NeighbourStuck { node: node.name.clone(), pod: pod.clone() });
    }
    let spec = &cx.pod.spec;
    if cause != Cause::AwaitingPreemption {
        findings.extend(match cx.filters.preemption(cx.results.preemptible(spec.priority())) {
            Some(preemption) => Some(Finding::PreemptionPossible(preemption)),
            // Only someone who gave the pod a priority expects it to preempt.
            None => (spec.priority() > 0).then(|| Finding::PreemptionUseless {
                priority: spec.priority(),
                is_disabled: spec.preemption_policy == "Never",
            }),
        });
    }
}

/// A scheduler name that no placed pod has, and that is one typo away from one that does.
fn scheduler_typo(cx: &AnalysisContext<'_>) -> Option<Finding> {
    let (name, placed) = (cx.pod.spec.scheduler(), &cx.cluster.placed);
    if name == DEFAULT_SCHEDULER {
        return None;
    }
    let default = Str::new_static(DEFAULT_SCHEDULER);
    let replicas = placed.namespaces().flat_map(|namespace| placed.replicas_in(namespace));
    let known: foldhash::HashSet<_> =
        replicas.map(|(shared, _)| &shared.spec.scheduler_name).chain([&default]).collect();
    if known.iter().any(|known| *known == name) {
        return None;
    }
    let meant = if matches!(name, "default" | "kube-scheduler") { &default } else { similar::closest(name, known)? };
    Some(Finding::SimilarScheduler { name: name.into(), meant: meant.clone() })
}

/// Why Kueue holds a gated pod, from its Workload.
pub fn queue_reason(cluster: &Cluster, pod: &Pod) -> Option<Finding> {
    let meta = &pod.metadata;
    let named =
        meta.annotations.get(annotation::KUEUE_WORKLOAD).or_else(|| meta.labels.get("kueue.x-k8s.io/pod-group-name"));
    let is_ours = |uid: &Str| *uid == meta.uid || meta.owner_references.iter().any(|owner| owner.uid == *uid);
    let is_its = |queued: &&Conditioned| {
        let queued = &queued.metadata;
        Some(&queued.name) == named
            || queued
                .owner_references
                .iter()
                .map(|owner| &owner.uid)
                .chain(queued.labels.get("kueue.x-k8s.io/job-uid"))
                .any(is_ours)
    };
    let queued = cluster.queued_workloads.within(&meta.namespace).find(is_its)?;
    let unmet = |r#type| Condition::find(&queued.status.conditions, r#type).filter(|condition| !condition.is_true());
    let condition = unmet("QuotaReserved").or_else(|| unmet("Admitted"))?.clone();
    Some(Finding::QueueHolds { workload: queued.metadata.name.clone(), condition })
}

//! Whether waiting will do: what is under way, who has yet to act, and whether preemption could help.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::Cause,
    cluster::{Cluster, Placed, Site},
    diagnosis::{Case, finding::Finding, similar},
    filters::Reason,
    objects::{Condition, Conditioned, DEFAULT_SCHEDULER, NOT_READY_TAINT, Pod, Str, TaintPurpose, annotation},
};

/// A node that has been starting for longer than this is broken.
const START_UP: SignedDuration = SignedDuration::from_mins(10);
/// A pod that outlives its grace period by this much is held by a finalizer or a dead kubelet.
const OVERDUE: SignedDuration = SignedDuration::from_mins(5);
const NODES_EXAMINED: usize = 64;

pub fn relief(case: &Case<'_>, cause: Cause, lead: &Finding) -> Option<Finding> {
    if cause == Cause::AwaitingPreemption {
        return Some(lead.clone());
    }
    if !(Cause::NodesFull..=Cause::NoMatchingNode).contains(&cause) || !case.filters.rejections.is_empty() {
        return None;
    }
    let mut unhealthy = case.survey.sites_where(|row| row.reasons.are_only(&[Reason::NodeUnhealthy]));
    if let Some(site) = unhealthy.find(|site| is_starting(case, site)) {
        return Some(Finding::NodeStarting { node: site.name.clone() });
    }
    let is_on_time = |pod: &Placed| pod.leaves.is_some() && !is_overdue(pod, case.now);
    let site = freed_by(case, is_on_time)?;
    Some(Finding::NeighbourLeaving {
        node: site.name.clone(),
        pods: site.pods.iter().filter(|pod| is_on_time(pod)).cloned().collect(),
    })
}

fn is_overdue(pod: &Placed, now: Timestamp) -> bool {
    pod.leaves.is_some_and(|due| now.duration_since(due) > OVERDUE)
}

fn freed_by<'a>(case: &Case<'a>, leaves: impl Fn(&Placed) -> bool) -> Option<&'a Site> {
    let emptying = case.survey.sites_where(|row| row.is_eligible() && row.has_terminating);
    emptying.take(NODES_EXAMINED).find(|site| case.filters.fits(&site.without(&leaves)))
}

fn is_starting(case: &Case<'_>, site: &Site) -> bool {
    let is_young = site.node.metadata.creation_timestamp.is_some_and(|made| case.now.duration_since(made) < START_UP);
    let mut untolerated = site.taints.iter().filter(|(taint, _)| !case.pod.spec.tolerates(taint));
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

pub fn follow(case: &Case<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    findings.extend(scheduler_slip(case));
    if !(Cause::NodesFull..Cause::RequestTooLarge).contains(&cause) && cause != Cause::AwaitingPreemption {
        return;
    }
    if let Some(site) = freed_by(case, |pod| pod.leaves.is_some())
        && let Some(pod) = site.pods.iter().find(|pod| is_overdue(pod, case.now))
    {
        findings.insert(0, Finding::NeighbourStuck { node: site.name.clone(), pod: pod.clone() });
    }
    let spec = &case.pod.spec;
    if cause != Cause::AwaitingPreemption {
        findings.extend(match case.filters.preemption(case.survey.preemptible(spec.rank())) {
            Some(preemption) => Some(Finding::PreemptionPossible(preemption)),
            // Only someone who gave the pod a priority expects it to preempt.
            None => (spec.rank() > 0).then(|| Finding::PreemptionUseless {
                priority: spec.rank(),
                is_disabled: spec.preemption_policy == "Never",
            }),
        });
    }
}

/// A scheduler name that no placed pod has, and that is one slip away from one that does.
fn scheduler_slip(case: &Case<'_>) -> Option<Finding> {
    let (name, placed) = (case.pod.spec.scheduler(), &case.cluster.placed);
    if name == DEFAULT_SCHEDULER {
        return None;
    }
    let default = Str::new_static(DEFAULT_SCHEDULER);
    let cohorts = placed.namespaces().flat_map(|namespace| placed.cohorts_in(namespace));
    let known: foldhash::HashSet<_> =
        cohorts.map(|(profile, _)| &profile.spec.scheduler_name).chain([&default]).collect();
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

//! What a workload's controller says of it: that what it makes is refused, or that it has given up.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::{
    cluster::{Cluster, PodInfo},
    k8s::{Kind, STEADY_RUN, Str, Workload},
    limits::GRACE,
};

/// A controller retries at least every 1,000 s, so an older refusal may no longer hold.
pub const RETRY_PERIOD: SignedDuration = SignedDuration::from_mins(20);

/// Why a Deployment's ReplicaSet or a CronJob's Job is refused, and since when.
pub fn refusal<'a>(cluster: &'a Cluster, kind: Kind, workload: &'a Workload) -> Option<(&'a str, Option<Timestamp>)> {
    if let Some(condition) = workload.replica_set_failure() {
        return Some((&condition.message, condition.last_transition_time));
    }
    if kind != Kind::CronJob || workload.spec.suspend {
        return None;
    }
    let event = cluster.events.newest(kind, &workload.metadata, |event| event.reason == "FailedCreate")?;
    // Nothing takes the event back but a later run.
    let mut later = jobs_since(cluster, &workload.metadata.namespace, &workload.metadata.uid, event.time());
    later.next().is_none().then_some((&event.message, event.metadata.creation_timestamp))
}

/// The Jobs that the CronJob with this UID has made since then.
fn jobs_since<'a>(
    cluster: &'a Cluster,
    namespace: &'a Str,
    cron_job: &'a Str,
    time: Option<Timestamp>,
) -> impl Iterator<Item = &'a Workload> {
    let jobs = cluster.workloads.get(&Kind::Job).into_iter().flat_map(|jobs| jobs.within(namespace));
    let own = jobs.filter(move |job| job.metadata.controller().is_some_and(|owner| owner.uid == *cron_job));
    own.filter(move |job| job.metadata.creation_timestamp >= time)
}

/// Whether a later run of the Job's CronJob has succeeded, or runs steadily.
pub fn is_superseded(cluster: &Cluster, job: &Workload, now: Timestamp) -> bool {
    let (meta, namespace) = (&job.metadata, &job.metadata.namespace);
    let Some(cron_job) = meta.controller().filter(|owner| owner.kind == "CronJob") else { return false };
    let runs_steadily = |pod: &Arc<PodInfo>| {
        pod.is_well(now) && pod.started.is_some_and(|start| now.duration_since(start) >= STEADY_RUN)
    };
    let mut later = jobs_since(cluster, namespace, &cron_job.uid, meta.creation_timestamp);
    later.any(|other| {
        let mut pods = cluster.placed.controlled_by(namespace, &other.metadata.name).flat_map(|(_, pods)| pods);
        other.condition("Complete").is_some() || pods.any(runs_steadily)
    })
}

/// Whether a failed pod of this Job is still news. A Job that has given up lies about for months.
pub fn is_recent_failure(job: &Workload, now: Timestamp) -> bool {
    match gave_up_at(job) {
        Some(end) => now.duration_since(end) < GRACE,
        None => job.wanted_now(Kind::Job).is_some_and(|wanted| wanted > 0),
    }
}

pub fn gave_up_at(job: &Workload) -> Option<Timestamp> {
    job.condition("Failed").or(job.condition("FailureTarget"))?.last_transition_time
}

//! What a workload's controller says of it: that what it makes is refused, or that it has given up.

use jiff::{SignedDuration, Timestamp};

use crate::{
    cluster::Cluster,
    k8s::{Kind, Workload},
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
    (!has_later_job(cluster, workload, event.time())).then_some((&event.message, event.metadata.creation_timestamp))
}

fn has_later_job(cluster: &Cluster, cron_job: &Workload, time: Option<Timestamp>) -> bool {
    let mut jobs =
        cluster.workloads.get(&Kind::Job).into_iter().flat_map(|jobs| jobs.within(&cron_job.metadata.namespace));
    jobs.any(|job| job.metadata.is_controlled_by(&cron_job.metadata) && job.metadata.creation_timestamp >= time)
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

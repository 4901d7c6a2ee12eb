//! `Crashing`, for a Job that makes a new pod for each that fails. Most of the time it has no pod at all.

use jiff::{SignedDuration, Timestamp};

use super::exit::Exit;
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{FailedPod, Owner, PodInfo},
    findings::{Advice, Code},
    k8s::{Key, Kind, OwnerReference, PodFailure, STEADY_RUN, Workload},
    limits::{CRASHES_THAT_COUNT, CRASHES_THAT_NEED_A_CHANGE, GRACE},
    text::{counted, own, text},
    workloads::{
        Context, Recorder, WorkloadRule,
        commands::kubectl,
        controller_reports::{gave_up_at, is_superseded},
    },
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[JOB_RETRIES], detect };

const JOB_RETRIES: Code =
    Code { name: "JobRetries", meaning: "How many pods of a Job have failed in a row, and whether it tries again" };

/// The Job controller waits this long after a failure, twice as long after the next, and not at all after a success.
const FIRST_BACK_OFF: SignedDuration = SignedDuration::from_secs(10);
const MAX_BACK_OFF: SignedDuration = SignedDuration::from_mins(10);
const SLACK: SignedDuration = SignedDuration::from_secs(3);

type Failure<'a> = (&'a Key, &'a FailedPod);

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let mut failures: Vec<Failure<'_>> = cx.members.failed(PodFailure::Exited).collect();
    failures.sort_by_key(|(key, pod)| (pod.created, *key));
    let Some(owner) = failures.last().and_then(|(_, pod)| pod.shared.owner.as_ref()) else { return };
    let Some(job) = cx.cluster.workload(&Owner::of_reference(cx.namespace, owner)) else { return };
    failures.retain(|(_, pod)| pod.shared.owner.as_ref() == Some(owner));
    let streak = in_a_row(cx, job, owner, &failures);
    let (Some((_, first)), Some((key, last))) = (streak.first(), streak.last()) else { return };
    let has_given_up = gave_up_at(job).is_some();
    if streak.len() < CRASHES_THAT_COUNT as usize || (has_given_up && cx.has_lasted(gave_up_at(job), GRACE)) {
        return;
    }
    if has_given_up && is_superseded(cx.cluster, job, cx.now) {
        return;
    }
    let (f, name) = (&cx.f, own(&job.metadata.name));
    match last.exit.as_deref() {
        Some((container, end)) => {
            Exit { pod: &key.name, spec: &last.shared.spec, container, end, is_restarted: false }.explain(cx, out);
        }
        None => {
            let summary =
                text!(f, "The pods of Job {} keep failing{}.", name, f.quote_reported(cx.namespace, &last.message));
            let look = Advice::new(Action::ReadLogs, "Read the log of the last pod.");
            out.cause(WorkloadCause::Crashing, summary)
                .headline("its pods keep failing")
                .remedy(look.command(kubectl(cx.namespace, "logs", &[&key.name], &["--all-containers"])));
        }
    }
    let prospect = if has_given_up { "has given up" } else { "tries again after a growing pause" };
    let needs_change = has_given_up || streak.len() >= CRASHES_THAT_NEED_A_CHANGE as usize;
    out.also(text!(f, "Job {} {}.", name, prospect))
        .pods(job.wanted_now(Kind::Job).unwrap_or_default().max(1), first.ended)
        .outlook(if needs_change { Outlook::NeedsChange } else { Outlook::Unknown })
        .finding(JOB_RETRIES, text!(f, "{} have failed in a row.", counted(streak.len(), "pod")));
}

/// The failures since a pod last succeeded or ran steadily.
///
/// Pods that have succeeded are never read. But a pause that is longer than the back-off had one in it.
fn in_a_row<'f, 'a>(
    cx: &Context<'_>,
    job: &Workload,
    owner: &OwnerReference,
    failures: &'f [Failure<'a>],
) -> &'f [Failure<'a>] {
    let placed = cx.placed();
    let live: Vec<&PodInfo> =
        placed.iter().map(|pod| &**pod).filter(|pod| pod.shared.owner.as_ref() == Some(owner)).collect();
    if live.iter().any(|pod| !pod.is_starting() && cx.has_lasted(pod.started, STEADY_RUN)) {
        return &[];
    }
    if job.status.succeeded == 0 {
        return failures;
    }
    let mut first = 0;
    for next in 1..failures.len() {
        if !follows(&failures[first..next], failures[next].1.created) {
            first = next;
        }
    }
    let next_start = live.iter().filter_map(|pod| pod.started).max().or(gave_up_at(job)).unwrap_or(cx.now);
    if follows(&failures[first..], Some(next_start)) { &failures[first..] } else { &[] }
}

/// Whether a pod that was made then is the very next after these failures.
fn follows(failures: &[Failure<'_>], created: Option<Timestamp>) -> bool {
    let doublings = failures.len().saturating_sub(1).min(8);
    let back_off = (FIRST_BACK_OFF * (1 << doublings)).min(MAX_BACK_OFF);
    let last_end = failures.iter().filter_map(|(_, pod)| pod.ended).max();
    created.zip(last_end).is_some_and(|(created, end)| created.duration_since(end) <= back_off + SLACK)
}

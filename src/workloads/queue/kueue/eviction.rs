//! `Deactivated`, `Requeued` and `AwaitingPreemption`: the job was evicted, or waits for those that it evicted.

use jiff::SignedDuration;
use serde_json::json;

use super::{Queued, Rule, jobs};
use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    findings::{Advice, Code},
    k8s::Condition,
    text::{Text, clock, counted, listed, own, public, text, when},
    workloads::{
        REPORTED, Recorder,
        commands::{kubectl, merge_patch},
        messages::word_after,
    },
};

pub const REQUEUED: Rule = Rule { codes: &[EVICTIONS, EVICTED], detect: requeued };
pub const DEACTIVATED: Rule = Rule { codes: &[], detect: deactivated };
pub const AWAITS_VICTIMS: Rule = Rule { codes: &[], detect: awaits_victims };
pub const HISTORY: Rule = Rule { codes: &[], detect: add_history };

const EVICTIONS: Code = Code { name: "Evictions", meaning: "How often Kueue has sent the job back" };
const EVICTED: Code = Code { name: "Evicted", meaning: "When and why Kueue last evicted the job" };

fn deactivated(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, workload) = (&cx.f, cx.queued);
    // Setting `active` does not revive a Workload that Kueue itself switched off.
    let conditions = [workload.condition("Requeued"), cx.eviction()];
    let by_kueue = conditions.into_iter().flatten().find(|it| it.reason.starts_with("DeactivatedDueTo"));
    let is_kept_out = by_kueue.is_some_and(|condition| condition.r#type == "Requeued" && !condition.is_true());
    if workload.spec.active != Some(false) && !is_kept_out {
        return;
    }
    let (meta, name) = (&workload.metadata, own(&workload.metadata.name));
    let Some(condition) = by_kueue else {
        let revive = Advice::new(Action::Resume, text!(f, "If it is meant to run, set spec.active to true on Workload {}. Kueue undoes a change to the job's own suspend.", name))
            .command(merge_patch("patch workloads.kueue.x-k8s.io", meta, &json!({"spec": {"active": true}})));
        let summary = text!(f, "Somebody deactivated its Workload {}, so Kueue will not admit it.", name);
        out.cause(WorkloadCause::Deactivated, summary).headline("its Workload was deactivated").remedy(revive);
        return;
    };
    let reason = match condition.reason.trim_start_matches("DeactivatedDueTo") {
        "AdmissionCheck" => text!(
            f,
            "admission check{} rejected it",
            word_after(&condition.message, "state: ").map(|check| text!(f, " {}", public(check)))
        ),
        "RequeuingLimitExceeded" => "its pods were not ready in time, too often".into(),
        "MaximumExecutionTimeExceeded" => "it ran for longer than it may".into(),
        other => public(other),
    };
    let is_remade = meta.controller().is_some_and(|owner| owner.kind != "Pod");
    let again = if is_remade {
        let delete = text!(
            f,
            "Settle that first. Then delete Workload {}, and Kueue queues the job again with a new one.",
            name
        );
        let command = kubectl(cx.namespace, "delete workloads.kueue.x-k8s.io", &[&meta.name], &[]);
        Advice::new(Action::Resume, delete).command(command)
    } else {
        Advice::new(Action::Resume, "Settle that first, and then submit it again.")
    };
    out.cause(WorkloadCause::Deactivated, text!(f, "Kueue deactivated it, and will not try again: {}.", reason))
        .headline("Kueue deactivated it")
        .finding(REPORTED, cx.reported("Kueue", &condition.message))
        .remedy(again);
}

fn requeued(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, workload) = (&cx.f, cx.queued);
    let Some(evicted) = cx.eviction() else { return };
    let state = &workload.status.requeue_state;
    let back_at = state.requeue_at.filter(|time| !cx.has_lasted(Some(*time), SignedDuration::ZERO));
    let is_kept_out = workload
        .condition("Requeued")
        .is_some_and(|it| !it.is_true() && matches!(&*it.reason, "PodsReadyTimeout" | "AdmissionCheck"));
    if !(is_kept_out || back_at.is_some() || workload.status.admission.is_some()) {
        return;
    }
    let returns = back_at.map_or("It returns to the queue shortly.".into(), |time| {
        text!(f, "It returns to the queue at {}.", clock(time))
    });
    out.cause(WorkloadCause::Requeued, history(cx, evicted).then(&returns))
        .headline("evicted, and backing off")
        .outlook(Outlook::Unknown)
        .recommend(Action::Wait, "Wait for Kueue to queue it again.");
    if state.count > 1 {
        let times = counted(state.count, "time");
        out.finding(EVICTIONS, text!(f, "It has been sent back {}. Kueue can deactivate it after too many.", times));
    }
    if evicted.reason == "PodsReadyTimeout" {
        let look = "When it is admitted again, see what holds its pods, or it will be evicted again.";
        out.recommend(Action::ReadLogs, look);
    }
}

fn awaits_victims(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, uid) = (&cx.f, &cx.queued.metadata.uid);
    let is_its_victim = |key: &&_| {
        let victim = cx.cluster.kueue.workloads.get(key).and_then(|victim| victim.condition("Preempted"));
        victim.is_some_and(|preempted| preempted.message.contains(uid.as_str()))
    };
    if !cx.message().contains("Pending the preemption") {
        return;
    }
    let victims = listed(jobs(cx, cx.queues.victims.iter().filter(is_its_victim)).map(|job| f.owner(&job)));
    let victims = if victims.is_empty() { "other jobs".into() } else { victims };
    let summary = text!(f, "It has preempted {}, and gets the quota once their pods have stopped.", victims);
    out.cause(WorkloadCause::Pod(Cause::AwaitingPreemption), summary)
        .headline("waits for those it preempted to stop")
        .outlook(Outlook::Resolving)
        .recommend(Action::Wait, "Wait. Their pods have their grace period to stop.");
}

/// An eviction stays on record while the job waits again.
fn add_history(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let is_told = matches!(out.found.cause, WorkloadCause::Deactivated | WorkloadCause::Requeued);
    if !is_told && let Some(evicted) = cx.eviction() {
        out.finding(EVICTED, history(cx, evicted));
    }
}

fn history(cx: &Queued<'_>, evicted: &Condition) -> Text {
    let f = &cx.f;
    let preemptor = word_after(&evicted.message, "(UID: ").and_then(|uid| cx.queues.by_uid.get(uid));
    let reason = match evicted.reason.as_str() {
        "Preempted" => {
            text!(f, "{} preempted it", jobs(cx, preemptor).next().map_or("another job".into(), |job| f.owner(&job)))
        }
        "PodsReadyTimeout" => "its pods were not ready in time".into(),
        "AdmissionCheck" => "an admission check asked for a retry".into(),
        "LocalQueueStopped" | "ClusterQueueStopped" => "its queue was drained".into(),
        "NodeFailures" => "its nodes failed".into(),
        other => public(other),
    };
    let at = evicted.last_transition_time.map(|time| text!(f, " at {}", clock(time)));
    text!(f, "Kueue evicted it{}{}{}.", at, when(!reason.is_empty(), ": "), reason)
}

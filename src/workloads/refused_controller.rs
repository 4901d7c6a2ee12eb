//! The stage `Creation`, one step earlier: the API server refuses a Deployment's ReplicaSet, or a CronJob's Job.

use serde_json::json;

use super::{
    Context, Incident, REPORTED, Recorder, WorkloadRule,
    commands::merge_patch,
    controller_reports::{RETRY_PERIOD, refusal},
    counts::Counts,
    messages::{after, between},
};
use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    findings::Advice,
    k8s::{Event, Key, Kind, Quantity, Workload},
    text::{own, text},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[], detect };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let Some((workload, kind)) = cx.workload().zip(cx.subject().known_kind()) else { return };
    let Some((message, since)) = refusal(cx.cluster, kind, workload) else { return };
    let last_report = cx.cluster.events.newest(kind, &workload.metadata, |event| event.reason == "FailedCreate");
    if kind == Kind::CronJob && cx.has_lasted(last_report.and_then(Event::time), RETRY_PERIOD) {
        return;
    }
    let f = &cx.f;
    let reason = after(message, "is forbidden: ").unwrap_or(message);
    let (made, history) = match kind {
        Kind::CronJob => ("Job", "the CronJobs' history limits"),
        _ => ("ReplicaSet", "the Deployments' revisionHistoryLimit"),
    };
    out.pods(Counts::of(cx).unmade.max(1), since);
    let Some((name, entry)) = between(reason, "exceeded quota: ", ",").zip(between(reason, "requested: ", "=")) else {
        let advice = text!(f, "Correct what the message names, in {} or in the webhook or policy.", cx.source());
        let summary = text!(f, "Its {} is refused, so no new pod is made.", made);
        out.cause(WorkloadCause::Pod(Cause::RejectedAtAdmission), summary)
            .also(f.say(cx.reported("Its controller", reason)))
            .headline(text!(f, "its {} is refused", made))
            .recommend(Action::FixAdmission, advice);
        return;
    };
    let key = Key::new(cx.namespace, &name.into());
    let (name, quota) = (own(name), cx.cluster.quotas.get(&key));
    let sum = quota.and_then(|quota| Some((cx.cluster.quota_used(quota, entry), *quota.spec.hard.get(entry)?)));
    let cause = WorkloadCause::Pod(Cause::ResourceQuotaExceeded);
    if sum.is_some_and(|(used, hard)| used < hard) {
        let summary = text!(f, "Quota {} refused its {}, and now has room. The controller tries again.", name, made);
        out.cause(cause, summary)
            .headline("the quota has room again")
            .outlook(Outlook::Resolving)
            .recommend(Action::Wait, "Wait for the next try. Any change to the workload brings it on.");
        return;
    }
    // Each workload that waits needs one.
    let is_refused = |other: &&Workload| refusal(cx.cluster, kind, other).is_some();
    let waiting = cx.cluster.workloads.get(&kind).map_or(1, |all| all.within(cx.namespace).filter(is_refused).count());
    let needed = sum.map(|(used, _)| used.plus(Quantity::from_units(1).times(waiting)));
    let patch = quota.zip(needed).and_then(|(quota, needed)| {
        merge_patch("patch resourcequota", &quota.metadata, &json!({"spec": {"hard": {entry: needed.to_string()}}}))
    });
    let raising =
        text!(f, "Raise {} of quota {}{}.", own(entry), name, needed.map(|it| text!(f, " to at least {}", it)));
    let numbers = sum.map(|(used, hard)| text!(f, " ({} of {})", used, hard));
    let summary = text!(
        f,
        "Its {} cannot be created, so no new pod is: quota {} has used up {}{}.",
        made,
        name,
        own(entry),
        numbers
    );
    out.cause(cause, summary)
        .headline(text!(f, "quota {} allows no more {}s", name, made))
        .headline(text!(f, "a quota allows no more {}s", made))
        .finding(REPORTED, cx.reported("Its controller", reason))
        .remedy(Advice::new(Action::RaiseQuota, raising).command(patch))
        .recommend(Action::FreeCapacity, text!(f, "Delete old {}s that have no pods, and lower {}.", made, history))
        .incident(Incident::of_quota(f, &key));
}

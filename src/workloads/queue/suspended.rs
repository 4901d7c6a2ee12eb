//! `Suspended`: a Job or CronJob that somebody has suspended, and no queue will resume.

use serde_json::json;

use crate::{
    api::{Action, WorkloadCause},
    findings::Advice,
    k8s::{Kind, QUEUE_NAME_LABEL},
    text::{joined, own, public, text},
    workloads::{Context, Recorder, WorkloadRule, commands::merge_patch},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[], detect };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let Some(workload) = cx.workload() else { return };
    let (f, meta, kueue) = (&cx.f, &workload.metadata, &cx.cluster.kueue);
    let mut owners = kueue.workloads.within(cx.namespace).flat_map(|queued| &queued.metadata.owner_references);
    let is_managed = meta.labels.contains_key(QUEUE_NAME_LABEL) || owners.any(|owner| owner.uid == meta.uid);
    if !workload.spec.suspend || workload.has_ended() || (is_managed && cx.is(Kind::Job)) {
        return;
    }
    let queues: Vec<_> = kueue.local_queues.within(cx.namespace).map(|queue| own(&queue.metadata.name)).collect();
    let can_be_queued = cx.is(Kind::Job) && !queues.is_empty();
    let verb = if cx.is(Kind::Job) { "patch job" } else { "patch cronjob" };
    let resume = Advice::new(Action::Resume, text!(f, "Set suspend to false in {}.", cx.source()))
        .cost(if can_be_queued { "It runs outside every queue's quota." } else { "" })
        .command(merge_patch(verb, meta, &json!({"spec": {"suspend": false}})));
    let summary = text!(
        f,
        "The {} is suspended, and no queue manages it, so nothing will resume it.",
        public(&cx.subject().kind)
    );
    out.cause(WorkloadCause::Suspended, summary)
        .headline("suspended, and in no queue")
        .pods(workload.wanted_pods() as usize, meta.creation_timestamp);
    if can_be_queued {
        let queues = joined(queues, "or");
        let label =
            text!(f, "Give it the label {} with the LocalQueue {}, and Kueue resumes it.", QUEUE_NAME_LABEL, queues);
        out.recommend(Action::FixQueue, label);
    }
    out.remedy(resume);
}

//! Jobs and pods that Kueue holds, and for which it has made no Workload.

use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    cluster::Access,
    diagnosis::similar,
    k8s::{Kind, Meta, Pod, QUEUE_GATE, QUEUE_PRIORITY_LABEL, Str, annotation},
    text::{counted, own, text},
    workloads::{Context, Recorder, WorkloadRule, queue::kueue::check_kueue},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[], detect };

pub fn gated_pods<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a Pod> + use<'a> {
    cx.members
        .waiting
        .iter()
        .copied()
        .filter(|pod| pod.spec.scheduling_gates.iter().any(|gate| gate.name == QUEUE_GATE))
}

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    if !cx.members.queued.is_empty() {
        return;
    }
    let jobs = cx.members.unqueued.iter().map(|job| (Kind::Job, &job.metadata));
    let all = jobs.chain(gated_pods(cx).map(|pod| (Kind::Pod, &pod.metadata)));
    let Some((kind, meta)) = all.min_by_key(|(_, meta)| meta.creation_timestamp) else { return };
    let of_jobs: usize = cx.members.unqueued.iter().map(|job| job.wanted_pods() as usize).sum();
    out.pods(gated_pods(cx).count() + of_jobs, meta.creation_timestamp);
    if let Some(class) = missing_priority_class(cx, kind, meta) {
        explain_missing_class(cx, class, out);
    } else if cx.has_settled(meta.creation_timestamp) {
        match incomplete_group(cx, meta) {
            Some(group) => explain_incomplete_group(cx, group, out),
            None => no_workload(cx, out),
        }
    }
}

fn missing_priority_class<'m>(cx: &Context<'_>, kind: Kind, meta: &'m Meta) -> Option<&'m Str> {
    let name =
        meta.labels.get(QUEUE_PRIORITY_LABEL).filter(|name| cx.cluster.kueue.priority_classes.named(name).is_none())?;
    let is_reported =
        || cx.cluster.events.newest(kind, meta, |event| event.reason == "WorkloadPriorityClassNotFound").is_some();
    (cx.has_read(Kind::WorkloadPriorityClass) || is_reported()).then_some(name)
}

fn explain_missing_class(cx: &Context<'_>, name: &Str, out: &mut Recorder<'_>) {
    let (f, classes) = (&cx.f, &cx.cluster.kueue.priority_classes);
    let names = || classes.iter().map(|class| &class.metadata.name);
    let meant = similar::closest(name, names()).or_else(|| names().find(|other| other.starts_with(name.as_str())));
    let instead = meant.map_or("an existing class".into(), own);
    let summary = text!(f, "Kueue cannot queue it: the WorkloadPriorityClass {} does not exist.", own(name));
    let remedy = text!(
        f,
        "Set the label {} to {}, or create the WorkloadPriorityClass {}.",
        QUEUE_PRIORITY_LABEL,
        instead,
        own(name)
    );
    out.cause(WorkloadCause::QueueMisconfigured, summary)
        .headline("its priority class does not exist")
        .recommend(Action::FixQueue, remedy);
}

/// Its name, how many pods it has, and how many it needs.
fn incomplete_group<'m>(cx: &Context<'_>, meta: &'m Meta) -> Option<(&'m Str, usize, usize)> {
    let group = meta.queued_group()?;
    let size: usize = meta.annotations.get(annotation::KUEUE_GROUP_SIZE)?.parse().ok()?;
    let members =
        cx.cluster.waiting.within(cx.namespace).filter(|pod| pod.metadata.queued_group() == Some(group)).count();
    (members < size).then_some((group, members, size))
}

fn explain_incomplete_group(cx: &Context<'_>, (group, members, size): (&Str, usize, usize), out: &mut Recorder<'_>) {
    let f = &cx.f;
    let summary = text!(
        f,
        "Pod group {} has {} of its {}, and Kueue queues none until all exist.",
        own(group),
        members,
        counted(size, "pod")
    );
    let remedy = text!(
        f,
        "Create the {}, or make the pods again with {} set to {}.",
        counted(size - members, "missing pod"),
        annotation::KUEUE_GROUP_SIZE,
        members
    );
    out.cause(WorkloadCause::GroupIncomplete, summary).headline(text!(f, "its group has {} of {} pods", members, size));
    // A member that is refused at creation is the better answer.
    out.recommend(Action::FixGang, remedy).secondary_if(true);
}

fn no_workload(cx: &Context<'_>, out: &mut Recorder<'_>) {
    if *cx.cluster.coverage.of(Kind::Workload) == Access::NotServed {
        out.cause(WorkloadCause::QueueMisconfigured, "It waits for Kueue, which is not installed.")
            .headline("Kueue is not installed")
            .recommend(Action::FixQueue, "Install Kueue, or submit it again without a queue.");
    } else if cx.has_read(Kind::Workload) {
        out.cause(WorkloadCause::QueueNotResponding, "It waits for Kueue, which has made no Workload for it.")
            .headline("Kueue has not taken it up")
            .outlook(Outlook::Unknown)
            .remedy(check_kueue());
    } else {
        out.cause(WorkloadCause::Pod(Cause::Undetermined), "It waits for Kueue, whose Workloads were not read.")
            .headline("waits in a queue that was not read")
            .outlook(Outlook::Unknown)
            .recommend(
                Action::SupplyInput,
                "Let podfit read Kueue's Workloads, LocalQueues, ClusterQueues, Cohorts and ResourceFlavors.",
            );
    }
}

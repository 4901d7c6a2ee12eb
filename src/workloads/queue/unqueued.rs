//! Jobs and pods that Kueue holds, and for which it has made no Workload.

use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    cluster::Access,
    diagnosis::similar,
    k8s::{Kind, Meta, Pod, QUEUE_PRIORITY_LABEL, annotation},
    text::{counted, own, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation, Hold},
        queue::kueue::check_kueue,
    },
};

pub fn hold(cx: &Context<'_>, gated: &[&Pod]) -> Option<Hold> {
    if !cx.members.queued.is_empty() {
        return None;
    }
    let jobs = cx.members.unqueued.iter().map(|job| (Kind::Job, &job.metadata));
    let (kind, meta) = jobs
        .chain(gated.iter().map(|pod| (Kind::Pod, &pod.metadata)))
        .min_by_key(|(_, meta)| meta.creation_timestamp)?;
    let pods = gated.len() + cx.members.unqueued.iter().map(|job| job.wanted_pods() as usize).sum::<usize>();
    let settled = || {
        cx.has_settled(meta.creation_timestamp).then(|| incomplete_group(cx, meta).unwrap_or_else(|| no_workload(cx)))
    };
    Some(missing_priority_class(cx, kind, meta).or_else(settled)?.at(Stage::Queue, pods, meta.creation_timestamp))
}

fn missing_priority_class(cx: &Context<'_>, kind: Kind, meta: &Meta) -> Option<Explanation> {
    let (f, name, classes) = (&cx.f, meta.labels.get(QUEUE_PRIORITY_LABEL)?, &cx.cluster.kueue.priority_classes);
    let is_reported =
        || cx.cluster.events.newest(kind, meta, |event| event.reason == "WorkloadPriorityClassNotFound").is_some();
    if classes.named(name).is_some() || !(cx.has_read(Kind::WorkloadPriorityClass) || is_reported()) {
        return None;
    }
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
    Some(
        Explanation::new(WorkloadCause::QueueMisconfigured, summary)
            .headline("its priority class does not exist")
            .remedy(Advice::new(Action::FixQueue, remedy)),
    )
}

fn incomplete_group(cx: &Context<'_>, meta: &Meta) -> Option<Explanation> {
    let (f, group) = (&cx.f, meta.queued_group()?);
    let size: usize = meta.annotations.get(annotation::KUEUE_GROUP_SIZE)?.parse().ok()?;
    let members =
        cx.cluster.waiting.within(cx.namespace).filter(|pod| pod.metadata.queued_group() == Some(group)).count();
    let lacking = size.checked_sub(members).filter(|lacking| *lacking > 0)?;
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
        counted(lacking, "missing pod"),
        annotation::KUEUE_GROUP_SIZE,
        members
    );
    let why = Explanation::new(WorkloadCause::GroupIncomplete, summary).headline(text!(
        f,
        "its group has {} of {} pods",
        members,
        size
    ));
    // A member that is refused at creation is the better answer.
    Some(why.remedy(Advice::new(Action::FixGang, remedy)).secondary_if(true))
}

fn no_workload(cx: &Context<'_>) -> Explanation {
    let is_absent = *cx.cluster.coverage.of(Kind::Workload) == Access::NotServed;
    match () {
        () if is_absent => {
            Explanation::new(WorkloadCause::QueueMisconfigured, "It waits for Kueue, which is not installed.".into())
                .headline("Kueue is not installed")
                .remedy(Advice::new(Action::FixQueue, "Install Kueue, or submit it again without a queue."))
        }
        () if cx.has_read(Kind::Workload) => Explanation::new(
            WorkloadCause::QueueNotResponding,
            "It waits for Kueue, which has made no Workload for it.".into(),
        )
        .headline("Kueue has not taken it up")
        .outlook(Outlook::Unknown)
        .remedy(check_kueue()),
        () => Explanation::new(
            WorkloadCause::Pod(Cause::Undetermined),
            "It waits for Kueue, whose Workloads were not read.".into(),
        )
        .headline("waits in a queue that was not read")
        .outlook(Outlook::Unknown)
        .remedy(Advice::new(
            Action::SupplyInput,
            "Let podfit read Kueue's Workloads, LocalQueues, ClusterQueues, Cohorts and ResourceFlavors.",
        )),
    }
}

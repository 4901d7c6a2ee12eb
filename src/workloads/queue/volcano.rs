//! Volcano's queues: a PodGroup is enqueued only if its queue is open and has the `capability`.

use foldhash::HashMap;

use super::holders::{Holder, Holders};
use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    cluster::{Access, Cluster, Owner, Resource},
    diagnosis::similar,
    k8s::{Kind, PodGroup, ResourceList, Str, VolcanoQueue},
    text::{amount, amount_of, noun, public, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation, Hold},
        incident::{Incident, IncidentKind},
    },
};

/// By queue and resource: the minimum of each group that is enqueued.
pub struct VolcanoUsage(HashMap<(Str, Resource), Holders>);

impl VolcanoUsage {
    fn of(cluster: &Cluster) -> Self {
        let mut usage = HashMap::<_, Holders>::default();
        for group in
            cluster.gangs.volcano.iter().filter(|it| matches!(&*it.status.phase, "Inqueue" | "Running" | "Unknown"))
        {
            let meta = &group.metadata;
            let owner = meta.controller().map(|owner| Owner::of_reference(&meta.namespace, owner));
            let job = owner.unwrap_or_else(|| Owner::of_kind(Kind::VolcanoPodGroup, meta.key()));
            for (name, quantity) in group.spec.min_resources.iter() {
                let resource = Resource::named(name);
                let holder = Holder { job: job.clone(), queue: queue_of(group), amount: resource.amount(*quantity) };
                usage.entry((holder.queue.clone(), resource)).or_default().add(&holder);
            }
        }
        Self(usage)
    }
}

/// `pods` is how many of its members exist.
pub fn hold(cx: &Context<'_>, group: &PodGroup, pods: usize) -> Option<Hold> {
    let (name, since) = (queue_of(group), group.metadata.creation_timestamp);
    let why = match cx.cluster.gangs.volcano_queues.named(&name) {
        Some(queue) if !matches!(&*queue.status.state, "" | "Open") => Some(closed(cx, queue)),
        Some(queue) => over_capability(cx, group, queue),
        None if cx.has_read(Kind::VolcanoQueue) => Some(missing(cx, &name)),
        None => reported(cx, group),
    };
    // Once pods exist, the scheduling of their gang says more.
    let why = why.or_else(|| (pods == 0 && cx.has_settled(since)).then(|| not_enqueued(cx, group)))?;
    Some(why.at(Stage::Queue, if pods == 0 { group.spec.min_member as usize } else { pods }, since))
}

fn queue_of(group: &PodGroup) -> Str {
    if group.spec.queue.is_empty() { "default".into() } else { group.spec.queue.clone() }
}

fn incident(cx: &Context<'_>, queue: &str, state: &'static str) -> Incident {
    Incident::new(
        IncidentKind::Queue,
        format!("volcano/{queue}"),
        text!(cx.f, "Volcano's queue {} is {}.", public(queue), state),
    )
}

fn closed(cx: &Context<'_>, queue: &VolcanoQueue) -> Explanation {
    let (f, name) = (&cx.f, &queue.metadata.name);
    Explanation::new(
        WorkloadCause::QueueStopped,
        text!(f, "Volcano's queue {} is {}, and takes no job.", public(name), public(&queue.status.state)),
    )
    .headline("its queue is closed")
    .remedy(Advice::new(
        Action::Resume,
        text!(f, "Have whoever closed queue {} open it again, or use another.", public(name)),
    ))
    .incident(incident(cx, name, "closed"))
}

fn missing(cx: &Context<'_>, name: &Str) -> Explanation {
    let (f, names) = (&cx.f, cx.cluster.gangs.volcano_queues.iter().map(|queue| &queue.metadata.name));
    let meant = similar::closest(name, names).map_or("an existing queue".into(), |meant| f.group("queue", meant));
    Explanation::new(
        WorkloadCause::QueueMisconfigured,
        text!(f, "Its PodGroup names Volcano's queue {}, which does not exist.", public(name)),
    )
    .headline("its queue does not exist")
    .remedy(Advice::new(Action::FixQueue, text!(f, "Submit it to {}, or create queue {}.", meant, public(name))))
}

/// What the queue's jobs hold above their minimum can be taken back, and does not count.
fn over_capability(cx: &Context<'_>, group: &PodGroup, queue: &VolcanoQueue) -> Option<Explanation> {
    let (f, name) = (&cx.f, &queue.metadata.name);
    let usage = &cx.shared().volcano.get_or_init(|| VolcanoUsage::of(cx.cluster)).0;
    let holders = |resource: &Resource| usage.get(&(name.clone(), resource.clone()));
    let sums = queue.spec.capability.iter().filter_map(|(resource, most)| {
        let resource = Resource::named(resource);
        let of = |list: &ResourceList| resource.amount_in(list).unwrap_or(0);
        let knows_all = *cx.cluster.coverage.of(Kind::VolcanoPodGroup) == Access::Whole;
        let used = holders(&resource).filter(|_| knows_all).map_or(of(&queue.status.allocated), |all| all.total);
        let (needed, most) = (of(&group.spec.min_resources), resource.amount(*most));
        (needed > 0 && most > 0 && needed.saturating_add(used) > most).then_some((resource, needed, used, most))
    });
    let (resource, needed, used, most) = sums.min_by_key(|(_, needed, _, most)| needed <= most)?;
    let (wanted, queue, total) = (amount_of(&resource, needed), public(name), needed.saturating_add(used));
    let raise = Advice::new(
        Action::RaiseQuota,
        text!(f, "Raise the capability of queue {} to {}.", queue, amount_of(&resource, total)),
    );
    if needed > most {
        let summary = text!(
            f,
            "The gang needs {} at once, and Volcano's queue {} is capped at {}. Waiting will not help.",
            wanted,
            queue,
            amount(&resource, most)
        );
        let why = Explanation::new(WorkloadCause::QuotaTooSmall, summary).headline(text!(
            f,
            "needs {}, queue allows {}",
            wanted,
            amount(&resource, most)
        ));
        return Some(why.headline("larger than its queue").remedy(raise));
    }
    let named = holders(&resource).and_then(|all| all.named(f, &resource, name)).unwrap_or_default();
    let left = amount(&resource, (most - used).max(0));
    let summary = text!(
        f,
        "The gang needs {}, and Volcano's queue {} has {} of its {} left.",
        wanted,
        queue,
        left,
        amount(&resource, most)
    );
    let why = Explanation::new(WorkloadCause::QuotaInUse, summary)
        .headline(text!(f, "needs {}, queue has {} left", wanted, left))
        .headline("its queue is full")
        .outlook(Outlook::Unknown)
        .finding(
            "QuotaHolders",
            (!named.is_empty()).then(|| text!(f, "The queue's {} is held by {}.", noun(&resource), named)),
        )
        .remedy(Advice::new(
            Action::Wait,
            text!(f, "Wait for jobs of the queue to give back {}.", amount_of(&resource, total - most)),
        ))
        .remedy(raise)
        .incident(incident(cx, name, "full"));
    Some(why)
}

/// For a reader who may not see the queue.
fn reported(cx: &Context<'_>, group: &PodGroup) -> Option<Explanation> {
    let (f, name) = (&cx.f, queue_of(group));
    let event = cx.cluster.events.newest(Kind::VolcanoPodGroup, &group.metadata, |_| true)?;
    let summary =
        text!(f, "Volcano's queue {} has too little left for the gang. The queue itself was not read.", public(&name));
    let why = Explanation::new(WorkloadCause::QuotaInUse, summary)
        .headline("its queue is full")
        .outlook(Outlook::Unknown)
        .finding("Reported", cx.reported("Volcano", &event.message))
        .remedy(Advice::new(
            Action::RaiseQuota,
            "Compare the gang's minResources with the queue's capability: wait for other jobs, or have it raised.",
        ));
    Some(why.incident(incident(cx, &name, "full")))
}

fn not_enqueued(cx: &Context<'_>, group: &PodGroup) -> Explanation {
    let message = group.status.conditions.last().map_or("", |condition| &condition.message);
    let summary = "Volcano has not enqueued its PodGroup, so no pod is made. Nothing that was read of its queue stands in the way.";
    Explanation::new(WorkloadCause::Pod(Cause::Undetermined), summary.into())
        .headline("Volcano has not enqueued it")
        .outlook(Outlook::Unknown)
        .finding("Reported", cx.reported("Volcano", message))
        .remedy(Advice::new(
            Action::CheckScheduler,
            "Read the PodGroup's events. Volcano also holds a job while the whole cluster is overused.",
        ))
}

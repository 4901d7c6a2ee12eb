//! Volcano's queues: a PodGroup is enqueued only if its queue is open and has the `capability`.

use foldhash::HashMap;

use super::holders::{Holder, Holders, QUOTA_HOLDERS};
use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    cluster::{Access, Cluster, Owner, Resource},
    diagnosis::similar,
    findings::Advice,
    k8s::{Kind, PodGroup, ResourceList, Str, VolcanoQueue},
    text::{amount, amount_of, noun, public, text},
    workloads::{BlockedPods, Context, Incident, IncidentKind, REPORTED, Recorder, rules_about},
};

/// The first that applies decides.
pub const RULES: &[Rule] = &[
    Rule { codes: &[], detect: closed },
    Rule { codes: &[], detect: missing },
    Rule { codes: &[], detect: over_capability },
    Rule { codes: &[], detect: reported },
    Rule { codes: &[], detect: not_enqueued },
];

/// A PodGroup that is not enqueued.
pub struct Gang<'a> {
    cx: &'a Context<'a>,
    group: &'a PodGroup,
    queue: Option<&'a VolcanoQueue>,
    /// How many of its members exist.
    pods: usize,
}

rules_about!(Gang);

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

pub fn blocked_pods(cx: &Context<'_>, group: &PodGroup, pods: usize) -> Option<BlockedPods> {
    let gang = Gang { cx, group, queue: cx.cluster.gangs.volcano_queues.named(&queue_of(group)), pods };
    let mut out = Recorder::at(Stage::Queue, cx.namespace);
    out.pods(if pods == 0 { group.spec.min_member as usize } else { pods }, group.metadata.creation_timestamp);
    out.decide(RULES, &gang);
    out.blocked()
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

fn closed(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    let Some(queue) = cx.queue.filter(|queue| !matches!(&*queue.status.state, "" | "Open")) else { return };
    let (f, name) = (&cx.f, &queue.metadata.name);
    out.cause(
        WorkloadCause::QueueStopped,
        text!(f, "Volcano's queue {} is {}, and takes no job.", public(name), public(&queue.status.state)),
    )
    .headline("its queue is closed")
    .recommend(Action::Resume, text!(f, "Have whoever closed queue {} open it again, or use another.", public(name)))
    .incident(incident(cx, name, "closed"));
}

fn missing(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    if cx.queue.is_some() || !cx.has_read(Kind::VolcanoQueue) {
        return;
    }
    let name = &queue_of(cx.group);
    let (f, names) = (&cx.f, cx.cluster.gangs.volcano_queues.iter().map(|queue| &queue.metadata.name));
    let meant = similar::closest(name, names).map_or("an existing queue".into(), |meant| f.group("queue", meant));
    out.cause(
        WorkloadCause::QueueMisconfigured,
        text!(f, "Its PodGroup names Volcano's queue {}, which does not exist.", public(name)),
    )
    .headline("its queue does not exist")
    .recommend(Action::FixQueue, text!(f, "Submit it to {}, or create queue {}.", meant, public(name)));
}

/// What the queue's jobs hold above their minimum can be taken back, and does not count.
fn over_capability(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    let Some(queue) = cx.queue else { return };
    let (f, name, group) = (&cx.f, &queue.metadata.name, cx.group);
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
    let Some((resource, needed, used, most)) = sums.min_by_key(|(_, needed, _, most)| needed <= most) else { return };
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
        out.cause(WorkloadCause::QuotaTooSmall, summary).headline(text!(
            f,
            "needs {}, queue allows {}",
            wanted,
            amount(&resource, most)
        ));
        out.headline("larger than its queue").remedy(raise);
        return;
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
    out.cause(WorkloadCause::QuotaInUse, summary)
        .headline(text!(f, "needs {}, queue has {} left", wanted, left))
        .headline("its queue is full")
        .outlook(Outlook::Unknown)
        .finding(
            QUOTA_HOLDERS,
            (!named.is_empty()).then(|| text!(f, "The queue's {} is held by {}.", noun(&resource), named)),
        )
        .recommend(
            Action::Wait,
            text!(f, "Wait for jobs of the queue to give back {}.", amount_of(&resource, total - most)),
        )
        .remedy(raise)
        .incident(incident(cx, name, "full"));
}

/// For a reader who may not see the queue.
fn reported(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    let (f, name) = (&cx.f, queue_of(cx.group));
    let event = cx.cluster.events.newest(Kind::VolcanoPodGroup, &cx.group.metadata, |_| true);
    let Some(event) = event.filter(|_| cx.queue.is_none()) else { return };
    let summary =
        text!(f, "Volcano's queue {} has too little left for the gang. The queue itself was not read.", public(&name));
    out.cause(WorkloadCause::QuotaInUse, summary)
        .headline("its queue is full")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, cx.reported("Volcano", &event.message))
        .recommend(
            Action::RaiseQuota,
            "Compare the gang's minResources with the queue's capability: wait for other jobs, or have it raised.",
        )
        .incident(incident(cx, &name, "full"));
}

fn not_enqueued(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    // Once pods exist, the scheduling of their gang says more.
    if cx.pods > 0 || !cx.has_settled(cx.group.metadata.creation_timestamp) {
        return;
    }
    let message = cx.group.status.conditions.last().map_or("", |condition| &condition.message);
    let summary = "Volcano has not enqueued its PodGroup, so no pod is made. Nothing that was read of its queue stands in the way.";
    out.cause(WorkloadCause::Pod(Cause::Undetermined), summary)
        .headline("Volcano has not enqueued it")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, cx.reported("Volcano", message))
        .recommend(
            Action::CheckScheduler,
            "Read the PodGroup's events. Volcano also holds a job while the whole cluster is overused.",
        );
}

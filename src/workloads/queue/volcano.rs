//! Volcano's queues: a PodGroup is enqueued only if its queue is open and has the `capability`.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::holders::{Holder, Holders};
use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    cluster::{Access, Cluster, GangRef, Owner, Resource, Resources, requests_of},
    diagnosis::similar,
    findings::Advice,
    k8s::{Event, Key, Kind, Pod, PodGroup, Str, VolcanoQueue},
    limits::GRACE,
    text::{amount, amount_of, public, text},
    workloads::{BlockedPods, Context, Incident, IncidentKind, REPORTED, Recorder, rules_about},
};

/// The first that applies decides.
pub const RULES: &[Rule] = &[
    Rule { codes: &[], detect: closed },
    Rule { codes: &[], detect: missing },
    OVER_CAPABILITY,
    Rule { codes: &[], detect: cluster_too_small },
    Rule { codes: &[], detect: reported },
    Rule { codes: &[], detect: not_enqueued },
];
const OVER_CAPABILITY: Rule = Rule { codes: &[], detect: over_capability };

/// A PodGroup that its queue may hold back.
pub struct Gang<'a> {
    cx: &'a Context<'a>,
    group: &'a PodGroup,
    queue: Option<&'a VolcanoQueue>,
    /// How many of its members wait.
    pods: usize,
    step: Step,
    /// What that step takes.
    needed: Resources,
}

rules_about!(Gang);

/// Volcano compares with a queue's capability twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// The minimum of a group. What others hold above their minimum can be taken back, and does not count.
    Enqueue,
    /// Each pod of a group that is enqueued.
    Allocate,
}

/// Who holds each resource of each queue, as each step counts it.
pub struct VolcanoUsage(HashMap<(Step, Str, Resource), Holders>);

impl VolcanoUsage {
    fn of(cluster: &Cluster, now: Timestamp) -> Self {
        let mut usage = Self(HashMap::default());
        let of_waiting = |pod: &Pod| Some(Key::new(&pod.metadata.namespace, &GangRef::of(pod)?.name));
        let mut with_pods: HashSet<Key> = cluster.waiting.values().filter_map(|pod| of_waiting(pod)).collect();
        for (shared, pods) in cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace)) {
            let key = shared.gang.as_ref().map(|gang| Key::new(&shared.namespace, &gang.name));
            let Some(group) = key.and_then(|key| cluster.gangs.volcano.get(&key)) else { continue };
            with_pods.insert(group.metadata.key());
            pods.iter().for_each(|_| usage.add(cluster, Step::Allocate, group, &shared.requests, false));
        }
        for group in cluster.gangs.volcano.iter().filter(|group| is_enqueued(group)) {
            let meta = &group.metadata;
            let is_abandoned = group.status.phase == "Inqueue"
                && !with_pods.contains(&meta.key())
                && cluster.coverage.lack(Kind::Pod, &meta.namespace).is_none()
                && meta.creation_timestamp.is_some_and(|created| now.duration_since(created) > GRACE);
            usage.add(cluster, Step::Enqueue, group, &Resources::from_list(&group.spec.min_resources), is_abandoned);
        }
        usage
    }

    fn add(&mut self, cluster: &Cluster, step: Step, group: &PodGroup, held: &Resources, is_abandoned: bool) {
        let (meta, queue) = (&group.metadata, queue_of(group));
        let job = match meta.controller().filter(|_| !is_abandoned) {
            Some(owner) => Owner::of_reference(&meta.namespace, cluster.highest_reference(&meta.namespace, owner)),
            None => Owner::of_kind(Kind::VolcanoPodGroup, meta.key()),
        };
        for (resource, amount) in held.iter().filter(|(_, amount)| *amount > 0) {
            let holder = Holder { job: job.clone(), queue: queue.clone(), amount, is_abandoned };
            self.0.entry((step, queue.clone(), resource)).or_default().add(&holder);
        }
    }
}

/// `waiting` are the group's members that have no node.
pub fn blocked_pods(cx: &Context<'_>, group: &PodGroup, waiting: &[&Pod]) -> Option<BlockedPods> {
    let (queue, pods) = (cx.cluster.gangs.volcano_queues.named(&queue_of(group)), waiting.len());
    let mut out = Recorder::at(Stage::Queue, cx.namespace);
    if is_enqueued(group) {
        let oldest = waiting.iter().min_by_key(|pod| pod.metadata.creation_timestamp)?;
        let gang = Gang { cx, group, queue, pods, step: Step::Allocate, needed: requests_of(&oldest.spec) };
        out.pods(pods, oldest.metadata.creation_timestamp).decide(&[OVER_CAPABILITY], &gang);
    } else {
        let needed = Resources::from_list(&group.spec.min_resources);
        out.pods(if pods == 0 { group.spec.min_member as usize } else { pods }, group.metadata.creation_timestamp);
        out.decide(RULES, &Gang { cx, group, queue, pods, step: Step::Enqueue, needed });
    }
    out.blocked()
}

fn is_enqueued(group: &PodGroup) -> bool {
    matches!(&*group.status.phase, "Inqueue" | "Running" | "Unknown")
}

fn queue_of(group: &PodGroup) -> Str {
    if group.spec.queue.is_empty() { "default".into() } else { group.spec.queue.clone() }
}

fn incident(cx: &Context<'_>, queue: &str, state: &'static str) -> Incident {
    let summary = text!(cx.f, "Volcano's queue {} is {}.", public(queue), state);
    Incident::new(IncidentKind::Queue, format!("volcano/{queue}"), summary)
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

fn over_capability(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    let Some(queue) = cx.queue else { return };
    let (f, name) = (&cx.f, &queue.metadata.name);
    let usage = &cx.shared().volcano.get_or_init(|| VolcanoUsage::of(cx.cluster, cx.now)).0;
    let holders = |resource: &Resource| usage.get(&(cx.step, name.clone(), resource.clone()));
    let knows_all = *cx.cluster.coverage.of(Kind::VolcanoPodGroup) == Access::Whole;
    let sums = queue.spec.capability.iter().filter_map(|(resource, most)| {
        let resource = Resource::named(resource);
        let allocated = resource.amount_in(&queue.status.allocated).unwrap_or(0);
        let used = holders(&resource).filter(|_| knows_all).map_or(allocated, |all| all.total);
        let (needed, most) = (cx.needed.get(&resource), resource.amount(*most));
        (needed > 0 && most > 0 && needed.saturating_add(used) > most).then_some((resource, needed, used, most))
    });
    let Some((resource, needed, used, most)) = sums.min_by_key(|(_, needed, _, most)| needed <= most) else { return };
    let (who, times) = if cx.step == Step::Enqueue { ("The gang", 1) } else { ("Its next pod", cx.pods as i64) };
    let (wanted, queue, cap) = (amount_of(&resource, needed), public(name), amount(&resource, most));
    let total = amount_of(&resource, needed.saturating_mul(times).saturating_add(used));
    if needed > most {
        let summary = text!(f, "{} needs {} at once, and Volcano's queue {} is capped at {}.", who, wanted, queue, cap);
        out.cause(WorkloadCause::QuotaTooSmall, summary)
            .also("Waiting will not help.")
            .headline(text!(f, "needs {}, queue allows {}", wanted, cap))
            .headline("larger than its queue");
    } else {
        let left = amount(&resource, (most - used).max(0));
        let summary =
            text!(f, "{} needs {}, and Volcano's queue {} has {} of its {} left.", who, wanted, queue, left, cap);
        out.cause(WorkloadCause::QuotaInUse, summary)
            .headline(text!(f, "needs {}, queue has {} left", wanted, left))
            .headline("its queue is full")
            .incident(incident(cx, name, "full"));
        let lacking = needed.saturating_add(used) - most;
        holders(&resource).unwrap_or(&Holders::default()).explain(f, &resource, name, lacking, out);
    }
    out.recommend(Action::RaiseQuota, text!(f, "Raise the capability of queue {} to {}.", queue, total));
}

/// The plugin `overcommit` enqueues no more than the nodes have, with a fifth on top by default.
fn cluster_too_small(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    let is_overused = |event: &Event| event.message.contains("overused");
    let event = cx.cluster.events.newest(Kind::VolcanoPodGroup, &cx.group.metadata, is_overused);
    if !cx.has_read(Kind::Node) || (cx.pods > 0 && event.is_none()) {
        return;
    }
    let f = &cx.f;
    let (mut all, mut used) = (Resources::default(), Resources::default());
    for node in cx.cluster.nodes.iter() {
        all.add(&node.allocatable);
        used.add(&node.used);
    }
    let beyond_all = cx.needed.iter().find(|(resource, needed)| *needed > all.get(resource));
    let beyond_free = || cx.needed.iter().find(|(resource, needed)| *needed > all.get(resource) - used.get(resource));
    let Some((resource, needed)) = beyond_all.or_else(|| event.and_then(|_| beyond_free())) else { return };
    let (total, free) = (all.get(&resource), (all.get(&resource) - used.get(&resource)).max(0));
    let summary = text!(
        f,
        "The gang needs {} at once, and all nodes together have {}, of which {} is free. Volcano does not enqueue it.",
        amount_of(&resource, needed),
        amount(&resource, total),
        amount(&resource, free)
    );
    let add = text!(
        f,
        "Add nodes with {} in all. An autoscaler adds none while the job has no pods.",
        amount_of(&resource, needed - free)
    );
    out.cause(WorkloadCause::Pod(Cause::GangDoesNotFit), summary)
        .headline("the gang is larger than the cluster's room")
        .outlook(if needed > total { Outlook::NeedsCapacity } else { Outlook::Unknown })
        .finding(REPORTED, event.and_then(|event| cx.reported("Volcano", &event.message)))
        .remedy((needed <= total).then(|| Advice::new(Action::Wait, "Wait for other jobs to finish.")))
        .recommend(Action::AddNode, add)
        .recommend(Action::FixGang, "Lower the job's minAvailable or its requests, if it can run with less.");
}

/// For a reader who may not see the queue.
fn reported(cx: &Gang<'_>, out: &mut Recorder<'_>) {
    if cx.queue.is_some() {
        return;
    }
    let (f, name) = (&cx.f, queue_of(cx.group));
    let event =
        cx.cluster.events.newest(Kind::VolcanoPodGroup, &cx.group.metadata, |event| event.message.starts_with("queue"));
    let Some(event) = event else { return };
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

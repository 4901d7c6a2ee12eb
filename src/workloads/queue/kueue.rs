//! Why Kueue has not admitted a Workload. Its own reasons mislead in several ways, so the answer is computed from the
//! queues, and its message serves only where they were not read.

mod assignment;
mod checks;
mod eviction;
mod flavors;
mod ledger;
mod nodes;
mod order;
mod quota;
mod reported;
mod setup;
mod topology;

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::Timestamp;

use self::{
    assignment::{Assignment, Demand},
    ledger::Ledger,
};
use crate::{
    api::{Action, Outlook, Stage, WorkloadCause},
    cluster::{Access, Cluster, Owner},
    findings::Advice,
    k8s::{ClusterQueue, Condition, Key, Kind, LocalQueue, OwnerReference, QueuedWorkload, Str},
    text::{Text, public, text},
    workloads::{BlockedPods, Context, Incident, IncidentKind, REPORTED, Recorder, rules_about},
};

/// The first that applies decides.
pub const RULES: &[Rule] = &[
    eviction::DEACTIVATED,
    setup::MISCONFIGURED,
    setup::STOPPED,
    checks::RULE,
    eviction::REQUEUED,
    eviction::AWAITS_VICTIMS,
    flavors::RULE,
    quota::TOO_SMALL,
    quota::IN_USE,
    topology::RULE,
    order::BEHIND_HEAD,
    order::BEHIND_UNREADY,
    reported::RULE,
    Rule { codes: &[], detect: not_responding },
];
/// They add to the answer, whichever rule gave it.
pub const FOLLOW_UPS: &[Rule] = &[eviction::HISTORY, nodes::RULE];

/// What is worked out once for all of Kueue's queues.
pub struct Queues {
    ledger: Ledger,
    /// The Workload that each ClusterQueue tries first.
    heads: HashMap<Str, Key>,
    /// The Workloads that are admitted and whose pods are not ready.
    unready: Vec<Key>,
    /// The Workloads that are being preempted and still hold quota.
    victims: Vec<Key>,
    by_uid: HashMap<Str, Key>,
}

/// A Workload that is not admitted, and its queues as far as they were read.
pub struct Queued<'a> {
    cx: &'a Context<'a>,
    queued: &'a QueuedWorkload,
    local: Option<&'a LocalQueue>,
    queue: Option<&'a ClusterQueue>,
    /// `None` if too little was read to work it out, or it holds its quota already.
    assignment: Option<Assignment<'a>>,
    queues: &'a Queues,
}

rules_about!(Queued);

impl Queues {
    fn of(cluster: &Cluster) -> Self {
        let kueue = &cluster.kueue;
        let mut heads = HashMap::<Str, &QueuedWorkload>::default();
        let is_in_line = |each: &&QueuedWorkload| {
            each.status.admission.is_none()
                && each.spec.active != Some(false)
                && each.condition("Requeued").is_none_or(Condition::is_true)
        };
        for workload in kueue.workloads.iter().filter(is_in_line) {
            if let Some(local) = local_queue(cluster, workload)
                && !setup::holds_back(&local.spec.stop_policy)
            {
                let head = heads.entry(local.spec.cluster_queue.clone()).or_insert(workload);
                *head = std::cmp::min_by_key(*head, workload, |each| queue_order(each));
            }
        }
        let keys = |wanted: fn(&QueuedWorkload) -> bool| {
            kueue.workloads.iter().filter(|each| wanted(each)).map(|each| each.metadata.key()).collect()
        };
        Self {
            ledger: Ledger::of(cluster),
            heads: heads.into_iter().map(|(queue, head)| (queue, head.metadata.key())).collect(),
            unready: keys(|each| {
                each.is_admitted() && each.condition("PodsReady").is_some_and(|ready| !ready.is_true())
            }),
            victims: keys(|each| each.is("Preempted") && each.status.admission.is_some()),
            by_uid: kueue.workloads.iter().map(|each| (each.metadata.uid.clone(), each.metadata.key())).collect(),
        }
    }
}

/// Lower goes first.
fn queue_order(workload: &QueuedWorkload) -> (Reverse<i32>, Option<Timestamp>) {
    let is_sent_back =
        |evicted: &&Condition| evicted.is_true() && matches!(&*evicted.reason, "PodsReadyTimeout" | "AdmissionCheck");
    let sent_back = workload.condition("Evicted").filter(is_sent_back).and_then(|evicted| evicted.last_transition_time);
    (Reverse(workload.spec.priority), sent_back.or(workload.metadata.creation_timestamp))
}

fn local_queue<'a>(cluster: &'a Cluster, workload: &QueuedWorkload) -> Option<&'a LocalQueue> {
    cluster.kueue.local_queues.get(&Key::new(&workload.metadata.namespace, &workload.spec.queue_name))
}

/// `gated` is how many of the workload's pods exist and wait. Of several Workloads, the first in line speaks for all.
pub fn blocked_pods(cx: &Context<'_>, gated: usize) -> Option<BlockedPods> {
    let workload = *cx.members.queued.iter().min_by_key(|each| queue_order(each))?;
    let queued = Queued::of(cx, workload);
    let evicted = queued.eviction();
    let since = evicted.and_then(|evicted| evicted.last_transition_time).or(workload.metadata.creation_timestamp);
    let is_refused = queued.refusal().is_some_and(|refusal| refusal.reason != "PendingEvaluation");
    if !(is_refused || evicted.is_some() || cx.has_settled(since)) {
        return None;
    }
    let sets = cx.members.queued.iter().flat_map(|each| &each.spec.pod_sets);
    let pods = if gated > 0 { gated } else { sets.map(|set| set.count as usize).sum() };
    let mut out = Recorder::at(Stage::Queue, cx.namespace);
    out.pods(pods.max(1), since).decide(RULES, &queued);
    out.run(FOLLOW_UPS, &queued);
    out.blocked()
}

fn not_responding(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    if !cx.has_settled(out.found.since) {
        return;
    }
    let summary = text!(cx.f, "The quota of {} would admit it, and Kueue has not done so.", cx.queue_name());
    out.cause(WorkloadCause::QueueNotResponding, summary)
        .headline("fits its queue, and is not admitted")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, cx.reported("Kueue's last message", cx.message()))
        .remedy(check_kueue())
        .incident(cx.incident("admits nothing, though it has quota"));
}

pub(super) fn check_kueue() -> Advice {
    Advice::new(Action::CheckScheduler, "Check that Kueue's controller runs, and read its log.")
}

impl<'a> Queued<'a> {
    fn of(cx: &'a Context<'a>, workload: &'a QueuedWorkload) -> Self {
        let queues = cx.shared().queues.get_or_init(|| Queues::of(cx.cluster));
        let local = local_queue(cx.cluster, workload);
        let queue = local.and_then(|local| cx.cluster.kueue.cluster_queues.named(&local.spec.cluster_queue));
        let mut queued = Self { cx, queued: workload, local, queue, assignment: None, queues };
        let assignment = match queue {
            Some(queue) if workload.status.admission.is_none() => Assignment::of(cx, workload, queue, &queues.ledger),
            _ => None,
        };
        // Cohorts that were not read may add quota or limits, so then only a sum that Kueue bears out is given.
        let knows_cohorts = matches!(cx.cluster.coverage.of(Kind::Cohort), Access::Whole | Access::NotServed);
        let is_sure = knows_cohorts || queue.is_some_and(|queue| queue.spec.cohort_name.is_empty());
        queued.assignment = assignment.filter(|assignment| is_sure || reported::bears_out(&queued, assignment));
        queued
    }

    /// Those that can be held against the nodes. There are none if the nodes were not read.
    fn demands_on_nodes(&self) -> &[Demand<'a>] {
        match &self.assignment {
            Some(assignment) if self.has_read(Kind::Node) => &assignment.demands,
            _ => &[],
        }
    }

    /// The condition in which Kueue says why it reserves no quota.
    fn refusal(&self) -> Option<&'a Condition> {
        self.queued.condition("QuotaReserved").filter(|reserved| !reserved.is_true())
    }

    fn eviction(&self) -> Option<&'a Condition> {
        self.queued.condition("Evicted").filter(|evicted| evicted.is_true())
    }

    fn message(&self) -> &'a str {
        self.refusal().map_or("", |refusal| &refusal.message)
    }

    /// A tenant reads its ClusterQueue's name in its LocalQueue.
    fn queue_name(&self) -> Text {
        self.local.map_or("its ClusterQueue".into(), |local| {
            text!(self.f, "ClusterQueue {}", public(&local.spec.cluster_queue))
        })
    }

    fn incident(&self, state: &'static str) -> Option<Incident> {
        let summary = text!(self.f, "{} {}.", self.queue_name(), state);
        Some(Incident::new(IncidentKind::Queue, &self.local?.spec.cluster_queue, summary))
    }
}

/// What a Workload stands for: its job, or itself for a group of pods.
fn job_of(cluster: &Cluster, workload: &QueuedWorkload) -> Owner {
    let meta = &workload.metadata;
    match meta.controller() {
        Some(owner) if owner.kind == "Pod" => {
            let pod = Key::new(&meta.namespace, &owner.name);
            let top = cluster.placed.get(&pod).and_then(|pod| cluster.top_owner(&pod.shared));
            top.unwrap_or_else(|| Owner::of_kind(Kind::Pod, pod))
        }
        Some(owner) => Owner::of_reference(&meta.namespace, owner),
        None => Owner::of_kind(Kind::Workload, meta.key()),
    }
}

/// The jobs behind these Workloads.
fn jobs<'k>(cx: &Context<'_>, keys: impl IntoIterator<Item = &'k Key>) -> impl Iterator<Item = Owner> {
    keys.into_iter().filter_map(|key| Some(job_of(cx.cluster, cx.cluster.kueue.workloads.get(key)?)))
}

/// Whether all the pods or jobs that own the Workload are gone, so that nothing will give its quota back.
fn is_abandoned(cluster: &Cluster, workload: &QueuedWorkload) -> bool {
    let (namespace, owners) = (&workload.metadata.namespace, &workload.metadata.owner_references);
    let is_gone = |reference: &OwnerReference| {
        let owner = Owner::of_reference(namespace, reference);
        let exists = match owner.known_kind() {
            Some(kind) if cluster.coverage.lack(kind, namespace).is_some() => true,
            Some(Kind::Pod) => cluster.placed.get(&owner.key).is_some() || cluster.waiting.get(&owner.key).is_some(),
            Some(Kind::Job) => cluster.workload(&owner).is_some(),
            _ => true,
        };
        !exists
    };
    // An input may hold the Workloads of a namespace, and nothing else of it.
    let has_pods =
        cluster.placed.replicas_in(namespace).next().is_some() || cluster.waiting.within(namespace).next().is_some();
    has_pods && !owners.is_empty() && owners.iter().all(is_gone)
}

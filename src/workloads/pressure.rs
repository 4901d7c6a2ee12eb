//! Nodes that are short of disk, memory or process ids. They evict pods and take no new ones, which is one incident.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{Context, Incident, IncidentKind, Recorder, WorkloadRule, commands::kubectl};
use crate::{
    api::{Action, Cause, Stage, WorkloadCause},
    cluster::{Cluster, FailedPod},
    findings::{Advice, Code},
    k8s::{Pod, PodFailure, Str, TaintPurpose},
    limits::{GRACE, NODES_EXAMINED},
    scheduler::{Blocker, Filters},
    text::{Formatter, Text, clock, counted, text, when},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[EVICTED], detect };

const EVICTED: Code = Code { name: "Evicted", meaning: "A kubelet has evicted pods of the workload, and what it said" };

struct PressureKind {
    /// The type of the node's condition.
    condition: &'static str,
    incident: IncidentKind,
    resource: &'static str,
    remedy: &'static str,
}

static KINDS: [PressureKind; 3] = [
    PressureKind {
        condition: "DiskPressure",
        incident: IncidentKind::DiskPressure,
        resource: "disk",
        remedy: "Free or enlarge the disk",
    },
    PressureKind {
        condition: "MemoryPressure",
        incident: IncidentKind::MemoryPressure,
        resource: "memory",
        remedy: "Find the pods that use more memory than they request",
    },
    PressureKind {
        condition: "PIDPressure",
        incident: IncidentKind::PidPressure,
        resource: "process id",
        remedy: "Find the pod that leaks processes",
    },
];
/// The kubelet may evict a pod before its condition has been written.
const REPORT_DELAY: SignedDuration = SignedDuration::from_mins(1);

/// The nodes of one pool, or one node of none, that have one condition.
pub struct Pressure {
    kind: &'static PressureKind,
    name: Str,
    /// By name.
    nodes: Vec<Str>,
    since: Option<Timestamp>,
    evictions: usize,
}

impl Pressure {
    pub fn all(cluster: &Cluster) -> Vec<Self> {
        let mut all = BTreeMap::<(&str, &Str), Self>::new();
        // The conditions of a silent node are `Unknown`.
        for node in cluster.nodes.iter().filter(|node| node.reports_trouble) {
            for reported in node.object.status.conditions.iter().filter(|condition| condition.is_true()) {
                let Some(kind) = KINDS.iter().find(|kind| reported.r#type == kind.condition) else { continue };
                let name = if node.pool.is_empty() { &node.name } else { &node.pool };
                let since = reported.last_transition_time;
                let new = || Self { kind, name: name.clone(), nodes: Vec::new(), since, evictions: 0 };
                let pressure = all.entry((kind.condition, name)).or_insert_with(new);
                pressure.nodes.push(node.name.clone());
                pressure.since = pressure.since.min(since);
            }
        }
        if all.is_empty() {
            return Vec::new();
        }
        let mut evicted = HashMap::<&Str, Vec<&FailedPod>>::default();
        for (_, pod) in cluster.failed.iter() {
            evicted.entry(&pod.node).or_default().push(pod);
        }
        for pressure in all.values_mut() {
            pressure.nodes.sort();
            let pods = pressure.nodes.iter().filter_map(|node| evicted.get(node)).flatten();
            pressure.evictions =
                pods.filter(|pod| pod.failure == PodFailure::Evicted && pressure.has_evicted(pod)).count();
        }
        all.into_values().collect()
    }

    /// `Node n1 has been under disk pressure since 05:10 UTC.`
    pub fn state(&self, f: &Formatter<'_>) -> Text {
        let since = self.since.map(|since| text!(f, " since {}", clock(since)));
        let has = if self.nodes.len() == 1 { "has" } else { "have" };
        let evictions = when(self.evictions > 0, text!(f, ", and {} evicted {}", has, counted(self.evictions, "pod")));
        text!(f, "{} {} been under {} pressure{}{}.", self.named(f), has, self.kind.resource, since, evictions)
            .sentence()
    }

    pub fn incident(&self, f: &Formatter<'_>) -> Incident {
        Incident::new(self.kind.incident, &self.name, self.state(f)).hidden_if(!f.may_name(&self.name))
    }

    fn named(&self, f: &Formatter<'_>) -> Text {
        match self.nodes.as_slice() {
            [node] => f.node(node),
            nodes => text!(f, "{} nodes of {}", nodes.len(), f.group("pool", &self.name)),
        }
    }

    fn advice(&self, f: &Formatter<'_>) -> Advice {
        let PressureKind { resource, remedy, .. } = *self.kind;
        if f.is_redacted() {
            let ask = text!(f, "Ask the cluster's operator about the {} pressure.", resource);
            return Advice::new(Action::RepairNode, ask);
        }
        let description =
            text!(f, "{} on {}. A node takes pods again five minutes after its pressure ends.", remedy, self.named(f));
        Advice::new(Action::RepairNode, description).command(kubectl("", "describe node", &[&self.nodes[0]], &[]))
    }

    fn has_evicted(&self, pod: &FailedPod) -> bool {
        let is_since = pod.ended.zip(self.since).is_none_or(|(end, since)| since.duration_since(end) <= REPORT_DELAY);
        was_for_its_node(pod) && is_since && self.nodes.binary_search(&pod.node).is_ok()
    }

    fn keeps_off(&self, cluster: &Cluster, pod: &Pod) -> bool {
        let filters = Filters::pre_filter(cluster, pod);
        let mut nodes = self.nodes.iter().take(NODES_EXAMINED).filter_map(|name| cluster.nodes.named(name));
        nodes.any(|node| matches!(filters.blockers_on(node).as_slice(), [Blocker::Taint(_, TaintPurpose::Health)]))
    }
}

/// Whether the kubelet evicted or rejected the pod for its node's sake, and not for a limit of the pod's own.
pub fn was_for_its_node(pod: &FailedPod) -> bool {
    ["was low on resource", "had condition"].iter().any(|words| pod.message.contains(words))
}

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let (f, found) = (&cx.f, &out.found);
    let lacks_node =
        found.stage == Stage::Scheduling && matches!(found.cause, WorkloadCause::Pod(cause) if cause.is_about_nodes());
    let is_unexplained = found.cause == WorkloadCause::Pod(Cause::Undetermined);
    let may_follow = lacks_node || is_unexplained || found.cause == WorkloadCause::RejectedByKubelet;
    let is_of_outage = found.incident.as_ref().is_some_and(Incident::is_of_nodes);
    let is_behind = |pressure: &&Pressure| {
        (lacks_node && cx.members.waiting.first().is_some_and(|pod| pressure.keeps_off(cx.cluster, pod)))
            || cx.members.failed.iter().any(|(_, pod)| pressure.has_evicted(pod))
    };
    let pressures = || cx.shared().pressures.get_or_init(|| Pressure::all(cx.cluster));
    let pressure = if may_follow && !is_of_outage { pressures().iter().find(is_behind) } else { None };

    let is_news = |pod: &&FailedPod| pressure.is_some_and(|it| it.has_evicted(pod)) || !cx.has_lasted(pod.ended, GRACE);
    let evicted = cx.members.failed(PodFailure::Evicted).map(|(_, pod)| pod).filter(is_news).collect_vec();
    if let Some(last) = evicted.iter().max_by_key(|pod| pod.ended) {
        let count =
            text!(f, "It has lost {} to eviction, the last on {}.", counted(evicted.len(), "pod"), f.node(&last.node));
        out.finding(EVICTED, count.then(&f.say(cx.reported("The kubelet", &last.message))));
    }
    if let Some(pressure) = pressure {
        let headline = text!(f, "{} pressure on {}", pressure.kind.resource, pressure.named(f));
        out.found.remedies.retain(|remedy| remedy.action != Action::RepairNode);
        out.better_headline(headline).incident(pressure.incident(f)).remedy_after(0, pressure.advice(f));
    }
}

//! The scheduler's cycle for each waiting pod in turn: filter, score and bind, or else preempt.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Course, Departure, Fork,
    binding::Binding,
    new_pods::{is_individual, revision_serial},
    queue::{Candidates, ENOUGH_NODES},
    scores::Scores,
};
use crate::{
    cluster::{Access, Cluster, EquivalenceClass, NodeInfo, PodIndex, PodInfo, SharedPodInfo, WorkloadId},
    k8s::{Kind, Pod, Str},
    scheduler::{Filters, Preemption, Steps},
};

/// For a long queue, where the choice for one of them no longer changes how many fit.
const ENOUGH_NODES_IN_A_RUSH: usize = 16;
const RUSH: usize = 500;
const NODES_TO_PREEMPT_ON: usize = 24;
const STEPS_TO_BIND: usize = 60;
/// Preparing filters takes about as long as telling them of this many placements.
const PLACEMENTS_TO_PREPARE: usize = 200;

/// All that placing a pod needs, kept for its next replica.
struct Prepared<'a> {
    filters: Filters<'a>,
    scores: Scores<'a>,
    shared: Arc<SharedPodInfo>,
    workload: WorkloadId,
    /// How many of this pass's placements it has taken in.
    seen: usize,
    has_failed: bool,
}

enum Attempt {
    Fits(Binding),
    Preempts(Preemption),
    Waits,
}

impl Fork {
    /// Returns whether any pod was placed or preempted.
    pub(super) fn schedule(&mut self, steps: &Steps) -> bool {
        // With pods unread, the room on a node is unknown.
        let is_room_known = matches!(self.cluster.coverage.of(Kind::Pod), Access::Whole | Access::NotInFile);
        let mut has_moved = false;
        // One pod can be what another's affinity or spread was waiting for.
        while is_room_known && self.pass(steps) {
            has_moved = true;
        }
        has_moved
    }

    fn pass(&mut self, steps: &Steps) -> bool {
        let groups = self.queue.groups(&self.cluster, steps);
        // A manifest's pods stand where it stood, though its controller makes them a moment later.
        let made_as = |pod: &Pod| {
            let made = self.made.get(&pod.metadata.key()).copied().unwrap_or(0);
            (revision_serial(pod).unwrap_or(made), made)
        };
        let queue = self.course.queue(groups, made_as);
        let enough = if queue.len() > RUSH { ENOUGH_NODES_IN_A_RUSH } else { ENOUGH_NODES };
        let mut replicas = queue.iter().map(|(class, pod)| replica_key(*class, pod)).counts();
        replicas.retain(|_, replicas| is_worth_keeping(*replicas, queue.len()));
        // Kept filters read the cluster as it is now, and are told of each later placement. While a copy is held, each
        // change to the cluster costs more.
        let start = (!replicas.is_empty()).then(|| self.cluster.clone());
        let mut placed: Vec<(Arc<PodInfo>, usize)> = Vec::new();
        let mut prepared: HashMap<_, Prepared<'_>> = HashMap::default();

        for (class, pod) in queue.iter().take_while(|_| steps.spend(1)) {
            let Some(candidates) = self.queue.candidates(*class) else { continue };
            if !candidates.has_node(&self.cluster) && !candidates.may_preempt {
                continue;
            }
            let mut search = Search { cluster: &self.cluster, enough, course: &mut self.course, steps };
            let shared = || shared_part(&self.cluster, &self.original_pods, pod);
            let key = replica_key(*class, pod);
            let mut kept = None;
            if let Some(start) = &start
                && replicas.contains_key(&key)
                && !is_individual(pod)
            {
                let known = prepared.entry(key).or_insert_with(|| Prepared::new(start, pod, shared(), steps));
                if is_replica(known.filters.pod, pod) {
                    known.catch_up(start, &placed, steps);
                    kept = Some(known);
                }
            }
            let attempt = match kept {
                Some(kept) => search.attempt(kept, pod, candidates),
                None => search.attempt(&mut Prepared::new(&self.cluster, pod, shared(), steps), pod, candidates),
            };
            match attempt {
                Attempt::Waits => {}
                Attempt::Fits(binding) => {
                    steps.spend(STEPS_TO_BIND);
                    placed.push((Arc::clone(&binding.pod), binding.position));
                    // Prepared filters do not follow devices, which even a pod with no claim can take.
                    if binding.takes_devices {
                        replicas.clear();
                    }
                    self.bind(pod, binding);
                }
                // Prepared filters do not follow a departure, so the pass ends here.
                Attempt::Preempts(preemption) => {
                    self.preempt(pod, &preemption);
                    return true;
                }
            }
        }
        !placed.is_empty()
    }

    /// The pod is nominated, so the room is its own once the victims have gone.
    fn preempt(&mut self, pod: &Pod, preemption: &Preemption) {
        for victim in preemption.victims.iter().filter(|victim| victim.deletion_timestamp.is_none()) {
            self.terminate(victim, Departure::Preempted);
        }
        let mut nominee = pod.clone();
        nominee.status.nominated_node_name = preemption.node.clone();
        self.cluster.apply(crate::k8s::Object::Pod(Box::new(nominee)));
    }
}

fn replica_key(class: EquivalenceClass, pod: &Pod) -> (EquivalenceClass, Option<&Str>) {
    (class, pod.metadata.controller().map(|owner| &owner.name))
}

/// Kept filters must hear of every placement in the queue, which pays only for a fair share of it.
fn is_worth_keeping(replicas: usize, queue: usize) -> bool {
    queue <= (replicas - 1) * PLACEMENTS_TO_PREPARE
}

/// Of two pods with one class and owner.
fn is_replica(first: &Pod, other: &Pod) -> bool {
    first.metadata.labels == other.metadata.labels
}

/// A pod that is made again is mostly like the one before it, so an upgrade need not hold two copies of each.
fn shared_part(cluster: &Cluster, original_pods: &PodIndex, pod: &Pod) -> Arc<SharedPodInfo> {
    let mut shared = SharedPodInfo::of(pod, cluster.version);
    if pod.is_daemon() {
        shared.spec.affinity.node_affinity = Default::default();
    }
    cluster.placed.copy_of(&shared).unwrap_or_else(|| original_pods.intern(shared))
}

impl<'a> Prepared<'a> {
    fn new(cluster: &'a Cluster, pod: &'a Pod, shared: Arc<SharedPodInfo>, steps: &Steps) -> Self {
        let filters = Filters::pre_filter(cluster, pod);
        steps.spend(filters.cost_to_prepare());
        let scores = Scores::new(cluster, pod);
        Self { filters, scores, shared, workload: cluster.workload_id(pod), seen: 0, has_failed: false }
    }

    fn catch_up(&mut self, start: &Cluster, placed: &[(Arc<PodInfo>, usize)], steps: &Steps) {
        let news = placed.get(self.seen..).filter(|_| !self.has_failed).unwrap_or_default();
        steps.spend(news.len() / 2);
        for (pod, position) in news {
            let node = &start.nodes[*position];
            self.filters.add_pod(pod, node);
            self.scores.add_pod(pod, node);
        }
        self.seen = placed.len();
    }
}

struct Search<'a> {
    cluster: &'a Cluster,
    enough: usize,
    course: &'a mut Course,
    steps: &'a Steps,
}

impl<'a> Search<'a> {
    fn attempt(&mut self, prepared: &mut Prepared<'_>, pod: &Pod, candidates: &mut Candidates) -> Attempt {
        if prepared.has_failed {
            return Attempt::Waits;
        }
        let filters = &prepared.filters;
        let nominated = self.cluster.nodes.named(&pod.status.nominated_node_name);
        let feasible = match (nominated.filter(|node| filters.fits(node)), filters.narrowed_to()) {
            (Some(node), _) => vec![node],
            (None, Some(names)) => names
                .iter()
                .filter_map(|name| self.cluster.nodes.named(name))
                .filter(|node| filters.fits(node))
                .collect(),
            (None, None) => self.feasible(filters, candidates),
        };
        if let Some(node) = prepared.scores.best(&feasible, filters.requests(), self.course, self.enough < ENOUGH_NODES)
        {
            return Attempt::Fits(Binding::new(filters, pod, node, &prepared.shared, &prepared.workload));
        }
        prepared.has_failed = true;
        // A nominee waits for its victims, and takes no more.
        let is_awaiting_victims = nominated.is_some_and(|node| node.terminating > 0) || !filters.profile.preempts;
        let preemption = (candidates.may_preempt && !is_awaiting_victims).then(|| self.preemption(pod, candidates));
        preemption.flatten().map_or(Attempt::Waits, Attempt::Preempts)
    }

    fn feasible(&self, filters: &Filters<'_>, candidates: &mut Candidates) -> Vec<&'a NodeInfo> {
        let mut blockers = Vec::new();
        let nodes = candidates.round(self.cluster).take_while(|_| self.steps.spend(filters.cost()));
        let fitting = nodes.filter(|node| {
            filters.filter(node, &mut blockers);
            blockers.is_empty()
        });
        fitting.take(self.enough).collect()
    }

    fn preemption(&mut self, pod: &Pod, candidates: &mut Candidates) -> Option<Preemption> {
        self.steps.spend(self.cluster.nodes.len() / 8);
        let priority = pod.spec.priority();
        let mut nodes: Vec<_> = self.cluster.nodes.iter().filter(|node| node.lowest_priority < priority).collect();
        if nodes.is_empty() {
            candidates.may_preempt = false;
            return None;
        }
        let filters = Filters::pre_filter(self.cluster, pod);
        nodes.retain(|node| {
            self.steps.spend(4 * filters.cost()) && filters.blockers_on(node).iter().all(is_mended_by_departures)
        });
        self.steps.spend(200 * nodes.len().min(8));
        // Between victims of one priority and age, and between the nodes that have them, the choice is chance.
        self.course.shuffle(&mut nodes);
        let mut nodes: Vec<NodeInfo> = nodes.into_iter().take(NODES_TO_PREEMPT_ON).cloned().collect();
        nodes.iter_mut().for_each(|node| self.course.shuffle(Arc::make_mut(&mut node.pods).as_mut_slice()));
        let preemption = filters.preemption(nodes.iter());
        preemption.filter(|choice| choice.victims.iter().any(|victim| victim.deletion_timestamp.is_none()))
    }
}

fn is_mended_by_departures(blocker: &crate::scheduler::Blocker) -> bool {
    use crate::scheduler::Blocker;
    !matches!(blocker, Blocker::Cordoned | Blocker::Taint(..) | Blocker::Selector(_) | Blocker::VolumeElsewhere { .. })
}

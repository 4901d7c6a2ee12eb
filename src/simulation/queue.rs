//! Which waiting pods are worth a try, and on which nodes.
//!
//! As in the scheduler's queue, a pod that was refused is tried again only where something has changed. That keeps a
//! simulation's cost in step with the change, and not with the cluster.

use std::sync::Arc;

use foldhash::HashMap;
use imbl::OrdSet;

use super::{course::WaitingGroup, node_ring::NodeRing};
use crate::{
    cluster::{Cluster, EquivalenceClass, GangRef, NodeInfo},
    k8s::{DEFAULT_SCHEDULER, Key, Pod},
    scheduler::{NodeLocal, Steps},
};

/// The scheduler stops looking once it has this many nodes, or in a large cluster a few more.
pub const ENOUGH_NODES: usize = 100;
/// Each class holds a list of nodes, which is worth keeping for its next pod only while such lists are few.
const IDLE_CLASSES_KEPT: usize = 64;

#[derive(Clone, Default)]
pub struct Queue {
    candidates: HashMap<EquivalenceClass, Candidates>,
    /// The positions of the nodes that have gained room or were opened, in the order of those events.
    opened: Vec<usize>,
    /// Pods that something other than the filters keeps from being placed.
    pub held: OrdSet<Key>,
    /// The classes of pods that the real scheduler has not seen.
    unseen: OrdSet<EquivalenceClass>,
}

/// The nodes that may take the pods of one class, as far as a node alone can tell.
#[derive(Clone)]
pub struct Candidates {
    local: Arc<NodeLocal>,
    /// Each is checked in its turn.
    nodes: NodeRing,
    /// How much of `opened` has been taken in.
    seen: usize,
    /// Whether to look for pods to preempt: the real scheduler has not already done so in vain.
    pub may_preempt: bool,
}

impl Queue {
    pub fn note_room(&mut self, node: Option<&NodeInfo>) {
        self.opened.extend(node.map(NodeInfo::position));
    }

    /// For a change that moves nodes to other positions.
    pub fn forget_positions(&mut self, cluster: &Cluster) {
        self.candidates.clear();
        self.opened = (0..cluster.nodes.len()).collect();
    }

    /// The last node has taken this position. A class that no node may take need look at that one only.
    pub fn note_moved_node(&mut self, position: usize) {
        self.candidates.retain(|_, known| known.nodes.len() == 0);
        self.opened.push(position);
    }

    pub fn note_new_pod(&mut self, pod: &Pod) {
        let class = EquivalenceClass::of(pod);
        if self.unseen.insert(class).is_none() {
            self.candidates.remove(&class);
        }
        self.candidates.entry(class).and_modify(|known| known.may_preempt = true);
    }

    pub fn candidates(&mut self, class: EquivalenceClass) -> Option<&mut Candidates> {
        self.candidates.get_mut(&class)
    }

    /// The pods that may have a place, in groups of like ones.
    pub fn groups(&mut self, cluster: &Cluster, steps: &Steps) -> Vec<WaitingGroup> {
        if self.candidates.len() > cluster.waiting.kinds() + IDLE_CLASSES_KEPT {
            self.candidates.retain(|class, _| cluster.waiting.alike(*class).next().is_some());
        }
        let mut groups = Vec::new();
        for (class, _) in cluster.waiting.groups().take_while(|_| !steps.are_spent()) {
            let Some(example) = cluster.waiting.alike(class).next() else { continue };
            let is_seen = !self.unseen.contains(&class);
            let known =
                self.candidates.entry(class).or_insert_with(|| Candidates::of(cluster, class, example, is_seen, steps));
            known.take_in(cluster, &self.opened, steps);
            if !known.has_node(cluster) && !known.may_preempt {
                continue;
            }
            let pods = cluster.waiting.alike(class).filter(|pod| is_tried(&self.held, pod));
            let mut pods: Vec<_> = pods.cloned().collect();
            steps.spend(4 * pods.len());
            pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
            groups.extend((!pods.is_empty()).then_some((class, pods)));
        }
        groups
    }
}

/// A scheduler that has never answered for a pod may not exist.
pub fn is_tried(held: &OrdSet<Key>, pod: &Pod) -> bool {
    pod.spec.scheduling_gates.is_empty()
        && (held.is_empty() || !held.contains(&pod.metadata.key()))
        && (pod.spec.scheduler() == DEFAULT_SCHEDULER || pod.is_hypothetical() || pod.refusal().is_some())
}

impl Candidates {
    fn of(cluster: &Cluster, class: EquivalenceClass, pod: &Pod, is_seen: bool, steps: &Steps) -> Self {
        let (local, count) = (NodeLocal::of(cluster, pod), cluster.nodes.len());
        // A member of a gang is refused although it fits.
        let is_refused = is_seen && pod.refusal().is_some() && GangRef::of(pod).is_none();
        let mut nodes = NodeRing::default();
        if !(is_refused && local.decides_alone(cluster, pod)) {
            steps.spend(count / 8);
            // In a large cluster, workloads do not all start on the same nodes.
            let first = if count > ENOUGH_NODES { (class.0 % count as u64) as usize } else { 0 };
            nodes = NodeRing::of_all(count, first);
        }
        steps.spend(20);
        Self { local: Arc::new(local), nodes, seen: 0, may_preempt: !is_refused }
    }

    /// Drops the nodes that cannot take a pod, as far as the next one that may.
    pub fn has_node(&mut self, cluster: &Cluster) -> bool {
        while let Some(position) = self.nodes.current() {
            if self.local.may_fit(&cluster.nodes[position]) {
                return true;
            }
            self.nodes.remove_current();
        }
        false
    }

    /// Once round the nodes that may take a pod. The next round starts where this one is left.
    pub fn round<'a>(&mut self, cluster: &'a Cluster) -> impl Iterator<Item = &'a NodeInfo> {
        (0..self.nodes.len()).filter_map(|_| {
            let node = &cluster.nodes[self.nodes.current()?];
            if !self.local.may_fit(node) {
                self.nodes.remove_current();
                return None;
            }
            self.nodes.advance();
            Some(node)
        })
    }

    fn take_in(&mut self, cluster: &Cluster, opened: &[usize], steps: &Steps) {
        let news = opened.get(std::mem::replace(&mut self.seen, opened.len())..).unwrap_or_default();
        steps.spend(1);
        // With all of the nodes yet to be checked, none can be news.
        if news.is_empty() || self.nodes.len() == cluster.nodes.len() {
            return;
        }
        steps.spend(news.len());
        // It keeps its turn, whichever nodes come before it.
        self.nodes.current();
        for &position in news {
            if position < cluster.nodes.len() && self.local.may_fit(&cluster.nodes[position]) {
                self.nodes.insert(position);
            }
        }
    }
}

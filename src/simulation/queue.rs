//! Which waiting pods are worth a try, and on which nodes.
//!
//! As in the scheduler's queue, a pod that was refused is tried again only where something has changed. That keeps a
//! simulation's cost in step with the change, and not with the cluster.

use std::sync::Arc;

use foldhash::HashMap;
use imbl::OrdSet;

use super::order::Line;
use crate::{
    cluster::{Cluster, Likeness, NodeInfo},
    k8s::{DEFAULT_SCHEDULER, Key, Pod},
    scheduler::{NodeLocal, Steps},
};

#[derive(Clone, Default)]
pub struct Queue {
    candidates: HashMap<Likeness, Candidates>,
    /// The positions of the nodes that have gained room or were opened, in the order of those events.
    opened: Vec<usize>,
    /// Pods that something other than the filters keeps from being placed.
    pub held: OrdSet<Key>,
    /// The likenesses of pods that the real scheduler has not seen.
    unseen: OrdSet<Likeness>,
}

/// The nodes that may take the pods of one likeness, as far as a node alone can tell.
#[derive(Clone)]
pub struct Candidates {
    pub local: Arc<NodeLocal>,
    pub nodes: Vec<usize>,
    /// Where the next search starts, as the scheduler too goes round the nodes.
    pub cursor: usize,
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

    pub fn note_new_pod(&mut self, pod: &Pod) {
        let likeness = Likeness::of(pod);
        if self.unseen.insert(likeness).is_none() {
            self.candidates.remove(&likeness);
        }
        self.candidates.entry(likeness).and_modify(|known| known.may_preempt = true);
    }

    pub fn candidates(&mut self, likeness: Likeness) -> Option<&mut Candidates> {
        self.candidates.get_mut(&likeness)
    }

    /// The pods that may have a place, in groups of like ones.
    pub fn lines(&mut self, cluster: &Cluster, steps: &Steps) -> Vec<Line> {
        let mut lines = Vec::new();
        for (likeness, _) in cluster.waiting.groups().take_while(|_| !steps.are_spent()) {
            let Some(example) = cluster.waiting.alike(likeness).next() else { continue };
            let is_seen = !self.unseen.contains(&likeness);
            let known =
                self.candidates.entry(likeness).or_insert_with(|| Candidates::of(cluster, example, is_seen, steps));
            known.take_in(cluster, &self.opened, steps);
            if known.nodes.is_empty() && !known.may_preempt {
                continue;
            }
            let pods = cluster.waiting.alike(likeness).filter(|pod| is_tried(&self.held, pod));
            let mut pods: Vec<_> = pods.cloned().collect();
            steps.spend(4 * pods.len());
            pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
            lines.extend((!pods.is_empty()).then_some((likeness, pods)));
        }
        lines
    }
}

/// A scheduler that has never answered for a pod may not exist.
pub fn is_tried(held: &OrdSet<Key>, pod: &Pod) -> bool {
    pod.spec.scheduling_gates.is_empty()
        && (held.is_empty() || !held.contains(&pod.metadata.key()))
        && (pod.spec.scheduler() == DEFAULT_SCHEDULER || pod.is_hypothetical() || pod.refusal().is_some())
}

impl Candidates {
    fn of(cluster: &Cluster, pod: &Pod, is_seen: bool, steps: &Steps) -> Self {
        let local = NodeLocal::of(cluster, pod);
        // A member of a gang is refused although it fits.
        let is_refused = is_seen && pod.refusal().is_some() && crate::cluster::GangRef::of(pod).is_none();
        let mut nodes = Vec::new();
        if !(is_refused && local.decides_alone(cluster, pod)) {
            steps.spend(cluster.nodes.len() / 8);
            nodes.extend(cluster.nodes.iter().filter(|node| local.may_fit(node)).map(NodeInfo::position));
        }
        steps.spend(20);
        Self { local: Arc::new(local), nodes, cursor: 0, seen: 0, may_preempt: !is_refused }
    }

    /// Drops the nodes that have filled up, as far as the next one that may take a pod.
    pub fn has_node(&mut self, cluster: &Cluster) -> bool {
        while !self.nodes.is_empty() {
            self.cursor %= self.nodes.len();
            if self.local.may_fit(&cluster.nodes[self.nodes[self.cursor]]) {
                return true;
            }
            self.nodes.remove(self.cursor);
        }
        false
    }

    fn take_in(&mut self, cluster: &Cluster, opened: &[usize], steps: &Steps) {
        let news = opened.get(self.seen..).unwrap_or_default();
        steps.spend(1 + news.len());
        if news.is_empty() {
            return;
        }
        self.nodes.extend(news.iter().filter(|position| self.local.may_fit(&cluster.nodes[**position])));
        self.nodes.sort_unstable();
        self.nodes.dedup();
        self.seen = opened.len();
    }
}

//! The nodes that a working autoscaler adds for the pods that a change leaves waiting.

use foldhash::HashSet;

use super::{Fork, NodeOffer, claims_of};
use crate::{
    k8s::Pod,
    scheduler::{Filters, Steps},
};

impl Fork {
    /// Returns whether any node was added.
    pub(super) fn scale_up(&mut self, steps: &Steps) -> bool {
        let Some(autoscaler) = self.autoscaler.filter(|_| !self.made.is_empty()) else { return false };
        let (waiting, mut tried) = (self.cluster.waiting.clone(), HashSet::default());
        let added: Vec<_> = self.history.scale_ups.iter().cloned().collect();
        for (class, keys) in waiting.groups() {
            for pod in waiting.alike(class).filter(|pod| self.made.contains_key(&pod.metadata.key())) {
                let is_served = !pod.is_daemon() && self.is_tried(pod) && !self.cluster.waits_on_purpose(pod);
                if !is_served || !tried.insert((class, claims_of(pod))) {
                    continue;
                }
                steps.spend(self.cluster.nodes.len());
                for offer in autoscaler(&self.cluster, pod, &added) {
                    if let Some(count) = self.nodes_needed(&offer, pod, keys.len(), steps) {
                        self.add_nodes(&offer.like, count, &[]);
                        self.history.scale_ups.push_back((offer, count));
                        return true;
                    }
                }
            }
        }
        false
    }

    /// How many nodes so many like pods surely fill, and at least one. `None` if such a node would not take the pod.
    fn nodes_needed(&self, offer: &NodeOffer, pod: &Pod, pods: usize, steps: &Steps) -> Option<usize> {
        let mut trial = Self::new(&self.cluster);
        trial.serial = self.serial;
        trial.add_nodes(&offer.like, offer.room.min(1), &[]);
        let node = &trial.cluster.nodes[trial.cluster.nodes.len().checked_sub(1)?];
        let filters = Filters::pre_filter(&trial.cluster, pod);
        if offer.room == 0 || !steps.spend(filters.cost_to_prepare()) || !filters.fits(node) {
            return None;
        }
        let per_node = filters.requests().iter().map(|(resource, amount)| node.free(&resource) / amount).min();
        let goes_anywhere = pod.spec.topology_spread_constraints.is_empty() && claims_of(pod).is_empty();
        let filled = if goes_anywhere { pods / per_node.unwrap_or(1).max(1) as usize } else { 1 };
        Some(filled.clamp(1, offer.room))
    }
}

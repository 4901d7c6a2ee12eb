//! `kubectl drain --ignore-daemonsets --delete-emptydir-data --force`.

use std::{mem, sync::Arc};

use super::{BlockedEviction, Departure, EvictionBlocked, Fork, Operator, belongs_to_node, budgets_over};
use crate::{
    cluster::{Owner, PodInfo},
    k8s::{Key, Kind, Str},
};

impl Fork {
    /// Starts the drain. It goes on whenever the fork settles.
    pub(super) fn drain(&mut self, nodes: &[Str]) {
        for name in nodes {
            self.set_cordon(name, true);
            self.note_budgets_of_node(name);
            self.under_way.draining.extend(self.pods_to_drain(name));
        }
        self.under_way.draining.sort_by_key(|pod| pod.started);
        self.course.shuffle(&mut self.under_way.draining);
    }

    pub(super) fn pods_to_drain(&self, node: &str) -> Vec<Arc<PodInfo>> {
        let Some(node) = self.cluster.nodes.named(node) else { return Vec::new() };
        // A drain also waits for the pods that are terminating already, which on a silent node never ends.
        let is_awaited = |pod: &PodInfo| pod.deletion_timestamp.is_none() || node.is_silent();
        node.pods
            .iter()
            .filter(|pod| is_awaited(pod) && !belongs_to_node(&self.cluster, &pod.shared))
            .cloned()
            .collect()
    }

    /// Once the fork has settled: the pods on which its drain hangs.
    pub(super) fn still_draining(&self) -> Vec<BlockedEviction> {
        let blocked = |pod: &Arc<PodInfo>| {
            let why = match self.is_still_there(pod) {
                true => self.budgets.check_eviction(&self.cluster, pod).err()?,
                false => EvictionBlocked::SilentNode,
            };
            Some(BlockedEviction { pod: Arc::clone(pod), why })
        };
        self.under_way.draining.iter().filter_map(blocked).collect()
    }

    /// Also those of an upgrade's earlier drains, each with the fork as it was then.
    pub fn blocked_evictions(&self) -> Vec<(BlockedEviction, &Self)> {
        let mut all = Vec::from_iter(self.still_draining().into_iter().map(|blocked| (blocked, self)));
        for hang in &self.hangs {
            all.extend(hang.evictions.iter().map(|blocked| (blocked.clone(), &*hang.fork)));
        }
        all
    }

    pub fn may_evict(&self, pod: &PodInfo) -> bool {
        self.budgets.check_eviction(&self.cluster, pod).is_ok()
    }

    /// Returns whether any pod was evicted.
    pub(super) fn evict_drained(&mut self) -> bool {
        let mut has_evicted = false;
        for pod in mem::take(&mut self.under_way.draining) {
            if self.is_still_there(&pod) && self.lets_drain_evict(&pod) {
                self.terminate(&pod, Departure::Evicted);
                has_evicted = true;
            }
            if self.is_still_there(&pod) || self.is_on_silent_node(&pod) {
                self.under_way.draining.push(pod);
            }
        }
        has_evicted
    }

    /// An operator that sees the cordon may lift its budget. If podfit does not know the operator, the drain is taken
    /// to go on, and that is noted as a doubt.
    fn lets_drain_evict(&mut self, pod: &PodInfo) -> bool {
        let terms = match self.budgets.check_eviction(&self.cluster, pod) {
            Ok(()) => return true,
            Err(EvictionBlocked::Budget(terms)) if terms.healthy >= terms.expected && terms.allows_nothing() => terms,
            Err(_) => return false,
        };
        let key = Key::new(&pod.shared.namespace, &terms.name);
        let Some(budget) = self.cluster.budgets.get(&key) else { return false };
        if let Some(operator) = Operator::of_budget(budget) {
            let is_lifted = operator.lifts_budget_for(&self.cluster, pod);
            self.history.lifted_budgets.extend(is_lifted.then_some((key, operator)));
            return is_lifted;
        }
        let owners = budget.metadata.owner_references.iter().map(|each| Owner::of_reference(&key.namespace, each));
        let custom = owners.into_iter().find(|owner| !owner.known_kind().is_some_and(Kind::makes_pods));
        let is_unknown = custom.is_some();
        self.history.owned_budgets.extend(custom.map(|owner| (key, owner)));
        is_unknown
    }

    /// The drain waits for an operator to let go of its pods for this node.
    fn note_budgets_of_node(&mut self, node: &str) {
        let Some(node) = self.cluster.nodes.named(node) else { return };
        for pod in node.pods.iter().filter(|pod| !pod.shared.is_daemon && belongs_to_node(&self.cluster, &pod.shared)) {
            for budget in budgets_over(&self.cluster, &pod.shared) {
                let operator = Operator::of_budget(budget);
                self.history.lifted_budgets.extend(operator.map(|operator| (budget.metadata.key(), operator)));
            }
        }
    }
}

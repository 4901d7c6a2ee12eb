//! An upgrade of nodes: one at a time, each drained until it is empty.

use std::{collections::BTreeSet, mem, sync::Arc};

use super::{
    BlockedEviction, Departure, EvictionBlocked, Fork, FreshNodes, SIMULATED_NODE, fork::Hang, nodes::refused_plugins,
};
use crate::{
    cluster::{NodeInfo, Owner, platforms},
    k8s::Str,
    scheduler::Steps,
};

/// A pod that lands on the cordoned node this many times in a row is taken to do so for ever.
const DRAIN_ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    /// A fresh node joins, then the old one is drained and removed (EKS, GKE, Cluster API)
    #[default]
    Surge,
    /// The node is drained and removed, then a fresh one joins
    Replace,
    /// The node is drained, and comes back as it was (kured, OpenShift, bare metal)
    Reboot,
}

impl Fork {
    pub(super) fn upgrade(&mut self, names: &[Str], strategy: Strategy, steps: &Steps) {
        self.settle(steps);
        let fresh = FreshNodes::of(&self.cluster);
        if strategy != Strategy::Reboot {
            self.history.refused_plugins = refused_plugins(&self.cluster);
        }
        let named: Vec<&NodeInfo> = names.iter().filter_map(|name| self.cluster.nodes.named(name)).collect();
        // A node that was added for the upgrade is upgraded with its pool.
        let added = self.cluster.nodes.iter().filter(|node| node.name.starts_with(SIMULATED_NODE));
        let added = added.filter(|node| named.iter().any(|other| other.pool == node.pool));
        let nodes = named.iter().copied().chain(added).filter(|node| !platforms::is_virtual(&node.object));
        let mut nodes: Vec<NodeInfo> = nodes.cloned().collect();
        nodes.sort_by_key(|node| node.object.metadata.creation_timestamp);
        self.course.shuffle(&mut nodes);

        let moved_before: BTreeSet<Owner> = self.controllers.keys().cloned().collect();
        for node in nodes.iter().take_while(|_| !steps.are_spent()) {
            match strategy {
                _ if node.is_control_plane() => self.reboot(node, steps),
                Strategy::Reboot => self.reboot(node, steps),
                Strategy::Surge => {
                    self.add_nodes(&fresh.like(node), 1, &[]);
                    self.settle(steps);
                    self.drain_and_remove(node, steps);
                }
                Strategy::Replace => {
                    self.drain_and_remove(node, steps);
                    self.add_nodes(&fresh.like(node), 1, &[]);
                }
            }
            self.settle(steps);
            self.history.close_bindings();
            self.stop_finished_controllers(&moved_before);
        }
    }

    fn reboot(&mut self, node: &NodeInfo, steps: &Steps) {
        self.drain_past_hangs(&node.name, steps);
        self.set_cordon(&node.name, node.is_cordoned);
    }

    fn drain_and_remove(&mut self, node: &NodeInfo, steps: &Steps) {
        for _ in 0..DRAIN_ROUNDS {
            self.drain_past_hangs(&node.name, steps);
            if self.pods_to_drain(&node.name).is_empty() {
                break;
            }
        }
        let returning = self.pods_to_drain(&node.name);
        let comes_back = |pod: &Arc<_>| BlockedEviction { pod: Arc::clone(pod), why: EvictionBlocked::ComesBack };
        self.note_hang(returning.iter().map(comes_back).collect());
        returning.iter().for_each(|pod| self.terminate(pod, Departure::Evicted));

        let staying = self.cluster.nodes.named(&node.name).map(|node| Arc::clone(&node.pods)).unwrap_or_default();
        staying.iter().for_each(|pod| self.remove_at_once(&pod.key()));
        if let Some(position) = self.cluster.nodes.swap_remove(&node.name) {
            self.queue.note_moved_node(position);
        }
        self.settle(steps);
    }

    /// Where the drain hangs, that is noted and the pod deleted, so that one run finds all that must be mended.
    fn drain_past_hangs(&mut self, node: &Str, steps: &Steps) {
        self.drain(std::slice::from_ref(node));
        self.settle(steps);
        self.note_hang(self.still_draining());
        for pod in mem::take(&mut self.under_way.draining) {
            if self.is_still_there(&pod) {
                self.terminate(&pod, Departure::Evicted);
            }
            if self.is_on_silent_node(&pod) {
                self.force_delete(&pod);
            }
            self.settle(steps);
        }
    }

    fn note_hang(&mut self, evictions: Vec<BlockedEviction>) {
        if !evictions.is_empty() {
            let mut fork = self.clone();
            (fork.hangs, fork.under_way.draining) = Default::default();
            self.hangs.push_back(Hang { evictions, fork: Arc::new(fork) });
        }
    }
}

//! NodePorts: a host port can be held by one pod on a node.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use crate::{
    cluster::{Cluster, HostPort, NodeInfo},
    k8s::PodSpec,
    scheduler::{Blocker, budget::MOST_BLOCKERS},
};

pub struct NodePorts {
    /// By number, each with its place in the pod. A media server may want thousands.
    wanted: Vec<(usize, HostPort)>,
}

impl NodePorts {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec) -> Self {
        let wanted = HostPort::all_of(spec, cluster.version.counts_ports_of_sidecars());
        Self { wanted: wanted.into_iter().enumerate().sorted_by_key(|(_, wanted)| wanted.port).collect() }
    }

    pub fn is_skipped(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        if node.host_ports == 0 {
            return;
        }
        let held = node.pods.iter().flat_map(|pod| pod.shared.host_ports.iter().map(move |held| (held, pod)));
        let clashes = held.flat_map(|(held, holder)| self.clashing_with(held).map(move |wanted| (wanted, holder)));
        let mut first_clashes = BTreeMap::new();
        for ((place, port), holder) in clashes.take(MOST_BLOCKERS) {
            first_clashes
                .entry(place)
                .or_insert_with(|| Blocker::Port { port: port.clone(), holder: Arc::clone(holder) });
        }
        blockers.extend(first_clashes.into_values());
    }

    fn clashing_with<'s>(&'s self, held: &'s HostPort) -> impl Iterator<Item = &'s (usize, HostPort)> {
        let from_number = &self.wanted[self.wanted.partition_point(|(_, wanted)| wanted.port < held.port)..];
        from_number
            .iter()
            .take_while(|(_, wanted)| wanted.port == held.port)
            .filter(|(_, wanted)| wanted.clashes_with(held))
    }
}

//! NodePorts: a host port can be held by one pod on a node.

use std::sync::Arc;

use crate::scheduler::Blocker;
use crate::{
    cluster::{Cluster, HostPort, NodeInfo},
    k8s::PodSpec,
};

pub struct NodePorts {
    wanted: Vec<HostPort>,
}

impl NodePorts {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec) -> Self {
        Self { wanted: HostPort::all_of(spec, cluster.version.counts_ports_of_incoming_sidecars()) }
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        if node.host_ports == 0 {
            return;
        }
        for port in &self.wanted {
            let holder = node.pods.iter().find(|pod| pod.shared.host_ports.iter().any(|held| held.clashes_with(port)));
            blockers.extend(holder.map(|holder| Blocker::Port { port: port.clone(), holder: Arc::clone(holder) }));
        }
    }
}

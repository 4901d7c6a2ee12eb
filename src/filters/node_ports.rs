//! NodePorts: a host port can be held by one pod on a node.

use std::sync::Arc;

use super::Blocker;
use crate::{
    cluster::{Cluster, HostPort, Site},
    objects::PodSpec,
};

pub struct NodePorts {
    wanted: Vec<HostPort>,
}

impl NodePorts {
    pub fn prepare(cluster: &Cluster, spec: &PodSpec) -> Self {
        Self { wanted: HostPort::all_of(spec, cluster.version.counts_ports_of_incoming_sidecars()) }
    }

    pub fn check(&self, site: &Site, blockers: &mut Vec<Blocker>) {
        if site.host_ports == 0 {
            return;
        }
        for port in &self.wanted {
            let holder = site.pods.iter().find(|pod| pod.profile.host_ports.iter().any(|held| held.clashes_with(port)));
            blockers.extend(holder.map(|holder| Blocker::Port { port: port.clone(), holder: Arc::clone(holder) }));
        }
    }
}

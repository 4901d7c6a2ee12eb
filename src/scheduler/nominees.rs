//! The pods that have been promised a node, and that the pod in question must leave room for.

use std::sync::Arc;

use foldhash::HashMap;

use super::resource_claim_name;
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo},
    k8s::{Key, Pod, Volume},
};

/// By the position of their node.
pub struct Nominees(HashMap<usize, Vec<Arc<PodInfo>>>);

impl Nominees {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Self {
        let (own, profiles) = (pod.metadata.key(), &cluster.profiles);
        let mut nominees: HashMap<_, Vec<_>> = HashMap::default();
        for other in cluster.waiting.nominated().filter(|key| **key != own).filter_map(|key| cluster.waiting.get(key)) {
            // A scheduler knows only of the nominations of its own profiles.
            if profiles.describes(&other.spec) == profiles.describes(&pod.spec)
                && (other.spec.priority() >= pod.spec.priority() || is_being_bound(cluster, other))
                && let Some(node) = cluster.nodes.named(&other.status.nominated_node_name)
            {
                nominees.entry(node.position()).or_default().push(PodInfo::detached(other, cluster.version));
            }
        }
        Self(nominees)
    }

    pub fn on(&self, node: &NodeInfo) -> Option<&[Arc<PodInfo>]> {
        self.0.get(&node.position()).filter(|nominees| !node.is_new() && !nominees.is_empty()).map(Vec::as_slice)
    }

    pub fn forget(&mut self, placed: &PodInfo) {
        self.0.values_mut().for_each(|nominees| nominees.retain(|nominee| nominee.key() != placed.key()));
    }
}

/// Whether the scheduler has chosen the nominated node, and now waits there for a volume or a device. Such a pod has
/// preempted nobody, and already takes its room against pods of any priority.
pub fn is_being_bound(cluster: &Cluster, pod: &Pod) -> bool {
    let (meta, node) = (&pod.metadata, &pod.status.nominated_node_name);
    let is_provisioned_there = |volume: &Volume| {
        let claim =
            volume.claim_name(&meta.name).and_then(|name| cluster.volume_claims.get(&Key::new(&meta.namespace, &name)));
        claim.is_some_and(|claim| !claim.is_bound() && claim.selected_node() == Some(node))
    };
    let names = pod.spec.resource_claims.iter().filter_map(|entry| resource_claim_name(pod, entry));
    let claims = names.filter_map(|name| cluster.resource_claims.get(&Key::new(&meta.namespace, name)));
    let mut users = claims.flat_map(|claim| &claim.status.reserved_for);
    cluster.version.nominates_while_binding()
        && !node.is_empty()
        && (pod.spec.volumes.iter().any(is_provisioned_there) || users.any(|user| user.name == meta.name))
}

//! Kinds of node. A new node like one of a kind would take the same pods as a new node like any other.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use foldhash::quality::FixedState;
use itertools::Itertools;

use crate::{
    cluster::{Cluster, Domains},
    k8s::{HOSTNAME_LABEL, Key, NODE_NAME_FIELD, Pod, Str, ZONE_LABEL},
    limits::LABELS_OF_A_NODE_KIND,
};

/// Tells nodes apart by machine type, zone, and the labels that some pods go by.
pub struct NodeKinds(Vec<Arc<Domains>>);

impl NodeKinds {
    /// Equal for the nodes of one kind. It does not visit the node, so that a pass over all of them stays quick.
    pub fn of(&self, position: usize, machine_type: u64) -> u64 {
        let mut kind = FixedState::default().build_hasher();
        machine_type.hash(&mut kind);
        self.0.iter().for_each(|domains| domains.at(position).hash(&mut kind));
        kind.finish()
    }
}

impl Cluster {
    pub fn node_kinds(&self, pods: &[&Pod]) -> NodeKinds {
        let keys = [Str::new_static(ZONE_LABEL)].into_iter().chain(pods.iter().flat_map(|pod| self.label_keys(pod)));
        let keys = keys.unique().filter(|key| key != HOSTNAME_LABEL && key != NODE_NAME_FIELD);
        NodeKinds(keys.take(LABELS_OF_A_NODE_KIND).map(|key| self.nodes.domains(&key)).collect())
    }

    /// The node labels that the pod's rules and volumes go by.
    fn label_keys(&self, pod: &Pod) -> Vec<Str> {
        let (spec, affinity) = (&pod.spec, &pod.spec.affinity);
        let claims = spec.volumes.iter().filter_map(|volume| volume.claim_name(&pod.metadata.name));
        let of_volumes = claims.filter_map(|name| {
            let claim = self.volume_claims.get(&Key::new(&pod.metadata.namespace, &name))?;
            self.volumes.named(&claim.spec.volume_name)?.spec.node_affinity.required.as_ref()
        });
        let selectors = affinity.node_affinity.required.iter().chain(of_volumes);
        let requirements =
            selectors.flat_map(|each| &each.node_selector_terms).flat_map(|term| &term.match_expressions);
        let pod_terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);

        let mut keys = spec.node_selector.keys().cloned().collect_vec();
        keys.extend(requirements.map(|wanted| wanted.key.clone()));
        keys.extend(pod_terms.map(|term| term.topology_key.clone()));
        keys.extend(spec.topology_spread_constraints.iter().map(|rule| rule.topology_key.clone()));
        keys
    }
}

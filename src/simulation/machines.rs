//! The kinds of node that can be added.

use std::{
    collections::hash_map::Entry,
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use foldhash::{HashMap, quality::FixedState};
use itertools::Itertools;

use super::{Operation, Size, nodes::with_all_daemons, prices::price_of};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{HOSTNAME_LABEL, NODE_NAME_FIELD, Pod, Str, TaintPurpose, ZONE_LABEL},
};

/// Nodes are told apart by this many of the label keys that the pods go by.
const MAX_KEYS: usize = 16;
const MAX_MACHINES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub like: Arc<NodeInfo>,
    /// Empty for a plain copy.
    pub sizes: Vec<Size>,
}

impl Machine {
    /// One more of it, to try filters on.
    pub fn template(&self) -> NodeInfo {
        let sizes = self.sizes.iter().map(|size| (size.resource.clone(), size.allocatable)).collect_vec();
        self.like.template_node().resized(&sizes)
    }

    /// Nobody adds a control plane node to run an application, so one is never the cheaper choice.
    pub fn price(&self) -> i64 {
        let mut allocatable = self.like.allocatable.clone();
        self.sizes.iter().for_each(|size| allocatable.set(&size.resource, size.allocatable));
        let is_control_plane = self.like.labels().contains_key("node-role.kubernetes.io/control-plane");
        price_of(&allocatable).max(1).saturating_mul(if is_control_plane { 1000 } else { 1 })
    }

    pub fn added(&self, count: usize) -> Operation {
        Operation::AddNodes { like: Arc::clone(&self.like), count, sizes: self.sizes.clone() }
    }
}

/// Whether it is a real machine that has come up healthy, and so shows that another like it will.
pub fn is_sound(node: &NodeInfo) -> bool {
    node.taints.iter().all(|(_, purpose)| !matches!(purpose, TaintPurpose::Health | TaintPurpose::Startup))
        && node.unreadiness().is_none()
        && !crate::cluster::platforms::is_virtual(&node.object)
}

/// One sound node of each kind that `pods` can tell apart, from among `nodes` and in their order. Those are given by
/// position and machine type, so that most are never visited.
pub fn machines(
    cluster: &Cluster,
    nodes: impl Iterator<Item = (usize, u64)>,
    may_copy: impl Fn(&NodeInfo) -> bool,
    pods: &[&Pod],
) -> Vec<Machine> {
    let keys = [Str::new_static(ZONE_LABEL)].into_iter().chain(pods.iter().flat_map(|pod| label_keys(cluster, pod)));
    let keys = keys.unique().filter(|key| key != HOSTNAME_LABEL && key != NODE_NAME_FIELD);
    let domains = keys.take(MAX_KEYS).map(|key| cluster.nodes.domains(&key)).collect_vec();
    let (mut chosen, mut positions): (Vec<&NodeInfo>, HashMap<u64, usize>) = Default::default();
    for (position, machine_type) in nodes {
        let mut kind = FixedState::default().build_hasher();
        machine_type.hash(&mut kind);
        domains.iter().for_each(|each| each.at(position).hash(&mut kind));
        let model = || Some(&cluster.nodes[position]).filter(|node| is_sound(node) && may_copy(node));
        match positions.entry(kind.finish()) {
            // A node that is being drained may be gone by the time someone looks for it.
            Entry::Occupied(known) if chosen[*known.get()].is_cordoned => {
                model().filter(|node| !node.is_cordoned).into_iter().for_each(|node| chosen[*known.get()] = node);
            }
            Entry::Vacant(new) if chosen.len() < MAX_MACHINES => {
                if let Some(node) = model() {
                    new.insert(chosen.len());
                    chosen.push(node);
                }
            }
            _ => {}
        }
    }
    chosen
        .into_iter()
        .map(|node| Machine { like: Arc::new(with_all_daemons(cluster, node)), sizes: Vec::new() })
        .collect()
}

/// The node labels that the pod's rules and volumes go by.
fn label_keys(cluster: &Cluster, pod: &Pod) -> Vec<Str> {
    let (spec, affinity) = (&pod.spec, &pod.spec.affinity);
    let claims = spec.volumes.iter().filter_map(|volume| volume.claim_name(&pod.metadata.name));
    let volumes = claims.filter_map(|name| {
        let claim = cluster.volume_claims.get(&crate::k8s::Key::new(&pod.metadata.namespace, &name))?;
        cluster.volumes.named(&claim.spec.volume_name)?.spec.node_affinity.required.as_ref()
    });
    let terms =
        affinity.node_affinity.required.iter().chain(volumes).flat_map(|selector| &selector.node_selector_terms);
    let pod_terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    (spec.node_selector.keys())
        .chain(terms.flat_map(|term| &term.match_expressions).map(|wanted| &wanted.key))
        .chain(pod_terms.map(|term| &term.topology_key))
        .chain(spec.topology_spread_constraints.iter().map(|rule| &rule.topology_key))
        .cloned()
        .collect()
}

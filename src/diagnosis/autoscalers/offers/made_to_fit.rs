//! A node that no cluster has yet, with the labels that one pod asks for and just the room that it needs.

use itertools::Itertools;

use crate::{
    cluster::{CPU, MEMORY, NodeInfo, PODS, Resource, platforms},
    diagnosis::{context::AnalysisContext, volume_places::volume_places},
    k8s::{Node, Operator, Quantity, Requirement, Taint, ZONE_LABEL},
    simulation::with_all_daemons,
};

/// Each large cloud sells machines of this size.
const LARGEST_MACHINE: [(&str, i64); 2] = [(CPU, 96_000), (MEMORY, 672 << 30)];
const PLATFORM_LABELS: [(&str, &str); 2] = [("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")];

/// What is known of the node, besides the pod that it is for.
#[derive(Default)]
pub struct NewNode<'a> {
    /// Another node of its pool.
    pub model: Option<&'a NodeInfo>,
    pub labels: Vec<Requirement>,
    pub taints: Vec<Taint>,
    /// Whether it can have the extended resources that the pod requests.
    pub has_device: bool,
}

impl NewNode<'_> {
    /// `None` if the pod asks for what such a node cannot be.
    pub fn node_for(&self, cx: &AnalysisContext<'_>) -> Option<NodeInfo> {
        let mut node = self.model.map_or_else(|| self.largest_node(), |model| Node::clone(&model.object));
        self.label(cx, &mut node)?;
        let with_daemons = match self.model {
            Some(model) => model.clone(),
            None => with_all_daemons(cx.cluster, &NodeInfo::unlisted(node.clone(), Vec::new())),
        };

        let mut to_size = cx.requested_resources().filter(|resource| !resource.is_pod_slots()).collect_vec();
        if self.model.is_none() {
            to_size.extend(Resource::CPU_AND_MEMORY);
        }
        for resource in to_size {
            let needed =
                cx.filters.requests().get(&resource).saturating_add(with_daemons.daemon_requests.get(&resource));
            let is_too_large = LARGEST_MACHINE.iter().any(|(name, most)| resource.is(name) && needed > *most);
            if is_too_large || (resource.is_special() && !self.has_device) {
                return None;
            }
            set_size(&mut node, &resource, needed);
        }
        Some(NodeInfo::unlisted(node, with_daemons.pods.to_vec()))
    }

    fn largest_node(&self) -> Node {
        let mut node = Node::default();
        node.metadata.labels.extend(PLATFORM_LABELS.map(|(key, value)| (key.into(), value.into())));
        node.spec.taints = self.taints.clone();
        node.status.allocatable.insert(PODS.into(), Quantity::from_units(platforms::DEFAULT_MAX_PODS));
        LARGEST_MACHINE.iter().for_each(|(name, most)| set_size(&mut node, &Resource::named(name), *most));
        node
    }

    /// `None` if no value of some label suits the pod, its volumes and the pool.
    fn label(&self, cx: &AnalysisContext<'_>, node: &mut Node) -> Option<()> {
        let alternatives = cx.filters.node_affinity.alternatives();
        let of_pod = alternatives.iter().take(1).flatten().map(|wanted| Requirement::clone(wanted));
        let of_volumes = volume_places(cx).into_iter().flat_map(|(_, place)| place);
        let all = of_pod.chain(of_volumes).chain(self.labels.iter().cloned()).collect_vec();
        let labels = &mut node.metadata.labels;
        let old_zone = labels.get(ZONE_LABEL).cloned();
        for wanted in all.iter().filter(|wanted| wanted.operator == Operator::In) {
            let key = platforms::standard_label(&wanted.key);
            let on_key = || all.iter().filter(|other| platforms::standard_label(&other.key) == key);
            let suits = |value: &&_| on_key().all(|other| other.accepts(Some(*value)));
            let value = labels.get(&wanted.key).into_iter().chain(&wanted.values).find(suits)?.clone();
            labels.insert(key.into(), value.clone());
            labels.insert(wanted.key.clone(), value);
        }
        // Storage drivers repeat the zone under keys of their own.
        if let Some((old, new)) = old_zone.zip(labels.get(ZONE_LABEL).cloned()) {
            labels.iter_mut().filter(|(_, value)| **value == old).for_each(|(_, value)| *value = new.clone());
        }
        Some(())
    }
}

fn set_size(node: &mut Node, resource: &Resource, amount: i64) {
    for list in [&mut node.status.allocatable, &mut node.status.capacity] {
        list.insert(resource.name().into(), resource.quantity(amount));
    }
}

//! What a fresh node of a pool is like: it lacks the labels that were put on some of the pool's nodes by hand.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::SIMULATED_NODE;
use crate::{
    cluster::{Cluster, NodeInfo, POOL_LABELS},
    k8s::{KARPENTER_POOL_LABEL, Node, NodeTemplate, Operator, PodSpec, Str, ZONE_LABEL},
};

/// Parts of the keys that the kubelet, a cloud, Karpenter or a discovery agent sets for host, zone and machine.
const AUTOMATIC: [&str; 18] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "instance-type",
    "topology.",
    "failure-domain.",
    "feature.node.kubernetes.io/",
    "nvidia.com/",
    "amazonaws.com/",
    "k8s.aws/",
    "k8s.io/cloud-provider",
    "eksctl.io/",
    "google.com/",
    "gke.io/",
    "azure.com/",
    "karpenter.",
    "cluster.x-k8s.io/",
    "machine.openshift.io/",
];

pub struct FreshNodes {
    pools: HashMap<Pool, Census>,
    /// The `topologyKeys` of the storage drivers.
    drivers_keys: HashSet<Str>,
    /// The labels by which placed pods spread, or keep near or apart.
    topology_keys: HashSet<Str>,
    /// Karpenter's, by name.
    templates: HashMap<Str, NodeTemplate>,
}

/// Nodes of no pool go by their machine type.
type Pool = (Str, u64);

#[derive(Default)]
struct Census {
    nodes: usize,
    /// By key and value.
    labelled: HashMap<Str, HashMap<Str, usize>>,
}

impl FreshNodes {
    pub fn of(cluster: &Cluster) -> Self {
        Self::by_labels(cluster, |_| true)
    }

    /// Those of the node's labels that one of the pods selects, and that a fresh node of its pool lacks.
    pub fn labels_to_set<'a>(cluster: &Cluster, node: &'a NodeInfo, pods: &[&PodSpec]) -> Vec<(&'a Str, &'a Str)> {
        let is_needed = |key: &&Str| {
            let mut others = node.labels().clone();
            others.remove(*key);
            pods.iter().any(|spec| spec.selects(node.labels(), &node.name) && !spec.selects(&others, &node.name))
        };
        let needed: Vec<&Str> =
            node.labels().keys().filter(|key| !is_automatic_by_name(key)).filter(is_needed).collect();
        if needed.is_empty() {
            return Vec::new();
        }
        let mut labels = Self::by_labels(cluster, |key| needed.contains(&key)).labels_set_by_hand(node);
        labels.retain(|(key, _)| needed.contains(key));
        labels
    }

    fn by_labels(cluster: &Cluster, is_counted: impl Fn(&Str) -> bool) -> Self {
        let drivers = cluster.csi_nodes.iter().flat_map(|node| node.spec.drivers.iter().flatten());
        let drivers_keys = drivers.flat_map(|driver| driver.topology_keys.iter().flatten()).cloned().collect();
        let mut pools = HashMap::<Pool, Census>::default();
        for node in cluster.nodes.iter().filter(|node| !node.name.starts_with(SIMULATED_NODE)) {
            let census = pools.entry(pool_of(node)).or_default();
            census.nodes += 1;
            for (key, value) in node.labels().iter().filter(|(key, value)| **value != node.name && is_counted(key)) {
                *census.labelled.entry(key.clone()).or_default().entry(value.clone()).or_default() += 1;
            }
        }
        let templates = cluster.node_pools.iter().map(|pool| (pool.metadata.name.clone(), pool.spec.template.clone()));
        // Finding those takes a pass over the pods, and few pools have a label that could be one.
        let varies = |census: &Census| {
            census.labelled.iter().any(|(key, values)| values.len() > 1 && !is_automatic_by_name(key))
        };
        let topology_keys = if pools.values().any(varies) { topology_keys(cluster) } else { HashSet::default() };
        Self { pools, drivers_keys, topology_keys, templates: templates.collect() }
    }

    /// The node with the labels of a fresh one, to be copied.
    pub fn like(&self, node: &NodeInfo) -> NodeInfo {
        let mut object = Node::clone(&node.object);
        let census = self.pools.get(&pool_of(node));
        for (key, _) in self.labels_set_by_hand(node) {
            object.metadata.labels.remove(key);
        }
        for key in census.iter().flat_map(|census| census.labelled.keys()).filter(|key| !self.is_automatic(key)) {
            if let Some(value) = census.and_then(|census| census.usual_value(key)) {
                object.metadata.labels.insert(key.clone(), value.clone());
            }
        }
        if let Some(template) = node.labels().get(KARPENTER_POOL_LABEL).and_then(|pool| self.templates.get(pool)) {
            conform(&mut object, template);
        }
        NodeInfo { object: Arc::new(object), ..node.clone() }
    }

    /// Those of the node's labels that a fresh one lacks.
    fn labels_set_by_hand<'a>(&self, node: &'a NodeInfo) -> Vec<(&'a Str, &'a Str)> {
        let Some(census) = self.pools.get(&pool_of(node)) else { return Vec::new() };
        let is_set_by_hand = |(key, value): &(&Str, &Str)| {
            let Some(values) = census.labelled.get(*key).filter(|_| **value != node.name) else { return false };
            match census.usual_value(key) {
                Some(usual) => usual != *value,
                // Like a zone, a rack is on every node and pods spread by it, so something sets it.
                None => values.values().sum::<usize>() < census.nodes || !self.topology_keys.contains(*key),
            }
        };
        node.labels().iter().filter(is_set_by_hand).filter(|(key, _)| !self.is_automatic(key)).collect()
    }

    fn is_automatic(&self, key: &Str) -> bool {
        is_automatic_by_name(key) || self.drivers_keys.contains(key)
    }
}

/// A NodePool may have changed since the node was made.
fn conform(node: &mut Node, template: &NodeTemplate) {
    let labels = &mut node.metadata.labels;
    labels.extend(template.metadata.labels.clone());
    for required in template.spec.requirements.iter().filter(|required| required.operator == Operator::In) {
        let outdated = labels.get(&required.key).filter(|value| !required.accepts(Some(value))).cloned();
        let Some((old, new)) = outdated.zip(required.values.first()) else { continue };
        // Storage drivers repeat the zone under keys of their own.
        for (key, value) in labels.iter_mut() {
            if *key == required.key || (required.key == ZONE_LABEL && *value == old) {
                *value = new.clone();
            }
        }
    }
    for taint in &template.spec.taints {
        if !node.spec.taints.contains(taint) {
            node.spec.taints.push(taint.clone());
        }
    }
}

fn topology_keys(cluster: &Cluster) -> HashSet<Str> {
    let mut keys = HashSet::default();
    for (shared, _) in cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace)) {
        let affinity = &shared.spec.affinity;
        let terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
        keys.extend(terms.map(|term| term.topology_key.clone()));
        keys.extend(shared.spec.topology_spread_constraints.iter().map(|rule| rule.topology_key.clone()));
    }
    keys
}

fn is_automatic_by_name(key: &Str) -> bool {
    AUTOMATIC.iter().any(|part| key.contains(part)) || POOL_LABELS.contains(&key.as_str())
}

impl Census {
    /// The one that more than half of the nodes have.
    fn usual_value(&self, key: &Str) -> Option<&Str> {
        self.labelled.get(key)?.iter().find(|(_, nodes)| 2 * **nodes > self.nodes).map(|(value, _)| value)
    }
}

fn pool_of(node: &NodeInfo) -> Pool {
    (node.pool.clone(), if node.pool.is_empty() { node.machine_type } else { 0 })
}

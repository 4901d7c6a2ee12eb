//! The filters that look at one node and nothing else. They borrow nothing, so they outlast changes to the cluster.

use super::{
    Blocker, NodeAffinity, Plugin, Spread,
    budget::Budget,
    plugins::{
        inter_pod_affinity, node_declared_features::NodeDeclaredFeatures, node_ports::NodePorts,
        node_resources_fit::NodeResourcesFit, node_unschedulable, taint_toleration::Tolerations,
    },
};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::Pod,
};

/// A quick test of a node before the full filters. It never refuses a node that they would pass.
pub struct NodeLocal {
    plugins: Vec<Plugin>,
    counts_resources: bool,
    affinity: NodeAffinity,
    local: LocalPlugins,
    is_within_budget: bool,
}

/// What the full filters and [`NodeLocal`] prepare alike.
pub(super) struct LocalPlugins {
    is_cordon_tolerated: bool,
    pub tolerations: Tolerations,
    added_affinity: Option<NodeAffinity>,
    ports: NodePorts,
    pub resources: NodeResourcesFit,
    features: NodeDeclaredFeatures,
}

impl LocalPlugins {
    pub fn pre_filter(cluster: &Cluster, pod: &Pod, budget: &Budget) -> Self {
        let spec = &pod.spec;
        Self {
            is_cordon_tolerated: node_unschedulable::is_tolerated(spec),
            tolerations: Tolerations::pre_filter(cluster, spec, budget),
            added_affinity: cluster.profiles.of(spec).added_affinity.as_ref().map(NodeAffinity::of_selector),
            ports: NodePorts::pre_filter(cluster, spec),
            resources: NodeResourcesFit::pre_filter(cluster, spec),
            features: NodeDeclaredFeatures::pre_filter(cluster, spec),
        }
    }

    /// Whether the plugin passes every node. `false` for one that looks beyond the node.
    pub fn is_skipped(&self, plugin: Plugin, affinity: &NodeAffinity) -> bool {
        match plugin {
            Plugin::NodeAffinity => self.added_affinity.is_none() && affinity.is_empty(),
            Plugin::NodePorts => self.ports.is_skipped(),
            Plugin::NodeDeclaredFeatures => self.features.is_skipped(),
            _ => false,
        }
    }

    /// Does nothing for a plugin that looks beyond the node.
    #[inline]
    pub fn filter(&self, plugin: Plugin, affinity: &NodeAffinity, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        match plugin {
            Plugin::NodeUnschedulable => node_unschedulable::filter(self.is_cordon_tolerated, node, blockers),
            Plugin::TaintToleration => self.tolerations.filter(node, blockers),
            Plugin::NodeAffinity => {
                blockers.extend(
                    self.added_affinity.iter().filter_map(|added| added.unmet(node)).map(Blocker::AddedAffinity),
                );
                blockers.extend(affinity.unmet(node).map(Blocker::Selector));
            }
            Plugin::NodePorts => self.ports.filter(node, blockers),
            Plugin::NodeResourcesFit => self.resources.filter(node, blockers),
            Plugin::NodeDeclaredFeatures => self.features.filter(node, blockers),
            _ => {}
        }
    }
}

impl NodeLocal {
    /// The node name of a DaemonSet's pod is left out, so that one value serves for all its pods.
    pub fn of(cluster: &Cluster, pod: &Pod) -> Self {
        let (spec, budget) = (&pod.spec, Budget::default());
        let mut affinity = NodeAffinity::within(&budget, cluster.nodes.len(), spec);
        if pod.is_daemon() {
            affinity.forget_node_names();
        }
        let local = LocalPlugins::pre_filter(cluster, pod, &budget);
        let is_within_budget = budget.left_out().is_empty();
        let mut plugins = cluster.profiles.of(spec).filters.clone();
        plugins.retain(|plugin| !local.is_skipped(*plugin, &affinity));
        Self {
            counts_resources: plugins.contains(&Plugin::NodeResourcesFit),
            plugins,
            affinity,
            local,
            is_within_budget,
        }
    }

    pub fn may_fit(&self, node: &NodeInfo) -> bool {
        if self.counts_resources && self.local.resources.is_short_on(node) {
            return false;
        }
        let mut blockers = Vec::new();
        self.plugins.iter().all(|plugin| {
            self.local.filter(*plugin, &self.affinity, node, &mut blockers);
            blockers.is_empty()
        })
    }

    /// Whether no other plugin can refuse the pod, until a pod is placed whose anti-affinity selects it.
    pub fn decides_alone(&self, cluster: &Cluster, pod: &Pod) -> bool {
        let looks_beyond = pod.spec.volumes.iter().any(|volume| volume.affects_scheduling())
            || !pod.spec.resource_claims.is_empty()
            || self.local.resources.is_device_backed()
            || Spread::applies_to(cluster, &pod.spec)
            || inter_pod_affinity::applies_to(cluster, pod);
        self.is_within_budget && !looks_beyond
    }
}

//! NodeDeclaredFeatures: the node's kubelet must declare each feature that the pod's spec needs.

use crate::{
    cluster::{Cluster, Field, NodeInfo},
    k8s::{Container, PodSpec},
    scheduler::{Blocker, NodeFeature, Plugin, Uncertainty},
};

pub struct NodeDeclaredFeatures {
    needed: Vec<NodeFeature>,
    is_unknown: bool,
}

impl NodeDeclaredFeatures {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec) -> Self {
        let restarts_all = |container: &Container| {
            container.restart_policy_rules.iter().any(|rule| rule.action == "RestartAllContainers")
        };
        let has_mount_options =
            |container: &Container| container.volume_mounts.iter().any(|mount| !mount.bind_mount_options.is_empty());
        let needs = [
            (spec.all_containers().any(restarts_all), NodeFeature::RestartAllContainersOnContainerExits),
            (spec.host_network && spec.host_users == Some(false), NodeFeature::UserNamespacesHostNetworkSupport),
            (spec.all_containers().any(has_mount_options), NodeFeature::VolumeBindMountOptions),
        ];
        let mut needed: Vec<_> = needs.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, each)| each).collect();
        let is_revealed = || cluster.nodes.iter().any(|node| !node.object.status.declared_features.is_empty());
        if !(needed.is_empty() || cluster.version.checks_declared_features() || is_revealed()) {
            needed.clear();
        }
        Self { needed, is_unknown: !cluster.coverage.knows(Field::NodeFeatures) }
    }

    pub fn is_skipped(&self) -> bool {
        self.needed.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        let undeclared = self.needed.iter().filter(|feature| !feature.is_declared_by(node));
        blockers.extend(undeclared.map(|feature| match self.is_unknown {
            true => Blocker::Unknown(Plugin::NodeDeclaredFeatures, Uncertainty::OldSnapshot),
            false => Blocker::FeatureUndeclared(*feature),
        }));
    }
}

impl NodeFeature {
    pub fn is_declared_by(self, node: &NodeInfo) -> bool {
        node.object.status.declared_features.iter().any(|declared| declared == <&str>::from(self))
    }
}

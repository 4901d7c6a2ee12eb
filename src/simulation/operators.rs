//! The operators that guard their pods with a budget, and lift it themselves when they see a drain.

use crate::{
    cluster::{Cluster, PodInfo, SharedPodInfo},
    k8s::{HOSTNAME_LABEL, PodDisruptionBudget},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Operator {
    #[strum(serialize = "CloudNativePG")]
    CloudNativePg,
    Longhorn,
    Rook,
    Strimzi,
}

impl Operator {
    pub fn of(cluster: &Cluster, pod: &SharedPodInfo) -> Option<Self> {
        let owners = cluster.owners(&pod.namespace, &pod.labels, pod.owner.as_ref());
        owners.iter().find_map(|owner| Self::of_group(&owner.api_version))
    }

    /// Longhorn's budgets have no owner, and select by its labels.
    pub(super) fn of_budget(budget: &PodDisruptionBudget) -> Option<Self> {
        let by_owner = budget.metadata.owner_references.iter().find_map(|owner| Self::of_group(&owner.api_version));
        let mut keys = budget.spec.selector.iter().flat_map(|selector| selector.match_labels.keys());
        by_owner.or_else(|| keys.find_map(|key| Self::of_group(key)).filter(|operator| *operator == Self::Longhorn))
    }

    /// CloudNativePG needs a ready standby to switch over to.
    pub(super) fn lifts_budget_for(self, cluster: &Cluster, pod: &PodInfo) -> bool {
        let is_standby = |other: &PodInfo| {
            let is_open = cluster.nodes.named(&other.node).is_some_and(|node| !node.is_cordoned);
            other.is_ready && is_open && !other.shared.labels.contains_key("cnpg.io/jobRole")
        };
        let instances =
            cluster.placed.replicas_in(&pod.shared.namespace).filter(|(it, _)| it.owner == pod.shared.owner);
        self != Self::CloudNativePg || instances.flat_map(|(_, pods)| pods).any(|other| is_standby(other))
    }

    /// `name` is an API version or a label's key.
    fn of_group(name: &str) -> Option<Self> {
        match name.split_once('/')?.0 {
            "postgresql.cnpg.io" => Some(Self::CloudNativePg),
            "longhorn.io" => Some(Self::Longhorn),
            "ceph.rook.io" => Some(Self::Rook),
            "kafka.strimzi.io" | "core.strimzi.io" => Some(Self::Strimzi),
            _ => None,
        }
    }
}

/// A DaemonSet's or a static pod, or one that an operator runs for this very node. It goes and comes with the node.
pub fn belongs_to_node(cluster: &Cluster, pod: &SharedPodInfo) -> bool {
    let is_instance_manager = pod.owner.as_ref().is_some_and(|owner| owner.kind == "InstanceManager");
    let is_pinned = is_instance_manager || pod.spec.node_selector.contains_key(HOSTNAME_LABEL);
    pod.is_daemon || (is_pinned && matches!(Operator::of(cluster, pod), Some(Operator::Longhorn | Operator::Rook)))
}

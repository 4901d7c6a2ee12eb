//! What an autoscaler could add.

use std::sync::Arc;

use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Pod, Str},
};

/// The nodes that it could add for a pod, the best first, given those that it has added.
pub type Autoscaler = fn(&Cluster, &Pod, &[(NodeOffer, usize)]) -> Vec<NodeOffer>;

#[derive(Clone, Debug)]
pub struct NodeOffer {
    pub like: Arc<NodeInfo>,
    /// The node group or NodePool.
    pub group: Str,
    /// How many more its limits allow.
    pub room: usize,
    /// Karpenter chooses its own sizes, so its count of nodes means nothing.
    pub is_karpenter: bool,
    /// Its group has no such node to judge by, so it is taken to hold just this pod.
    pub is_guessed: bool,
}

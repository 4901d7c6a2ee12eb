//! What holds a pod up, other than the lack of a node.

use std::sync::Arc;

use super::EvictionBlocked;
use crate::{
    cluster::PodInfo,
    k8s::{Quantity, Str},
};

/// A pod on which a drain hangs.
#[derive(Clone, Debug, PartialEq)]
pub struct BlockedEviction {
    pub pod: Arc<PodInfo>,
    pub why: EvictionBlocked,
}

/// Why a pod that went is not made again.
#[derive(Clone, Debug, PartialEq)]
pub enum NotReplaced {
    NoOwner,
    JobFails,
    /// Its controller waits until it has gone, which no kubelet confirms.
    NeverGoes,
    /// It tolerates a silent node for ever.
    Tolerates,
    /// The API server or etcd is lost too.
    NoControlPlane,
    /// So many of its zone's nodes are down that the node controller evicts nothing.
    EvictionsHalted {
        down: usize,
        nodes: usize,
    },
}

/// Why a pod that has its node does not get ready.
#[derive(Clone, Debug, PartialEq)]
pub enum NotStarted {
    /// Its ReadWriteOnce volume is attached to the node of `holder`.
    VolumeHeld {
        claim: Str,
        holder: Arc<PodInfo>,
    },
    SilentNode,
    MemoryLimit {
        container: Str,
        limit: Quantity,
    },
    /// It has the template of a pod that ran and was not ready.
    FailsAgain,
}

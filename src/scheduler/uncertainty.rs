//! What the filters admit in place of a verdict.

use std::sync::Arc;

use super::PodRule;
use crate::{
    cluster::{Access, Cluster, PodInfo, Version},
    k8s::{Kind, Pod, Str},
};

/// Something that podfit could not read or evaluate.
#[derive(Clone, Debug, PartialEq)]
pub enum Uncertainty {
    Unread {
        kind: Kind,
        access: Access,
    },
    Expression {
        claim: Str,
        error: Str,
    },
    SearchTooLong {
        claim: Str,
    },
    /// The scheduler's own verdict differs from one attempt to the next.
    LeftToChance {
        claim: Str,
    },
    TooLarge(PodRule),
    /// A snapshot of format 1 lacks the fields that came after Kubernetes 1.34.
    OldSnapshot,
    /// The profile's default spread constraints go by the selector of an owner that podfit does not read.
    OwnerSelector,
    /// A pod on the node could not be decoded, so what it takes there is unknown.
    UnreadablePod(Arc<PodInfo>),
    NewerFeature(Feature),
    /// The scheduler's verdict differs, and the server is newer than the rules that podfit has.
    NewerRelease(Version),
    /// The pods that were read are all of one namespace.
    Neighbours,
}

/// What podfit does not evaluate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// One that is neither `matchAttribute` nor `distinctAttribute`.
    DeviceConstraint,
}

impl Uncertainty {
    /// For a kind that the pod depends on. A file without it will do only if the scheduler's message has `proof`
    /// that the cluster has none either.
    pub fn of_needed(cluster: &Cluster, pod: &Pod, kind: Kind, proof: &str) -> Option<Self> {
        let access = cluster.coverage.lack(kind, &pod.metadata.namespace)?;
        let is_proved = *access == Access::NotInFile && pod.refusal().is_some_and(|said| said.message.contains(proof));
        (!is_proved).then(|| Self::Unread { kind, access: access.clone() })
    }

    /// For a kind that many clusters have none of, so a file without it is taken at its word.
    pub fn of_incidental(cluster: &Cluster, kind: Kind) -> Option<Self> {
        let access = cluster.coverage.of(kind);
        let is_known = matches!(access, Access::Whole | Access::NotInFile | Access::NotServed);
        (!is_known).then(|| Self::Unread { kind, access: access.clone() })
    }
}

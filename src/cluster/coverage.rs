//! Which kinds and fields were read. Not read is not absent.

use std::collections::BTreeMap;

use imbl::OrdSet;
use serde::{Deserialize, Serialize};

use crate::k8s::{Key, Kind, Str};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Every object of the kind is in the model.
    Whole,
    /// The kind could be listed in this namespace alone.
    OnlyIn(Str),
    Forbidden,
    /// The server has no such API.
    NotServed,
    /// The server kept failing to list it.
    Failing,
    /// Some of its objects could not be decoded.
    Damaged,
    /// The files hold none, which may or may not mean that the cluster has none.
    NotInFile,
}

/// What an older snapshot does not hold of the kinds that it has. There it is unknown, and not the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Of a workload: its strategy, selector, and a CronJob's concurrency policy.
    WorkloadSpec,
    PullSecrets,
    /// Of a pod: what needs a feature that a node must declare.
    NodeFeatures,
    /// Shared and partitioned devices.
    DeviceCapacity,
    /// Of a Kueue Workload.
    QueueName,
    KubeletEvents,
    /// Security contexts, service accounts, and the rules of webhooks.
    Admission,
    /// The images that a node lists, by which the scheduler scores it.
    NodeImages,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    kinds: BTreeMap<Kind, Access>,
    /// The objects that could not be decoded.
    damaged: OrdSet<(Kind, Key)>,
    pub unread_fields: Vec<Field>,
    /// The pods come from files that may leave namespaces out: they are all of one, or of a must-gather or the like.
    pub may_lack_neighbours: bool,
}

impl Coverage {
    pub fn of(&self, kind: Kind) -> &Access {
        self.access_in(kind, "")
    }

    pub fn knows(&self, field: Field) -> bool {
        !self.unread_fields.contains(&field)
    }

    /// Returns whether anything changed.
    pub fn set(&mut self, kind: Kind, access: Access) -> bool {
        self.kinds.insert(kind, access.clone()) != Some(access)
    }

    /// What keeps the kind's objects in `namespace` from being known, if anything does.
    pub fn lack(&self, kind: Kind, namespace: &str) -> Option<&Access> {
        match self.access_in(kind, namespace) {
            Access::Whole => None,
            Access::OnlyIn(only) if only == namespace => None,
            lacking => Some(lacking),
        }
    }

    /// Whether the namespace may have objects of the kind that are not known. A kind that is not served has none.
    pub fn is_unread(&self, kind: Kind, namespace: &str) -> bool {
        self.lack(kind, namespace).is_some_and(|access| *access != Access::NotServed)
    }

    /// One tenant's damaged object takes nothing from what is known of another's namespace.
    fn access_in(&self, kind: Kind, namespace: &str) -> &Access {
        let is_here = |key: &Key| namespace.is_empty() || key.namespace.is_empty() || key.namespace == namespace;
        if !self.damaged.is_empty() && self.damaged(kind).any(is_here) {
            return &Access::Damaged;
        }
        self.kinds.get(&kind).unwrap_or(&Access::NotInFile)
    }

    pub(super) fn damaged(&self, kind: Kind) -> impl Iterator<Item = &Key> {
        let from_first = self.damaged.range((kind, Key::default())..);
        from_first.take_while(move |(other, _)| *other == kind).map(|(_, key)| key)
    }

    pub(super) fn note_damaged(&mut self, kind: Kind, key: Key) {
        self.damaged.insert((kind, key));
    }

    /// Returns whether it was damaged.
    pub(super) fn forget_damaged(&mut self, kind: Kind, key: &Key) -> bool {
        !self.damaged.is_empty() && self.damaged.remove(&(kind, key.clone())).is_some()
    }
}

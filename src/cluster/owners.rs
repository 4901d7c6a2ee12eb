//! From a pod up to the workload that its user owns.

use super::Cluster;
use crate::k8s::{Key, Kind, Labels, OwnerReference, Pod, Str, Workload};

/// Owner references can form a cycle.
const MAX_DEPTH: usize = 4;

/// One link in a chain of controllers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub api_version: Str,
    pub kind: Str,
    pub key: Key,
}

impl Owner {
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.api_version, &self.kind)
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn of_kind(kind: Kind, key: Key) -> Self {
        Self { api_version: kind.api().preferred_api_version().into(), kind: Str::new_static(kind.api().name), key }
    }
}

impl Cluster {
    pub fn workload(&self, owner: &Owner) -> Option<&Workload> {
        self.workloads.get(&owner.known_kind()?)?.get(&owner.key)
    }

    /// The controllers above a pod, nearest first.
    pub fn owners(&self, namespace: &Str, labels: &Labels, first: Option<&OwnerReference>) -> Vec<Owner> {
        let link = |reference: &OwnerReference| Owner {
            api_version: reference.api_version.clone(),
            kind: reference.kind.clone(),
            key: Key::new(namespace, &reference.name),
        };
        let above = |owner: &Owner| match self.workload(owner) {
            Some(workload) => workload.metadata.controller().map(link),
            None => deployment_by_name(owner, labels),
        };
        std::iter::successors(first.map(link), above).take(MAX_DEPTH).collect()
    }

    pub fn owners_of(&self, pod: &Pod) -> Vec<Owner> {
        self.owners(&pod.metadata.namespace, &pod.metadata.labels, pod.metadata.controller())
    }

    /// The top owner, or the pod itself if it has none.
    pub fn workload_of(&self, pod: &Pod) -> Owner {
        self.owners_of(pod).pop().unwrap_or_else(|| Owner::of_kind(Kind::Pod, pod.metadata.key()))
    }
}

/// A Deployment names its ReplicaSets `<name>-<pod-template-hash>`, which serves when those were not read.
fn deployment_by_name(owner: &Owner, labels: &Labels) -> Option<Owner> {
    let hash = labels.get("pod-template-hash").filter(|_| owner.kind == "ReplicaSet")?;
    let name = owner.key.name.strip_suffix(hash.as_str())?.strip_suffix('-')?;
    Some(Owner::of_kind(Kind::Deployment, Key::new(&owner.key.namespace, &name.into())))
}

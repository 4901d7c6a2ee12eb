//! From a pod up to the workload that its user owns.

use super::{Cluster, EquivalenceClass, GangRef, SharedPodInfo};
use crate::{
    api::WorkloadRef,
    k8s::{Key, Kind, Labels, Meta, OwnerReference, Pod, QUEUE_NAME_LABEL, Str, Workload, annotation},
};

/// Owner references can form a cycle.
const MAX_DEPTH: usize = 4;

/// One link in a chain of controllers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub api_version: Str,
    pub kind: Str,
    pub key: Key,
}

/// The waiting pods that are counted, capped and mended together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WorkloadId {
    /// The topmost owner, of pods that one of Kubernetes' own controllers makes from a template.
    Owned(Owner),
    /// Like pods with no owner, or with owners of one kind that podfit does not read. Such an owner may have one pod,
    /// as a CI runner does. `group` keeps apart those of different gangs and queues, whose answers differ.
    Alike { namespace: Str, owner_kind: Str, class: EquivalenceClass, group: Str },
}

impl WorkloadId {
    pub fn namespace(&self) -> &Str {
        match self {
            Self::Owned(owner) => &owner.key.namespace,
            Self::Alike { namespace, .. } => namespace,
        }
    }
}

impl Owner {
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.api_version, &self.kind)
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn of_reference(namespace: &Str, reference: &OwnerReference) -> Self {
        let OwnerReference { api_version, kind, name, .. } = reference;
        Self { api_version: api_version.clone(), kind: kind.clone(), key: Key::new(namespace, name) }
    }

    pub fn of_kind(kind: Kind, key: Key) -> Self {
        Self { api_version: kind.api().preferred_api_version().into(), kind: Str::new_static(kind.api().name), key }
    }
}

impl From<&Owner> for WorkloadRef {
    fn from(owner: &Owner) -> Self {
        Self { api_group: owner.group().into(), kind: owner.kind.to_string(), name: owner.key.name.to_string() }
    }
}

impl Cluster {
    pub fn workload(&self, owner: &Owner) -> Option<&Workload> {
        self.workloads.get(&owner.known_kind()?)?.get(&owner.key)
    }

    /// The controllers above a pod, nearest first.
    pub fn owners(&self, namespace: &Str, labels: &Labels, first: Option<&OwnerReference>) -> Vec<Owner> {
        let link = |reference: &OwnerReference| Owner::of_reference(namespace, reference);
        let above = |owner: &Owner| match self.workload(owner) {
            Some(workload) => workload.metadata.controller().map(link),
            None => deployment_by_name(owner, labels),
        };
        std::iter::successors(first.map(link), above).take(MAX_DEPTH).collect()
    }

    /// The last link in the chain of controllers, as far as their objects were read.
    pub fn highest_reference<'a>(&'a self, namespace: &Str, first: &'a OwnerReference) -> &'a OwnerReference {
        let above =
            |link: &&OwnerReference| self.workload(&Owner::of_reference(namespace, link))?.metadata.controller();
        std::iter::successors(Some(first), above).take(MAX_DEPTH).last().unwrap_or(first)
    }

    pub fn owners_of(&self, pod: &Pod) -> Vec<Owner> {
        self.owners(&pod.metadata.namespace, &pod.metadata.labels, pod.metadata.controller())
    }

    /// The top owner, or the pod itself if it has none.
    pub fn workload_of(&self, pod: &Pod) -> Owner {
        self.owners_of(pod).pop().unwrap_or_else(|| Owner::of_kind(Kind::Pod, pod.metadata.key()))
    }

    /// The top owner of placed replicas.
    pub fn top_owner(&self, pods: &SharedPodInfo) -> Option<Owner> {
        self.owners(&pods.namespace, &pods.labels, pods.owner.as_ref()).pop()
    }

    pub fn workload_id(&self, pod: &Pod) -> WorkloadId {
        self.workload_id_in(pod, GangRef::of(pod).as_ref())
    }

    fn workload_id_in(&self, pod: &Pod, gang: Option<&GangRef>) -> WorkloadId {
        let (meta, controller) = (&pod.metadata, pod.metadata.controller());
        if controller.is_some_and(makes_pods) {
            return WorkloadId::Owned(self.workload_of(pod));
        }
        let gang = gang.filter(|gang| gang.is_deliberate()).map(|gang| &gang.name);
        WorkloadId::Alike {
            namespace: meta.namespace.clone(),
            owner_kind: controller.map(|owner| owner.kind.clone()).unwrap_or_default(),
            class: EquivalenceClass::of(pod),
            group: gang.or(meta.queued_group()).or(meta.labels.get(QUEUE_NAME_LABEL)).cloned().unwrap_or_default(),
        }
    }

    pub fn workload_id_of_placed(&self, pods: &SharedPodInfo) -> WorkloadId {
        if pods.owner.as_ref().is_some_and(makes_pods)
            && let Some(top) = self.top_owner(pods)
        {
            return WorkloadId::Owned(top);
        }
        let owner_references = pods.owner.iter().cloned().collect();
        let metadata = Meta {
            namespace: pods.namespace.clone(),
            labels: pods.labels.clone(),
            owner_references,
            ..Meta::default()
        };
        self.workload_id_in(&Pod { metadata, spec: pods.spec.clone(), ..Pod::default() }, pods.gang.as_deref())
    }

    /// Placeholders, and pods that are annotated to be ignored, count in no alert, gate or plan.
    pub fn waits_on_purpose(&self, pod: &Pod) -> bool {
        let namespace = self.namespaces.named(&pod.metadata.namespace).map(|namespace| &namespace.metadata);
        pod.spec.is_placeholder()
            || namespace.into_iter().chain([&pod.metadata]).any(|meta| meta.is_annotated(annotation::IGNORE, "true"))
    }
}

fn makes_pods(owner: &OwnerReference) -> bool {
    Kind::of(&owner.api_version, &owner.kind).is_some_and(Kind::makes_pods)
}

/// A Deployment names its ReplicaSets `<name>-<pod-template-hash>`, which serves when those were not read.
fn deployment_by_name(owner: &Owner, labels: &Labels) -> Option<Owner> {
    let hash = labels.get("pod-template-hash").filter(|_| owner.kind == "ReplicaSet")?;
    let name = owner.key.name.strip_suffix(hash.as_str())?.strip_suffix('-')?;
    Some(Owner::of_kind(Kind::Deployment, Key::new(&owner.key.namespace, &name.into())))
}

//! A pod on a node, shrunk to its name and the part that its replicas share.

use std::{borrow::Borrow, cmp::Ordering, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;

use super::{GangRef, Resources, StatusDetail, Version, requests::requests_held};
use crate::k8s::{
    Container, ContainerPort, Key, Labels, Meta, OwnerReference, Pod, PodSpec, SYSTEM_CRITICAL_PRIORITY, Str,
    annotation,
};

const ANY_ADDRESS: &str = "0.0.0.0";

/// All that replicas have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedPodInfo {
    pub namespace: Str,
    pub labels: Labels,
    pub owner: Option<OwnerReference>,
    /// A DaemonSet or static pod: every node of the kind has one, and it cannot move.
    pub is_daemon: bool,
    /// It has an `emptyDir` volume, whose data an eviction loses.
    pub has_empty_dir: bool,
    /// It has a `hostPath` volume, or asks autoscalers not to move it.
    pub is_tied_to_node: bool,
    /// It is annotated `podfit.dev/ignore`.
    pub is_ignored: bool,
    /// Argo CD manages the pod itself, as it does a hook.
    pub is_from_argo_cd: bool,
    /// The value of its annotation `podfit.dev/accept`.
    pub accepted_risks: Option<Str>,
    pub has_admitted_resources: bool,
    /// It could not be decoded, so what it takes of its node is unknown.
    pub is_unreadable: bool,
    pub gang: Option<Box<GangRef>>,
    pub spec: PodSpec,
    pub requests: Resources,
    pub host_ports: Vec<HostPort>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    pub name: Str,
    pub node: Str,
    pub shared: Arc<SharedPodInfo>,
    pub started: Option<Timestamp>,
    /// When its grace period ends, if it is terminating.
    pub deletion_timestamp: Option<Timestamp>,
    pub is_ready: bool,
    /// Not on the node yet: a preemption has promised it the place.
    pub is_nominee: bool,
    pub detail: Option<Box<StatusDetail>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: i32,
    pub protocol: Str,
    pub address: Str,
}

impl HostPort {
    pub fn of(port: &ContainerPort) -> Self {
        let or = |value: &Str, default| if value.is_empty() { Str::new_static(default) } else { value.clone() };
        Self { port: port.host_port, protocol: or(&port.protocol, "TCP"), address: or(&port.host_ip, ANY_ADDRESS) }
    }

    pub fn all_of(spec: &PodSpec, with_sidecars: bool) -> Vec<Self> {
        let sidecars = spec.init_containers.iter().filter(|init| with_sidecars && init.is_sidecar());
        let ports = spec.containers.iter().chain(sidecars).flat_map(|container: &Container| &container.ports);
        ports.filter(|port| port.host_port > 0).map(Self::of).collect()
    }

    /// Addresses are compared as text, so `::` is no wildcard.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.address == other.address || self.address == ANY_ADDRESS || other.address == ANY_ADDRESS)
    }
}

impl SharedPodInfo {
    pub fn of(pod: &Pod, version: Version) -> Self {
        let mut spec = pod.spec.clone();
        // These differ between replicas, and say nothing more about a pod that has its node.
        let node = std::mem::take(&mut spec.node_name);
        if pod.is_daemon() && !node.is_empty() {
            spec.affinity.node_affinity = Default::default();
        }
        let has_empty_dir = spec.volumes.iter().any(|volume| volume.empty_dir.is_some());
        let is_tied_to_node = spec.volumes.iter().any(|volume| volume.host_path.is_some())
            || pod.metadata.is_annotated(annotation::SAFE_TO_EVICT, "false")
            || pod.metadata.is_annotated(annotation::DO_NOT_DISRUPT, "true");
        spec.volumes.retain(|volume| volume.affects_scheduling());
        spec.volumes.shrink_to_fit();
        Self {
            namespace: pod.metadata.namespace.clone(),
            labels: pod.metadata.labels.clone(),
            owner: pod.metadata.controller().cloned(),
            is_daemon: pod.is_daemon() || pod.is_static(),
            has_empty_dir,
            is_tied_to_node,
            is_ignored: pod.metadata.is_annotated(annotation::IGNORE, "true"),
            is_from_argo_cd: pod.metadata.argo_application().is_some(),
            accepted_risks: pod.metadata.annotations.get(annotation::ACCEPT).cloned(),
            has_admitted_resources: pod.has_admitted_resources(),
            is_unreadable: pod.status.podfit_unreadable,
            gang: GangRef::of(pod).map(Box::new),
            requests: requests_held(pod, version),
            host_ports: HostPort::all_of(&spec, version.counts_ports_of_sidecars()),
            spec,
        }
    }

    /// Whether some version of Kubernetes counts the placed pod differently from another.
    pub fn depends_on_version(pod: &Pod) -> bool {
        let counted = |version: Version| {
            (requests_held(pod, version), HostPort::all_of(&pod.spec, version.counts_ports_of_sidecars()))
        };
        !Version::COUNTING_PODS_DIFFERENTLY.map(counted).iter().all_equal()
    }
}

impl PodInfo {
    pub fn new(pod: &Pod, shared: Arc<SharedPodInfo>) -> Self {
        let is_nominee = pod.spec.node_name.is_empty();
        Self {
            name: pod.metadata.name.clone(),
            node: if is_nominee { &pod.status.nominated_node_name } else { &pod.spec.node_name }.clone(),
            shared,
            started: pod.status.start_time,
            deletion_timestamp: pod.metadata.deletion_timestamp,
            is_ready: pod.is_ready(),
            is_nominee,
            detail: StatusDetail::of(pod),
        }
    }

    /// A pod outside the model, for an overlay.
    pub fn detached(pod: &Pod, version: Version) -> Arc<Self> {
        Arc::new(Self::new(pod, Arc::new(SharedPodInfo::of(pod, version))))
    }

    /// The pod as far as the model knows it.
    pub fn to_pod(&self) -> Pod {
        let metadata = Meta {
            name: self.name.clone(),
            namespace: self.shared.namespace.clone(),
            labels: self.shared.labels.clone(),
            owner_references: self.shared.owner.iter().cloned().collect(),
            generation: self.shared.has_admitted_resources.into(),
            annotations: self
                .shared
                .is_ignored
                .then(|| (annotation::IGNORE.into(), "true".into()))
                .into_iter()
                .collect(),
            ..Meta::default()
        };
        Pod { metadata, spec: PodSpec { node_name: self.node.clone(), ..self.shared.spec.clone() }, ..Pod::default() }
    }

    pub fn key(&self) -> Key {
        Key::new(&self.shared.namespace, &self.name)
    }

    /// Whether it has its node and is still Pending.
    pub fn is_starting(&self) -> bool {
        self.deletion_timestamp.is_none() && self.detail.as_ref().is_some_and(|detail| detail.is_pending)
    }

    /// Whether it is ready, and no container has only just come back from a short run.
    pub fn is_well(&self, now: Timestamp) -> bool {
        let mut containers = self.detail.iter().flat_map(|detail| &detail.containers);
        self.is_ready && containers.all(|container| container.runs_steadily(now))
    }

    /// Whether it is well, and no container that was in a crash loop could still be in one.
    pub fn has_recovered(&self, now: Timestamp) -> bool {
        let mut containers = self.detail.iter().flat_map(|detail| &detail.containers);
        self.is_well(now) && !containers.any(|container| container.may_crash_again(now))
    }

    /// Whether podfit may ever advise evicting or shrinking it.
    pub fn may_be_disturbed(&self) -> bool {
        let spec = &self.shared.spec;
        let is_critical =
            spec.priority() >= SYSTEM_CRITICAL_PRIORITY || spec.priority_class_name.starts_with("system-");
        !(self.shared.is_daemon || self.shared.is_unreadable || is_critical || self.is_nominee)
    }
}

/// A set entry that is found by the pod's name, so the name is stored once.
#[derive(Clone, Debug)]
pub(super) struct ByName(pub Arc<PodInfo>);

impl Borrow<str> for ByName {
    fn borrow(&self) -> &str {
        &self.0.name
    }
}

impl Ord for ByName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.name.cmp(&other.0.name)
    }
}

impl PartialOrd for ByName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByName {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for ByName {}

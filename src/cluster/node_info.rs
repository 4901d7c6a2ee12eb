//! A node with the pods on it and their running totals.
//!
//! An overlay is a changed copy of one node, as in the scheduler's own dry runs for nominated pods and preemption.
//! Filters judge it in place of the original, against the rest of the unchanged cluster.

mod daemon_sets;

use std::{hash::BuildHasher, sync::Arc};

use foldhash::quality::FixedState;

use super::{CPU, MEMORY, POOL_LABELS, PodInfo, Resource, Resources, platforms, pools::pool_of};
use crate::k8s::{
    BETA_ZONE_LABEL, CORDON_TAINT, Condition, HOSTNAME_LABEL, Labels, Node, Str, Taint, TaintPurpose, ZONE_LABEL,
};

/// No real node can have this name, so no selector or volume can ask for it.
const NEW_NODE_NAME: &str = "(new)";

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub name: Str,
    pub pool: Str,
    pub node_type: NodeType,
    /// A hash of what a copy has of the node: its type, its extended resources and its deliberate taints.
    pub machine_type: u64,
    pub origin: Origin,
    pub is_cordoned: bool,
    /// It is not ready, or some other condition holds. A pass over all nodes reads the conditions of no other.
    pub reports_trouble: bool,
    /// The taints that block scheduling.
    pub taints: Vec<(Taint, TaintPurpose)>,
    /// Whether it has others, which only lower its score.
    pub has_soft_taints: bool,
    pub allocatable: Resources,
    pub used: Resources,
    /// The part of `used` that DaemonSet and static pods take.
    pub daemon_requests: Resources,
    /// Sorted by namespace and name.
    pub pods: Arc<Vec<Arc<PodInfo>>>,
    pub lowest_priority: i32,
    pub host_ports: usize,
    pub volumes: usize,
    pub terminating: usize,
    /// How many pods request no CPU, and how many no memory. The scores give each a default.
    pub without_request: [u16; 2],
    pub object: Arc<Node>,
}

/// Hashes by which nodes are grouped, so that no pass over all of them reads a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeType {
    pub pool: u64,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// In the model, at this position.
    Stored(usize),
    /// An overlay of the node at this position.
    Changed(usize),
    /// A node that does not exist yet, made like the one at this position.
    New(usize),
}

impl NodeInfo {
    pub(super) fn new(node: Arc<Node>, origin: Origin, mut pods: Vec<Arc<PodInfo>>) -> Self {
        pods.sort_by(|a, b| order(a).cmp(&order(b)));
        let blocking = node.spec.taints.iter().filter(|taint| taint.blocks());
        let (pool, allocatable) = (pool_of(&node), Resources::from_list(&node.status.allocatable));
        // Machines of one type differ by a few pages of memory.
        let size = (allocatable.get(&Resource::named(CPU)), allocatable.get(&Resource::named(MEMORY)) >> 30);
        let hasher = FixedState::default();
        let node_type = NodeType { pool: hasher.hash_one(&pool), size: hasher.hash_one(size) };
        let special: Vec<_> = allocatable.iter().filter(|(resource, _)| resource.is_special()).collect();
        let deliberate: Vec<_> = blocking.clone().filter(|taint| taint.purpose() == TaintPurpose::Deliberate).collect();
        let mut info = Self {
            name: node.metadata.name.clone(),
            node_type,
            machine_type: hasher.hash_one((node_type, special, deliberate)),
            pool,
            origin,
            is_cordoned: node.spec.unschedulable,
            reports_trouble: node.status.conditions.iter().any(|each| each.is_true() != (each.r#type == "Ready")),
            taints: blocking.map(|taint| (taint.clone(), taint.purpose())).collect(),
            has_soft_taints: node.spec.taints.iter().any(|taint| !taint.blocks()),
            allocatable,
            used: Resources::default(),
            daemon_requests: Resources::default(),
            pods: Arc::new(pods),
            lowest_priority: i32::MAX,
            host_ports: 0,
            volumes: 0,
            terminating: 0,
            without_request: [0; 2],
            object: node,
        };
        info.recount();
        info
    }

    /// A node that is in no cluster, to be copied into one.
    pub fn unlisted(node: Node, pods: Vec<Arc<PodInfo>>) -> Self {
        Self::new(Arc::new(node), Origin::New(0), pods)
    }

    pub fn labels(&self) -> &Labels {
        &self.object.metadata.labels
    }

    /// Its `Ready` condition, unless that is true.
    pub fn unreadiness(&self) -> Option<&Condition> {
        if !self.reports_trouble {
            return None;
        }
        Condition::find(&self.object.status.conditions, "Ready").filter(|ready| !ready.is_true())
    }

    /// Its kubelet has stopped reporting.
    pub fn is_silent(&self) -> bool {
        self.unreadiness().is_some_and(|ready| ready.status == "Unknown")
    }

    /// Its kubelet answers, and says that no network plugin has set the node up.
    pub fn lacks_network(&self) -> bool {
        let Some(ready) = self.unreadiness().filter(|ready| ready.status == "False") else { return false };
        ready.message.contains("NetworkPluginNotReady") || ready.message.contains("cni ")
    }

    /// It is silent or not ready. One that lacks only its network is the network plugin's fault.
    pub fn is_down(&self) -> bool {
        self.unreadiness().is_some() && !self.lacks_network()
    }

    pub fn is_control_plane(&self) -> bool {
        platforms::CONTROL_PLANE_TAINTS.iter().any(|role| self.labels().contains_key(*role))
    }

    /// Of EKS, GKE or AKS.
    pub fn is_of_managed_cloud(&self) -> bool {
        let kubelet = &self.object.status.node_info.kubelet_version;
        kubelet.contains("-eks-")
            || kubelet.contains("-gke.")
            || self.labels().contains_key("kubernetes.azure.com/cluster")
    }

    pub fn zone(&self) -> Option<&Str> {
        self.labels().get(ZONE_LABEL).or_else(|| self.labels().get(BETA_ZONE_LABEL))
    }

    /// The position of the stored node that this one is, or was made from.
    pub fn position(&self) -> usize {
        let (Origin::Stored(position) | Origin::Changed(position) | Origin::New(position)) = self.origin;
        position
    }

    pub fn is_overlay(&self) -> bool {
        !matches!(self.origin, Origin::Stored(_))
    }

    pub fn is_new(&self) -> bool {
        matches!(self.origin, Origin::New(_))
    }

    #[inline]
    pub fn free(&self, resource: &Resource) -> i64 {
        self.allocatable.get(resource) - self.used.get(resource)
    }

    /// What is free with only DaemonSet and static pods on the node.
    pub fn room(&self, resource: &Resource) -> i64 {
        self.allocatable.get(resource) - self.daemon_requests.get(resource)
    }

    pub fn without(&self, leaves: impl Fn(&PodInfo) -> bool) -> Self {
        let mut node = self.overlay();
        Arc::make_mut(&mut node.pods).retain(|pod| !leaves(pod));
        node.recount();
        node
    }

    pub fn with(&self, arriving: impl IntoIterator<Item = Arc<PodInfo>>) -> Self {
        let mut node = self.overlay();
        arriving.into_iter().for_each(|pod| node.insert(pod));
        node
    }

    pub fn resized(&self, sizes: &[(Resource, i64)]) -> Self {
        let mut node = self.overlay();
        sizes.iter().for_each(|(resource, amount)| node.allocatable.set(resource, *amount));
        node
    }

    /// One more node of this kind, with only its DaemonSet and static pods.
    pub fn template_node(&self) -> Self {
        let daemons = self.pods.iter().filter(|pod| pod.shared.is_daemon).cloned().collect();
        Self::new(Arc::new(self.copy_named(&Str::new_static(NEW_NODE_NAME))), Origin::New(self.position()), daemons)
    }

    /// Open, and with only its deliberate taints. A label that holds the node's own name gets the new one.
    pub fn copy_named(&self, name: &Str) -> Node {
        let mut node = Node::clone(&self.object);
        let own = node
            .metadata
            .labels
            .iter_mut()
            .filter(|(key, value)| **value == self.name && !POOL_LABELS.contains(&key.as_str()));
        own.for_each(|(_, value)| *value = name.clone());
        node.metadata.labels.insert(Str::new_static(HOSTNAME_LABEL), name.clone());
        node.metadata.name = name.clone();
        node.spec.unschedulable = false;
        node.spec.taints.retain(|taint| taint.purpose() == TaintPurpose::Deliberate);
        node
    }

    pub fn uncordoned(&self) -> Self {
        let mut node = self.overlay();
        node.is_cordoned = false;
        node.taints.retain(|(taint, _)| taint.key != CORDON_TAINT);
        node
    }

    fn overlay(&self) -> Self {
        let origin = if self.is_new() { self.origin } else { Origin::Changed(self.position()) };
        Self { origin, ..self.clone() }
    }

    pub(super) fn insert(&mut self, pod: Arc<PodInfo>) {
        self.count(&pod);
        let position = self.pods.partition_point(|other| order(other) < order(&pod));
        Arc::make_mut(&mut self.pods).insert(position, pod);
    }

    pub(super) fn remove(&mut self, pod: &Arc<PodInfo>) {
        let Some(position) = self.pods.iter().position(|other| Arc::ptr_eq(other, pod)) else { return };
        Arc::make_mut(&mut self.pods).remove(position);
        let shared = &pod.shared;
        // Counting afresh reads every pod. Most that leave are plain enough to subtract.
        let is_plain = !shared.is_daemon && Resource::CPU_AND_MEMORY.iter().all(|each| shared.requests.get(each) > 0);
        let keeps_lowest = self.pods.iter().any(|other| other.shared.spec.priority() == self.lowest_priority);
        if !(is_plain && keeps_lowest && self.used.try_subtract(&shared.requests)) {
            return self.recount();
        }
        self.host_ports -= shared.host_ports.len();
        self.volumes -= shared.spec.volumes.len();
        self.terminating -= usize::from(pod.deletion_timestamp.is_some());
    }

    fn recount(&mut self) {
        (self.used, self.daemon_requests, self.without_request) = Default::default();
        (self.lowest_priority, self.host_ports, self.volumes, self.terminating) = (i32::MAX, 0, 0, 0);
        Arc::clone(&self.pods).iter().for_each(|pod| self.count(pod));
    }

    fn count(&mut self, pod: &PodInfo) {
        let shared = &pod.shared;
        self.used.add(&shared.requests);
        if shared.is_daemon {
            self.daemon_requests.add(&shared.requests);
        }
        self.lowest_priority = self.lowest_priority.min(shared.spec.priority());
        self.host_ports += shared.host_ports.len();
        self.volumes += shared.spec.volumes.len();
        self.terminating += usize::from(pod.deletion_timestamp.is_some());
        for (count, resource) in self.without_request.iter_mut().zip(&Resource::CPU_AND_MEMORY) {
            *count = count.saturating_add((shared.requests.get(resource) == 0).into());
        }
    }
}

fn order(pod: &PodInfo) -> (&Str, &Str) {
    (&pod.shared.namespace, &pod.name)
}

//! Nodes that come, grow, close and open.

use std::{cell::LazyCell, sync::Arc};

use smol_str::format_smolstr;

use super::{
    Departure, Fork, Size, belongs_to_node,
    new_pods::{SIMULATED_NODE, from_template, unique_name},
};
use crate::{
    cluster::{Cluster, NodeInfo, NodePlugin, Owner, PodInfo, SharedPodInfo},
    k8s::{CORDON_TAINT, CsiNode, Key, Kind, Node, Object, Pod, ResourceSlice, Str, Taint, TaintPurpose},
};

impl Fork {
    /// Adds copies of `like`, a node as it is in good health, each with its DaemonSet and static pods.
    pub(super) fn add_nodes(&mut self, like: &NodeInfo, count: usize, sizes: &[Size]) {
        let daemons = self.daemons_for(like);
        let drivers = self.cluster.csi_nodes.named(&like.name).cloned();
        let slices = || self.cluster.resource_slices.iter();
        let local = slices().filter(|slice| slice.spec.node_name == like.name);
        let mut pools: Vec<_> = local.map(|slice| (&slice.spec.driver, &slice.spec.pool.name)).collect();
        // What a new node would add to a pool that several nodes share is up to its driver.
        for other in slices().filter(|slice| !slice.spec.node_name.is_empty() && slice.spec.node_name != like.name) {
            pools.retain(|pool| *pool != (&other.spec.driver, &other.spec.pool.name));
        }
        let devices: Vec<_> =
            slices().filter(|slice| pools.contains(&(&slice.spec.driver, &slice.spec.pool.name))).cloned().collect();
        for _ in 0..count {
            // It sorts last, so no node changes its position.
            let name = format_smolstr!("{SIMULATED_NODE}{:07}", self.next_serial());
            let mut node = like.copy_named(&name);
            resize(&mut node, sizes);
            node.status.images = Default::default();
            node.status.conditions.clear();
            if let Some(drivers) = &drivers {
                let copy = CsiNode {
                    metadata: crate::k8s::Meta { name: name.clone(), ..drivers.metadata.clone() },
                    ..drivers.clone()
                };
                self.cluster.apply(Object::CSINode(Box::new(copy)));
            }
            for slice in &devices {
                self.cluster.apply(Object::ResourceSlice(Box::new(slice_for(slice, &name))));
            }
            self.cluster.nodes.append(node);
            self.start_daemons(&name, &daemons);
        }
    }

    /// Applies a Node of a manifest.
    pub(super) fn put_node(&mut self, node: Node) {
        let name = node.metadata.name.clone();
        let is_new = self.cluster.nodes.named(&name).is_none();
        self.cluster.apply(Object::Node(Box::new(node)));
        if let Some(node) = self.cluster.nodes.named(&name).filter(|_| is_new) {
            let daemons = self.daemons_for(node);
            self.start_daemons(&name, &daemons);
        }
        self.queue.forget_positions(&self.cluster);
        self.evict_for_taints(&name);
    }

    /// A NoExecute taint drives off the pods that do not tolerate it, whatever their budgets.
    fn evict_for_taints(&mut self, name: &str) {
        let Some(node) = self.cluster.nodes.named(name).cloned() else { return };
        let evicts = |taint: &&Taint| taint.effect == "NoExecute" && taint.purpose() == TaintPurpose::Deliberate;
        let taints: Vec<_> = node.object.spec.taints.iter().filter(evicts).collect();
        for pod in node.pods.iter().filter(|pod| pod.deletion_timestamp.is_none()) {
            if taints.iter().all(|taint| pod.shared.spec.tolerates(taint)) {
                continue;
            }
            if pod.shared.is_daemon {
                self.remove_at_once(&pod.key());
            } else {
                self.terminate(pod, Departure::Lost);
            }
        }
    }

    pub(super) fn resize_node(&mut self, name: &str, sizes: &[Size]) {
        self.change_node(name, |node| resize(node, sizes));
    }

    pub fn set_cordon(&mut self, name: &str, is_cordoned: bool) {
        self.change_node(name, |node| {
            node.spec.unschedulable = is_cordoned;
            node.spec.taints.retain(|taint| taint.key != CORDON_TAINT);
            node.spec.taints.extend(is_cordoned.then(|| Taint::no_schedule(CORDON_TAINT)));
        });
    }

    pub(super) fn change_node(&mut self, name: &str, change: impl FnOnce(&mut Node)) {
        let Some(mut node) = self.cluster.nodes.named(name).map(|node| Node::clone(&node.object)) else { return };
        change(&mut node);
        self.cluster.apply(Object::Node(Box::new(node)));
        self.queue.note_room(self.cluster.nodes.named(name));
    }

    /// The DaemonSet and static pods of a new node like this one. A DaemonSet that is being rolled out makes its own.
    fn daemons_for(&self, node: &NodeInfo) -> Vec<Arc<SharedPodInfo>> {
        let is_selected = |pod: &SharedPodInfo| !pod.is_daemon || pod.spec.selects(node.labels(), &node.name);
        let own = node.pods.iter().filter(|pod| belongs_to_node(&self.cluster, &pod.shared));
        let present = own.filter(|pod| pod.deletion_timestamp.is_none() && is_selected(&pod.shared));
        let mut daemons: Vec<_> = present.map(|pod| Arc::clone(&pod.shared)).collect();
        daemons.extend(absent_daemons(&self.cluster, node));
        let rolling = self.controllers.keys().filter(|owner| owner.known_kind() == Some(Kind::DaemonSet));
        rolling.for_each(|owner| daemons.retain(|pod| !is_of(pod, &owner.key)));
        daemons
    }

    fn start_daemons(&mut self, node: &Str, daemons: &[Arc<SharedPodInfo>]) {
        for shared in daemons {
            let has_room =
                |node: &NodeInfo| shared.requests.iter().all(|(resource, amount)| amount <= node.free(&resource));
            if self.cluster.nodes.named(node).is_some_and(has_room) {
                let name = unique_name(shared.owner.as_ref().map_or("static", |owner| &owner.name), self.next_serial());
                let pod = PodInfo::new(&Pod::default(), Arc::clone(shared));
                self.cluster.place(Arc::new(PodInfo {
                    name,
                    node: node.clone(),
                    is_ready: true,
                    is_nominee: false,
                    ..pod
                }));
            }
        }
        self.queue.note_room(self.cluster.nodes.named(node));
    }
}

/// The node with the pods that DaemonSets would start on a new one like it, and have not on this one.
pub fn with_all_daemons(cluster: &Cluster, node: &NodeInfo) -> NodeInfo {
    absent_daemons(cluster, node).into_iter().fold(node.clone(), |node, shared| {
        let has_room = shared.requests.iter().all(|(resource, amount)| amount <= node.room(&resource));
        if has_room { node.with([Arc::new(PodInfo::new(&Pod::default(), shared))]) } else { node }
    })
}

/// The DaemonSets of network and storage plugins that could make no pod for a new node.
pub fn refused_plugins(cluster: &Cluster) -> Vec<Owner> {
    let mut refused = Vec::new();
    for set in cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| NodePlugin::of(set).is_some()) {
        let owner = Owner::of_kind(Kind::DaemonSet, set.metadata.key());
        if set.status.ready_replicas > 0 && cluster.admit(&mut from_template(&owner, set)).is_err() {
            refused.push(owner);
        }
    }
    refused
}

/// Of the DaemonSets that select the node and have no pod there, as for lack of room.
fn absent_daemons(cluster: &Cluster, node: &NodeInfo) -> Vec<Arc<SharedPodInfo>> {
    let is_present =
        |set: &Key| node.pods.iter().any(|pod| pod.deletion_timestamp.is_none() && is_of(&pod.shared, set));
    let template = LazyCell::new(|| node.template_node());
    let absent = cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| !is_present(&set.metadata.key()));
    let pods = absent.filter_map(|set| {
        let mut pod = from_template(&Owner::of_kind(Kind::DaemonSet, set.metadata.key()), set);
        let is_started = template.should_run_daemon(&pod.spec) && cluster.admit(&mut pod).is_ok();
        is_started.then(|| cluster.placed.intern(SharedPodInfo::of(&pod, cluster.version)))
    });
    pods.collect()
}

fn is_of(pod: &SharedPodInfo, daemon_set: &Key) -> bool {
    pod.is_daemon
        && pod.namespace == daemon_set.namespace
        && pod.owner.as_ref().is_some_and(|own| own.name == daemon_set.name)
}

/// The same devices on another node, in a pool of that node's own.
fn slice_for(slice: &ResourceSlice, node: &Str) -> ResourceSlice {
    let mut copy = slice.clone();
    copy.metadata.name = format_smolstr!("{}{node}", slice.metadata.name);
    copy.spec.pool.name = format_smolstr!("{}{node}", slice.spec.pool.name);
    if !copy.spec.node_name.is_empty() {
        copy.spec.node_name = node.clone();
    }
    copy
}

fn resize(node: &mut Node, sizes: &[Size]) {
    for Size { resource, allocatable, .. } in sizes {
        node.status.allocatable.insert(resource.name().into(), resource.quantity(*allocatable));
    }
}

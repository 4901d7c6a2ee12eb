//! The scheduler's default filters, one file per plugin.
//!
//! Each is prepared once for a pod and then checks a node cheaply, without formatting or allocating. Unlike the
//! scheduler, which stops at a node's first failure, [`Filters::filter`] reports every blocker.

mod blocker;
mod claims;
mod in_tree;
mod plugins;
mod preemption;
mod signature;
mod steps;
mod volume_match;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::{
    blocker::*,
    claims::{Binding, Claims},
    plugins::dynamic_resources::resource_claim_name,
    plugins::inter_pod_affinity::TermScope,
    plugins::node_affinity::NodeAffinity,
    plugins::pod_topology_spread::Spread,
    plugins::volume_binding::is_reachable,
    preemption::Preemption,
    signature::PodSignature,
    steps::Steps,
    volume_match::Mismatch,
};
use self::{
    plugins::dynamic_resources::DynamicResources,
    plugins::inter_pod_affinity::InterPodAffinity,
    plugins::node_ports::NodePorts,
    plugins::node_resources_fit::NodeResourcesFit,
    plugins::node_volume_limits::NodeVolumeLimits,
    plugins::volume_binding::VolumeBinding,
    plugins::volume_restrictions::VolumeRestrictions,
    plugins::volume_zone::VolumeZone,
    plugins::{node_unschedulable, taint_toleration},
};
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo, Resources},
    k8s::{AllocatedDevice, PersistentVolume, Pod, Str},
};

pub struct Filters<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub claims: Claims<'a>,
    pub node_affinity: NodeAffinity,
    pub spread: Spread<'a>,
    /// What blocks the pod whatever the node.
    pub rejections: Vec<Blocker>,
    is_cordon_tolerated: bool,
    ports: NodePorts,
    resources: NodeResourcesFit,
    restrictions: VolumeRestrictions<'a>,
    volume_limits: NodeVolumeLimits<'a>,
    binding: VolumeBinding<'a>,
    zone: VolumeZone<'a>,
    inter_pod: InterPodAffinity<'a>,
    devices: DynamicResources<'a>,
    /// By the position of their node: the nominated pods that this pod must leave room for.
    nominees: HashMap<usize, Vec<Arc<PodInfo>>>,
}

/// What a pod takes for itself when it is placed on a node.
pub struct Reservations<'a> {
    /// By claim. A claim without a volume gets a new one.
    pub volumes: Vec<(Str, Option<&'a PersistentVolume>)>,
    pub devices: Vec<(Str, AllocatedDevice)>,
}

impl<'a> Filters<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let mut rejections = Vec::new();
        let claims = Claims::resolve(cluster, pod, &mut rejections);
        let node_affinity = NodeAffinity::pre_filter(&pod.spec);
        Self {
            is_cordon_tolerated: node_unschedulable::is_tolerated(&pod.spec),
            ports: NodePorts::pre_filter(cluster, &pod.spec),
            resources: NodeResourcesFit::pre_filter(cluster, &pod.spec),
            restrictions: VolumeRestrictions::pre_filter(cluster, pod, &claims),
            volume_limits: NodeVolumeLimits::pre_filter(cluster, pod),
            binding: VolumeBinding::pre_filter(cluster, pod, &claims),
            zone: VolumeZone::pre_filter(&claims),
            spread: Spread::pre_filter(cluster, pod, &node_affinity),
            inter_pod: InterPodAffinity::pre_filter(cluster, pod, &mut rejections),
            devices: DynamicResources::pre_filter(cluster, pod, &mut rejections),
            nominees: nominees(cluster, pod),
            cluster,
            pod,
            claims,
            node_affinity,
            rejections,
        }
    }

    pub fn requests(&self) -> &Resources {
        &self.resources.requests
    }

    /// Replaces the contents of `blockers` with everything that keeps the pod off the node, in the scheduler's order.
    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        blockers.clear();
        blockers.extend_from_slice(&self.rejections);
        let Some(crowded) = self.with_nominees(node) else { return self.run(node, blockers) };
        // A nominee may never arrive, so the pod must fit both with it and without.
        self.run(&crowded, blockers);
        let mut alone = Vec::new();
        self.run(node, &mut alone);
        alone.retain(|blocker| blockers.iter().all(|known| known.reason() != blocker.reason()));
        blockers.append(&mut alone);
    }

    pub fn blockers_on(&self, node: &NodeInfo) -> Vec<Blocker> {
        let mut blockers = Vec::new();
        self.filter(node, &mut blockers);
        blockers
    }

    pub fn fits(&self, node: &NodeInfo) -> bool {
        self.blockers_on(node).is_empty()
    }

    /// The node as the scheduler sees it for this pod, if pods are nominated to it.
    pub fn with_nominees(&self, node: &NodeInfo) -> Option<NodeInfo> {
        let nominees = self.nominees.get(&node.position()).filter(|_| !node.is_new())?;
        Some(node.with(nominees.iter().cloned()))
    }

    /// The node names that the scheduler confines its search to, if it does.
    pub fn narrowed_to(&self) -> Option<&[Str]> {
        self.node_affinity.named_nodes.as_deref().or(self.binding.named_nodes.as_deref())
    }

    /// Takes in a pod that was placed after the filters were prepared, as the scheduler's `AddPod` does. The plugins
    /// for volumes and devices do not follow, so a pod that has claims needs its filters prepared again.
    pub fn add_pod(&mut self, placed: &Arc<PodInfo>, node: &NodeInfo) {
        self.spread.add_pod(placed, node);
        self.inter_pod.add_pod(placed, node);
    }

    pub fn reservations(&self, node: &NodeInfo) -> Reservations<'a> {
        Reservations { volumes: self.binding.chosen_volumes(node), devices: self.devices.chosen_devices(node) }
    }

    fn run(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        node_unschedulable::filter(self.is_cordon_tolerated, node, blockers);
        taint_toleration::filter(&self.pod.spec, node, blockers);
        self.node_affinity.filter(node, blockers);
        self.ports.filter(node, blockers);
        self.resources.filter(node, blockers);
        self.restrictions.filter(node, blockers);
        self.volume_limits.filter(node, blockers);
        self.binding.filter(node, blockers);
        self.zone.filter(node, blockers);
        self.spread.filter(node, &self.node_affinity, blockers);
        self.inter_pod.filter(node, blockers);
        self.devices.filter(node, blockers);
    }
}

fn nominees(cluster: &Cluster, pod: &Pod) -> HashMap<usize, Vec<Arc<PodInfo>>> {
    let mut nominees: HashMap<_, Vec<_>> = HashMap::default();
    let own = pod.metadata.key();
    for other in cluster.waiting.nominated().filter(|key| **key != own).filter_map(|key| cluster.waiting.get(key)) {
        if other.spec.priority() >= pod.spec.priority()
            && let Some(node) = cluster.nodes.named(&other.status.nominated_node_name)
        {
            nominees.entry(node.position()).or_default().push(PodInfo::detached(other, cluster.version));
        }
    }
    nominees
}

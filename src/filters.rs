//! The scheduler's default filters, one file per plugin.
//!
//! Each is prepared once for a pod and then checks a node cheaply, without formatting or allocating. Unlike the
//! scheduler, which stops at a node's first failure, [`Filters::check`] reports every blocker.

mod blocker;
mod claims;
mod dynamic_resources;
mod in_tree;
mod inter_pod_affinity;
mod node_affinity;
mod node_ports;
mod node_resources_fit;
mod node_unschedulable;
mod node_volume_limits;
mod pod_topology_spread;
mod preemption;
mod taint_toleration;
mod volume_binding;
mod volume_match;
mod volume_restrictions;
mod volume_zone;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::{
    blocker::*,
    claims::{Binding, Claims},
    dynamic_resources::device_claim_name,
    inter_pod_affinity::TermScope,
    node_affinity::NodeAffinity,
    pod_topology_spread::Spread,
    preemption::Preemption,
    volume_binding::is_reachable,
    volume_match::Mismatch,
};
use self::{
    dynamic_resources::DynamicResources, inter_pod_affinity::InterPodAffinity, node_ports::NodePorts,
    node_resources_fit::NodeResourcesFit, node_volume_limits::NodeVolumeLimits, volume_binding::VolumeBinding,
    volume_restrictions::VolumeRestrictions, volume_zone::VolumeZone,
};
use crate::{
    cluster::{Cluster, Placed, Resources, Site},
    objects::{AllocatedDevice, PersistentVolume, Pod, Str},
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
    nominees: HashMap<usize, Vec<Arc<Placed>>>,
}

/// What a pod takes for itself when it is placed on a node.
pub struct Reservations<'a> {
    /// By claim. A claim without a volume gets a new one.
    pub volumes: Vec<(Str, Option<&'a PersistentVolume>)>,
    pub devices: Vec<(Str, AllocatedDevice)>,
}

impl<'a> Filters<'a> {
    pub fn prepare(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let mut rejections = Vec::new();
        let claims = Claims::resolve(cluster, pod, &mut rejections);
        let node_affinity = NodeAffinity::prepare(&pod.spec);
        Self {
            is_cordon_tolerated: node_unschedulable::is_tolerated(&pod.spec),
            ports: NodePorts::prepare(cluster, &pod.spec),
            resources: NodeResourcesFit::prepare(cluster, &pod.spec),
            restrictions: VolumeRestrictions::prepare(cluster, pod, &claims),
            volume_limits: NodeVolumeLimits::prepare(cluster, pod),
            binding: VolumeBinding::prepare(cluster, pod, &claims),
            zone: VolumeZone::prepare(&claims),
            spread: Spread::prepare(cluster, pod, &node_affinity),
            inter_pod: InterPodAffinity::prepare(cluster, pod, &mut rejections),
            devices: DynamicResources::prepare(cluster, pod, &mut rejections),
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

    /// Replaces the contents of `blockers` with everything that keeps the pod off the site, in the scheduler's order.
    pub fn check(&self, site: &Site, blockers: &mut Vec<Blocker>) {
        blockers.clear();
        blockers.extend_from_slice(&self.rejections);
        let Some(crowded) = self.with_nominees(site) else { return self.run(site, blockers) };
        // A nominee may never arrive, so the pod must fit both with it and without.
        self.run(&crowded, blockers);
        let mut alone = Vec::new();
        self.run(site, &mut alone);
        alone.retain(|blocker| blockers.iter().all(|known| known.reason() != blocker.reason()));
        blockers.append(&mut alone);
    }

    pub fn blockers_on(&self, site: &Site) -> Vec<Blocker> {
        let mut blockers = Vec::new();
        self.check(site, &mut blockers);
        blockers
    }

    pub fn fits(&self, site: &Site) -> bool {
        self.blockers_on(site).is_empty()
    }

    /// The site as the scheduler sees it for this pod, if pods are nominated to it.
    pub fn with_nominees(&self, site: &Site) -> Option<Site> {
        let nominees = self.nominees.get(&site.position()).filter(|_| !site.is_new())?;
        Some(site.with(nominees.iter().cloned()))
    }

    /// The node names that the scheduler confines its search to, if it does.
    pub fn narrowed_to(&self) -> Option<&[Str]> {
        self.node_affinity.named_nodes.as_deref().or(self.binding.named_nodes.as_deref())
    }

    pub fn reservations(&self, site: &Site) -> Reservations<'a> {
        Reservations { volumes: self.binding.chosen_volumes(site), devices: self.devices.chosen_devices(site) }
    }

    fn run(&self, site: &Site, blockers: &mut Vec<Blocker>) {
        node_unschedulable::check(self.is_cordon_tolerated, site, blockers);
        taint_toleration::check(&self.pod.spec, site, blockers);
        self.node_affinity.check(site, blockers);
        self.ports.check(site, blockers);
        self.resources.check(site, blockers);
        self.restrictions.check(site, blockers);
        self.volume_limits.check(site, blockers);
        self.binding.check(site, blockers);
        self.zone.check(site, blockers);
        self.spread.check(site, &self.node_affinity, blockers);
        self.inter_pod.check(site, blockers);
        self.devices.check(site, blockers);
    }
}

fn nominees(cluster: &Cluster, pod: &Pod) -> HashMap<usize, Vec<Arc<Placed>>> {
    let mut nominees: HashMap<_, Vec<_>> = HashMap::default();
    let own = pod.metadata.key();
    for other in cluster.nominated.iter().filter(|key| **key != own).filter_map(|key| cluster.waiting.get(key)) {
        if other.spec.rank() >= pod.spec.rank()
            && let Some(site) = cluster.sites.named(&other.status.nominated_node_name)
        {
            nominees.entry(site.position()).or_default().push(Placed::detached(other, cluster.version));
        }
    }
    nominees
}

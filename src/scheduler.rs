//! The scheduler's filters, as the pod's profile has them, one file per plugin.
//!
//! Each is prepared once for a pod and then checks a node cheaply, without formatting or allocating. Unlike the
//! scheduler, which stops at a node's first failure, [`Filters::filter`] reports every blocker.

mod blocker;
mod budget;
mod claims;
mod device_problem;
mod in_tree;
mod label_index;
mod node_local;
mod nominees;
mod plugins;
mod preemption;
mod signature;
mod steps;
#[cfg(test)]
mod tests;
mod uncertainty;
mod volume_match;

use std::sync::Arc;

pub use self::{
    blocker::*,
    budget::PodRule,
    claims::{Binding, Claim, Claims},
    device_problem::*,
    in_tree::Migration,
    node_local::NodeLocal,
    nominees::is_being_bound,
    plugins::dynamic_resources::{Awaited, awaited_device, resource_claim_name},
    plugins::inter_pod_affinity::TermScope,
    plugins::node_affinity::NodeAffinity,
    plugins::pod_topology_spread::Spread,
    plugins::volume_binding::is_reachable,
    preemption::Preemption,
    signature::PodSignature,
    steps::Steps,
    uncertainty::*,
    volume_match::Mismatch,
};
use self::{
    budget::Budget,
    node_local::LocalPlugins,
    nominees::Nominees,
    plugins::{
        dynamic_resources::DynamicResources, inter_pod_affinity::InterPodAffinity,
        node_volume_limits::NodeVolumeLimits, pod_topology_spread::NodeChoice, volume_binding::VolumeBinding,
        volume_restrictions::VolumeRestrictions, volume_zone::VolumeZone,
    },
};
pub use crate::cluster::Plugin;
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo, Profile, Resources},
    k8s::{NodeAllocatableClaimStatus, PersistentVolume, Pod, PodSpec, ResourceClaim, Str},
};

pub struct Filters<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub profile: &'a Profile,
    pub claims: Claims<'a>,
    pub node_affinity: NodeAffinity,
    pub spread: Spread<'a>,
    /// What blocks the pod whatever the node.
    pub rejections: Vec<Blocker>,
    /// The profile's, without those whose PreFilter found nothing to check.
    plugins: Vec<Plugin>,
    local: LocalPlugins,
    restrictions: VolumeRestrictions<'a>,
    volume_limits: NodeVolumeLimits<'a>,
    binding: VolumeBinding<'a>,
    zone: VolumeZone<'a>,
    inter_pod: InterPodAffinity<'a>,
    devices: DynamicResources<'a>,
    nominees: Nominees,
    /// Whether a plugin whose filter is off still confines the search in its PreFilter.
    narrows_without_filter: bool,
    steps_per_node: usize,
}

/// What a pod takes for itself when it is placed on a node.
pub struct Reservations<'a> {
    /// By claim. A claim without a volume gets a new one.
    pub volumes: Vec<(Str, Option<&'a PersistentVolume>)>,
    /// As they are to be stored: allocated, and reserved for the pod. One may be new, for its extended resources.
    pub resource_claims: Vec<ResourceClaim>,
    /// For the pod's status: what its devices take of the node's own resources.
    pub node_allocatable: Vec<NodeAllocatableClaimStatus>,
}

impl<'a> Filters<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let (profile, budget, mut rejections) = (cluster.profiles.of(&pod.spec), Budget::default(), Vec::new());
        let claims = Claims::resolve(cluster, pod, &budget, &mut rejections);
        let node_affinity = NodeAffinity::within(&budget, cluster.nodes.len(), &pod.spec);
        let local = LocalPlugins::pre_filter(cluster, pod, &budget);
        let choice = NodeChoice { affinity: &node_affinity, tolerations: &local.tolerations };
        let spread = match profile.filters_by(Plugin::PodTopologySpread) {
            true => Spread::pre_filter(cluster, pod, choice, &budget, &mut rejections),
            false => Spread::none(cluster, pod),
        };
        let inter_pod = match profile.filters_by(Plugin::InterPodAffinity) {
            true => InterPodAffinity::pre_filter(cluster, pod, &budget, &mut rejections),
            false => InterPodAffinity::none(cluster, pod),
        };
        let devices = DynamicResources::pre_filter(cluster, pod, &local.resources.requests, &mut rejections);
        let steps_per_node = budget.steps_per_node() + devices.steps_per_node();
        rejections.extend(budget.left_out());
        let narrows = |plugin| profile.pre_filters_by(plugin) && !profile.filters_by(plugin);
        let restrictions = VolumeRestrictions::pre_filter(cluster, pod, &claims);
        let volume_limits = NodeVolumeLimits::pre_filter(cluster, pod, &claims);
        let (binding, zone) = (VolumeBinding::pre_filter(cluster, pod, &claims), VolumeZone::pre_filter(&claims));
        let is_skipped = |plugin: &Plugin| match plugin {
            Plugin::VolumeRestrictions => restrictions.is_skipped(),
            Plugin::NodeVolumeLimits => volume_limits.is_skipped(),
            Plugin::VolumeBinding => binding.is_skipped(),
            Plugin::VolumeZone => zone.is_skipped(),
            Plugin::PodTopologySpread => spread.is_skipped(),
            Plugin::DynamicResources => devices.is_skipped(),
            other => local.is_skipped(*other, &node_affinity),
        };
        Self {
            plugins: profile.filters.iter().copied().filter(|plugin| !is_skipped(plugin)).collect(),
            restrictions,
            volume_limits,
            binding,
            zone,
            nominees: Nominees::of(cluster, pod),
            narrows_without_filter: narrows(Plugin::NodeAffinity) || narrows(Plugin::VolumeBinding),
            cluster,
            pod,
            profile,
            claims,
            node_affinity,
            spread,
            rejections,
            local,
            inter_pod,
            devices,
            steps_per_node,
        }
    }

    pub fn requests(&self) -> &Resources {
        &self.local.resources.requests
    }

    /// About how many [`Steps`] it takes to check one node for this pod.
    pub fn cost(&self) -> usize {
        self.steps_per_node
    }

    /// About how many [`Steps`] it took to prepare them.
    pub fn cost_to_prepare(&self) -> usize {
        let (spec, cluster) = (&self.pod.spec, self.cluster);
        let averse = |spec: &PodSpec| spec.affinity.pod_anti_affinity.required.len();
        let own = spec.topology_spread_constraints.len() + spec.affinity.pod_affinity.required.len() + averse(spec);
        let repelling = cluster.placed.repelling(&self.pod.metadata.namespace);
        let of_placed: usize = repelling.map(|(shared, _)| averse(&shared.spec)).sum();
        100 + own * cluster.nodes.len() / 12 + of_placed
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
        Some(node.with(self.nominees.on(node)?.iter().cloned()))
    }

    /// The node names that the scheduler confines its search to, if it does.
    pub fn narrowed_to(&self) -> Option<&[Str]> {
        let by_affinity = self.node_affinity.named_nodes.as_deref();
        let by_volumes =
            self.binding.named_nodes.as_deref().filter(|_| self.profile.pre_filters_by(Plugin::VolumeBinding));
        by_affinity.filter(|_| self.profile.pre_filters_by(Plugin::NodeAffinity)).or(by_volumes)
    }

    /// Takes in a pod that was placed after the filters were prepared, as the scheduler's `AddPod` does. The plugins
    /// for volumes and devices do not follow, so a pod that has claims needs its filters prepared again.
    pub fn add_pod(&mut self, placed: &Arc<PodInfo>, node: &NodeInfo) {
        self.spread.add_pod(placed, node);
        self.inter_pod.add_pod(placed, node);
        self.nominees.forget(placed);
    }

    pub fn reservations(&self, node: &NodeInfo) -> Reservations<'a> {
        let (resource_claims, node_allocatable) = self.devices.reserve(node);
        Reservations { volumes: self.binding.chosen_volumes(node), resource_claims, node_allocatable }
    }

    fn run(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        if self.narrows_without_filter {
            blockers.extend(self.outside_search(node));
        }
        let choice = NodeChoice { affinity: &self.node_affinity, tolerations: &self.local.tolerations };
        for plugin in &self.plugins {
            match plugin {
                Plugin::VolumeRestrictions => self.restrictions.filter(node, blockers),
                Plugin::NodeVolumeLimits => self.volume_limits.filter(node, blockers),
                Plugin::VolumeBinding => self.binding.filter(node, blockers),
                Plugin::VolumeZone => self.zone.filter(node, blockers),
                Plugin::PodTopologySpread => self.spread.filter(node, choice, blockers),
                Plugin::InterPodAffinity => self.inter_pod.filter(node, blockers),
                Plugin::DynamicResources => self.devices.filter(node, blockers),
                local => self.local.filter(*local, &self.node_affinity, node, blockers),
            }
        }
        if let Some(pod) = self.cluster.placed.unreadable_on(&node.name) {
            blockers.push(Blocker::Unknown(Plugin::NodeResourcesFit, Uncertainty::UnreadablePod(Arc::clone(pod))));
        }
    }

    fn outside_search(&self, node: &NodeInfo) -> Option<Blocker> {
        let only_narrows = |plugin| self.profile.pre_filters_by(plugin) && !self.profile.filters_by(plugin);
        let names = self.node_affinity.named_nodes.as_ref().filter(|_| only_narrows(Plugin::NodeAffinity));
        let unnamed = names.filter(|names| !names.contains(&node.name));
        let by_affinity = unnamed.map(|_| Blocker::Selector(self.node_affinity.unmet(node).flatten()));
        by_affinity.or_else(|| self.binding.narrow(node).filter(|_| only_narrows(Plugin::VolumeBinding)))
    }
}

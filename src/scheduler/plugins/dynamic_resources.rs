//! DynamicResources: the pod's device claims must exist, and be allocated on the node or allocatable there.

mod allocator;
mod binding;
mod capacity;
mod constraints;
mod extended;
mod inventory;
mod node_resources;
mod pools;
mod reserve;
mod search;
mod selectors;
mod ways;

use itertools::Itertools;

use self::{allocator::Allocator, extended::Extended};
pub use self::{
    binding::{Awaited, awaited_device},
    extended::{DeviceBacked, left_over_claim},
};
use crate::{
    cluster::{Cluster, Field, NodeInfo, Resources},
    k8s::{Key, Kind, Pod, PodResourceClaim, ResourceClaim, ResourceSliceSpec, Str},
    scheduler::{Blocker, DeviceProblem, NodeFeature, Plugin, Uncertainty, budget::MOST_BLOCKERS},
};

/// About the work of one search among a node's devices.
const STEPS_PER_SEARCH: usize = 16;

pub struct DynamicResources<'a> {
    pod: &'a Pod,
    allocated: Vec<&'a ResourceClaim>,
    /// For the claims that are not allocated yet and the extended resources, if there are any.
    allocator: Option<Allocator<'a>>,
    /// The scheduler gives these node by node, though they are the same on all.
    everywhere: Vec<Blocker>,
}

/// The ResourceClaim behind an entry of the pod. `None` until a template's claim is made; empty if none is needed.
pub fn resource_claim_name<'p>(pod: &'p Pod, entry: &'p PodResourceClaim) -> Option<&'p Str> {
    let made = || pod.status.resource_claim_statuses.iter().find(|status| status.name == entry.name);
    let named = if entry.resource_claim_name.is_empty() { made()? } else { entry };
    Some(&named.resource_claim_name)
}

impl<'a> DynamicResources<'a> {
    /// Adds to `rejections` each claim that keeps the pod off every node.
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, requests: &Resources, rejections: &mut Vec<Blocker>) -> Self {
        let mut plugin = Self { pod, allocated: Vec::new(), allocator: None, everywhere: Vec::new() };
        let (profile, entries) = (cluster.profiles.of(&pod.spec), &pod.spec.resource_claims);
        if let Some(entry) = entries.get(allocator::MAX_REQUESTS) {
            rejections.push(unknown(Uncertainty::SearchTooLong { claim: entry.name.clone() }));
            return plugin;
        }
        let (claims, faults): (Vec<_>, Vec<_>) =
            entries.iter().map(|entry| resolve(cluster, pod, entry)).partition_result();
        let is_noticed = |fault: &Blocker| {
            let is_about_class = matches!(fault, Blocker::Devices { problem: DeviceProblem::ClassMissing { .. }, .. });
            profile.pre_filters_by(Plugin::DynamicResources) || (profile.awaits_device_claims && !is_about_class)
        };
        rejections.extend(faults.into_iter().filter(is_noticed).take(MOST_BLOCKERS));
        if !profile.filters_by(Plugin::DynamicResources) {
            return plugin;
        }
        let claims = claims.into_iter().flatten().unique_by(|claim| &claim.metadata.name);
        let (allocated, wanting): (Vec<_>, Vec<_>) = claims.partition(|claim| claim.status.allocation.is_some());
        plugin.everywhere.extend(allocated.iter().filter_map(|claim| binding::failure(cluster, pod, claim)));
        plugin.allocated = allocated;

        let extended = Extended::of(cluster, pod, requests);
        if let Some(claim) = left_over_claim(cluster, pod).filter(|_| !extended.is_empty()) {
            plugin.everywhere.push(refusal(claim, DeviceProblem::LeftOver));
        } else if let Some(uncertainty) = wanting.first().and_then(|_| slices_uncertainty(cluster, pod, &wanting)) {
            rejections.push(unknown(uncertainty));
        } else if !(wanting.is_empty() && extended.is_empty()) {
            plugin.allocator = Some(Allocator::new(cluster, pod, wanting, extended));
        }
        plugin
    }

    pub fn steps_per_node(&self) -> usize {
        self.allocator.as_ref().map_or(0, |_| STEPS_PER_SEARCH)
    }

    pub fn is_skipped(&self) -> bool {
        self.allocator.is_none() && self.everywhere.is_empty() && self.allocated.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        match self.allocator.as_ref().map(|allocator| allocator.allocate(node)) {
            Some(Ok(allocation)) => {
                let skips_operations = allocation.picks.iter().any(|pick| !pick.slice.skip_node_operations.is_empty());
                let feature = NodeFeature::OptionalNodeOperations;
                blockers.extend(
                    (skips_operations && !feature.is_declared_by(node)).then_some(Blocker::FeatureUndeclared(feature)),
                );
                node_resources::filter(self.pod, &allocation, node, blockers);
            }
            Some(Err(blocker)) => blockers.push(blocker),
            None => {}
        }
        blockers.extend_from_slice(&self.everywhere);
        for claim in &self.allocated {
            let reach = claim.status.allocation.as_ref().and_then(|allocation| allocation.node_selector.as_ref());
            if reach.is_some_and(|selector| !selector.matches(node.labels(), Some(&node.name))) {
                blockers.push(refusal(&claim.metadata.name, DeviceProblem::AllocatedElsewhere));
            }
        }
    }
}

/// What hides which devices can be had.
fn slices_uncertainty(cluster: &Cluster, pod: &Pod, claims: &[&ResourceClaim]) -> Option<Uncertainty> {
    let is_cut_short = || {
        let has_newer = |slice: &ResourceSliceSpec| {
            slice.per_device_node_selection || slice.devices.iter().any(|device| device.uses_newer_features())
        };
        let mut asks =
            claims.iter().flat_map(|claim| &claim.spec.devices.requests).flat_map(|each| each.alternatives());
        asks.any(|ask| ask.capacity.is_some()) || cluster.resource_slices.iter().any(|slice| has_newer(&slice.spec))
    };
    let rules = || {
        Uncertainty::of_incidental(cluster, Kind::DeviceTaintRule).filter(|_| cluster.version.has_device_taint_rules())
    };
    Uncertainty::of_needed(cluster, pod, Kind::ResourceSlice, "cannot allocate all claims").or_else(rules).or_else(
        || (!cluster.coverage.knows(Field::DeviceCapacity) && is_cut_short()).then_some(Uncertainty::OldSnapshot),
    )
}

fn resolve<'a>(
    cluster: &'a Cluster,
    pod: &Pod,
    entry: &PodResourceClaim,
) -> Result<Option<&'a ResourceClaim>, Blocker> {
    let absent = |kind, proof, claim, problem| match Uncertainty::of_needed(cluster, pod, kind, proof) {
        Some(uncertainty) => Err(unknown(uncertainty)),
        None => Err(refusal(claim, problem)),
    };
    let Some(name) = resource_claim_name(pod, entry) else {
        let template = entry.resource_claim_template_name.clone();
        return Err(refusal(&entry.name, DeviceProblem::NotCreated { template }));
    };
    if name.is_empty() {
        return Ok(None);
    }
    let Some(claim) = cluster.resource_claims.get(&Key::new(&pod.metadata.namespace, name)) else {
        return absent(Kind::ResourceClaim, "could not find ResourceClaim", name, DeviceProblem::Missing);
    };
    if claim.metadata.is_terminating() {
        return Err(refusal(name, DeviceProblem::Deleting));
    }
    if entry.resource_claim_name.is_empty() && !pod.is_hypothetical() && !claim.metadata.is_controlled_by(&pod.metadata)
    {
        return Err(refusal(name, DeviceProblem::NotOwned));
    }
    let requests = claim.spec.devices.requests.iter().filter(|_| claim.status.allocation.is_none());
    let mut classes = requests.flat_map(|request| request.alternatives()).map(|ask| &ask.device_class_name);
    match classes.find(|class| cluster.device_classes.named(class).is_none()) {
        Some(class) => {
            absent(Kind::DeviceClass, "does not exist", name, DeviceProblem::ClassMissing { class: class.clone() })
        }
        None => Ok(Some(claim)),
    }
}

fn refusal(claim: &Str, problem: DeviceProblem) -> Blocker {
    Blocker::Devices { claim: claim.clone(), problem }
}

fn unknown(uncertainty: Uncertainty) -> Blocker {
    Blocker::Unknown(Plugin::DynamicResources, uncertainty)
}

//! DynamicResources: the pod's device claims must exist, and be allocated on the node or allocatable there.

mod allocator;
mod inventory;
mod selectors;

use self::{allocator::Allocator, inventory::Inventory};
use crate::scheduler::{Blocker, DeviceProblem, Plugin, Uncertainty};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{AllocatedDevice, Key, Kind, Pod, PodResourceClaim, ResourceClaim, Str},
};

pub struct DynamicResources<'a> {
    allocated: Vec<&'a ResourceClaim>,
    /// For the claims that are not allocated yet, if there are any.
    allocator: Option<Allocator<'a>>,
}

/// The ResourceClaim behind an entry of the pod. `None` until a template's claim is made; empty if none is needed.
pub fn resource_claim_name<'p>(pod: &'p Pod, entry: &'p PodResourceClaim) -> Option<&'p Str> {
    let made = || pod.status.resource_claim_statuses.iter().find(|status| status.name == entry.name);
    let named = if entry.resource_claim_name.is_empty() { made()? } else { entry };
    Some(&named.resource_claim_name)
}

impl<'a> DynamicResources<'a> {
    /// Adds to `rejections` each claim that keeps the pod off every node.
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, rejections: &mut Vec<Blocker>) -> Self {
        let (mut allocated, mut wanting) = (Vec::new(), Vec::new());
        for entry in &pod.spec.resource_claims {
            match resolve(cluster, pod, entry) {
                Ok(Some(claim)) if claim.status.allocation.is_some() => allocated.push(claim),
                Ok(claim) => wanting.extend(claim),
                Err(rejection) => rejections.push(rejection),
            }
        }
        let slices_uncertainty =
            || Uncertainty::of_needed(cluster, pod, Kind::ResourceSlice, "cannot allocate all claims");
        if let Some(uncertainty) = wanting.first().and_then(|_| slices_uncertainty()) {
            rejections.push(unknown(uncertainty));
            wanting.clear();
        }
        let allocator = (!wanting.is_empty()).then(|| Allocator::new(cluster, Inventory::new(cluster), wanting));
        Self { allocated, allocator }
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        blockers.extend(self.allocator.as_ref().and_then(|allocator| allocator.allocate(node).err()));
        for claim in &self.allocated {
            let reach = claim.status.allocation.as_ref().and_then(|allocation| allocation.node_selector.as_ref());
            if reach.is_some_and(|selector| !selector.matches(node.labels(), Some(&node.name))) {
                blockers.push(refusal(&claim.metadata.name, DeviceProblem::AllocatedElsewhere));
            }
        }
    }

    /// By claim.
    pub fn chosen_devices(&self, node: &NodeInfo) -> Vec<(Str, AllocatedDevice)> {
        self.allocator.as_ref().and_then(|allocator| allocator.allocate(node).ok()).unwrap_or_default()
    }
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

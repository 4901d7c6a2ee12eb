//! DynamicResources: the pod's device claims must exist, and be allocated on the node or allocatable there.

mod allocator;
mod inventory;
mod selectors;

use self::{allocator::Allocator, inventory::Inventory};
use super::{Blocker, DeviceProblem, Gap, Plugin};
use crate::{
    cluster::{Cluster, Site},
    objects::{AllocatedDevice, DeviceClaim, Key, Kind, Pod, PodResourceClaim, Str},
};

pub struct DynamicResources<'a> {
    allocated: Vec<&'a DeviceClaim>,
    /// For the claims that are not allocated yet, if there are any.
    allocator: Option<Allocator<'a>>,
}

/// The ResourceClaim behind an entry of the pod. `None` until a template's claim is made; empty if none is needed.
pub fn device_claim_name<'p>(pod: &'p Pod, entry: &'p PodResourceClaim) -> Option<&'p Str> {
    let made = || pod.status.resource_claim_statuses.iter().find(|status| status.name == entry.name);
    let named = if entry.resource_claim_name.is_empty() { made()? } else { entry };
    Some(&named.resource_claim_name)
}

impl<'a> DynamicResources<'a> {
    /// Adds to `rejections` each claim that keeps the pod off every node.
    pub fn prepare(cluster: &'a Cluster, pod: &'a Pod, rejections: &mut Vec<Blocker>) -> Self {
        let (mut allocated, mut wanting) = (Vec::new(), Vec::new());
        for entry in &pod.spec.resource_claims {
            match resolve(cluster, pod, entry) {
                Ok(Some(claim)) if claim.status.allocation.is_some() => allocated.push(claim),
                Ok(claim) => wanting.extend(claim),
                Err(rejection) => rejections.push(rejection),
            }
        }
        let slices_gap = || Gap::of_needed(cluster, pod, Kind::ResourceSlice, "cannot allocate all claims");
        if let Some(gap) = wanting.first().and_then(|_| slices_gap()) {
            rejections.push(unknown(gap));
            wanting.clear();
        }
        let allocator = (!wanting.is_empty()).then(|| Allocator::new(cluster, Inventory::new(cluster), wanting));
        Self { allocated, allocator }
    }

    pub fn check(&self, site: &Site, blockers: &mut Vec<Blocker>) {
        blockers.extend(self.allocator.as_ref().and_then(|allocator| allocator.allocate(site).err()));
        for claim in &self.allocated {
            let reach = claim.status.allocation.as_ref().and_then(|allocation| allocation.node_selector.as_ref());
            if reach.is_some_and(|selector| !selector.matches(site.labels(), Some(&site.name))) {
                blockers.push(refusal(&claim.metadata.name, DeviceProblem::AllocatedElsewhere));
            }
        }
    }

    /// By claim.
    pub fn chosen_devices(&self, site: &Site) -> Vec<(Str, AllocatedDevice)> {
        self.allocator.as_ref().and_then(|allocator| allocator.allocate(site).ok()).unwrap_or_default()
    }
}

fn resolve<'a>(cluster: &'a Cluster, pod: &Pod, entry: &PodResourceClaim) -> Result<Option<&'a DeviceClaim>, Blocker> {
    let absent = |kind, proof, claim, problem| match Gap::of_needed(cluster, pod, kind, proof) {
        Some(gap) => Err(unknown(gap)),
        None => Err(refusal(claim, problem)),
    };
    let Some(name) = device_claim_name(pod, entry) else {
        let template = entry.resource_claim_template_name.clone();
        return Err(refusal(&entry.name, DeviceProblem::NotCreated { template }));
    };
    if name.is_empty() {
        return Ok(None);
    }
    let Some(claim) = cluster.device_claims.get(&Key::new(&pod.metadata.namespace, name)) else {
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

fn unknown(gap: Gap) -> Blocker {
    Blocker::Unknown(Plugin::DynamicResources, gap)
}

//! Devices that take the node's own CPU or memory. The scheduler checks its first allocation, and tries no other.

use super::{
    allocator::{Allocation, Pick},
    refusal, resource_claim_name,
};
use crate::{
    cluster::{NodeInfo, Resource, requests_with_devices},
    k8s::{Container, NodeAllocatableClaimStatus, NodeResourceMapping, NodeResourceUse, Pod, PodSpec, Quantity, Str},
    scheduler::{Blocker, DeviceProblem, Shortage},
};

pub fn filter(pod: &Pod, allocation: &Allocation<'_>, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
    let statuses = statuses(pod, allocation);
    let Some(first) = statuses.first() else { return };
    if let Some(status) = statuses.iter().find(|status| status.containers.is_empty()) {
        return blockers.push(refusal(&status.resource_claim_name, DeviceProblem::Unreferenced));
    }
    if let Some(problem) = beyond_pod_level(&pod.spec, &statuses) {
        return blockers.push(refusal(&first.resource_claim_name, problem));
    }
    let requests = requests_with_devices(&pod.spec, &statuses);
    let own = requests
        .iter()
        .filter(|(resource, _)| resource.is_bytes() || !(resource.is_special() || resource.is_pod_slots()));
    blockers.extend(
        own.filter_map(|(resource, amount)| Shortage::on(node, &resource, amount)).map(Blocker::ResourceWithDevices),
    );
}

/// One for each claim whose devices take anything.
pub fn statuses(pod: &Pod, allocation: &Allocation<'_>) -> Vec<NodeAllocatableClaimStatus> {
    let status = |picks: &[Pick<'_>]| {
        let (mapping, overhead): (Vec<_>, Vec<_>) =
            (picks.iter().flat_map(mapped).collect(), picks.iter().flat_map(overhead).collect());
        let claim = &picks.first()?.claim;
        (!(mapping.is_empty() && overhead.is_empty())).then(|| NodeAllocatableClaimStatus {
            resource_claim_name: claim.clone(),
            containers: users(pod, claim),
            mapping,
            overhead,
            ..NodeAllocatableClaimStatus::default()
        })
    };
    allocation.picks.chunk_by(|a, b| a.claim == b.claim).filter_map(status).collect()
}

fn mapped(pick: &Pick<'_>) -> impl Iterator<Item = NodeResourceUse> {
    let newer =
        pick.device.node_allocatable_resources.iter().filter_map(|(name, each)| Some((name, each.mapping.as_ref()?)));
    let amount = |mapping: &NodeResourceMapping| {
        if mapping.capacity_key.is_empty() {
            return mapping.allocation_multiplier;
        }
        let consumed = *pick.share.get(&mapping.capacity_key)?;
        Some(mapping.allocation_multiplier.map_or(consumed, |multiplier| product(consumed, multiplier)))
    };
    pick.device.node_allocatable_resource_mappings.iter().chain(newer).filter_map(move |(name, mapping)| {
        Some(NodeResourceUse { name: name.clone(), quantity: amount(mapping)?, ..NodeResourceUse::default() })
    })
}

fn overhead(pick: &Pick<'_>) -> impl Iterator<Item = NodeResourceUse> {
    pick.device.node_allocatable_resources.iter().filter_map(|(name, each)| {
        let (per_pod, per_container) = each.overhead.as_ref().map(|each| (each.per_pod, each.per_container))?;
        Some(NodeResourceUse { name: name.clone(), per_pod, per_container, ..NodeResourceUse::default() })
    })
}

fn product(a: Quantity, b: Quantity) -> Quantity {
    let millis = (i128::from(a.millis()) * i128::from(b.millis()) + 999) / 1000;
    Quantity::from_millis(i64::try_from(millis).unwrap_or(i64::MAX))
}

/// The containers that name the claim. For extended resources, those that request any.
fn users(pod: &Pod, claim: &Str) -> Vec<Str> {
    let entries = pod.spec.resource_claims.iter().filter(|entry| resource_claim_name(pod, entry) == Some(claim));
    let entries: Vec<_> = entries.map(|entry| entry.name.as_str()).collect();
    let uses = |container: &&Container| match claim.is_empty() {
        true => container.resources.requests.keys().any(|name| name.contains('/')),
        false => container.resources.claims.iter().any(|named| entries.iter().any(|entry| named["name"] == *entry)),
    };
    pod.spec.all_containers().filter(uses).map(|container| container.name.clone()).collect()
}

fn beyond_pod_level(spec: &PodSpec, statuses: &[NodeAllocatableClaimStatus]) -> Option<DeviceProblem> {
    spec.resources.requests.iter().find_map(|(name, requested)| {
        let parts = PodSpec { resources: Default::default(), overhead: Default::default(), ..spec.clone() };
        let resource = Resource::named(name);
        let needed = resource.quantity(requests_with_devices(&parts, statuses).get(&resource));
        (needed > *requested).then(|| DeviceProblem::PodLevelTooSmall {
            resource: name.clone(),
            needed,
            requested: *requested,
        })
    })
}

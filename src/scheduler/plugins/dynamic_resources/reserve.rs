//! A pod's claims as the scheduler stores them once it has chosen a node.

use smol_str::format_smolstr;

use super::{DynamicResources, allocator::Pick, node_resources};
use crate::{
    cluster::NodeInfo,
    k8s::{
        AllocatedDevice, AllocatedDevices, Allocation, Key, Meta, Named, NodeAllocatableClaimStatus, NodeSelector,
        NodeSelectorTerm, ResourceClaim, Str,
    },
};

impl DynamicResources<'_> {
    /// The claims, and what their devices take of the node's own resources.
    pub fn reserve(&self, node: &NodeInfo) -> (Vec<ResourceClaim>, Vec<NodeAllocatableClaimStatus>) {
        let allocation =
            self.allocator.as_ref().and_then(|allocator| allocator.allocate(node).ok()).unwrap_or_default();
        let wanting = self.allocator.iter().flat_map(|allocator| &allocator.claims);
        let mut claims: Vec<_> =
            self.allocated.iter().chain(wanting).map(|claim| ResourceClaim::clone(claim)).collect();
        let Key { namespace, name: pod } = self.pod.metadata.key();
        if allocation.picks.iter().any(|pick| pick.claim.is_empty()) {
            claims.push(ResourceClaim { metadata: Meta { namespace, ..Meta::default() }, ..ResourceClaim::default() });
        }
        for claim in &mut claims {
            let picks: Vec<_> = allocation.picks.iter().filter(|pick| pick.claim == claim.metadata.name).collect();
            claim.status.allocation.get_or_insert_with(|| Allocation {
                devices: AllocatedDevices {
                    results: picks.iter().enumerate().map(|(index, pick)| result(index, pick)).collect(),
                },
                node_selector: common_reach(&picks, node),
                allocation_timestamp: None,
            });
            if claim.metadata.name.is_empty() {
                claim.metadata.name = format_smolstr!("{pod}-extended-resources");
            }
            claim.status.reserved_for.retain(|user| user.name != pod);
            claim.status.reserved_for.push(Named { name: pod.clone() });
        }
        (claims, node_resources::statuses(self.pod, &allocation))
    }
}

/// Binding conditions are left out: the device is taken to come up.
fn result(index: usize, pick: &Pick<'_>) -> AllocatedDevice {
    AllocatedDevice {
        driver: pick.slice.driver.clone(),
        pool: pick.slice.pool.name.clone(),
        device: pick.device.name.clone(),
        admin_access: pick.admin_access,
        share_id: if pick.device.allow_multiple_allocations { format_smolstr!("{index}") } else { Str::default() },
        consumed_capacity: pick.share.clone(),
        ..AllocatedDevice::default()
    }
}

/// The nodes that reach all the devices. `None` for all nodes.
fn common_reach(picks: &[&Pick<'_>], node: &NodeInfo) -> Option<NodeSelector> {
    let mut common = NodeSelectorTerm::default();
    for pick in picks {
        let (named, _, selector) = pick.slice.reach_of(pick.device);
        if !named.is_empty() || pick.device.binds_to_node {
            return Some(NodeSelector::of_node(&node.name));
        }
        // The API allows one term.
        for term in selector.iter().flat_map(|selector| &selector.node_selector_terms) {
            common.match_expressions.extend(term.match_expressions.iter().cloned());
            common.match_fields.extend(term.match_fields.iter().cloned());
        }
    }
    (!common.is_empty()).then(|| NodeSelector { node_selector_terms: vec![common] })
}

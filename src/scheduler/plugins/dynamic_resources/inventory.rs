//! Which devices a node can reach, and which of them are in use.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Device, ResourceSliceSpec},
};

pub struct Inventory<'a> {
    cluster: &'a Cluster,
    local: HashMap<&'a str, Vec<&'a ResourceSliceSpec>>,
    shared: Vec<&'a ResourceSliceSpec>,
    /// Driver, pool and device.
    in_use: HashSet<(&'a str, &'a str, &'a str)>,
}

#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub slice: &'a ResourceSliceSpec,
    pub device: &'a Device,
    pub is_in_use: bool,
    pub is_pool_invalid: bool,
}

pub struct Offers<'a> {
    pub devices: Vec<Offer<'a>>,
    pub has_incomplete_pool: bool,
}

impl<'a> Inventory<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let (mut local, mut shared): (HashMap<_, Vec<_>>, _) = (HashMap::default(), Vec::new());
        for slice in cluster.resource_slices.iter().map(|slice| &slice.spec) {
            match slice.node_name.as_str() {
                "" => shared.push(slice),
                node => local.entry(node).or_default().push(slice),
            }
        }
        let allocations = cluster.resource_claims.iter().filter_map(|claim| claim.status.allocation.as_ref());
        let held = allocations.flat_map(|allocation| &allocation.devices.results).filter(|held| !held.admin_access);
        let in_use = held.map(|held| (held.driver.as_str(), held.pool.as_str(), held.device.as_str())).collect();
        Self { cluster, local, shared, in_use }
    }

    /// Whether a slice picks nodes device by device, which podfit does not evaluate.
    pub fn selects_nodes_per_device(&self) -> bool {
        self.shared.iter().any(|slice| slice.per_device_node_selection)
    }

    /// A new node brings its own copy of its model's devices, all free.
    pub fn offers(&self, node: &NodeInfo) -> Offers<'a> {
        let reaches = |slice: &&&ResourceSliceSpec| {
            slice.all_nodes
                || slice.node_selector.as_ref().is_some_and(|on| on.matches(node.labels(), Some(&node.name)))
        };
        let local = self.local.get(self.cluster.nodes.original(node).name.as_str()).into_iter().flatten();
        let mut slices: Vec<_> = local.chain(self.shared.iter().filter(reaches)).copied().collect();
        slices.sort_by_key(|slice| (&slice.driver, &slice.pool.name));

        let mut offers = Offers { devices: Vec::new(), has_incomplete_pool: false };
        for pool in slices.chunk_by(|a, b| (&a.driver, &a.pool.name) == (&b.driver, &b.pool.name)) {
            let current = pool.iter().copied().max_set_by_key(|slice| slice.pool.generation);
            offers.has_incomplete_pool |=
                current.iter().take(1).any(|slice| slice.pool.resource_slice_count != current.len());
            let is_pool_invalid =
                !current.iter().flat_map(|slice| &slice.devices).map(|device| &device.name).all_unique();
            for slice in current {
                let is_fresh = node.is_new() && !slice.node_name.is_empty();
                offers.devices.extend(slice.devices.iter().map(|device| {
                    let is_in_use = !is_fresh && self.in_use.contains(&(&slice.driver, &slice.pool.name, &device.name));
                    Offer { slice, device, is_in_use, is_pool_invalid }
                }));
            }
        }
        offers
    }
}

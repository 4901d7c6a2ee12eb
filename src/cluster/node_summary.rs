//! What takes a pass over all nodes to know. It is worked out once, which spares each analysis that pass.

use foldhash::{HashMap, HashSet};

use super::{NodeInfo, outages::Outages, platforms};

#[derive(Debug)]
pub struct NodeSummary {
    pub has_virtual: bool,
    pub outages: Outages,
    /// Those whose nodes are of several sizes.
    mixed_pools: HashSet<u64>,
}

impl NodeSummary {
    pub(super) fn of(nodes: &[&NodeInfo]) -> Self {
        let (mut mixed_pools, mut first_types) = (HashSet::default(), HashMap::default());
        for node in nodes {
            if *first_types.entry(node.node_type.pool).or_insert(node.node_type) != node.node_type {
                mixed_pools.insert(node.node_type.pool);
            }
        }
        let has_virtual = nodes.iter().any(|node| platforms::is_virtual(&node.object));
        Self { has_virtual, outages: Outages::of(nodes), mixed_pools }
    }

    pub fn has_other_sizes_beside(&self, node: &NodeInfo) -> bool {
        self.mixed_pools.contains(&node.node_type.pool)
    }
}

//! What sorts of node a cluster has. Most have none of the odd ones, and that spares each analysis a search for them.

use foldhash::{HashMap, HashSet};

use super::{NodeInfo, platforms};

#[derive(Debug, Default)]
pub struct Variety {
    pub has_virtual: bool,
    pub has_unready_or_cordoned: bool,
    /// Those whose nodes are of several sizes.
    mixed_pools: HashSet<u64>,
}

impl Variety {
    pub(super) fn of<'a>(nodes: impl Iterator<Item = &'a NodeInfo>) -> Self {
        let (mut variety, mut first_types) = (Self::default(), HashMap::default());
        for node in nodes {
            variety.has_unready_or_cordoned |= node.is_cordoned || node.unreadiness().is_some();
            variety.has_virtual |= platforms::is_virtual(&node.object);
            if *first_types.entry(node.node_type.pool).or_insert(node.node_type) != node.node_type {
                variety.mixed_pools.insert(node.node_type.pool);
            }
        }
        variety
    }

    pub fn has_other_sizes_beside(&self, node: &NodeInfo) -> bool {
        self.mixed_pools.contains(&node.node_type.pool)
    }
}

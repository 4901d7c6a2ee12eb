//! The kinds of node that can be added.

use std::{collections::hash_map::Entry, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;

use super::{Operation, Size, nodes::with_all_daemons, prices::price_of};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Pod, TaintPurpose},
    limits::NODE_KINDS,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub like: Arc<NodeInfo>,
    /// Empty for a plain copy.
    pub sizes: Vec<Size>,
}

impl Machine {
    /// One more of it, to try filters on.
    pub fn template(&self) -> NodeInfo {
        let sizes = self.sizes.iter().map(|size| (size.resource.clone(), size.allocatable)).collect_vec();
        self.like.template_node().resized(&sizes)
    }

    /// Nobody adds a control plane node to run an application, so one is never the cheaper choice.
    pub fn price(&self) -> i64 {
        let mut allocatable = self.like.allocatable.clone();
        self.sizes.iter().for_each(|size| allocatable.set(&size.resource, size.allocatable));
        price_of(&allocatable).max(1).saturating_mul(if self.like.is_control_plane() { 1000 } else { 1 })
    }

    pub fn added(&self, count: usize) -> Operation {
        Operation::AddNodes { like: Arc::clone(&self.like), count, sizes: self.sizes.clone() }
    }
}

/// Whether it is a real machine that has come up healthy, and so shows that another like it will.
pub fn is_sound(node: &NodeInfo) -> bool {
    node.taints.iter().all(|(_, purpose)| !matches!(purpose, TaintPurpose::Health | TaintPurpose::Startup))
        && node.unreadiness().is_none()
        && !crate::cluster::platforms::is_virtual(&node.object)
}

/// One sound node of each kind that `pods` can tell apart, from among `nodes` and in their order. Those are given by
/// position and machine type, so that most are never visited.
pub fn machines(
    cluster: &Cluster,
    nodes: impl Iterator<Item = (usize, u64)>,
    may_copy: impl Fn(&NodeInfo) -> bool,
    pods: &[&Pod],
) -> Vec<Machine> {
    let kinds = cluster.node_kinds(pods);
    let (mut chosen, mut positions): (Vec<&NodeInfo>, HashMap<u64, usize>) = Default::default();
    for (position, machine_type) in nodes {
        let model = || Some(&cluster.nodes[position]).filter(|node| is_sound(node) && may_copy(node));
        match positions.entry(kinds.of(position, machine_type)) {
            // A node that is being drained may be gone by the time someone looks for it.
            Entry::Occupied(known) if chosen[*known.get()].is_cordoned => {
                model().filter(|node| !node.is_cordoned).into_iter().for_each(|node| chosen[*known.get()] = node);
            }
            Entry::Vacant(new) if chosen.len() < NODE_KINDS => {
                if let Some(node) = model() {
                    new.insert(chosen.len());
                    chosen.push(node);
                }
            }
            _ => {}
        }
    }
    chosen
        .into_iter()
        .map(|node| Machine { like: Arc::new(with_all_daemons(cluster, node)), sizes: Vec::new() })
        .collect()
}

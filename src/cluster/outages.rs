//! Nodes that are down or cordoned, by the zone, pool or node that they have in common.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;

use super::NodeInfo;
use crate::k8s::Str;

#[derive(Debug, Default)]
pub struct Outages {
    /// The position in `outages` of each node's.
    by_node: BTreeMap<Str, usize>,
    outages: Vec<Outage>,
}

#[derive(Debug)]
pub struct Outage {
    pub kind: OutageKind,
    /// Of the zone, the pool or the node.
    pub name: Str,
    /// By name.
    pub nodes: Vec<Str>,
    /// How many nodes the zone or pool has.
    pub total: usize,
    /// Whether none of the kubelets reports, rather than some reporting that they are not ready.
    pub is_silent: bool,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutageKind {
    Zone,
    Pool,
    Node,
    /// The nodes are up, and cordoned.
    Drain,
}

impl Outages {
    pub(super) fn of(nodes: &[&NodeInfo]) -> Self {
        let mut outages = Self::default();
        if !nodes.iter().any(|node| node.is_cordoned || node.is_down()) {
            return outages;
        }
        let zones = grouped(nodes, NodeInfo::zone);
        let pools = grouped(nodes, |node| Some(&node.pool).filter(|pool| !pool.is_empty()));
        // A pool that is down in several zones may be most of each, and yet no zone is at fault.
        for (name, members) in pools.iter().filter(|_| pools.len() > 1) {
            let spans_zones = !members.iter().map(|node| node.zone()).all_equal();
            if spans_zones && members.iter().all(|node| node.is_down()) {
                outages.add(OutageKind::Pool, name, members, members.len());
            }
        }
        for (kind, domains) in [(OutageKind::Zone, &zones), (OutageKind::Pool, &pools)] {
            // In a cluster of one zone or pool, its name explains nothing.
            for (name, members) in domains.iter().filter(|_| domains.len() > 1) {
                let down = outages.newly_down(members);
                if down.len() * 2 > members.len() {
                    outages.add(kind, name, &down, members.len());
                }
            }
        }
        for node in outages.newly_down(nodes) {
            outages.add(OutageKind::Node, &node.name, &[node], 1);
        }
        let is_drained = |node: &&NodeInfo| node.is_cordoned && !node.is_down();
        for (pool, members) in &pools {
            let drained = members.iter().copied().filter(is_drained).collect_vec();
            outages.add(OutageKind::Drain, pool, &drained, members.len());
        }
        for node in nodes.iter().copied().filter(is_drained).filter(|node| node.pool.is_empty()) {
            outages.add(OutageKind::Drain, &node.name, &[node], 1);
        }
        outages
    }

    fn newly_down<'n>(&self, nodes: &[&'n NodeInfo]) -> Vec<&'n NodeInfo> {
        nodes.iter().copied().filter(|node| node.is_down() && !self.by_node.contains_key(&node.name)).collect()
    }

    fn add(&mut self, kind: OutageKind, name: &Str, nodes: &[&NodeInfo], total: usize) {
        if nodes.is_empty() {
            return;
        }
        self.by_node.extend(nodes.iter().map(|node| (node.name.clone(), self.outages.len())));
        self.outages.push(Outage {
            kind,
            name: name.clone(),
            nodes: nodes.iter().map(|node| node.name.clone()).sorted().collect(),
            total,
            is_silent: nodes.iter().all(|node| node.is_silent()),
            since: nodes.iter().filter_map(|node| node.unreadiness()?.last_transition_time).min(),
        });
    }

    /// Zones and pools first, then single nodes and drains.
    pub fn iter(&self) -> impl Iterator<Item = &Outage> {
        self.outages.iter()
    }

    /// The outage that a node which is down belongs to.
    pub fn of_node(&self, node: &str) -> Option<&Outage> {
        self.outages.get(*self.by_node.get(node)?).filter(|outage| !outage.is_drain())
    }
}

impl Outage {
    pub fn is_drain(&self) -> bool {
        self.kind == OutageKind::Drain
    }
}

fn grouped<'n>(nodes: &[&'n NodeInfo], name_of: fn(&NodeInfo) -> Option<&Str>) -> BTreeMap<&'n Str, Vec<&'n NodeInfo>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        if let Some(name) = name_of(node) {
            groups.entry(name).or_default().push(*node);
        }
    }
    groups
}

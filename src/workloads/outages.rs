//! Nodes that are down or cordoned, and the zone, pool or node that each is an incident of.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::incident::{Incident, IncidentKind};
use crate::{
    api::Action,
    cluster::{Cluster, NodeInfo},
    findings::Advice,
    k8s::{BETA_ZONE_LABEL, Str, ZONE_LABEL},
    text::{Formatter, Text, all, clock, counted, text, when},
};

#[derive(Default)]
pub struct Outages {
    /// The position in `outages` of each node's.
    by_node: BTreeMap<Str, usize>,
    outages: Vec<Outage>,
}

pub struct Outage {
    kind: IncidentKind,
    /// Of the zone, the pool or the node.
    name: Str,
    /// By name.
    pub nodes: Vec<Str>,
    /// How many nodes the zone or pool has.
    total: usize,
    /// Whether none of the kubelets reports, rather than some reporting that they are not ready.
    is_silent: bool,
    since: Option<Timestamp>,
}

pub fn is_silent(node: &NodeInfo) -> bool {
    node.unreadiness().is_some_and(|ready| ready.status == "Unknown")
}

/// Its kubelet answers, and says that no network plugin has set the node up.
pub fn lacks_network(node: &NodeInfo) -> bool {
    node.unreadiness().is_some_and(|ready| ready.status == "False" && ready.message.contains("NetworkPluginNotReady"))
}

pub fn zone_of(node: &NodeInfo) -> Option<&Str> {
    node.labels().get(ZONE_LABEL).or_else(|| node.labels().get(BETA_ZONE_LABEL))
}

fn pool_of(node: &NodeInfo) -> Option<&Str> {
    Some(&node.pool).filter(|pool| !pool.is_empty())
}

fn is_down(node: &NodeInfo) -> bool {
    node.unreadiness().is_some() && !lacks_network(node)
}

impl Outages {
    pub fn of(cluster: &Cluster) -> Self {
        let mut outages = Self::default();
        if !cluster.nodes.variety().has_unready_or_cordoned {
            return outages;
        }
        let by = |domain: fn(&NodeInfo) -> Option<&Str>| {
            let mut domains = BTreeMap::<&Str, Vec<&NodeInfo>>::new();
            let nodes = cluster.nodes.iter().filter_map(|node| Some((domain(node)?, node)));
            nodes.for_each(|(name, node)| domains.entry(name).or_default().push(node));
            domains
        };
        let (zones, pools) = (by(zone_of), by(pool_of));
        for (kind, domains) in [(IncidentKind::ZoneDown, &zones), (IncidentKind::PoolDown, &pools)] {
            // In a cluster of one zone or pool, its name explains nothing.
            for (name, nodes) in domains.iter().filter(|_| domains.len() > 1) {
                let is_new = |node: &&NodeInfo| is_down(node) && !outages.by_node.contains_key(&node.name);
                let down: Vec<_> = nodes.iter().copied().filter(is_new).collect();
                if down.len() * 2 > nodes.len() {
                    outages.add(kind, name, &down, nodes.len());
                }
            }
        }
        for node in cluster.nodes.iter().filter(|node| is_down(node)) {
            if !outages.by_node.contains_key(&node.name) {
                outages.add(IncidentKind::NodeDown, &node.name, &[node], 1);
            }
        }
        let is_drained = |node: &&NodeInfo| node.is_cordoned && !is_down(node);
        for (pool, nodes) in &pools {
            outages.add(
                IncidentKind::Drain,
                pool,
                &Vec::from_iter(nodes.iter().copied().filter(is_drained)),
                nodes.len(),
            );
        }
        for node in cluster.nodes.iter().filter(is_drained).filter(|node| node.pool.is_empty()) {
            outages.add(IncidentKind::Drain, &node.name, &[node], 1);
        }
        outages
    }

    fn add(&mut self, kind: IncidentKind, name: &Str, nodes: &[&NodeInfo], total: usize) {
        if nodes.is_empty() {
            return;
        }
        self.by_node.extend(nodes.iter().map(|node| (node.name.clone(), self.outages.len())));
        self.outages.push(Outage {
            kind,
            name: name.clone(),
            nodes: nodes.iter().map(|node| node.name.clone()).collect(),
            total,
            is_silent: nodes.iter().all(|node| is_silent(node)),
            since: nodes.iter().filter_map(|node| node.unreadiness()?.last_transition_time).min(),
        });
    }

    /// Zones first, then pools, single nodes and drains.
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
        self.kind == IncidentKind::Drain
    }

    pub fn incident(&self, f: &Formatter<'_>) -> Incident {
        let (is_one, nodes) = (self.nodes.len() == 1, self.counted_nodes(f));
        let is = if is_one { "is" } else { "are" };
        let at = |word| self.since.map(|since| text!(f, " {} {}", word, clock(since)));
        let summary = match () {
            () if self.is_drain() => text!(f, "{} {} cordoned.", nodes, is),
            () if self.is_silent => text!(f, "{} stopped reporting{}.", nodes, at("at")),
            () => text!(f, "{} {} not ready{}.", nodes, is, at("since")),
        };
        Incident::new(self.kind, &self.name, summary).hidden_if(!f.may_name(&self.name))
    }

    pub fn repair(&self, f: &Formatter<'_>) -> Advice {
        let (nodes, them) = (self.counted_nodes(f), if self.nodes.len() == 1 { "it" } else { "them" });
        let check = "the machine, its kubelet and its network";
        Advice::new(Action::RepairNode, text!(f, "Bring back {}, or replace {}. Check {}.", nodes, them, check))
    }

    pub fn headline(&self, f: &Formatter<'_>) -> Text {
        text!(f, "{} is down", if self.kind == IncidentKind::NodeDown { f.node(&self.name) } else { self.domain(f) })
    }

    fn domain(&self, f: &Formatter<'_>) -> Text {
        let noun = if self.kind == IncidentKind::ZoneDown { "zone" } else { "pool" };
        if self.name.starts_with(noun) && f.may_name(&self.name) {
            f.word(&self.name)
        } else {
            f.group(noun, &self.name)
        }
    }

    /// `all 4 nodes of zone b`, `node n1`.
    fn counted_nodes(&self, f: &Formatter<'_>) -> Text {
        let domain = self.domain(f);
        match self.nodes.as_slice() {
            [node] if *node == self.name => f.node(node),
            [node] if self.total == 1 => text!(f, "the only node{} of {}", f.aside(node), domain),
            [node] => text!(f, "{}{}", f.node(node), when(f.may_name(&self.name), text!(f, " of {}", domain))),
            nodes if nodes.len() == self.total => text!(f, "{} nodes of {}", all(self.total), domain),
            nodes => text!(f, "{} of the {} of {}", nodes.len(), counted(self.total, "node"), domain),
        }
    }
}

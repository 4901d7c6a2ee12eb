//! What is down or cordoned, and what to do about it.

use crate::{
    cluster::{Outage, OutageKind},
    text::{Formatter, Text, all, clock, counted, text, when},
};

impl Outage {
    pub fn summary(&self, f: &Formatter<'_>) -> Text {
        let nodes = self.counted_nodes(f);
        let is = if self.nodes.len() == 1 { "is" } else { "are" };
        let at = |word| self.since.map(|since| text!(f, " {} {}", word, clock(since)));
        if self.is_drain() {
            text!(f, "{} {} cordoned.", nodes, is)
        } else if self.is_silent {
            text!(f, "{} stopped reporting{}.", nodes, at("at"))
        } else {
            text!(f, "{} {} not ready{}.", nodes, is, at("since"))
        }
    }

    pub fn advice(&self, f: &Formatter<'_>) -> Text {
        if f.is_redacted() {
            return "Ask the cluster's operator when the nodes will be back.".into();
        }
        let nodes = self.counted_nodes(f);
        let them = if self.nodes.len() == 1 { "it" } else { "them" };
        match self.kind {
            OutageKind::Zone if self.total > 1 => text!(
                f,
                "Bring back {}. Check the zone's status at your provider first: a new node there may not come up either.",
                nodes
            ),
            _ => text!(f, "Bring back {}, or replace {}. Check the machine, its kubelet and its network.", nodes, them),
        }
    }

    pub fn headline(&self, f: &Formatter<'_>) -> Text {
        text!(f, "{} is down", if self.kind == OutageKind::Node { f.node(&self.name) } else { self.domain(f) })
    }

    /// `nodes of zone b`, in words that stay the same as more of them go down.
    pub fn nodes_in_general(&self, f: &Formatter<'_>) -> Text {
        text!(f, "nodes of {}", self.domain(f))
    }

    fn domain(&self, f: &Formatter<'_>) -> Text {
        let noun = if self.kind == OutageKind::Zone { "zone" } else { "pool" };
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

//! The closest nodes, and all nodes in sets.

use crate::{
    api::{NodeBlocker, NodeSet, NodeVerdict},
    diagnosis::filter_results::{self, NodeView},
    scheduler::{Blocker, Plugin},
    text::{Formatter, clipped, printable},
};

const MAX_MESSAGE_BYTES: usize = 400;

pub fn verdict(formatter: &Formatter<'_>, view: &NodeView) -> NodeVerdict {
    NodeVerdict {
        name: formatter.word(&view.place.node).into(),
        pool: pool(formatter, &view.place.pool),
        eligible: view.is_eligible,
        blockers: view.blockers.iter().map(|each| blocker(formatter, each)).collect(),
    }
}

/// Sets that differ only in a pool which the audience may not see become one.
pub fn sets(formatter: &Formatter<'_>, all: &[filter_results::NodeSet]) -> Vec<NodeSet> {
    let mut sets: Vec<NodeSet> = Vec::new();
    for set in all {
        let (pool, count) = (pool(formatter, &set.pool), set.count as i64);
        let reasons: Vec<_> = set.reasons.iter().map(|reason| <&str>::from(reason).to_owned()).collect();
        let is_same = |other: &&mut NodeSet| other.pool == pool && other.reasons == reasons;
        if formatter.is_redacted()
            && let Some(other) = sets.iter_mut().find(is_same)
        {
            other.count += count;
            continue;
        }
        let examples = set.examples.iter().filter(|node| formatter.may_name(node)).map(|node| printable(node));
        sets.push(NodeSet { count, pool, reasons, examples: examples.collect() });
    }
    sets
}

fn pool(formatter: &Formatter<'_>, name: &str) -> String {
    if formatter.may_name(name) { printable(name) } else { String::new() }
}

fn blocker(formatter: &Formatter<'_>, blocker: &Blocker) -> NodeBlocker {
    let name = |plugin: &Plugin| <&str>::from(plugin).to_owned();
    let others = if let Blocker::Claim { plugins: [_, others @ ..], .. } = blocker { others } else { &[] };
    let mut entry = NodeBlocker {
        plugin: name(&blocker.plugin()),
        also_rejected_by: others.iter().map(name).collect(),
        reason: <&str>::from(blocker.reason()).to_owned(),
        message: clipped(&formatter.blocker(blocker), MAX_MESSAGE_BYTES),
        ..NodeBlocker::default()
    };
    if let Some(short) = blocker.shortage() {
        entry.resource = short.resource.name().to_owned();
        [entry.requested, entry.free, entry.allocatable] =
            [short.requested, short.free, short.allocatable].map(|amount| short.resource.quantity(amount).to_string());
    }
    entry
}

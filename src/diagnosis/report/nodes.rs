//! The closest nodes, and all nodes in sets.

use crate::{
    api::{NodeBlocker, NodeSet, NodeVerdict},
    diagnosis::{
        survey::{self, NodeView},
        wording::{Voice, clipped},
    },
    filters::{Blocker, Plugin},
};

const MAX_MESSAGE_BYTES: usize = 400;

pub fn verdict(voice: &Voice<'_>, view: &NodeView) -> NodeVerdict {
    NodeVerdict {
        name: voice.word(&view.place.node).to_owned(),
        pool: pool(voice, &view.place.pool),
        eligible: view.is_eligible,
        blockers: view.blockers.iter().map(|each| blocker(voice, each)).collect(),
    }
}

/// Sets that differ only in a pool which the audience may not see become one.
pub fn sets(voice: &Voice<'_>, all: &[survey::NodeSet]) -> Vec<NodeSet> {
    let mut sets: Vec<NodeSet> = Vec::new();
    for set in all {
        let (pool, count) = (pool(voice, &set.pool), set.count as i64);
        let reasons: Vec<_> = set.reasons.iter().map(|reason| <&str>::from(reason).to_owned()).collect();
        let mergeable = sets.iter_mut().take_while(|_| voice.is_redacted());
        match mergeable.into_iter().find(|other| other.pool == pool && other.reasons == reasons) {
            Some(other) => other.count += count,
            None => {
                let examples =
                    set.examples.iter().filter(|node| voice.may_name(node)).map(ToString::to_string).collect();
                sets.push(NodeSet { count, pool, reasons, examples });
            }
        }
    }
    sets
}

fn pool(voice: &Voice<'_>, name: &str) -> String {
    if voice.may_name(name) { name.to_owned() } else { String::new() }
}

fn blocker(voice: &Voice<'_>, blocker: &Blocker) -> NodeBlocker {
    let name = |plugin: &Plugin| <&str>::from(plugin).to_owned();
    let others = if let Blocker::Claim { plugins: [_, others @ ..], .. } = blocker { others } else { &[] };
    let mut entry = NodeBlocker {
        plugin: name(&blocker.plugin()),
        also_rejected_by: others.iter().map(name).collect(),
        reason: <&str>::from(blocker.reason()).to_owned(),
        message: clipped(&voice.blocker(blocker), MAX_MESSAGE_BYTES),
        ..NodeBlocker::default()
    };
    if let Some(short) = blocker.shortage() {
        entry.resource = short.resource.name().to_owned();
        [entry.requested, entry.free, entry.allocatable] =
            [short.requested, short.free, short.allocatable].map(|amount| short.resource.quantity(amount).to_string());
    }
    entry
}

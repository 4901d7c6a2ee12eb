//! Keeps a diagnosis under 16 KiB, whatever the cluster and the pod hold.

use serde::Serialize;

use crate::api::Status;

/// Leaves room for the metadata and the spec, with names of the greatest length.
const MAX_STATUS_BYTES: usize = 14_000;
/// A remedy larger than this is no use at a terminal, and would crowd out all the others.
const MAX_REMEDY_BYTES: usize = 5_000;
const MAX_NODE_SETS: usize = 20;
const MAX_FINDINGS: usize = 16;
const MAX_BLOCKERS: usize = 12;

/// Shortens one list, and returns whether there was anything to cut.
type Cut = fn(&mut Status) -> bool;

const ALWAYS: [(&str, Cut); 4] = [
    ("nodeSets", |status| keep(&mut status.node_sets, MAX_NODE_SETS)),
    ("findings", |status| keep(&mut status.findings, MAX_FINDINGS)),
    ("blockers", |status| {
        status.nodes.iter_mut().fold(false, |cut, node| keep(&mut node.blockers, MAX_BLOCKERS) | cut)
    }),
    ("remedies", |status| status.remedies.extract_if(.., |remedy| bytes(remedy) > MAX_REMEDY_BYTES).count() > 0),
];

/// What is missed least comes first.
const WHILE_TOO_LARGE: [(&str, Cut); 10] = [
    ("nodes", |status| halve(&mut status.nodes, 3)),
    ("nodeSets", |status| halve(&mut status.node_sets, 5)),
    ("findings", |status| halve(&mut status.findings, 4)),
    ("remedies", |status| halve(&mut status.remedies, 2)),
    ("nodeSets", |status| halve(&mut status.node_sets, 0)),
    ("nodes", |status| halve(&mut status.nodes, 0)),
    ("requests", |status| {
        let middle =
            status.requests.keys().nth(status.requests.len() / 2).filter(|_| status.requests.len() > 8).cloned();
        middle.map(|middle| status.requests.split_off(&middle)).is_some()
    }),
    ("findings", |status| halve(&mut status.findings, 0)),
    ("remedies", |status| halve(&mut status.remedies, 0)),
    ("ruledOut", |status| halve(&mut status.ruled_out, 0)),
];

pub fn bound(status: &mut Status) {
    let mut cut_lists = Vec::new();
    for (list, cut) in ALWAYS {
        cut_lists.extend(cut(status).then_some(list));
    }
    while bytes(status) > MAX_STATUS_BYTES
        && let Some((list, _)) = WHILE_TOO_LARGE.iter().find(|(_, cut)| cut(status))
    {
        cut_lists.push(list);
    }
    status.truncated.extend(cut_lists.into_iter().map(str::to_owned));
    status.truncated.sort();
    status.truncated.dedup();
}

fn bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

fn keep<T>(list: &mut Vec<T>, count: usize) -> bool {
    let is_longer = list.len() > count;
    list.truncate(count);
    is_longer
}

fn halve<T>(list: &mut Vec<T>, least: usize) -> bool {
    keep(list, least.max(list.len() / 2))
}

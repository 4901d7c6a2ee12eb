//! What a diagnosis can do without, to stay under 16 KiB.

use crate::{
    api::Status,
    findings::size::{self, Cut, halve, keep},
};

const MAX_NODE_SETS: usize = 20;
const MAX_FINDINGS: usize = 16;
const MAX_BLOCKERS: usize = 12;

const ALWAYS: [Cut<Status>; 4] = [
    ("nodeSets", |status| keep(&mut status.node_sets, MAX_NODE_SETS)),
    ("findings", |status| keep(&mut status.findings, MAX_FINDINGS)),
    ("blockers", |status| {
        status.nodes.iter_mut().fold(false, |cut, node| keep(&mut node.blockers, MAX_BLOCKERS) | cut)
    }),
    ("remedies", |status| size::drop_large_remedies(&mut status.remedies)),
];

const WHILE_TOO_LARGE: [Cut<Status>; 10] = [
    ("nodes", |status| halve(&mut status.nodes, 3)),
    ("nodeSets", |status| halve(&mut status.node_sets, 5)),
    ("findings", |status| halve(&mut status.findings, 4)),
    ("remedies", |status| halve(&mut status.remedies, 2)),
    ("nodeSets", |status| halve(&mut status.node_sets, 0)),
    ("nodes", |status| halve(&mut status.nodes, 0)),
    ("requests", |status| {
        let has_many = status.requests.len() > 8;
        let middle = status.requests.keys().nth(status.requests.len() / 2).cloned();
        has_many && middle.map(|middle| status.requests.split_off(&middle)).is_some()
    }),
    ("findings", |status| halve(&mut status.findings, 0)),
    ("remedies", |status| halve(&mut status.remedies, 0)),
    ("ruledOut", |status| halve(&mut status.ruled_out, 0)),
];

pub fn bound(status: &mut Status) {
    let cut_lists = size::bound(status, &ALWAYS, &WHILE_TOO_LARGE);
    status.truncated.extend(cut_lists);
    status.truncated.sort();
    status.truncated.dedup();
}

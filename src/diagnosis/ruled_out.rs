//! Suspicions that were checked and are unfounded.

use itertools::Itertools;

use crate::{
    api::Cause,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
    },
    scheduler::{Binding, Blocker, Reason},
    text::{counted, listed, noun, own, text},
};

const NO_MATCHING_NODE: Code =
    Code { name: "NoMatchingNode", meaning: "The node selector and affinity match some nodes" };
const UNTOLERATED_TAINT: Code = Code {
    name: "UntoleratedTaint",
    meaning: "The untolerated taints are only on nodes that the pod is not meant for",
};
const REQUEST_TOO_LARGE: Code = Code { name: "RequestTooLarge", meaning: "The pod would fit on an empty node" };
const NODES_FULL: Code = Code { name: "NodesFull", meaning: "The closest node has room for the pod's requests" };
const INSUFFICIENT_RESOURCE: Code =
    Code { name: "InsufficientResource", meaning: "Every eligible node has enough of these resources" };
const VOLUME_CLAIM_UNBOUND: Code =
    Code { name: "VolumeClaimUnbound", meaning: "A Pending claim only waits for this pod's node" };

pub const RULED_OUT: Rule = Rule {
    codes: &[
        NO_MATCHING_NODE,
        UNTOLERATED_TAINT,
        REQUEST_TOO_LARGE,
        NODES_FULL,
        INSUFFICIENT_RESOURCE,
        VOLUME_CLAIM_UNBOUND,
    ],
    detect: rule_out,
};

fn rule_out(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let results = cx.results;
    let Some(node) = cx.closest.filter(|_| cx.cause != Cause::Undetermined) else { return };
    let matching = results.easier_than(Cause::NoMatchingNode);
    if matching > 0 && !cx.filters.node_affinity.is_empty() {
        out.add(NO_MATCHING_NODE, |f| text!(f, "The node selector and affinity match {}.", counted(matching, "node")));
    }
    if cx.eligible() == 0 {
        return;
    }
    let others = results.rows.iter().filter(|row| row.reasons.has(Reason::UntoleratedTaint)).count();
    if others > 0 {
        out.add(UNTOLERATED_TAINT, |f| {
            text!(f, "The untolerated taints are only on {} that the pod is not meant for.", counted(others, "node"))
        });
    } else if !node.taints.is_empty() && !cx.blockers.iter().any(|blocker| matches!(blocker, Blocker::Taint(..))) {
        out.add(UNTOLERATED_TAINT, |_| "The pod tolerates the taints of its nodes.".into());
    }
    if cx.cause == Cause::NodesFull {
        out.add(REQUEST_TOO_LARGE, |_| "The pod is not too large: it would fit on an empty node.".into());
    }
    let requested = cx.requested_resources().filter(|each| !each.is_pod_slots());
    let ample = requested.filter(|each| results.short.iter().all(|(short, _)| short != each)).collect_vec();
    if cx.blockers.iter().all(|blocker| blocker.shortage().is_none()) {
        out.add(NODES_FULL, |f| text!(f, "There is room for the pod's requests on {}.", f.node(&node.name)));
    } else if !ample.is_empty() {
        out.add(INSUFFICIENT_RESOURCE, |f| {
            text!(f, "Every eligible node has enough {}.", listed(ample.iter().map(noun)))
        });
    }
    let is_storage_fine = cx.cause != Cause::VolumeClaimUnbound
        && !cx.blockers.iter().any(|blocker| matches!(blocker, Blocker::NoVolume { .. }));
    if let Some(claim) =
        cx.filters.claims.iter().find(|claim| is_storage_fine && matches!(claim.binding, Binding::Delayed(_)))
    {
        out.add(VOLUME_CLAIM_UNBOUND, |f| {
            text!(f, "Claim {} is Pending only because it waits for this pod's node.", own(&claim.object.metadata.name))
        });
    }
}

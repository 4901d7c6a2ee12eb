//! The conditions behind a node's health taints, and nodes that are only starting.

use jiff::SignedDuration;

use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        repair::advise_repair,
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    k8s::{NOT_READY_TAINT, TaintPurpose},
    scheduler::{Blocker, Reason},
    text::{Formatter, text},
};

pub const RULE: Rule = Rule { codes: &[NODE_CONDITION, NODE_STARTING], detect };

const NODE_CONDITION: Code =
    Code { name: "NodeCondition", meaning: "The condition behind a health taint of the closest node" };
const NODE_STARTING: Code = Code {
    name: "NodeStarting",
    meaning: "A node that joined less than ten minutes ago will take the pod once it is ready",
};

/// A node that has been starting for longer than this is broken.
const START_UP: SignedDuration = SignedDuration::from_mins(10);

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    starting(cx, out);
    let Basis::Blocker(node, deciding) = cx.basis else { return };
    if !matches!(cx.cause, Cause::UntoleratedTaint | Cause::NodesUnhealthy | Cause::NodesCordoned) {
        return;
    }
    for blocker in &cx.blockers {
        if let Blocker::Taint(taint, _) = blocker
            && let Some(condition) = node.object.condition_behind(taint)
        {
            out.clue(NODE_CONDITION, |f| text!(f, "{} reports {}.", f.that_node(&node.name), f.condition(condition)));
        }
    }
    advise_repair(out, node, deciding);
}

fn starting(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.is_about_nodes() || !cx.filters.rejections.is_empty() {
        return;
    }
    let mut unhealthy = cx.results.nodes_where(|row| row.reasons.are_only(&[Reason::NodeUnhealthy]));
    let Some(node) = unhealthy.find(|node| is_starting(cx, node)) else { return };
    // A node that starts looks the same as one that never will, so waiting for it comes with a time limit.
    let fallback = out.advice(Action::RepairNode, Rank::Mend, |f| {
        text!(f, "If {} is not ready ten minutes after it joined, check its kubelet, its network plugin and its other agents.", f.that_node(&node.name))
    });
    let message = |f: &Formatter<'_>| {
        text!(f, "{} has only just joined, and can take the pod once it is ready.", f.node(&node.name))
    };
    out.relief(NODE_STARTING, message, Some(fallback));
}

fn is_starting(cx: &RuleContext<'_>, node: &NodeInfo) -> bool {
    let is_young = node.object.metadata.creation_timestamp.is_some_and(|made| cx.now.duration_since(made) < START_UP);
    let mut untolerated = node.taints.iter().filter(|(taint, _)| !cx.pod.spec.tolerates(taint));
    is_young && untolerated.all(|(taint, purpose)| *purpose == TaintPurpose::Startup || taint.key == NOT_READY_TAINT)
}

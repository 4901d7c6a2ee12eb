//! The conditions behind a node's health taints, and nodes that are only starting.

use crate::{
    api::{Action, Cause},
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        repair::{advise_repair, is_starting},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    scheduler::{Blocker, Reason},
    text::{Formatter, public, text, when},
};

pub const RULE: Rule = Rule { codes: &[NODE_CONDITION, NODE_STARTING], detect };

const NODE_CONDITION: Code =
    Code { name: "NodeCondition", meaning: "The condition behind a health taint of the closest node" };
const NODE_STARTING: Code = Code {
    name: "NodeStarting",
    meaning: "A node that joined less than ten minutes ago will take the pod once it is ready",
};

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
            out.clue(NODE_CONDITION, |f| text!(f, "{} reports {}.", f.that_node(&node.name), f.condition(condition)))
                .brief(|f| text!(f, "It reports {}={}.", public(&condition.r#type), public(&condition.status)));
        }
    }
    advise_repair(cx, out, node, deciding);
}

fn starting(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.is_about_nodes() || !cx.filters.rejections.is_empty() {
        return;
    }
    let mut tainted =
        cx.results.unranked_nodes_where(|row| row.reasons.are_only(&[Reason::NodeUnhealthy, Reason::UntoleratedTaint]));
    let Some(node) = tainted.find(|node| is_starting(cx, node)) else { return };
    // A node that starts looks the same as one that never will, so waiting for it comes with a time limit.
    let fallback = out.advice(Action::RepairNode, Rank::Mend, |f| {
        text!(f, "If {} is not ready ten minutes after it joined, check its kubelet, its network plugin and its other agents.", f.that_node(&node.name))
    });
    let message = |f: &Formatter<'_>| {
        let pool = when(!node.pool.is_empty() && f.may_name(&node.pool), text!(f, " of pool {}", node.pool));
        let which = if pool.is_empty() { f.aside(&node.name) } else { pool };
        text!(f, "A node{} has only just joined, and can take the pod once it is ready.", which)
    };
    let under_way = out.under_way(NODE_STARTING, message, Some(fallback));
    if under_way.finding.code == NODE_STARTING {
        under_way.joined = node.object.metadata.creation_timestamp;
    }
}

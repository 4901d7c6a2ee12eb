//! Nodes that would take the pod and have stopped reporting, with their zone.

use crate::{
    api::Action,
    cluster::{NodeInfo, OutageKind},
    diagnosis::{
        finding::{Code, Recorder},
        repair::keep_local_volume,
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
    },
    limits::NODES_EXAMINED,
    scheduler::Reason,
};

pub const RULE: Rule = Rule { codes: &[NODES_DOWN], detect };

const NODES_DOWN: Code =
    Code { name: "NodesDown", meaning: "Nodes that would take the pod have stopped reporting, with their zone" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.blocks_suitable_nodes() {
        return;
    }
    let unhealthy = cx.results.unranked_nodes_where(|row| row.is_eligible() && row.reasons.has(Reason::NodeUnhealthy));
    // Its own pods will be evicted, and the spread counts will follow.
    let would_take = |node: &&NodeInfo| {
        let blockers = cx.filters.blockers_on(&node.without(|pod| !pod.shared.is_daemon));
        blockers.iter().all(|blocker| matches!(blocker.reason(), Reason::NodeUnhealthy | Reason::SpreadSkew))
    };
    let Some(node) = unhealthy.filter(|node| node.is_silent()).take(NODES_EXAMINED).find(would_take) else { return };
    let Some(outage) = cx.cluster.nodes.summary().outages.of_node(&node.name) else { return };
    out.clue(NODES_DOWN, |f| outage.summary(f));
    out.advise(Action::RepairNode, Rank::Mend, |f| keep_local_volume(cx, f, node).unwrap_or_else(|| outage.advice(f)));
    if outage.kind == OutageKind::Zone {
        out.veto(Veto::Copy(outage.nodes.clone()));
    }
}

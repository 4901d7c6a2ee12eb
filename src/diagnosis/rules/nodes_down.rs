//! Nodes that would take the pod and have stopped reporting, with their zone.

use itertools::Itertools;

use crate::{
    api::Action,
    cluster::NodeInfo,
    diagnosis::{
        finding::{Code, Recorder},
        repair::node_in_zone,
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
        volume_places::holds_local_volume,
    },
    k8s::ZONE_LABEL,
    limits::NODES_EXAMINED,
    scheduler::Reason,
    text::{Formatter, all, clock, counted, text},
};

pub const RULE: Rule = Rule { codes: &[NODES_DOWN], detect };

const NODES_DOWN: Code =
    Code { name: "NodesDown", meaning: "Nodes that would take the pod have stopped reporting, with their zone" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.blocks_suitable_nodes() {
        return;
    }
    let unhealthy = cx.results.unranked_nodes_where(|row| row.is_eligible() && row.reasons.has(Reason::NodeUnhealthy));
    let down = unhealthy.filter(|node| node.is_silent()).collect_vec();
    // Its own pods will be evicted, and the spread counts will follow.
    let would_take = |node: &&&NodeInfo| {
        let blockers = cx.filters.blockers_on(&node.without(|pod| !pod.shared.is_daemon));
        blockers.iter().all(|blocker| matches!(blocker.reason(), Reason::NodeUnhealthy | Reason::SpreadSkew))
    };
    let Some(node) = down.iter().take(NODES_EXAMINED).find(would_take) else { return };
    let zone = node.zone();
    let in_zone = cx.cluster.nodes.iter().filter(|other| other.zone() == zone).collect_vec();
    let zone_down = zone.filter(|_| in_zone.iter().all(|other| other.is_silent()));
    let since = node.unreadiness().and_then(|ready| ready.last_transition_time);

    let which = |f: &Formatter<'_>| match (zone_down, in_zone.len()) {
        (Some(zone), 1) => text!(f, "the only node of {}", f.domain(ZONE_LABEL, zone)),
        (Some(zone), count) => text!(f, "{} nodes of {}", all(count), f.domain(ZONE_LABEL, zone)),
        (None, _) if down.len() > 1 && f.may_name(&node.name) => {
            text!(f, "{} nodes, such as {},", down.len(), node_in_zone(f, node))
        }
        (None, _) if down.len() > 1 => counted(down.len(), "node"),
        (None, _) => node_in_zone(f, node),
    };
    out.clue(NODES_DOWN, |f| {
        text!(f, "{} stopped reporting{}.", which(f), since.map(|since| text!(f, " at {}", clock(since))))
    })
    .brief(|f| text!(f, "{} stopped reporting.", which(f)));
    out.advise(Action::RepairNode, Rank::Mend, |f| match zone_down {
        Some(_) => text!(
            f,
            "Bring back {}. Check the zone's status at your provider first: a new node there may not come up either.",
            which(f)
        ),
        None if holds_local_volume(cx.cluster, node) => {
            text!(
                f,
                "Bring back {}. It holds a local volume, whose data a new machine would not have.",
                node_in_zone(f, node)
            )
        }
        None => {
            text!(f, "Repair or replace {}. The taint goes by itself once the node is healthy.", node_in_zone(f, node))
        }
    });
    if zone_down.is_some() {
        out.veto(Veto::Copy(in_zone.iter().map(|node| node.name.clone()).collect()));
    }
}

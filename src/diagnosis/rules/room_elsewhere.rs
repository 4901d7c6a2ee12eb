//! The cause is that of the closest node, but another may be quicker to open: one that is only cordoned, say.

use crate::{
    cluster::NodeInfo,
    diagnosis::{
        filter_results::{NodeResult, cause_of},
        finding::{Code, Recorder, Weight},
        repair::advise_repair,
        rule::{Rule, RuleContext},
        suggestion::Suggestion,
    },
    scheduler::{Blocker, Reason},
    text::{nodes_that, text, when},
};

pub const RULE: Rule = Rule { codes: &[ROOM_ELSEWHERE, ROOM_OUTSIDE_SELECTOR], detect };

const ROOM_ELSEWHERE: Code =
    Code { name: "RoomElsewhere", meaning: "Other eligible nodes have the resources, and another kind of blocker" };
const ROOM_OUTSIDE_SELECTOR: Code =
    Code { name: "RoomOutsideSelector", meaning: "Nodes would take the pod but for its selector" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if cx.cause.blocks_suitable_nodes() {
        behind_harder_blockers(cx, out);
    }
    if cx.cause.is_shortage() && !cx.pod.is_daemon() {
        let outside = cx.results.rows.iter().filter(|row| row.reasons.are_only(&[Reason::SelectorMismatch])).count();
        if outside > 0 {
            out.add(ROOM_OUTSIDE_SELECTOR, |f| {
                text!(f, "{} room for the pod, but outside its node selector.", nodes_that(outside, "has", "have"))
            });
        }
    }
}

fn behind_harder_blockers(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let groups = cx.results.rows.chunk_by(|a, b| a.hardest == b.hardest);
    let is_harder = |row: &NodeResult| row.is_eligible() && row.hardest > cx.cause;
    for rows in groups.filter(|rows| rows.first().is_some_and(is_harder)) {
        let mut roomy = rows.iter().filter(|row| !row.reasons.has(Reason::InsufficientResource));
        if let Some(node) = roomy.next().map(|row| cx.results.node(row))
            && let Some(blocker) = cx.filters.blockers_on(node).into_iter().rev().max_by_key(cause_of)
        {
            with_room(cx, out, node, &blocker, 1 + roomy.count());
        }
    }
}

fn with_room(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, blocker: &Blocker, count: usize) {
    out.add(ROOM_ELSEWHERE, |f| {
        let nodes = match (count > 1, f.may_name(&node.name)) {
            (true, true) => text!(f, "{} other nodes, such as {}", count, f.node(&node.name)),
            (false, true) => f.node(&node.name),
            (_, false) => "another node".into(),
        };
        let subject = when(matches!(blocker, Blocker::Cordoned | Blocker::Taint(..)), "it is ");
        text!(f, "There is room on {}, but {}{}.", nodes, subject, f.blocker(blocker))
    })
    .weight(Some(Weight::ShowsWayOut));
    out.suggest(match blocker.reason() {
        Reason::Cordoned => Suggestion::Uncordon { node: node.name.clone() },
        _ => Suggestion::RelaxFor { node: node.name.clone() },
    });
    advise_repair(cx, out, node, blocker);
}

//! How much the pod needs, how much there is, and where the rest of the room is.

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{NodeInfo, Resource},
    diagnosis::{
        filter_results::{NodeResult, cause_of},
        finding::{Code, Recorder, Weight},
        rule::{Rule, RuleContext},
    },
    scheduler::{Blocker, Reason, Shortage},
    text::{Formatter, Text, against, amount, amount_of, listed, nodes_that, noun, text, when, with_unit},
};

pub const RULE: Rule = Rule {
    codes: &[NODES_FULL, REQUEST_TOO_LARGE, DAEMON_SET_OVERHEAD, FRAGMENTED, ALSO_SHORT, ROOM_PROMISED],
    detect,
};

const NODES_FULL: Code =
    Code { name: "NodesFull", meaning: "What the pod needs, against what is free on the closest node" };
const REQUEST_TOO_LARGE: Code =
    Code { name: "RequestTooLarge", meaning: "What the pod needs, against what the closest node has when it is empty" };
const DAEMON_SET_OVERHEAD: Code =
    Code { name: "DaemonSetOverhead", meaning: "What DaemonSet and static pods take of each such node" };
const FRAGMENTED: Code = Code { name: "Fragmented", meaning: "There is enough in all, but on no one node" };
const ALSO_SHORT: Code = Code { name: "AlsoShort", meaning: "Other eligible nodes are short of another resource" };
const ROOM_PROMISED: Code = Code { name: "RoomPromised", meaning: "A preemption has promised the room to other pods" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(node) = cx.closest.filter(|_| cx.cause.is_shortage()) else { return };
    let deciding = cx.blockers.iter().filter(|blocker| cause_of(blocker) == cx.cause);
    let deciding = deciding.filter_map(Blocker::shortage).collect_vec();
    if cx.cause == Cause::NodesFull {
        full(cx, out, node, &deciding)
    } else {
        too_large(out, node, &deciding)
    }

    for (_, shortage) in cx.shortages() {
        daemon_overhead(out, shortage);
        if cx.cause == Cause::NodesFull {
            fragmentation(cx, out, shortage);
        }
    }
    let is_elsewhere = |(resource, _): &&(Resource, usize)| cx.shortages().all(|(_, each)| each.resource != *resource);
    for (resource, nodes) in cx.results.short.iter().filter(is_elsewhere) {
        out.add(ALSO_SHORT, |f| {
            text!(f, "Among the others, {} short of {}.", nodes_that(*nodes, "is", "are"), noun(resource))
        })
        .weight(Some(Weight::AddsNumbers));
    }
    if let Some(crowded) = cx.filters.with_nominees(node) {
        out.clue(ROOM_PROMISED, |f| {
            let nominees = f.other_pods(crowded.pods.iter().filter(|pod| pod.is_nominee));
            let why = when(!cx.cluster.version.nominates_while_binding(), ", after a preemption");
            text!(f, "Room on {} is promised to {}{}.", f.that_node(&node.name), nominees, why)
        });
    }
}

fn full(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, shortages: &[&Shortage]) {
    let free = |each: &Shortage| each.free;
    let message = |f: &Formatter<'_>, name: Text| {
        let closest = match cx.eligible() {
            1 => text!(f, "the only eligible node{}", name),
            eligible => text!(f, "the closest of {} eligible nodes{}", eligible, name),
        };
        match shortages {
            [only] if only.resource.is_pod_slots() => {
                text!(f, "All {} pod slots are taken on {}.", only.allocatable, closest)
            }
            _ => text!(f, "Needs {}; {} has {} free.", needs(shortages, free), closest, offers(f, shortages, free)),
        }
    };
    let first = worst(shortages, free);
    out.add(NODES_FULL, |f| message(f, f.aside(&node.name))).brief(|f| message(f, Text::default())).headline(|f| {
        match first {
            [only] if only.resource.is_pod_slots() => text!(f, "all {} pod slots are taken", only.allocatable),
            [only] if only.free <= 0 => text!(f, "needs {}, none is free", needs(first, free)),
            _ => text!(f, "needs {}, {} is free", needs(first, free), offers(f, first, free)),
        }
    });
}

fn too_large(out: &mut Recorder<'_>, node: &NodeInfo, shortages: &[&Shortage]) {
    let room = |each: &Shortage| each.room;
    let first = worst(shortages, room);
    out.add(REQUEST_TOO_LARGE, |f| {
        let like = f.like(&node.pool, &node.name);
        text!(f, "Needs {}; an empty node {} has {}.", needs(shortages, room), like, offers(f, shortages, room))
    })
    .brief(|f| text!(f, "Needs {}; an empty node has {}.", needs(shortages, room), offers(f, shortages, room)))
    .headline(|f| text!(f, "needs {}, nodes have {}", needs(first, room), offers(f, first, room)));
}

/// The one that is furthest from being met, for a headline that has room for only one.
fn worst<'s>(shortages: &'s [&'s Shortage], available: fn(&Shortage) -> i64) -> &'s [&'s Shortage] {
    let share = |each: &&&Shortage| i128::from(available(each).max(0)) * 1000 / i128::from(each.requested.max(1));
    shortages.iter().min_by_key(share).map(std::slice::from_ref).unwrap_or_default()
}

fn needs(shortages: &[&Shortage], available: fn(&Shortage) -> i64) -> Text {
    listed(shortages.iter().map(|each| match each.resource.is_pod_slots() {
        true => "a pod slot".into(),
        false => against(&each.resource, each.requested, available(each)).then(&noun(&each.resource)),
    }))
}

fn offers(f: &Formatter<'_>, shortages: &[&Shortage], available: fn(&Shortage) -> i64) -> Text {
    listed(shortages.iter().map(|each| match available(each) {
        ..=0 if shortages.len() == 1 => "none".into(),
        ..=0 => text!(f, "no {}", noun(&each.resource)),
        some => with_unit(&each.resource, against(&each.resource, some, each.requested)),
    }))
}

/// Worth a line where it is what keeps the pod out, or is a real share of the node.
fn daemon_overhead(out: &mut Recorder<'_>, shortage: &Shortage) {
    let Shortage { resource, allocatable, room, .. } = shortage;
    let taken = allocatable - room;
    if taken > 0 && (shortage.is_too_large() || taken > allocatable / 5) {
        out.add(DAEMON_SET_OVERHEAD, |f| {
            text!(
                f,
                "DaemonSet and static pods take {} of the {} that such a node allocates.",
                with_unit(resource, amount(resource, taken)),
                amount_of(resource, *allocatable)
            )
        });
    }
}

fn fragmentation(cx: &RuleContext<'_>, out: &mut Recorder<'_>, Shortage { resource, requested, .. }: &Shortage) {
    let is_open = |row: &NodeResult| row.is_eligible() && row.reasons.are_only(&[Reason::InsufficientResource]);
    let (mut total, mut largest, mut nodes) = (0_i64, 0, 0_usize);
    for free in cx.results.unranked_nodes_where(is_open).map(|node| node.free(resource)).filter(|free| *free > 0) {
        (total, largest, nodes) = (total.saturating_add(free), largest.max(free), nodes + 1);
    }
    if total >= *requested && largest < *requested {
        out.add(FRAGMENTED, |f| {
            text!(
                f,
                "In all, {} is free, but spread over {} nodes: the most on one is {}.",
                amount_of(resource, total),
                nodes,
                with_unit(resource, amount(resource, largest))
            )
        })
        .weight(Some(Weight::AddsNumbers));
    }
}

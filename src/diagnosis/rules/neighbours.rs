//! The pods that take the room on the closest node.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    diagnosis::{
        finding::{Code, Recorder, Weight},
        rule::{Rule, RuleContext},
    },
    scheduler::Shortage,
    text::{Formatter, amount, amount_of, listed, text, with_unit},
};

pub const RULE: Rule = Rule { codes: &[LARGEST_NEIGHBOURS], detect };

const LARGEST_NEIGHBOURS: Code =
    Code { name: "LargestNeighbours", meaning: "The pods that request most of what the closest node is short of" };

const NEIGHBOURS_NAMED: usize = 3;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    for (node, shortage) in cx.shortages().filter(|(_, each)| !each.is_too_large() && !each.resource.is_pod_slots()) {
        let Shortage { resource, allocatable, .. } = shortage;
        let takers =
            node.pods.iter().map(|pod| (pod, pod.shared.requests.get(resource))).filter(|(_, taken)| *taken > 0);
        let largest = takers.sorted_by_key(|(_, taken)| Reverse(*taken)).take(NEIGHBOURS_NAMED).collect_vec();
        let Some((_, most)) = largest.first() else { continue };
        let naming = |f: &Formatter<'_>, count| {
            let takers = largest.iter().take(count);
            let takers = takers.map(|(pod, taken)| {
                text!(f, "{} takes {}", f.other_pod(pod), with_unit(resource, amount(resource, *taken)))
            });
            text!(f, "Of the {} on {}, {}.", amount_of(resource, *allocatable), f.that_node(&node.name), listed(takers))
        };
        out.add(LARGEST_NEIGHBOURS, |f| naming(f, NEIGHBOURS_NAMED))
            .brief(|f| naming(f, 1))
            .weight((*most > allocatable / 5 * 4).then_some(Weight::AddsNumbers));
    }
}

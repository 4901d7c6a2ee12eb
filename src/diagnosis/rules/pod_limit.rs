//! A node that has no pod slot left, and most of its CPU and memory.

use itertools::Itertools;

use crate::{
    api::Action,
    cluster::{CPU, MEMORY, Resource, platforms},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    text::text,
};

pub const RULE: Rule = Rule { codes: &[POD_LIMIT_ON_IDLE_NODE], detect };

const POD_LIMIT_ON_IDLE_NODE: Code = Code {
    name: "PodLimitOnIdleNode",
    meaning: "The kubelet's limit on pods is reached while most of the node is free",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Ok((node, slots)) = cx.shortages().exactly_one() else { return };
    let share = |name| {
        let resource = Resource::named(name);
        node.used.get(&resource).saturating_mul(100) / node.allocatable.get(&resource).max(1)
    };
    let (cpu, memory) = (share(CPU), share(MEMORY));
    if !slots.resource.is_pod_slots()
        || slots.allocatable < 2
        || cpu.max(memory) >= 50
        || platforms::is_virtual(&node.object)
    {
        return;
    }
    out.clue(POD_LIMIT_ON_IDLE_NODE, |f| {
        text!(
            f,
            "Only {}% of its CPU and {}% of its memory are requested: the kubelet's pod limit is what binds.",
            cpu,
            memory
        )
    });
    out.advise(Action::FixConfiguration, Rank::Mend, |f| {
        text!(
            f,
            "Raise the kubelet's max-pods above {} on {}, if the node has addresses for more pods.",
            slots.allocatable,
            f.node(&node.name)
        )
    });
    out.veto_all(&[Action::UseLargerNodes]);
}

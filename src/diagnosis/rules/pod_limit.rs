//! A node that has no pod slot left, and what it takes to raise that limit on its platform.

use itertools::Itertools;

use crate::{
    api::Action,
    cluster::{
        CPU, MEMORY, Resource,
        platforms::{self, DEFAULT_MAX_PODS, PodLimit},
    },
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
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
    if !slots.resource.is_pod_slots() || slots.allocatable < 2 || platforms::is_virtual(&node.object) {
        return;
    }
    let limit = slots.allocatable;
    let source = PodLimit::of(&node.object, slots.allocatable);
    let is_idle = cpu.max(memory) < 50;
    if is_idle {
        out.clue(POD_LIMIT_ON_IDLE_NODE, |f| {
            text!(
                f,
                "Only {}% of its CPU and {}% of its memory are requested: the kubelet's pod limit is what binds.",
                cpu,
                memory
            )
        });
    }
    if source != PodLimit::AddressesOfMachineType {
        out.veto_all(&[Action::UseLargerNodes]);
    }
    // Only a kubelet's own setting is quicker to change than a node is to add.
    let is_quick = is_idle && (limit < DEFAULT_MAX_PODS || cx.cluster.nodes.len() == 1);
    match source {
        PodLimit::Kubelet if !is_idle => {}
        PodLimit::Kubelet => out.advise(Action::FixConfiguration, if is_quick { Rank::Mend } else { Rank::MoveCostly }, |f| {
            text!(f, "Raise the kubelet's max-pods above {} on {}, if the node has addresses for more pods.", limit, f.node(&node.name))
        }),
        PodLimit::AddressesOfMachineType => {
            out.veto(Veto::Simulated(Action::UseLargerNodes));
            out.advise(Action::UseLargerNodes, Rank::Spend, |f| {
                text!(f, "Use a larger instance type, or turn on prefix delegation in the VPC CNI and replace the nodes. The limit of {} is the addresses that this type has: with a higher max-pods alone, pods would get none.", limit)
            });
        }
        PodLimit::Pool => out.advise(Action::FixConfiguration, Rank::MoveCostly, |f| {
            text!(f, "Create a node pool that allows more than {} pods on a node. A pool's limit is fixed when it is made, with the addresses that it reserves.", limit)
        }),
        PodLimit::AddressRange => out.advise(Action::FixConfiguration, Rank::LastResort, |f| {
            text!(f, "Give the nodes a larger range of pod addresses, and only then raise max-pods: {} pods about fill the usual /24.", limit)
        }),
    }
}

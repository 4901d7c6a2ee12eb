//! A workload of several replicas that has none ready for a while.

use itertools::Itertools;

use super::{Failing, Recorder, Rule};
use crate::{
    api::{Action, WorkloadCause},
    findings::Code,
    k8s::{HOSTNAME_LABEL, Str, ZONE_LABEL},
    proof::Failure,
    simulation::{Departure, budgets_over, owner_of_placed},
    text::{Formatter, Text, own, text},
};

pub const RULE: Rule = Rule { codes: &[ALL_AT_ONCE], detect };

const ALL_AT_ONCE: Code =
    Code { name: "AllAtOnce", meaning: "All its ready pods go together, before a replacement is ready" };

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Failure::AllReplicasAtOnce(last) = cx.failure else { return };
    let place = common_place(cx);
    let sharing = |f: &Formatter<'_>| -> Text {
        match &place {
            Some((HOSTNAME_LABEL, node)) => text!(f, "All its ready pods are on {}", f.node(node)),
            Some((key, zone)) => text!(f, "All its ready pods are in {}", f.domain(key, zone)),
            None => "All its ready pods are on nodes that go together".into(),
        }
    };
    let budget = budgets_over(cx.base, &last.pod.shared).next().map(|budget| own(&budget.metadata.name));
    out.cause(WorkloadCause::AllReplicasAtOnce, ALL_AT_ONCE, |f| match (last.departure, &budget) {
        (Departure::Lost, _) => text!(f, "{}, so it is down until new ones are ready.", sharing(f)),
        (Departure::Evicted, None) => {
            "It has no PodDisruptionBudget, so one drain evicts all its ready pods at once.".into()
        }
        (Departure::Evicted, Some(name)) => {
            text!(f, "PodDisruptionBudget {} lets one drain evict all its pods at once.", name)
        }
        (Departure::Preempted, _) => "Pods of higher priority preempt all its ready pods at once.".into(),
        _ => "Its rollout stops all its old pods before a new one is ready.".into(),
    })
    .headline(|_| "all replicas go at once".into());

    match last.departure {
        Departure::Lost => {
            out.prevent(Action::FixManifest, |f| text!(f, "{}.{}", spreading(f, cx), cx.where_to_edit(f)))
        }
        Departure::Evicted => out.prevent(Action::FixBudget, |f| {
            let guarding = match &budget {
                Some(name) => text!(f, "Tighten PodDisruptionBudget {} to maxUnavailable 1", name),
                None => "Give it a PodDisruptionBudget with maxUnavailable 1".into(),
            };
            text!(f, "{}, and {}.{}", guarding, spreading(f, cx), cx.where_to_edit(f))
        }),
        Departure::Preempted => {
            out.prevent(Action::RaisePriority, |_| "Give it a higher priority, or add a node.".into())
        }
        _ => out.prevent(Action::ChangeRollout, |f| {
            text!(f, "Set maxUnavailable below its number of replicas.{}", cx.where_to_edit(f))
        }),
    }
}

pub fn spreading(f: &Formatter<'_>, cx: &Failing<'_>) -> Text {
    let has_one_zone = cx.base.nodes.iter().filter_map(|node| node.zone()).all_equal();
    let key = match common_place(cx) {
        Some((key, _)) if !has_one_zone => key,
        _ => HOSTNAME_LABEL,
    };
    text!(f, "spread its pods with a topologySpreadConstraint on {}", key)
}

/// The node that all its ready pods share now, or else their zone.
fn common_place(cx: &Failing<'_>) -> Option<(&'static str, Str)> {
    let pods = cx.base.placed.replicas_in(&cx.owner().key.namespace).flat_map(|(_, pods)| pods);
    let own = pods.filter(|pod| pod.is_ready && owner_of_placed(cx.base, pod) == *cx.owner());
    let nodes = own.filter_map(|pod| cx.base.nodes.named(&pod.node)).collect_vec();
    let node = nodes.iter().map(|node| &node.name).all_equal_value().ok().map(|name| (HOSTNAME_LABEL, name.clone()));
    node.or_else(|| Some((ZONE_LABEL, nodes.iter().map(|node| node.zone()).all_equal_value().ok()??.clone())))
}

//! A drain that hangs on one of the workload's pods.

use std::sync::Arc;

use super::{Failing, Recorder, Rule, UNNAME_NODE, where_to_edit};
use crate::{
    api::{Action, WorkloadCause},
    cluster::{Cluster, PodInfo},
    findings::Code,
    k8s::{IntOrPercent, Key, PodDisruptionBudget},
    proof::Failure,
    simulation::{BlockedEviction, BudgetCounts, EvictionBlocked, Operator},
    text::{Formatter, Text, all, own, text},
};

pub const RULE: Rule = Rule { codes: &[DRAIN_HANGS], detect };

const DRAIN_HANGS: Code = Code {
    name: "DrainHangs",
    meaning: "A budget refuses the eviction, the node is silent, or the pod lands on the cordoned node again",
};

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Failure::EvictionBlocked(evictions, behind) = cx.failure else { return };
    let Some(blocked) = evictions.first() else { return };
    let message = |f: &Formatter<'_>| text!(f, "The drain hangs. {}", why_blocked(f, cx.cluster, blocked));
    out.cause(WorkloadCause::EvictionBlocked, DRAIN_HANGS, message).headline(|_| match blocked.why {
        EvictionBlocked::Budget(_) => "its budget holds the drain".into(),
        EvictionBlocked::TwoBudgets(..) => "its pods are under two budgets".into(),
        EvictionBlocked::SilentNode => "its node is silent".into(),
        EvictionBlocked::ComesBack => "it lands on the node again".into(),
    });

    match &blocked.why {
        // The budget is sound. What keeps the replacement waiting has advice of its own.
        EvictionBlocked::Budget(counts) if behind.is_some() && !counts.allows_nothing() => {}
        EvictionBlocked::Budget(counts) => {
            let Some(budget) = budget_of(cx.cluster, &blocked.pod, counts) else { return };
            out.prevent(Action::FixBudget, |f| loosening(f, cx.cluster, budget, counts, &blocked.pod));
        }
        EvictionBlocked::TwoBudgets(first, second) => out.prevent(Action::FixBudget, |f| {
            text!(f, "Delete PodDisruptionBudget {} or {}, or narrow its selector.", own(first), own(second))
        }),
        EvictionBlocked::SilentNode => out.prevent(Action::RepairNode, |f| {
            let taint = "node.kubernetes.io/out-of-service";
            text!(
                f,
                "Bring {} back. Or, once the machine is surely off, give it the taint {}.",
                f.node(&blocked.pod.node),
                taint
            )
        }),
        EvictionBlocked::ComesBack => out.prevent(Action::FixManifest, |f| {
            let advice = "Tolerate only the taints that it needs, and not node.kubernetes.io/unschedulable.";
            text!(f, "{}{}", if cx.names_its_node() { UNNAME_NODE } else { advice }, cx.where_to_edit(f))
        }),
    }
}

pub fn why_blocked(f: &Formatter<'_>, cluster: &Cluster, BlockedEviction { pod, why }: &BlockedEviction) -> Text {
    let counts = match why {
        EvictionBlocked::Budget(counts) => counts,
        EvictionBlocked::TwoBudgets(first, second) => {
            let rule = "The API server evicts no pod that is under two budgets";
            return text!(f, "{}, and {} and {} both select it.", rule, own(first), own(second));
        }
        EvictionBlocked::SilentNode => {
            return text!(f, "No kubelet confirms that the pod has gone, since {} is silent.", f.node(&pod.node));
        }
        EvictionBlocked::ComesBack => return "The cordon does not keep its pod from landing on the node again.".into(),
    };
    let budget = budget_of(cluster, pod, counts);
    let name =
        text!(f, "PodDisruptionBudget {}{}", own(&counts.name), budget.map(|it| text!(f, " ({})", terms(f, it))));
    let unready = budget.map(|budget| unready_pods(cluster, budget)).unwrap_or_default();
    match unready.as_slice() {
        _ if counts.allows_nothing() && counts.expected == 1 => {
            text!(f, "{} allows no eviction of its only pod.", name)
        }
        _ if counts.allows_nothing() => {
            text!(f, "{} allows no eviction, even with {} pods ready.", name, all(counts.expected.max(0) as usize))
        }
        [] => text!(f, "{} allows no more evictions until a replacement is ready.", name),
        [only] => text!(f, "{} allows no eviction while {} is not ready.", name, f.other_pod(only)),
        several => {
            text!(f, "{} allows no eviction while {} are not ready.", name, f.other_pods(several.iter().copied()))
        }
    }
}

fn loosening(
    f: &Formatter<'_>,
    cluster: &Cluster,
    budget: &PodDisruptionBudget,
    counts: &BudgetCounts,
    pod: &PodInfo,
) -> Text {
    let (name, place) = (own(&counts.name), where_to_edit(f, &budget.metadata));
    let unready = f.other_pods(unready_pods(cluster, budget));
    let is_met_by_more = matches!(budget.spec.min_available, Some(IntOrPercent::Int(_)));
    match () {
        () if Operator::of(cluster, &pod.shared).is_some() && counts.allows_nothing() => {
            text!(f, "Run a standby, to which the operator can switch over, or turn its budget off.{}", place)
        }
        () if pod.shared.owner.as_ref().is_some_and(|owner| owner.kind == "Job") => {
            text!(
                f,
                "Let the Job end first, or delete PodDisruptionBudget {} if its work may start over.{}",
                name,
                place
            )
        }
        () if counts.allows_nothing() && budget.spec.max_unavailable.is_some() => {
            text!(f, "In PodDisruptionBudget {}, raise maxUnavailable to 1.{}", name, place)
        }
        () if counts.allows_nothing() => {
            let replicas = is_met_by_more.then(|| text!(f, ", or run {} replicas", counts.desired + 1));
            let old = terms(f, budget);
            text!(f, "In PodDisruptionBudget {}, put maxUnavailable 1 in place of {}{}.{}", name, old, replicas, place)
        }
        () if !pod.is_ready => {
            let policy = "set unhealthyPodEvictionPolicy to AlwaysAllow";
            text!(f, "Get {} ready, or {} in PodDisruptionBudget {}.{}", unready, policy, name, place)
        }
        () if !unready.is_empty() => {
            text!(f, "Get {} ready, or loosen PodDisruptionBudget {}.{}", unready, name, place)
        }
        () => text!(f, "Loosen PodDisruptionBudget {}, or get all the pods that it counts running.{}", name, place),
    }
}

fn budget_of<'a>(cluster: &'a Cluster, pod: &PodInfo, counts: &BudgetCounts) -> Option<&'a PodDisruptionBudget> {
    cluster.budgets.get(&Key::new(&pod.shared.namespace, &counts.name))
}

fn terms(f: &Formatter<'_>, budget: &PodDisruptionBudget) -> Text {
    let written = |value: &IntOrPercent| match value {
        IntOrPercent::Int(count) => f.say(*count),
        IntOrPercent::Percent(share) => own(share),
    };
    match (&budget.spec.min_available, &budget.spec.max_unavailable) {
        (Some(least), _) => text!(f, "minAvailable {}", written(least)),
        (None, Some(most)) => text!(f, "maxUnavailable {}", written(most)),
        (None, None) => "no minAvailable or maxUnavailable".into(),
    }
}

fn unready_pods<'a>(cluster: &'a Cluster, budget: &PodDisruptionBudget) -> Vec<&'a Arc<PodInfo>> {
    let Some(selector) = &budget.spec.selector else { return Vec::new() };
    let replicas = cluster.placed.replicas_in(&budget.metadata.namespace);
    let pods = replicas.filter(|(shared, _)| selector.matches(&shared.labels)).flat_map(|(_, pods)| pods);
    pods.filter(|pod| !pod.is_ready && pod.deletion_timestamp.is_none()).collect()
}

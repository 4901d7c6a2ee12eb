//! DefaultPreemption: whether evicting pods of lower priority would make room, and which the scheduler would choose.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Blocker, Filters};
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo},
    k8s::Str,
};

/// The scheduler samples at least 100 nodes from a random start, so its choice cannot be known in a large cluster.
/// Looking at a few shows whether there is one.
const MAX_NODES_TRIED: usize = 24;
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Preemption {
    pub node: Str,
    pub victims: Vec<Arc<PodInfo>>,
    pub budgets_broken: usize,
}

impl Filters<'_> {
    /// The scheduler's best choice among `nodes`, which have pods of lower priority and come most promising first.
    pub fn preemption<'s>(&self, nodes: impl Iterator<Item = &'s NodeInfo>) -> Option<Preemption> {
        let spec = &self.pod.spec;
        if spec.preemption_policy == "Never" || !self.profile.preempts {
            return None;
        }
        let tried = nodes.take(MAX_NODES_TRIED);
        tried.filter_map(|node| self.victims_on(node)).take(MAX_CANDIDATES).min_by_key(|choice| {
            let ranks = || choice.victims.iter().map(|victim| i64::from(victim.shared.spec.priority()));
            let weight: i64 = ranks().map(|rank| rank - i64::from(i32::MIN)).sum();
            let first_started =
                choice.victims.iter().map(|victim| importance(victim)).min().map(|(_, started)| started);
            (choice.budgets_broken, ranks().max(), weight, choice.victims.len(), Reverse(first_started))
        })
    }

    /// Removes every pod of lower priority, then puts back each that leaves room, the most important first.
    fn victims_on(&self, node: &NodeInfo) -> Option<Preemption> {
        let is_lower = |other: &PodInfo| other.shared.spec.priority() < self.pod.spec.priority();
        let mut cleared = node.without(is_lower);
        if !self.blockers_on(node).first().is_some_and(invites_preemption) || !self.fits(&cleared) {
            return None;
        }
        let mut lower: Vec<_> = node.pods.iter().filter(|other| is_lower(other)).collect();
        lower.sort_by_key(|other| importance(other));
        let mut lower = with_budget_breaches(self.cluster, lower);
        lower.sort_by_key(|(_, breaks_budget)| !breaks_budget);

        let mut choice = Preemption { node: node.name.clone(), victims: Vec::new(), budgets_broken: 0 };
        for (other, breaks_budget) in lower {
            let spared = cleared.with([Arc::clone(other)]);
            if self.fits(&spared) {
                cleared = spared;
            } else {
                choice.victims.push(Arc::clone(other));
                choice.budgets_broken += usize::from(breaks_budget);
            }
        }
        Some(choice)
    }
}

/// The scheduler tries preemption only on nodes whose first failure is of these kinds.
fn invites_preemption(first: &Blocker) -> bool {
    first.holder().is_some()
        || first.shortage().is_some()
        || matches!(first, Blocker::VolumeLimit { .. } | Blocker::Skew { .. })
}

/// Sorts the most important first.
fn importance(pod: &PodInfo) -> (Reverse<i32>, Timestamp) {
    (Reverse(pod.shared.spec.priority()), pod.started.unwrap_or(Timestamp::MAX))
}

/// Says of each pod whether its eviction, after those before it, would break a PodDisruptionBudget.
fn with_budget_breaches<'p>(cluster: &Cluster, pods: Vec<&'p Arc<PodInfo>>) -> Vec<(&'p Arc<PodInfo>, bool)> {
    let mut allowed = HashMap::default();
    let mut breaks_budget = |pod: &PodInfo| {
        let mut breaks = false;
        for budget in cluster.budgets.within(&pod.shared.namespace) {
            let selector = budget.spec.selector.as_ref().filter(|selector| !selector.is_empty());
            if selector.is_some_and(|selector| selector.matches(&pod.shared.labels)) {
                let left = allowed.entry(budget.metadata.key()).or_insert(i64::from(budget.status.disruptions_allowed));
                *left -= 1;
                breaks |= *left < 0;
            }
        }
        breaks
    };
    pods.into_iter().map(|pod| (pod, breaks_budget(pod))).collect()
}

//! PodDisruptionBudgets, counted down as pods go and up as they come.

use imbl::OrdMap;

use crate::{
    cluster::{Cluster, PodInfo, SharedPodInfo},
    k8s::{Key, PodDisruptionBudget, Str},
};

/// By budget: its healthy pods less those that it must keep. Read from the budget when it is first touched.
#[derive(Clone, Default)]
pub struct Budgets(OrdMap<Key, i64>);

/// Why the API server refuses an eviction.
#[derive(Clone, Debug, PartialEq)]
pub enum EvictionBlocked {
    /// `is_never_met` if it would allow none even with every pod ready.
    Budget {
        name: Str,
        is_never_met: bool,
    },
    TwoBudgets(Str, Str),
}

pub fn budgets_over<'a>(cluster: &'a Cluster, pod: &'a SharedPodInfo) -> impl Iterator<Item = &'a PodDisruptionBudget> {
    cluster.budgets.within(&pod.namespace).filter(|budget| selects(budget, pod))
}

impl Budgets {
    /// As the eviction API decides.
    pub fn check_eviction(&self, cluster: &Cluster, pod: &PodInfo) -> Result<(), EvictionBlocked> {
        if pod.detail.as_ref().is_some_and(|detail| detail.is_pending) {
            return Ok(());
        }
        let mut budgets = budgets_over(cluster, &pod.shared);
        let Some(budget) = budgets.next() else { return Ok(()) };
        let name = budget.metadata.name.clone();
        if let Some(second) = budgets.next() {
            return Err(EvictionBlocked::TwoBudgets(name, second.metadata.name.clone()));
        }
        let margin = self.margin(cluster, budget);
        let is_spared = !pod.is_ready && (budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow" || margin >= 0);
        if margin > 0 || is_spared {
            return Ok(());
        }
        let is_never_met = Census::of(cluster, budget).is_some_and(|census| census.kept >= census.expected);
        Err(EvictionBlocked::Budget { name, is_never_met })
    }

    /// Call it before the pod comes or goes in the cluster. Returns the budgets that are then below their minimum.
    pub fn count(&mut self, cluster: &Cluster, pod: &PodInfo, change: i64) -> Vec<Key> {
        let mut broken = Vec::new();
        for budget in budgets_over(cluster, &pod.shared).filter(|_| pod.is_ready) {
            let margin = self.margin(cluster, budget) + change;
            self.0.insert(budget.metadata.key(), margin);
            broken.extend((margin < 0).then(|| budget.metadata.key()));
        }
        broken
    }

    fn margin(&self, cluster: &Cluster, budget: &PodDisruptionBudget) -> i64 {
        let status = &budget.status;
        let counted = || Census::of(cluster, budget).map(|census| census.ready as i64 - census.kept as i64);
        self.0.get(&budget.metadata.key()).copied().unwrap_or_else(|| {
            match status.current_healthy.zip(status.desired_healthy) {
                _ if status.disruptions_allowed > 0 => status.disruptions_allowed.into(),
                Some((healthy, desired)) => (i64::from(healthy) - i64::from(desired)).min(0),
                // One from a manifest has no status yet.
                None => counted().filter(|_| budget.metadata.uid.is_empty()).unwrap_or(0),
            }
        })
    }
}

/// A budget's terms, applied to the pods that it selects.
struct Census {
    expected: usize,
    ready: usize,
    kept: usize,
}

impl Census {
    /// `None` if the terms are unknown.
    fn of(cluster: &Cluster, budget: &PodDisruptionBudget) -> Option<Self> {
        let namespace = &budget.metadata.namespace;
        let selector = budget.spec.selector.as_ref()?;
        let replicas = cluster.placed.replicas_in(namespace).filter(|(shared, _)| selects(budget, shared));
        let placed: Vec<_> =
            replicas.flat_map(|(_, pods)| pods).filter(|pod| pod.deletion_timestamp.is_none()).collect();
        let waiting = cluster.waiting.within(namespace).filter(|pod| selector.matches(&pod.metadata.labels));
        let expected = placed.len() + waiting.count();
        let kept = match (&budget.spec.min_available, &budget.spec.max_unavailable) {
            (Some(least), _) => least.rounded_up(expected),
            (None, most) => expected.saturating_sub(most.as_ref()?.rounded_up(expected)),
        };
        Some(Self { expected, ready: placed.iter().filter(|pod| pod.is_ready).count(), kept })
    }
}

fn selects(budget: &PodDisruptionBudget, pod: &SharedPodInfo) -> bool {
    budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
}

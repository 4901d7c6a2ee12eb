//! PodDisruptionBudgets, counted down as pods go and up as they come.

use imbl::OrdMap;
use itertools::Itertools;

use super::{owner_of, owner_of_placed};
use crate::{
    cluster::{Cluster, Owner, PodInfo, SharedPodInfo},
    k8s::{Key, Labels, PodDisruptionBudget, Str},
};

/// Each is read from the cluster when it is first touched.
#[derive(Clone, Default)]
pub struct Budgets(OrdMap<Key, BudgetCounts>);

/// As in a budget's status.
#[derive(Clone, Debug, PartialEq)]
pub struct BudgetCounts {
    pub name: Str,
    pub healthy: i64,
    pub desired: i64,
    pub expected: i64,
}

/// Why a drain does not get a pod off its node.
#[derive(Clone, Debug, PartialEq)]
pub enum EvictionBlocked {
    Budget(BudgetCounts),
    TwoBudgets(Str, Str),
    /// It is evicted, and no kubelet confirms that it has gone.
    SilentNode,
    /// It tolerates the cordon, and its replacement lands on the same node.
    ComesBack,
}

pub fn budgets_over<'a>(cluster: &'a Cluster, pod: &'a SharedPodInfo) -> impl Iterator<Item = &'a PodDisruptionBudget> {
    cluster.budgets.within(&pod.namespace).filter(|budget| selects(budget, &pod.labels))
}

impl Budgets {
    /// As the eviction API decides.
    pub fn check_eviction(&self, cluster: &Cluster, pod: &PodInfo) -> Result<(), EvictionBlocked> {
        if pod.is_starting() {
            return Ok(());
        }
        let mut budgets = budgets_over(cluster, &pod.shared);
        let Some(budget) = budgets.next() else { return Ok(()) };
        if let Some(second) = budgets.next() {
            return Err(EvictionBlocked::TwoBudgets(budget.metadata.name.clone(), second.metadata.name.clone()));
        }
        let counts = self.counts(cluster, budget);
        let lets_unready_go = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
            || (counts.healthy >= counts.desired && counts.desired > 0);
        if counts.healthy > counts.desired || (!pod.is_ready && lets_unready_go) {
            return Ok(());
        }
        Err(EvictionBlocked::Budget(counts))
    }

    /// Call it before the pod comes or goes in the cluster. Returns the budgets that are then below their minimum.
    pub fn count(&mut self, cluster: &Cluster, pod: &PodInfo, change: i64) -> Vec<Key> {
        let mut broken = Vec::new();
        for budget in budgets_over(cluster, &pod.shared).filter(|_| pod.is_ready) {
            let mut counts = self.counts(cluster, budget);
            counts.healthy += change;
            broken.extend((counts.healthy < counts.desired).then(|| budget.metadata.key()));
            self.0.insert(budget.metadata.key(), counts);
        }
        broken
    }

    /// A workload whose pods have these labels now wants `change` more of them.
    pub fn rescale(&mut self, cluster: &Cluster, namespace: &Str, labels: &Labels, change: i64) {
        for budget in cluster.budgets.within(namespace).filter(|budget| selects(budget, labels)) {
            let mut counts = self.counts(cluster, budget);
            let expected = (counts.expected + change).max(0);
            counts.desired += desired_of(budget, expected) - desired_of(budget, counts.expected);
            counts.expected = expected;
            self.0.insert(budget.metadata.key(), counts);
        }
    }

    fn counts(&self, cluster: &Cluster, budget: &PodDisruptionBudget) -> BudgetCounts {
        self.0.get(&budget.metadata.key()).cloned().unwrap_or_else(|| BudgetCounts::of(cluster, budget))
    }
}

impl BudgetCounts {
    /// By its status. One from a manifest has none yet, and an older snapshot has only a part.
    pub fn of(cluster: &Cluster, budget: &PodDisruptionBudget) -> Self {
        let (name, status) = (budget.metadata.name.clone(), &budget.status);
        let allowed = i64::from(status.disruptions_allowed);
        let counted = Self::by_terms(cluster, budget);
        let Some((healthy, desired)) = status.current_healthy.zip(status.desired_healthy) else {
            let is_new = budget.metadata.uid.is_empty() && allowed == 0;
            return if is_new { counted } else { Self { desired: counted.healthy - allowed, ..counted } };
        };
        let (healthy, desired) = (i64::from(healthy), i64::from(desired));
        let expected = status.expected_pods.map_or(counted.expected, i64::from);
        // The controller allows nothing where it cannot count, whatever its other numbers say.
        let desired = if allowed > 0 { healthy - allowed } else { desired.max(healthy) };
        // The status lags behind the pods.
        let healthy = if counted.expected == expected { counted.healthy } else { healthy };
        Self { name, healthy, desired, expected }
    }

    /// Whether it allows no eviction even with every pod ready.
    pub fn allows_nothing(&self) -> bool {
        self.desired >= self.expected
    }

    /// By its spec and the pods that there are.
    pub fn by_terms(cluster: &Cluster, budget: &PodDisruptionBudget) -> Self {
        let namespace = &budget.metadata.namespace;
        let replicas = cluster.placed.replicas_in(namespace).filter(|(shared, _)| selects(budget, &shared.labels));
        let placed: Vec<_> =
            replicas.flat_map(|(_, pods)| pods).filter(|pod| pod.deletion_timestamp.is_none()).collect();
        let waiting = cluster.waiting.within(namespace).filter(|pod| selects(budget, &pod.metadata.labels));
        let of_placed = placed.iter().map(|pod| owner_of_placed(cluster, pod));
        let pods_by_owner = of_placed.chain(waiting.map(|pod| owner_of(cluster, pod))).counts();
        // As the disruption controller does, it goes by replicas, whatever a rollout adds or a quota holds back.
        let replicas_of = |owner: &Owner| Some(i64::from(cluster.workload(owner)?.spec.replicas?));
        let expected = pods_by_owner.iter().map(|(owner, pods)| replicas_of(owner).unwrap_or(*pods as i64)).sum();
        let healthy = placed.iter().filter(|pod| pod.is_ready).count() as i64;
        Self { name: budget.metadata.name.clone(), healthy, desired: desired_of(budget, expected), expected }
    }
}

/// How many of so many pods must stay ready.
fn desired_of(budget: &PodDisruptionBudget, expected: i64) -> i64 {
    let expected = usize::try_from(expected).unwrap_or(0);
    let desired = match (&budget.spec.min_available, &budget.spec.max_unavailable) {
        (Some(least), _) => least.rounded_up(expected),
        (None, Some(most)) => expected.saturating_sub(most.rounded_up(expected)),
        (None, None) => expected,
    };
    desired as i64
}

fn selects(budget: &PodDisruptionBudget, labels: &Labels) -> bool {
    budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(labels))
}

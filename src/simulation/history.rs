//! What has happened on a fork, and who is the worse for it.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet, Vector};

use crate::{
    cluster::{PodInfo, WorkloadId},
    k8s::Key,
};

#[derive(Clone, Default)]
pub struct History {
    /// How many pods of each workload were placed.
    pub placed: OrdMap<WorkloadId, usize>,
    pub displaced: Vector<Displaced>,
    /// The PodDisruptionBudgets that a rollout or a preemption took below their minimum.
    pub broken_budgets: OrdSet<Key>,
    /// Whether an evicted pod's replacement found no room while a command waited for it.
    pub has_stalled: bool,
    /// Whether unlike pods have waited for room together, so that their order may have mattered.
    pub(super) is_contested: bool,
    /// Whether any two pods have.
    pub(super) has_had_a_line: bool,
}

/// A pod that had a node, and lost it.
#[derive(Clone, Debug)]
pub struct Displaced {
    pub pod: Arc<PodInfo>,
    pub workload: WorkloadId,
    pub departure: Departure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    Evicted,
    Preempted,
    /// Its own controller stopped it.
    Replaced,
    /// Its workload has more pods than it wants.
    ScaledDown,
    /// Its node went silent.
    Lost,
}

/// A workload that ends with fewer placed pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Victim {
    pub workload: WorkloadId,
    /// The first of its pods to go.
    pub pod: Arc<PodInfo>,
    pub short_by: usize,
}

impl History {
    pub fn placed_of(&self, workload: &WorkloadId) -> usize {
        self.placed.get(workload).copied().unwrap_or(0)
    }

    /// Placeholders are there to be displaced.
    pub(super) fn losses(&self) -> Vec<Victim> {
        let mut victims = std::collections::BTreeMap::new();
        let is_loss =
            |gone: &&Displaced| gone.departure != Departure::ScaledDown && !gone.pod.shared.spec.is_placeholder();
        for Displaced { pod, workload, .. } in self.displaced.iter().filter(is_loss) {
            victims.entry(workload).or_insert((pod, 0_usize)).1 += 1;
        }
        let victim = |(workload, (pod, lost)): (&WorkloadId, (&Arc<PodInfo>, usize))| {
            let short_by = lost.saturating_sub(self.placed_of(workload));
            (short_by > 0).then(|| Victim { workload: workload.clone(), pod: Arc::clone(pod), short_by })
        };
        victims.into_iter().filter_map(victim).collect()
    }

    /// How many more placed pods the workload has.
    pub fn gain_of(&self, workload: &WorkloadId) -> isize {
        let lost = self.displaced.iter().filter(|gone| gone.workload == *workload).count();
        self.placed_of(workload) as isize - lost as isize
    }
}

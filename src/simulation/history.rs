//! What has happened on a fork, and who is the worse for it.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use imbl::{OrdMap, OrdSet, Vector};

use super::{NodeOffer, NotReplaced, Operator, owner_of};
use crate::{
    cluster::{Cluster, Owner, PodInfo, SharedPodInfo, WorkloadId, platforms},
    k8s::{DEFAULT_SCHEDULER, Key, Pod, Str},
};

#[derive(Clone, Default)]
pub struct History {
    /// How many pods of each workload were placed.
    pub placed: OrdMap<WorkloadId, usize>,
    /// The pods that were free to choose a node, and the node, since a node was last closed and opened again.
    pub bound: Vector<Bound>,
    pub displaced: Vector<Displaced>,
    pub ready: OrdMap<Owner, ReadyPods>,
    /// Of the workloads that were rolled out or scaled.
    pub goals: OrdMap<Owner, Goal>,
    /// By workload, its first pod that went for good.
    pub not_replaced: OrdMap<Owner, (Arc<PodInfo>, NotReplaced)>,
    /// The PodDisruptionBudgets that a rollout or a preemption took below their minimum.
    pub broken_budgets: OrdSet<Key>,
    /// Those that a drain waited for an operator to lift, and those that only an unknown owner could lift.
    pub lifted_budgets: OrdMap<Key, Operator>,
    pub owned_budgets: OrdMap<Key, Owner>,
    /// What the autoscaler added, and how many of each.
    pub scale_ups: Vector<(NodeOffer, usize)>,
    /// The workloads whose new pods go to a scheduler that podfit cannot simulate, with its name.
    pub foreign_schedulers: OrdMap<Owner, Str>,
    /// Whether an evicted pod's replacement found no room while a command waited for it.
    pub has_stalled: bool,
    /// The network and storage plugins that could make no pod for an upgrade's fresh nodes.
    pub refused_plugins: Vec<Owner>,
    /// Whether the last API server, or etcd's majority, was lost.
    pub has_lost_control_plane: bool,
    /// Whether `bound` leaves out some pods that were placed.
    pub has_earlier_bindings: bool,
    /// The pods that are placed, and not yet counted as ready.
    pub(super) starting: HashMap<Key, Owner>,
    /// By the address of what replicas share: the first that was made here and placed.
    pub(super) examples: OrdMap<usize, (Arc<SharedPodInfo>, Arc<Pod>)>,
    /// One copy of each, for all that are displaced.
    workloads: OrdSet<Arc<WorkloadId>>,
    /// By Job, how many of its pods were stopped.
    pub(super) job_failures: OrdMap<Key, usize>,
    /// By workload, how many pods went that ran and were not ready.
    pub(super) unready_gone: OrdMap<Owner, usize>,
}

#[derive(Clone)]
pub struct Bound {
    pub placed: Arc<PodInfo>,
    /// As it waited, or a replica that differs only in its name. Whole pods take too much memory to keep them all.
    pub like: Arc<Pod>,
}

/// How a workload's number of ready pods has changed.
#[derive(Clone, Debug, Default)]
pub struct ReadyPods {
    pub change: isize,
    pub lowest_change: isize,
    /// The pod whose going took it that low.
    pub lowest_after: Option<Displaced>,
}

#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub wanted_before: usize,
    /// Whether all its pods are to be replaced.
    pub is_rolled_out: bool,
    /// The `replicas` of its manifest, if an autoscaler sets another number.
    pub overridden_replicas: Option<u32>,
}

/// A pod that had a node, and lost it.
#[derive(Clone, Debug)]
pub struct Displaced {
    pub pod: Arc<PodInfo>,
    pub workload: Arc<WorkloadId>,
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
    /// Its node went silent, or got a taint that evicts it.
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

impl Departure {
    /// Whether something other than its own controller took the pod away.
    pub fn is_disruption(self) -> bool {
        matches!(self, Self::Evicted | Self::Preempted | Self::Lost)
    }
}

impl History {
    pub fn placed_of(&self, workload: &WorkloadId) -> usize {
        self.placed.get(workload).copied().unwrap_or(0)
    }

    pub(super) fn intern(&mut self, workload: WorkloadId) -> Arc<WorkloadId> {
        if let Some(known) = self.workloads.get(&workload) {
            return Arc::clone(known);
        }
        let workload = Arc::new(workload);
        self.workloads.insert(Arc::clone(&workload));
        workload
    }

    /// Placeholders are there to be displaced.
    pub(super) fn losses(&self) -> Vec<Victim> {
        let mut victims = BTreeMap::new();
        for Displaced { pod, workload, departure } in &self.displaced {
            if *departure != Departure::ScaledDown && !pod.shared.spec.is_placeholder() {
                let first = || Victim { workload: WorkloadId::clone(workload), pod: Arc::clone(pod), short_by: 0 };
                victims.entry(workload).or_insert_with(first).short_by += 1;
            }
        }
        for victim in victims.values_mut() {
            victim.short_by = victim.short_by.saturating_sub(self.placed_of(&victim.workload));
        }
        victims.into_values().filter(|victim| victim.short_by > 0).collect()
    }

    /// How many more placed pods the workload has.
    pub fn gain_of(&self, workload: &WorkloadId) -> isize {
        let lost = self.displaced.iter().filter(|gone| *gone.workload == *workload).count();
        self.placed_of(workload) as isize - lost as isize
    }

    /// The pods that are placed so far can no longer take each other's room.
    pub(super) fn close_bindings(&mut self) {
        self.has_earlier_bindings |= !self.bound.is_empty();
        self.bound.clear();
        self.examples.clear();
    }

    pub(super) fn count_down(&mut self, owner: Owner, gone: &Displaced) {
        if !self.starting.is_empty() && self.starting.remove(&gone.pod.key()).is_some() {
            return;
        }
        let ready = self.ready.entry(owner).or_default();
        ready.change -= 1;
        if ready.change < ready.lowest_change {
            (ready.lowest_change, ready.lowest_after) = (ready.change, Some(gone.clone()));
        }
    }

    /// New pods count only once all that can go has gone, as if they were slow to get ready.
    pub(super) fn count_up_starting(&mut self) {
        for owner in std::mem::take(&mut self.starting).into_values() {
            self.ready.entry(owner).or_default().change += 1;
        }
    }

    pub(super) fn note_new_pod(&mut self, cluster: &Cluster, pod: &Pod) {
        let (scheduler, profiles) = (pod.spec.scheduler(), &cluster.profiles);
        let is_known =
            [DEFAULT_SCHEDULER, platforms::PACKING_SCHEDULER].contains(&scheduler) || profiles.describes(&pod.spec);
        if !is_known || profiles.of(&pod.spec).has_foreign_filter_for(&pod.spec) {
            self.foreign_schedulers.insert(owner_of(cluster, pod), scheduler.into());
        }
    }
}

//! What a forecast cannot see.

use crate::{
    cluster::{Cluster, Field, Owner},
    k8s::{Key, Kind, Str},
    simulation::{Change, Fork, Invalid, Operator, Scenario, Successor, owner_of_placed, successor_of, target_of},
};

/// Why a forecast is no all-clear, though nothing is seen to fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    /// The API server refuses this manifest of the release, so the forecast is of one that would not be applied.
    NotApplied(Owner, Invalid),
    /// The input lacks pods that take room.
    Neighbours,
    /// The change turns on a kind that was not read.
    Unread(Kind),
    OldSnapshot,
    NewerKubernetes,
    OutOfSteps,
    /// Pods are to be placed, though the control plane is lost.
    NoControlPlane,
    /// The API server refuses the pods of this network or storage plugin, so fresh nodes would lack it.
    PluginRefused(Owner),
    /// The workload's new pods go to this scheduler.
    Scheduler(Owner, Str),
    /// The filters cannot tell whether its new pod fits.
    Placement(Owner),
    /// Only its owner knows whether its pod is made again.
    Replacement(Owner),
    /// A budget that allows nothing, with the custom resource that may lift it.
    BudgetOwner(Key, Owner),
    /// A HorizontalPodAutoscaler of a kind of workload that podfit does not read.
    ScaleTarget(Key),
}

impl Unknown {
    /// The workload that it is about, if it is about one.
    pub fn workload(&self) -> Option<&Owner> {
        match self {
            Self::Scheduler(owner, _) | Self::Placement(owner) | Self::Replacement(owner) => Some(owner),
            _ => None,
        }
    }

    pub(super) fn of_input(scenario: &Scenario) -> Vec<Self> {
        let cluster: &Cluster = &scenario.start.cluster;
        let (coverage, mut unknowns) = (&cluster.coverage, Vec::new());
        let unread = |kind| coverage.lack(kind, "").map(|_| Self::Unread(kind));
        unknowns.extend(coverage.may_lack_neighbours.then_some(Self::Neighbours));
        unknowns.extend([Kind::Node, Kind::Pod].into_iter().filter_map(unread));
        if !scenario.changes.is_empty() {
            unknowns.extend((!coverage.knows(Field::WorkloadSpec)).then_some(Self::OldSnapshot));
            unknowns.extend(cluster.version.is_newer_than_known().then_some(Self::NewerKubernetes));
        }
        for change in &scenario.changes {
            match change {
                Change::Drain(_) | Change::Upgrade(..) => unknowns.extend(unread(Kind::PodDisruptionBudget)),
                Change::Release(release) => {
                    let invalid = release.invalid_workloads(cluster).into_iter();
                    unknowns.extend(invalid.map(|(owner, why)| Self::NotApplied(owner, why)));
                }
                Change::Peak => {
                    unknowns.extend(unread(Kind::HorizontalPodAutoscaler));
                    let of_other_kinds = cluster.pod_autoscalers.iter().filter(|it| target_of(it).is_none());
                    unknowns.extend(of_other_kinds.map(|autoscaler| Self::ScaleTarget(autoscaler.metadata.key())));
                }
                _ => {}
            }
        }
        unknowns
    }

    pub(super) fn of_course(end: &Fork) -> Vec<Self> {
        let (cluster, mut unknowns) = (&end.cluster, Vec::new());
        for fork in end.and_side_forks() {
            let schedulers = fork.history.foreign_schedulers.iter();
            unknowns.extend(schedulers.map(|(owner, name)| Self::Scheduler(owner.clone(), name.clone())));
        }
        if end.history.has_lost_control_plane && !end.history.bound.is_empty() {
            unknowns.push(Self::NoControlPlane);
        }
        unknowns.extend(end.history.refused_plugins.iter().cloned().map(Self::PluginRefused));
        let budgets = end.history.owned_budgets.iter();
        unknowns.extend(budgets.map(|(budget, owner)| Self::BudgetOwner(budget.clone(), owner.clone())));
        for pod in end.history.displaced.iter().filter(|gone| gone.departure.is_disruption()).map(|gone| &gone.pod) {
            if successor_of(cluster, &pod.shared) == Successor::Unknown && Operator::of(cluster, &pod.shared).is_none()
            {
                unknowns.push(Self::Replacement(owner_of_placed(cluster, pod)));
            }
        }
        unknowns
    }
}

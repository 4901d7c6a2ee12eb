//! The verdict on a change, if nobody acts.

use std::{cmp::Reverse, ops::ControlFlow};

use itertools::Itertools;

use super::{Certainty, Effort, Ending, Impact, ReadyNow, Trial, impact::Outcome};
use crate::{
    api::Verdict,
    cluster::{Cluster, Field, Owner},
    k8s::{Key, Kind, Pod, Str},
    scheduler::Steps,
    simulation::{Change, Fork, Operation, Operator, Scenario, Successor, owner_of_placed, successor_of, target_of},
};

pub struct Forecast {
    pub verdict: Verdict,
    /// Of the course that is reported: the likeliest, unless that ends well and another does not.
    pub end: Fork,
    /// Of that course, the worst first.
    pub impacts: Vec<Impact>,
    /// From a thorough search: the workloads that fail only in other courses.
    pub in_other_courses: Vec<Impact>,
    pub unknowns: Vec<Unknown>,
    pub certainty: Certainty,
}

/// Why a forecast is no all-clear, though nothing is seen to fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    /// The input lacks pods that take room.
    Neighbours,
    /// The change turns on a kind that was not read.
    Unread(Kind),
    OldSnapshot,
    NewerKubernetes,
    OutOfSteps,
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

impl Forecast {
    /// Stops at the first course in which a workload fails. `operations` are carried out for the change.
    pub fn of(ready: &ReadyNow, scenario: &Scenario, operations: &[Operation], effort: Effort, steps: &Steps) -> Self {
        Self::search(ready, scenario, operations, effort, steps, false)
    }

    /// Goes on after a failure, to find every workload that may fail.
    pub fn thorough(
        ready: &ReadyNow,
        scenario: &Scenario,
        operations: &[Operation],
        effort: Effort,
        steps: &Steps,
    ) -> Self {
        Self::search(ready, scenario, operations, effort, steps, true)
    }

    pub fn failing(&self) -> impl Iterator<Item = &Impact> {
        self.impacts.iter().filter(|impact| impact.fails())
    }

    fn search(
        ready: &ReadyNow,
        scenario: &Scenario,
        operations: &[Operation],
        effort: Effort,
        steps: &Steps,
        is_thorough: bool,
    ) -> Self {
        let mut forecast = Self {
            verdict: Verdict::Clear,
            end: scenario.start.clone(),
            impacts: Vec::new(),
            in_other_courses: Vec::new(),
            unknowns: Unknown::of_input(scenario),
            certainty: Certainty::Proved,
        };
        let is_wanted = |fork: &Fork, pod: &Pod| pod.is_hypothetical() && !fork.cluster.waits_on_purpose(pod);
        let (trial, mut played) =
            (Trial { scenarios: std::slice::from_ref(scenario), is_wanted: &is_wanted, effort }, 0);
        let certainty = trial.run(operations, steps, |ending| {
            played += 1;
            forecast.take_in(ready, ending);
            let has_failed = forecast.failing().next().is_some();
            if has_failed && !is_thorough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        forecast.certainty = certainty.unwrap_or(Certainty::Searched(played));
        forecast.unknowns.extend((played == 0).then_some(Unknown::OutOfSteps));
        forecast.unknowns = forecast.unknowns.into_iter().sorted().dedup().collect();
        if forecast.verdict.is_all_clear() && !forecast.unknowns.is_empty() {
            forecast.verdict = Verdict::Unknown;
        }
        forecast.impacts.sort_by_cached_key(|impact| {
            let left = 1000 * impact.after / impact.before.max(1);
            (
                !impact.fails(),
                impact.after > 0,
                impact.lowest > 0,
                left,
                Reverse(impact.before),
                impact.owner.key.clone(),
            )
        });
        forecast
    }

    fn take_in(&mut self, ready: &ReadyNow, Ending { fork, course, .. }: Ending) {
        let Outcome { mut impacts, unknowns } = Outcome::of(ready, &fork);
        impacts.iter_mut().for_each(|impact| impact.course = course);
        self.unknowns.extend(unknowns.into_iter().chain(Unknown::of_course(&fork)));
        let verdict = match impacts.iter().any(Impact::fails) {
            true if course == 0 => Verdict::Fails,
            true => Verdict::Risky,
            false if fork.and_side_forks().any(|each| !each.history.scale_ups.is_empty()) => Verdict::NeedsScaleUp,
            false => Verdict::Clear,
        };
        if course == 0 || verdict > self.verdict {
            (self.verdict, self.end, self.impacts) = (verdict, fork, impacts);
            return;
        }
        for impact in impacts.into_iter().filter(Impact::fails) {
            if !self.failing().chain(&self.in_other_courses).any(|known| known.owner == impact.owner) {
                self.in_other_courses.push(impact);
            }
        }
    }
}

impl Unknown {
    /// The workload that it is about, if it is about one.
    pub fn workload(&self) -> Option<&Owner> {
        match self {
            Self::Scheduler(owner, _) | Self::Placement(owner) | Self::Replacement(owner) => Some(owner),
            _ => None,
        }
    }

    fn of_input(scenario: &Scenario) -> Vec<Self> {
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

    fn of_course(end: &Fork) -> Vec<Self> {
        let (cluster, mut unknowns) = (&end.cluster, Vec::new());
        for fork in end.and_side_forks() {
            let schedulers = fork.history.foreign_schedulers.iter();
            unknowns.extend(schedulers.map(|(owner, name)| Self::Scheduler(owner.clone(), name.clone())));
        }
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

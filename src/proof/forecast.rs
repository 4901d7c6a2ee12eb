//! The verdict on a change, if nobody acts.

use std::{cmp::Reverse, ops::ControlFlow};

use itertools::Itertools;

use super::{Certainty, Effort, Ending, Impact, ReadyNow, Trial, Unknown, impact::Outcome};
use crate::{
    api::Verdict,
    k8s::Pod,
    scheduler::Steps,
    simulation::{Fork, Operation, Scenario},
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

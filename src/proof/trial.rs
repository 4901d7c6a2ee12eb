//! Some scenarios, played in as many courses as it takes.

use std::ops::ControlFlow;

use super::room::{Room, Unsure};
use crate::{
    k8s::Pod,
    limits,
    scheduler::Steps,
    simulation::{Course, Fork, Impossible, Operation, Scenario},
};

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub scenarios: &'a [Scenario],
    /// Whether a pod is one that must be placed. The others only compete with those.
    pub is_wanted: &'a dyn Fn(&Fork, &Pod) -> bool,
    pub effort: Effort,
}

/// How hard to search for a bad course, where there is no proof that none exists.
#[derive(Clone, Copy)]
pub struct Effort {
    pub courses: usize,
    pub steps: usize,
    /// A promise must hold whichever node that fits a pod gets. A forecast goes by the scheduler's scores.
    pub is_for_a_promise: bool,
    /// A course that is known to end badly. It is tried first.
    pub suspect: Option<usize>,
}

/// Where one course ends.
pub struct Ending {
    pub fork: Fork,
    /// The number of the course.
    pub course: usize,
    /// For a promise: the pods that were placed, and might not be in another order or on other nodes.
    pub unsure: Vec<Unsure>,
}

/// What is known of the courses that were not played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Certainty {
    /// All end as the likeliest does.
    #[default]
    Proved,
    /// So many were played.
    Searched(usize),
}

impl Effort {
    pub const REMEDY: Self = Self::new(limits::REMEDY_COURSES, true);
    pub const PLAN: Self = Self::new(limits::PLAN_COURSES, true);
    pub const FORECAST: Self = Self::new(limits::FORECAST_COURSES, false);
    pub const AUDIT: Self = Self::new(limits::AUDIT_COURSES, false);
    pub const WIDE_AUDIT: Self = Self::new(limits::WIDE_AUDIT_COURSES, false);
    pub const LIKELIEST_ONLY: Self = Self::new((0, 0), false);

    const fn new((courses, steps): (usize, usize), is_for_a_promise: bool) -> Self {
        Self { courses, steps, is_for_a_promise, suspect: None }
    }
}

impl Trial<'_> {
    /// Shows `visit` each ending, a scenario's likeliest first, until it has seen enough.
    pub fn run(
        &self,
        operations: &[Operation],
        steps: &Steps,
        mut visit: impl FnMut(Ending) -> ControlFlow<()>,
    ) -> Result<Certainty, Impossible> {
        let mut played = 0;
        for scenario in self.scenarios {
            let steps_before = steps.left();
            let (likeliest, is_proved) = self.play(scenario, 0, operations, steps)?;
            if visit(likeliest).is_break() {
                return Ok(Certainty::Searched(played + 1));
            }
            if is_proved {
                continue;
            }

            // A promise needs a few courses however large it is.
            let cost = steps_before - steps.left();
            let least = if self.effort.is_for_a_promise { limits::COURSES_FOR_ANY_PROMISE } else { 0 };
            let steps_to_keep = steps.left().saturating_sub(self.effort.steps);
            played += 1;
            for (turn, course) in self.effort.suspect.into_iter().chain(1..=self.effort.courses).enumerate() {
                if turn >= least && steps.left() < steps_to_keep + 2 * cost {
                    break;
                }
                let (ending, _) = self.play(scenario, course, operations, steps)?;
                played += 1;
                if visit(ending).is_break() {
                    return Ok(Certainty::Searched(played));
                }
            }
        }
        Ok(if played == 0 { Certainty::Proved } else { Certainty::Searched(played) })
    }

    /// With the ending, whether every other course is sure to end as well.
    fn play(
        &self,
        scenario: &Scenario,
        course: usize,
        operations: &[Operation],
        steps: &Steps,
    ) -> Result<(Ending, bool), Impossible> {
        let fork = scenario.play(operations, Course::numbered(course), steps)?;
        let (mut unsure, mut is_proved) = (Vec::new(), false);
        if self.effort.is_for_a_promise {
            let room = Room::of(&fork, self.is_wanted, steps);
            unsure = room.unsure();
            is_proved = unsure.is_empty() && room.is_all_that_matters();
            if steps.are_spent() {
                return Err(Impossible::OutOfSteps);
            }
        } else if course == 0 {
            let steps = Steps::new(self.effort.steps / 2);
            let room = Room::of(&fork, self.is_wanted, &steps);
            is_proved = room.is_all_that_matters() && room.is_enough() && !steps.are_spent();
        }
        Ok((Ending { fork, course, unsure }, is_proved))
    }
}

impl Ending {
    pub fn unsure_pods(&self, is_chosen: impl Fn(&Pod) -> bool) -> usize {
        self.unsure.iter().filter(|unsure| is_chosen(&unsure.pod)).map(|unsure| unsure.pods).sum()
    }
}

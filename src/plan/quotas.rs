//! How far quotas must be raised, found by playing the change until they refuse no more.

use std::collections::BTreeMap;

use super::{Goal, Problem};
use crate::{
    cluster::Refusal,
    k8s::{Key, Quantity, Str},
    limits::QUOTA_RAISES,
    scheduler::Steps,
    simulation::{Course, Fork, Operation, owner_of},
};

/// By quota, the new value of each entry.
type Raised = BTreeMap<Key, BTreeMap<Str, Quantity>>;

/// The raises that the goal needs beside `operations`.
pub fn raises(goal: &Goal<'_>, operations: &[Operation]) -> Vec<Operation> {
    let (mut raised, steps) = (Raised::new(), Steps::new(goal.steps));
    let is_refused = |problem: &Problem| problem.impact.refusal().is_some();
    let rounds = if goal.problems.iter().any(is_refused) || !operations.is_empty() { QUOTA_RAISES } else { 0 };
    let course = goal.effort().suspect.unwrap_or(0);
    for _ in 0..rounds {
        let so_far = [&as_operations(&raised), operations].concat();
        let Ok(end) = goal.scenario.play(&so_far, Course::numbered(course), &steps) else { break };
        let needed = needed_in(goal, &end);
        if needed.is_empty() {
            break;
        }
        for (quota, hard) in needed {
            raised.entry(quota).or_default().extend(hard);
        }
    }
    as_operations(&raised)
}

/// What would let in the pods that are refused at this ending.
fn needed_in(goal: &Goal<'_>, end: &Fork) -> Raised {
    let mut needed = Raised::new();
    for fork in end.and_side_forks() {
        for unplaced in fork.unplaced().into_iter().filter(|unplaced| (goal.counts)(fork, unplaced.pod)) {
            let Some(Refusal::QuotaExceeded(excess)) = unplaced.refusal else { continue };
            // In a rollout each new pod lets an old one go, which frees its share.
            let is_rolling = fork.progress(&owner_of(&fork.cluster, unplaced.pod)).is_some_and(|it| it.outdated > 0);
            let more = excess.requested.times(if is_rolling { 1 } else { unplaced.pods });
            let quota = needed.entry(Key::new(&unplaced.pod.metadata.namespace, &excess.quota)).or_default();
            let hard = quota.entry(excess.entry.clone()).or_insert(excess.used);
            *hard = hard.plus(more);
        }
    }
    needed
}

fn as_operations(raised: &Raised) -> Vec<Operation> {
    let raise = |(quota, hard): (&Key, &BTreeMap<Str, Quantity>)| Operation::RaiseQuota {
        quota: quota.clone(),
        hard: hard.clone().into_iter().collect(),
    };
    raised.iter().map(raise).collect()
}

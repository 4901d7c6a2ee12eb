//! What to do about a problem that no action mends. None of it is verified.

use jiff::Timestamp;

use super::Problem;
use crate::{
    api::{Action, Remedy},
    diagnosis::{Analysis, Report},
    text::{Audience, Formatter},
};

const MOST_FOR_A_WORKLOAD: usize = 3;
/// These answer the state that a change leaves, and are no preparation for it.
const AFTER_THE_FACT: [Action; 5] =
    [Action::Wait, Action::Uncordon, Action::RepairNode, Action::FreeCapacity, Action::RaisePriority];

/// The analysis of the pod that has no node, with its remedies searched for.
pub fn full_diagnosis(problem: &Problem, now: Timestamp) -> Option<Analysis> {
    let (pod, cluster) = problem.unplaced().filter(|_| problem.found.is_for_explain)?;
    Some(Analysis::of(cluster, pod, now, false))
}

/// That of the forecast's rules, or with an `analysis` what `status` would advise.
pub fn advice_for(problem: &Problem, analysis: Option<&Analysis>, now: Timestamp, audience: Audience) -> Vec<Remedy> {
    let f = Formatter::new(&problem.owner().key.namespace, audience);
    let mut advice = match (analysis, problem.unplaced()) {
        (Some(analysis), Some((pod, cluster))) => {
            let verdict = analysis.verdict(cluster, pod, now, true);
            let is_own =
                |action| action == Action::FixBudget || (action == Action::ChangeRollout && problem.impact.hangs());
            let own = problem.found.advice().filter(|advice| is_own(advice.action)).cloned();
            own.chain(Report { cluster, pod, analysis, verdict: &verdict, audience }.conclusion().2.remedies).collect()
        }
        _ => problem.found.remedies.clone(),
    };
    if problem.is_new && problem.found.is_for_explain {
        advice.retain(|advice| !AFTER_THE_FACT.contains(&advice.action));
    }
    let unproved = advice.iter().take(MOST_FOR_A_WORKLOAD).map(|advice| advice.to(&f));
    unproved.map(|remedy| Remedy { verified: false, places: None, steps: Vec::new(), ..remedy }).collect()
}

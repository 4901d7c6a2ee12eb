//! What to do about one risk. A remedy is verified if the same check passes after it.

use itertools::Itertools;

use super::checks::{Checks, Failed};
use crate::{
    api::{Check, Remedy},
    cluster::Cluster,
    k8s::Pod,
    limits::RISK_REMEDY_STEPS,
    plan::{Actions, Goal, Problem, advice_for, full_diagnosis},
    simulation::{Fork, Operation, owner_of},
    text::{Audience, Formatter},
};

const MOST_REMEDIES: usize = 3;

pub fn remedies(
    checks: &Checks<'_>,
    risk: &Failed,
    problem: &Problem,
    f: &Formatter<'_>,
    audience: Audience,
) -> Vec<Remedy> {
    let counts = &|fork: &Fork, pod: &Pod| owner_of(&fork.cluster, pod) == *problem.owner();
    let goal = Goal {
        base: checks.cluster,
        ready: &checks.ready,
        scenario: &risk.scenario,
        unaided: &risk.end,
        problems: std::slice::from_ref(problem),
        counts,
        steps: RISK_REMEDY_STEPS,
    };
    let analysis = full_diagnosis(problem, checks.now);
    let mut candidates = vec![Actions::choose(&goal)];
    // An edit moves the pods, after which the other checks would be about other nodes.
    let may_edit = matches!(risk.check, Check::Restart | Check::Rollout);
    for (action, operations) in analysis.iter().flat_map(|analysis| analysis.operations()).filter(|_| may_edit) {
        let real = operations.iter().filter_map(|operation| beforehand(checks.cluster, operation)).collect_vec();
        if real.iter().all(|operation| operation.is_possible_in(checks.cluster)) {
            candidates.push(Actions::proved(&goal, vec![(action, real)]));
        }
    }

    let mending = candidates.iter().filter(|actions| actions.mend(problem)).sorted_by_key(|it| it.proof.does_harm());
    let simulated = mending.flat_map(|actions| actions.as_one_remedy(&goal, f));
    let simulated = simulated.map(|remedy| Remedy { verified: remedy.verified && risk.is_known, ..remedy });
    let advice = advice_for(problem, analysis.as_ref(), checks.now, audience);
    simulated.chain(advice).unique_by(|remedy| remedy.action.clone()).take(MOST_REMEDIES).collect()
}

/// The operation as it is needed now, while no pod waits yet.
fn beforehand(cluster: &Cluster, operation: &Operation) -> Option<Operation> {
    match operation {
        Operation::DeleteWaiting(_) => None,
        Operation::AllowUnavailable { deployment, .. } => (cluster.workload(deployment)?.pods_allowed_to_leave() == 0)
            .then(|| Operation::AllowUnavailable { deployment: deployment.clone(), pods: 1 }),
        other => Some(other.clone()),
    }
}

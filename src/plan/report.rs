//! A situation and its actions as a `Plan`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    Actions, Problem, Situation, advice_for, failures::why_blocked, full_diagnosis, notes, pools, summary::summary,
};
use crate::{
    api::{BlockedEviction, Plan, PlannedImpact, PlannedPods, PlannedWorkload, Remedy, WorkloadDiagnosis},
    limits::WORKLOADS_SEARCHED,
    proof::Impact,
    simulation::EvictionBlocked,
    text::{Audience, Formatter, Text, listed, own},
};

pub fn plan(situation: &Situation<'_>, actions: &Actions) -> Plan {
    let f = Formatter::new("", Audience::Operator);
    let mut workloads = workloads(situation, actions);
    workloads.extend(situation.refused.iter().filter_map(refused_workload));
    let pods = PlannedPods {
        waiting: workloads.iter().map(|each| each.waiting).sum(),
        placed: workloads.iter().map(|each| each.placed).sum(),
    };

    let is_known =
        situation.forecast.unknowns.is_empty() && !situation.problems.iter().any(|it| it.found.scheduler_departs);
    let is_worth_a_mark = situation.verdict().is_all_clear() || !actions.list.is_empty();
    let verified = is_known && is_worth_a_mark && actions.proof.is_sound();
    let mut remedies = actions.remedies(&situation.goal(&|_, _| true), &f);
    remedies.iter_mut().for_each(|remedy| remedy.verified &= verified);
    Plan {
        api_version: "podfit.dev/v1alpha1",
        verdict: situation.verdict(),
        summary: summary(&f, situation, actions, &pods).into(),
        verified,
        impact: impact(situation),
        actions: remedies,
        advice: advice(&f, situation, actions),
        blocked_evictions: blocked_evictions(situation),
        notes: notes::of_plan(situation, actions),
        pools: pools::before_and_after(situation.base, &actions.end.cluster),
        pods,
        workloads,
    }
}

fn home_of(impact: &Impact) -> Formatter<'_> {
    Formatter::new(&impact.owner.key.namespace, Audience::Operator)
}

/// With no change, the workloads whose pods wait are those that fail.
fn impact(situation: &Situation<'_>) -> Vec<PlannedImpact> {
    let counts = |impact: &Impact| PlannedImpact {
        namespace: impact.owner.key.namespace.to_string(),
        workload_ref: Some((&impact.owner).into()),
        before: impact.before as i64,
        lowest: impact.lowest as i64,
        after: impact.after as i64,
        ..PlannedImpact::default()
    };
    let failing = situation.problems.iter().filter(|problem| problem.is_new || !situation.has_changes());
    let failing = failing.map(|problem| PlannedImpact {
        fails: true,
        cause: problem.found.cause().to_string(),
        message: problem.message(&home_of(&problem.impact)).into(),
        ..counts(&problem.impact)
    });
    let dipping = situation.forecast.impacts.iter().filter(|impact| !impact.fails());
    failing.chain(situation.refused.iter().filter_map(refused_impact)).chain(dipping.map(counts)).collect()
}

fn workloads(situation: &Situation<'_>, actions: &Actions) -> Vec<PlannedWorkload> {
    let mut workloads = BTreeMap::new();
    for problem in situation.problems.iter().filter(|problem| problem.missing > 0) {
        let first = || {
            let f = home_of(&problem.impact);
            let (cause, summary) = match &problem.found.why_unplaced {
                Some((cause, words)) => (cause.to_string(), words.to(&f).clone()),
                None => (problem.found.cause().to_string(), problem.message(&f)),
            };
            let top_owner = problem.unplaced().map(|(pod, cluster)| cluster.workload_of(pod));
            PlannedWorkload {
                namespace: problem.workload.namespace().to_string(),
                workload_ref: Some(top_owner.as_ref().unwrap_or(problem.owner()).into()),
                waiting: 0,
                placed: actions.placed.get(&problem.workload).copied().unwrap_or(0) as i64,
                cause,
                summary: summary.into(),
            }
        };
        workloads.entry(&problem.workload).or_insert_with(first).waiting += problem.missing as i64;
    }
    workloads.into_values().collect()
}

fn refused_workload(diagnosis: &WorkloadDiagnosis) -> Option<PlannedWorkload> {
    let status = diagnosis.status.as_ref()?;
    Some(PlannedWorkload {
        namespace: diagnosis.metadata.namespace.clone()?,
        workload_ref: Some(diagnosis.spec.workload_ref.clone()),
        waiting: status.replicas.as_ref()?.blocked.max(1),
        placed: 0,
        cause: status.cause.clone(),
        summary: status.summary.clone(),
    })
}

fn refused_impact(diagnosis: &WorkloadDiagnosis) -> Option<PlannedImpact> {
    let PlannedWorkload { namespace, workload_ref, cause, summary: message, .. } = refused_workload(diagnosis)?;
    let ready = diagnosis.status.as_ref()?.replicas.as_ref()?.ready;
    Some(PlannedImpact {
        namespace,
        workload_ref,
        before: ready,
        lowest: ready,
        after: ready,
        fails: true,
        cause,
        message,
    })
}

/// Each piece once, with all the workloads that it is for.
fn advice(f: &Formatter<'_>, situation: &Situation<'_>, actions: &Actions) -> Vec<Remedy> {
    let hidden = situation.left_by(actions);
    let is_left = |problem: &&Problem| !actions.mend(problem) && hidden.iter().all(|it| it.owner() != problem.owner());
    let left: Vec<&Problem> = situation.problems.iter().filter(is_left).chain(&hidden).collect();
    let mut all: Vec<(Text, Remedy)> = Vec::new();
    for (turn, problem) in left.iter().enumerate() {
        let analysis = (turn < WORKLOADS_SEARCHED).then(|| full_diagnosis(problem, situation.now)).flatten();
        let advice = advice_for(problem, analysis.as_ref(), situation.now, Audience::Operator);
        all.extend(advice.into_iter().map(|remedy| (f.owner(problem.owner()), remedy)));
    }
    for (diagnosis, status) in situation.refused.iter().filter_map(|each| Some((each, each.status.as_ref()?))) {
        let (namespace, workload) =
            (diagnosis.metadata.namespace.as_deref().unwrap_or_default(), &diagnosis.spec.workload_ref);
        let name = own(format!("{} {namespace}/{}", workload.kind, workload.name));
        all.extend(status.remedies.first().map(|remedy| (name, Remedy { verified: false, ..remedy.clone() })));
    }

    let names =
        all.iter().map(|(name, remedy)| ((&remedy.description, &remedy.command), name.clone())).into_group_map();
    let distinct = all.iter().map(|(_, remedy)| remedy).unique_by(|remedy| (&remedy.description, &remedy.command));
    let addressed = distinct.map(|remedy| {
        let whom = listed(names[&(&remedy.description, &remedy.command)].clone());
        Remedy { description: format!("For {whom}: {}", remedy.description), ..remedy.clone() }
    });
    addressed.collect()
}

fn blocked_evictions(situation: &Situation<'_>) -> Vec<BlockedEviction> {
    let mut all = situation.forecast.end.blocked_evictions();
    all.retain(|(blocked, _)| {
        situation.base.placed.get(&blocked.pod.key()).is_some() || situation.scenario.upgrade().is_none()
    });
    all.sort_by_key(|(blocked, _)| blocked.pod.key());
    all.dedup_by_key(|(blocked, _)| blocked.pod.key());
    let entries = all.iter().map(|(blocked, fork)| {
        let namespace = &blocked.pod.shared.namespace;
        let budget = match &blocked.why {
            EvictionBlocked::Budget(counts) => counts.name.as_str(),
            EvictionBlocked::TwoBudgets(first, _) => first,
            EvictionBlocked::SilentNode | EvictionBlocked::ComesBack => "",
        };
        BlockedEviction {
            namespace: namespace.to_string(),
            pod: blocked.pod.name.to_string(),
            budget: budget.to_owned(),
            message: why_blocked(&Formatter::new(namespace, Audience::Operator), &fork.cluster, blocked).into(),
        }
    });
    entries.collect()
}

//! A forecast and its actions as a `Plan`.

use itertools::Itertools;

use super::{actions::Actions, forecast::Forecast, pools};
use crate::{
    api::{BlockedEviction, Note, Plan, PlannedPods, PlannedWorkload, Remedy},
    cluster::PodInfo,
    diagnosis::{Printer, Proof, limit_on},
    k8s::{Kind, Str},
    simulation::{Departure, Displaced, EvictionBlocked, Operation, Successor, successor_of},
    text::{Audience, Formatter, Text, all, counted, listed, own, text, when},
};

const MAX_SUMMARY_BYTES: usize = 240;

pub fn plan(forecast: &Forecast<'_>, actions: &Actions) -> Plan {
    let f = Formatter::new("", Audience::Operator);
    let workloads = forecast.workloads.iter().map(|(workload, lacking)| PlannedWorkload {
        namespace: workload.namespace().to_string(),
        workload_ref: Some((&lacking.owner).into()),
        waiting: lacking.pods as i64,
        placed: actions.placed.get(workload).copied().unwrap_or(0) as i64,
        cause: lacking.reason.cause.clone(),
        summary: lacking.reason.summary.clone(),
    });
    let workloads = workloads.collect_vec();
    let pods = PlannedPods {
        waiting: workloads.iter().map(|each| each.waiting).sum(),
        placed: workloads.iter().map(|each| each.placed).sum(),
    };
    let doubts = doubts(&f, forecast);
    Plan {
        api_version: "podfit.dev/v1alpha1",
        summary: summary(&f, forecast, actions, &pods, doubts.first().map(|(_, doubt)| doubt)).into(),
        verified: actions.proof.is_sound() && doubts.is_empty(),
        actions: remedies(&f, forecast, actions, pods.placed),
        blocked_evictions: forecast
            .end
            .blocked_evictions()
            .sorted_by_key(|(pod, _)| pod.key())
            .map(|(pod, why)| blocked(&f, pod, &why))
            .collect(),
        notes: doubts
            .into_iter()
            .chain(losses(&f, forecast))
            .map(|(code, message)| Note { code: code.to_owned(), message: message.sentence().into() })
            .collect(),
        pools: pools::before_and_after(forecast.base, &actions.end.cluster),
        pods,
        workloads,
    }
}

/// A limit that the new nodes would pass is raised first. What the actions do together is told with the last.
fn remedies(f: &Formatter<'_>, forecast: &Forecast<'_>, actions: &Actions, placed: i64) -> Vec<Remedy> {
    let added = actions.operations().filter_map(|each| {
        if let Operation::AddNodes { like, count, .. } = each { Some((&**like, *count)) } else { None }
    });
    let limits = limit_on(forecast.base, &added.collect_vec()).into_iter().map(|advice| advice.to(f));
    let (printer, harmless) = (Printer { cluster: &forecast.end.cluster, f, pod: None }, Proof::default());
    let printed = actions.list.iter().enumerate().map(|(position, (action, operations))| {
        let proof =
            if position + 1 == actions.list.len() || actions.proof.does_harm() { &actions.proof } else { &harmless };
        let places = (actions.list.len() == 1).then_some(placed);
        Remedy { places, ..printer.remedy(*action, operations, proof, actions.proof.is_sound()) }
    });
    limits.chain(printed).collect()
}

fn summary(
    f: &Formatter<'_>,
    forecast: &Forecast<'_>,
    actions: &Actions,
    pods: &PlannedPods,
    doubt: Option<&Text>,
) -> Text {
    let (change, blocked) = (forecast.change, forecast.end.blocked_evictions().count());
    let stranded: usize = forecast.workloads.values().map(|each| each.stranded).sum();
    let nodes = |names: &[Str]| if let [only] = names { own(only).clipped(63) } else { counted(names.len(), "node") };
    let events = [
        change.release.is_some().then(|| "the release".into()),
        (!change.drained.is_empty()).then(|| text!(f, "draining {}", nodes(&change.drained))),
        (!change.lost.is_empty()).then(|| text!(f, "losing {}", nodes(&change.lost))),
    ];
    let events: Vec<Text> = events.into_iter().flatten().collect();
    let ending = if events.len() == 1 { "s" } else { "" };
    let strands = if stranded == 0 { "no pod".into() } else { counted(stranded, "pod") };
    let hangs = when(blocked > 0, text!(f, ", and the drain hangs on {}", counted(blocked, "pod")));
    let older = pods.waiting as usize - stranded;
    let verdict = match pods.waiting {
        _ if !change.is_none() => text!(
            f,
            "{} strand{} {}{}.{}",
            listed(events),
            ending,
            strands,
            hangs,
            when(older > 0, text!(f, " {} waited before.", counted(older, "pod")))
        ),
        0 => "No pod waits.".into(),
        waiting => text!(f, "{} wait{}.", counted(waiting, "pod"), when(waiting == 1, "s")),
    };
    let doubt = doubt.map(|doubt| doubt.sentence()).unwrap_or_default();
    let whole = verdict.sentence().then(&doubt).then(&effect(f, actions, pods, blocked > 0));
    whole.sentences_within(MAX_SUMMARY_BYTES).unwrap_or(whole)
}

fn effect(f: &Formatter<'_>, actions: &Actions, pods: &PlannedPods, did_drain_hang: bool) -> Text {
    let nodes = [(false, "more node"), (true, "larger node")].map(|(is_larger, noun)| {
        let added = actions.operations().filter_map(|each| match each {
            Operation::AddNodes { like, count, sizes } if sizes.is_empty() != is_larger => Some((&like.pool, *count)),
            _ => None,
        });
        let (pools, counts): (Vec<_>, Vec<usize>) = added.unzip();
        let pool = pools.into_iter().all_equal_value().ok().filter(|pool| !pool.is_empty());
        let pool = pool.map(|pool| text!(f, " of pool {}", own(pool).clipped(40)));
        match counts.iter().sum::<usize>() {
            0 => None,
            1 => Some(text!(f, "one {}{}", noun, pool)),
            count => Some(text!(f, "{}{}", counted(count, noun), pool)),
        }
    });
    let nodes = nodes.into_iter().flatten().collect_vec();
    let others = actions
        .list
        .iter()
        .filter(|(_, operations)| !matches!(operations.first(), Some(Operation::AddNodes { .. })))
        .count();
    let others = (others > 0).then(|| counted(others, if nodes.is_empty() { "change" } else { "other change" }));
    let means = listed(nodes.into_iter().chain(others));
    let whom = match (pods.placed, pods.waiting) {
        (0, 0) if means.is_empty() => return when(did_drain_hang, "No new node would let it finish."),
        (0, _) if means.is_empty() => return "No new node or correction would help.".into(),
        (0, _) => return text!(f, "With {}, no more are stranded in any order.", means),
        (1, 1) => "it".into(),
        (2, 2) => all(2),
        (placed, waiting) if placed == waiting => "them all".into(),
        (placed, _) => text!(f, "{} of them", placed),
    };
    let drain = when(
        did_drain_hang,
        if actions.drain_hangs { ", but the drain still hangs" } else { ", and let the drain finish" },
    );
    text!(f, "{} would place {}{}.", means, whom, drain).sentence()
}

fn blocked(f: &Formatter<'_>, pod: &PodInfo, why: &EvictionBlocked) -> BlockedEviction {
    let (budget, message) = match why {
        EvictionBlocked::Budget { name, is_never_met: true } => (
            name,
            text!(
                f,
                "PodDisruptionBudget {} allows no disruption even with every pod ready. Add a replica, or loosen it.",
                own(name)
            ),
        ),
        EvictionBlocked::Budget { name, .. } => (
            name,
            text!(f, "PodDisruptionBudget {} allows no more disruption until another of its pods is ready.", own(name)),
        ),
        EvictionBlocked::TwoBudgets(first, second) => (
            first,
            text!(
                f,
                "The API server evicts no pod that is under two budgets, and {} and {} both select it.",
                own(first),
                own(second)
            ),
        ),
    };
    BlockedEviction {
        namespace: pod.shared.namespace.to_string(),
        pod: pod.name.to_string(),
        budget: budget.to_string(),
        message: message.into(),
    }
}

/// What the input lacks, so that no forecast is an all-clear.
fn doubts(f: &Formatter<'_>, forecast: &Forecast<'_>) -> Vec<(&'static str, Text)> {
    let coverage = &forecast.base.coverage;
    let lacks_budgets = !forecast.change.drained.is_empty() && coverage.lack(Kind::PodDisruptionBudget, "").is_some();
    let is_outdated = coverage.is_format_1 && !forecast.change.is_none();
    let has_own_rules =
        forecast.workloads.values().any(|lacking| lacking.reason.options.is_some() && lacking.reason.scheduler_departs)
            || (forecast.base.version.is_newer_than_known() && !forecast.change.is_none());
    let doubts = [
        (has_own_rules, "SchedulerUnknown", text!(f, "The scheduler may have rules that podfit does not know.")),
        (lacks_budgets, "BudgetsUnread", text!(f, "PodDisruptionBudgets were not read, so an eviction may hang.")),
        (
            is_outdated,
            "OldSnapshot",
            text!(f, "A snapshot of format 1 lacks readiness, surge and the terms of budgets."),
        ),
    ];
    doubts.into_iter().filter(|(holds, ..)| *holds).map(|(_, code, text)| (code, text)).collect()
}

/// The pods that the change takes something from, whatever the plan does.
fn losses(f: &Formatter<'_>, forecast: &Forecast<'_>) -> Vec<(&'static str, Text)> {
    let (base, end) = (forecast.base, &forecast.end);
    let successor = |gone: &Displaced| successor_of(base, &gone.pod.shared);
    let is_still_bound =
        |gone: &Displaced| end.cluster.placed.get(&gone.pod.key()).is_some_and(|pod| pod.deletion_timestamp.is_none());
    let pods = |departure: Departure, has: &dyn Fn(&Displaced) -> bool| {
        let gone = end.history.displaced.iter().filter(|gone| gone.departure == departure && has(gone));
        Some(f.other_pods(gone.map(|gone| &gone.pod))).filter(|pods| !pods.is_empty())
    };
    let (evicted, lost) = (Departure::Evicted, Departure::Lost);
    let notes = [
        (
            "NeedsForce",
            pods(evicted, &|gone| gone.pod.shared.owner.is_none())
                .map(|pods| text!(f, "The drain needs --force for {}, which nothing would make again.", pods)),
        ),
        (
            "LosesLocalData",
            pods(evicted, &|gone| gone.pod.shared.has_empty_dir)
                .map(|pods| text!(f, "The drain needs --delete-emptydir-data for {}, and that data is lost.", pods)),
        ),
        (
            "JobFails",
            pods(evicted, &|gone| gone.pod.shared.owner.is_some() && successor(gone) == Successor::None)
                .map(|pods| text!(f, "Evicting {} fails its Job, which has no try left.", pods)),
        ),
        (
            "WorkRestarts",
            pods(evicted, &|gone| successor(gone) == Successor::Retry)
                .map(|pods| text!(f, "The work of {} starts over.", pods)),
        ),
        (
            "OwnerUnknown",
            pods(evicted, &|gone| successor(gone) == Successor::Unknown)
                .map(|pods| text!(f, "The forecast assumes that {} is made again, which only its owner knows.", pods)),
        ),
        (
            "NotReplaced",
            pods(lost, &|gone| matches!(successor(gone), Successor::None | Successor::Unknown) || is_still_bound(gone))
                .map(|pods| text!(f, "Nothing that podfit knows of replaces {} while the node is silent.", pods)),
        ),
        (
            "Preempted",
            pods(Departure::Preempted, &|gone| !gone.pod.shared.spec.is_placeholder())
                .map(|pods| text!(f, "Pods of higher priority preempt {}, or others like them.", pods)),
        ),
    ];
    let budgets = listed(end.history.broken_budgets.iter().map(|budget| f.object("PodDisruptionBudget", budget)));
    let budgets = (!budgets.is_empty())
        .then(|| ("BudgetBroken", text!(f, "A rollout or a preemption takes {} below its minimum.", budgets)));
    notes.into_iter().filter_map(|(code, note)| Some((code, note?))).chain(budgets).collect()
}

//! A forecast and its actions as a `Plan`.

use itertools::Itertools;

use super::{
    actions::Actions,
    forecast::Forecast,
    notes::{doubts, losses},
    pools,
};
use crate::{
    api::{BlockedEviction, Note, Plan, PlannedPods, PlannedWorkload, Remedy},
    cluster::PodInfo,
    diagnosis::{Printer, Proof, limit_on},
    k8s::Str,
    simulation::{EvictionBlocked, Operation},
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

//! A plan in 240 characters: the worst news first, and then what would mend it.

use itertools::Itertools;

use super::{Actions, Problem, Situation, in_words};
use crate::{
    api::{PlannedPods, Verdict},
    cluster::Cluster,
    findings::summary::MAX_SUMMARY_BYTES,
    k8s::{Str, ZONE_LABEL},
    proof::{Failure, Forecast, Impact},
    simulation::{Change, Departure, Displaced, Operation, long_wait_for_eviction},
    text::{Formatter, Text, all, counted, first_within, listed, own, text, when},
};

/// More workloads than this are counted.
const MOST_NAMED: usize = 3;

/// From the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    Down,
    DownForAWhile,
    DrainHangs,
    RolloutHangs,
    Short,
}

pub fn summary(f: &Formatter<'_>, situation: &Situation<'_>, actions: &Actions, pods: &PlannedPods) -> Text {
    let effect = effect(f, actions, pods, !situation.forecast.end.blocked_evictions().is_empty());
    let news = [true, false].map(|has_names| news(f, situation, pods, has_names).sentence());
    let wordings = [news[0].then(&effect), news[1].then(&effect), news[0].clone(), news[1].clone()];
    let shortest = || news[1].sentences_within(MAX_SUMMARY_BYTES).unwrap_or_else(|| news[1].clipped(MAX_SUMMARY_BYTES));
    first_within(MAX_SUMMARY_BYTES, wordings).unwrap_or_else(shortest)
}

fn news(f: &Formatter<'_>, situation: &Situation<'_>, pods: &PlannedPods, has_names: bool) -> Text {
    let (forecast, change) = (&situation.forecast, changes(f, situation, has_names));
    let older: usize = situation.problems.iter().filter(|problem| !problem.is_new).map(|problem| problem.missing).sum();
    let older = when(older > 0, text!(f, " {} waited before.", counted(older, "pod")));
    match situation.verdict() {
        Verdict::Clear if !situation.has_changes() => "No pod waits.".into(),
        _ if !situation.has_changes() => {
            text!(f, "{} wait{}.", counted(pods.waiting, "pod"), when(pods.waiting == 1, "s"))
        }
        Verdict::Clear => {
            text!(f, "{} would make no workload fail.{}{}", change, outages(f, forecast, has_names), older)
        }
        Verdict::NeedsScaleUp => {
            text!(f, "{} would make no workload fail, once {}.{}", change, scale_up(f, situation), older)
        }
        Verdict::Unknown => {
            let reason = in_words(f, &forecast.unknowns).into_iter().next().map(|(_, reason)| reason);
            text!(f, "No workload is seen to fail by {}, but podfit cannot tell. {}", change, reason)
        }
        verdict => {
            let failing = situation.problems.iter().filter(|problem| problem.is_new).collect_vec();
            let (chance, order) =
                if verdict == Verdict::Risky { ("may", ", in an unlucky order") } else { ("would", "") };
            text!(f, "{} {} {}{}.{}", change, chance, harms(f, &failing, has_names), order, older)
        }
    }
}

fn changes(f: &Formatter<'_>, situation: &Situation<'_>, has_names: bool) -> Text {
    let nodes = |names: &[Str]| match (names, whole_zone(situation.base, names)) {
        ([only], _) if has_names => own(only),
        (_, Some(zone)) if has_names => f.domain(ZONE_LABEL, zone),
        _ => counted(names.len(), "node"),
    };
    listed(situation.scenario.changes.iter().map(|change| match change {
        Change::Peak => "the peak".into(),
        Change::Drain(names) => text!(f, "draining {}", nodes(names)),
        Change::Lose(names) => text!(f, "losing {}", nodes(names)),
        Change::Upgrade(names, _) => text!(f, "upgrading {}", nodes(names)),
        _ => "the release".into(),
    }))
}

/// The zone of which these are all the nodes, if the cluster has others.
fn whole_zone<'a>(cluster: &'a Cluster, names: &[Str]) -> Option<&'a Str> {
    let zone = names.iter().map(|name| cluster.nodes.named(name)?.zone()).all_equal_value().ok()??;
    let size = cluster.nodes.iter().filter(|node| node.zone() == Some(zone)).count();
    (size == names.len() && size < cluster.nodes.len()).then_some(zone)
}

fn workloads(impacts: &[&Impact], has_names: bool) -> Text {
    match has_names && impacts.len() <= MOST_NAMED {
        true => listed(impacts.iter().map(|impact| own(&impact.owner.key.name))),
        false => counted(impacts.len(), "workload"),
    }
}

/// The workloads that lose all their ready pods, and yet do not fail.
fn outages(f: &Formatter<'_>, forecast: &Forecast, has_names: bool) -> Text {
    let is_slow = |gone: &Displaced| gone.departure == Departure::Lost && long_wait_for_eviction(&gone.pod).is_some();
    let how_long = if forecast.end.history.displaced.iter().any(is_slow) { "for a while" } else { "briefly" };
    let down = forecast.impacts.iter().filter(|impact| impact.lowest == 0);
    let (stopped, interrupted): (Vec<_>, Vec<_>) = down.partition(|impact| impact.after == 0);
    let stops = text!(f, " It leaves {} with no pod.", workloads(&stopped, has_names));
    let interrupts = text!(f, " It takes {} down {}.", workloads(&interrupted, has_names), how_long);
    text!(f, "{}{}", when(!stopped.is_empty(), stops), when(!interrupted.is_empty(), interrupts))
}

fn harm_to(impact: &Impact) -> Harm {
    match impact.failure.as_ref().map(|(failure, _)| failure) {
        _ if impact.after == 0 && impact.before > 0 => Harm::Down,
        Some(Failure::AllReplicasAtOnce(_)) => Harm::DownForAWhile,
        Some(Failure::EvictionBlocked(..)) => Harm::DrainHangs,
        _ if impact.hangs() => Harm::RolloutHangs,
        _ => Harm::Short,
    }
}

fn harms(f: &Formatter<'_>, failing: &[&Problem], has_names: bool) -> Text {
    let by_harm = failing.iter().sorted_by_key(|it| harm_to(&it.impact)).chunk_by(|it| harm_to(&it.impact));
    let clauses = by_harm.into_iter().map(|(harm, problems)| {
        let (impacts, missing): (Vec<_>, Vec<_>) = problems.map(|it| (&it.impact, it.missing.max(1))).unzip();
        let whom = workloads(&impacts, has_names);
        match harm {
            Harm::Down => text!(f, "take {} down", whom),
            Harm::DownForAWhile => text!(f, "stop all replicas of {} at once", whom),
            Harm::DrainHangs => text!(f, "hang on {}", whom),
            Harm::RolloutHangs => text!(f, "hang in the rollout of {}", whom),
            Harm::Short => text!(f, "leave {} short of {}", whom, counted(missing.iter().sum::<usize>(), "pod")),
        }
    });
    listed(clauses.collect_vec())
}

fn scale_up(f: &Formatter<'_>, situation: &Situation<'_>) -> Text {
    let forks = situation.forecast.end.and_side_forks();
    let Some(added) = forks.map(|fork| &fork.history.scale_ups).max_by_key(|added| added.len()) else {
        return Text::default();
    };
    if added.iter().any(|(offer, _)| offer.is_karpenter) {
        return "Karpenter has added nodes, whose number and size it chooses".into();
    }
    let group = added.iter().map(|(offer, _)| &offer.group).all_equal_value().ok();
    let nodes = counted(added.iter().map(|(_, count)| count).sum::<usize>(), "node");
    text!(f, "the autoscaler has added {}{}", nodes, group.map(|group| text!(f, " to {}", own(group).clipped(40))))
}

fn effect(f: &Formatter<'_>, actions: &Actions, pods: &PlannedPods, did_drain_hang: bool) -> Text {
    let mut means =
        Vec::from_iter([false, true].into_iter().filter_map(|are_larger| new_nodes(f, actions, are_larger)));
    let others =
        actions.list.iter().filter(|(_, operations)| !matches!(operations[0], Operation::AddNodes { .. })).count();
    means.extend((others > 0).then(|| some(f, others, if means.is_empty() { "change" } else { "other change" })));
    let whom = match (pods.placed, pods.waiting) {
        _ if means.is_empty() => return Text::default(),
        (0, _) => return text!(f, "{} would let the drain go on.", listed(means)).sentence(),
        (1, 1) => "the pod".into(),
        (placed, waiting) if placed == waiting => text!(f, "{} pods", all(placed as usize)),
        (placed, waiting) => text!(f, "{} of the {} pods", placed, waiting),
    };
    let drain = if actions.drain_hangs { ", but a drain still hangs" } else { ", and let the drain finish" };
    text!(f, "{} would place {}{}.", listed(means), whom, when(did_drain_hang, drain)).sentence()
}

fn new_nodes(f: &Formatter<'_>, actions: &Actions, are_larger: bool) -> Option<Text> {
    let added = actions.operations().filter_map(|each| match each {
        Operation::AddNodes { like, count, sizes } if sizes.is_empty() != are_larger => Some((&like.pool, *count)),
        _ => None,
    });
    let (pools, counts): (Vec<_>, Vec<usize>) = added.unzip();
    let pool = pools.into_iter().all_equal_value().ok().filter(|pool| !pool.is_empty());
    let pool = pool.map(|pool| text!(f, " of pool {}", own(pool).clipped(40)));
    let noun = if are_larger { "larger node" } else { "more node" };
    let count = Some(counts.iter().sum::<usize>()).filter(|count| *count > 0)?;
    Some(text!(f, "{}{}", some(f, count, noun), pool))
}

fn some(f: &Formatter<'_>, count: usize, noun: &'static str) -> Text {
    if count == 1 { text!(f, "one {}", noun) } else { counted(count, noun) }
}

//! What a reader of a plan must know besides: what the forecast cannot vouch for, and what the change destroys.

use itertools::Itertools;

use super::forecast::Forecast;
use crate::{
    cluster::{Field, Owner},
    k8s::Kind,
    simulation::{Departure, Displaced, Successor, successor_of},
    text::{Formatter, Text, listed, text},
};

/// What the input lacks, so that no forecast is an all-clear.
pub fn doubts(f: &Formatter<'_>, forecast: &Forecast<'_>) -> Vec<(&'static str, Text)> {
    let coverage = &forecast.base.coverage;
    let lacks_budgets = !forecast.change.drained.is_empty() && coverage.lack(Kind::PodDisruptionBudget, "").is_some();
    let is_outdated = !coverage.knows(Field::WorkloadSpec) && !forecast.change.is_none();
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
pub fn losses(f: &Formatter<'_>, forecast: &Forecast<'_>) -> Vec<(&'static str, Text)> {
    let (base, end) = (forecast.base, &forecast.end);
    let successor = |gone: &Displaced| successor_of(base, &gone.pod.shared);
    let is_still_bound =
        |gone: &Displaced| end.cluster.placed.get(&gone.pod.key()).is_some_and(|pod| pod.deletion_timestamp.is_none());
    let job_of = |gone: &Displaced| {
        let owner = gone.pod.shared.owner.as_ref()?;
        Some(Owner::of_reference(&gone.pod.shared.namespace, owner))
            .filter(|owner| owner.known_kind() == Some(Kind::Job))
    };
    let is_forced =
        |gone: &&Displaced| matches!(gone.departure, Departure::Evicted | Departure::Lost) && !is_still_bound(gone);
    let failures = end.history.displaced.iter().filter(is_forced).filter_map(job_of).counts();
    let fails_job = |gone: &Displaced| {
        job_of(gone)
            .is_some_and(|job| base.workload(&job).is_some_and(|it| failures.get(&job) > Some(&it.tries_left())))
    };
    let failing = f.other_pods(
        end.history.displaced.iter().filter(is_forced).filter(|gone| fails_job(gone)).map(|gone| &gone.pod),
    );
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
            (!failing.is_empty()).then(|| {
                text!(
                    f,
                    "Losing {} takes a Job past its backoffLimit, and fails it unless a podFailurePolicy ignores that.",
                    failing
                )
            }),
        ),
        (
            "WorkRestarts",
            pods(evicted, &|gone| successor(gone) == Successor::Retry && !fails_job(gone))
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

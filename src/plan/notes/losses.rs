//! What a change takes from pods that come back all the same.

use super::{Context, Recorder, Rule};
use crate::{
    findings::Code,
    simulation::{Departure, Displaced, Successor, long_wait_for_eviction, successor_of},
    text::{Text, listed, span, text},
};

pub const RULE: Rule =
    Rule { codes: &[NEEDS_FORCE, LOSES_LOCAL_DATA, WORK_RESTARTS, PREEMPTED, REPLACED_LATE, BUDGET_BROKEN], detect };

const NEEDS_FORCE: Code = Code { name: "NeedsForce", meaning: "The drain needs `--force` for a pod with no owner" };
const LOSES_LOCAL_DATA: Code = Code { name: "LosesLocalData", meaning: "The drain needs `--delete-emptydir-data`" };
const WORK_RESTARTS: Code = Code { name: "WorkRestarts", meaning: "An evicted Job starts its work over" };
const PREEMPTED: Code = Code { name: "Preempted", meaning: "Pods of higher priority preempt others" };
const REPLACED_LATE: Code =
    Code { name: "ReplacedLate", meaning: "A pod tolerates a silent node for more than ten minutes" };
const BUDGET_BROKEN: Code =
    Code { name: "BudgetBroken", meaning: "A rollout or a preemption takes a PodDisruptionBudget below its minimum" };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let (f, base, history) = (&cx.f, cx.situation.base, &cx.situation.forecast.end.history);
    let pods = |departure: Departure, has: &dyn Fn(&Displaced) -> bool| -> Option<Text> {
        let gone = history.displaced.iter().filter(|gone| gone.departure == departure && has(gone));
        let real =
            gone.map(|gone| &gone.pod).filter(|pod| base.placed.get(&pod.key()).is_some_and(|it| it.node == pod.node));
        Some(f.other_pods(real)).filter(|pods| !pods.is_empty())
    };

    let ownerless = pods(Departure::Evicted, &|gone| gone.pod.shared.owner.is_none());
    out.finding(NEEDS_FORCE, ownerless.map(|pods| text!(f, "The drain needs --force for {}.", pods)));
    let with_data = pods(Departure::Evicted, &|gone| gone.pod.shared.has_empty_dir);
    let message = |pods| text!(f, "The drain needs --delete-emptydir-data for {}, and that data is lost.", pods);
    out.finding(LOSES_LOCAL_DATA, with_data.map(message));
    let of_jobs = pods(Departure::Evicted, &|gone| successor_of(base, &gone.pod.shared) == Successor::Retry);
    out.finding(WORK_RESTARTS, of_jobs.map(|pods| text!(f, "The work of {} starts over.", pods)));
    let preempted = pods(Departure::Preempted, &|gone| !gone.pod.shared.spec.is_placeholder());
    out.finding(
        PREEMPTED,
        preempted.map(|pods| text!(f, "Pods of higher priority preempt {}, or others like them.", pods)),
    );

    let lost = history.displaced.iter().filter(|gone| gone.departure == Departure::Lost);
    if let Some(longest) = lost.filter_map(|gone| long_wait_for_eviction(&gone.pod)).max() {
        let slow = pods(Departure::Lost, &|gone| long_wait_for_eviction(&gone.pod).is_some());
        let message = |pods| text!(f, "A toleration keeps {} from being replaced for up to {}.", pods, span(longest));
        out.finding(REPLACED_LATE, slow.map(message));
    }

    let budgets = listed(history.broken_budgets.iter().map(|budget| f.object("PodDisruptionBudget", budget)));
    let message = || text!(f, "A rollout or a preemption takes {} below its minimum.", budgets);
    out.finding(BUDGET_BROKEN, (!budgets.is_empty()).then(message));
}

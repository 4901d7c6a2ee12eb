//! What a release holds that is not judged, or that will hurt later.

use itertools::Itertools;

use super::{Context, Recorder, Rule};
use crate::{
    cluster::MEMORY,
    findings::Code,
    k8s::{Object, Str},
    limits::{FORECAST_STEPS, WORKLOADS_SEARCHED},
    scheduler::Steps,
    simulation::{BudgetCounts, Release, Released, Role, autoscaler_of},
    text::{Formatter, Text, listed, own, public, separated, text},
};

pub const RULE: Rule = Rule {
    codes: &[NOT_JUDGED, MEMORY_IN_MILLIBYTES, BUDGET_ALLOWS_NOTHING, REPLICAS_OVERRIDDEN, PEAK_TOO_HIGH],
    detect,
};

const NOT_JUDGED: Code =
    Code { name: "NotJudged", meaning: "The release has custom resources, or suspended workloads" };
const MEMORY_IN_MILLIBYTES: Code = Code { name: "MemoryInMillibytes", meaning: "Memory is written in `m`, for `Mi`" };
const BUDGET_ALLOWS_NOTHING: Code =
    Code { name: "BudgetAllowsNothing", meaning: "A PodDisruptionBudget of the release would block every drain" };
const REPLICAS_OVERRIDDEN: Code =
    Code { name: "ReplicasOverridden", meaning: "A HorizontalPodAutoscaler overrides the manifest's `replicas`" };
const PEAK_TOO_HIGH: Code = Code { name: "PeakTooHigh", meaning: "A HorizontalPodAutoscaler's maximum would not fit" };

/// Of one kind, more than this are counted and not named.
const NAMED_OF_A_KIND: usize = 2;

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let Some(release) = cx.situation.scenario.release() else { return };
    let (f, end, workloads) = (&cx.f, &cx.situation.forecast.end, release.workloads(cx.situation.base));
    not_judged(f, out, release, &workloads);
    workloads.iter().for_each(|workload| memory_in_millibytes(f, out, workload));

    for object in &release.objects {
        let Object::PodDisruptionBudget(budget) = object else { continue };
        let counts = BudgetCounts::by_terms(&end.cluster, budget);
        let name = f.object("PodDisruptionBudget", &budget.metadata.key());
        let message = || text!(f, "{} allows no eviction even with every pod ready, so it will block drains.", name);
        out.finding(BUDGET_ALLOWS_NOTHING, (counts.expected > 0 && counts.allows_nothing()).then(message));
    }

    let scaled = workloads.iter().map(|it| &it.owner).filter(|owner| autoscaler_of(&end.cluster, owner).is_some());
    for (turn, owner) in scaled.enumerate() {
        let asked = end.history.goals.get(owner).and_then(|goal| goal.overridden_replicas);
        if let Some((asked, progress)) = asked.zip(end.progress(owner)) {
            let (name, set) = (f.owner(owner), progress.wanted);
            let message =
                text!(f, "{} asks for {} replicas, and its HorizontalPodAutoscaler sets {}.", name, asked, set);
            out.finding(REPLICAS_OVERRIDDEN, message);
        }
        let peak = (turn < WORKLOADS_SEARCHED).then(|| end.at_maximum(owner, &Steps::new(FORECAST_STEPS))).flatten();
        if let Some((fitting, most)) = peak.filter(|(fitting, most)| fitting < most) {
            let name = f.owner(owner);
            let message = text!(
                f,
                "The HorizontalPodAutoscaler of {} may ask for {} pods, and {} would be placed.",
                name,
                most,
                fitting
            );
            out.finding(PEAK_TOO_HIGH, message);
        }
    }
}

fn not_judged(f: &Formatter<'_>, out: &mut Recorder<'_>, release: &Release, workloads: &[Released]) {
    let by_kind = release.not_judged.iter().cloned().into_group_map().into_iter();
    let named = |(kind, names): (Str, Vec<Str>)| -> Text {
        match names.len() {
            ..=NAMED_OF_A_KIND => text!(f, "{} {}", public(&kind), listed(names.iter().map(own))),
            count => text!(f, "{} of kind {}", count, public(&kind)),
        }
    };
    let kinds = by_kind.sorted_by_key(|(kind, names)| (names.len(), kind.clone())).map(named);
    let kinds = separated(kinds, "; ");
    let message = || text!(f, "Not judged, as podfit does not know which pods they make: {}.", kinds);
    out.finding(NOT_JUDGED, (!kinds.is_empty()).then(message));

    let suspended = listed(workloads.iter().filter(|it| it.role == Role::Suspended).map(|it| f.owner(&it.owner)));
    out.finding(
        NOT_JUDGED,
        (!suspended.is_empty()).then(|| text!(f, "Not judged, as suspended or paused: {}.", suspended)),
    );
}

fn memory_in_millibytes(f: &Formatter<'_>, out: &mut Recorder<'_>, workload: &Released) {
    let lists = workload.model.spec.all_containers().flat_map(|it| [&it.resources.requests, &it.resources.limits]);
    let mut amounts = lists.filter_map(|list| list.get(MEMORY));
    // Helm's arithmetic also gives fractions of a byte, as for 1.1Gi, but of a large number.
    let Some(written) = amounts.find(|amount| !amount.is_whole() && amount.units() < 1 << 10) else { return };
    let (name, meant) = (f.owner(&workload.owner), written.millis());
    let message = text!(
        f,
        "{} has {} of memory, where m is a thousandth of a byte. Probably {}Mi was meant.",
        name,
        *written,
        meant
    );
    out.finding(MEMORY_IN_MILLIBYTES, message);
}

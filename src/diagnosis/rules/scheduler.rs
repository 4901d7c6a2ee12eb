//! A scheduler that is misnamed, silent, failing or of another mind.
//!
//! What it said of one pod is not known when the rules run, so the verdict calls the public functions.

use crate::{
    api::{Action, Cause},
    diagnosis::{
        finding::{Code, Property, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::{Rank, Suggestion},
        sums::Sum,
    },
    k8s::{DEFAULT_SCHEDULER, Str},
    simulation::Edit,
    text::{own, public, text},
};

pub const RULE: Rule = Rule {
    codes: &[
        SIMILAR_SCHEDULER,
        SCHEDULER_SILENT,
        SCHEDULER_FAILED,
        FOREIGN_REASONS,
        SCHEDULER_REFUSES,
        SCHEDULER_VIEW_STALE,
    ],
    detect,
};

const SIMILAR_SCHEDULER: Code =
    Code { name: "SimilarScheduler", meaning: "The scheduler that schedulerName was probably meant to name" };
const SCHEDULER_SILENT: Code =
    Code { name: "SchedulerSilent", meaning: "The scheduler that the pod asks for has given no verdict" };
const SCHEDULER_FAILED: Code = Code { name: "SchedulerFailed", meaning: "The scheduler's attempt ended in an error" };
const FOREIGN_REASONS: Code =
    Code { name: "ForeignReasons", meaning: "The scheduler gives a reason that no default plugin gives" };
const SCHEDULER_REFUSES: Code =
    Code { name: "SchedulerRefuses", meaning: "The scheduler refuses a pod that passes every filter" };
const SCHEDULER_VIEW_STALE: Code =
    Code { name: "SchedulerViewStale", meaning: "Where to look when the scheduler refuses a pod that fits" };

/// A scheduler name that no placed pod or profile has, and that is one typo away from one that does.
fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let (name, placed) = (cx.pod.spec.scheduler(), &cx.cluster.placed);
    if name == DEFAULT_SCHEDULER {
        return;
    }
    let default = Str::new_static(DEFAULT_SCHEDULER);
    let replicas = placed.namespaces().flat_map(|namespace| placed.replicas_in(namespace));
    let known: foldhash::HashSet<_> = replicas
        .map(|(shared, _)| &shared.spec.scheduler_name)
        .chain(cx.cluster.profiles.0.keys())
        .chain([&default])
        .collect();
    if known.iter().any(|known| *known == name) {
        return;
    }
    let meant =
        if matches!(name, "default" | "kube-scheduler") { Some(&default) } else { similar::closest(name, known) };
    let Some(meant) = meant else { return };
    out.clue(SIMILAR_SCHEDULER, |f| {
        text!(f, "The schedulerName {} looks like a typo for {}.", own(name), public(meant))
    });
    if *meant == default {
        let edit = Edit::Scheduler(default.clone());
        out.suggest(match cx.cause {
            Cause::None => Suggestion::correction(Action::CheckScheduler, vec![edit]),
            _ => Suggestion::Prerequisite(edit),
        });
    }
}

/// In each of these, `is_cause` says that nothing else keeps the pod waiting.
pub fn silent(out: &mut Recorder<'_>, name: &str, is_cause: bool) {
    out.mark(Property::SchedulerSilent);
    let finding = out.add(SCHEDULER_SILENT, |f| match name {
        DEFAULT_SCHEDULER => {
            text!(f, "The pod fits, but {} has given no verdict: it is down, stuck or far behind.", own(name))
        }
        _ => text!(
            f,
            "The pod asks for scheduler {}, which has given no verdict: nothing seems to answer to that name.",
            own(name)
        ),
    });
    if is_cause {
        finding.headline(|f| text!(f, "no verdict from {}", own(name)));
        out.advise(Action::CheckScheduler, Rank::Mend, |f| match name {
            DEFAULT_SCHEDULER => {
                "Check that kube-scheduler is running, holds its Lease and reaches the API server.".into()
            }
            _ => text!(f, "Start scheduler {}, or remove schedulerName to use the default one.", own(name)),
        });
    }
}

pub fn failed(out: &mut Recorder<'_>, message: &str, is_cause: bool) {
    out.mark(Property::SchedulerDeparts);
    let finding =
        out.add(SCHEDULER_FAILED, |f| text!(f, "The scheduler's attempt ended in an error{}.", f.quote(message)));
    if is_cause {
        finding.headline(|_| "the scheduler's attempt ended in an error".into());
        out.advise(Action::CheckScheduler, Rank::Mend, |_| {
            "Read the scheduler's log around this error. The pod passes every default filter.".into()
        });
    }
}

pub fn foreign_reasons(out: &mut Recorder<'_>, reasons: &[Str], is_cause: bool) {
    out.mark(Property::SchedulerDeparts);
    let finding = out.add(FOREIGN_REASONS, |f| {
        text!(f, "An extender or a custom plugin refuses the pod{}.", f.quote(&reasons.join("; ")))
    });
    if is_cause {
        finding.headline(|_| "an extender or a custom plugin refuses it".into());
        out.advise(Action::CheckScheduler, Rank::Mend, |_| {
            "Take the scheduler's message to whoever runs that extender or plugin. No default filter objects.".into()
        });
    }
}

/// The pod fits on `node`. `disputed` is the sum for a resource that the scheduler calls insufficient.
pub fn refuses(out: &mut Recorder<'_>, node: &str, disputed: Option<&Sum>) {
    out.add(SCHEDULER_REFUSES, |f| match disputed {
        Some(sum) => {
            text!(f, "The scheduler says Insufficient {}, but the pod fits on {}: {}.", sum.resource, f.node(node), sum)
        }
        None => text!(f, "The scheduler refuses the pod, but it passes every default filter on {}.", f.node(node)),
    })
    .headline(|_| "fits, but the scheduler refuses it".into());
    out.clue(SCHEDULER_VIEW_STALE, |_| {
        "Suspect the scheduler's cache, a sick etcd or a custom profile, not the pod.".into()
    });
    out.advise(Action::CheckScheduler, Rank::Mend, |_| {
        "Leave the pod as it is. Check etcd's health and the scheduler's profile, then restart the scheduler to rebuild its cache.".into()
    });
}

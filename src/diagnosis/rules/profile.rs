//! What holds the pod that is not in the pod, but in the profile of its scheduler.

use crate::{
    api::{Action, Cause},
    diagnosis::{
        finding::{Code, Property, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    k8s::Str,
    scheduler::{Blocker, Reason},
    text::{counted, listed, own, public, text, when},
};

pub const RULE: Rule = Rule { codes: &[ADDED_AFFINITY, DEFAULT_CONSTRAINT, FOREIGN_FILTER, PROFILE_NOT_GIVEN], detect };

const ADDED_AFFINITY: Code = Code {
    name: "AddedAffinity",
    meaning: "The node affinity that the scheduler's profile adds rules out every node that the pod asks for",
};
const DEFAULT_CONSTRAINT: Code =
    Code { name: "DefaultConstraint", meaning: "The spread constraint is a default of the scheduler's profile" };
const FOREIGN_FILTER: Code = Code {
    name: "ForeignFilter",
    meaning: "The profile has a plugin or an extender that podfit cannot run, so no remedy is verified",
};
const PROFILE_NOT_GIVEN: Code =
    Code { name: "ProfileNotGiven", meaning: "The scheduler's message shows a profile that podfit was not given" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let (profile, scheduler) = (cx.filters.profile, own(cx.pod.spec.scheduler()));
    match cx.deciding() {
        Some(blocker @ Blocker::AddedAffinity(_))
            if cx.blockers.iter().all(|each| each.reason() != Reason::SelectorMismatch) =>
        {
            let asked = cx.results.rows.iter().filter(|row| !row.reasons.has(Reason::SelectorMismatch)).count();
            out.add(ADDED_AFFINITY, |f| {
                text!(
                    f,
                    "The addedAffinity of {} rules out the {} that the pod could use. On the closest, {}.",
                    scheduler,
                    counted(asked, "node"),
                    f.blocker(blocker)
                )
            })
            .headline(|_| "the scheduler's profile rules out its nodes".into());
            out.advise(Action::CheckScheduler, Rank::Mend, |f| {
                text!(
                    f,
                    "Give the pod the schedulerName that serves these nodes, or change the addedAffinity of {}.",
                    scheduler
                )
            });
        }
        Some(Blocker::Skew { key, .. } | Blocker::SpreadLabelMissing { key, .. }) if cx.filters.spread.is_default() => {
            default_constraint(out, key, cx.pod.spec.scheduler());
        }
        _ => {}
    }
    if profile.has_foreign_filter_for(&cx.pod.spec) && cx.cause != Cause::Undetermined {
        out.mark(Property::SchedulerDeparts);
        out.add(FOREIGN_FILTER, |f| {
            let extender = when(profile.foreign_plugins.is_empty(), "an extender");
            let plugins = listed(profile.foreign_plugins.iter().map(public));
            text!(f, "The profile {} also asks {}{}, which podfit cannot run.", scheduler, plugins, extender)
        });
    }
}

fn default_constraint(out: &mut Recorder<'_>, key: &Str, scheduler: &str) {
    out.clue(DEFAULT_CONSTRAINT, |f| {
        text!(f, "The constraint is not in the pod: it is a default of {}.", own(scheduler))
    });
    out.advise(Action::RelaxConstraint, Rank::GiveUp, |f| {
        text!(
            f,
            "Give the pod a spread constraint of its own by {} with ScheduleAnyway. It replaces the defaults.",
            f.scope(key)
        )
    });
}

/// The scheduler's message names an added affinity, and the profile that podfit has for the pod has none.
pub fn not_given(out: &mut Recorder<'_>) {
    out.mark(Property::SchedulerDeparts);
    out.clue(PROFILE_NOT_GIVEN, |_| {
        "The scheduler's profile adds a node affinity. Give podfit that profile with --scheduler-config.".into()
    });
}

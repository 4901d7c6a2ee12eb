//! A planned pod that the API server would refuse.

use crate::{
    api::Action,
    cluster::Refusal,
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    text::{Formatter, Text, own, public, text},
};

pub const RULE: Rule = Rule { codes: &[REFUSED], detect };

const REFUSED: Code = Code {
    name: "Refused",
    meaning: "The API server would refuse the planned pod, for a missing class, a LimitRange or a ResourceQuota",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Basis::Refused(refusal) = &cx.basis else { return };
    out.add(REFUSED, |f| text!(f, "The API server would refuse this pod: {}.", why(f, refusal))).headline(|f| {
        match refusal {
            Refusal::QuotaExceeded(excess) => text!(f, "over the quota of {} {}", excess.hard, own(&excess.entry)),
            _ => "the API server would refuse it".into(),
        }
    });
    out.advise(Action::FixManifest, Rank::CorrectMistake, |_| "Correct that part of the manifest.".into());
}

fn why(f: &Formatter<'_>, refusal: &Refusal) -> Text {
    match refusal {
        Refusal::NoSuch { kind, name } => text!(f, "there is no {} {}", kind.api().name, own(name)),
        Refusal::RequestAboveLimit { container, resource } => {
            text!(f, "container {} requests more {} than its limit", own(container), public(resource))
        }
        Refusal::OutsideLimitRange { range, resource } => {
            text!(f, "its {} is outside the bounds of LimitRange {}", public(resource), own(range))
        }
        Refusal::QuotaExceeded(excess) => text!(
            f,
            "ResourceQuota {} allows {} of {}, {} is in use, and it needs {} more",
            own(&excess.quota),
            excess.hard,
            own(&excess.entry),
            excess.used,
            excess.requested
        ),
        Refusal::QuotaNeedsValue { quota, entry } => {
            text!(f, "ResourceQuota {} needs every container to set {}", own(quota), own(entry))
        }
        Refusal::SelectorConflict { runtime_class, key } => {
            text!(f, "its selector on {} contradicts RuntimeClass {}", own(key), public(runtime_class))
        }
    }
}

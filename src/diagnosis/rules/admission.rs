//! A planned pod that the API server would refuse.

use crate::{
    cluster::Refusal,
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    text::{own, text},
};

pub const RULE: Rule = Rule { codes: &[REFUSED], detect };

const REFUSED: Code = Code {
    name: "Refused",
    meaning: "The API server would refuse the planned pod, for a missing class, a LimitRange or a ResourceQuota",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Basis::Refused(refusal) = &cx.basis else { return };
    out.add(REFUSED, |f| text!(f, "The API server would refuse this pod: {}.", f.refusal(refusal))).headline(|f| {
        match refusal {
            Refusal::QuotaExceeded(excess) => text!(f, "over the quota of {} {}", excess.hard, own(&excess.entry)),
            _ => "the API server would refuse it".into(),
        }
    });
    out.advise(refusal.action(), Rank::CorrectMistake, |f| f.refusal_remedy(refusal));
}

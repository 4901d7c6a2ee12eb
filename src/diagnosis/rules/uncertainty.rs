//! What podfit could not read or judge.

use crate::{
    api::Action,
    cluster::Version,
    diagnosis::{
        cause::Basis,
        finding::{Code, Property, Recorded, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
        wording::uncertainties,
    },
    scheduler::Uncertainty,
    text::{public, text},
};

pub const RULE: Rule = Rule { codes: &[UNVERIFIABLE, NEWER_FEATURE], detect };

const UNVERIFIABLE: Code =
    Code { name: "Unverifiable", meaning: "Something that podfit could not read or evaluate, and how to supply it" };
const NEWER_FEATURE: Code = Code {
    name: "NewerFeature",
    meaning: "The cluster is newer than the rules that podfit knows, and the scheduler does not confirm the answer",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Basis::Uncertain(uncertainty) = &cx.basis {
        undetermined(out, uncertainty);
    }
    if cx.cluster.coverage.may_lack_neighbours && cx.cause.leaves_node_eligible() {
        cannot_tell(out, &Uncertainty::Neighbours);
    }
}

/// The cause turns on it.
pub fn undetermined(out: &mut Recorder<'_>, uncertainty: &Uncertainty) {
    cannot_tell(out, uncertainty).headline(|f| text!(f, "cannot tell: {}", uncertainties::lack(f, uncertainty)));
    out.advise(Action::SupplyInput, Rank::Mend, |f| uncertainties::remedy(f, uncertainty));
}

pub fn cannot_tell<'r>(out: &'r mut Recorder<'_>, uncertainty: &Uncertainty) -> Recorded<'r> {
    out.add(UNVERIFIABLE, |f| {
        text!(f, "Cannot tell: {}. {}", uncertainties::lack(f, uncertainty), uncertainties::remedy(f, uncertainty))
    })
}

/// The scheduler of a newer release has said something else than podfit would.
pub fn outdated(out: &mut Recorder<'_>, server: Version, is_cause: bool) {
    let uncertainty = Uncertainty::NewerRelease(server);
    out.mark(Property::SchedulerDeparts);
    let finding = out.clue(NEWER_FEATURE, |f| {
        text!(f, "{}. {}", uncertainties::lack(f, &uncertainty), uncertainties::remedy(f, &uncertainty))
    });
    if is_cause {
        finding.headline(|f| text!(f, "cannot tell: {} is newer than this podfit", public(server.release())));
        out.advise(Action::SupplyInput, Rank::Mend, |f| uncertainties::remedy(f, &uncertainty));
    }
}

/// The scheduler of a newer release has said nothing that podfit could hold its answer against.
pub fn unconfirmed(out: &mut Recorder<'_>, server: Version) {
    out.mark(Property::SchedulerDeparts);
    out.clue(NEWER_FEATURE, |f| {
        let server = public(server.release());
        let known = public(Version::NEWEST_KNOWN.release());
        text!(
            f,
            "The cluster runs {} and this podfit knows the rules only up to {}, so nothing here is confirmed.",
            server,
            known
        )
    });
}

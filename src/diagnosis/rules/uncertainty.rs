//! What podfit could not read or judge.

use crate::{
    api::Action,
    cluster::Version,
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorded, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
        wording::uncertainties,
    },
    scheduler::{Feature, Uncertainty},
    text::text,
};

pub const RULE: Rule = Rule { codes: &[UNVERIFIABLE, NEWER_FEATURE], detect };

const UNVERIFIABLE: Code =
    Code { name: "Unverifiable", meaning: "Something that podfit could not read or evaluate, and how to supply it" };
const NEWER_FEATURE: Code =
    Code { name: "NewerFeature", meaning: "The pod uses a feature that is newer than the rules which podfit knows" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Basis::Uncertain(uncertainty) = &cx.basis {
        undetermined(out, uncertainty);
    }
    for feature in newer_features(cx) {
        out.add(NEWER_FEATURE, |f| {
            text!(
                f,
                "The server runs {} and podfit knows the rules up to {}. It did not judge {}.",
                cx.cluster.version,
                Version::NEWEST_KNOWN,
                uncertainties::feature(feature)
            )
        });
    }
    if cx.cluster.coverage.may_lack_neighbours && cx.cause.leaves_node_eligible() {
        cannot_tell(out, &Uncertainty::Neighbours);
    }
}

/// The cause turns on it.
pub fn undetermined(out: &mut Recorder<'_>, uncertainty: &Uncertainty) {
    cannot_tell(out, uncertainty).headline(|f| text!(f, "cannot tell: {}", uncertainties::lack(f, uncertainty)));
    out.advise(Action::SupplyInput, Rank::Mend, |f| uncertainties::cure(f, uncertainty));
}

pub fn cannot_tell<'r>(out: &'r mut Recorder<'_>, uncertainty: &Uncertainty) -> Recorded<'r> {
    out.add(UNVERIFIABLE, |f| {
        text!(f, "Cannot tell: {}. {}", uncertainties::lack(f, uncertainty), uncertainties::cure(f, uncertainty))
    })
}

fn newer_features(cx: &RuleContext<'_>) -> impl Iterator<Item = Feature> {
    let spec = &cx.pod.spec;
    let mut restart_rules = spec.all_containers().flat_map(|container| &container.restart_policy_rules);
    let needs_declared = restart_rules.any(|rule| rule.action == "RestartAllContainers")
        || (spec.host_network && spec.host_users == Some(false));
    let needs_driver = cx.filters.claims.iter().next().is_some()
        && cx.cluster.csi_drivers.iter().any(|driver| driver.spec.prevent_pod_scheduling_if_missing);
    let is_in_gang = spec.workload_ref.is_some() || spec.scheduling_group.is_some();
    let used = [
        (needs_declared, Feature::DeclaredFeatures),
        (needs_driver, Feature::RequiredCsiDriver),
        (is_in_gang, Feature::GangScheduling),
    ];
    let is_newer = cx.cluster.version.is_newer_than_known();
    used.into_iter().filter(move |(is_used, _)| *is_used && is_newer).map(|(_, feature)| feature)
}

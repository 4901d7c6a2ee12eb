//! `NoFlavorFits`: the queue does not cover a resource, or the pods' selector or tolerations rule out every flavor.

use itertools::Itertools;

use super::{
    Queued, Rule,
    assignment::{Demand, Mismatch},
};
use crate::{
    api::{Action, WorkloadCause},
    findings::{Advice, Code},
    k8s::{Requirement, ResourceFlavor, Toleration},
    text::{Text, joined, listed, own, pod_label, public, separated, text, toleration},
    workloads::{Context, Recorder},
};

pub const RULE: Rule = Rule { codes: &[FLAVORS_PASSED_OVER], detect };

pub const FLAVORS_PASSED_OVER: Code =
    Code { name: "FlavorsPassedOver", meaning: "The flavors that its selector or tolerations rule out" };

const FLAVORS_TOLD: usize = 6;

fn detect(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let Some(assignment) = &cx.assignment else { return };
    let (f, queue) = (&cx.f, cx.queue_name());
    if !assignment.uncovered.is_empty() {
        let resources = listed(assignment.uncovered.iter().unique());
        out.cause(
            WorkloadCause::NoFlavorFits,
            text!(f, "It requests {}, which {} does not cover, so Kueue will never admit it.", resources, queue),
        )
        .headline(text!(f, "its queue does not cover {}", resources))
        .headline("its queue does not cover a resource")
        .recommend(Action::FixQueue, text!(f, "Add {} to the coveredResources of {}, with a quota.", resources, queue))
        .recommend(Action::FixManifest, text!(f, "Drop the request for {} in {}.", resources, cx.template()));
        return;
    }
    let Some(demand) = assignment.demands.iter().find(|demand| demand.offers.is_empty()) else { return };
    let Some((flavor, first)) =
        demand.passed_over.iter().min_by_key(|(_, mismatch)| matches!(mismatch, Mismatch::Selector(_)))
    else {
        return;
    };
    let name = public(&flavor.metadata.name);
    let (fault, own_change, queue_change) = match first {
        Mismatch::Taint(taint) => {
            let wanted = toleration(&Toleration::of(taint));
            let tolerate = text!(f, "If it is meant for flavor {}, tolerate {} in {}.", name, wanted, cx.source());
            (
                text!(f, "it does not tolerate the taint {} of flavor {}", wanted, name),
                Advice::new(Action::AddToleration, tolerate),
                text!(f, "Add that toleration to ResourceFlavor {}, for every job that gets it.", name),
            )
        }
        Mismatch::Selector(wanted) => {
            let offered = demand.passed_over.iter().filter_map(|(flavor, _)| label(cx, flavor, wanted)).unique();
            (
                text!(f, "it selects {}", pod_label(wanted)),
                Advice::new(Action::FixSelector, text!(f, "Select {} in {}.", joined(offered, "or"), cx.source())),
                text!(f, "Have a flavor with {} added to {}.", pod_label(wanted), queue),
            )
        }
    };
    out.cause(WorkloadCause::NoFlavorFits, text!(f, "No flavor of {} suits it: {}.", queue, fault))
        .headline("no flavor of its queue suits it")
        .finding(FLAVORS_PASSED_OVER, passed_over(cx, demand))
        .remedy(own_change)
        .recommend(Action::FixQueue, queue_change);
}

/// The flavor's own label for the key that is wanted. Kueue tells a tenant a flavor's taint, but not its labels.
fn label(cx: &Context<'_>, flavor: &ResourceFlavor, wanted: &Requirement) -> Option<Text> {
    let value = flavor.spec.node_labels.get(&wanted.key)?;
    if !cx.f.may_name(value) {
        return Some(text!(cx.f, "another value of {}", own(&wanted.key)));
    }
    Some(pod_label(&Requirement::equals(&wanted.key, value)))
}

pub fn passed_over(cx: &Context<'_>, demand: &Demand<'_>) -> Option<Text> {
    let reasons = demand.passed_over.iter().take(FLAVORS_TOLD).map(|(flavor, mismatch)| {
        let has = match mismatch {
            Mismatch::Taint(taint) => text!(cx.f, "the taint {}", toleration(&Toleration::of(taint))),
            Mismatch::Selector(wanted) => label(cx, flavor, wanted).unwrap_or_default(),
        };
        text!(cx.f, "{} has {}", public(&flavor.metadata.name), has)
    });
    (!demand.passed_over.is_empty()).then(|| text!(cx.f, "Flavors that are passed over: {}.", separated(reasons, "; ")))
}

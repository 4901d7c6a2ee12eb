//! `NoFlavorFits`: the queue does not cover a resource, or the pods' selector or tolerations rule out every flavor.

use itertools::Itertools;

use super::{
    Queued,
    assignment::{Demand, Mismatch},
};
use crate::{
    api::{Action, WorkloadCause},
    k8s::{Requirement, ResourceFlavor, Toleration},
    text::{Text, joined, listed, own, pod_label, public, separated, text, toleration},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
    },
};

const FLAVORS_TOLD: usize = 6;

pub fn none_fits(cx: &Context<'_>, queued: &Queued<'_>) -> Option<Explanation> {
    let (f, assignment, queue) = (&cx.f, queued.assignment.as_ref()?, queued.queue_name(cx));
    if !assignment.uncovered.is_empty() {
        let resources = listed(assignment.uncovered.iter().unique());
        let why = Explanation::new(
            WorkloadCause::NoFlavorFits,
            text!(f, "It requests {}, which {} does not cover, so Kueue will never admit it.", resources, queue),
        )
        .headline(text!(f, "its queue does not cover {}", resources))
        .headline("its queue does not cover a resource")
        .remedy(Advice::new(
            Action::FixQueue,
            text!(f, "Add {} to the coveredResources of {}, with a quota.", resources, queue),
        ))
        .remedy(Advice::new(Action::FixManifest, text!(f, "Drop the request for {} in {}.", resources, cx.template())));
        return Some(why);
    }
    let demand = assignment.demands.iter().find(|demand| demand.offers.is_empty())?;
    let (flavor, first) =
        demand.passed_over.iter().min_by_key(|(_, mismatch)| matches!(mismatch, Mismatch::Selector(_)))?;
    let name = public(&flavor.metadata.name);
    let (fault, own_change, queue_change) = match first {
        Mismatch::Taint(taint) => {
            let wanted = toleration(&Toleration::of(taint));
            let change = Advice::new(
                Action::AddToleration,
                text!(f, "If it is meant for flavor {}, tolerate {} in {}.", name, wanted, cx.source()),
            );
            (
                text!(f, "it does not tolerate the taint {} of flavor {}", wanted, name),
                change,
                text!(f, "Add that toleration to ResourceFlavor {}, for every job that gets it.", name),
            )
        }
        Mismatch::Selector(wanted) => {
            let offered = demand.passed_over.iter().filter_map(|(flavor, _)| label(cx, flavor, wanted)).unique();
            let change =
                Advice::new(Action::FixSelector, text!(f, "Select {} in {}.", joined(offered, "or"), cx.source()));
            (
                text!(f, "it selects {}", pod_label(wanted)),
                change,
                text!(f, "Have a flavor with {} added to {}.", pod_label(wanted), queue),
            )
        }
    };
    let why = Explanation::new(WorkloadCause::NoFlavorFits, text!(f, "No flavor of {} suits it: {}.", queue, fault))
        .headline("no flavor of its queue suits it")
        .finding("FlavorsPassedOver", passed_over(cx, demand))
        .remedy(own_change)
        .remedy(Advice::new(Action::FixQueue, queue_change));
    Some(why)
}

/// The flavor's own label for the key that is wanted. Kueue tells a tenant a flavor's taint, but not its labels.
fn label(cx: &Context<'_>, flavor: &ResourceFlavor, wanted: &Requirement) -> Option<Text> {
    let value = flavor.spec.node_labels.get(&wanted.key)?;
    Some(match cx.f.may_name(value) {
        true => pod_label(&Requirement::equals(&wanted.key, value)),
        false => text!(cx.f, "another value of {}", own(&wanted.key)),
    })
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

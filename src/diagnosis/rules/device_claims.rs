//! Which part of a device claim cannot be met.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    diagnosis::{
        finding::{Code, Recorder, Weight},
        rule::{Rule, RuleContext},
        similar,
        suggestion::Rank,
        wording::devices::advice,
    },
    k8s::{Key, Meta, ResourceSliceSpec, Str},
    scheduler::{Blocker, DeviceProblem},
    text::{listed, own, public, text},
};

pub const RULE: Rule = Rule { codes: &[SIMILAR_DEVICE_NAME, DEVICE_SELECTORS, DEVICES_ON_OFFER, DEVICES_HELD], detect };

const SIMILAR_DEVICE_NAME: Code = Code {
    name: "SimilarDeviceName",
    meaning: "The claim, template or class that a missing one was probably meant to be",
};
const DEVICE_SELECTORS: Code = Code { name: "DeviceSelectors", meaning: "The CEL selectors of the claim" };
const DEVICES_ON_OFFER: Code =
    Code { name: "DevicesOnOffer", meaning: "The largest capacities among the closest node's devices" };
const DEVICES_HELD: Code = Code { name: "DevicesHeld", meaning: "The claims that hold the closest node's devices" };

const NAMES_SHOWN: usize = 4;
const MAX_EXPRESSION_BYTES: usize = 200;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !matches!(cx.cause, Cause::DeviceClaimUnmet | Cause::ResourceNotOffered) {
        return;
    }
    let (cluster, namespace) = (cx.cluster, &cx.pod.metadata.namespace);
    for blocker in cx.all_blockers() {
        let Blocker::Devices { claim, problem } = blocker else { continue };
        match problem {
            DeviceProblem::Missing => {
                similar_name(out, claim, cluster.resource_claims.within(namespace).map(|each| &each.metadata))
            }
            DeviceProblem::NotCreated { template } => {
                similar_name(
                    out,
                    template,
                    cluster.resource_claim_templates.within(namespace).map(|each| &each.metadata),
                );
            }
            DeviceProblem::ClassMissing { class } => {
                similar_name(out, class, cluster.device_classes.iter().map(|each| &each.metadata))
            }
            DeviceProblem::Short { in_class, suitable, free, wanted, .. } => {
                if suitable < in_class.min(wanted) {
                    selectors(cx, out, claim);
                    on_offer(cx, out);
                }
                if free < suitable {
                    holders(cx, out);
                }
            }
            DeviceProblem::Obstructed(obstruction) if obstruction.is_by_other_claims() => holders(cx, out),
            DeviceProblem::SelectorFails { .. } => selectors(cx, out, claim),
            _ => {}
        }
    }
    if let Some(Blocker::Devices { claim, problem }) = cx.deciding() {
        out.advise(Action::FixDevices, Rank::Mend, |f| advice(f, claim, problem));
    }
}

fn similar_name<'m>(out: &mut Recorder<'_>, name: &Str, candidates: impl Iterator<Item = &'m Meta>) {
    if let Some(meant) = similar::closest(name, candidates.map(|each| &each.name)) {
        out.clue(SIMILAR_DEVICE_NAME, |f| text!(f, "The name {} looks like a typo for {}.", own(name), own(meant)));
    }
}

fn selectors(cx: &RuleContext<'_>, out: &mut Recorder<'_>, name: &Str) {
    let Some(claim) = cx.cluster.resource_claims.get(&Key::new(&cx.pod.metadata.namespace, name)) else { return };
    let asks = claim.spec.devices.requests.iter().flat_map(|request| request.alternatives());
    let selectors = asks.flat_map(|ask| &ask.selectors).take(NAMES_SHOWN).collect_vec();
    if !selectors.is_empty() {
        out.add(DEVICE_SELECTORS, |f| {
            let quoted =
                selectors.iter().map(|each| text!(f, "`{}`", own(&each.cel.expression).clipped(MAX_EXPRESSION_BYTES)));
            text!(f, "Device claim {} selects by {}.", own(name), listed(quoted))
        });
    }
}

fn local_slices<'a>(cx: &RuleContext<'a>) -> impl Iterator<Item = &'a ResourceSliceSpec> {
    let slices = cx.cluster.resource_slices.iter().map(|slice| &slice.spec);
    slices.filter(|slice| cx.closest.is_some_and(|node| slice.reaches(&node.name, node.labels())))
}

fn on_offer(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let capacities = local_slices(cx).flat_map(|slice| &slice.devices).flat_map(|device| device.capacity.iter());
    let largest = capacities.map(|(name, capacity)| (name, capacity.value)).into_grouping_map().max();
    if !largest.is_empty() {
        out.add(DEVICES_ON_OFFER, |f| {
            let sizes =
                largest.iter().sorted().take(NAMES_SHOWN).map(|(name, size)| text!(f, "{} {}", size, public(name)));
            text!(f, "The largest devices there have {}.", listed(sizes))
        })
        .weight(Some(Weight::AddsNumbers));
    }
}

fn holders(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let pools = local_slices(cx).map(|slice| (&slice.driver, &slice.pool.name)).collect_vec();
    let holding = cx.cluster.resource_claims.iter().filter(|claim| {
        let mut held = claim.status.allocation.iter().flat_map(|allocation| &allocation.devices.results);
        held.any(|device| pools.contains(&(&device.driver, &device.pool)))
    });
    let claims = holding.map(|claim| claim.metadata.key()).collect_vec();
    if !claims.is_empty() {
        out.add(DEVICES_HELD, |f| {
            text!(f, "The devices are held by {}.", listed(claims.iter().map(|claim| f.object("claim", claim)).dedup()))
        });
    }
}

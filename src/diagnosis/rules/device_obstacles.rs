//! What devices do to a pod beyond being there or not: they take a while to attach, and some take CPU or memory.

use crate::{
    api::Action,
    diagnosis::{
        cause::Basis,
        finding::{Code, Property, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    scheduler::{Awaited, Blocker, DeviceProblem},
    text::{amount, amount_of, clock, own, public, span, text},
};

pub const RULE: Rule = Rule { codes: &[AWAITING_DEVICE, CLAIM_LEFT_OVER, DEVICES_TAKE_RESOURCES], detect };

const AWAITING_DEVICE: Code =
    Code { name: "AwaitingDevice", meaning: "The pod's device is allocated, and has not met a binding condition yet" };
const CLAIM_LEFT_OVER: Code =
    Code { name: "ClaimLeftOver", meaning: "The scheduler must first delete the claim of an earlier attempt" };
const DEVICES_TAKE_RESOURCES: Code =
    Code { name: "DevicesTakeResources", meaning: "How much of the node's CPU or memory the pod's devices would take" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Basis::Attaching(awaited) = &cx.basis {
        attaching(cx, out, awaited);
    }
    if let Some(Blocker::Devices { problem: DeviceProblem::LeftOver, .. }) = cx.deciding() {
        out.clue(CLAIM_LEFT_OVER, |_| "The scheduler deletes such a claim by itself, and then tries again.".into());
        out.mark(Property::AwaitsOthers);
    }
    if !cx.cause.is_shortage() {
        return;
    }
    for blocker in cx.all_blockers() {
        let Blocker::ResourceWithDevices(shortage) = blocker else { continue };
        let resource = &shortage.resource;
        let taken = shortage.requested - cx.filters.requests().get(&shortage.resource);
        if taken > 0 {
            out.clue(DEVICES_TAKE_RESOURCES, |f| {
                let total = amount_of(resource, shortage.requested);
                text!(f, "Its devices take {} of the {}.", amount(resource, taken), total)
            });
        }
    }
}

fn attaching(cx: &RuleContext<'_>, out: &mut Recorder<'_>, awaited: &Awaited) {
    let Awaited { claim, driver, device, condition, since } = awaited;
    out.add(AWAITING_DEVICE, |f| {
        let since = since.map(|since| text!(f, " since {}", clock(since)));
        text!(f, "Waits{} for device {} of claim {} to report {}.", since, own(device), own(claim), public(condition))
    })
    .headline(|f| text!(f, "waits for its device to report {}", public(condition)));
    out.mark(Property::AwaitsOthers);
    out.advise(Action::FixDevices, Rank::Mend, |f| {
        let timeout = span(cx.filters.profile.binding_timeout);
        text!(
            f,
            "If it takes longer than usual, read the log of driver {}. After {} the scheduler tries again.",
            public(driver),
            timeout
        )
    });
}

//! `RejectedAtAdmission` by a LimitRange, which the API server's message does not name.

use super::Refused;
use crate::{
    api::Action,
    cluster::Refusal,
    k8s::LimitRange,
    text::{own, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
        messages::{says, word_after},
    },
};

pub fn explain(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    out_of_bounds(cx, refused).or_else(|| above_default_limit(cx, refused))
}

fn out_of_bounds(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let f = &cx.f;
    let found = match refused.pod.as_ref().and_then(|pod| cx.cluster.check_resources(pod).err()) {
        Some(Refusal::OutsideLimitRange { range, resource, .. }) => Some((range, resource)),
        _ => None,
    };
    let is_reported = says(
        refused.message,
        &[" usage per container", " usage per pod", " usage per persistentvolumeclaim", "limit to request ratio per"],
    );
    let bound = match &found {
        _ if is_reported => text!(f, "says that the {}", own(refused.reason().trim_matches(['[', ']', '.']))),
        Some((_, resource)) if refused.message.is_empty() => text!(f, "does not allow the pod's {}", own(resource)),
        _ => return None,
    };
    let mut all = cx.cluster.limit_ranges.within(cx.namespace).map(|range| range.metadata.name.clone());
    let name = found.map(|(range, _)| range).or_else(|| all.next().filter(|_| all.next().is_none()));
    let range = name.map_or("a LimitRange".into(), |name| text!(f, "LimitRange {}", own(name)));
    let why = refused
        .because(cx, &text!(f, "{} {}", range, bound))
        .headline(text!(f, "{} refuses the pods", range))
        .headline("a LimitRange refuses the pods")
        .remedy(Advice::new(
            Action::FixManifest,
            text!(f, "Bring the requests and limits within its bounds, in {}.", cx.template()),
        ))
        .remedy(
            Advice::new(Action::FixAdmission, text!(f, "Widen {}.", range))
                .cost("It holds for every pod of the namespace."),
        );
    Some(why)
}

/// A container with no limit gets the LimitRange's, which may be below its request.
fn above_default_limit(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let resource = match &refused.refusal {
        Some(Refusal::RequestAboveLimit { resource, .. }) => resource.as_str(),
        _ => word_after(refused.message, "must be less than or equal to ")?,
    };
    let default = |range: &LimitRange| {
        Some((own(&range.metadata.name), *range.for_containers().find_map(|limits| limits.default.get(resource))?))
    };
    let (f, (range, limit)) = (&cx.f, cx.cluster.limit_ranges.within(cx.namespace).find_map(default)?);
    let fault = text!(
        f,
        "LimitRange {} gives a container a default {} limit of {}, which is below its request",
        range,
        own(resource),
        limit
    );
    let remedy = text!(f, "Set a {} limit of at least the request in {}.", own(resource), cx.template());
    Some(
        refused
            .because(cx, &fault)
            .headline("a default limit is below the request")
            .remedy(Advice::new(Action::FixManifest, remedy)),
    )
}

//! `RejectedAtAdmission` by a LimitRange, which the API server's message does not name.

use super::{Refused, Rule};
use crate::{
    api::Action,
    cluster::Refusal,
    findings::Advice,
    k8s::LimitRange,
    text::{own, text},
    workloads::{
        Recorder,
        messages::{says, word_after},
    },
};

pub const OUT_OF_BOUNDS: Rule = Rule { codes: &[], detect: out_of_bounds };
pub const ABOVE_DEFAULT_LIMIT: Rule = Rule { codes: &[], detect: above_default_limit };

fn out_of_bounds(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let found = match cx.pod.as_ref().and_then(|pod| cx.cluster.check_resources(pod).err()) {
        Some(Refusal::OutsideLimitRange { range, resource, .. }) => Some((range, resource)),
        _ => None,
    };
    let is_reported = says(
        cx.message,
        &[" usage per container", " usage per pod", " usage per persistentvolumeclaim", "limit to request ratio per"],
    );
    let bound = match &found {
        _ if is_reported => text!(f, "says that the {}", own(cx.reason().trim_matches(['[', ']', '.']))),
        Some((_, resource)) if cx.message.is_empty() => text!(f, "does not allow the pod's {}", own(resource)),
        _ => return,
    };
    let mut all = cx.cluster.limit_ranges.within(cx.namespace).map(|range| range.metadata.name.clone());
    let name = found.map(|(range, _)| range).or_else(|| all.next().filter(|_| all.next().is_none()));
    let range = name.map_or("a LimitRange".into(), |name| text!(f, "LimitRange {}", own(name)));
    cx.because(out, &text!(f, "{} {}", range, bound))
        .headline(text!(f, "{} refuses the pods", range))
        .headline("a LimitRange refuses the pods")
        .recommend(
            Action::FixManifest,
            text!(f, "Bring the requests and limits within its bounds, in {}.", cx.template()),
        )
        .remedy(
            Advice::new(Action::FixAdmission, text!(f, "Widen {}.", range))
                .cost("It holds for every pod of the namespace."),
        );
}

/// A container with no limit gets the LimitRange's, which may be below its request.
fn above_default_limit(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let resource = match &cx.refusal {
        Some(Refusal::RequestAboveLimit { resource, .. }) => Some(resource.as_str()),
        _ => word_after(cx.message, "must be less than or equal to "),
    };
    let Some(resource) = resource else { return };
    let default = |range: &LimitRange| {
        Some((own(&range.metadata.name), *range.for_containers().find_map(|limits| limits.default.get(resource))?))
    };
    let Some((range, limit)) = cx.cluster.limit_ranges.within(cx.namespace).find_map(default) else { return };
    let f = &cx.f;
    let fault = text!(
        f,
        "LimitRange {} gives a container a default {} limit of {}, which is below its request",
        range,
        own(resource),
        limit
    );
    let remedy = text!(f, "Set a {} limit of at least the request in {}.", own(resource), cx.template());
    cx.because(out, &fault).headline("a default limit is below the request").recommend(Action::FixManifest, remedy);
}

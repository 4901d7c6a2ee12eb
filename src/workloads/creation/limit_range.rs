//! `RejectedAtAdmission` by a LimitRange, which the API server's message does not name.

use itertools::Itertools;

use super::{Refused, Rule};
use crate::{
    api::Action,
    cluster::Refusal,
    findings::Advice,
    k8s::{Kind, LimitRange, Quantity},
    text::{own, text},
    workloads::{
        Recorder,
        messages::{after, says, word_after},
    },
};

pub const OUT_OF_BOUNDS: Rule = Rule { codes: &[], detect: out_of_bounds };
pub const ABOVE_DEFAULT_LIMIT: Rule = Rule { codes: &[], detect: above_default_limit };

fn out_of_bounds(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let signs =
        [" usage per container", " usage per pod", " usage per persistentvolumeclaim", "limit to request ratio per"];
    if !says(cx.message, &signs) {
        return;
    }
    let (f, checked) = (&cx.f, cx.pod.as_ref().map(|pod| cx.cluster.check_resources(pod)));
    if matches!(checked, Some(Ok(()))) && is_bound_gone(cx) {
        let why = "a LimitRange refused them at the controller's last try, and has changed since".into();
        return cx.no_longer(out, &why, "the LimitRange has changed");
    }
    let only = cx.cluster.limit_ranges.within(cx.namespace).exactly_one().ok();
    let (name, advice) = match &checked {
        Some(Err(refusal @ Refusal::OutsideLimitRange { range, .. })) => {
            (Some(range), text!(f, "{} The pods come from {}.", f.refusal_remedy(refusal), cx.template()))
        }
        Some(Ok(())) if only.is_some() && !says(cx.message, &["persistentvolumeclaim"]) => (
            only.map(|range| &range.metadata.name),
            "The template is within the bounds, so a webhook adds what is not. Set the resources of the injected container in its injector's settings.".into(),
        ),
        _ => (
            only.map(|range| &range.metadata.name),
            text!(f, "Bring the requests and limits within its bounds, in {}.", cx.template()),
        ),
    };
    let range = name.map_or("a LimitRange".into(), |name| text!(f, "LimitRange {}", own(name)));
    let widen = Advice::new(Action::FixAdmission, text!(f, "Widen {}.", range));
    cx.because(out, &text!(f, "{} says that the {}", range, own(cx.reason().trim_matches(['[', ']', '.']))))
        .headline(text!(f, "{} refuses the pods", range))
        .headline("a LimitRange refuses the pods")
        .recommend(Action::FixManifest, advice)
        .remedy(widen.cost("It holds for every pod of the namespace."));
}

/// Whether no LimitRange has the value any more that `maximum memory usage per Container is 256Mi, but` names.
fn is_bound_gone(cx: &Refused<'_>) -> bool {
    let named = after(cx.message, " usage per ").and_then(|rest| word_after(rest, " is "));
    let Some(bound) = named.and_then(|word| word.trim_end_matches([',', '.']).parse::<Quantity>().ok()) else {
        return false;
    };
    let limits = cx.cluster.limit_ranges.within(cx.namespace).flat_map(|range| &range.spec.limits);
    let mut bounds = limits.flat_map(|limits| limits.min.values().chain(limits.max.values()));
    cx.has_read(Kind::LimitRange) && !bounds.contains(&bound)
}

/// A container with no limit gets the LimitRange's, which may be below its request.
fn above_default_limit(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let Some(resource) = word_after(cx.message, "must be less than or equal to ") else { return };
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

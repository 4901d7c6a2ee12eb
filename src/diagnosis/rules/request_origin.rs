//! Which containers make up a request, and who put it there if the user did not.

use crate::{
    cluster::{Part, Resource, parts_of},
    diagnosis::{
        finding::{Code, Recorder, Weight},
        rule::{Rule, RuleContext},
    },
    scheduler::Shortage,
    text::{Formatter, Text, amount_of, listed, noun, own, public, text},
};

pub const RULE: Rule = Rule {
    codes: &[REQUEST_PARTS, INJECTED_CONTAINER, REQUEST_FROM_LIMIT, DIFFERS_FROM_TEMPLATE, LIMIT_RANGE_DEFAULT],
    detect,
};

const REQUEST_PARTS: Code = Code {
    name: "RequestParts",
    meaning: "What the pod's request is made of: containers, sidecars, an init container, overhead",
};
const INJECTED_CONTAINER: Code =
    Code { name: "InjectedContainer", meaning: "A container that the template lacks was added at admission" };
const REQUEST_FROM_LIMIT: Code =
    Code { name: "RequestFromLimit", meaning: "A container sets only a limit, and so requests all of it" };
const DIFFERS_FROM_TEMPLATE: Code =
    Code { name: "DiffersFromTemplate", meaning: "A request differs from the one in the owner's template" };
const LIMIT_RANGE_DEFAULT: Code =
    Code { name: "LimitRangeDefault", meaning: "A request is the default of a LimitRange" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    for (_, shortage) in cx.shortages() {
        parts(cx, out, shortage);
        authors(cx, out, &shortage.resource);
    }
}

fn parts(cx: &RuleContext<'_>, out: &mut Recorder<'_>, shortage: &Shortage) {
    let (spec, resource) = (&cx.pod.spec, &shortage.resource);
    let parts = parts_of(spec, resource);
    if parts.is_empty() || matches!(parts.as_slice(), [(Part::Container(_), _)]) && spec.all_containers().count() == 1 {
        return;
    }
    let name = |f: &Formatter<'_>, part: &Part| match part {
        Part::Container(name) => text!(f, "container {}", own(name)),
        Part::Sidecar(name) => text!(f, "sidecar {}", own(name)),
        Part::Init(name) => text!(f, "init container {}", own(name)),
        Part::PodLevel => "the pod as a whole (spec.resources)".into(),
        Part::Overhead => text!(f, "the overhead of RuntimeClass {}", public(&spec.runtime_class_name)),
    };
    let is_surprising = parts.iter().any(|(part, _)| matches!(part, Part::Init(_) | Part::Overhead));
    out.add(REQUEST_PARTS, |f| {
        let parts = parts.iter().map(|(part, share)| text!(f, "{} for {}", share, name(f, part)));
        text!(f, "The request of {} is {}.", amount_of(resource, shortage.requested), listed(parts))
    })
    .weight(is_surprising.then_some(Weight::AddsNumbers));
}

fn authors(cx: &RuleContext<'_>, out: &mut Recorder<'_>, resource: &Resource) {
    let owner = cx.cluster.owners_of(cx.pod).into_iter().next();
    let template = owner.as_ref().and_then(|owner| cx.cluster.workload(owner)?.template());
    let default = cx.cluster.limit_ranges.within(&cx.pod.metadata.namespace).find_map(|range| {
        let default = range.for_containers().find_map(|limits| limits.default_request.get(resource.name()))?;
        Some((&range.metadata.name, *default))
    });
    let mut defaulted = Vec::new();
    for container in cx.pod.spec.all_containers() {
        let Some(actual) = container.resources.requests.get(resource.name()).copied() else { continue };
        let written = template.map(|template| template.spec.all_containers().find(|each| each.name == container.name));
        let asked = written.flatten().and_then(|written| written.resources.requests.get(resource.name())).copied();
        let limit = written.flatten().and_then(|written| written.resources.limits.get(resource.name())).copied();
        let (name, what) = (own(&container.name), noun(resource));
        match (written, &owner) {
            _ if asked == Some(actual) => {}
            (Some(None), _) => {
                out.clue(INJECTED_CONTAINER, |f| {
                    text!(
                        f,
                        "Container {} is not in the template. It was added at admission, with {} {}.",
                        name,
                        actual,
                        what
                    )
                });
            }
            _ if asked.is_none() && limit == Some(actual) && resource.is_special() => {}
            _ if asked.is_none() && limit == Some(actual) => {
                out.clue(REQUEST_FROM_LIMIT, |f| {
                    text!(
                        f,
                        "Container {} sets a {} limit and no request, so it requests the whole limit of {}.",
                        name,
                        what,
                        actual
                    )
                });
            }
            _ if asked.is_none() && default.is_some_and(|(_, default)| default == actual) => defaulted.push(name),
            (Some(_), Some(owner)) => {
                out.clue(DIFFERS_FROM_TEMPLATE, |f| {
                    text!(f, "Container {} requests {} {}, but the template of {} says {}: a webhook or a vertical autoscaler changed it at admission, or the template has changed since.", name, actual, what, f.owner(owner), asked.map_or("nothing".into(), Text::from))
                });
            }
            _ => {}
        }
    }
    if let Some((range, default)) = default.filter(|_| !defaulted.is_empty()) {
        out.clue(LIMIT_RANGE_DEFAULT, |f| {
            text!(
                f,
                "The request of {} {} in container {} is the default of LimitRange {}.",
                default,
                noun(resource),
                listed(defaulted.clone()),
                own(range)
            )
        });
    }
}

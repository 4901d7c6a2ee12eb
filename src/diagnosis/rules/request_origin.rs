//! Which containers make up a request, and who put it there if the user did not. The remedy goes to that author.

use crate::{
    api::Action,
    cluster::{Part, Resource, parts_of},
    diagnosis::{
        finding::{Code, Recorder, Weight},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
        template::{Origin, origin},
    },
    k8s::{Pod, Quantity, annotation},
    scheduler::Shortage,
    text::{Formatter, Text, amount_of, listed, noun, own, public, text, with_unit},
};

pub const RULE: Rule = Rule {
    codes: &[
        REQUEST_PARTS,
        SET_BY_VERTICAL_AUTOSCALER,
        INJECTED_CONTAINER,
        REQUEST_FROM_LIMIT,
        DIFFERS_FROM_TEMPLATE,
        LIMIT_RANGE_DEFAULT,
    ],
    detect,
};

const REQUEST_PARTS: Code = Code {
    name: "RequestParts",
    meaning: "What the pod's request is made of: containers, sidecars, an init container, overhead",
};
const SET_BY_VERTICAL_AUTOSCALER: Code = Code {
    name: "SetByVerticalAutoscaler",
    meaning: "A VerticalPodAutoscaler set the request, and would set it again",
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
        authors(cx, out, shortage);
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
        let parts =
            parts.iter().map(|(part, share)| text!(f, "{} for {}", with_unit(resource, f.say(share)), name(f, part)));
        text!(f, "The request of {} is {}.", amount_of(resource, shortage.requested), listed(parts))
    })
    .weight(is_surprising.then_some(Weight::AddsNumbers));
}

fn authors(cx: &RuleContext<'_>, out: &mut Recorder<'_>, shortage: &Shortage) {
    let (resource, origin) = (&shortage.resource, origin(cx));
    let default = cx.cluster.limit_ranges.within(&cx.pod.metadata.namespace).find_map(|range| {
        let default = range.for_containers().find_map(|limits| limits.default_request.get(resource.name()))?;
        Some((&range.metadata.name, *default))
    });
    // A request that no node could hold is a mistake of its author's. One that merely finds no room is not.
    let rank = if shortage.is_too_large() { Rank::Mend } else { Rank::GiveUp };
    let mut defaulted = Vec::new();
    for container in cx.pod.spec.all_containers() {
        let Some(actual) = container.resources.requests.get(resource.name()).copied() else { continue };
        let written =
            origin.as_ref().map(|origin| origin.spec.all_containers().find(|each| each.name == container.name));
        let asked = written.flatten().and_then(|written| written.resources.requests.get(resource.name())).copied();
        let limit = written.flatten().and_then(|written| written.resources.limits.get(resource.name())).copied();
        let (name, what) = (own(&container.name), noun(resource));
        match (written, &origin) {
            _ if asked == Some(actual) => {}
            _ if let Some(scaler) = vertical_autoscaler(cx.pod, &container.name, resource) => {
                out.clue(SET_BY_VERTICAL_AUTOSCALER, |f| {
                    let asked =
                        asked.map(|asked| text!(f, "; the template says {}", with_unit(resource, asked.into())));
                    let scaler = own(scaler);
                    text!(f, "VerticalPodAutoscaler {} set container {} to {} {}{}.", scaler, name, actual, what, asked)
                });
                out.advise(Action::FixConfiguration, rank, |f| {
                    text!(f, "Cap {} with maxAllowed in VerticalPodAutoscaler {}, then recreate the pod. The template's request has no say.", what, own(scaler))
                });
                set_again(out, resource);
            }
            // It may have been taken out of the template since, which matters only if the pod would fit without it.
            (Some(None), Some(origin)) if origin.may_be_newer && resource.amount(actual) < shortage.deficit() => {}
            (Some(None), Some(origin)) if !origin.may_be_newer => {
                out.clue(INJECTED_CONTAINER, |f| {
                    text!(
                        f,
                        "Container {} is not in the template. It was added at admission, with {} {}.",
                        name,
                        actual,
                        what
                    )
                });
                if resource.amount(actual) > shortage.deficit() {
                    out.advise(Action::FixConfiguration, rank, |f| {
                        text!(f, "Lower the {} request of container {} where it is injected: in its webhook's settings, or by its annotation on the pod.", what, name)
                    });
                }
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
            (Some(_), Some(origin)) => differs(out, origin, &name, resource, (actual, asked), rank),
            _ => {}
        }
    }
    if let Some((range, default)) = default.filter(|_| !defaulted.is_empty()) {
        let (containers, what) = (listed(defaulted), noun(resource));
        out.clue(LIMIT_RANGE_DEFAULT, |f| {
            text!(
                f,
                "The request of {} {} in container {} is the default of LimitRange {}.",
                default,
                what,
                containers,
                own(range)
            )
        });
        out.advise(Action::FixConfiguration, rank, |f| {
            text!(
                f,
                "Give container {} a {} request of its own, or lower the default in LimitRange {}.",
                containers,
                what,
                own(range)
            )
        });
    }
}

fn differs(
    out: &mut Recorder<'_>,
    origin: &Origin<'_>,
    name: &Text,
    resource: &Resource,
    (actual, asked): (Quantity, Option<Quantity>),
    rank: Rank,
) {
    let why = if origin.may_be_newer {
        "the template has changed since, or a webhook changed it"
    } else {
        "a webhook changed it at admission"
    };
    let says = asked.map_or("nothing".into(), |asked| with_unit(resource, asked.into()));
    out.clue(DIFFERS_FROM_TEMPLATE, |f| {
        text!(
            f,
            "Container {} requests {} {}, but the template of {} says {}: {}.",
            name,
            actual,
            noun(resource),
            origin.owner(f),
            says,
            why
        )
    })
    .brief(|f| text!(f, "The template says {}: {}.", says, why));
    if asked.is_some_and(|asked| asked > actual) {
        return;
    }
    if origin.may_be_newer {
        out.advise(Action::LowerRequests, Rank::CorrectMistake, |f| {
            text!(f, "Delete the waiting pod, so that {} makes it again from its present template.", origin.owner(f))
        });
    } else {
        out.advise(Action::FixConfiguration, rank, |f| {
            text!(
                f,
                "Find the mutating webhook or policy that sets the {} request of container {}, and lower it there.",
                noun(resource),
                name
            )
        });
    }
    set_again(out, resource);
}

fn set_again(out: &mut Recorder<'_>, resource: &Resource) {
    out.veto(Veto::SetAgain(resource.clone()));
    out.veto(Veto::Simulated(Action::LowerRequests));
}

/// Its admission controller notes `Pod resources updated by NAME: container 0: memory request`.
fn vertical_autoscaler<'p>(pod: &'p Pod, container: &str, resource: &Resource) -> Option<&'p str> {
    let (name, changes) =
        pod.metadata.annotations.get(annotation::VPA_UPDATES)?.split_once(" by ")?.1.split_once(':')?;
    let own = format!("container {}:", pod.spec.containers.iter().position(|each| each.name == container)?);
    changes.split(';').any(|change| change.contains(&own) && change.contains(resource.name())).then_some(name)
}

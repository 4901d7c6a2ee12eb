//! `RejectedAtAdmission` by a quota that is not full: it wants values stated, or there is none for the pod's class.

use itertools::Itertools;

use super::{Refused, Rule};
use crate::{
    api::Action,
    findings::Advice,
    text::{joined, listed, own, public, text},
    workloads::{
        Recorder,
        messages::{after, between},
    },
};

pub const UNSTATED: Rule = Rule { codes: &[], detect: unstated };
pub const OUT_OF_SCOPE: Rule = Rule { codes: &[], detect: out_of_scope };

/// `failed quota: Q: must specify limits.cpu for: a,b; limits.memory for: a`.
fn unstated(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let Some((quota, list)) = between(cx.message, "failed quota: ", ":").zip(after(cx.message, "must specify ")) else {
        return;
    };
    let f = &cx.f;
    let entries = listed(list.split("; ").filter_map(|part| part.split(' ').next()).map(own));
    let containers = list.split("; ").filter_map(|part| after(part, "for: ")).flat_map(|names| names.split(','));
    let containers = containers.unique().collect_vec();
    let injected = cx.injected(containers.iter().copied());
    let fault = text!(f, "quota {} admits only pods in which every container states {}", own(quota), entries);
    cx.because(out, &fault)
        .headline(text!(f, "the quota wants {}", entries))
        .headline("the quota wants requests or limits stated");
    if injected.len() < containers.len() || containers.is_empty() {
        let which = if containers.is_empty() {
            "every container, init containers included,".into()
        } else {
            text!(f, "container {}", listed(containers.iter().map(own)))
        };
        out.recommend(Action::FixManifest, text!(f, "Set {} for {} in {}.", entries, which, cx.template()));
    }
    let defaults = text!(f, "Give namespace {} a LimitRange with defaults for {}.", f.home(), entries);
    out.recommend(Action::FixAdmission, defaults);
    if !injected.is_empty() {
        let names = listed(injected.iter().map(own));
        out.also(text!(f, "A webhook injects container {} without them.", names))
            .recommend(Action::FixAdmission, text!(f, "Give {} resources in the settings of its injector.", names));
    }
}

/// `insufficient quota to match these scopes: [{PriorityClass In [a b]}]`.
fn out_of_scope(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let Some(scopes) = after(cx.message, "insufficient quota to match these scopes: ") else { return };
    let f = &cx.f;
    let class = cx.pod.as_ref().map(|pod| &pod.spec.priority_class_name).filter(|class| !class.is_empty());
    let classes = between(scopes, "PriorityClass In [", "]");
    let scope = match (classes, class) {
        (Some(_), Some(class)) => text!(f, "PriorityClass {}", public(class)),
        (Some(all), None) => text!(f, "PriorityClass {}", joined(all.split(' ').map(public), "or")),
        (None, _) => text!(f, "the scope {}", own(scopes)),
    };
    let fault = text!(
        f,
        "this cluster admits {} only in a namespace that has a quota for it, and {} has none. No quota is used up",
        scope,
        f.home()
    );
    let create = text!(f, "Create a ResourceQuota in namespace {} whose scopeSelector names {}.", f.home(), scope);
    cx.because(out, &fault)
        .headline(text!(f, "no quota covers {}", scope))
        .headline("no quota covers the pod's scope")
        .recommend(Action::FixAdmission, create);
    if classes.is_some() {
        let other_class = text!(f, "Use another priorityClassName in {}.", cx.template());
        out.remedy(Advice::new(Action::FixManifest, other_class).cost("The pods are preempted and evicted sooner."));
    }
}

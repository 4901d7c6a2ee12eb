//! `RejectedAtAdmission` by a quota that is not full: it wants values stated, or there is none for the pod's class.

use super::Refused;
use crate::{
    api::Action,
    cluster::Refusal,
    text::{joined, listed, own, public, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
        messages::between,
    },
};

pub fn explain(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    unstated(cx, refused).or_else(|| out_of_scope(cx, refused))
}

/// `failed quota: Q: must specify limits.cpu for: a,b; limits.memory for: a`.
fn unstated(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let (quota, entries) = match &refused.refusal {
        Some(Refusal::QuotaNeedsValue { quota, entry }) => (quota.as_str(), entry.as_str()),
        _ => (between(refused.message, "failed quota: ", ":")?, refused.message.split_once("must specify ")?.1),
    };
    let (f, entries) = (&cx.f, listed(entries.split("; ").filter_map(|part| part.split(' ').next()).map(own)));
    let fault = text!(f, "quota {} admits only pods in which every container states {}", own(quota), entries);
    let why = refused
        .because(cx, &fault)
        .headline(text!(f, "the quota wants {}", entries))
        .headline("the quota wants requests or limits stated")
        .remedy(Advice::new(
            Action::FixManifest,
            text!(f, "Set {} for every container, init containers included, in {}.", entries, cx.template()),
        ))
        .remedy(Advice::new(Action::FixAdmission, text!(f, "Give namespace {} a LimitRange with defaults.", f.home())));
    Some(why)
}

/// `insufficient quota to match these scopes: [{PriorityClass In [a b]}]`.
fn out_of_scope(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let (f, scopes) = (&cx.f, refused.message.split_once("insufficient quota to match these scopes: ")?.1);
    let class = refused.pod.as_ref().map(|pod| &pod.spec.priority_class_name).filter(|class| !class.is_empty());
    let classes = between(scopes, "PriorityClass In [", "]")
        .map(|all| class.map_or_else(|| joined(all.split(' ').map(public), "or"), public));
    let scope = classes
        .as_ref()
        .map_or_else(|| text!(f, "the scope {}", own(scopes)), |class| text!(f, "PriorityClass {}", class));
    let fault = text!(
        f,
        "this cluster admits {} only in a namespace that has a quota for it, and {} has none. No quota is used up",
        scope,
        f.home()
    );
    let why = refused
        .because(cx, &fault)
        .headline(text!(f, "no quota covers {}", scope))
        .headline("no quota covers the pod's scope")
        .remedy(Advice::new(
            Action::FixAdmission,
            text!(f, "Create a ResourceQuota in namespace {} whose scopeSelector names {}.", f.home(), scope),
        ))
        .remedy(classes.map(|_| {
            Advice::new(Action::FixManifest, text!(f, "Use another priorityClassName in {}.", cx.template()))
                .cost("The pods are preempted and evicted sooner.")
        }));
    Some(why)
}

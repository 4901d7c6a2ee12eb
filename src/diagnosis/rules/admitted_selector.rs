//! A node selector that the pod's template does not have. An edit of the template would not take it away.

use crate::{
    api::{Action, Cause},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
        template::origin,
    },
    k8s::{Requirement, Str},
    scheduler::{Filters, Reason},
    text::text,
};

pub const RULE: Rule = Rule { codes: &[SELECTOR_FROM_ADMISSION], detect };

const SELECTOR_FROM_ADMISSION: Code = Code {
    name: "SelectorFromAdmission",
    meaning: "The blocking selector was added at admission, by a default of the namespace or the cluster, or by a webhook",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(origin) = origin(cx).filter(|origin| !origin.may_be_newer && cx.cause.is_about_nodes()) else { return };
    let class = cx.cluster.runtime_classes.named(&cx.pod.spec.runtime_class_name);
    if class.is_none() && !cx.pod.spec.runtime_class_name.is_empty() {
        return;
    }
    let is_written = |key: &Str| {
        origin.spec.node_selector.contains_key(key)
            || class.is_some_and(|class| class.scheduling.node_selector.contains_key(key))
    };
    let added = cx.pod.spec.node_selector.iter().filter(|(key, _)| !is_written(key));
    // It is to blame if it alone keeps the pod off a node.
    let mut without = cx.pod.clone();
    without.spec.node_selector.retain(|key, _| is_written(key));
    if without.spec.node_selector.len() == cx.pod.spec.node_selector.len() {
        return;
    }
    let filters = Filters::pre_filter(cx.cluster, &without);
    let mut outside = cx.results.nodes_where(|row| row.reasons.are_only(&[Reason::SelectorMismatch]));
    let Some(node) = outside.find(|node| filters.fits(node)) else { return };
    let Some(wanted) =
        added.map(|(key, value)| Requirement::equals(key, value)).find(|wanted| !wanted.matches(node.labels()))
    else {
        return;
    };

    out.clue(SELECTOR_FROM_ADMISSION, |f| {
        text!(
            f,
            "The selector {} is not in the template of {}: a default node selector or a webhook added it at admission.",
            f.requirement(&wanted),
            origin.owner(f)
        )
    })
    .brief(|f| text!(f, "The selector {} was added at admission.", f.requirement(&wanted)));
    let rank = if cx.cause == Cause::NoMatchingNode { Rank::CorrectMistake } else { Rank::GiveUp };
    out.advise(Action::FixConfiguration, rank, |f| {
        text!(f, "Change what adds {}: the annotation openshift.io/node-selector or scheduler.alpha.kubernetes.io/node-selector of namespace {}, the cluster's default selector, or a webhook. Then recreate the pod.", f.requirement(&wanted), f.home())
    });
    out.veto(Veto::Simulated(Action::FixSelector));
    out.veto(Veto::Simulated(Action::RelaxConstraint));
}

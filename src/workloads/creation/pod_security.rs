//! `RejectedAtAdmission` by Pod Security.

use super::{Refused, Rule};
use crate::{
    api::Action,
    findings::{Advice, Code},
    k8s::Kind,
    text::{counted, listed, own, public, text},
    workloads::{
        Recorder,
        commands::kubectl,
        messages::{after, between},
        startup::is_node_plugin,
    },
};

pub const RULE: Rule = Rule { codes: &[CLUSTER_DEFAULT], detect };

const CLUSTER_DEFAULT: Code =
    Code { name: "ClusterDefault", meaning: "The Pod Security level is the cluster's default, not a label" };

const PRIVILEGED: &str = "pod-security.kubernetes.io/enforce=privileged";
const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";

/// The rules that a securityContext meets, and with what.
const SETTINGS: [(&str, &str); 4] = [
    ("allowPrivilegeEscalation != false", "allowPrivilegeEscalation: false"),
    ("unrestricted capabilities", "capabilities.drop: [ALL]"),
    ("runAsNonRoot != true", "runAsNonRoot: true"),
    ("seccompProfile", "seccompProfile.type: RuntimeDefault"),
];

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let Some(violation) = after(cx.message, "violates PodSecurity ") else { return };
    let (Some(level), Some(list)) = (between(violation, "\"", ":"), after(violation, "\": ")) else { return };
    let (f, rules) = (&cx.f, broken_rules(list));
    let enforced = cx.cluster.namespaces.named(cx.namespace).and_then(|it| it.metadata.labels.get(ENFORCE_LABEL));
    if enforced.is_some_and(|now| now == "privileged") {
        let why =
            text!(f, "Pod Security level {} refused them at the last try, and is no longer enforced", public(level));
        return cx.no_longer(out, &why, "Pod Security allows the pods now");
    }
    let fault = text!(f, "the pod breaks {} of Pod Security level {}", counted(rules.len(), "rule"), public(level));
    let setting = |rule: &&str| SETTINGS.iter().find(|(name, _)| name == rule).map(|(_, setting)| *setting);
    let settings: Vec<_> = rules.iter().filter_map(setting).collect();
    let others: Vec<_> = rules.iter().filter(|rule| setting(rule).is_none()).collect();
    let needs_host = !others.is_empty();
    let mut changes = Vec::new();
    if !settings.is_empty() {
        changes.push(text!(f, "set {} in each container's securityContext", listed(settings)));
    }
    if needs_host {
        changes.push(text!(f, "do without {}", listed(others.into_iter().map(own))));
    }
    let injected = cx.injected(containers_in(list));
    let is_agent = cx.is(Kind::DaemonSet) && (needs_host || is_node_plugin(cx.controller));
    let condition =
        if is_agent { "An agent of the node needs its privileges:" } else { "If it needs those privileges," };
    let allow = Advice::new(
        Action::FixAdmission,
        text!(f, "{} label namespace {}, and only that one, {}.", condition, f.home(), PRIVILEGED),
    )
    .cost("Any pod in that namespace may then be privileged.")
    .command(kubectl("", "label namespace", &[cx.namespace], &[PRIVILEGED, "--overwrite"]));
    let headline = text!(f, "Pod Security level {} refuses the pods", public(level));
    cx.because(out, &fault).also(text!(f, "It is refused for {}.", listed(rules.iter().map(own)))).headline(headline);
    if let Some(namespace) = cx.cluster.namespaces.named(cx.namespace)
        && !namespace.metadata.labels.contains_key(ENFORCE_LABEL)
    {
        let finding = text!(f, "The namespace has no label that says so: that level is the cluster's default.");
        out.finding(CLUSTER_DEFAULT, finding);
    }
    if !injected.is_empty() {
        let names = listed(injected.iter().map(own));
        let advice = text!(
            f,
            "Have the injector of container {} make one that complies. A service mesh does that with its CNI plugin in place of an init container.",
            names
        );
        out.also(text!(f, "A webhook injects container {}.", names)).recommend(Action::FixAdmission, advice);
    }
    let is_template_sound = !injected.is_empty() && containers_in(list).all(|name| injected.contains(&name));
    if !is_agent && !is_template_sound {
        out.recommend(Action::FixManifest, text!(f, "In {}, {}.", cx.template(), listed(changes)));
    }
    if is_agent || needs_host || !injected.is_empty() {
        out.remedy(allow);
    }
}

/// From `container "a" must` and `containers "a", "b" must`.
fn containers_in(list: &str) -> impl Iterator<Item = &str> {
    let after_word = list.split("container").skip(1).map(|rest| rest.trim_start_matches('s'));
    let lists = after_word.filter(|rest| rest.starts_with(" \"")).filter_map(|rest| rest.split("\" ").next());
    lists.flat_map(|names| names.split(',')).map(|name| name.trim_matches([' ', '"']))
}

/// `RULE (detail), RULE (detail)`. A detail has commas and brackets of its own.
fn broken_rules(list: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let parts = list.split(|mark| {
        depth = if mark == ')' { depth.saturating_sub(1) } else { depth + usize::from(mark == '(') };
        mark == ',' && depth == 0
    });
    parts.filter_map(|part| part.split(" (").next()).map(str::trim).filter(|rule| !rule.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_containers_of_a_refusal_are_read() {
        let list =
            r#"capabilities (containers "a", "b" must not include "NET_RAW"), root (pod or container "c" must set)"#;
        assert_eq!(containers_in(list).collect::<Vec<_>>(), ["a", "b", "c"]);
    }

    #[test]
    fn a_comma_in_a_detail_starts_no_rule() {
        let list =
            r#"host namespaces (hostNetwork=true, hostPID=true), hostPath volumes (volumes "a", "b"), privileged"#;
        assert_eq!(broken_rules(list), ["host namespaces", "hostPath volumes", "privileged"]);
    }
}

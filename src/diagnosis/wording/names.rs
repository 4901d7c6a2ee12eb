//! Names, labels and quotations. Every one in a diagnosis passes through here, where a tenant's are redacted.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    Formatter,
    text::{clipped, joined, listed},
};
use crate::{
    cluster::{HostPort, Owner, PodInfo},
    diagnosis::filter_results::NodeRef,
    k8s::{
        Condition, HOSTNAME_LABEL, Key, LabelSelector, NODE_NAME_FIELD, Operator, Pod, Requirement, Str, Taint,
        Toleration, ZONE_LABEL,
    },
};

const HIDDEN: &str = "(hidden)";
const MAX_QUOTE_BYTES: usize = 500;

pub(super) fn mentioned_by(pod: &Pod) -> HashSet<&str> {
    let (spec, affinity) = (&pod.spec, &pod.spec.affinity);
    let terms = affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let requirements = terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
    let pod_terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    (spec.node_selector.iter().flat_map(|(key, value)| [key, value]))
        .chain(requirements.flat_map(|wanted| wanted.values.iter().chain([&wanted.key])))
        .chain(spec.tolerations.iter().flat_map(|toleration| [&toleration.key, &toleration.value]))
        .chain(pod_terms.map(|term| &term.topology_key))
        .chain(spec.topology_spread_constraints.iter().map(|rule| &rule.topology_key))
        .map(Str::as_str)
        .chain([HOSTNAME_LABEL, ZONE_LABEL, NODE_NAME_FIELD, ""])
        .collect()
}

impl Formatter<'_> {
    pub fn is_redacted(&self) -> bool {
        self.mentioned.is_some()
    }

    /// Whether the audience may see this name, label or taint of a node.
    pub fn may_name(&self, word: &str) -> bool {
        self.mentioned.as_ref().is_none_or(|mentioned| mentioned.contains(word))
    }

    pub fn may_see_into(&self, namespace: &str) -> bool {
        !self.is_redacted() || self.pod.metadata.namespace == namespace
    }

    pub fn word<'w>(&self, word: &'w str) -> &'w str {
        if self.may_name(word) { word } else { HIDDEN }
    }

    /// Another component's message may name anything, so a tenant gets none of it.
    pub fn verbatim(&self, message: &str) -> Option<String> {
        (!self.is_redacted() && !message.trim().is_empty()).then(|| clipped(message, MAX_QUOTE_BYTES))
    }

    /// `: "message"`, to follow a clause.
    pub(super) fn quote(&self, message: &str) -> String {
        self.verbatim(message).map(|message| format!(": \"{message}\"")).unwrap_or_default()
    }

    pub(super) fn condition(&self, condition: &Condition) -> String {
        let reason = if condition.reason.is_empty() { String::new() } else { format!(" ({})", condition.reason) };
        format!("{}={}{reason}{}", condition.r#type, condition.status, self.quote(&condition.message))
    }

    pub(super) fn node(&self, name: &str) -> String {
        if self.may_name(name) { format!("node {name}") } else { "a node".to_owned() }
    }

    /// For a node that has been spoken of.
    pub(super) fn that_node(&self, name: &str) -> String {
        if self.may_name(name) { self.node(name) } else { "that node".to_owned() }
    }

    /// What follows `node` or `nodes` to say which kind.
    pub(super) fn kind_of(&self, place: &NodeRef) -> String {
        match place {
            _ if !place.pool.is_empty() && self.may_name(&place.pool) => format!("of pool {}", place.pool),
            _ if self.may_name(&place.node) => format!("like {}", place.node),
            _ => "of the closest kind".to_owned(),
        }
    }

    pub(super) fn group(&self, noun: &str, name: &str) -> String {
        if !name.is_empty() && self.may_name(name) { format!("{noun} {name}") } else { format!("a {noun}") }
    }

    pub(super) fn object(&self, kind: &str, key: &Key) -> String {
        match &key.namespace {
            home if *home == self.pod.metadata.namespace => format!("{kind} {}", key.name),
            other if self.may_see_into(other) => format!("{kind} {key}"),
            _ => format!("a {kind} in another namespace"),
        }
    }

    pub(super) fn other_pod(&self, pod: &PodInfo) -> String {
        self.object("pod", &pod.key())
    }

    pub(super) fn other_pods<'p>(&self, pods: impl IntoIterator<Item = &'p std::sync::Arc<PodInfo>>) -> String {
        listed(pods.into_iter().map(|pod| self.other_pod(pod)).dedup())
    }

    pub(super) fn owner(&self, owner: &Owner) -> String {
        self.object(if self.may_see_into(&owner.key.namespace) { &owner.kind } else { "workload" }, &owner.key)
    }

    pub(super) fn may_name_taint(&self, taint: &Taint) -> bool {
        self.may_name(&taint.key) && self.may_name(&taint.value)
    }

    pub(super) fn taint(&self, taint: &Taint) -> String {
        match self.may_name(&taint.key) {
            true => format!("taint {}:{}", assigned(&taint.key, self.word(&taint.value)), taint.effect),
            false => "a taint".to_owned(),
        }
    }

    pub(super) fn may_name_requirement(&self, wanted: &Requirement) -> bool {
        wanted.values.iter().chain([&wanted.key]).all(|word| self.may_name(word))
    }

    /// A requirement on nodes.
    pub(super) fn requirement(&self, wanted: &Requirement) -> String {
        written(self.word(&wanted.key), wanted.operator, wanted.values.iter().map(|value| self.word(value)).collect())
    }

    pub(super) fn requirements(&self, all: &[Requirement]) -> String {
        listed(all.iter().map(|wanted| self.requirement(wanted)))
    }

    /// One domain of a topology key.
    pub(super) fn domain(&self, key: &str, value: &str) -> String {
        match key {
            HOSTNAME_LABEL => self.node(value),
            _ if self.may_name(value) => format!("{} {value}", self.scope(key)),
            _ => format!("one {}", self.scope(key)),
        }
    }

    /// `on the same node`, `in the same zone`.
    pub(super) fn beside(&self, key: &str) -> String {
        format!("{} the same {}", if key == HOSTNAME_LABEL { "on" } else { "in" }, self.scope(key))
    }

    /// What the domains of a topology key are called.
    pub(super) fn scope<'k>(&self, key: &'k str) -> &'k str {
        match key {
            HOSTNAME_LABEL => "node",
            ZONE_LABEL => "zone",
            _ => self.word(key),
        }
    }
}

fn assigned(key: &str, value: &str) -> String {
    if value.is_empty() { key.to_owned() } else { format!("{key}={value}") }
}

pub fn shown(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

fn written(key: &str, operator: Operator, values: Vec<&str>) -> String {
    let any = joined(values.into_iter().map(shown), "or");
    match operator {
        Operator::In | Operator::Implied => format!("{key}={any}"),
        Operator::NotIn => format!("{key} other than {any}"),
        Operator::Exists => format!("label {key}"),
        Operator::DoesNotExist => format!("no label {key}"),
        Operator::Gt => format!("{key}>{any}"),
        Operator::Lt => format!("{key}<{any}"),
        Operator::Gte => format!("{key}>={any}"),
        Operator::Lte => format!("{key}<={any}"),
    }
}

/// A requirement on pods.
pub fn pod_label(wanted: &Requirement) -> String {
    written(&wanted.key, wanted.operator, wanted.values.iter().map(Str::as_str).collect())
}

/// The pods that a selector picks.
pub fn selected_by(selector: Option<&LabelSelector>) -> String {
    match selector {
        Some(selector) if selector.is_empty() => "any pod".to_owned(),
        Some(selector) => format!("pods with {}", listed(selector.requirements().map(|wanted| pod_label(&wanted)))),
        None => "no pod (it has no labelSelector)".to_owned(),
    }
}

pub fn toleration(toleration: &Toleration) -> String {
    let effect = if toleration.effect.is_empty() { String::new() } else { format!(":{}", toleration.effect) };
    format!("{}{effect}", assigned(&toleration.key, &toleration.value))
}

pub fn port(port: &HostPort) -> String {
    format!("host port {}/{}", port.port, port.protocol)
}

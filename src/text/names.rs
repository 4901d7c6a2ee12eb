//! The names of nodes, objects, labels and taints, with a plain phrase in place of each that a tenant may not see.

use std::sync::Arc;

use itertools::Itertools;

use super::{Formatter, Text, joined, listed, own, public, text, when};
use crate::{
    cluster::{HostPort, Owner, PodInfo},
    k8s::{
        HOSTNAME_LABEL, Key, LabelSelector, NODE_NAME_FIELD, Operator, PodSpec, Requirement, Str, Taint, Toleration,
        ZONE_LABEL,
    },
    simulation::{SIMULATED_NODE, SIMULATED_POD},
};

const HIDDEN: &str = "(hidden)";
pub(super) const COMMON_KNOWLEDGE: [&str; 4] = [HOSTNAME_LABEL, ZONE_LABEL, NODE_NAME_FIELD, ""];

pub(super) fn mentioned_by(spec: &PodSpec) -> impl Iterator<Item = &str> {
    let affinity = &spec.affinity;
    let terms = affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let requirements = terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
    let pod_terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    (spec.node_selector.iter().flat_map(|(key, value)| [key, value]))
        .chain(requirements.flat_map(|wanted| wanted.values.iter().chain([&wanted.key])))
        .chain(spec.tolerations.iter().flat_map(|toleration| [&toleration.key, &toleration.value]))
        .chain(pod_terms.map(|term| &term.topology_key))
        .chain(spec.topology_spread_constraints.iter().map(|rule| &rule.topology_key))
        .chain([&spec.node_name])
        .map(Str::as_str)
}

impl Text {
    /// Whether a name in it had to be replaced by a mark.
    pub fn has_hidden_name(&self) -> bool {
        self.contains(HIDDEN)
    }

    /// `""` for a label's empty value.
    pub fn or_empty_quotes(self) -> Self {
        if self.is_empty() { "\"\"".into() } else { self }
    }
}

impl Formatter<'_> {
    pub fn word(&self, word: &str) -> Text {
        match word {
            _ if word.starts_with(SIMULATED_NODE) => "(new)".into(),
            _ if self.may_name(word) => own(word),
            _ => HIDDEN.into(),
        }
    }

    /// `node n0`, or `a node`.
    pub fn node(&self, name: &str) -> Text {
        match name {
            _ if name.starts_with(SIMULATED_NODE) => "a new node".into(),
            _ if self.may_name(name) => text!(self, "node {}", self.word(name)),
            _ => "a node".into(),
        }
    }

    /// For a node that has been spoken of.
    pub fn that_node(&self, name: &str) -> Text {
        if self.may_name(name) { self.node(name) } else { "that node".into() }
    }

    /// ` (name)` where the audience may know the name.
    pub fn aside(&self, name: &str) -> Text {
        when(self.may_name(name) && !name.starts_with(SIMULATED_NODE), text!(self, " ({})", self.word(name)))
    }

    /// What follows `node` or `nodes` to say which kind.
    pub fn like(&self, pool: &Str, node: &Str) -> Text {
        if !pool.is_empty() && self.may_name(pool) {
            return text!(self, "of pool {}", pool);
        }
        if self.may_name(node) { text!(self, "like {}", node) } else { "of the closest kind".into() }
    }

    /// Something that belongs to the cluster: `pool general`, or `a pool`.
    pub fn group(&self, noun: &'static str, name: &str) -> Text {
        if name.is_empty() || !self.may_name(name) {
            return text!(self, "a {}", noun);
        }
        text!(self, "{} {}", noun, self.word(name))
    }

    /// Something in a namespace: `pod web`, `pod far/web`, or `a pod in another namespace`.
    pub fn object(&self, kind: &str, key: &Key) -> Text {
        if self.may_see_into(&key.namespace)
            && let Some((owner, _)) = key.name.split_once(SIMULATED_POD)
        {
            return self.object("a new pod of", &Key::new(&key.namespace, &owner.into()));
        }
        match &key.namespace {
            home if home == self.namespace => text!(self, "{} {}", public(kind), own(&key.name)),
            other if self.may_see_into(other) => text!(self, "{} {}", public(kind), own(key.to_string())),
            _ => text!(self, "a {} in another namespace", public(kind)),
        }
    }

    pub fn other_pod(&self, pod: &PodInfo) -> Text {
        self.object("pod", &pod.key())
    }

    pub fn other_pods<'p>(&self, pods: impl IntoIterator<Item = &'p Arc<PodInfo>>) -> Text {
        listed(pods.into_iter().map(|pod| self.other_pod(pod)).dedup())
    }

    pub fn owner(&self, owner: &Owner) -> Text {
        self.object(if self.may_see_into(&owner.key.namespace) { &owner.kind } else { "workload" }, &owner.key)
    }

    pub fn may_name_taint(&self, taint: &Taint) -> bool {
        self.may_name(&taint.key) && self.may_name(&taint.value)
    }

    pub fn taint(&self, taint: &Taint) -> Text {
        if !self.may_name(&taint.key) {
            return "a taint".into();
        }
        text!(self, "taint {}:{}", assigned(self.word(&taint.key), self.word(&taint.value)), public(&taint.effect))
    }

    pub fn may_name_requirement(&self, wanted: &Requirement) -> bool {
        wanted.values.iter().chain([&wanted.key]).all(|word| self.may_name(word))
    }

    /// A requirement on nodes.
    pub fn requirement(&self, wanted: &Requirement) -> Text {
        written(wanted, |word| self.word(word))
    }

    pub fn requirements(&self, all: &[Requirement]) -> Text {
        listed(all.iter().map(|wanted| self.requirement(wanted)))
    }

    /// One domain of a topology key.
    pub fn domain(&self, key: &str, value: &str) -> Text {
        match key {
            HOSTNAME_LABEL => self.node(value),
            _ if self.may_name(value) => self.scope(key).then(&self.word(value)),
            _ => text!(self, "one {}", self.scope(key)),
        }
    }

    /// `on the same node`, `in the same zone`.
    pub fn beside(&self, key: &str) -> Text {
        text!(self, "{} the same {}", if key == HOSTNAME_LABEL { "on" } else { "in" }, self.scope(key))
    }

    /// What the domains of a topology key are called.
    pub fn scope(&self, key: &str) -> Text {
        match key {
            HOSTNAME_LABEL => "node".into(),
            ZONE_LABEL => "zone".into(),
            _ => self.word(key),
        }
    }
}

fn assigned(key: Text, value: Text) -> Text {
    if value.is_empty() { key } else { Text(format!("{key}={value}")) }
}

fn written(wanted: &Requirement, word: impl Fn(&str) -> Text) -> Text {
    let key = word(&wanted.key);
    let any = joined(wanted.values.iter().map(|value| word(value).or_empty_quotes()), "or");
    Text(match wanted.operator {
        Operator::In | Operator::Implied => format!("{key}={any}"),
        Operator::NotIn => format!("{key} other than {any}"),
        Operator::Exists => format!("label {key}"),
        Operator::DoesNotExist => format!("no label {key}"),
        Operator::Gt => format!("{key}>{any}"),
        Operator::Lt => format!("{key}<{any}"),
        Operator::Gte => format!("{key}>={any}"),
        Operator::Lte => format!("{key}<={any}"),
    })
}

/// A requirement on pods, from the reader's own namespace.
pub fn pod_label(wanted: &Requirement) -> Text {
    written(wanted, |word| own(word))
}

/// The pods that a selector from the reader's own namespace picks.
pub fn selected_by(selector: Option<&LabelSelector>) -> Text {
    match selector {
        Some(selector) if selector.is_empty() => "any pod".into(),
        Some(selector) => Text(format!("pods with {}", listed(selector.requirements().map(|each| pod_label(&each))))),
        None => "no pod (it has no labelSelector)".into(),
    }
}

/// A toleration of the reader's own pod.
pub fn toleration(toleration: &Toleration) -> Text {
    let colon = if toleration.effect.is_empty() { "" } else { ":" };
    Text(format!("{}{colon}{}", assigned(own(&toleration.key), own(&toleration.value)), own(&toleration.effect)))
}

pub fn port(port: &HostPort) -> Text {
    Text(format!("host port {}/{}", port.port, public(&port.protocol)))
}

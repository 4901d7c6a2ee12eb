//! Label and node selectors, and how Kubernetes matches them.

use serde::{Deserialize, Serialize};

use super::{Labels, Str};

/// The one field that `matchFields` can name.
pub const NODE_NAME_FIELD: &str = "metadata.name";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// Karpenter only.
    Gte,
    /// Karpenter only.
    Lte,
    /// Storage topologies have no operator, and mean `In`.
    #[default]
    Implied,
}

lean! {
    pub struct Requirement {
        pub key: Str,
        pub operator: Operator,
        pub values: Vec<Str>,
    }

    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }
}

impl Requirement {
    pub fn equals(key: &Str, value: &Str) -> Self {
        Self { key: key.clone(), operator: Operator::In, values: vec![value.clone()] }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    /// Whether a label with this value, or an absent one, meets the requirement.
    pub fn accepts(&self, value: Option<&Str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.contains(value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.bound()?));
        match self.operator {
            Operator::In | Operator::Implied => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
            Operator::Gte => order().is_some_and(|order| order.is_ge()),
            Operator::Lte => order().is_some_and(|order| order.is_le()),
        }
    }

    /// The number that a comparison compares with.
    pub fn bound(&self) -> Option<i64> {
        match self.values.as_slice() {
            [only] => only.parse().ok(),
            _ => None,
        }
    }

    /// The API accepts some requirements that the scheduler cannot parse. Their term then matches no node.
    pub fn is_well_formed(&self) -> bool {
        let values_suit = match self.operator {
            Operator::In | Operator::NotIn | Operator::Implied => !self.values.is_empty(),
            Operator::Exists | Operator::DoesNotExist => self.values.is_empty(),
            Operator::Gt | Operator::Lt => self.bound().is_some(),
            Operator::Gte | Operator::Lte => false,
        };
        values_suit && self.values.iter().all(|value| is_label_value(value))
    }
}

fn is_label_value(value: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    value.is_empty()
        || (value.len() <= 63
            && value.starts_with(plain)
            && value.ends_with(plain)
            && value.chars().all(|c| plain(c) || matches!(c, '-' | '_' | '.')))
}

impl LabelSelector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        let labels = self.match_labels.iter().map(|(key, value)| Requirement::equals(key, value));
        labels.chain(self.match_expressions.iter().cloned())
    }

    /// ANDs in the pod's own value for each of `keys` that it has, as `matchLabelKeys` asks.
    pub fn merge_keys(&mut self, keys: &[Str], operator: Operator, labels: &Labels) {
        let own = keys.iter().filter_map(|key| Some(Requirement::equals(key, labels.get(key)?)));
        self.match_expressions.extend(own.map(|requirement| Requirement { operator, ..requirement }));
    }
}

impl NodeSelector {
    /// Selects one node, as a DaemonSet's pods do.
    pub fn of_node(name: &Str) -> Self {
        let match_fields = vec![Requirement::equals(&Str::new_static(NODE_NAME_FIELD), name)];
        Self { node_selector_terms: vec![NodeSelectorTerm { match_expressions: Vec::new(), match_fields }] }
    }

    /// Without a `name`, as for a PersistentVolume, `matchFields` counts as met.
    pub fn matches(&self, labels: &Labels, name: Option<&Str>) -> bool {
        self.node_selector_terms.iter().any(|term| {
            !term.is_empty()
                && term.match_expressions.iter().all(|wanted| wanted.matches(labels) && wanted.is_well_formed())
                && (name.is_none() || term.match_fields.iter().all(|wanted| wanted.accepts(name)))
        })
    }
}

impl NodeSelectorTerm {
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::{Operator::*, *};

    fn requirement(operator: Operator, values: &[&str]) -> Requirement {
        Requirement { key: "k".into(), operator, values: values.iter().map(Str::new).collect() }
    }

    #[test]
    fn operators_treat_absent_and_unparsable_labels_as_the_scheduler_does() {
        for (operator, values, label, accepted) in [
            (In, &["a"][..], None, false),
            (NotIn, &["a"], None, true),
            (NotIn, &["a"], Some("a"), false),
            (Exists, &[], Some(""), true),
            (DoesNotExist, &[], Some(""), false),
            (Gt, &["4"], Some("10"), true),
            (Gt, &["4"], Some("4"), false),
            (Lt, &["4"], Some("many"), false),
        ] {
            assert_eq!(requirement(operator, values).accepts(label.map(Str::new).as_ref()), accepted);
        }
    }

    #[test]
    fn a_negative_or_fractional_bound_is_malformed() {
        assert!(requirement(Gt, &["4"]).is_well_formed());
        assert!(!requirement(Gt, &["-4"]).is_well_formed());
        assert!(!requirement(Gt, &["4.5"]).is_well_formed());
    }
}

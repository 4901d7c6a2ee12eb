//! NodeAffinity: the node selector, and one of the required node affinity terms.

use std::sync::Arc;

use crate::{
    cluster::NodeInfo,
    k8s::{NODE_NAME_FIELD, NodeSelector, NodeSelectorTerm, Operator, PodSpec, Requirement, Str},
    scheduler::{
        Unmet,
        budget::{Budget, PodRule, size_of_requirements},
    },
};

#[derive(Default)]
pub struct NodeAffinity {
    selector: Vec<Arc<Requirement>>,
    /// The terms that can match at all. `None` if the pod requires no affinity.
    terms: Option<Vec<Vec<Arc<Requirement>>>>,
    /// Set if every term names its nodes, as a DaemonSet's pods do. The scheduler then looks at no other.
    pub named_nodes: Option<Vec<Str>>,
}

impl NodeAffinity {
    /// Matches every node if it is too large for any cluster.
    pub fn pre_filter(spec: &PodSpec) -> Self {
        Self::within(&Budget::default(), 0, spec)
    }

    fn of_pod(spec: &PodSpec) -> Self {
        let selector =
            spec.node_selector.iter().map(|(key, value)| Arc::new(Requirement::equals(key, value))).collect();
        Self { selector, ..spec.affinity.node_affinity.required.as_ref().map(Self::of_selector).unwrap_or_default() }
    }

    /// Matches every node if it is past the budget. Each term counts with the selector, as in [`Self::alternatives`].
    pub(in crate::scheduler) fn within(budget: &Budget, nodes: usize, spec: &PodSpec) -> Self {
        let terms = spec.affinity.node_affinity.required.as_ref().map_or(&[][..], |all| &all.node_selector_terms);
        let requirements = terms.iter().flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
        let size = size_of_requirements(requirements) + spec.node_selector.len() * terms.len().max(1);
        if budget.affords(PodRule::NodeAffinity, size, || nodes) { Self::of_pod(spec) } else { Self::default() }
    }

    pub(in crate::scheduler) fn of_selector(required: &NodeSelector) -> Self {
        let compile = |term: &NodeSelectorTerm| {
            let can_match = !term.is_empty() && term.match_expressions.iter().all(Requirement::is_well_formed);
            can_match.then(|| term.match_fields.iter().chain(&term.match_expressions).cloned().map(Arc::new).collect())
        };
        let terms = &required.node_selector_terms;
        Self {
            selector: Vec::new(),
            terms: Some(terms.iter().filter_map(compile).collect()),
            named_nodes: named_nodes(terms),
        }
    }

    pub(in crate::scheduler) fn forget_node_names(&mut self) {
        self.named_nodes = None;
        self.terms.iter_mut().flatten().for_each(|term| term.retain(|wanted| wanted.key != NODE_NAME_FIELD));
    }

    pub fn is_empty(&self) -> bool {
        self.selector.is_empty() && self.terms.is_none()
    }

    /// Each way to match: all the requirements that a node must meet for it.
    pub fn alternatives(&self) -> Vec<Vec<Arc<Requirement>>> {
        match &self.terms {
            None => vec![self.selector.clone()],
            Some(terms) => terms.iter().map(|term| [self.selector.as_slice(), term].concat()).collect(),
        }
    }

    /// The node's value for what a requirement tests.
    pub fn value_on<'s>(node: &'s NodeInfo, wanted: &Requirement) -> Option<&'s Str> {
        if wanted.key == NODE_NAME_FIELD { Some(&node.name) } else { node.labels().get(&wanted.key) }
    }

    pub fn meets(node: &NodeInfo, wanted: &Requirement) -> bool {
        wanted.accepts(Self::value_on(node, wanted))
    }

    pub fn matches(&self, node: &NodeInfo) -> bool {
        let all_met = |all: &Vec<Arc<Requirement>>| all.iter().all(|wanted| Self::meets(node, wanted));
        all_met(&self.selector) && self.terms.as_ref().is_none_or(|terms| terms.iter().any(all_met))
    }

    /// `None` if the node matches.
    pub fn unmet(&self, node: &NodeInfo) -> Option<Unmet> {
        (!self.matches(node)).then(|| {
            let first_term = self.terms.iter().flatten().take(1).flatten();
            let unmet = self.selector.iter().chain(first_term).find(|wanted| !Self::meets(node, wanted));
            unmet.map(|wanted| (Arc::clone(wanted), Self::value_on(node, wanted).cloned()))
        })
    }
}

/// Names intersect within a term and unite across terms.
fn named_nodes(terms: &[NodeSelectorTerm]) -> Option<Vec<Str>> {
    let mut names = Vec::new();
    for term in terms {
        let lists = || term.match_fields.iter().filter(|field| field.operator == Operator::In);
        let in_all = |name: &&Str| lists().all(|field| field.values.contains(name));
        names.extend(lists().next()?.values.iter().filter(in_all).cloned());
    }
    Some(names)
}

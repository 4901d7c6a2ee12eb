//! NodeAffinity: the node selector, and one of the required node affinity terms.

use std::sync::Arc;

use crate::scheduler::Blocker;
use crate::{
    cluster::NodeInfo,
    k8s::{NODE_NAME_FIELD, NodeSelectorTerm, Operator, PodSpec, Requirement, Str},
};

pub struct NodeAffinity {
    selector: Vec<Arc<Requirement>>,
    /// The terms that can match at all. `None` if the pod requires no affinity.
    terms: Option<Vec<Vec<Arc<Requirement>>>>,
    /// Set if every term names its nodes, as a DaemonSet's pods do. The scheduler then looks at no other.
    pub named_nodes: Option<Vec<Str>>,
}

impl NodeAffinity {
    pub fn pre_filter(spec: &PodSpec) -> Self {
        let required = spec.affinity.node_affinity.required.as_ref().map(|required| &required.node_selector_terms);
        let compile = |term: &NodeSelectorTerm| {
            let can_match = !term.is_empty() && term.match_expressions.iter().all(Requirement::is_well_formed);
            can_match.then(|| term.match_fields.iter().chain(&term.match_expressions).cloned().map(Arc::new).collect())
        };
        Self {
            selector: spec.node_selector.iter().map(|(key, value)| Arc::new(Requirement::equals(key, value))).collect(),
            terms: required.map(|terms| terms.iter().filter_map(compile).collect()),
            named_nodes: required.and_then(|terms| named_nodes(terms)),
        }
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

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        if !self.matches(node) {
            let first_term = self.terms.iter().flatten().take(1).flatten();
            let unmet = self.selector.iter().chain(first_term).find(|wanted| !Self::meets(node, wanted));
            let evidence = unmet.map(|wanted| (Arc::clone(wanted), Self::value_on(node, wanted).cloned()));
            blockers.push(Blocker::Selector(evidence));
        }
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

//! What would keep the pod off one more node of each kind.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashSet, quality::FixedState};
use itertools::Itertools;

use crate::{
    cluster::platforms,
    diagnosis::{
        context::AnalysisContext,
        filter_results::{NodeResult, cause_of},
    },
    k8s::{HOSTNAME_LABEL, ZONE_LABEL},
    scheduler::Blocker,
};

/// How many kinds of node are tried as the model for a new one.
const MAX_KINDS: usize = 256;

pub struct TemplateNode {
    pub position: usize,
    pub blocker: Option<Blocker>,
}

/// Tries a new node like the closest of each kind: by pool, size, zone and the domains that the pod's rules count in.
pub fn template_nodes(cx: &AnalysisContext<'_>) -> Vec<TemplateNode> {
    let (spec, nodes) = (&cx.pod.spec, &cx.cluster.nodes);
    let terms = spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);
    let keys = terms
        .map(|term| term.topology_key.as_str())
        .chain(spec.topology_spread_constraints.iter().map(|each| each.topology_key.as_str()));
    let keys = keys.chain([ZONE_LABEL]).unique().filter(|key| *key != HOSTNAME_LABEL);
    let domains: Vec<_> = keys.take(8).map(|key| nodes.domains(&key.into())).collect();

    let mut seen = HashSet::default();
    let is_new_kind = |row: &&NodeResult| {
        let mut kind = FixedState::default().build_hasher();
        (row.node_type, row.reasons, row.is_too_large).hash(&mut kind);
        domains.iter().for_each(|each| each.at(row.position).hash(&mut kind));
        seen.insert(kind.finish())
    };
    let kinds = cx.results.rows.iter().filter(is_new_kind).take(MAX_KINDS).map(|row| cx.results.node(row));
    let kinds = kinds.filter(|node| !platforms::is_virtual(&node.object));
    let hardest = |node| cx.filters.blockers_on(&node).into_iter().max_by_key(cause_of);
    kinds.map(|node| TemplateNode { position: node.position(), blocker: hardest(node.template_node()) }).collect()
}

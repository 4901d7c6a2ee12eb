//! What would keep the pod off one more node of each kind.

use foldhash::HashSet;
use itertools::Itertools;

use crate::{
    cluster::{NodeInfo, platforms},
    diagnosis::{
        context::AnalysisContext,
        filter_results::{NodeResult, cause_of},
        scheduler_message::Reported,
    },
    limits::NODE_KINDS,
    scheduler::Blocker,
};

pub struct TemplateNode<'a> {
    pub like: &'a NodeInfo,
    /// The hardest.
    pub blocker: Option<Blocker>,
    /// All of them as an autoscaler would report them, in the order of the filters.
    pub reasons: Vec<Reported>,
}

/// Tries a new node like the closest of each kind.
pub fn template_nodes<'a>(cx: &AnalysisContext<'a>) -> Vec<TemplateNode<'a>> {
    let kinds = cx.cluster.node_kinds(&[cx.pod]);
    let mut seen = HashSet::default();
    // The DaemonSets of two nodes can differ, and with them the room and the ports that a copy would have.
    let kind = |row: &NodeResult| (kinds.of(row.position, row.machine_type), row.reasons, row.is_too_large);
    let closest = cx.results.rows.iter().filter(|row| seen.insert(kind(row)));
    let nodes = closest.take(NODE_KINDS).map(|row| cx.results.node(row));
    let tried = |like: &'a NodeInfo| {
        let blockers = cx.filters.blockers_on(&like.template_node());
        let reasons = blockers.iter().map(Reported::of).dedup().collect();
        TemplateNode { like, blocker: blockers.into_iter().max_by_key(cause_of), reasons }
    };
    nodes.filter(|node| !platforms::is_virtual(&node.object)).map(tried).collect()
}

//! From the filters' matrix to an answer. Pure: no client, no clock, no `async`.
//!
//! An [`Analysis`] holds the costly part, and serves every pod of one [`PodSignature`]. A [`Verdict`] adds what is known of
//! one pod: its age, and what the scheduler and the autoscalers said about it. Both are typed evidence; a [`Report`]
//! puts them into words.

mod autoscalers;
mod cause;
mod filter_results;
mod finding;
mod remedies;
mod report;
mod rules;
mod scheduler_message;
pub mod similar;
mod verdict;
pub mod wording;

use jiff::Timestamp;

use self::{
    autoscalers::ScaleUpOptions,
    filter_results::{FilterResults, Overview},
    finding::{Finding, RuledOut},
    remedies::Remedy,
};
pub use self::{
    report::Report,
    verdict::{State, Verdict},
    wording::Audience,
};
use crate::{
    api::Cause,
    cluster::{Cluster, NodeInfo, Resources},
    k8s::Pod,
    scheduler::{Blocker, Filters},
};

const NODES_SHOWN: usize = 10;

#[derive(Debug)]
pub struct Analysis {
    /// `None` if the pod fits somewhere, which leaves the cause to the verdict.
    cause: Cause,
    /// The finding that states the cause.
    lead: Finding,
    findings: Vec<Finding>,
    ruled_out: Vec<RuledOut>,
    requests: Resources,
    overview: Overview,
    /// What is under way that will place the pod, other than a scale-up.
    relief: Option<Finding>,
    /// Whether it waits for something that may yet act: a gate's owner or a provisioner.
    awaits_others: bool,
    scale_up: ScaleUpOptions,
    remedies: Vec<Remedy>,
    /// Whether the real scheduler can be expected to follow podfit's model for this pod.
    is_provable: bool,
    lists_all_nodes: bool,
}

/// What the parts of an analysis share.
struct AnalysisContext<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    filters: &'a Filters<'a>,
    results: &'a FilterResults<'a>,
    now: Timestamp,
    /// The closest node, and what blocks it apart from what blocks every node.
    closest: Option<&'a NodeInfo>,
    blockers: Vec<Blocker>,
}

impl Analysis {
    pub fn of(cluster: &Cluster, pod: &Pod, now: Timestamp, all_nodes: bool) -> Self {
        let mut admitted = pod.is_hypothetical().then(|| pod.clone());
        let refusal = admitted.as_mut().and_then(|pod| cluster.admit_new(pod).err());
        let pod = admitted.as_ref().unwrap_or(pod);

        let filters = Filters::pre_filter(cluster, pod);
        let results = FilterResults::of(&filters);
        let closest = results.nodes().next();
        let blockers = closest.map(|node| filters.blockers_on(node).split_off(filters.rejections.len()));
        let cx = AnalysisContext {
            cluster,
            pod,
            filters: &filters,
            results: &results,
            now,
            closest,
            blockers: blockers.unwrap_or_default(),
        };

        let (cause, lead) = cause::choose(&cx, refusal);
        let scale_up = ScaleUpOptions::of(&cx, cause);
        let findings = rules::follow(&cx, cause, &scale_up);
        let remedies = remedies::find(&cx, cause, &lead, &findings, &scale_up);
        Self {
            ruled_out: rules::ruled_out(&cx, cause),
            requests: filters.requests().clone(),
            overview: results.overview(&filters, if all_nodes { usize::MAX } else { NODES_SHOWN }),
            relief: rules::relief(&cx, cause, &lead),
            awaits_others: rules::awaits_others(&lead, &findings),
            is_provable: cause != Cause::Undetermined && !results.has_aborting_node(),
            lists_all_nodes: all_nodes,
            cause,
            lead,
            findings,
            scale_up,
            remedies,
        }
    }
}

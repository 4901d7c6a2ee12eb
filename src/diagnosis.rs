//! From the filters' matrix to an answer. Pure: no client, no clock, no `async`.
//!
//! An [`Analysis`] holds the costly part, and serves every pod of one [`Shape`]. A [`Verdict`] adds what is known of
//! one pod: its age, and what the scheduler and the autoscalers said about it. Both are typed evidence; a [`Report`]
//! puts them into words.

mod autoscaler;
mod cause;
mod finding;
mod remedies;
mod report;
mod scheduler_message;
mod shape;
pub mod similar;
mod survey;
mod trail;
mod verdict;
pub mod wording;

use jiff::Timestamp;

use self::{
    autoscaler::Prospects,
    finding::{Finding, RuledOut},
    remedies::Remedy,
    survey::{Overview, Survey},
};
pub use self::{
    report::Report,
    shape::Shape,
    verdict::{State, Verdict},
    wording::Audience,
};
use crate::{
    api::Cause,
    cluster::{Cluster, Resources, Site},
    filters::{Blocker, Filters},
    objects::Pod,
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
    prospects: Prospects,
    remedies: Vec<Remedy>,
    /// Whether the real scheduler can be expected to follow podfit's model for this pod.
    is_provable: bool,
    lists_all_nodes: bool,
}

/// What the parts of an analysis share.
struct Case<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    filters: &'a Filters<'a>,
    survey: &'a Survey<'a>,
    now: Timestamp,
    /// The closest node, and what blocks it apart from what blocks every node.
    closest: Option<&'a Site>,
    blockers: Vec<Blocker>,
}

impl Analysis {
    pub fn of(cluster: &Cluster, pod: &Pod, now: Timestamp, all_nodes: bool) -> Self {
        let mut admitted = pod.is_hypothetical().then(|| pod.clone());
        let refusal = admitted.as_mut().and_then(|pod| cluster.admit(pod).err());
        let pod = admitted.as_ref().unwrap_or(pod);

        let filters = Filters::prepare(cluster, pod);
        let survey = Survey::of(&filters);
        let closest = survey.sites().next();
        let blockers = closest.map(|site| filters.blockers_on(site).split_off(filters.rejections.len()));
        let case = Case {
            cluster,
            pod,
            filters: &filters,
            survey: &survey,
            now,
            closest,
            blockers: blockers.unwrap_or_default(),
        };

        let (cause, lead) = cause::choose(&case, refusal);
        let prospects = Prospects::of(&case, cause);
        let findings = trail::follow(&case, cause, &prospects);
        let remedies = remedies::find(&case, cause, &lead, &findings, &prospects);
        Self {
            ruled_out: trail::ruled_out(&case, cause),
            requests: filters.requests().clone(),
            overview: survey.overview(&filters, if all_nodes { usize::MAX } else { NODES_SHOWN }),
            relief: trail::relief(&case, cause, &lead),
            awaits_others: trail::awaits_others(&lead, &findings),
            is_provable: cause != Cause::Undetermined && !survey.has_aborting_node(),
            lists_all_nodes: all_nodes,
            cause,
            lead,
            findings,
            prospects,
            remedies,
        }
    }
}

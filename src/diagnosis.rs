//! From the filters' matrix to an answer. Pure: no client, no clock, no `async`.
//!
//! An [`Analysis`] holds the costly part, and serves every pod of one [`PodSignature`]. A [`Verdict`] adds what is known of
//! one pod: its age, and what the scheduler and the autoscalers said about it. A [`Report`] tells both to
//! one audience.

mod agents;
mod analyses;
mod autoscalers;
mod cause;
mod context;
mod filter_results;
mod finding;
mod forecast;
mod remedies;
mod repair;
mod report;
mod rule;
mod ruled_out;
mod rules;
mod scheduler_message;
pub mod similar;
mod suggestion;
mod summary;
mod sums;
mod template;
#[cfg(test)]
mod tests;
mod tolerations;
mod verdict;
mod verdicts;
mod volume_places;
pub mod wording;

use std::sync::Arc;

use jiff::Timestamp;

pub use self::{
    analyses::Analyses,
    autoscalers::{groups_at_zero, is_autoscaler_down, limit_on, node_offers},
    remedies::{Manager, PlanOptions, Printer, Proofs},
    report::Report,
    verdict::{State, Verdict},
    verdicts::{Judged, Verdicts},
    volume_places::local_volume_of,
};
use self::{
    autoscalers::ScaleUpOptions,
    context::AnalysisContext,
    filter_results::{FilterResults, Overview},
    finding::{Finding, Findings},
    remedies::Found,
    rule::RuleContext,
    sums::Sum,
};
pub use crate::text::Audience;
use crate::{
    api::{Action, Cause},
    cluster::{Cluster, Resources},
    k8s::Pod,
    scheduler::Filters,
    simulation::Operation,
};

const NODES_SHOWN: usize = 10;

#[derive(Debug)]
pub struct Analysis {
    /// `Cause::None` if the pod fits somewhere, which leaves the cause to the verdict.
    cause: Cause,
    findings: Findings,
    ruled_out: Vec<Finding>,
    requests: Resources,
    /// On the closest node.
    sums: Vec<Sum>,
    overview: Overview,
    scale_up: ScaleUpOptions,
    found: Arc<Found>,
    /// Whether the real scheduler can be expected to follow podfit's model for this pod.
    is_provable: bool,
    lists_all_nodes: bool,
}

impl Analysis {
    pub fn of(cluster: &Cluster, pod: &Pod, now: Timestamp, all_nodes: bool) -> Self {
        Self::sharing(cluster, pod, now, all_nodes, &mut Proofs::default())
    }

    /// Reuses the remedies found for a like pod of the same workload.
    pub fn sharing(cluster: &Cluster, pod: &Pod, now: Timestamp, all_nodes: bool, proofs: &mut Proofs) -> Self {
        Self::with(cluster, pod, now, all_nodes, |cx, cause, findings| remedies::find(cx, cause, findings, proofs))
    }

    /// Has no remedies, which a plan finds for all workloads together.
    pub fn for_plan(cluster: &Cluster, pod: &Pod, now: Timestamp, may_move: bool) -> (Self, PlanOptions) {
        let mut options = PlanOptions::default();
        let analysis = Self::with(cluster, pod, now, false, |cx, cause, findings| {
            options = PlanOptions::of(cx, cause, findings, may_move);
            Arc::default()
        });
        (analysis, options)
    }

    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The operations of the remedies that were simulated, with the action of each.
    pub fn operations(&self) -> impl Iterator<Item = (Action, &[Operation])> {
        self.found.remedies.iter().map(|remedy| (remedy.action, remedy.operations.as_slice()))
    }

    fn with(
        cluster: &Cluster,
        pod: &Pod,
        now: Timestamp,
        all_nodes: bool,
        search: impl FnOnce(&AnalysisContext<'_>, Cause, &Findings) -> Arc<Found>,
    ) -> Self {
        let mut admitted = pod.is_hypothetical().then(|| pod.clone());
        let refusal = admitted.as_mut().and_then(|pod| cluster.admit_new(pod).err());
        let pod = admitted.as_ref().unwrap_or(pod);

        let filters = Filters::pre_filter(cluster, pod);
        let results = FilterResults::of(&filters);
        let cx = AnalysisContext::new(&filters, &results, now);

        let (cause, basis) = cause::choose(&cx, refusal);
        let scale_up = ScaleUpOptions::of(&cx, cause);
        let decided = RuleContext { analysis: &cx, cause, basis, scale_up: &scale_up };
        let findings = rules::run(rules::RULES, &decided);
        Self {
            found: search(&cx, cause, &findings),
            ruled_out: rules::run(&[ruled_out::RULED_OUT], &decided).all,
            requests: filters.requests().clone(),
            sums: cx.closest.map(|node| Sum::all(filters.requests(), node)).unwrap_or_default(),
            overview: results.overview(&filters, if all_nodes { usize::MAX } else { NODES_SHOWN }),
            is_provable: cause != Cause::Undetermined && !results.has_aborting_node(),
            lists_all_nodes: all_nodes,
            cause,
            findings,
            scale_up,
        }
    }
}

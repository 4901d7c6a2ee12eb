//! The stage `Scheduling`: what a `SchedulingDiagnosis` says of each pod, told once for each cause.

mod flavor;
mod incident;
mod reports;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub use self::reports::{AUTOSCALER_SAYS, SCHEDULER_SAYS};
use super::{BlockedPods, Recorder, context::Context, progress, rules_about};
use crate::{
    api::{Action, Cause, NodeSet, Stage, WorkloadCause},
    diagnosis::{Judged, Report, Verdicts},
    k8s::{Pod, Str},
    scheduler::PodSignature,
    text::{Audience, counted, text},
};

/// Each pod of a DaemonSet or a StatefulSet can have a signature of its own.
const MAX_ANALYSES: usize = 32;

/// They add what only the workload shows to the answer for its pod.
pub const RULES: &[Rule] = &[flavor::RULE, incident::RULE, reports::RULE];

/// The oldest of the pods with one cause.
pub struct Unscheduled<'a> {
    cx: &'a Context<'a>,
    pod: &'a Pod,
    report: Report<'a>,
    /// Not redacted.
    node_sets: Vec<NodeSet>,
}

rules_about!(Unscheduled);

/// `queued` names the pods that a queue has not let through.
pub fn blocked_pods(cx: &Context<'_>, queued: &HashSet<Str>) -> Vec<BlockedPods> {
    let mut pods: Vec<&Pod> =
        cx.members.waiting.iter().copied().filter(|pod| !queued.contains(&pod.metadata.name)).collect();
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
    if !pods.is_empty() && progress::leaving_pods(cx) > 0 {
        let successors = progress::successors(cx.cluster, &pods, cx.now, cx.workloads.settle);
        pods.retain(|pod| !successors.contains(&pod.metadata.key()));
    }
    pods.retain(|pod| cx.has_settled(pod.metadata.creation_timestamp) || pod.refusal().is_some());
    let mut analyses = HashMap::default();
    let verdicts = Verdicts::of(cx.cluster, cx.now, &pods, |pod| {
        let signature = PodSignature::of(cx.cluster, pod);
        if analyses.len() == MAX_ANALYSES && !analyses.contains_key(&signature) {
            return None;
        }
        let analysis = analyses.entry(signature).or_insert_with(|| (cx.request.analyse)(pod));
        let is_settling = cx.workloads.settling.contains(&pod.metadata.key());
        Some((Arc::clone(analysis), !is_settling && cx.has_settled(pod.metadata.creation_timestamp)))
    });
    let with_cause = verdicts.pods.iter().filter(|judged| judged.cause() != Cause::None);
    let oldest = with_cause.unique_by(|judged| judged.cause()).sorted_by_key(|judged| judged.cause());
    let mut blocked: Vec<_> = oldest.map(|judged| explain(cx, judged, verdicts.affected_by(judged.cause()))).collect();
    if let Some(last) = blocked.last_mut() {
        last.facts.other_pods = pods.len() - verdicts.pods.len();
    }
    blocked
}

/// The pods with one cause, by the evidence for the oldest.
fn explain(cx: &Context<'_>, oldest: &Judged, pods: usize) -> BlockedPods {
    let (state, report) = (oldest.verdict.state, oldest.report(cx.cluster, cx.request.audience));
    let (headline, summary, found) = report.conclusion();
    let is_proved = found.advice().any(|advice| advice.action == Action::AddNode && advice.details.verified);
    let mut out = Recorder::at(Stage::Scheduling, cx.namespace);
    (out.found.all, out.found.remedies) = (found.all, found.remedies);
    out.pods(pods, oldest.pod.metadata.creation_timestamp)
        .cause(WorkloadCause::Pod(state.cause), summary)
        .headline(headline)
        .outlook(state.outlook)
        .secondary_if(state.cause == Cause::Undetermined);
    if is_proved
        && pods > 1
        && state.cause == Cause::NodesFull
        && let Some(nodes) = report.new_nodes()
    {
        out.better_headline(text!(cx.f, "{} pods need {}", pods, counted(nodes, "more node")));
    }
    let node_sets = oldest.report(cx.cluster, Audience::Operator).node_sets();
    out.run(RULES, &Unscheduled { cx, pod: oldest.pod, report, node_sets });
    out.finish()
}

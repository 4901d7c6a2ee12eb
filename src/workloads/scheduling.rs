//! The stage `Scheduling`: what a `SchedulingDiagnosis` says of each pod, told once for each cause.

mod flavor;
mod incident;

use std::{
    collections::{BTreeMap, hash_map::Entry},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::{BlockedPods, Recorder, context::Context, rules_about};
use crate::{
    api::{Action, Cause, NodeSet, Stage, WorkloadCause},
    diagnosis::{Analysis, Report, Verdict},
    k8s::{Pod, Str},
    scheduler::PodSignature,
    text::{Audience, counted, text},
};

/// Each pod of a DaemonSet or a StatefulSet can have a signature of its own.
const MAX_ANALYSES: usize = 32;

/// They add what only the workload shows to the answer for its pod.
pub const RULES: &[Rule] = &[flavor::RULE, incident::RULE];

/// The oldest of the pods with one cause.
pub struct Unscheduled<'a> {
    cx: &'a Context<'a>,
    pod: &'a Pod,
    /// Not redacted.
    node_sets: Vec<NodeSet>,
}

rules_about!(Unscheduled);

/// The pods with one cause, and the evidence for the oldest.
struct Group<'a> {
    pod: &'a Pod,
    analysis: Arc<Analysis>,
    verdict: Verdict,
    pods: usize,
}

/// `queued` names the pods that a queue has not let through.
pub fn blocked_pods(cx: &Context<'_>, queued: &HashSet<Str>) -> Vec<BlockedPods> {
    let mut pods: Vec<&Pod> =
        cx.members.waiting.iter().copied().filter(|pod| !queued.contains(&pod.metadata.name)).collect();
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
    let (mut analyses, mut groups, mut unexplained) = (HashMap::default(), BTreeMap::<Cause, Group<'_>>::new(), 0);
    for pod in pods {
        let has_settled = cx.has_settled(pod.metadata.creation_timestamp);
        if !has_settled && pod.refusal().is_none() {
            continue;
        }
        let has_room = analyses.len() < MAX_ANALYSES;
        let analysis: &Arc<Analysis> = match analyses.entry(PodSignature::of(cx.cluster, pod)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) if has_room => new.insert((cx.request.analyse)(pod)),
            Entry::Vacant(_) => {
                unexplained += 1;
                continue;
            }
        };
        let verdict = analysis.verdict(cx.cluster, pod, cx.now, has_settled);
        let cause = verdict.state.cause;
        if cause != Cause::None {
            groups.entry(cause).or_insert(Group { pod, analysis: Arc::clone(analysis), verdict, pods: 0 }).pods += 1;
        }
    }
    let mut blocked: Vec<_> = groups.into_values().map(|group| group.blocked(cx)).collect();
    if let Some(last) = blocked.last_mut() {
        last.facts.other_pods = unexplained;
    }
    blocked
}

impl Group<'_> {
    fn report<'r>(&'r self, cx: &Context<'r>, audience: Audience) -> Report<'r> {
        Report { cluster: cx.cluster, pod: self.pod, analysis: &self.analysis, verdict: &self.verdict, audience }
    }

    fn blocked(self, cx: &Context<'_>) -> BlockedPods {
        let (state, report) = (self.verdict.state, self.report(cx, cx.request.audience));
        let (headline, summary, found) = report.conclusion();
        let is_proved = found.advice().any(|advice| advice.action == Action::AddNode && advice.details.verified);
        let mut out = Recorder::at(Stage::Scheduling, cx.namespace);
        (out.found.all, out.found.remedies) = (found.all, found.remedies);
        out.pods(self.pods, self.pod.metadata.creation_timestamp)
            .cause(WorkloadCause::Pod(state.cause), summary)
            .headline(headline)
            .outlook(state.outlook)
            .secondary_if(state.cause == Cause::Undetermined);
        if let Some(nodes) =
            report.new_nodes().filter(|_| is_proved && self.pods > 1 && state.cause == Cause::NodesFull)
        {
            out.better_headline(text!(cx.f, "{} pods need {}", self.pods, counted(nodes, "more node")));
        }
        out.run(RULES, &Unscheduled { cx, pod: self.pod, node_sets: self.report(cx, Audience::Operator).node_sets() });
        out.finish()
    }
}

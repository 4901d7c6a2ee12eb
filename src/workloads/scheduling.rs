//! The stage `Scheduling`: what a `SchedulingDiagnosis` says of each pod, told once for each cause.

mod flavor;
mod incident;

use std::{
    collections::{BTreeMap, hash_map::Entry},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::{
    context::Context,
    hold::{Explanation, Hold},
};
use crate::{
    api::{Action, Cause, Stage, Status, WorkloadCause},
    diagnosis::{Analysis, Report, Verdict},
    k8s::{Pod, Str},
    scheduler::PodSignature,
    text::{Audience, Text, counted, own, text},
};

/// Each pod of a DaemonSet or a StatefulSet can have a signature of its own.
const MAX_ANALYSES: usize = 32;

/// The pods with one cause, and the evidence for the oldest.
struct Group<'a> {
    pod: &'a Pod,
    analysis: Arc<Analysis>,
    verdict: Verdict,
    pods: usize,
}

/// `queued` names the pods that a queue has not let through.
pub fn holds(cx: &Context<'_>, queued: &HashSet<Str>) -> Vec<Hold> {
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
    let mut holds: Vec<_> = groups.into_values().map(|group| group.hold(cx)).collect();
    if let Some(last) = holds.last_mut() {
        last.other_pods = unexplained;
    }
    holds
}

impl Group<'_> {
    fn report<'r>(&'r self, cx: &Context<'r>, audience: Audience) -> Report<'r> {
        Report { cluster: cx.cluster, pod: self.pod, analysis: &self.analysis, verdict: &self.verdict, audience }
    }

    fn hold(self, cx: &Context<'_>) -> Hold {
        let (state, status) = (self.verdict.state, self.report(cx, cx.request.audience).conclusion());
        let unredacted = self.report(cx, Audience::Operator).node_sets();
        let by_nodes = self.nodes_needed(cx, &status);
        let why = Explanation {
            headlines: by_nodes.into_iter().chain(Some(own(&status.headline)).filter(|it| !it.is_empty())).collect(),
            findings: status.findings,
            remedies: status.remedies,
            ..Explanation::new(WorkloadCause::Pod(state.cause), own(&status.summary)).outlook(state.outlook)
        };
        let why = incident::add(cx, flavor::add(cx, why, self.pod), self.pod, &unredacted);
        why.secondary_if(state.cause == Cause::Undetermined).at(
            Stage::Scheduling,
            self.pods,
            self.pod.metadata.creation_timestamp,
        )
    }

    /// `18 pods need 5 more nodes`, where that is proved.
    fn nodes_needed(&self, cx: &Context<'_>, status: &Status) -> Option<Text> {
        let adding =
            status.remedies.iter().find(|remedy| remedy.verified && remedy.action == Action::AddNode.to_string())?;
        let is_whole = adding.places.is_some_and(|places| places >= self.pods as i64)
            && adding.steps.iter().all(|step| step.op == "CloneNode");
        let nodes: i64 = adding.steps.iter().map(|step| step.count.unwrap_or(1)).sum();
        let is_telling = is_whole && self.pods > 1 && self.verdict.state.cause == Cause::NodesFull;
        is_telling.then(|| text!(cx.f, "{} pods need {}", self.pods, counted(nodes, "more node")))
    }
}

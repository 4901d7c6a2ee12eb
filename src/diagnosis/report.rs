//! A verdict as a `SchedulingDiagnosis`, and as the note of an event.

mod nodes;
mod remedies;
mod size;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{Analysis, Verdict, finding::Finding, summary::Summary};
use crate::{
    api::{
        AutoscalerState, AutoscalerView, CAUSE_LABEL, FunnelStep, NodeCounts, NodeSet, PodRef, SchedulerView,
        SchedulingDiagnosis, Status, Subject, WorkloadRef,
    },
    cluster::Cluster,
    findings::{Advice, Findings},
    k8s::Pod,
    text::{Audience, Formatter, Text, own},
};

pub struct Report<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    pub analysis: &'a Analysis,
    pub verdict: &'a Verdict,
    pub audience: Audience,
}

impl Report<'_> {
    /// `transition` is when the cause or the outlook last changed.
    pub fn diagnosis(&self, affected_pods: usize, transition: Timestamp) -> SchedulingDiagnosis {
        let meta = &self.pod.metadata;
        let workload_ref = self.cluster.owners_of(self.pod).last().map(WorkloadRef::from);
        let pod_ref = PodRef { name: meta.name.to_string(), uid: meta.uid.to_string() };
        let mut status = Status {
            pending_since: meta.creation_timestamp.map(Time),
            last_transition_time: Some(Time(transition)),
            affected_pods: affected_pods as i64,
            ..self.status()
        };
        if !self.analysis.lists_all_nodes {
            size::bound(&mut status);
        }
        let mut diagnosis = SchedulingDiagnosis::new(&meta.name, Subject { pod_ref, workload_ref });
        diagnosis.metadata.namespace = Some(meta.namespace.to_string());
        diagnosis.metadata.labels = Some([(CAUSE_LABEL.to_owned(), status.cause.clone())].into());
        diagnosis.status = Some(status);
        diagnosis
    }

    /// `sibling` is the pod whose diagnosis stands for this one, which has none.
    pub fn event_note(&self, sibling: Option<&str>) -> String {
        let formatter = self.formatter();
        let remedy = self.ranked_remedies().first().map(|best| self.description(&formatter, *best));
        Summary::of(&formatter, self.analysis, self.verdict, self.new_nodes()).event_note(&formatter, remedy, sibling)
    }

    /// What a workload's diagnosis repeats: the headline, the summary, the other findings and the remedies.
    pub fn conclusion(&self) -> (Text, Text, Findings<()>) {
        let f = self.formatter();
        let summary = Summary::of(&f, self.analysis, self.verdict, self.new_nodes());
        let all = summary.findings.iter().map(|finding| Finding::new(finding.code, finding.message.clone())).collect();
        let remedies = self.ranked_remedies().into_iter().map(|remedy| {
            let details = self.remedy(&f, remedy);
            let advice = Advice::new(remedy.action(), own(&details.description)).cost(own(&details.cost));
            Advice { details, ..advice }
        });
        (summary.headline, summary.text, Findings { all, remedies: remedies.collect(), facts: () })
    }

    pub fn scheduler_message(&self) -> Option<Text> {
        self.formatter().verbatim(&self.verdict.attempt.as_ref()?.text)
    }

    /// `None` if there is no autoscaler.
    pub fn autoscaler_position(&self) -> Option<Text> {
        let is_detected = self.verdict.state.autoscaler != AutoscalerState::NotDetected;
        is_detected.then(|| self.verdict.forecast.position.to(&self.formatter()).clone())
    }

    pub fn node_sets(&self) -> Vec<NodeSet> {
        nodes::sets(&self.formatter(), &self.analysis.overview.sets)
    }

    fn formatter(&self) -> Formatter<'_> {
        Formatter::for_pod(self.pod, self.audience)
    }

    fn status(&self) -> Status {
        let formatter = self.formatter();
        let analysis = self.analysis;
        let verdict = self.verdict;
        let overview = &self.analysis.overview;
        let requests = analysis.requests.iter().filter(|(resource, _)| !resource.is_pod_slots());
        let summary = Summary::of(&formatter, analysis, verdict, self.new_nodes());
        let mut truncated = Vec::new();
        if overview.closest.len() < overview.total {
            truncated.push("nodes".to_owned());
        }
        if analysis.found.is_cut_short {
            truncated.push("remedies".to_owned());
        }
        Status {
            answer: self.event_note(None),
            cause: verdict.state.cause.to_string(),
            outlook: verdict.state.outlook.to_string(),
            requests: requests
                .map(|(resource, amount)| (resource.name().to_owned(), resource.quantity(amount).to_string()))
                .collect(),
            node_counts: Some(NodeCounts {
                total: overview.total as i64,
                eligible: overview.eligible as i64,
                fitting: overview.fitting as i64,
            }),
            funnel: overview
                .funnel
                .iter()
                .map(|(cause, left)| FunnelStep { code: cause.to_string(), remaining: *left as i64 })
                .collect(),
            ruled_out: analysis.ruled_out.iter().map(|finding| finding.to(&formatter)).collect(),
            nodes: overview.closest.iter().map(|view| nodes::verdict(&formatter, view)).collect(),
            node_sets: self.node_sets(),
            truncated,
            scheduler: Some(SchedulerView {
                name: self.pod.spec.scheduler().to_owned(),
                agreement: verdict.agreement.to_string(),
                message: self.scheduler_message().unwrap_or_default().into(),
            }),
            autoscaler: Some(AutoscalerView {
                provider: verdict.forecast.provider.to_owned(),
                state: verdict.state.autoscaler.to_string(),
                message: verdict.forecast.position.to(&formatter).to_string(),
            }),
            headline: summary.headline.into(),
            summary: summary.text.into(),
            findings: summary.findings.into_iter().map(|finding| finding.to(&formatter)).collect(),
            remedies: self.ranked_remedies().into_iter().map(|remedy| self.remedy(&formatter, remedy)).collect(),
            ..Status::default()
        }
    }
}

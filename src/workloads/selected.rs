//! What one `podfit status` asks for.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Context, Members, Request, Workloads,
    controller_reports::{gave_up_at, is_recent_failure, is_superseded},
    counts::Counts,
    creation,
    pressure::Pressure,
    queue, report,
};
use crate::{
    api::{WorkloadDiagnosis, WorkloadRef},
    cluster::{Owner, WorkloadId},
    diagnosis::{Analyses, Analysis},
    explainer::{Selection, Subject},
    k8s::{Key, Kind, Pod},
    text::{Audience, Formatter, Text, clock, public, text},
};

pub struct Overview {
    /// By namespace and name.
    pub diagnoses: Vec<WorkloadDiagnosis>,
    /// The workloads that are short of ready pods, and within their grace.
    pub starting: Vec<StillStarting>,
    /// How many workloads have ready pods, and how many such pods there are.
    pub serving: (usize, usize),
    /// What no diagnosis tells of: nodes under pressure, and Jobs that have just failed.
    pub remarks: Vec<Text>,
}

pub struct StillStarting {
    pub workload: Owner,
    pub ready: usize,
    pub wanted: usize,
}

impl Workloads<'_> {
    pub fn overview(&self, selection: &Selection, audience: Audience) -> Overview {
        let cluster = self.cluster;
        let mut analyses = Analyses::new(cluster, self.now, false);
        let mut analyse = |pod: &Pod| analyses.of(pod);
        let (mut diagnoses, mut starting, mut incidents) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (id, members) in self.members.iter().filter(|(_, members)| self.is_selected(selection, members)) {
            let outcome = self.diagnose(id, audience, &mut analyse);
            incidents.extend(outcome.incident);
            match outcome.diagnosis {
                Some(diagnosis) => diagnoses.push(diagnosis),
                None => starting.extend(self.still_starting(id, members)),
            }
        }
        if diagnoses.is_empty()
            && let Some(subject) = &selection.subject
        {
            for kind in [Kind::Job, Kind::CronJob] {
                let all = cluster.workloads_of_kind(kind).map(|each| Owner::of_kind(kind, each.metadata.key()));
                let named = all.filter(|each| subject.is(each) && selection.covers(&each.key.namespace));
                diagnoses.extend(named.filter_map(|owner| self.suspended(&owner, audience)));
            }
        }
        diagnoses.sort_by_cached_key(|each| (each.metadata.namespace.clone(), each.metadata.name.clone()));

        let f = Formatter::new("", Audience::Operator);
        let mut remarks = self.failed_jobs(selection, &diagnoses);
        if selection.namespace.is_none() && selection.subject.is_none() && audience == Audience::Operator {
            let untold = Pressure::all(cluster).into_iter().filter(|it| !incidents.contains(&it.incident(&f).id()));
            remarks.extend(untold.map(|it| it.state(&f)));
        }
        Overview { diagnoses, starting, serving: self.serving(selection), remarks }
    }

    /// A Job that has failed wants no pod, so it lacks none. But it must not pass for well.
    fn failed_jobs(&self, selection: &Selection, diagnoses: &[WorkloadDiagnosis]) -> Vec<Text> {
        let (cluster, f) = (self.cluster, Formatter::new("", Audience::Operator));
        let mut remarks = Vec::new();
        for job in cluster.workloads_of_kind(Kind::Job) {
            let (meta, owner) = (&job.metadata, Owner::of_kind(Kind::Job, job.metadata.key()));
            let Some(end) = gave_up_at(job).filter(|_| is_recent_failure(job, self.now)) else { continue };
            let top = meta.controller().map_or(owner.clone(), |above| Owner::of_reference(&meta.namespace, above));
            let is_selected = selection.covers(&meta.namespace)
                && selection.subject.as_ref().is_none_or(|subject| subject.is(&owner) || subject.is(&top))
                && selection.labels.matches(&meta.labels);
            let is_about_it = |diagnosis: &WorkloadDiagnosis| {
                diagnosis.spec.workload_ref == WorkloadRef::from(&top)
                    && diagnosis.metadata.namespace.as_deref() == Some(&meta.namespace)
            };
            if is_selected && !diagnoses.iter().any(is_about_it) && !is_superseded(cluster, job, self.now) {
                let reason = job.condition("Failed").map(|failed| text!(f, " ({})", public(&failed.reason)));
                remarks.push(text!(f, "{} failed at {}{}.", f.owner(&owner), clock(end), reason));
            }
        }
        remarks
    }

    /// The diagnoses of the stages before scheduling, for `explain`.
    pub fn not_created(&self, selection: &Selection, audience: Audience) -> Vec<WorkloadDiagnosis> {
        let analyse = |pod: &Pod| Arc::new(Analysis::of(self.cluster, pod, self.now, false));
        let request = Request::new(audience, &analyse);
        let diagnose = |(id, members)| {
            let cx = Context::new(self, &request, id, members);
            let blocked = [queue::blocked_pods(&cx).0, creation::blocked_pods(&cx)].concat();
            report::diagnosis(&cx, blocked).filter(|_| !cx.waits_on_purpose())
        };
        self.members.iter().filter(|(_, members)| self.is_selected(selection, members)).filter_map(diagnose).collect()
    }

    fn is_selected(&self, selection: &Selection, members: &Members<'_>) -> bool {
        let (cluster, namespace) = (self.cluster, &members.subject.key.namespace);
        let is_named = |subject: &Subject| {
            let pod = cluster.placed.get(&Key::new(namespace, &subject.name)).filter(|_| subject.is_pod());
            pod.and_then(|pod| cluster.top_owner(&pod.shared)).as_ref() == Some(&members.subject)
                || members.objects(cluster).any(|each| subject.is(&each))
        };
        selection.covers(namespace)
            && selection.subject.as_ref().is_none_or(is_named)
            && (selection.labels.is_empty() || members.labels(cluster).any(|labels| selection.labels.matches(labels)))
    }

    fn still_starting(&self, id: &WorkloadId, members: &Members<'_>) -> Option<StillStarting> {
        let analyse = |pod: &Pod| Arc::new(Analysis::of(self.cluster, pod, self.now, false));
        let request = Request::new(Audience::Operator, &analyse);
        let cx = Context::new(self, &request, id, members);
        let Counts { ready, wanted, lacking, .. } = Counts::of(&cx);
        let is_queued = !(members.queued.is_empty() && members.unqueued.is_empty() && members.pod_groups.is_empty());
        let workload = members.subject.clone();
        ((lacking > 0 || is_queued) && !cx.waits_on_purpose()).then_some(StillStarting { workload, ready, wanted })
    }

    fn serving(&self, selection: &Selection) -> (usize, usize) {
        let cluster = self.cluster;
        let mut workloads = BTreeSet::new();
        let mut ready = 0;
        let namespaces = cluster.placed.namespaces().filter(|namespace| selection.covers(namespace));
        for (shared, pods) in namespaces.flat_map(|namespace| cluster.placed.replicas_in(namespace)) {
            let serving = pods.iter().filter(|pod| pod.is_ready && pod.deletion_timestamp.is_none());
            let count = serving.filter(|pod| selection.has_placed(cluster, &pod.name, shared)).count();
            if count > 0 {
                workloads.insert(cluster.workload_id_of_placed(shared));
            }
            ready += count;
        }
        (workloads.len(), ready)
    }
}

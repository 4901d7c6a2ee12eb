//! What one `podfit status` asks for.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Context, Members, Request, Workloads, counts::Counts, creation, pressure::Pressure, queue, remarks, report,
};
use crate::{
    api::WorkloadDiagnosis,
    cluster::{Owner, WorkloadId},
    diagnosis::{Analyses, Analysis},
    explainer::{Selection, Subject},
    k8s::{Key, Kind, Pod},
    text::{Audience, Formatter, Text},
};

pub struct Overview {
    /// By namespace and name.
    pub diagnoses: Vec<WorkloadDiagnosis>,
    /// The workloads that are short of ready pods, and within their grace.
    pub starting: Vec<StillStarting>,
    /// How many workloads have ready pods, and how many such pods there are.
    pub serving: (usize, usize),
    /// What no diagnosis tells of: nodes under pressure, and failures that no count shows.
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
        let mut remarks = remarks::about(cluster, selection, &diagnoses, self.now);
        if selection.namespace.is_none() && selection.subject.is_none() && audience == Audience::Operator {
            let untold = Pressure::all(cluster).into_iter().filter(|it| !incidents.contains(&it.incident(&f).id()));
            remarks.extend(untold.map(|it| it.state(&f)));
        }
        Overview { diagnoses, starting, serving: self.serving(selection), remarks }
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

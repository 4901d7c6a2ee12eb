//! One question put to a cluster at rest: which pods it is about, and all that there is to say about them. Pure.

mod label_selector;
mod remarks;
mod selection;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

pub use self::{
    label_selector::parse_selector,
    remarks::{Idleness, NodeState, Remark},
    selection::{NotFound, Selection, Subject},
};
use crate::{
    api::{Cause, SchedulingDiagnosis},
    cluster::{Cluster, EquivalenceClass},
    diagnosis::{Analyses, Analysis, Audience, Judged, Report, Verdicts},
    k8s::{Key, Pod},
};

/// More would only repeat these, and push the other answers off the screen.
const LIKE_JOBS_SHOWN: usize = 10;

/// How pods are diagnosed.
#[derive(Clone, Copy)]
pub struct Explainer {
    pub now: Timestamp,
    /// How old a pod that fits must be before the scheduler is blamed.
    pub settle: SignedDuration,
    pub audience: Audience,
    pub all_nodes: bool,
    /// Whether one pod stands for the like pods of its workload that have the same cause.
    pub replicas_once: bool,
}

impl Explainer {
    /// A diagnosis of each selected pod that is not scheduled, by namespace and name. With `replicas_once`, a few of many
    /// like Jobs stand for the others, which the remark names.
    pub fn diagnose(&self, cluster: &Cluster, selection: &Selection) -> (Vec<SchedulingDiagnosis>, Option<Remark>) {
        let mut times_shown = HashMap::default();
        let mut left_out = Vec::new();
        let is_shown = |judged: &Judged<'_>| {
            let times = times_shown.entry((Arc::as_ptr(&judged.analysis), judged.verdict.state)).or_insert(0);
            *times += 1;
            let is_left_out = self.replicas_once && *times > LIKE_JOBS_SHOWN;
            if is_left_out {
                left_out.push(cluster.workload_of(judged.pod).key);
            }
            !is_left_out
        };
        let diagnoses = self.diagnose_some(cluster, |pod| selection.has_waiting(cluster, pod), is_shown);
        (diagnoses, (!left_out.is_empty()).then_some(Remark::LikeJobs(left_out)))
    }

    pub fn diagnose_where(&self, cluster: &Cluster, is_selected: impl Fn(&Pod) -> bool) -> Vec<SchedulingDiagnosis> {
        self.diagnose_some(cluster, is_selected, |_| true)
    }

    fn diagnose_some(
        &self,
        cluster: &Cluster,
        is_selected: impl Fn(&Pod) -> bool,
        mut is_shown: impl FnMut(&Judged<'_>) -> bool,
    ) -> Vec<SchedulingDiagnosis> {
        let mut analyses = Analyses::new(cluster, self.now, self.all_nodes);
        let mut analyse = |pod: &Pod| Some((analyses.of(pod), self.has_settled(pod)));
        let workloads = cluster.waiting.values().map(Arc::as_ref).into_group_map_by(|pod| cluster.workload_id(pod));
        let mut diagnoses = Vec::new();
        // A pod's siblings are judged with it, to be counted.
        let selected = workloads.values().filter(|pods| pods.iter().any(|pod| is_selected(pod)));
        for pods in selected.sorted_by_key(|pods| pods[0].metadata.key()) {
            let verdicts = Verdicts::of(cluster, self.now, pods, &mut analyse);
            let mut shown = HashSet::default();
            for judged in verdicts.pods.iter().filter(|judged| is_selected(judged.pod)) {
                // What is said of one pod must be true of those that it stands for.
                let is_first = shown.insert((judged.cause(), EquivalenceClass::of(judged.pod)));
                if (is_first || !self.replicas_once) && is_shown(judged) {
                    diagnoses.push(verdicts.diagnosis(judged, self.audience));
                }
            }
        }
        diagnoses.sort_by_cached_key(|each| (each.metadata.namespace.clone(), each.metadata.name.clone()));
        diagnoses
    }

    /// The diagnosis of one pod, which need not be in the cluster.
    pub fn diagnose_pod(&self, cluster: &Cluster, pod: &Pod, affected_pods: usize) -> SchedulingDiagnosis {
        let analysis = Analysis::of(cluster, pod, self.now, self.all_nodes);
        let verdict = analysis.verdict(cluster, pod, self.now, self.has_settled(pod));
        Report { cluster, pod, analysis: &analysis, verdict: &verdict, audience: self.audience }
            .diagnosis(affected_pods, self.now)
    }

    fn has_settled(&self, pod: &Pod) -> bool {
        self.now.duration_since(pod.metadata.creation_timestamp.unwrap_or(self.now)) >= self.settle
    }
}

/// Whether its pod is blocked, and does not wait on purpose.
pub fn fails_gate(cluster: &Cluster, diagnosis: &SchedulingDiagnosis) -> bool {
    let namespace = diagnosis.metadata.namespace.as_deref().unwrap_or_default();
    let pod = cluster.waiting.get(&Key::new(&namespace.into(), &diagnosis.spec.pod_ref.name.as_str().into()));
    !has_cause(diagnosis, Cause::None) && !pod.is_some_and(|pod| cluster.waits_on_purpose(pod))
}

/// Whether the diagnosis has this cause.
pub fn has_cause(diagnosis: &SchedulingDiagnosis, cause: Cause) -> bool {
    diagnosis.status.as_ref().is_some_and(|status| status.cause == <&str>::from(cause))
}

/// Puts the controller's diagnosis in place of each one that lacked the rights to be told, and says so.
///
/// The controller writes only a few for each workload. With `siblings_serve`, any of them stands for the others.
pub fn adopt_stored(
    diagnoses: &mut [SchedulingDiagnosis],
    stored: &[SchedulingDiagnosis],
    siblings_serve: bool,
) -> Option<Remark> {
    let mut adopted = 0;
    for own in diagnoses.iter_mut().filter(|own| has_cause(own, Cause::Undetermined)) {
        let neighbours = || stored.iter().filter(|other| other.metadata.namespace == own.metadata.namespace);
        let mut better = neighbours().find(|other| other.spec.pod_ref == own.spec.pod_ref);
        if better.is_none() && siblings_serve {
            better = neighbours().find(|other| are_replicas(own, other));
        }
        if let Some(better) = better {
            *own = better.clone();
            own.metadata.managed_fields = None;
            adopted += 1;
        }
    }
    (adopted > 0).then_some(Remark::FromController)
}

/// Whether the two pods are of one workload, and request the same.
fn are_replicas(a: &SchedulingDiagnosis, b: &SchedulingDiagnosis) -> bool {
    a.spec.workload_ref.is_some()
        && a.spec.workload_ref == b.spec.workload_ref
        && a.status.as_ref().map(|status| &status.requests) == b.status.as_ref().map(|status| &status.requests)
}

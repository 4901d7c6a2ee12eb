//! The diagnoses that one `podfit status` asks for.

use std::sync::Arc;

use foldhash::HashMap;

use super::Workloads;
use crate::{
    api::WorkloadDiagnosis,
    cluster::Owner,
    diagnosis::{Analysis, Proofs},
    explainer::Selection,
    k8s::{Kind, Pod},
    scheduler::PodSignature,
    text::Audience,
};

impl Workloads<'_> {
    /// By namespace and name.
    pub fn diagnose_selected(&self, selection: &Selection, audience: Audience) -> Vec<WorkloadDiagnosis> {
        let (cluster, mut analyses, mut proofs) = (self.cluster, HashMap::default(), Proofs::default());
        let mut analyse = |pod: &Pod| {
            let fresh = || Arc::new(Analysis::sharing(cluster, pod, self.now, false, &mut proofs));
            Arc::clone(analyses.entry(PodSignature::of(cluster, pod)).or_insert_with(fresh))
        };
        let selected = self.members.iter().filter(|(id, members)| {
            let is_named =
                selection.subject.as_ref().is_none_or(|subject| members.objects(cluster).any(|each| subject.is(&each)));
            selection.covers(id.namespace())
                && is_named
                && (selection.labels.is_empty()
                    || members.labels(cluster).any(|labels| selection.labels.matches(labels)))
        });
        let mut diagnoses: Vec<_> =
            selected.filter_map(|(id, _)| self.diagnose(id, audience, &mut analyse).diagnosis).collect();
        if let Some(subject) = selection.subject.as_ref().filter(|_| diagnoses.is_empty()) {
            let of_kind =
                |kind| cluster.workloads_of_kind(kind).map(move |each| Owner::of_kind(kind, each.metadata.key()));
            let named = of_kind(Kind::Job)
                .chain(of_kind(Kind::CronJob))
                .filter(|each| subject.is(each) && selection.covers(&each.key.namespace));
            diagnoses.extend(named.filter_map(|owner| self.suspended(&owner, audience)));
        }
        diagnoses.sort_by_cached_key(|each| (each.metadata.namespace.clone(), each.metadata.name.clone()));
        diagnoses
    }
}

//! `explain --what-if`: a diagnosis for each workload of a release, and for the pods that it relieves or displaces.

use itertools::Itertools;
use jiff::SignedDuration;

use super::{Explainer, Selection, has_cause};
use crate::{
    api::{Agreement, Cause, Note, Outlook, Replicas, SchedulingDiagnosis, Status, Subject},
    cluster::{Cluster, Owner},
    k8s::{Kind, Object, Pod},
    scheduler::Steps,
    simulation::{Fork, Manner, Progress, Release, ReleaseOutcome, Released},
    text::{Formatter, Text, counted, text},
};

/// Some minutes' work at most, and enough to roll every pod of the largest cluster.
const STEPS: usize = 2_000_000_000;

#[derive(Debug, thiserror::Error)]
#[error("the release is too much to simulate at once; try its workloads a few at a time")]
pub struct TooMuchWork;

pub struct WhatIf {
    pub diagnoses: Vec<SchedulingDiagnosis>,
    /// Whether a gate must refuse the release.
    pub fails: bool,
    pub warnings: Vec<Text>,
}

impl Selection {
    /// A manifest names its own namespace, so that is not tested.
    pub fn has_released(&self, workload: &Released) -> bool {
        self.labels.matches(&workload.model.metadata.labels)
            && self.subject.as_ref().is_none_or(|subject| subject.is(&workload.owner))
    }
}

impl Explainer {
    pub fn what_if(&self, cluster: &Cluster, release: &Release, selection: &Selection) -> Result<WhatIf, TooMuchWork> {
        // The scheduler has not seen this cluster, so it is never to blame.
        let (explainer, steps) = (Self { settle: SignedDuration::MAX, ..*self }, Steps::new(STEPS));
        let outcome = ReleaseOutcome::of(Fork::new(cluster), release, &steps);
        if steps.are_spent() {
            return Err(TooMuchWork);
        }
        let chosen = outcome.workloads.iter().filter(|(workload, _)| selection.has_released(workload));
        let judged = chosen.filter(|(workload, _)| workload.manner != Manner::Suspended);
        let mut diagnoses = judged
            .map(|(each, apart)| explainer.of_workload(apart.as_ref().unwrap_or(&outcome.end), each))
            .collect_vec();

        let is_released = |pod: &Pod| {
            let owners =
                outcome.end.cluster.owners_of(pod).into_iter().chain([Owner::of_kind(Kind::Pod, pod.metadata.key())]);
            owners.into_iter().any(|owner| outcome.workloads.iter().any(|(each, _)| each.owner == owner))
        };
        let is_blocked = |diagnoses: &[SchedulingDiagnosis]| diagnoses.iter().any(|each| !has_cause(each, Cause::None));
        let (end, is_narrowed) = (&outcome.end.cluster, selection.subject.is_some() || !selection.labels.is_empty());
        let is_displaced = |pod: &Pod| !cluster.waiting.contains_key(&pod.metadata.key()) && !is_narrowed;
        let displaced = |pod: &Pod| is_displaced(pod) && !is_released(pod) && !end.waits_on_purpose(pod);
        diagnoses.extend(explainer.diagnose_where(end, displaced));
        let mut fails = is_blocked(&diagnoses);

        let waited = |pod: &Pod| {
            cluster.waiting.contains_key(&pod.metadata.key()) && selection.has_waiting(end, pod) && !is_released(pod)
        };
        let mut others = explainer.relieved(cluster, &outcome.end, &waited);
        others.extend(explainer.diagnose_where(end, waited));
        // Manifests with no workload are tried for the sake of the pods that wait. A release is not to blame for them.
        fails |=
            outcome.workloads.is_empty() && end.waiting.values().any(|pod| waited(pod) && !end.waits_on_purpose(pod));
        for scheduler in others.iter_mut().filter_map(|diagnosis| diagnosis.status.as_mut()?.scheduler.as_mut()) {
            scheduler.agreement = Agreement::Unknown.to_string();
        }
        diagnoses.append(&mut others);
        Ok(WhatIf { diagnoses, fails, warnings: release_warnings(cluster, &outcome, &steps) })
    }

    /// Why the next pod is not placed, or else where the last one was.
    pub fn of_workload(&self, fork: &Fork, workload: &Released) -> SchedulingDiagnosis {
        let (owner, progress) = (&workload.owner, fork.progress_of(workload).unwrap_or_default());
        let lacking = progress.wanted.saturating_sub(progress.updated);
        let mut diagnosis = match &progress.next {
            Some(next) if lacking > 0 => self.diagnose_pod(&fork.cluster, next, lacking),
            _ => (progress.last_made.as_ref().filter(|_| progress.is_complete()))
                .and_then(|last| self.before_its_placing(fork, last, progress.wanted))
                .unwrap_or_else(|| without_a_pod(workload, &progress)),
        };
        diagnosis.metadata.name = Some(owner.key.name.to_string());
        let status = diagnosis.status.get_or_insert_default();
        status.replicas =
            Some(Replicas { wanted: progress.wanted as i64, fitting: progress.updated.min(progress.wanted) as i64 });
        if progress.outdated > 0 && !progress.is_complete() {
            let f = Formatter::new(&owner.key.namespace, self.audience);
            let message = text!(
                f,
                "The rollout hangs with {} still running: its strategy stops no more of them until a new one is ready.",
                counted(progress.outdated, "old pod")
            );
            status.findings.insert(0, Note { code: "RolloutHangs".to_owned(), message: message.into() });
        }
        diagnosis
    }

    /// The diagnosis of a pod that the fork has placed, with all others in their places.
    fn before_its_placing(&self, fork: &Fork, pod: &Pod, affected_pods: usize) -> Option<SchedulingDiagnosis> {
        let mut fork = fork.clone();
        fork.remove_at_once(&pod.metadata.key());
        fork.cluster.apply(Object::Pod(Box::new(pod.clone())));
        Some(self.diagnose_pod(&fork.cluster, pod, affected_pods)).filter(|diagnosis| has_cause(diagnosis, Cause::None))
    }

    /// The chosen pods that waited, and are placed now.
    fn relieved(&self, before: &Cluster, end: &Fork, is_chosen: &dyn Fn(&Pod) -> bool) -> Vec<SchedulingDiagnosis> {
        let placed = before
            .waiting
            .values()
            .filter(|pod| is_chosen(pod) && end.cluster.placed.get(&pod.metadata.key()).is_some());
        let groups =
            placed.into_group_map_by(|pod| before.workload_id(pod)).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
        let diagnoses = groups.flat_map(|(_, pods)| {
            let shown = pods.iter().take(if self.replicas_once { 1 } else { usize::MAX });
            shown.filter_map(|pod| self.before_its_placing(end, pod, pods.len())).collect_vec()
        });
        diagnoses.collect()
    }
}

/// For a workload of which there is no pod to tell about.
fn without_a_pod(workload: &Released, progress: &Progress) -> SchedulingDiagnosis {
    let owner = &workload.owner;
    let (cause, summary) = match owner.known_kind() {
        _ if !progress.is_complete() => (
            Cause::Undetermined,
            "The rollout waits for one of its pods that is not ready, which the release does not replace first.",
        ),
        Some(Kind::DaemonSet) if progress.wanted == 0 => {
            (Cause::None, "It makes no pod: its selector and tolerations leave no node.")
        }
        _ if progress.wanted == 0 => (Cause::None, "It asks for no pod."),
        _ if workload.manner == Manner::Unchanged => {
            (Cause::None, "Its template is unchanged, so its pods stay where they are.")
        }
        _ => (Cause::None, "All its pods are placed."),
    };
    let subject = Subject { workload_ref: Some(owner.into()), ..Subject::default() };
    let mut diagnosis = SchedulingDiagnosis::new(&owner.key.name, subject);
    diagnosis.metadata.namespace = Some(owner.key.namespace.to_string());
    let (cause, outlook) = (cause.to_string(), Outlook::Unknown.to_string());
    diagnosis.status = Some(Status { cause, outlook, summary: summary.to_owned(), ..Status::default() });
    diagnosis
}

/// What the verdict on a release leaves out.
pub fn release_warnings(cluster: &Cluster, outcome: &ReleaseOutcome, steps: &Steps) -> Vec<Text> {
    let (f, mut warnings) = (Formatter::new("", crate::text::Audience::Operator), Vec::new());
    for (workload, _) in &outcome.workloads {
        let name = f.owner(&workload.owner);
        if workload.manner == Manner::Suspended {
            warnings.push(text!(f, "{} is suspended or paused, and was not judged", name));
        } else if let Some((fitting, most)) =
            outcome.end.at_maximum(&workload.owner, steps).filter(|(fitting, most)| fitting < most)
        {
            warnings.push(text!(
                f,
                "the HorizontalPodAutoscaler of {} may ask for {} pods, and {} would be placed",
                name,
                most,
                fitting
            ));
        }
    }
    for (kind, what) in
        [(Kind::ResourceQuota, "quotas"), (Kind::HorizontalPodAutoscaler, "replicas that an autoscaler sets")]
    {
        let is_unread =
            |(workload, _): &(Released, _)| cluster.coverage.lack(kind, &workload.owner.key.namespace).is_some();
        if outcome.workloads.iter().any(is_unread) {
            warnings.push(text!(f, "the cluster's {} were not read, so {} may be missed", kind.api().plural, what));
        }
    }
    if cluster.coverage.may_lack_neighbours {
        warnings.push(
            "the input seems to lack the pods of most namespaces, so the nodes may be fuller than they look".into(),
        );
    }
    warnings
}

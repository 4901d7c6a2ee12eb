//! `explain --what-if`: a diagnosis for each workload of a release, and for the pods that it relieves or displaces.

use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::{Problem, Situation, advice_for, notes};
use crate::{
    api::{Agreement, Cause, Outlook, Replicas, SchedulingDiagnosis, Status, Subject, Verdict},
    cluster::{Cluster, Owner},
    explainer::{Explainer, Selection, has_cause},
    k8s::{Kind, Object, Pod},
    limits::FORECAST_STEPS,
    scheduler::Steps,
    simulation::{Change, Course, Fork, Progress, Release, Released, Role, owner_of},
    text::Formatter,
};

pub struct WhatIf {
    pub diagnoses: Vec<SchedulingDiagnosis>,
    /// Whether a gate must refuse the release.
    pub fails: bool,
    pub warnings: Vec<String>,
}

impl Selection {
    /// A manifest names its own namespace, so that is not tested.
    pub fn has_released(&self, workload: &Released) -> bool {
        self.labels.matches(&workload.model.metadata.labels)
            && self.subject.as_ref().is_none_or(|subject| subject.is(&workload.owner))
    }
}

pub fn what_if(explainer: &Explainer, cluster: &Cluster, release: Release, selection: &Selection) -> WhatIf {
    // The scheduler has not seen this cluster, so it is never to blame.
    let explainer = &Explainer { settle: SignedDuration::MAX, ..*explainer };
    let workloads = release.workloads(cluster);
    let changes = vec![Change::Release(Arc::new(release))];
    let situation = Situation::of(cluster, changes, selection.namespace.as_ref(), explainer.now);
    let mut warnings = Vec::from_iter(notes::of_release(&situation).into_iter().map(|note| note.message));
    let before_scale_up = before_scale_up(&situation);
    warnings.extend(before_scale_up.is_some().then(|| "It passes, as an autoscaler would add the nodes.".to_owned()));
    let end = before_scale_up.as_ref().unwrap_or(&situation.forecast.end);

    let chosen = workloads.iter().filter(|it| selection.has_released(it) && it.role != Role::Suspended).collect_vec();
    let problem_of = |owner: &Owner| situation.problems.iter().find(|it| it.is_new && it.owner() == owner);
    let mut diagnoses = chosen.iter().map(|it| of_workload(explainer, end, it, problem_of(&it.owner))).collect_vec();

    let is_released = |pod: &Pod| workloads.iter().any(|each| each.owner == owner_of(&end.cluster, pod));
    let is_narrowed = selection.subject.is_some() || !selection.labels.is_empty();
    let is_displaced = |pod: &Pod| {
        let is_new = !cluster.waiting.contains_key(&pod.metadata.key());
        is_new && !is_narrowed && !is_released(pod) && !end.cluster.waits_on_purpose(pod)
    };
    diagnoses.extend(explainer.diagnose_where(&end.cluster, is_displaced));

    let waited = |pod: &Pod| {
        cluster.waiting.contains_key(&pod.metadata.key())
            && selection.has_waiting(&end.cluster, pod)
            && !is_released(pod)
    };
    let mut others = relieved(explainer, cluster, end, &waited);
    others.extend(explainer.diagnose_where(&end.cluster, waited));
    for scheduler in others.iter_mut().filter_map(|diagnosis| diagnosis.status.as_mut()?.scheduler.as_mut()) {
        scheduler.agreement = Agreement::Unknown.to_string();
    }
    diagnoses.append(&mut others);

    let fails = match situation.verdict() {
        // Manifests with no workload are tried for the sake of the pods that wait.
        _ if workloads.is_empty() => {
            end.cluster.waiting.values().any(|it| waited(it) && !end.cluster.waits_on_purpose(it))
        }
        Verdict::Risky | Verdict::Fails if is_narrowed => chosen.iter().any(|it| problem_of(&it.owner).is_some()),
        verdict => !verdict.is_all_clear(),
    };
    WhatIf { diagnoses, fails, warnings }
}

/// Where the release waits for an autoscaler. That shows which pods need its nodes.
fn before_scale_up(situation: &Situation<'_>) -> Option<Fork> {
    let mut scenario = (situation.verdict() == Verdict::NeedsScaleUp).then(|| situation.scenario.clone())?;
    scenario.start.autoscaler = None;
    scenario.play(&[], Course::default(), &Steps::new(FORECAST_STEPS)).ok()
}

/// Why the next pod is not placed, or else where the last one was.
fn of_workload(
    explainer: &Explainer,
    end: &Fork,
    workload: &Released,
    problem: Option<&Problem>,
) -> SchedulingDiagnosis {
    let owner = &workload.owner;
    let fork = end.runs.iter().find(|(run, _)| run == owner).map_or(end, |(_, fork)| fork);
    let progress = fork.progress(owner).unwrap_or_default();
    let lacking = progress.wanted.saturating_sub(progress.updated);
    let mut diagnosis = match &progress.next {
        Some(next) if lacking > 0 => explainer.diagnose_pod(&fork.cluster, next, lacking),
        _ => (progress.last_made.as_ref().filter(|_| progress.is_complete() && problem.is_none()))
            .and_then(|last| before_its_placing(explainer, fork, last, progress.wanted))
            .unwrap_or_else(|| without_a_pod(workload, &progress)),
    };
    diagnosis.metadata.name = Some(owner.key.name.to_string());
    let status = diagnosis.status.get_or_insert_default();
    status.replicas =
        Some(Replicas { wanted: progress.wanted as i64, fitting: progress.updated.min(progress.wanted) as i64 });
    if let Some(problem) = problem {
        add_failure(explainer, status, problem);
    }
    diagnosis
}

/// A diagnosis knows only of nodes and admission. The forecast knows how the failure comes about, and of other failures.
fn add_failure(explainer: &Explainer, status: &mut Status, problem: &Problem) {
    let (f, cause) =
        (Formatter::new(&problem.owner().key.namespace, explainer.audience), problem.found.cause().to_string());
    let circumstances = problem.found.all.iter().filter(|finding| finding.headlines.is_empty());
    status.findings.splice(..0, circumstances.map(|finding| finding.to(&f)));
    let Some(lead) = problem.found.lead().filter(|_| status.cause != cause && !problem.found.is_for_explain) else {
        return;
    };
    *status = Status {
        cause,
        outlook: Outlook::NeedsChange.to_string(),
        headline: lead.headlines[0].to(&f).to_string(),
        summary: lead.message.to(&f).to_string(),
        remedies: advice_for(problem, None, explainer.now, explainer.audience),
        findings: std::mem::take(&mut status.findings),
        replicas: status.replicas.take(),
        ..Status::default()
    };
}

/// The diagnosis of a pod that the fork has placed, with all others in their places.
fn before_its_placing(
    explainer: &Explainer,
    fork: &Fork,
    pod: &Pod,
    affected_pods: usize,
) -> Option<SchedulingDiagnosis> {
    let mut fork = fork.clone();
    fork.remove_at_once(&pod.metadata.key());
    fork.cluster.apply(Object::Pod(Box::new(pod.clone())));
    Some(explainer.diagnose_pod(&fork.cluster, pod, affected_pods))
        .filter(|diagnosis| has_cause(diagnosis, Cause::None))
}

/// The chosen pods that waited, and are placed now.
fn relieved(
    explainer: &Explainer,
    before: &Cluster,
    end: &Fork,
    is_chosen: &dyn Fn(&Pod) -> bool,
) -> Vec<SchedulingDiagnosis> {
    let is_placed = |pod: &Pod| end.cluster.placed.get(&pod.metadata.key()).is_some();
    let placed = before.waiting.values().filter(|pod| is_chosen(pod) && is_placed(pod));
    let groups = placed.into_group_map_by(|pod| before.workload_id(pod));
    let mut diagnoses = Vec::new();
    for (_, pods) in groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let shown = pods.iter().take(if explainer.replicas_once { 1 } else { usize::MAX });
        diagnoses.extend(shown.filter_map(|pod| before_its_placing(explainer, end, pod, pods.len())));
    }
    diagnoses
}

/// For a workload of which there is no pod to tell about.
fn without_a_pod(workload: &Released, progress: &Progress) -> SchedulingDiagnosis {
    let owner = &workload.owner;
    let (cause, summary) = match owner.known_kind() {
        _ if !progress.is_complete() => (Cause::Undetermined, "podfit cannot tell whether its rollout ends."),
        Some(Kind::DaemonSet) if progress.wanted == 0 => {
            (Cause::None, "It makes no pod: its selector and tolerations leave no node.")
        }
        _ if progress.wanted == 0 => (Cause::None, "It asks for no pod."),
        _ if workload.role == Role::Unchanged => {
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

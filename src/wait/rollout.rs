//! How far a workload's rollout is, by its controller's status and by its pods.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    cluster::{Cluster, Owner, PodInfo},
    explainer::Selection,
    k8s::{Kind, Labels, OwnerReference, Str, Workload},
    workloads::revision_number,
};

/// A container that waits for any other reason has failed.
const NORMAL_WAITS: [&str; 2] = ["ContainerCreating", "PodInitializing"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// Its status is of an earlier spec.
    NotObserved,
    Paused,
    /// Its `updateStrategy` is `OnDelete`, and it has old pods.
    AwaitsDeletion,
    Rolling,
    /// Every pod is of the newest template, and ready.
    RolledOut,
    JobRuns,
    JobFailed,
    JobComplete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    pub phase: Phase,
    pub generation: i64,
    pub wanted: usize,
    pub pods: Vec<PodState>,
}

/// A pod that is not being deleted. A restart or a replacement changes it.
#[derive(Clone, Debug, PartialEq)]
pub struct PodState {
    pub name: Str,
    pub started: Option<Timestamp>,
    /// Of the containers that have lately failed. The model keeps no count for others.
    pub restarts: u32,
    pub is_ready: bool,
    pub is_old: bool,
    /// It has a node, and nothing has gone wrong with it yet.
    pub is_on_its_way: bool,
}

/// A pod, with what tells its revision.
struct Member<'a> {
    labels: &'a Labels,
    controller: Option<&'a OwnerReference>,
    state: PodState,
}

impl Rollout {
    /// Of the selected workloads of these kinds.
    pub fn all(cluster: &Cluster, selection: &Selection, kinds: &[Kind]) -> Vec<(Owner, Self)> {
        let members = members_by_owner(cluster, selection);
        let mut rollouts = Vec::new();
        for &kind in kinds {
            for workload in cluster.workloads_of_kind(kind).filter(|workload| is_selected(selection, workload)) {
                let owner = Owner::of_kind(kind, workload.metadata.key());
                let own = members.get(&owner).map_or(&[][..], Vec::as_slice);
                rollouts.push((owner, Self::of(cluster, kind, workload, own)));
            }
        }
        rollouts
    }

    fn of(cluster: &Cluster, kind: Kind, workload: &Workload, members: &[Member<'_>]) -> Self {
        let newest = members.iter().filter_map(template_generation).max();
        let is_old = |member: &Member<'_>| match kind {
            Kind::Deployment => is_of_old_replica_set(cluster, workload, member),
            Kind::StatefulSet => {
                member.labels.get("controller-revision-hash") != Some(&workload.status.update_revision)
            }
            Kind::DaemonSet => workload.status.updated_replicas == 0 || template_generation(member) < newest,
            _ => false,
        };
        let mut pods: Vec<_> = members.iter().map(|it| PodState { is_old: is_old(it), ..it.state.clone() }).collect();
        pods.sort_by(|a, b| a.name.cmp(&b.name));
        let wanted = match kind {
            Kind::DaemonSet => workload.status.desired_number_scheduled.unwrap_or_default(),
            _ => workload.wanted_pods(),
        };
        let phase = if kind == Kind::Job { job_phase(workload) } else { phase(workload, wanted, &pods) };
        Self { phase, generation: workload.metadata.generation, wanted: wanted as usize, pods }
    }

    pub fn new_ready(&self) -> usize {
        self.pods.iter().filter(|pod| pod.is_ready && !pod.is_old).count()
    }

    pub fn old(&self) -> usize {
        self.pods.iter().filter(|pod| pod.is_old).count()
    }

    pub fn restarts(&self) -> u32 {
        self.pods.iter().map(|pod| pod.restarts).fold(0, u32::saturating_add)
    }

    /// Whether what fails may be only what this deploy is about to replace.
    pub fn may_be_mending(&self) -> bool {
        let failing = self.pods.iter().filter(|pod| !pod.is_ready || pod.restarts > 0);
        let (old, new): (Vec<_>, Vec<_>) = failing.partition(|pod| pod.is_old);
        let new_pods_are_coming = !new.is_empty() && new.iter().all(|pod| pod.is_on_its_way);
        self.phase == Phase::NotObserved || (!old.is_empty() && new_pods_are_coming)
    }
}

fn is_selected(selection: &Selection, workload: &Workload) -> bool {
    let meta = &workload.metadata;
    let mut labels = workload.template().map(|template| &template.metadata.labels).into_iter().chain([&meta.labels]);
    selection.covers(&meta.namespace)
        && selection.subject.as_ref().is_none_or(|subject| subject.name == meta.name)
        && labels.any(|labels| selection.labels.matches(labels))
        && !meta.is_terminating()
}

/// What `kubectl rollout status` asks, and that the pods themselves agree.
fn phase(workload: &Workload, wanted: u32, pods: &[PodState]) -> Phase {
    let (status, strategy) = (&workload.status, &workload.spec.update_strategy);
    let is_updated = status.updated_replicas >= wanted.saturating_sub(strategy.rolling_update.partition);
    // The condition of a Deployment at rest is not held. This one lasts through `minReadySeconds`.
    let is_progressing = workload.condition("Progressing").is_some_and(|condition| condition.is_true());
    let is_counted_ready = status.replicas == wanted && status.ready_replicas >= wanted && !is_progressing;
    let are_pods_ready = pods.len() >= wanted as usize && pods.iter().all(|pod| pod.is_ready);
    if status.observed_generation < workload.metadata.generation {
        Phase::NotObserved
    } else if is_updated && is_counted_ready && are_pods_ready {
        Phase::RolledOut
    } else if !is_updated && workload.spec.paused {
        Phase::Paused
    } else if strategy.r#type == "OnDelete" && status.updated_replicas < status.replicas {
        Phase::AwaitsDeletion
    } else {
        Phase::Rolling
    }
}

fn job_phase(job: &Workload) -> Phase {
    // Of a Job's conditions, only the true ones that end it are held.
    match (job.condition("Complete"), job.condition("Failed")) {
        (Some(_), _) => Phase::JobComplete,
        (None, Some(_)) => Phase::JobFailed,
        (None, None) => Phase::JobRuns,
    }
}

fn is_of_old_replica_set(cluster: &Cluster, deployment: &Workload, member: &Member<'_>) -> bool {
    let status = &deployment.status;
    // A rollout that is paused, or whose ReplicaSet is refused, has no revision of its own yet.
    if (deployment.spec.paused && status.updated_replicas == 0) || deployment.replica_set_failure().is_some() {
        return true;
    }
    let set = member.controller.map(|reference| Owner::of_reference(&deployment.metadata.namespace, reference));
    set.and_then(|owner| cluster.workload(&owner)).is_some_and(|set| revision_number(set) < revision_number(deployment))
}

fn template_generation(member: &Member<'_>) -> Option<u64> {
    member.labels.get("pod-template-generation")?.parse().ok()
}

/// Each pod stands under every controller above it.
fn members_by_owner<'a>(cluster: &'a Cluster, selection: &Selection) -> BTreeMap<Owner, Vec<Member<'a>>> {
    let mut members = BTreeMap::<Owner, Vec<Member<'a>>>::new();
    let namespaces = cluster.placed.namespaces().filter(|namespace| selection.covers(namespace));
    for (shared, pods) in namespaces.flat_map(|namespace| cluster.placed.replicas_in(namespace)) {
        let (labels, controller) = (&shared.labels, shared.owner.as_ref());
        for owner in cluster.owners(&shared.namespace, labels, controller) {
            let live = pods.iter().filter(|pod| pod.deletion_timestamp.is_none());
            members.entry(owner).or_default().extend(live.map(|pod| Member { labels, controller, state: placed(pod) }));
        }
    }
    for pod in cluster.waiting.values().filter(|pod| selection.covers(&pod.metadata.namespace)) {
        let (labels, controller) = (&pod.metadata.labels, pod.metadata.controller());
        for owner in cluster.owners_of(pod) {
            let state = PodState {
                name: pod.metadata.name.clone(),
                started: None,
                restarts: 0,
                is_ready: false,
                is_old: false,
                is_on_its_way: false,
            };
            members.entry(owner).or_default().push(Member { labels, controller, state });
        }
    }
    members
}

fn placed(pod: &PodInfo) -> PodState {
    let containers = pod.detail.iter().flat_map(|detail| &detail.containers);
    let restarts = containers.map(|container| container.restart_count).fold(0, u32::saturating_add);
    let waiting = pod.detail.as_ref().and_then(|detail| detail.waiting.as_ref());
    let waits_normally = waiting.is_none_or(|(_, waiting)| NORMAL_WAITS.contains(&waiting.reason.as_str()));
    PodState {
        name: pod.name.clone(),
        started: pod.started,
        restarts,
        is_ready: pod.is_ready,
        is_old: false,
        is_on_its_way: restarts == 0 && waits_normally,
    }
}

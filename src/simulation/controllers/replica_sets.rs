//! A Deployment's ReplicaSets: those that it has, and the one that a rollout adds.

use smol_str::{ToSmolStr, format_smolstr};

use super::members::{self, Member};
use crate::{
    cluster::{Cluster, Owner},
    k8s::{Container, Kind, Meta, Object, Pod, Workload, WorkloadSpec, annotation},
    simulation::{Fork, fork::NewObject, new_pods::adopt},
};

const DEFAULT_REVISION_HISTORY: u32 = 10;

impl Fork {
    /// So that an analysis of the fork finds a rollout as it would in a cluster.
    pub(super) fn add_replica_set(&mut self, deployment: &Owner, model: &mut Pod) {
        let uncounted = self.uncounted.entry(deployment.clone()).or_default();
        uncounted.retain(|object| object.kind != Kind::ReplicaSet);
        uncounted.extend(new_replica_set(&self.cluster, deployment, model));

        let newest = replica_sets(&self.cluster, deployment).filter_map(revision).max().unwrap_or(0);
        let metadata = Meta {
            name: format_smolstr!("{}-simulated-{}", deployment.key.name, newest.saturating_add(1)),
            annotations: [(annotation::REVISION.into(), newest.saturating_add(1).to_smolstr())].into_iter().collect(),
            ..model.metadata.clone()
        };
        adopt(model, &Owner::of_kind(Kind::ReplicaSet, metadata.key()));
        let template = self.workload(deployment).and_then(|known| known.spec.template.clone());
        let spec = WorkloadSpec { template, ..WorkloadSpec::default() };
        self.cluster.apply(Object::ReplicaSet(Box::new(Workload { metadata, spec, ..Workload::default() })));
    }
}

pub fn replica_sets<'a>(cluster: &'a Cluster, deployment: &'a Owner) -> impl Iterator<Item = &'a Workload> {
    let named = cluster.workloads.get(&Kind::ReplicaSet).into_iter().flat_map(|sets| sets.named_after(&deployment.key));
    named.filter(|set| set.metadata.controller().is_some_and(|owner| owner.name == deployment.key.name))
}

pub fn revision(set: &Workload) -> Option<u64> {
    set.metadata.annotations.get(annotation::REVISION)?.parse().ok()
}

pub fn is_rolling(cluster: &Cluster, deployment: &Owner) -> bool {
    replica_sets(cluster, deployment).filter(|set| set.wanted_pods() > 0).count() > 1
}

/// Whether the scheduler has refused a pod of a rollout that is under way.
pub fn has_stuck_rollout(cluster: &Cluster, deployment: &Owner) -> bool {
    let is_refused = |member: &Member| member.waiting().is_some_and(|pod| pod.refusal().is_some());
    is_rolling(cluster, deployment) && members::of(cluster, deployment, &Pod::default()).iter().any(is_refused)
}

/// `None` for a rollback, which uses the ReplicaSet that had those images.
fn new_replica_set(cluster: &Cluster, deployment: &Owner, model: &Pod) -> Option<NewObject> {
    let images = |containers: &[Container]| Vec::from_iter(containers.iter().map(|each| each.image.clone()));
    let sets = Vec::from_iter(replica_sets(cluster, deployment));
    let serves_them = |set: &&Workload| {
        set.template().is_some_and(|it| images(&it.spec.containers) == images(&model.spec.containers))
    };
    let had_them = |set: &&Workload| images(&set.spec.retired_containers) == images(&model.spec.containers);
    if sets.iter().any(had_them) && !sets.iter().any(serves_them) {
        return None;
    }
    let kept = cluster.workload(deployment).and_then(|it| it.spec.revision_history_limit);
    let replaces_another = sets.len() > kept.unwrap_or(DEFAULT_REVISION_HISTORY) as usize;
    Some(NewObject { kind: Kind::ReplicaSet, replaces_another })
}

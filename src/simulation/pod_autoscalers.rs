//! HorizontalPodAutoscalers: the replicas that they set, and the peak that they allow.

use super::{Fork, controllers::current_model, history::Goal};
use crate::{
    cluster::{Cluster, Owner},
    k8s::{HorizontalPodAutoscaler, Key, Kind},
    limits::MAX_REPLICAS,
    scheduler::Steps,
};

impl Fork {
    pub(super) fn scale_to_maximums(&mut self) {
        let autoscalers = self.cluster.pod_autoscalers.clone();
        for autoscaler in autoscalers.iter() {
            let Some(owner) = target_of(autoscaler) else { continue };
            // An autoscaler leaves a workload at zero alone, unless another program, such as KEDA, steers it.
            let is_off = self.cluster.workload(&owner).is_none_or(|workload| workload.wanted_pods() == 0);
            if !is_off || autoscaler.metadata.controller().is_some() {
                self.scale(&owner, autoscaler.spec.max_replicas);
            }
        }
    }

    /// How many of the workload's pods would be placed at its autoscaler's maximum, and that maximum.
    pub fn at_maximum(&self, owner: &Owner, steps: &Steps) -> Option<(usize, usize)> {
        let (most, mut fork) = (autoscaler_of(&self.cluster, owner)?.spec.max_replicas, self.clone());
        fork.scale(owner, most);
        fork.settle(steps);
        let progress = fork.progress(owner).filter(|_| !steps.are_spent())?;
        Some((progress.updated, progress.wanted))
    }

    fn scale(&mut self, owner: &Owner, replicas: u32) {
        let moving = self.controllers.get(owner).map(|controller| (*controller.model).clone());
        let Some(model) = moving.or_else(|| current_model(&self.cluster, owner)) else { return };
        let wanted_before = self.cluster.workload(owner).map_or(0, |workload| workload.wanted_pods() as usize);
        let goal = Goal { wanted_before, is_rolled_out: false, overridden_replicas: None };
        self.history.goals.entry(owner.clone()).or_insert(goal);
        let replicas = replicas.min(MAX_REPLICAS);
        self.rescale_budgets(owner, &model, replicas);
        self.change_workload(owner, |workload| workload.spec.replicas = Some(replicas));
        self.start_controller(owner, model);
    }
}

/// A manifest that names no number leaves the present one. An autoscaler soon puts back what it had chosen.
pub fn replicas(applied: Option<u32>, present: Option<u32>, autoscaler: Option<&HorizontalPodAutoscaler>) -> u32 {
    match (autoscaler, applied.or(present).unwrap_or(1)) {
        (None, count) | (_, count @ 0) => count,
        (Some(autoscaler), count) => {
            let count = count.max(present.unwrap_or(0)).min(autoscaler.spec.max_replicas);
            count.max(autoscaler.spec.min_replicas.unwrap_or(1)).min(MAX_REPLICAS)
        }
    }
}

pub fn autoscaler_of<'a>(cluster: &'a Cluster, owner: &Owner) -> Option<&'a HorizontalPodAutoscaler> {
    cluster.pod_autoscalers.within(&owner.key.namespace).find(|autoscaler| {
        let target = &autoscaler.spec.scale_target_ref;
        target.kind == owner.kind && target.name == owner.key.name
    })
}

/// `None` for a kind that podfit does not read.
pub fn target_of(autoscaler: &HorizontalPodAutoscaler) -> Option<Owner> {
    let target = &autoscaler.spec.scale_target_ref;
    let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::ReplicaSet];
    let kind = kinds.into_iter().find(|kind| kind.api().name == target.kind)?;
    Some(Owner::of_kind(kind, Key::new(&autoscaler.metadata.namespace, &target.name)))
}

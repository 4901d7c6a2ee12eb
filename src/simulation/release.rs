//! A release, applied as the API server and the controllers would take it.

use std::sync::Arc;

use super::{
    Departure, Fork, Impossible, Operation, Release, Released, Role, autoscaler_of, claims,
    controllers::{current_model, current_pod, has_stuck_rollout},
    fork::NewObject,
    history::Goal,
    manifests::Manifest,
    operation::as_object,
    owner_of_placed,
    pod_autoscalers::replicas,
    templates::{add_what_admission_added, is_made_from, template_holder},
};
use crate::{
    cluster::{Access, Cluster, Owner},
    k8s::{Condition, HOSTNAME_LABEL, Key, Kind, Object, Str, Workload},
    scheduler::Steps,
};

const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

impl Fork {
    /// Applies it with `edits` made, and runs its first hooks. Returns the jobs that are to run once it has settled.
    pub(super) fn apply_release(
        &mut self,
        release: &Release,
        edits: &[Operation],
        steps: &Steps,
    ) -> Result<Vec<Released>, Impossible> {
        let workloads = release.workloads(&self.cluster);
        let (late, early): (Vec<_>, Vec<_>) =
            release.objects.iter().cloned().partition(|object| release.comes_after_hooks(object));
        early.into_iter().for_each(|object| self.apply_object(object));
        self.apply_all(edits.iter().filter(|edit| edit.workload().is_none()), steps)?;

        let mut later = Vec::new();
        for hook in workloads.iter().filter(|workload| workload.role == Role::RunsBefore) {
            self.run_alone(hook, edits, steps)?;
        }
        late.into_iter().for_each(|object| self.apply_object(object));
        for workload in &workloads {
            match workload.role {
                Role::RunsBefore => {}
                Role::RunsBeside => later.push(workload.clone()),
                _ => self.apply_workload(workload),
            }
        }
        let runs_alone = |owner: &Owner| {
            workloads
                .iter()
                .any(|each| each.owner == *owner && matches!(each.role, Role::RunsBefore | Role::RunsBeside))
        };
        self.apply_all(edits.iter().filter(|edit| edit.workload().is_some_and(|owner| !runs_alone(&owner))), steps)?;
        Ok(later)
    }

    /// A job that ends keeps no room, so it runs on a fork of its own.
    pub(super) fn run_alone(&mut self, job: &Released, edits: &[Operation], steps: &Steps) -> Result<(), Impossible> {
        let mut fork = self.clone();
        (fork.runs, fork.hangs, fork.under_way.draining) = Default::default();
        fork.history.close_bindings();
        if job.owner.known_kind() == Some(Kind::CronJob) {
            fork.end_runs_of_cron_jobs();
        }
        fork.apply_workload(job);
        fork.apply_all(edits.iter().filter(|edit| edit.workload().as_ref() == Some(&job.owner)), steps)?;
        fork.settle(steps);
        self.runs.push_back((job.owner.clone(), Arc::new(fork)));
        Ok(())
    }

    /// What runs at this moment by some schedule will have ended, so its room and quota are free for the next run.
    fn end_runs_of_cron_jobs(&mut self) {
        let (cluster, placed) = (&self.cluster, &self.cluster.placed);
        let replicas = placed.namespaces().flat_map(|namespace| placed.replicas_in(namespace));
        let of_jobs = replicas.filter(|(shared, _)| shared.owner.as_ref().is_some_and(|owner| owner.kind == "Job"));
        let pods = of_jobs.flat_map(|(_, pods)| pods);
        let runs = pods.filter(|pod| owner_of_placed(cluster, pod).known_kind() == Some(Kind::CronJob));
        for run in Vec::from_iter(runs.map(|pod| pod.key())) {
            self.remove_at_once(&run);
        }
    }

    pub(super) fn next_run_of(&self, cron_job: &Owner) -> Option<Released> {
        Released::in_cluster(&self.cluster, cron_job)
    }

    /// `kubectl rollout restart`.
    pub(super) fn restart_rollout(&mut self, owner: &Owner) {
        let moving = self.controllers.get(owner).map(|controller| (*controller.model).clone());
        let Some(model) = moving.or_else(|| current_model(&self.cluster, owner)) else { return };
        self.history
            .goals
            .insert(owner.clone(), Goal { wanted_before: 0, is_rolled_out: true, overridden_replicas: None });
        self.roll_out(owner, model);
    }

    /// Its controller starts work when the fork next settles.
    fn apply_workload(&mut self, released: &Released) {
        let Released { owner, role, model, manifest } = released;
        let old = self.cluster.workload(owner).cloned();
        let mut goal = Goal {
            wanted_before: old.as_ref().and_then(|old| old.wanted_now(owner.known_kind()?)).unwrap_or(usize::MAX),
            is_rolled_out: *role != Role::Unchanged || has_stuck_rollout(&self.cluster, owner),
            overridden_replicas: None,
        };
        let Manifest::Workload(manifest) = manifest else {
            self.history.goals.insert(owner.clone(), goal);
            return self.apply_pod(released);
        };

        let mut new = Workload::clone(manifest);
        if !matches!(owner.known_kind(), Some(Kind::DaemonSet | Kind::Job | Kind::CronJob)) {
            let present = old.as_ref().and_then(|old| old.spec.replicas);
            new.spec.replicas = Some(replicas(manifest.spec.replicas, present, autoscaler_of(&self.cluster, owner)));
            goal.overridden_replicas = manifest.spec.replicas.filter(|asked| Some(*asked) != new.spec.replicas);
            self.rescale_budgets(owner, model, new.wanted_pods());
        }
        let (running, unchanged) = (current_pod(&self.cluster, owner), current_model(&self.cluster, owner));
        let mut model = model.clone();
        if let Some(old) = &old {
            (new.metadata.uid, new.metadata.owner_references) =
                (old.metadata.uid.clone(), old.metadata.owner_references.clone());
            new.status = if *role == Role::Unchanged { old.status.clone() } else { Default::default() };
            if let Some(running) = running
                && let Some((holder, source)) = template_holder(&self.cluster, &running)
                && is_made_from(&holder, source, &running)
            {
                add_what_admission_added(&self.cluster, &mut model, &running, source);
            }
        } else if let Some(kind) = owner.known_kind()
            && !self.cluster.coverage.is_unread(kind, &owner.key.namespace)
        {
            self.uncounted.insert(owner.clone(), vec![NewObject { kind, replaces_another: false }]);
        }
        match owner.known_kind() {
            Some(kind) => drop(self.cluster.apply(as_object(kind, new))),
            None => self.add_custom_controller(owner, new),
        }

        match (role, unchanged) {
            (Role::Suspended, _) => return,
            (Role::Unchanged, Some(unchanged)) => self.start_controller(owner, unchanged),
            _ => {
                self.roll_out(owner, model);
                if matches!(owner.known_kind(), Some(Kind::Job | Kind::CronJob)) {
                    self.remove_members(owner, Departure::ScaledDown);
                }
            }
        }
        self.history.goals.insert(owner.clone(), goal);
    }

    fn apply_pod(&mut self, Released { owner, model, .. }: &Released) {
        self.delete_waiting(&owner.key);
        if let Some(old) = self.cluster.placed.get(&owner.key).cloned() {
            self.displace(&old, Departure::ScaledDown, true);
            self.remove_at_once(&owner.key);
        }
        if let Err(refusal) = self.create(model.clone(), &[]) {
            self.under_way.successors.push((Arc::new(model.clone()), Some(refusal)));
        }
    }

    fn apply_object(&mut self, mut object: Object) {
        let (cluster, key) = (&mut self.cluster, object.meta().key());
        match &mut object {
            // Applying these again does not undo their binding or allocation.
            Object::PersistentVolumeClaim(_) if cluster.volume_claims.get(&key).is_some() => return,
            Object::PersistentVolume(_) if cluster.volumes.get(&key).is_some() => return,
            Object::ResourceClaim(_) if cluster.resource_claims.get(&key).is_some() => return,
            Object::PersistentVolumeClaim(claim) => {
                let is_refused = claims::create_volume_claim(cluster, key, claim).is_err();
                return self.under_way.claims.extend(is_refused.then(|| claim.as_ref().clone()));
            }
            Object::Namespace(namespace) => {
                drop(namespace.metadata.labels.insert(NAMESPACE_NAME_LABEL.into(), key.name))
            }
            // Pods and claims are counted afresh, as its scopes may have changed. Other objects have no scope.
            Object::ResourceQuota(quota) => {
                quota.status = cluster.quotas.get(&key).map(|old| old.status.clone()).unwrap_or_default();
                quota.status.used.retain(|entry, _| entry.starts_with("count/") && entry.contains('.'));
            }
            Object::PodDisruptionBudget(budget) => budget.metadata.uid = Str::default(),
            Object::NodePool(pool) => {
                let ready = Condition { r#type: "Ready".into(), status: "True".into(), ..Condition::default() };
                match cluster.node_pools.get(&key) {
                    Some(known) => pool.status = known.status.clone(),
                    None => pool.status.conditions = vec![ready],
                }
                forget_autoscaler_events(cluster);
            }
            Object::Node(node) => {
                node.metadata.labels.try_insert(HOSTNAME_LABEL.into(), key.name);
                if *cluster.coverage.of(Kind::Node) == Access::NotInFile {
                    cluster.coverage.set(Kind::Node, Access::Whole);
                }
                return self.put_node(node.as_ref().clone());
            }
            _ => {}
        }
        cluster.apply(object);
    }
}

/// What an autoscaler said before a change is no evidence of what it will do after it.
fn forget_autoscaler_events(cluster: &mut Cluster) {
    // Or the silence that is left would show that the autoscaler has stopped.
    cluster.coverage.set(Kind::Event, Access::NotInFile);
    let said = cluster.events.iter().filter(|event| event.is_from_karpenter() || event.is_from_cluster_autoscaler());
    let said: Vec<Key> = said
        .filter(|event| !matches!(event.reason.as_str(), "Nominated" | "TriggeredScaleUp"))
        .map(|event| event.metadata.key())
        .collect();
    said.iter().for_each(|event| drop(cluster.remove(Kind::Event, event)));
}

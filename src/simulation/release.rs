//! A release: manifests applied as the API server and the controllers would take them.

use std::collections::BTreeSet;

use super::{
    Departure, Fork, Progress, claims,
    controllers::current_model,
    new_pods::{from_template, recreated, without_scheduler},
};
use crate::{
    cluster::{Access, Cluster, Owner},
    k8s::{Condition, HOSTNAME_LABEL, HorizontalPodAutoscaler, Key, Kind, Object, Pod, Str, Workload, annotation},
    scheduler::Steps,
};

const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// A cluster holds no more.
const MAX_REPLICAS: u32 = 150_000;

pub struct Release {
    /// Pods and workloads, in the order of the manifests.
    makers: Vec<Object>,
    others: Vec<Object>,
}

#[derive(Debug, thiserror::Error)]
#[error("{kind} {name} asks for {replicas} replicas; --what-if places at most {MAX_REPLICAS}")]
pub struct TooManyReplicas {
    kind: &'static str,
    name: Str,
    replicas: u32,
}

/// A pod or workload of a release.
#[derive(Clone)]
pub struct Released {
    pub owner: Owner,
    pub manner: Manner,
    /// What its pods look like, before admission.
    pub model: Pod,
    manifest: Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// It is new, or its template has changed or may have.
    RolledOut,
    /// Its pods stay, though their number may change.
    Unchanged,
    /// A Helm hook runs and ends before the rest, so it keeps no room.
    Hook,
    /// A CronJob's pods come and go beside the rest.
    Periodic,
    /// It makes no pod until it is resumed.
    Suspended,
}

impl Release {
    pub fn new(mut manifests: Vec<Object>) -> Result<Self, TooManyReplicas> {
        for object in &manifests {
            let replicas = match object {
                Object::HorizontalPodAutoscaler(autoscaler) => autoscaler.spec.min_replicas,
                _ => object.as_workload().map(Workload::wanted_pods),
            };
            if let Some(replicas) = replicas.filter(|count| *count > MAX_REPLICAS) {
                return Err(TooManyReplicas {
                    kind: object.kind().api().name,
                    name: object.meta().name.clone(),
                    replicas,
                });
            }
        }
        manifests.retain(runs_on_install);
        // As with `kubectl apply`, the last manifest of an object stands.
        let mut seen = BTreeSet::new();
        manifests.reverse();
        manifests.retain(|object| seen.insert((object.kind(), object.meta().key())));
        manifests.reverse();
        // A claim's default class, or its volume, may come later in the file.
        manifests.sort_by_key(|object| object.kind() == Kind::PersistentVolumeClaim);
        let (makers, others) =
            manifests.into_iter().partition(|object| object.kind() == Kind::Pod || object.kind().makes_pods());
        Ok(Self { makers, others })
    }

    /// Its pods and workloads, and those of the cluster that its HorizontalPodAutoscalers scale.
    pub fn workloads(&self, cluster: &Cluster) -> Vec<Released> {
        let autoscalers = self.others.iter().filter_map(|object| match object {
            Object::HorizontalPodAutoscaler(autoscaler) => target_of(autoscaler),
            _ => None,
        });
        let is_applied = |owner: &Owner| self.makers.iter().any(|maker| owner_of(maker) == *owner);
        let scaled = autoscalers.filter(|owner| !is_applied(owner)).filter_map(|owner| {
            let manifest = super::operation::as_object(owner.known_kind()?, cluster.workload(&owner)?.clone());
            Some(Released { manner: Manner::Unchanged, ..Released::of(cluster, &manifest) })
        });
        self.makers.iter().map(|maker| Released::of(cluster, maker)).chain(scaled).collect()
    }
}

impl Released {
    fn of(cluster: &Cluster, manifest: &Object) -> Self {
        let owner = owner_of(manifest);
        let model = match manifest {
            // A pod that was saved from a cluster names the node that it had, not one that it asks for.
            Object::Pod(pod) if !pod.metadata.uid.is_empty() => without_scheduler(recreated(pod)),
            Object::Pod(pod) => without_scheduler(Pod { status: Default::default(), ..Pod::clone(pod) }),
            _ => manifest.as_workload().map(|workload| from_template(&owner, workload)).unwrap_or_default(),
        };
        let (new, old) = (manifest.as_workload(), cluster.workload(&owner));
        let digest = |workload: Option<&Workload>| {
            workload.map(|each| each.spec.template_digest.clone()).filter(|text| !text.is_empty())
        };
        let is_same = digest(new).is_some() && digest(new) == digest(old);
        let manner = match new {
            Some(new) if new.spec.suspend || new.spec.paused => Manner::Suspended,
            _ if manifest.meta().annotations.contains_key(annotation::HELM_HOOK) => Manner::Hook,
            _ if manifest.kind() == Kind::CronJob => Manner::Periodic,
            _ if is_same => Manner::Unchanged,
            _ => Manner::RolledOut,
        };
        Self { owner, manner, model, manifest: manifest.clone() }
    }

    /// Whether it is judged on a fork of its own, and so takes no room from the others.
    pub fn is_apart(&self) -> bool {
        matches!(self.manner, Manner::Hook | Manner::Periodic)
    }
}

impl Fork {
    /// Applies all of a release but its pods and workloads.
    pub(super) fn apply_objects(&mut self, release: &Release) {
        release.others.iter().cloned().for_each(|object| self.apply_object(object));
    }

    /// Where it ends if this one is applied too.
    pub fn with_workload(&self, workload: &Released, steps: &Steps) -> Self {
        let mut fork = self.clone();
        fork.apply_workload(workload);
        fork.settle(steps);
        fork
    }

    /// Its controller starts work when the fork next settles.
    pub(super) fn apply_workload(&mut self, Released { owner, manner, model, manifest }: &Released) {
        let Some(workload) = manifest.as_workload() else { return self.apply_pod(owner, model) };
        let (mut workload, old) = (workload.clone(), self.cluster.workload(owner).cloned());
        if matches!(manifest.kind(), Kind::Deployment | Kind::StatefulSet | Kind::ReplicaSet) {
            let present = old.as_ref().and_then(|old| old.spec.replicas);
            workload.spec.replicas =
                Some(replicas(workload.spec.replicas, present, autoscaler_of(&self.cluster, owner)));
        }
        let running = current_model(&self.cluster, owner);
        if let Some(old) = &old {
            (workload.metadata.uid, workload.metadata.owner_references) =
                (old.metadata.uid.clone(), old.metadata.owner_references.clone());
            workload.status = if *manner == Manner::Unchanged { old.status.clone() } else { Default::default() };
        }
        self.cluster.apply(super::operation::as_object(manifest.kind(), workload));
        match (manner, running) {
            (Manner::Suspended, _) => {}
            (Manner::Unchanged, Some(running)) => self.start_controller(owner, running),
            (_, running) => {
                self.roll_out(owner, with_injected_containers(model.clone(), running, old.as_ref()));
                if matches!(manifest.kind(), Kind::Job | Kind::CronJob) {
                    self.remove_members(owner, Departure::ScaledDown);
                }
            }
        }
    }

    /// Whether the workload's pods would all be placed at its autoscaler's maximum: how many would, and that maximum.
    pub fn at_maximum(&self, owner: &Owner, steps: &Steps) -> Option<(usize, usize)> {
        let most = autoscaler_of(&self.cluster, owner)?.spec.max_replicas.min(MAX_REPLICAS);
        let (mut fork, model) = (self.clone(), Pod::clone(&self.controllers.get(owner)?.model));
        fork.change_workload(owner, |workload| workload.spec.replicas = Some(most));
        fork.start_controller(owner, model);
        fork.settle(steps);
        let progress = fork.progress(owner).filter(|_| !steps.are_spent())?;
        Some((progress.updated, progress.wanted))
    }

    /// Also for a bare pod, which has no controller.
    pub fn progress_of(&self, Released { owner, model, .. }: &Released) -> Option<Progress> {
        if owner.known_kind() != Some(Kind::Pod) {
            return self.progress(owner);
        }
        let is_placed = self.cluster.placed.get(&owner.key).is_some();
        let next = self.cluster.waiting.get(&owner.key).map_or(model, |waiting| waiting);
        Some(Progress {
            wanted: 1,
            updated: usize::from(is_placed),
            outdated: 0,
            last_made: Some(model.clone()),
            next: (!is_placed).then(|| next.clone()),
        })
    }

    fn apply_pod(&mut self, owner: &Owner, pod: &Pod) {
        self.delete_waiting(&owner.key);
        self.remove_at_once(&owner.key);
        self.order_pod(pod.clone());
    }

    fn apply_object(&mut self, mut object: Object) {
        let (cluster, key) = (&mut self.cluster, object.meta().key());
        match &mut object {
            // Applying these again does not undo their binding or allocation.
            Object::PersistentVolumeClaim(_) if cluster.volume_claims.get(&key).is_some() => return,
            Object::PersistentVolume(_) if cluster.volumes.get(&key).is_some() => return,
            Object::ResourceClaim(_) if cluster.resource_claims.get(&key).is_some() => return,
            Object::PersistentVolumeClaim(claim) => claims::admit(cluster, claim),
            Object::Namespace(namespace) => {
                drop(namespace.metadata.labels.insert(NAMESPACE_NAME_LABEL.into(), key.name))
            }
            Object::ResourceQuota(quota) => quota.status = Default::default(),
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
    cluster.coverage.set(Kind::Event, crate::cluster::Access::NotInFile);
    let said = cluster.events.iter().filter(|event| event.is_from_karpenter() || event.is_from_cluster_autoscaler());
    let said: Vec<Key> = said
        .filter(|event| !matches!(event.reason.as_str(), "Nominated" | "TriggeredScaleUp"))
        .map(|event| event.metadata.key())
        .collect();
    said.iter().for_each(|event| drop(cluster.remove(Kind::Event, event)));
}

/// A manifest that names no number leaves the present one. An autoscaler soon puts back what it had chosen.
fn replicas(applied: Option<u32>, present: Option<u32>, autoscaler: Option<&HorizontalPodAutoscaler>) -> u32 {
    match (autoscaler, applied.or(present).unwrap_or(1)) {
        (None, count) | (_, count @ 0) => count,
        (Some(autoscaler), count) => {
            let count = count.max(present.unwrap_or(0)).min(autoscaler.spec.max_replicas);
            count.max(autoscaler.spec.min_replicas.unwrap_or(1)).min(MAX_REPLICAS)
        }
    }
}

/// A webhook that added a container to the running pods will add it to the new ones.
fn with_injected_containers(mut model: Pod, running: Option<Pod>, old: Option<&Workload>) -> Pod {
    let Some((running, template)) = running.zip(old.and_then(Workload::template)) else { return model };
    let written: BTreeSet<Str> =
        template.spec.all_containers().chain(model.spec.all_containers()).map(|each| each.name.clone()).collect();
    model.spec.containers.extend(running.spec.containers.into_iter().filter(|each| !written.contains(&each.name)));
    model
        .spec
        .init_containers
        .extend(running.spec.init_containers.into_iter().filter(|each| !written.contains(&each.name)));
    model
}

pub fn autoscaler_of<'a>(cluster: &'a Cluster, owner: &Owner) -> Option<&'a HorizontalPodAutoscaler> {
    let is_its = |target: Owner| target.key == owner.key && target.kind == owner.kind;
    cluster.pod_autoscalers.within(&owner.key.namespace).find(|autoscaler| target_of(autoscaler).is_some_and(is_its))
}

fn target_of(autoscaler: &HorizontalPodAutoscaler) -> Option<Owner> {
    let target = &autoscaler.spec.scale_target_ref;
    let kind = [Kind::Deployment, Kind::StatefulSet, Kind::ReplicaSet]
        .into_iter()
        .find(|kind| kind.api().name == target.kind)?;
    Some(Owner::of_kind(kind, Key::new(&autoscaler.metadata.namespace, &target.name)))
}

fn owner_of(maker: &Object) -> Owner {
    Owner::of_kind(maker.kind(), maker.meta().key())
}

/// `helm template` also prints the hooks for tests, rollbacks and deletion.
fn runs_on_install(object: &Object) -> bool {
    let hooks = object.meta().annotations.get(annotation::HELM_HOOK);
    hooks.is_none_or(|hooks| hooks.contains("install") || hooks.contains("upgrade"))
}

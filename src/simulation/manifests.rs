//! The manifests of a release, and what each of their workloads is to do.

use std::collections::BTreeSet;

use super::{
    new_pods::{from_template, recreated, without_scheduler},
    pod_autoscalers::target_of,
};
use crate::{
    cluster::{Cluster, Field, Owner},
    k8s::{Kind, Meta, Object, Pod, Str, Workload, annotation},
    limits::MAX_REPLICAS,
};

pub struct Release {
    /// In the order of the manifests.
    pub(super) workloads: Vec<(Owner, Manifest)>,
    /// All that is no pod or workload.
    pub objects: Vec<Object>,
    /// The kind and name of each custom resource that may bring pods of which podfit knows nothing.
    pub not_judged: Vec<(Str, Str)>,
}

#[derive(Clone)]
pub(super) enum Manifest {
    Pod(Box<Pod>),
    Workload(Box<Workload>),
}

#[derive(Debug, thiserror::Error)]
#[error("{kind} {name} asks for {replicas} replicas; --what-if places at most {MAX_REPLICAS}")]
pub struct TooManyReplicas {
    kind: Str,
    name: Str,
    replicas: u32,
}

/// A pod or workload of a release.
#[derive(Clone)]
pub struct Released {
    pub owner: Owner,
    pub role: Role,
    /// What its pods look like, before admission.
    pub model: Pod,
    pub(super) manifest: Manifest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is new, or its template has changed or may have.
    RolledOut,
    /// Its pods stay, though their number may change.
    Unchanged,
    /// A hook that ends before the rest is applied.
    RunsBefore,
    /// A later hook or a CronJob. Its pods come and go beside the rest.
    RunsBeside,
    /// It makes no pod until it is resumed.
    Suspended,
}

impl Release {
    /// `custom` are custom resources with replicas and a pod template, which are judged as Deployments.
    pub fn new(mut objects: Vec<Object>, custom: Vec<(Owner, Workload)>) -> Result<Self, TooManyReplicas> {
        objects.retain(|object| runs_on_install(object.meta()));
        // As with `kubectl apply`, the last manifest of an object stands.
        let mut seen = BTreeSet::new();
        objects.reverse();
        objects.retain(|object| seen.insert((object.kind(), object.meta().key())));
        objects.reverse();
        // A claim's default class, or its volume, may come later in the file.
        objects.sort_by_key(|object| object.kind() == Kind::PersistentVolumeClaim);

        let mut release = Self { workloads: Vec::new(), objects: Vec::new(), not_judged: Vec::new() };
        for object in objects {
            let owner = Owner::of_kind(object.kind(), object.meta().key());
            if let Some(workload) = object.as_workload() {
                release.add_workload(owner, workload.clone())?;
                continue;
            }
            if let Object::HorizontalPodAutoscaler(autoscaler) = &object {
                check_replicas(&owner, autoscaler.spec.min_replicas.unwrap_or(1))?;
            }
            match object {
                Object::Pod(pod) => release.workloads.push((owner, Manifest::Pod(pod))),
                other => release.objects.push(other),
            }
        }
        custom.into_iter().try_for_each(|(owner, workload)| release.add_workload(owner, workload))?;
        Ok(release)
    }

    /// Its pods and workloads, and those of the cluster that its HorizontalPodAutoscalers scale.
    pub fn workloads(&self, cluster: &Cluster) -> Vec<Released> {
        let mut all = Vec::from_iter(self.workloads.iter().map(|(owner, it)| Released::of(cluster, owner, it.clone())));
        for object in &self.objects {
            let Object::HorizontalPodAutoscaler(autoscaler) = object else { continue };
            let target = target_of(autoscaler).filter(|owner| all.iter().all(|each| each.owner != *owner));
            let scaled = target.and_then(|owner| Released::in_cluster(cluster, &owner));
            all.extend(scaled.map(|scaled| Released { role: Role::Unchanged, ..scaled }));
        }
        all
    }

    /// Whether a hook that runs before the install goes without it, and the hook's pod could tell.
    pub fn comes_after_hooks(&self, object: &Object) -> bool {
        let runs_first = |meta: &Meta| {
            hook_phases(meta).is_some_and(|phases| phases.contains(&"pre-install") || phases.contains(&"PreSync"))
        };
        let has_first_hook =
            || self.workloads.iter().any(|(_, it)| matches!(it, Manifest::Workload(job) if runs_first(&job.metadata)));
        match object.kind() {
            _ if hook_phases(object.meta()).is_some() => false,
            Kind::MutatingWebhookConfiguration | Kind::ValidatingWebhookConfiguration => true,
            Kind::ServiceAccount => has_first_hook(),
            _ => false,
        }
    }

    fn add_workload(&mut self, owner: Owner, workload: Workload) -> Result<(), TooManyReplicas> {
        check_replicas(&owner, workload.wanted_pods())?;
        self.workloads.push((owner, Manifest::Workload(Box::new(workload))));
        Ok(())
    }
}

impl Released {
    /// A workload of the cluster, as if it were applied again.
    pub(super) fn in_cluster(cluster: &Cluster, owner: &Owner) -> Option<Self> {
        Some(Self::of(cluster, owner, Manifest::Workload(Box::new(cluster.workload(owner)?.clone()))))
    }

    fn of(cluster: &Cluster, owner: &Owner, manifest: Manifest) -> Self {
        let (model, role) = match &manifest {
            Manifest::Pod(pod) => {
                // A pod that was saved from a cluster names the node that it had, not one that it asks for.
                let new = if pod.is_hypothetical() {
                    Pod { status: Default::default(), ..*pod.clone() }
                } else {
                    recreated(pod)
                };
                (without_scheduler(new), role_of_hook(&pod.metadata).unwrap_or(Role::RolledOut))
            }
            Manifest::Workload(new) => (from_template(owner, new), role_of_workload(cluster, owner, new)),
        };
        Self { owner: owner.clone(), role, model, manifest }
    }
}

fn role_of_workload(cluster: &Cluster, owner: &Owner, new: &Workload) -> Role {
    let digest = &new.spec.template_digest;
    // A change that was made during a pause is rolled out when that ends.
    let has_held_change = |old: &Workload| old.spec.paused && old.status.updated_replicas < old.status.replicas;
    let is_same =
        cluster.workload(owner).is_some_and(|old| old.spec.template_digest == *digest && !has_held_change(old))
            && !digest.is_empty()
            && cluster.coverage.knows(Field::WorkloadSpec);
    match owner.known_kind() {
        _ if new.spec.suspend || new.spec.paused => Role::Suspended,
        Some(Kind::Job) if let Some(role) = role_of_hook(&new.metadata) => role,
        Some(Kind::CronJob) => Role::RunsBeside,
        _ if is_same => Role::Unchanged,
        _ => Role::RolledOut,
    }
}

/// The moments of an install or an upgrade at which Helm or Argo CD runs the hook. `None` for an object that is no hook.
fn hook_phases(meta: &Meta) -> Option<Vec<&str>> {
    const OF_AN_INSTALL: [&str; 7] =
        ["pre-install", "pre-upgrade", "post-install", "post-upgrade", "PreSync", "Sync", "PostSync"];
    let phases = meta.annotations.get(annotation::ARGO_HOOK).or(meta.annotations.get(annotation::HELM_HOOK))?;
    Some(phases.split(',').map(str::trim).filter(|phase| OF_AN_INSTALL.contains(phase)).collect())
}

fn role_of_hook(meta: &Meta) -> Option<Role> {
    let is_before = hook_phases(meta)?.iter().all(|phase| phase.starts_with("pre-") || *phase == "PreSync");
    Some(if is_before { Role::RunsBefore } else { Role::RunsBeside })
}

/// `helm template` also prints the hooks for tests, rollbacks and deletion.
fn runs_on_install(meta: &Meta) -> bool {
    hook_phases(meta).is_none_or(|phases| !phases.is_empty())
}

fn check_replicas(owner: &Owner, replicas: u32) -> Result<(), TooManyReplicas> {
    let too_many = || TooManyReplicas { kind: owner.kind.clone(), name: owner.key.name.clone(), replicas };
    if replicas > MAX_REPLICAS { Err(too_many()) } else { Ok(()) }
}

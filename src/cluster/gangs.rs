//! Gangs: pods that are placed all or nothing. What each system calls things is in [`GangSystem`].

use std::sync::Arc;

use super::{Cluster, store::Store};
use crate::k8s::{GangWorkload, Key, Kind, Pod, PodGroup, Str, VolcanoQueue, annotation};

const COSCHEDULING_LABELS: [&str; 2] = ["scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io"];

#[derive(Clone, Debug, Default)]
pub struct Gangs {
    pub volcano: Store<PodGroup>,
    pub volcano_queues: Store<VolcanoQueue>,
    pub coscheduling: Store<PodGroup>,
    pub native: Store<PodGroup>,
    pub native_workloads: Store<GangWorkload>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GangSystem {
    Volcano,
    Coscheduling,
    Kubernetes,
    /// The first form of Kubernetes' own API, in 1.35.
    KubernetesWorkload,
    Kai,
    YuniKorn,
}

/// What a system calls things.
pub struct GangTerms {
    /// The kind that holds the minimum, if podfit reads it.
    pub kind: Option<Kind>,
    pub minimum_field: &'static str,
    /// How a pod names its gang.
    pub reference: &'static str,
}

/// A gang, within a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GangRef {
    pub system: GangSystem,
    /// Of the object that holds the minimum.
    pub name: Str,
    /// Which of that object's groups, and which replica of the group, where it has several.
    part: (Str, Str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Minimum {
    Of(usize),
    /// The object that should state it does not exist.
    GroupMissing,
    /// That object was not read, or the system places pods by rules of its own.
    Unknown,
}

#[derive(Debug)]
pub struct Gang<'a> {
    pub reference: GangRef,
    pub minimum: Minimum,
    /// The members that have a node or have succeeded.
    pub placed: usize,
    /// By name.
    pub waiting: Vec<&'a Arc<Pod>>,
}

impl GangSystem {
    pub fn terms(self) -> GangTerms {
        let (kind, minimum_field, reference) = match self {
            Self::Volcano => (Some(Kind::VolcanoPodGroup), "minMember", "annotation scheduling.k8s.io/group-name"),
            Self::Coscheduling => {
                (Some(Kind::CoschedulingPodGroup), "minMember", "label scheduling.x-k8s.io/pod-group")
            }
            Self::Kubernetes => (Some(Kind::PodGroup), "minCount", "field schedulingGroup.podGroupName"),
            Self::KubernetesWorkload => (Some(Kind::GangWorkload), "minCount", "field workloadRef"),
            Self::Kai => (None, "minMember", "annotation pod-group-name"),
            Self::YuniKorn => (None, "minMember", "annotation yunikorn.apache.org/task-group-name"),
        };
        GangTerms { kind, minimum_field, reference }
    }
}

impl GangRef {
    pub fn new(system: GangSystem, name: &Str) -> Self {
        Self { system, name: name.clone(), part: Default::default() }
    }

    /// Volcano and KAI make up a group for each owner whose pods name none.
    pub fn is_deliberate(&self) -> bool {
        match self.system {
            GangSystem::Volcano => !self.name.starts_with("podgroup-"),
            GangSystem::Kai | GangSystem::YuniKorn => false,
            _ => true,
        }
    }

    pub fn of(pod: &Pod) -> Option<Self> {
        let (meta, spec) = (&pod.metadata, &pod.spec);
        let named = |system, name: Option<&Str>| name.map(|name| Self::new(system, name));
        // These two schedule every pod by their own rules, whether or not it names a group.
        let unnamed = Str::default();
        let under = |scheduler, key| meta.annotations.get(key).or((spec.scheduler() == scheduler).then_some(&unnamed));
        let in_workload = spec.workload_ref.as_ref().map(|reference| Self {
            part: (reference.pod_group.clone(), reference.pod_group_replica_key.clone()),
            ..Self::new(GangSystem::KubernetesWorkload, &reference.name)
        });
        in_workload
            .or_else(|| named(GangSystem::Kubernetes, spec.scheduling_group.as_ref().map(|it| &it.pod_group_name)))
            .or_else(|| named(GangSystem::Kai, under("kai-scheduler", annotation::KAI_GROUP)))
            .or_else(|| named(GangSystem::YuniKorn, under("yunikorn", annotation::YUNIKORN_GROUP)))
            .or_else(|| named(GangSystem::Volcano, meta.annotations.get(annotation::VOLCANO_GROUP)))
            .or_else(|| {
                named(GangSystem::Coscheduling, COSCHEDULING_LABELS.iter().find_map(|key| meta.labels.get(*key)))
            })
    }
}

impl Gangs {
    pub fn groups(&self, system: GangSystem) -> Option<&Store<PodGroup>> {
        match system {
            GangSystem::Volcano => Some(&self.volcano),
            GangSystem::Coscheduling => Some(&self.coscheduling),
            GangSystem::Kubernetes => Some(&self.native),
            GangSystem::KubernetesWorkload | GangSystem::Kai | GangSystem::YuniKorn => None,
        }
    }
}

impl Gang<'_> {
    pub fn members(&self) -> usize {
        self.placed + self.waiting.len()
    }

    /// How many of the waiting members must find a node together before any is bound. `None` if that is not known.
    pub fn needed(&self) -> Option<usize> {
        let Minimum::Of(minimum) = self.minimum else { return None };
        Some(minimum.saturating_sub(self.placed))
    }

    pub fn is_incomplete(&self) -> bool {
        self.minimum == Minimum::GroupMissing || self.needed().is_some_and(|needed| needed > self.waiting.len())
    }
}

impl Cluster {
    /// The gang of a waiting pod. `None` if the pod is placed by itself. It reads all pods of the namespace.
    pub fn gang_of<'a>(&'a self, pod: &'a Pod) -> Option<Gang<'a>> {
        let (reference, namespace) = (GangRef::of(pod)?, &pod.metadata.namespace);
        let key = Key::new(namespace, &reference.name);
        let group = self.gangs.groups(reference.system).and_then(|groups| groups.get(&key));
        let stated = match group {
            Some(group) => Some(group.spec.min_member.max(group.spec.scheduling_policy.gang.min_count)),
            None => self.minimum_in_workload(&key, &reference),
        };
        let was_read = |kind| self.coverage.lack(kind, namespace).is_none();
        let minimum = match stated {
            Some(..=1) => return None,
            Some(minimum) => Minimum::Of(minimum as usize),
            None if reference.system.terms().kind.is_some_and(was_read) => Minimum::GroupMissing,
            None => Minimum::Unknown,
        };
        let replicas =
            self.placed.replicas_in(namespace).filter(|(shared, _)| shared.gang.as_deref() == Some(&reference));
        let running = replicas.flat_map(|(_, pods)| pods).filter(|pod| pod.deletion_timestamp.is_none()).count();
        let placed = running + group.map_or(0, |group| group.status.succeeded as usize);
        let waiting =
            self.waiting.within(namespace).filter(|other| GangRef::of(other).as_ref() == Some(&reference)).collect();
        Some(Gang { reference, minimum, placed, waiting })
    }

    fn minimum_in_workload(&self, key: &Key, reference: &GangRef) -> Option<u32> {
        let workload =
            self.gangs.native_workloads.get(key).filter(|_| reference.system == GangSystem::KubernetesWorkload)?;
        let group = workload.spec.pod_groups.iter().find(|group| group.name == reference.part.0)?;
        Some(group.policy.gang.min_count)
    }
}

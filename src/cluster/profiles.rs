//! The scheduler's profiles: which filters run for a pod, and with which arguments.

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::SignedDuration;
use strum::VariantArray;

use super::{CPU, MEMORY, Resource};
use crate::k8s::{NodeSelector, PodSpec, SpreadConstraint, Str};

static DEFAULT: LazyLock<Profile> = LazyLock::new(Profile::default);

/// The scheduler's filter plugins, under its names and in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString, VariantArray)]
pub enum Plugin {
    NodeUnschedulable,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
    NodeDeclaredFeatures,
}

/// By `schedulerName`. Empty unless the scheduler's configuration was given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profiles(pub BTreeMap<Str, Profile>);

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// In the order in which they run.
    pub filters: Vec<Plugin>,
    /// A plugin can refuse a pod here though its filter is off.
    pub pre_filters: Vec<Plugin>,
    /// Whether a pod whose device claims do not exist is held before the queue.
    pub awaits_device_claims: bool,
    pub preempts: bool,
    pub added_affinity: Option<NodeSelector>,
    pub ignored_resources: Vec<Str>,
    pub ignored_resource_groups: Vec<Str>,
    /// Those with `DoNotSchedule`, for pods that have no constraints of their own.
    pub default_constraints: Vec<SpreadConstraint>,
    pub binding_timeout: SignedDuration,
    /// Plugins from outside Kubernetes that may refuse a pod. podfit cannot run them.
    pub foreign_plugins: Vec<Str>,
    /// For each extender that filters: the resources whose pods it sees, or none if it sees all.
    pub extenders: Vec<Vec<Str>>,
    pub scoring: ScoringStrategy,
    /// Whether it has other scores than the default ones, or other weights. Any node that fits may then be chosen.
    pub has_own_scores: bool,
}

/// How NodeResourcesFit scores a node. Each of its three types is a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoringStrategy {
    /// Each with its weight.
    pub resources: Vec<(Resource, f64)>,
    /// The score at each use of a resource, both in per cent and by rising use. Between two points it is a line.
    pub shape: Vec<(f64, f64)>,
}

impl Default for ScoringStrategy {
    fn default() -> Self {
        let resources = [CPU, MEMORY].map(|name| (Resource::named(name), 1.0)).into();
        Self { resources, shape: vec![(0.0, 100.0), (100.0, 0.0)] }
    }
}

impl ScoringStrategy {
    pub fn score_at(&self, used: f64) -> f64 {
        let next = self.shape.partition_point(|(point, _)| *point < used);
        match (self.shape[..next].last(), self.shape.get(next)) {
            (Some((from, low)), Some((to, high))) => low + (high - low) * (used - from) / (to - from),
            (Some((_, score)), None) | (None, Some((_, score))) => *score,
            (None, None) => 0.0,
        }
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            filters: Plugin::VARIANTS.to_vec(),
            pre_filters: Plugin::VARIANTS.to_vec(),
            awaits_device_claims: true,
            preempts: true,
            added_affinity: None,
            ignored_resources: Vec::new(),
            ignored_resource_groups: Vec::new(),
            default_constraints: Vec::new(),
            binding_timeout: SignedDuration::from_secs(600),
            foreign_plugins: Vec::new(),
            extenders: Vec::new(),
            scoring: ScoringStrategy::default(),
            has_own_scores: false,
        }
    }
}

impl Profiles {
    /// A scheduler that the configuration does not describe is taken to have the default profile.
    pub fn of(&self, spec: &PodSpec) -> &Profile {
        self.0.get(spec.scheduler()).unwrap_or(&DEFAULT)
    }

    pub fn describes(&self, spec: &PodSpec) -> bool {
        self.0.contains_key(spec.scheduler())
    }
}

impl Profile {
    pub fn filters_by(&self, plugin: Plugin) -> bool {
        self.filters.contains(&plugin)
    }

    pub fn pre_filters_by(&self, plugin: Plugin) -> bool {
        self.pre_filters.contains(&plugin)
    }

    /// Only an extended resource can be ignored.
    pub fn ignores(&self, resource: &str) -> bool {
        let Some((group, _)) = resource.split_once('/').filter(|_| !resource.contains("kubernetes.io/")) else {
            return false;
        };
        self.ignored_resources.iter().any(|name| name == resource)
            || self.ignored_resource_groups.iter().any(|name| name == group)
    }

    /// Whether a plugin or an extender that podfit cannot run has a say about the pod.
    pub fn has_foreign_filter_for(&self, spec: &PodSpec) -> bool {
        let is_named = |resource: &Str| {
            let mut lists = spec.all_containers().flat_map(|each| [&each.resources.requests, &each.resources.limits]);
            lists.any(|list| list.contains_key(resource))
        };
        !self.foreign_plugins.is_empty()
            || self.extenders.iter().any(|managed| managed.is_empty() || managed.iter().any(is_named))
    }
}

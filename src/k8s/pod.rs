//! Pods.

use serde_json::Value;

use super::{
    Condition, DiskSources, GangWorkloadRef, Handler, LabelSelector, Labels, Lifecycle, Meta, Named, NodeSelector,
    PersistentVolumeClaim, PodStatus, Present, ResourceList, SchedulingGroup, SecurityCheck, SecurityContext, Str,
    Taint, Toleration, annotation, meta::bounded_name,
};

/// The resources that decide a pod's quality of service.
pub const CPU_AND_MEMORY: [&str; 2] = ["cpu", "memory"];
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";
/// The priority of `system-cluster-critical`; no class that a user makes can reach it.
pub const SYSTEM_CRITICAL_PRIORITY: i32 = 2_000_000_000;
/// The flags of cluster-autoscaler that podfit reads. Of other arguments, only a known autoscaler's program is held.
const AUTOSCALER_FLAGS: [&str; 3] = ["--node-group-auto-discovery=", "--nodes=", "--expendable-pods-priority-cutoff="];

lean! {
    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodSpec {
        pub node_name: Str,
        #[serde(deserialize_with = "bounded_name")]
        pub scheduler_name: Str,
        pub scheduling_gates: Vec<Named>,
        pub priority: Option<i32>,
        pub priority_class_name: Str,
        pub preemption_policy: Str,
        pub runtime_class_name: Str,
        pub active_deadline_seconds: Option<i64>,
        pub restart_policy: Str,
        pub host_network: bool,
        pub host_users: Option<bool>,
        pub containers: Vec<Container>,
        pub init_containers: Vec<Container>,
        pub resources: Requirements,
        pub overhead: ResourceList,
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
        pub affinity: Affinity,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub volumes: Vec<Volume>,
        pub resource_claims: Vec<PodResourceClaim>,
        pub image_pull_secrets: Vec<Named>,
        pub workload_ref: Option<Box<GangWorkloadRef>>,
        pub scheduling_group: Option<Box<SchedulingGroup>>,
        pub service_account_name: Str,
        /// Not of the API: the checks of Pod Security that the pod fails. `None` if their fields were not read.
        pub podfit_violations: Option<Vec<SecurityCheck>>,
        // These are held only while the pod is decoded.
        pub service_account: Option<Box<str>>,
        pub security_context: Option<Box<SecurityContext>>,
        pub os: Option<Box<Named>>,
        #[serde(rename = "hostPID")]
        pub host_pid: bool,
        #[serde(rename = "hostIPC")]
        pub host_ipc: bool,
    }

    pub struct Container {
        pub name: Str,
        pub image: Str,
        pub command: Vec<Str>,
        pub args: Vec<Str>,
        pub restart_policy: Str,
        pub restart_policy_rules: Vec<RestartRule>,
        pub resources: Requirements,
        pub ports: Vec<ContainerPort>,
        /// Only those with options that a node must support.
        pub volume_mounts: Vec<VolumeMount>,
        // These are held only while the pod is decoded.
        pub security_context: Option<Box<SecurityContext>>,
        pub liveness_probe: Option<Box<Handler>>,
        pub readiness_probe: Option<Box<Handler>>,
        pub startup_probe: Option<Box<Handler>>,
        pub lifecycle: Option<Box<Lifecycle>>,
    }

    pub struct VolumeMount {
        pub bind_mount_options: Vec<Str>,
    }

    pub struct RestartRule {
        pub action: Str,
    }

    pub struct Requirements {
        pub requests: ResourceList,
        pub limits: ResourceList,
        /// Kept whole, so that a patch which adds requests does not replace it.
        pub claims: Vec<Value>,
    }

    pub struct ContainerPort {
        pub container_port: i32,
        pub host_port: i32,
        #[serde(rename = "hostIP")]
        pub host_ip: Str,
        pub protocol: Str,
    }

    pub struct Affinity {
        pub node_affinity: Rules<Option<NodeSelector>>,
        pub pod_affinity: Rules<Vec<PodAffinityTerm>>,
        pub pod_anti_affinity: Rules<Vec<PodAffinityTerm>>,
    }

    pub struct PodAffinityTerm {
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<Str>,
        pub namespace_selector: Option<LabelSelector>,
        pub topology_key: Str,
        pub match_label_keys: Vec<Str>,
        pub mismatch_label_keys: Vec<Str>,
    }

    pub struct SpreadConstraint {
        pub max_skew: i32,
        pub topology_key: Str,
        pub when_unsatisfiable: Str,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<Str>,
        pub min_domains: Option<i32>,
        pub node_affinity_policy: Str,
        pub node_taints_policy: Str,
    }

    pub struct Volume {
        pub name: Str,
        pub persistent_volume_claim: Option<ClaimSource>,
        pub ephemeral: Option<Box<EphemeralSource>>,
        pub empty_dir: Option<Present>,
        pub host_path: Option<Box<HostPath>>,
        /// An in-tree source that the scheduler does not count. It is held only while the pod is decoded.
        #[serde(rename = "nfs", alias = "azureFile", alias = "cephfs", alias = "fc", alias = "flexVolume")]
        #[serde(alias = "flocker", alias = "gitRepo", alias = "glusterfs", alias = "photonPersistentDisk")]
        #[serde(alias = "quobyte", alias = "scaleIO", alias = "storageos", alias = "vsphereVolume")]
        pub other_in_tree: Option<Present>,
        #[serde(flatten)]
        pub disks: Box<DiskSources>,
    }

    pub struct HostPath {
        /// Held only where it marks the pod as a storage or network plugin.
        pub path: Str,
    }

    pub struct ClaimSource {
        pub claim_name: Str,
    }

    pub struct EphemeralSource {
        pub volume_claim_template: PersistentVolumeClaim,
    }

    pub struct PodResourceClaim {
        pub name: Str,
        pub resource_claim_name: Str,
        pub resource_claim_template_name: Str,
    }
}

/// The required and preferred halves of an affinity. Preferences never keep a pod Pending, so they stay opaque.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, expecting = "a mapping")]
pub struct Rules<T: Default + PartialEq> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution", skip_serializing_if = "super::is_default")]
    pub required: T,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution", skip_serializing_if = "Vec::is_empty")]
    pub preferred: Vec<Value>,
}

impl Pod {
    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Whether the pod comes from a manifest, and has never been seen by an API server.
    pub fn is_hypothetical(&self) -> bool {
        self.metadata.uid.is_empty()
    }

    /// Whether its resources are surely those that admission gave it, and not those of a later resize in place.
    pub fn has_admitted_resources(&self) -> bool {
        self.metadata.generation == 1
            || self.metadata.annotations.contains_key(annotation::VPA_UPDATES)
            || (self.spec.node_name.is_empty() && !self.is_hypothetical())
    }

    pub fn is_daemon(&self) -> bool {
        self.metadata.controller().is_some_and(|owner| owner.kind == "DaemonSet")
    }

    pub fn is_static(&self) -> bool {
        self.metadata.annotations.contains_key(annotation::MIRROR_POD)
            || self.metadata.controller().is_some_and(|owner| owner.kind == "Node")
    }

    /// A running pod whose conditions are not in the input counts as ready.
    pub fn is_ready(&self) -> bool {
        match Condition::find(&self.status.conditions, "Ready") {
            Some(ready) => ready.is_true(),
            None => !self.spec.node_name.is_empty() && self.status.phase != "Pending",
        }
    }

    /// The `PodScheduled` condition, if it records a failed attempt by a scheduler.
    pub fn refusal(&self) -> Option<&Condition> {
        Condition::find(&self.status.conditions, "PodScheduled")
            .filter(|condition| !condition.is_true() && condition.reason != "SchedulingGated")
    }
}

impl PodSpec {
    pub fn scheduler(&self) -> &str {
        if self.scheduler_name.is_empty() { DEFAULT_SCHEDULER } else { &self.scheduler_name }
    }

    pub fn priority(&self) -> i32 {
        self.priority.unwrap_or(0)
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.covers(taint))
    }

    /// Whether a node meets the selector and the required node affinity.
    pub fn selects(&self, labels: &Labels, node: &Str) -> bool {
        self.node_selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.affinity.node_affinity.required.as_ref().is_none_or(|terms| terms.matches(labels, Some(node)))
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }

    pub fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.containers.iter_mut().chain(&mut self.init_containers)
    }

    /// The flags that podfit reads, if this pod runs cluster-autoscaler.
    pub fn autoscaler_flags(&self) -> Option<impl Iterator<Item = &Str>> {
        let container = self.containers.iter().find(|container| container.is_autoscaler())?;
        Some(container.command.iter().chain(&container.args))
    }

    /// Such pods hold spare room, which any other pod takes from them by preemption.
    pub fn is_placeholder(&self) -> bool {
        let is_pause = |container: &Container| {
            let name = container.image.rsplit('/').next().unwrap_or_default();
            name.split([':', '@', '-']).next() == Some("pause")
        };
        self.priority() < 0 && self.containers.iter().all(is_pause)
    }

    pub fn runs_karpenter(&self) -> bool {
        self.containers.iter().any(|container| container.image.contains("karpenter/controller"))
    }

    /// Lets go of all that no analysis reads.
    pub(super) fn forget_arguments(&mut self) {
        self.check_security();
        if let Some(name) = self.service_account.take().filter(|_| self.service_account_name.is_empty()) {
            self.service_account_name = name.into();
        }
        for container in self.all_containers_mut() {
            let is_autoscaler = container.is_autoscaler();
            for words in [&mut container.command, &mut container.args] {
                words.retain(|word| {
                    is_autoscaler && AUTOSCALER_FLAGS.iter().any(|flag| word.starts_with(flag))
                        || word.ends_with("/cluster-proportional-autoscaler")
                });
                words.shrink_to_fit();
            }
            container.volume_mounts.retain(|mount| !mount.bind_mount_options.is_empty());
            container.volume_mounts.shrink_to_fit();
        }
        for host_path in self.volumes.iter_mut().filter_map(|volume| volume.host_path.as_mut()) {
            if !host_path.path.contains("/plugins/") && !host_path.path.contains("/cni") {
                host_path.path = Str::default();
            }
        }
    }
}

impl Container {
    /// Of an init container: whether it keeps running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    fn is_autoscaler(&self) -> bool {
        // The autoscaler that scales DNS with the cluster's size can have an image of the same name.
        let is_proportional =
            [&self.image, &self.name].into_iter().chain(&self.command).any(|word| word.contains("proportional"));
        !is_proportional && (self.image.contains("cluster-autoscaler") || self.name.ends_with("cluster-autoscaler"))
    }
}

impl SpreadConstraint {
    pub fn is_required(&self) -> bool {
        self.when_unsatisfiable == "DoNotSchedule"
    }
}

impl Volume {
    /// The PersistentVolumeClaim behind this volume of the pod named `pod`.
    pub fn claim_name(&self, pod: &str) -> Option<Str> {
        match &self.persistent_volume_claim {
            Some(source) => Some(source.claim_name.clone()),
            None => self.ephemeral.as_ref().map(|_| smol_str::format_smolstr!("{pod}-{}", self.name)),
        }
    }

    pub fn affects_scheduling(&self) -> bool {
        self.persistent_volume_claim.is_some() || self.ephemeral.is_some() || !super::is_default(&self.disks)
    }
}

//! Kueue's objects, in `v1beta1` and `v1beta2`.

use jiff::Timestamp;

use super::{
    Condition, Conditions, LabelSelector, Labels, Meta, Named, Quantity, ResourceList, Str, Taint, Template,
    Toleration, annotation, time,
};

pub const QUEUE_NAME_LABEL: &str = "kueue.x-k8s.io/queue-name";
pub const QUEUE_PRIORITY_LABEL: &str = "kueue.x-k8s.io/priority-class";
pub const QUEUE_GATE: &str = "kueue.x-k8s.io/admission";

lean! {
    /// Kueue's `Workload`: one job, or one group of pods, in a queue.
    pub struct QueuedWorkload {
        pub metadata: Meta,
        pub spec: QueuedWorkloadSpec,
        pub status: QueuedWorkloadStatus,
    }

    pub struct QueuedWorkloadSpec {
        pub queue_name: Str,
        pub active: Option<bool>,
        pub priority: i32,
        pub pod_sets: Vec<PodSet>,
    }

    pub struct PodSet {
        pub name: Str,
        pub count: u32,
        pub min_count: Option<u32>,
        pub template: Option<Box<Template>>,
        pub topology_request: TopologyRequest,
    }

    pub struct TopologyRequest {
        pub required: Str,
    }

    pub struct QueuedWorkloadStatus {
        pub conditions: Vec<Condition>,
        pub admission: Option<Admission>,
        pub resource_requests: Vec<PodSetRequest>,
        pub admission_checks: Vec<CheckState>,
        pub requeue_state: RequeueState,
        pub reclaimable_pods: Vec<ReclaimablePods>,
    }

    pub struct Admission {
        pub cluster_queue: Str,
        pub pod_set_assignments: Vec<PodSetAssignment>,
    }

    pub struct PodSetAssignment {
        pub name: Str,
        pub count: Option<u32>,
        /// The flavor of each resource.
        pub flavors: Labels,
        pub resource_usage: ResourceList,
    }

    pub struct PodSetRequest {
        pub name: Str,
        pub resources: ResourceList,
    }

    pub struct CheckState {
        pub name: Str,
        pub state: Str,
        pub message: Str,
    }

    pub struct RequeueState {
        pub count: u32,
        #[serde(deserialize_with = "time::deadline")]
        pub requeue_at: Option<Timestamp>,
    }

    pub struct ReclaimablePods {
        pub name: Str,
        pub count: u32,
    }

    pub struct LocalQueue {
        pub metadata: Meta,
        pub spec: LocalQueueSpec,
        pub status: Conditions,
    }

    pub struct LocalQueueSpec {
        pub cluster_queue: Str,
        pub stop_policy: Str,
    }

    /// A ClusterQueue or a Cohort: one node of a tree of quotas.
    pub struct ClusterQueue {
        pub metadata: Meta,
        pub spec: ClusterQueueSpec,
        pub status: ClusterQueueStatus,
    }

    pub struct ClusterQueueSpec {
        /// The cohort above it.
        #[serde(alias = "cohort", alias = "parentName", alias = "parent")]
        pub cohort_name: Str,
        pub namespace_selector: Option<LabelSelector>,
        pub queueing_strategy: Str,
        pub stop_policy: Str,
        pub preemption: QueuePreemption,
        pub admission_checks: Vec<Str>,
        pub admission_checks_strategy: ChecksStrategy,
        pub resource_groups: Vec<ResourceGroup>,
    }

    pub struct QueuePreemption {
        pub reclaim_within_cohort: Str,
    }

    pub struct ChecksStrategy {
        pub admission_checks: Vec<Named>,
    }

    pub struct ResourceGroup {
        pub covered_resources: Vec<Str>,
        pub flavors: Vec<FlavorQuotas>,
    }

    pub struct FlavorQuotas {
        pub name: Str,
        pub resources: Vec<FlavorQuota>,
    }

    pub struct FlavorQuota {
        pub name: Str,
        pub nominal_quota: Quantity,
        pub borrowing_limit: Option<Quantity>,
        pub lending_limit: Option<Quantity>,
    }

    pub struct ClusterQueueStatus {
        pub conditions: Vec<Condition>,
        pub flavors_reservation: Vec<FlavorUsage>,
    }

    pub struct FlavorUsage {
        pub name: Str,
        pub resources: Vec<ResourceUsage>,
    }

    pub struct ResourceUsage {
        pub name: Str,
        pub total: Quantity,
    }

    pub struct ResourceFlavor {
        pub metadata: Meta,
        pub spec: ResourceFlavorSpec,
    }

    pub struct ResourceFlavorSpec {
        pub node_labels: Labels,
        pub node_taints: Vec<Taint>,
        pub tolerations: Vec<Toleration>,
        pub topology_name: Str,
    }

    pub struct AdmissionCheck {
        pub metadata: Meta,
        pub spec: AdmissionCheckSpec,
        pub status: Conditions,
    }

    pub struct AdmissionCheckSpec {
        pub controller_name: Str,
    }
}

impl QueuedWorkload {
    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        Condition::find(&self.status.conditions, r#type)
    }

    pub fn is(&self, r#type: &str) -> bool {
        self.condition(r#type).is_some_and(Condition::is_true)
    }

    /// How many pods of a set have finished, and given their quota back.
    pub fn reclaimable(&self, set: &str) -> u32 {
        self.status.reclaimable_pods.iter().find(|pods| pods.name == set).map_or(0, |pods| pods.count)
    }

    /// Whether the queue is done with it, so that its pods may run.
    pub fn is_admitted(&self) -> bool {
        self.is("Admitted") && !self.is("Evicted")
    }

    /// The templates are most of it, and matter only while it waits.
    pub(super) fn tidy(&mut self) {
        let is_admitted = self.is_admitted();
        for set in &mut self.spec.pod_sets {
            set.template.take_if(|_| is_admitted);
            set.template.iter_mut().for_each(|template| template.spec.forget_arguments());
        }
    }
}

impl Meta {
    /// The name of the Kueue pod group that this pod is in.
    pub fn queued_group(&self) -> Option<&Str> {
        self.labels.get(annotation::KUEUE_GROUP).or_else(|| self.annotations.get(annotation::KUEUE_GROUP))
    }
}

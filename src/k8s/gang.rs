//! The groups of pods that are scheduled all or nothing, and Volcano's queues.

use super::{Condition, Meta, ResourceList, Str};

lean! {
    /// Volcano's, coscheduling's or Kubernetes' own. Each fills the fields that it has.
    pub struct PodGroup {
        pub metadata: Meta,
        pub spec: PodGroupSpec,
        pub status: PodGroupStatus,
    }

    pub struct PodGroupSpec {
        pub min_member: u32,
        pub min_resources: ResourceList,
        pub queue: Str,
        pub scheduling_policy: GroupPolicy,
    }

    pub struct GroupPolicy {
        pub gang: GangPolicy,
    }

    pub struct GangPolicy {
        pub min_count: u32,
    }

    pub struct PodGroupStatus {
        pub phase: Str,
        pub succeeded: u32,
        pub conditions: Vec<Condition>,
    }

    /// The `Workload` of Kubernetes 1.35, which holds its groups' policies itself.
    pub struct GangWorkload {
        pub metadata: Meta,
        pub spec: GangWorkloadSpec,
    }

    pub struct GangWorkloadSpec {
        pub pod_groups: Vec<NamedGroupPolicy>,
    }

    pub struct NamedGroupPolicy {
        pub name: Str,
        pub policy: GroupPolicy,
    }

    /// A pod's `workloadRef`.
    pub struct GangWorkloadRef {
        pub name: Str,
        pub pod_group: Str,
        pub pod_group_replica_key: Str,
    }

    pub struct SchedulingGroup {
        pub pod_group_name: Str,
    }

    pub struct VolcanoQueue {
        pub metadata: Meta,
        pub spec: VolcanoQueueSpec,
        pub status: VolcanoQueueStatus,
    }

    pub struct VolcanoQueueSpec {
        pub capability: ResourceList,
    }

    pub struct VolcanoQueueStatus {
        pub state: Str,
        pub allocated: ResourceList,
    }
}

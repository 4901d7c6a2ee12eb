//! What the scheduler and the kubelet report of a pod.

use jiff::Timestamp;

use super::{Condition, NodeAllocatableClaimStatus, PodResourceClaim, Requirements, ResourceList, Str, time};

lean! {
    pub struct PodStatus {
        pub phase: Str,
        pub reason: Str,
        pub message: Str,
        pub conditions: Vec<Condition>,
        pub nominated_node_name: Str,
        #[serde(deserialize_with = "time::past")]
        pub start_time: Option<Timestamp>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub resource_claim_statuses: Vec<PodResourceClaim>,
        pub resources: Option<Box<Requirements>>,
        pub allocated_resources: ResourceList,
        pub node_allocatable_resource_claim_statuses: Vec<NodeAllocatableClaimStatus>,
        /// Not of the API: the pod could not be decoded, and only its name and node are known.
        pub podfit_unreadable: bool,
    }

    pub struct ContainerStatus {
        pub name: Str,
        pub ready: bool,
        pub restart_count: u32,
        pub state: ContainerState,
        pub last_state: ContainerState,
        pub resources: Option<Requirements>,
        pub allocated_resources: ResourceList,
    }

    pub struct ContainerState {
        pub waiting: Option<Waiting>,
        pub running: Option<Running>,
        pub terminated: Option<Terminated>,
    }

    pub struct Running {
        #[serde(deserialize_with = "time::past")]
        pub started_at: Option<Timestamp>,
    }

    pub struct Terminated {
        pub exit_code: i32,
        pub reason: Str,
    }

    pub struct Waiting {
        pub reason: Str,
        pub message: Str,
    }
}

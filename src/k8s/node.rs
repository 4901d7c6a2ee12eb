//! Nodes and their taints.

mod images;

pub use self::images::NodeImages;
use super::{Condition, Meta, ResourceList, Str};

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE_LABEL: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";
pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";
pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";

lean! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct Taint {
        pub key: Str,
        pub value: Str,
        pub effect: Str,
    }

    pub struct NodeStatus {
        pub allocatable: ResourceList,
        pub capacity: ResourceList,
        pub conditions: Vec<Condition>,
        pub node_info: NodeSystemInfo,
        pub declared_features: Vec<Str>,
        pub images: NodeImages,
    }

    pub struct NodeSystemInfo {
        pub kubelet_version: Str,
    }
}

/// Why a taint is on a node. Only a deliberate one says which pods the node is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaintPurpose {
    Deliberate,
    Cordon,
    Health,
    Startup,
    Removal,
}

impl Taint {
    pub fn no_schedule(key: &'static str) -> Self {
        Self { key: Str::new_static(key), value: Str::default(), effect: Str::new_static("NoSchedule") }
    }

    pub fn blocks(&self) -> bool {
        matches!(self.effect.as_str(), "NoSchedule" | "NoExecute")
    }

    pub fn purpose(&self) -> TaintPurpose {
        let key = self.key.as_str();
        match key {
            CORDON_TAINT => TaintPurpose::Cordon,
            NOT_READY_TAINT
            | "node.kubernetes.io/unreachable"
            | "node.kubernetes.io/network-unavailable"
            | "node.kubernetes.io/memory-pressure"
            | "node.kubernetes.io/disk-pressure"
            | "node.kubernetes.io/pid-pressure"
            | "node.kubernetes.io/out-of-service"
            | "node.cloudprovider.kubernetes.io/shutdown"
            | "NodeWithImpairedVolumes" => TaintPurpose::Health,
            "node.cloudprovider.kubernetes.io/uninitialized"
            | "node.cluster.x-k8s.io/uninitialized"
            | "karpenter.sh/unregistered" => TaintPurpose::Startup,
            "ToBeDeletedByClusterAutoscaler"
            | "karpenter.sh/disrupted"
            | "karpenter.sh/disruption"
            | "cloud.google.com/impending-node-termination" => TaintPurpose::Removal,
            _ if key.starts_with("aws-node-termination-handler/") => TaintPurpose::Removal,
            _ if key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/") => TaintPurpose::Health,
            _ if key.ends_with("/agent-not-ready")
                || key.starts_with("readiness.k8s.io/")
                || key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/")
                || key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/") =>
            {
                TaintPurpose::Startup
            }
            _ => TaintPurpose::Deliberate,
        }
    }

    /// Whether the taint keeps a node for the system, or marks one that is no real machine.
    pub fn is_off_limits(&self) -> bool {
        matches!(
            self.key.as_str(),
            "node-role.kubernetes.io/control-plane"
                | "node-role.kubernetes.io/controlplane"
                | "node-role.kubernetes.io/master"
                | "node-role.kubernetes.io/etcd"
                | "node-role.kubernetes.io/infra"
                | "CriticalAddonsOnly"
                | "eks.amazonaws.com/compute-type"
                | "virtual-kubelet.io/provider"
                | "kwok.x-k8s.io/node"
        )
    }
}

impl Node {
    /// The condition that explains a health taint.
    pub fn condition_behind(&self, taint: &Taint) -> Option<&Condition> {
        let r#type = match taint.key.strip_prefix("node.kubernetes.io/")? {
            "not-ready" | "unreachable" => "Ready",
            "network-unavailable" => "NetworkUnavailable",
            "memory-pressure" => "MemoryPressure",
            "disk-pressure" => "DiskPressure",
            "pid-pressure" => "PIDPressure",
            _ => return None,
        };
        Condition::find(&self.status.conditions, r#type).filter(|condition| condition.is_true() != (r#type == "Ready"))
    }

    /// Drops the conditions that say all is well, and fills `allocatable` as the API server would.
    pub(super) fn tidy(&mut self) {
        self.status.conditions.retain(|condition| condition.r#type == "Ready" || condition.is_true());
        self.status.conditions.shrink_to_fit();
        if self.status.allocatable.is_empty() {
            self.status.allocatable = self.status.capacity.clone();
        }
    }
}

//! What cluster-autoscaler and Karpenter publish.

use super::{Condition, Conditions, Meta, Requirement, ResourceList, Str, Taint};

pub const KARPENTER_POOL_LABEL: &str = "karpenter.sh/nodepool";

lean! {
    /// cluster-autoscaler's status ConfigMap.
    pub struct StatusMap {
        pub metadata: Meta,
        pub data: StatusText,
    }

    pub struct StatusText {
        pub status: Str,
    }

    pub struct NodePool {
        pub metadata: Meta,
        pub spec: NodePoolSpec,
        pub status: NodePoolStatus,
    }

    pub struct NodePoolSpec {
        pub template: NodeTemplate,
        pub limits: ResourceList,
        pub replicas: Option<i64>,
    }

    pub struct NodeTemplate {
        pub metadata: Meta,
        pub spec: NodeTemplateSpec,
    }

    pub struct NodeTemplateSpec {
        pub requirements: Vec<Requirement>,
        pub taints: Vec<Taint>,
        pub startup_taints: Vec<Taint>,
    }

    pub struct NodePoolStatus {
        pub resources: ResourceList,
        pub conditions: Vec<Condition>,
    }

    /// A NodeClaim.
    pub struct Conditioned {
        pub metadata: Meta,
        pub status: Conditions,
    }
}

impl StatusMap {
    /// Goes by the text, since a file does not say under which name the autoscaler was told to write.
    pub fn is_autoscaler_status(&self) -> bool {
        self.data.status.starts_with("Cluster-autoscaler status at") || self.data.status.contains("autoscalerStatus:")
    }
}

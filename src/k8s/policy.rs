//! Objects that shape a pod at admission, or protect it from eviction.

use super::{IntOrPercent, LabelSelector, Labels, Meta, ResourceList, Str, Toleration};

lean! {
    pub struct LimitRange {
        pub metadata: Meta,
        pub spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        pub limits: Vec<Limits>,
    }

    pub struct Limits {
        pub r#type: Str,
        pub default: ResourceList,
        pub default_request: ResourceList,
        pub min: ResourceList,
        pub max: ResourceList,
        pub max_limit_request_ratio: ResourceList,
    }

    pub struct RuntimeClass {
        pub metadata: Meta,
        pub overhead: Overhead,
        pub scheduling: RuntimeScheduling,
    }

    pub struct Overhead {
        pub pod_fixed: ResourceList,
    }

    pub struct RuntimeScheduling {
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
    }

    pub struct PriorityClass {
        pub metadata: Meta,
        pub value: i32,
        pub global_default: bool,
        pub preemption_policy: Str,
    }

    pub struct PodDisruptionBudget {
        pub metadata: Meta,
        pub spec: DisruptionBudgetSpec,
        pub status: DisruptionBudgetStatus,
    }

    pub struct DisruptionBudgetSpec {
        pub selector: Option<LabelSelector>,
        pub min_available: Option<IntOrPercent>,
        pub max_unavailable: Option<IntOrPercent>,
        pub unhealthy_pod_eviction_policy: Str,
    }

    pub struct DisruptionBudgetStatus {
        pub disruptions_allowed: i32,
        pub current_healthy: Option<i32>,
        pub desired_healthy: Option<i32>,
        pub expected_pods: Option<i32>,
    }
}

impl LimitRange {
    pub fn for_containers(&self) -> impl Iterator<Item = &Limits> {
        self.spec.limits.iter().filter(|limits| limits.r#type == "Container")
    }

    /// Derives the defaults that the API server derives when it stores a LimitRange.
    pub(super) fn tidy(&mut self) {
        for limits in self.spec.limits.iter_mut().filter(|limits| limits.r#type == "Container") {
            fill(&mut limits.default, &limits.max);
            fill(&mut limits.default_request, &limits.default);
            fill(&mut limits.default_request, &limits.min);
        }
    }
}

/// Copies the entries that `list` lacks.
pub fn fill(list: &mut ResourceList, defaults: &ResourceList) {
    for (name, value) in defaults.iter() {
        list.try_insert(name.clone(), *value);
    }
}

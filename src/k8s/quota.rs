//! ResourceQuotas, and which pods they cover.

use serde::Deserialize;

use super::{CPU_AND_MEMORY, Meta, Operator, PersistentVolumeClaim, PodAffinityTerm, PodSpec, ResourceList, Str};

lean! {
    pub struct ResourceQuota {
        pub metadata: Meta,
        pub spec: ResourceQuotaSpec,
        pub status: ResourceQuotaStatus,
    }

    pub struct ResourceQuotaSpec {
        pub hard: ResourceList,
        pub scopes: Vec<Str>,
        pub scope_selector: ScopeSelector,
    }

    pub struct ScopeSelector {
        pub match_expressions: Vec<ScopeRequirement>,
    }

    pub struct ScopeRequirement {
        pub scope_name: Str,
        pub operator: Operator,
        pub values: Vec<Str>,
    }

    pub struct ResourceQuotaStatus {
        pub used: ResourceList,
    }
}

impl ResourceQuota {
    /// Whether a pod of the quota's namespace is within all its scopes.
    pub fn covers(&self, pod: &PodSpec) -> bool {
        let selected = &self.spec.scope_selector.match_expressions;
        self.spec.scopes.iter().all(|scope| is_in_scope(pod, scope, Operator::Exists, &[]))
            && selected.iter().all(|each| is_in_scope(pod, &each.scope_name, each.operator, &each.values))
    }

    /// The same for a claim, which only one scope can hold.
    pub fn covers_claim(&self, claim: &PersistentVolumeClaim) -> bool {
        let class = &claim.spec.volume_attributes_class_name;
        let holds = |scope: &str, operator, classes: &[Str]| {
            scope == "VolumeAttributesClass" && is_of(class, operator, classes)
        };
        let selected = &self.spec.scope_selector.match_expressions;
        self.spec.scopes.iter().all(|scope| holds(scope, Operator::Exists, &[]))
            && selected.iter().all(|each| holds(&each.scope_name, each.operator, &each.values))
    }
}

fn is_of(class: &Str, operator: Operator, classes: &[Str]) -> bool {
    match operator {
        Operator::Exists => !class.is_empty(),
        Operator::DoesNotExist => class.is_empty(),
        Operator::NotIn => !classes.contains(class),
        _ => classes.contains(class),
    }
}

fn is_in_scope(pod: &PodSpec, scope: &str, operator: Operator, classes: &[Str]) -> bool {
    match scope {
        "Terminating" => pod.active_deadline_seconds.is_some(),
        "NotTerminating" => pod.active_deadline_seconds.is_none(),
        "BestEffort" => is_best_effort(pod),
        "NotBestEffort" => !is_best_effort(pod),
        "PriorityClass" => is_of(&pod.priority_class_name, operator, classes),
        "CrossNamespacePodAffinity" => {
            [&pod.affinity.pod_affinity, &pod.affinity.pod_anti_affinity].into_iter().any(|affinity| {
                let crosses = |term: &PodAffinityTerm| !term.namespaces.is_empty() || term.namespace_selector.is_some();
                let mut preferred =
                    affinity.preferred.iter().map(|each| PodAffinityTerm::deserialize(&each["podAffinityTerm"]));
                affinity.required.iter().any(crosses) || preferred.any(|term| term.as_ref().is_ok_and(crosses))
            })
        }
        _ => false,
    }
}

fn is_best_effort(pod: &PodSpec) -> bool {
    let all = pod.all_containers().map(|container| &container.resources).chain([&pod.resources]);
    let mut amounts = all.flat_map(|resources| resources.requests.iter().chain(resources.limits.iter()));
    !amounts.any(|(name, amount)| CPU_AND_MEMORY.contains(&name.as_str()) && amount.millis() > 0)
}

//! The common reasons for which the API server refuses to apply a workload.

use super::{Release, manifests::Manifest};
use crate::{
    cluster::{Cluster, Owner},
    k8s::{IntOrPercent, Kind, LabelSelector, Quantity, Requirement, Str, Workload},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invalid {
    SelectorChanged,
    ClaimTemplatesChanged,
    SelectorMissesTemplate,
    /// `maxSurge` and `maxUnavailable` are both 0.
    RolloutCannotMove,
}

impl Release {
    pub fn invalid_workloads(&self, cluster: &Cluster) -> Vec<(Owner, Invalid)> {
        let mut found = Vec::new();
        for (owner, manifest) in &self.workloads {
            if let Manifest::Workload(new) = manifest
                && matches!(owner.known_kind(), Some(Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet))
                && let Some(why) = fault_in(new).or_else(|| forbidden_change(cluster.workload(owner)?, new))
            {
                found.push((owner.clone(), why));
            }
        }
        found
    }
}

fn fault_in(workload: &Workload) -> Option<Invalid> {
    if let (Some(selector), Some(template)) = (&workload.spec.selector, workload.template())
        && !selector.matches(&template.metadata.labels)
    {
        return Some(Invalid::SelectorMissesTemplate);
    }
    let limits = &workload.spec.strategy.rolling_update;
    let is_zero = |limit: &Option<IntOrPercent>| limit.as_ref().is_some_and(|limit| limit.rounded_up(1) == 0);
    (is_zero(&limits.max_surge) && is_zero(&limits.max_unavailable)).then_some(Invalid::RolloutCannotMove)
}

fn forbidden_change(old: &Workload, new: &Workload) -> Option<Invalid> {
    // An old snapshot holds no selector.
    let (old_selector, new_selector) = (old.spec.selector.as_ref()?, new.spec.selector.as_ref()?);
    let terms = |selector: &LabelSelector| -> Vec<Requirement> { selector.requirements().collect() };
    if terms(old_selector) != terms(new_selector) {
        return Some(Invalid::SelectorChanged);
    }
    (claims_of(old) != claims_of(new)).then_some(Invalid::ClaimTemplatesChanged)
}

/// The name, class and size of each claim template.
fn claims_of(set: &Workload) -> Vec<(&Str, Option<&Str>, Option<Quantity>)> {
    set.spec.volume_claim_templates.iter().map(|claim| (&claim.metadata.name, claim.class(), claim.size())).collect()
}

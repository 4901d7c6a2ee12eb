//! Binding conditions: a device that is allocated must report ready before its pod is bound.

use jiff::Timestamp;

use super::{refusal, resource_claim_name};
use crate::{
    cluster::Cluster,
    k8s::{AllocatedDevice, Condition, Key, Pod, ResourceClaim, Str},
    scheduler::{Blocker, DeviceProblem},
};

/// A condition that a device has not reported yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Awaited {
    pub claim: Str,
    pub driver: Str,
    pub device: Str,
    pub condition: Str,
    pub since: Option<Timestamp>,
}

enum Unready {
    Failed { device: Str, condition: Str },
    Awaited(Awaited),
}

/// The scheduler stops at the first device that is not ready.
fn first_unready(claim: &ResourceClaim) -> Option<Unready> {
    let allocation = claim.status.allocation.as_ref()?;
    let unready = |result: &AllocatedDevice| {
        let mut statuses = claim.status.devices.iter();
        let status = statuses
            .find(|each| (&each.driver, &each.pool, &each.device) == (&result.driver, &result.pool, &result.device));
        let holds = |name: &&Str| {
            status.and_then(|status| Condition::find(&status.conditions, name)).is_some_and(Condition::is_true)
        };
        let device = result.device.clone();
        if let Some(condition) = result.binding_failure_conditions.iter().find(holds) {
            return Some(Unready::Failed { device, condition: condition.clone() });
        }
        Some(Unready::Awaited(Awaited {
            condition: result.binding_conditions.iter().find(|name| !holds(name))?.clone(),
            claim: claim.metadata.name.clone(),
            driver: result.driver.clone(),
            device,
            since: allocation.allocation_timestamp,
        }))
    };
    allocation.devices.results.iter().filter(|result| !result.binding_conditions.is_empty()).find_map(unready)
}

pub fn failure(cluster: &Cluster, pod: &Pod, claim: &ResourceClaim) -> Option<Blocker> {
    let problem = match first_unready(claim)? {
        Unready::Failed { device, condition } => DeviceProblem::BindingFailed { device, condition },
        Unready::Awaited(Awaited { device, condition, since, .. }) => {
            let timeout = cluster.profiles.of(&pod.spec).binding_timeout;
            let since = since.filter(|since| cluster.now.duration_since(*since) > timeout)?;
            DeviceProblem::BindingTimedOut { device, condition, since }
        }
    };
    Some(refusal(&claim.metadata.name, problem))
}

/// What a pod that passes the filters must still wait for.
pub fn awaited_device(cluster: &Cluster, pod: &Pod) -> Option<Awaited> {
    let names = pod.spec.resource_claims.iter().filter_map(|entry| resource_claim_name(pod, entry));
    let claims = names.filter_map(|name| cluster.resource_claims.get(&Key::new(&pod.metadata.namespace, name)));
    claims.filter(|claim| failure(cluster, pod, claim).is_none()).find_map(|claim| match first_unready(claim)? {
        Unready::Awaited(awaited) => Some(awaited),
        Unready::Failed { .. } => None,
    })
}

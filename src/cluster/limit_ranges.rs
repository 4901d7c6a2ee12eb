//! The bounds that the admission plugin LimitRanger enforces.

use super::{Bound, BrokenBound, Cluster, Refusal, Resource, Resources, requests::limits_of, requests_of};
use crate::k8s::{Limits, PersistentVolumeClaim, Pod, PodSpec, Quantity, Requirements, ResourceList, Str};

impl Cluster {
    /// Checks requests against limits, and both against the namespace's LimitRanges.
    pub fn check_resources(&self, pod: &Pod) -> Result<(), Refusal> {
        for container in pod.spec.all_containers() {
            let Requirements { requests, limits, .. } = &container.resources;
            for (resource, request) in requests.iter() {
                if limits.get(resource).is_some_and(|limit| request > limit) {
                    return Err(Refusal::RequestAboveLimit {
                        container: container.name.clone(),
                        resource: resource.clone(),
                    });
                }
            }
        }
        self.check_ranges(&pod.metadata.namespace, |bounds| match bounds.r#type.as_str() {
            "Container" => pod.spec.all_containers().find_map(|container| broken_bound(bounds, &container.resources)),
            "Pod" => broken_bound(bounds, &whole_pod(&pod.spec)),
            _ => None,
        })
    }

    /// A claim has no limit, so its request is held to the maximum too.
    pub(super) fn check_claim_size(&self, claim: &PersistentVolumeClaim) -> Result<(), Refusal> {
        let requests = &claim.spec.resources.requests;
        self.check_ranges(&claim.metadata.namespace, |bounds| {
            let sizes = Requirements { requests: requests.clone(), limits: requests.clone(), claims: Vec::new() };
            broken_bound(bounds, &sizes).filter(|_| bounds.r#type == "PersistentVolumeClaim")
        })
    }

    fn check_ranges(
        &self,
        namespace: &Str,
        check: impl Fn(&Limits) -> Option<(Str, BrokenBound)>,
    ) -> Result<(), Refusal> {
        for range in self.limit_ranges.within(namespace) {
            if let Some((resource, broken)) = range.spec.limits.iter().find_map(&check) {
                let range = range.metadata.name.clone();
                return Err(Refusal::OutsideLimitRange { range, resource, broken: Box::new(broken) });
            }
        }
        Ok(())
    }
}

/// The pod's totals without its overhead, for each resource that it or any of its containers states.
fn whole_pod(spec: &PodSpec) -> Requirements {
    let spec = PodSpec { overhead: ResourceList::new(), ..spec.clone() };
    let (requests, limits) = (requests_of(&spec), limits_of(&spec));
    let mut whole = Requirements::default();
    for stated in spec.all_containers().map(|container| &container.resources).chain([&spec.resources]) {
        whole.requests.extend(stated.requests.keys().map(|name| total(name, &requests)));
        whole.limits.extend(stated.limits.keys().map(|name| total(name, &limits)));
    }
    whole
}

fn total(name: &Str, totals: &Resources) -> (Str, Quantity) {
    let resource = Resource::named(name);
    (name.clone(), resource.quantity(totals.get(&resource)))
}

fn broken_bound(bounds: &Limits, stated: &Requirements) -> Option<(Str, BrokenBound)> {
    let all = [(Bound::Min, &bounds.min), (Bound::Max, &bounds.max), (Bound::Ratio, &bounds.max_limit_request_ratio)];
    for (bound, values) in all {
        for (resource, &value) in values.iter() {
            let request = stated.requests.get(resource).map(|amount| amount.as_stored());
            let limit = stated.limits.get(resource).map(|amount| amount.as_stored());
            if !is_within(bound, value, request, limit) {
                return Some((
                    resource.clone(),
                    BrokenBound { per: bounds.r#type.clone(), bound, value, request, limit },
                ));
            }
        }
    }
    None
}

/// A minimum needs a request, a maximum needs a limit, and a ratio needs both.
fn is_within(bound: Bound, value: Quantity, request: Option<Quantity>, limit: Option<Quantity>) -> bool {
    match bound {
        Bound::Min => request.is_some_and(|request| request >= value) && limit.is_none_or(|limit| limit >= value),
        Bound::Max => limit.is_some_and(|limit| limit <= value) && request.is_none_or(|request| request <= value),
        Bound::Ratio => {
            let millis = |amount: Option<Quantity>| i128::from(amount.unwrap_or_default().millis());
            let (request, limit) = (millis(request), millis(limit));
            request > 0 && limit > 0 && limit * 1000 <= request * i128::from(value.millis())
        }
    }
}

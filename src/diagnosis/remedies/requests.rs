//! The smallest cut that brings a pod's request down to what is available.

use crate::{
    cluster::{CPU, Cluster, Resource, requests_of},
    diagnosis::suggestion::edit_of_requests,
    k8s::{CPU_AND_MEMORY, Pod, PodSpec, Quantity, Requirements},
    simulation::{Cut, Edit},
};

const CORE: i64 = 1000;
const MEBIBYTE: i64 = 1 << 20;
pub const GIBIBYTE: i64 = 1 << 30;
/// No container starts with less memory than this.
const LEAST_BYTES: i64 = 4 * MEBIBYTE;

/// By how much the edit divides a request.
pub fn depth_of(edit: &Edit) -> f64 {
    match edit {
        Edit::Requests { from, to, is_typo: false, .. } => *from as f64 / (*to).max(1) as f64,
        _ => 1.0,
    }
}

fn is_guaranteed(spec: &PodSpec) -> bool {
    let is_at_limits = |resources: &Requirements| {
        let Requirements { requests, limits, .. } = resources;
        CPU_AND_MEMORY.iter().all(|name| limits.contains_key(*name) && limits.get(*name) == requests.get(*name))
    };
    if spec.resources.limits.is_empty() {
        spec.all_containers().all(|container| is_at_limits(&container.resources))
    } else {
        is_at_limits(&spec.resources)
    }
}

/// The step in which a person would write an amount of this size.
pub fn step(resource: &Resource, amount: i64) -> i64 {
    let page = resource.name().strip_prefix("hugepages-").and_then(|size| size.parse::<Quantity>().ok());
    match page {
        Some(page) => page.units().max(1),
        None if resource.is_bytes() && amount >= 32 * GIBIBYTE => GIBIBYTE,
        None if resource.is_bytes() => MEBIBYTE,
        None if resource.is(CPU) && amount >= 20 * CORE => CORE,
        None if resource.is(CPU) && amount >= 10 * CORE => CORE / 10,
        None => 1,
    }
}

/// The largest number from 1 to `most` that passes, or 0. All numbers below one that passes must pass too.
pub fn largest_where(most: i64, passes: impl Fn(i64) -> bool) -> i64 {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if passes(middle) { (middle, high) } else { (low, middle - 1) };
    }
    low
}

/// Caps the largest containers first, so that small ones keep what they have.
pub fn lower(cluster: &Cluster, pod: &Pod, resource: &Resource, available: i64) -> Option<Edit> {
    let spec = &pod.spec;
    let effective = |spec: &PodSpec| requests_of(spec).get(resource);
    let budget = available.saturating_sub(resource.amount_in(&spec.overhead).unwrap_or(0));
    let step = step(resource, budget);
    if resource.is_pod_slots() || budget < step {
        return None;
    }

    // A pod-level request must cover its containers', so they are capped in either case.
    let bare = PodSpec {
        containers: spec.containers.clone(),
        init_containers: spec.init_containers.clone(),
        ..PodSpec::default()
    };
    let is_within = |cap: i64| {
        let mut capped = bare.clone();
        let requests = capped.all_containers_mut().filter_map(|each| each.resources.requests.get_mut(resource.name()));
        requests.for_each(|request| *request = resource.quantity(cap).min(*request));
        effective(&capped) <= budget
    };
    let ceiling = budget / step * step;
    let cap =
        if is_within(ceiling) { ceiling } else { largest_where(budget / step, |steps| is_within(steps * step)) * step };
    if cap < if resource.is_bytes() { LEAST_BYTES } else { 1 } {
        return None;
    }

    let containers = spec.all_containers().map(|each| (Some(each.name.clone()), &each.resources, cap));
    let over = containers.chain([(None, &spec.resources, ceiling)]);
    let over: Vec<_> =
        over.filter(|(_, resources, cap)| resource.amount_in(&resources.requests) > Some(*cap)).collect();
    // Limits stay unless they must equal the request, keep the pod Guaranteed, or a LimitRange bounds their ratio to it.
    [resource.is_special() || is_guaranteed(spec), true].into_iter().find_map(|with_limits| {
        let cuts = over.iter().map(|(container, resources, cap)| {
            let request = resource.quantity(*cap);
            let limit = (with_limits && resources.limits.contains_key(resource.name())).then_some(request);
            Cut { container: container.clone(), request, limit }
        });
        let (edit, after) = edit_of_requests(pod, resource, cuts.collect(), false);
        cluster.check_resources(&after).is_ok().then_some(edit)
    })
}

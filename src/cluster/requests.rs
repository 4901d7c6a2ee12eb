//! A pod's effective request, and the containers that make it.

use std::collections::BTreeSet;

use super::{PODS, Resource, Resources, Version};
use crate::{
    k8s::Quantity,
    k8s::{Condition, Container, Pod, PodSpec, PodStatus, ResourceList, Str},
};

/// One summand of an effective request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Container(Str),
    Sidecar(Str),
    Init(Str),
    PodLevel,
    Overhead,
}

/// What the scheduler counts for a pod that it is placing.
pub fn requests_of(spec: &PodSpec) -> Resources {
    total(spec, |container, name| requested(&container.resources.requests, name))
}

/// The same sum over the limits.
pub fn limits_of(spec: &PodSpec) -> Resources {
    let mut spec = spec.clone();
    spec.resources.requests = spec.resources.limits.clone();
    spec.all_containers_mut().for_each(|each| each.resources.requests = each.resources.limits.clone());
    requests_of(&spec)
}

/// What the scheduler counts for a pod on a node, where a resize may be under way.
pub fn requests_held(pod: &Pod, version: Version) -> Resources {
    if !version.counts_resizes() {
        return requests_of(&pod.spec);
    }
    total(&pod.spec, |container, name| resized(container, name, &pod.status))
}

/// The summands of the request for one resource: those of the phase in which the pod needs the most.
pub fn parts_of(spec: &PodSpec, resource: &Resource) -> Vec<(Part, Quantity)> {
    parts(spec, resource.name(), &|container, name| requested(&container.resources.requests, name))
}

fn requested(list: &ResourceList, name: &str) -> Quantity {
    list.get(name).map_or_else(Quantity::default, |quantity| quantity.as_stored())
}

fn resized(container: &Container, name: &str, status: &PodStatus) -> Quantity {
    let wanted = requested(&container.resources.requests, name);
    let regular = status.container_statuses.iter();
    let sidecars = status.init_container_statuses.iter().filter(|_| container.is_sidecar());
    let Some(seen) = regular.chain(sidecars).find(|seen| seen.name == container.name) else { return wanted };
    let Some(actual) = &seen.resources else { return wanted };
    let held = requested(&actual.requests, name).max(requested(&seen.allocated_resources, name));
    let pending = Condition::find(&status.conditions, "PodResizePending");
    if pending.is_some_and(|condition| condition.reason == "Infeasible") { held } else { held.max(wanted) }
}

fn total(spec: &PodSpec, amount: impl Fn(&Container, &str) -> Quantity) -> Resources {
    let lists = spec.all_containers().map(|container| &container.resources.requests);
    let mut names: BTreeSet<&str> = BTreeSet::from([super::CPU, super::MEMORY]);
    names.extend(lists.chain([&spec.resources.requests, &spec.overhead]).flat_map(|list| list.keys()).map(Str::as_str));
    let sums = names.into_iter().map(|name| (Str::new(name), sum(&parts(spec, name, &amount))));
    let mut total = Resources::from_list(&sums.collect());
    total.set(&Resource::named(PODS), 1);
    total
}

fn sum(parts: &[(Part, Quantity)]) -> Quantity {
    parts.iter().fold(Quantity::default(), |sum, (_, amount)| sum.plus(*amount))
}

fn parts(spec: &PodSpec, name: &str, amount: &impl Fn(&Container, &str) -> Quantity) -> Vec<(Part, Quantity)> {
    let mut parts = match spec.resources.requests.get(name) {
        Some(whole) => vec![(Part::PodLevel, whole.as_stored())],
        None => busiest_phase(spec, |container| amount(container, name)),
    };
    parts.push((Part::Overhead, requested(&spec.overhead, name)));
    parts.retain(|(_, amount)| *amount > Quantity::default());
    parts
}

/// Each init container runs beside the sidecars listed before it; then all sidecars run beside the containers.
fn busiest_phase(spec: &PodSpec, amount: impl Fn(&Container) -> Quantity) -> Vec<(Part, Quantity)> {
    let (mut running, mut peak) = (Vec::new(), Vec::new());
    for init in &spec.init_containers {
        if init.is_sidecar() {
            running.push((Part::Sidecar(init.name.clone()), amount(init)));
        } else if sum(&running).plus(amount(init)) > sum(&peak) {
            peak = [&[(Part::Init(init.name.clone()), amount(init))], running.as_slice()].concat();
        }
    }
    running.splice(..0, spec.containers.iter().map(|main| (Part::Container(main.name.clone()), amount(main))));
    if sum(&peak) > sum(&running) { peak } else { running }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::{cluster::CPU, testing::seeded};

    fn container(name: &str, cpu: &str, sidecar: bool) -> Value {
        json!({"name": name, "restartPolicy": if sidecar { "Always" } else { "" }, "resources": {"requests": {"cpu": cpu}}})
    }

    fn cpu(spec: Value) -> i64 {
        requests_of(&serde_json::from_value(spec).unwrap()).get(&Resource::named(CPU))
    }

    #[test]
    fn an_init_container_counts_with_the_sidecars_before_it_only() {
        let main = [container("app", "500m", false)];
        let (proxy, migrate) = (container("proxy", "1500m", true), container("migrate", "3", false));
        assert_eq!(cpu(json!({"containers": main, "initContainers": [proxy, migrate]})), 4500);
        assert_eq!(cpu(json!({"containers": main, "initContainers": [migrate, proxy]})), 3000);
    }

    #[test]
    fn a_pod_level_request_replaces_the_containers_and_overhead_is_added() {
        let main = [container("app", "500m", false)];
        let spec = json!({"containers": main, "resources": {"requests": {"cpu": 2}}, "overhead": {"cpu": "250m"}});
        assert_eq!(cpu(spec), 2250);
    }

    #[test]
    fn a_resize_holds_the_larger_size_unless_it_is_infeasible() {
        let held = |reason: &str, version: &str| {
            let status = json!({
                "conditions": [{"type": "PodResizePending", "reason": reason}],
                "containerStatuses": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}],
            });
            let pod = json!({"spec": {"containers": [container("app", "3", false)]}, "status": status});
            requests_held(&serde_json::from_value(pod).unwrap(), version.parse().unwrap()).get(&Resource::named(CPU))
        };
        assert_eq!(held("Deferred", "1.34.3"), 3000);
        assert_eq!(held("Infeasible", "1.34.3"), 1000);
        assert_eq!(held("Infeasible", "1.32.3"), 3000);
    }

    #[test]
    fn what_the_kubelet_has_allocated_counts_from_the_first_release_with_resizes() {
        let seen = json!({"name": "app", "resources": {}, "allocatedResources": {"cpu": "2"}});
        let pod =
            json!({"spec": {"containers": [container("app", "1", false)]}, "status": {"containerStatuses": [seen]}});
        let pod = serde_json::from_value(pod).unwrap();
        let held = |version: &str| requests_held(&pod, version.parse().unwrap()).get(&Resource::named(CPU));
        assert_eq!([held("1.32.3"), held("1.33.4")], [1000, 2000]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_request_is_the_most_that_ever_runs_at_once(
            inits in prop::collection::vec((0..5000_i64, any::<bool>()), 0..6),
            main in 0..5000_i64,
        ) {
            let running_at = |step: usize| -> i64 {
                let sidecars: i64 = inits[..step].iter().filter(|(_, sidecar)| *sidecar).map(|(cpu, _)| cpu).sum();
                sidecars + inits.get(step).map_or(main, |(cpu, _)| *cpu)
            };
            let init: Vec<_> = inits.iter().map(|(cpu, sidecar)| container("i", &format!("{cpu}m"), *sidecar)).collect();
            let spec = json!({"containers": [container("app", &format!("{main}m"), false)], "initContainers": init});
            prop_assert_eq!(Some(cpu(spec)), (0..=inits.len()).map(running_at).max());
        }
    }
}

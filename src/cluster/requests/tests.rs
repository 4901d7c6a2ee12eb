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
    let pod = json!({"spec": {"containers": [container("app", "1", false)]}, "status": {"containerStatuses": [seen]}});
    let pod = serde_json::from_value(pod).unwrap();
    let held = |version: &str| requests_held(&pod, version.parse().unwrap()).get(&Resource::named(CPU));
    assert_eq!([held("1.32.3"), held("1.33.4")], [1000, 2000]);
}

#[test]
fn from_1_37_a_resize_counts_by_the_pods_totals() {
    let seen = |name: &str, cpu: &str| json!({"name": name, "resources": {"requests": {"cpu": cpu}}});
    let spec = json!({"containers": [container("a", "3", false), container("b", "1", false)]});
    let pod = json!({"spec": spec, "status": {"containerStatuses": [seen("a", "1"), seen("b", "2500m")]}});
    let pod = serde_json::from_value(pod).unwrap();
    let held = |version: &str| requests_held(&pod, version.parse().unwrap()).get(&Resource::named(CPU));
    assert_eq!([held("1.32"), held("1.36"), held("1.37")], [4000, 5500, 4000]);
}

#[test]
fn devices_add_to_a_placed_pod_in_both_shapes_of_the_status() {
    let overhead = json!([{"name": "cpu", "perPod": "100m", "perContainer": "10m"}]);
    let claims = json!([
        {"resources": {"cpu": "2"}},
        {"containers": ["a", "b"], "mapping": [{"name": "cpu", "quantity": "4"}], "overhead": overhead},
    ]);
    let spec = json!({"containers": [container("a", "1", false)]});
    let pod = json!({"spec": spec, "status": {"nodeAllocatableResourceClaimStatuses": claims}});
    let held = requests_held(&serde_json::from_value(pod).unwrap(), Version::NEWEST_KNOWN);
    assert_eq!(held.get(&Resource::named(CPU)), 7120);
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
        let parts = parts_of(&serde_json::from_value(spec.clone()).unwrap(), &Resource::named(CPU));
        prop_assert_eq!(parts.iter().map(|(_, amount)| amount.millis()).sum::<i64>(), cpu(spec.clone()));
        prop_assert_eq!(Some(cpu(spec)), (0..=inits.len()).map(running_at).max());
    }
}

//! DynamicResources. The recordings cover 1.36 at large; these add other releases, the evidence, and reservations.

use super::*;

const CLASS: &str = "{kind: DeviceClass, name: gpu}";
const USES: &str = "spec: {resourceClaims: [{name: gpu, resourceClaimName: model}], containers: [{name: main, resources: {claims: [{name: gpu}]}}]}";
const SHORT: &str = "DevicesUnavailable";
const ONLY_A: [&str; 3] = [FITS, SHORT, SHORT];

/// In the pool of node a, which says that it has `count` slices.
fn slice(name: &str, count: usize, fields: &str) -> String {
    format!(
        "{{kind: ResourceSlice, name: {name}, spec: {{driver: gpu.io, nodeName: a, pool: {{name: a, resourceSliceCount: {count}}}, {fields}}}}}"
    )
}

fn claim(ask: &str, constraint: &str) -> String {
    let request = format!("{{name: r, exactly: {{deviceClassName: gpu, {ask}}}}}");
    format!(
        "{{kind: ResourceClaim, name: model, spec: {{devices: {{requests: [{request}], constraints: [{constraint}]}}}}}}"
    )
}

fn held(result: &str) -> String {
    format!(
        "{{kind: ResourceClaim, name: held, status: {{allocation: {{devices: {{results: [{{driver: gpu.io, pool: a, {result}}}]}}}}}}}}"
    )
}

fn partitions(groups: [&str; 2]) -> String {
    let part = |name: &str, slices: usize, groups: &str| {
        format!(
            "{{name: {name}, consumesCounters: [{{counterSet: gpu-0, compatibilityGroups: [{groups}], counters: {{slices: {{value: {slices}}}}}}}]}}"
        )
    };
    let devices = [part("small", 2, groups[0]), part("medium", 3, groups[1]), part("large", 6, groups[1])].join(", ");
    let counters = slice("counters", 2, "sharedCounters: [{name: gpu-0, counters: {slices: {value: 7}}}]");
    format!("{counters}, {}", slice("s", 2, &format!("devices: [{devices}]")))
}

#[test]
#[rustfmt::skip]
fn claims_and_constraints() {
    let devices = slice("s", 1, "devices: [{name: d0, attributes: {numa: {ints: [0, 1]}}}, {name: d1, attributes: {numa: {ints: [1, 2]}}}, {name: d2, attributes: {numa: {int: 2}}}]");
    let derived = "count: 3, derivedAttributes: [{name: gpu.io/numa, expression: 'device.driver'}]";
    check("1.37", &format!("{CLASS}, {devices}"), &[
        ("no claim", "", USES, ["DeviceClaimMissing"; 3]),
        ("enough", &claim("count: 3", ""), USES, ONLY_A),
        ("one is held", &[claim("count: 3", ""), held("device: d1")].join(", "), USES, [SHORT; 3]),
        ("which admin access overlooks", &[claim("count: 3, adminAccess: true", ""), held("device: d1")].join(", "), USES, ONLY_A),
        ("lists match by a common member", &claim("count: 2", "{matchAttribute: gpu.io/numa}"), USES, ONLY_A),
        ("of all of them", &claim("count: 3", "{matchAttribute: gpu.io/numa}"), USES, [SHORT; 3]),
        ("lists are distinct without one", &claim("count: 2", "{distinctAttribute: gpu.io/numa}"), USES, ONLY_A),
        ("in any pair", &claim("count: 3", "{distinctAttribute: gpu.io/numa}"), USES, [SHORT; 3]),
        ("a derived attribute stands in", &claim(derived, "{matchAttribute: gpu.io/numa}"), USES, ONLY_A),
        ("node operations are optional only where declared", &[claim("", ""), slice("s", 1, "skipNodeOperations: ['*']")].join(", "), USES, ["FeatureNotDeclared", SHORT, SHORT]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_broken_pool_counts_by_the_release() {
    let common = format!("{CLASS}, {}", claim("", ""));
    let (incomplete, invalid) = (slice("s", 2, "devices: [{name: d}]"), slice("s", 1, "devices: [{name: d}, {name: d}]"));
    check("1.34", &common, &[("incomplete", &incomplete, USES, ONLY_A), ("invalid", &invalid, USES, ["DeviceError", SHORT, SHORT])]);
    check("1.35", &common, &[("incomplete", &incomplete, USES, [SHORT; 3]), ("invalid", &invalid, USES, [SHORT; 3])]);
}

#[test]
#[rustfmt::skip]
fn rules_that_differ_in_1_37() {
    let shared = slice("s", 1, "devices: [{name: d0, allowMultipleAllocations: true, capacity: {memory: {value: 8}}}, {name: d1}]");
    let all = [shared, claim("allocationMode: All", ""), held("device: d0, shareID: s, consumedCapacity: {memory: 1}")].join(", ");
    let takes_cpu = |fields: &str| [slice("s", 1, &format!("devices: [{{name: d, nodeAllocatableResources: {{cpu: {{{fields}}}}}}}]")), claim("", "")].join(", ");
    check("1.36", CLASS, &[("All skips a device that is too full", &all, USES, ONLY_A)]);
    check("1.37", CLASS, &[
        ("All needs it", &all, USES, [SHORT; 3]),
        ("partitions of one group", &[partitions(["mig", "mig, vgpu"]), claim("count: 2", "")].join(", "), USES, ONLY_A),
        ("and of none in common", &[partitions(["mig", ""]), claim("", ""), held("device: small")].join(", "), USES, [SHORT; 3]),
        ("a device's CPU", &takes_cpu("mapping: {deviceMultiplier: 4}"), USES, ONLY_A),
        ("with its overhead", &takes_cpu("mapping: {deviceMultiplier: 4}, overhead: {perContainer: 1m}"), USES, ["InsufficientResource", SHORT, SHORT]),
    ]);
}

#[test]
fn a_slice_with_both_counters_and_devices_stays_on_its_node() {
    let counters = "counters: {slices: {value: 1}}";
    let both = format!(
        "sharedCounters: [{{name: g, {counters}}}], devices: [{{name: d, consumesCounters: [{{counterSet: g, {counters}}}]}}]"
    );
    check("1.34", CLASS, &[("as in the alpha", &[slice("s", 1, &both), claim("", "")].join(", "), USES, ONLY_A)]);
}

#[test]
fn a_partition_that_does_not_fit_names_its_counter() {
    let cluster =
        cluster_of("1.36", &[CLASS.into(), partitions(["", ""]), claim("", ""), held("device: large")].join(", "));
    let pod = pod_of(USES);
    let [needed, left] = ["2", "1"].map(|amount| amount.parse().unwrap());
    let obstacle = Obstacle::Counter { set: "gpu-0".into(), counter: "slices".into(), needed, left };
    let obstruction = Obstruction {
        request: "r".into(),
        wanted: 1,
        usable: 0,
        device: "small".into(),
        obstacle,
        is_by_own_devices: false,
    };
    let problem = DeviceProblem::Obstructed(Box::new(obstruction));
    assert_eq!(
        Filters::pre_filter(&cluster, &pod).blockers_on(&cluster.nodes[0]),
        [Blocker::Devices { claim: "model".into(), problem }]
    );
}

#[test]
fn reservations_take_what_the_next_pod_then_lacks() {
    let policy = "capacity: {memory: {value: 10Gi, requestPolicy: {default: 4Gi}}}";
    let devices = slice("s", 1, &format!("devices: [{{name: d, allowMultipleAllocations: true, {policy}}}]"));
    let mut cluster = cluster_of(
        "1.36",
        &format!("{{kind: DeviceClass, name: gpu, spec: {{extendedResourceName: a.io/gpu}}}}, {devices}"),
    );
    let fitted = ["first", "second", "third"].map(|name| {
        let pod =
            pod_of(&format!("name: {name}, spec: {{containers: [{{resources: {{requests: {{a.io/gpu: 1}}}}}}]}}"));
        let filters = Filters::pre_filter(&cluster, &pod);
        let (fits, claims) = (filters.fits(&cluster.nodes[0]), filters.reservations(&cluster.nodes[0]).resource_claims);
        drop(filters);
        for claim in claims {
            assert_eq!(claim.status.reserved_for[0].name, name);
            cluster.apply(Object::ResourceClaim(Box::new(claim)));
        }
        fits
    });
    assert_eq!(fitted, [true, true, false]);
}

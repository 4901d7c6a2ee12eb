//! The clusters in `clusters/risks/`, whose pods all run, and for which the controller must give the risks of `audit`.
//!
//! Each `NAME.yaml` lists the risks. They were measured on a real control plane, by deleting pods, restarting rollouts,
//! replacing every node and silencing each node and zone.

use std::{collections::BTreeMap, fs};

use serde_json::Value;
use testbed::{
    ControlPlane, PATIENCE,
    objects::{items, name, namespace, text},
    poll, project_root,
};

use crate::saved::{PODFIT, Saved};

pub const CLUSTERS: [&str; 4] =
    ["risks/admission-drift", "risks/limits-tightened", "risks/one-place", "risks/upgrade-traps"];

/// `saved` has been created on `plane`.
pub fn assert_same_from_every_source(plane: &ControlPlane, saved: &Saved) {
    let audit = |arguments: &[&str]| {
        let list: Value = plane.run(PODFIT, &[&["audit", "-A", "-o", "json"], arguments].concat()).parse().unwrap();
        items(&list["items"]).to_vec()
    };
    let yaml = fs::read_to_string(project_root().join(format!("tests/workloads/clusters/{}.yaml", saved.name)));
    let (expected, live): (Vec<String>, _) = (serde_saphyr::from_str(&yaml.unwrap()).unwrap(), audit(&[]));
    assert_eq!(failed_checks(&live), expected, "{}: audit", saved.name);

    let snapshot = plane.write_file("snapshot.json", &plane.run(PODFIT, &["snapshot"]));
    assert_eq!(audit(&["-f", snapshot.to_str().unwrap()]), live, "{}: the snapshot, and audit", saved.name);

    let controller = plane.start_controller(PODFIT, &["--audit-interval", "100ms"]);
    let stored = || contents(&plane.list("podfit.dev/v1alpha1", "WorkloadRisk"));
    // Two audits take seconds in a debug build, even on an idle machine.
    poll(PATIENCE * 3, || (stored() == contents(&live)).then_some(()));
    assert_eq!(stored(), contents(&live), "{}: the controller, and audit\n{}", saved.name, controller.process.log());
}

/// Each as `namespace/Kind/name Check`, sorted.
fn failed_checks(resources: &[Value]) -> Vec<String> {
    let mut lines = Vec::new();
    for resource in resources {
        let workload = &resource["spec"]["workloadRef"];
        let workload = format!("{}/{}/{}", namespace(resource), text(&workload["kind"]), text(&workload["name"]));
        lines.extend(
            items(&resource["status"]["risks"]).iter().map(|risk| format!("{workload} {}", text(&risk["check"]))),
        );
    }
    lines.sort();
    lines
}

/// All that podfit decides, by namespace and name.
fn contents(resources: &[Value]) -> BTreeMap<String, [Value; 4]> {
    let parts = ["/metadata/labels", "/metadata/ownerReferences", "/spec", "/status"];
    let content = |each: &Value| parts.map(|path| each.pointer(path).cloned().unwrap_or_default());
    resources.iter().map(|each| (format!("{}/{}", namespace(each), name(each)), content(each))).collect()
}

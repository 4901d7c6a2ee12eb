//! Reads the shorthand in `scenarios/`. A scenario has its `cause`, its `pending` pods and the other `objects`.
//!
//! It may also state its `outlook`, `autoscaler` state and `first` action, and the codes and actions that it `has` or `lacks`.
//!
//! | Entry | Meaning |
//! |---|---|
//! | `node: NAME` | A ready node with 4 cores and 16Gi; `size` overrides |
//! | `pod: NAME` | A pod in `shop` or `ns`, with `requests`, running `at` a node or refused with the scheduler's `said` |
//! | `event: REASON` | A fresh event with a `message`, `about` a `Kind/name` |
//! | `Kind: NAME` | Any other object |
//!
//! `labels` and `owner: Kind/name` go into the metadata. All other keys are merged in as they stand.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use testbed::Incident;
use testbed::objects::{items, merged, node, pod, running_on, text};

const HOME: &str = "shop";
const NOW: &str = "2026-03-09T08:00:00Z";
const YESTERDAY: &str = "2026-03-08T08:00:00Z";
const SHORTHAND: [&str; 11] =
    ["node", "pod", "event", "size", "ns", "requests", "at", "said", "about", "labels", "owner"];
/// With its API version, and whether it has a namespace.
const KINDS: &[(&str, &str, bool)] = &[
    ("Service", "v1", true),
    ("Event", "v1", true),
    ("DeviceTaintRule", "resource.k8s.io/v1", false),
    ("Node", "v1", false),
    ("Pod", "v1", true),
    ("Namespace", "v1", false),
    ("ConfigMap", "v1", true),
    ("LimitRange", "v1", true),
    ("PersistentVolumeClaim", "v1", true),
    ("PersistentVolume", "v1", false),
    ("Deployment", "apps/v1", true),
    ("ReplicaSet", "apps/v1", true),
    ("StatefulSet", "apps/v1", true),
    ("DaemonSet", "apps/v1", true),
    ("Job", "batch/v1", true),
    ("RuntimeClass", "node.k8s.io/v1", false),
    ("PriorityClass", "scheduling.k8s.io/v1", false),
    ("PodDisruptionBudget", "policy/v1", true),
    ("StorageClass", "storage.k8s.io/v1", false),
    ("CSINode", "storage.k8s.io/v1", false),
    ("CSIDriver", "storage.k8s.io/v1", false),
    ("CSIStorageCapacity", "storage.k8s.io/v1", true),
    ("VolumeAttachment", "storage.k8s.io/v1", false),
    ("DeviceClass", "resource.k8s.io/v1", false),
    ("ResourceClaim", "resource.k8s.io/v1", true),
    ("ResourceClaimTemplate", "resource.k8s.io/v1", true),
    ("ResourceSlice", "resource.k8s.io/v1", false),
    ("NodePool", "karpenter.sh/v1", false),
    ("NodeClaim", "karpenter.sh/v1", false),
    ("Workload", "kueue.x-k8s.io/v1beta2", true),
    ("Rollout", "argoproj.io/v1alpha1", true),
];

/// By file, in the order of their names. Entries whose names begin with `_` only hold YAML anchors.
pub fn by_topic() -> BTreeMap<String, Vec<Incident>> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wording/scenarios")).unwrap();
    let topic = |file: fs::DirEntry| {
        let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
        let all: BTreeMap<String, Value> =
            serde_saphyr::from_str_with_options(&fs::read_to_string(file.path()).unwrap(), options).unwrap();
        let scenarios = all.into_iter().filter(|(name, _)| !name.starts_with('_')).map(|(name, mut data)| {
            for part in ["pending", "objects"] {
                data[part] = items(&data[part]).iter().map(expanded).collect();
            }
            Incident { name, data }
        });
        (file.path().file_stem().unwrap().to_string_lossy().into_owned(), scenarios.collect())
    };
    files.flatten().map(topic).collect()
}

/// An empty list of each kind says that it was read, unless the scenario `omits` it. So does a pod elsewhere.
pub fn as_file(scenario: &Incident) -> String {
    let is_read = |kind: &str| !scenario.part("omits").contains(&json!(kind));
    let kinds = KINDS.iter().filter(|(kind, ..)| is_read(kind));
    let lists =
        kinds.map(|(kind, version, _)| json!({"apiVersion": version, "kind": format!("{kind}List"), "items": []}));
    let stranger = is_read("neighbours").then(|| expanded(&json!({"pod": "stranger", "ns": "far", "at": "gone"})));
    let objects = scenario.part("objects").iter().chain(scenario.part("pending")).cloned();
    lists.chain(stranger).chain(objects).map(|object| format!("{object}\n")).collect()
}

fn expanded(entry: &Value) -> Value {
    let namespace = entry["ns"].as_str().unwrap_or(HOME);
    let mut rest = entry.as_object().unwrap().clone();
    rest.retain(|key, _| !SHORTHAND.contains(&key.as_str()));
    let mut object = if let Some(name) = entry["node"].as_str() {
        let size = entry.get("size").map_or(json!({}), |size| json!({"allocatable": size, "capacity": size}));
        merged(node(name, "4", "16Gi"), &json!({"metadata": {"creationTimestamp": YESTERDAY}, "status": size}))
    } else if let Some(name) = entry["pod"].as_str() {
        new_pod(entry, namespace, name)
    } else if let Some(reason) = entry["event"].as_str() {
        let (kind, name) = text(&entry["about"]).split_once('/').unwrap();
        json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": format!("{name}.{reason}"), "namespace": namespace},
            "involvedObject": {"kind": kind, "name": name}, "reason": reason, "lastTimestamp": NOW,
        })
    } else {
        let (kind, version, is_namespaced) =
            KINDS.iter().find(|(kind, ..)| rest.contains_key(*kind)).expect("a known kind");
        let metadata = json!({"name": rest.remove(*kind), "namespace": is_namespaced.then_some(namespace)});
        merged(json!({"apiVersion": version, "kind": kind}), &json!({"metadata": metadata}))
    };
    object["metadata"]["uid"] = json!(format!("uid-{}", text(&object["metadata"]["name"])));
    if let Some((kind, name)) = text(&entry["owner"]).split_once('/') {
        let (_, version, _) = KINDS.iter().find(|(known, ..)| *known == kind).unwrap();
        object["metadata"]["ownerReferences"] = json!([{"apiVersion": version, "kind": kind, "name": name, "uid": format!("uid-{name}"), "controller": true}]);
    }
    let labels = entry.get("labels").map_or(json!({}), |labels| json!({"metadata": {"labels": labels}}));
    merged(merged(object, &labels), &rest.into())
}

fn new_pod(entry: &Value, namespace: &str, name: &str) -> Value {
    let mut pod = merged(pod(namespace, name, "0", "0"), &json!({"metadata": {"creationTimestamp": NOW}}));
    pod["spec"]["containers"][0]["resources"]["requests"] =
        entry.get("requests").cloned().unwrap_or(json!({"cpu": "100m"}));
    let said = entry["said"].as_str().unwrap_or("0/0 nodes are available: .");
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": said});
    match entry["at"].as_str() {
        Some(node) => running_on(node, pod),
        None if said.is_empty() => pod,
        None => merged(pod, &json!({"status": {"phase": "Pending", "conditions": [refusal]}})),
    }
}

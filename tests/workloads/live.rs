//! The saved clusters on a real control plane, where the controller, `status`, `audit` and a snapshot must say what the
//! file does.
//!
//! `PODFIT_TEST_CLUSTER` plays those whose names contain it, in place of the usual few. Empty, it plays all.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::{
    ControlPlane, PATIENCE,
    objects::{items, merged, name, namespace, new_namespace, text},
    poll, wait_for,
};

use crate::{
    risks,
    saved::{PODFIT, Saved},
};

/// Between them they need every kind, and every part of a pod or an event that the controller keeps.
const USUAL: [&str; 18] = [
    "crash-command-not-found",
    "crash-in-a-new-revision",
    "crash-job-retries",
    "crash-liveness-while-ready",
    "kubelet-out-of-cpu",
    "kueue-quota-borrowed-by-neighbour",
    "kueue-check-pending",
    "node-silent-under-running-pod",
    "quota-blocks-surge",
    "quota-refuses-replica-set",
    "readiness-fails",
    "rollout-waits-for-own-volume",
    "statefulset-pod-0-unready",
    "storage-driver-refused-by-pod-security",
    "unknown-error-on-one-node",
    "volcano-queue-full",
    "volcano-fits-alone-not-together",
    "webhook-blocks-its-own-pods",
];

/// Owners come before what they own. What would refuse the pods comes after them.
const ORDER: [&str; 12] = [
    "Node",
    "PriorityClass",
    "CronJob",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "ReplicaSet",
    "PersistentVolumeClaim",
    "Pod",
    "Workload",
    "PodGroup",
];

#[test]
fn the_controller_and_status_say_what_the_files_do() {
    let chosen = std::env::var("PODFIT_TEST_CLUSTER");
    let clusters: Vec<_> = match &chosen {
        Ok(part) => Saved::all().into_iter().filter(|saved| saved.name.contains(part)).collect(),
        Err(_) => USUAL.map(Saved::load).into(),
    };
    let mut at_risk = Vec::from(risks::CLUSTERS);
    at_risk.retain(|name| name.contains(chosen.as_deref().unwrap_or_default()));
    assert!(!clusters.is_empty() || !at_risk.is_empty(), "no cluster has such a name");
    let plane = ControlPlane::start();
    define_kinds(&plane, &clusters);
    let controller =
        plane.start_controller(PODFIT, &["--min-pending", "0s", "--settle", "0s", "--audit-interval", "0"]);
    let stored = || answers(&plane.list("podfit.dev/v1alpha1", "WorkloadDiagnosis"));
    let status = |arguments: &[&str]| {
        let printed = plane.run(PODFIT, &[&["status", "-A", "--settle", "0s", "-o", "json"], arguments].concat());
        answers(items(&serde_json::from_str::<Value>(&printed).unwrap()["items"]))
    };
    for saved in clusters {
        let made = create(&plane, &saved);
        let in_file = saved.printed("status", &["--settle", "0s", "-o", "json"]);
        let in_file = answers(items(&serde_json::from_str::<Value>(&in_file).unwrap()["items"]));
        poll(PATIENCE, || (codes(&stored()) == codes(&in_file) && stored() == status(&[])).then_some(()));
        let live = status(&[]);
        assert_eq!(codes(&live), codes(&in_file), "{}: status, and the file", saved.name);
        assert_eq!(stored(), live, "{}: the controller, and status", saved.name);
        let snapshot = plane.write_file("snapshot.json", &plane.run(PODFIT, &["snapshot"]));
        assert_eq!(status(&["-f", snapshot.to_str().unwrap()]), live, "{}: the snapshot, and status", saved.name);

        remove(&plane, &made);
        wait_for("the diagnoses to go", || stored().is_empty().then_some(()));
    }
    drop(controller);
    for saved in at_risk.into_iter().map(Saved::load) {
        let made = create(&plane, &saved);
        risks::assert_same_from_every_source(&plane, &saved);
        remove(&plane, &made);
    }
}

/// No controller runs that would finish the deletion of a namespace.
fn remove(plane: &ControlPlane, made: &[Value]) {
    for object in made.iter().rev() {
        if object["kind"] == "Namespace" {
            plane.patch(object, &json!({"metadata": {"labels": null, "annotations": null}}));
        } else {
            plane.delete(object);
        }
    }
}

/// The statuses by namespace and name, without `since`, which the controller keeps from its first write.
fn answers(diagnoses: &[Value]) -> BTreeMap<String, Value> {
    let answer = |each: &Value| {
        (format!("{}/{}", namespace(each), name(each)), merged(each["status"].clone(), &json!({"since": null})))
    };
    diagnoses.iter().map(answer).collect()
}

/// What does not turn on the server's own times and defaults.
fn codes(answers: &BTreeMap<String, Value>) -> Vec<Value> {
    let mut codes: Vec<_> = answers
        .values()
        .map(|status| json!([status["stage"], status["cause"], status["replicas"], status["incident"]["id"]]))
        .collect();
    codes.sort_by_key(Value::to_string);
    codes
}

/// Defines each custom kind that the clusters have, with no schema.
fn define_kinds(plane: &ControlPlane, clusters: &[Saved]) {
    let mut kinds = BTreeMap::<(&str, &str), (BTreeSet<&str>, bool)>::new();
    for object in clusters.iter().flat_map(|saved| &saved.objects) {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]).trim_end_matches("List"));
        let owners = items(&object["metadata"]["ownerReferences"])
            .iter()
            .map(|owner| (text(&owner["apiVersion"]), text(&owner["kind"]), true));
        let is_namespaced =
            object["metadata"]["namespace"].is_string() || matches!(kind, "Workload" | "LocalQueue" | "PodGroup");
        for (api_version, kind, is_namespaced) in owners.chain([(api_version, kind, is_namespaced)]) {
            if let Some((group, version)) = api_version.split_once('/').filter(|_| !plane.serves(api_version, kind)) {
                kinds.entry((group, kind)).or_insert((BTreeSet::new(), is_namespaced)).0.insert(version);
            }
        }
    }
    for ((group, kind), (versions, is_namespaced)) in &kinds {
        let plural = format!("{}{}s", kind.to_lowercase(), if kind.ends_with('s') { "e" } else { "" });
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let served = versions.iter().enumerate().map(
            |(position, version)| json!({"name": version, "served": true, "storage": position == 0, "schema": schema}),
        );
        plane.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group, "scope": if *is_namespaced { "Namespaced" } else { "Cluster" },
                "names": {"kind": kind, "plural": plural}, "versions": served.collect::<Vec<_>>(),
            },
        }));
    }
    for ((group, kind), (versions, _)) in &kinds {
        wait_for("a custom kind", || {
            versions.iter().all(|version| plane.serves(&format!("{group}/{version}"), kind)).then_some(())
        });
    }
}

/// Creates the objects, with the server's UIDs in place of the file's.
fn create(plane: &ControlPlane, saved: &Saved) -> Vec<Value> {
    let is_built_in = |object: &Value| object["kind"] == "PriorityClass" && name(object).starts_with("system-");
    let mut objects: Vec<_> =
        saved.objects.iter().filter(|object| object.get("items").is_none() && !is_built_in(object)).collect();
    let position = |object: &Value| ORDER.iter().position(|kind| object["kind"] == *kind).unwrap_or(ORDER.len());
    objects.sort_by_key(|object| (position(object), text(&object["metadata"]["creationTimestamp"]).to_owned()));
    // A node's heartbeat is the moment at which the cluster was saved.
    let conditions = objects.iter().flat_map(|object| items(&object["status"]["conditions"]));
    let saved_at =
        conditions.filter_map(|condition| text(&condition["lastHeartbeatTime"]).parse::<Timestamp>().ok()).max();
    let delay = SignedDuration::from_secs(Timestamp::now().duration_since(saved_at.unwrap()).as_secs());
    let (mut uids, mut made) = (BTreeMap::<String, String>::new(), Vec::new());
    for original in objects {
        let renewed = uids.iter().fold(original.to_string(), |json, (old, new)| json.replace(old, new));
        let mut object = merged(serde_json::from_str(&renewed).unwrap(), &patch_for_creation(original));
        postpone(&mut object, delay);
        if object["kind"] == "Job" && object["apiVersion"] == "batch/v1" {
            object["spec"]["selector"] = json!({"matchLabels": object["spec"]["template"]["metadata"]["labels"]});
            object["spec"]["manualSelector"] = true.into();
        }
        let home = new_namespace(if object["kind"] == "Namespace" { name(&object) } else { namespace(&object) });
        plane.get(&home).unwrap_or_else(|| plane.create(&home));
        let stored = match text(&object["kind"]) {
            "Namespace" => plane.patch(&object, &object),
            _ => wait_for("the server to take an object", || {
                plane
                    .try_create(&object)
                    .inspect_err(|error| assert!(!matches!(error.status, 400 | 422), "{error}"))
                    .ok()
            }),
        };
        if original["metadata"]["deletionTimestamp"].is_string() {
            plane.request("DELETE", &plane.path(&stored), Some(&json!({"gracePeriodSeconds": 1})));
        }
        uids.extend(
            original["metadata"]["uid"]
                .as_str()
                .map(|old| (old.to_owned(), text(&stored["metadata"]["uid"]).to_owned())),
        );
        made.push(stored);
    }
    made
}

fn postpone(value: &mut Value, delay: SignedDuration) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| postpone(field, delay)),
        Value::Array(elements) => elements.iter_mut().for_each(|element| postpone(element, delay)),
        _ => {
            if let Ok(time) = text(value).parse::<Timestamp>() {
                *value = (time + delay).to_string().into();
            }
        }
    }
}

/// Takes out what only the server may set.
fn patch_for_creation(object: &Value) -> Value {
    let metadata =
        json!({"uid": null, "creationTimestamp": null, "deletionTimestamp": null, "deletionGracePeriodSeconds": null});
    match text(&object["kind"]) {
        "Service" => json!({"metadata": metadata, "spec": {"clusterIP": null, "clusterIPs": null}, "status": null}),
        _ => json!({"metadata": metadata}),
    }
}

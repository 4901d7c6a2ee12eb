//! The part of a kubelet that workload controllers wait for.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};
use testbed::ControlPlane;
use testbed::objects::{items, name, namespace};

/// Reports placed pods as ready and finishes deleting terminating ones, until the sender is dropped.
pub fn run(plane: &ControlPlane, stop: &Receiver<()>) {
    while stop.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
        plane.list_where("v1", "Pod", "fieldSelector=spec.nodeName!=").iter().for_each(|pod| advance(plane, pod));
    }
}

/// Makes a placed pod ready, or stops and removes a terminating one.
pub fn advance(plane: &ControlPlane, pod: &Value) {
    let (path, uid) = (format!("/api/v1/namespaces/{}/pods/{}", namespace(pod), name(pod)), &pod["metadata"]["uid"]);
    // Any request may lose a race with a controller. The UID spares a new pod of the same name.
    let report = |status: Value| {
        plane
            .try_request("PATCH", &format!("{path}/status"), Some(&json!({"metadata": {"uid": uid}, "status": status})))
            .ok()
    };
    if pod["metadata"]["deletionTimestamp"].is_string() {
        report(json!({"phase": "Failed", "conditions": [{"type": "Ready", "status": "False"}]}));
        plane.try_request("DELETE", &path, Some(&json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}))).ok();
    } else if pod["status"]["phase"] == "Pending" || items(&pod["status"]["conditions"]).iter().any(is_unready) {
        report(
            json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": pod["metadata"]["creationTimestamp"]}]}),
        );
    }
}

fn is_unready(condition: &Value) -> bool {
    condition["type"] == "Ready" && condition["status"] == "False"
}

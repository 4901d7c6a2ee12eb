//! The part of a kubelet that workload controllers wait for.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::json;
use testbed::ControlPlane;

/// Reports placed pods as ready and finishes deleting terminating ones, until the sender is dropped.
pub fn run(plane: &ControlPlane, stop: &Receiver<()>) {
    while stop.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
        for pod in plane.list_where("v1", "Pod", "fieldSelector=spec.nodeName!=") {
            let (path, uid) = (plane.path(&pod), &pod["metadata"]["uid"]);
            // Either request may lose a race with a controller. The UID spares a new pod of the same name.
            if pod["metadata"]["deletionTimestamp"].is_string() {
                let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
                plane.try_request("DELETE", &path, Some(&options)).ok();
            } else if pod["status"]["phase"] == "Pending" {
                let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
                plane
                    .try_request(
                        "PATCH",
                        &format!("{path}/status"),
                        Some(&json!({"metadata": {"uid": uid}, "status": status})),
                    )
                    .ok();
            }
        }
    }
}

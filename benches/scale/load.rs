//! Fills a cluster with nodes, workloads and placed pods.

use serde_json::{Value, json};
use testbed::objects::{name, text};

use crate::client::{Client, in_parallel};
use crate::fleet::{self, Fleet, PODS_PER_NODE};
use crate::report::progress;

pub fn fill(api: &Client, nodes: usize) {
    let fleet = Fleet::new(nodes);
    let workloads = fleet.workloads();
    progress(&format!("loading {nodes} nodes, {workloads} workloads and {} pods", nodes * PODS_PER_NODE));
    in_parallel(nodes, |index| api.write("POST", "/api/v1/nodes", &fleet::node(index)));
    fleet.namespaces().for_each(|namespace| api.write("POST", "/api/v1/namespaces", &namespace));
    in_parallel(workloads, |workload| {
        fleet.pods(workload, |object| create(api, &object)).iter().for_each(|pod| create_pod(api, pod));
        if workload % 250 == 249 {
            progress(&format!("{} of {workloads} workloads", workload + 1));
        }
    });
}

/// Returns the object as it was created, before its status.
pub fn create(api: &Client, object: &Value) -> Value {
    let created = api.json("POST", &collection(object), object);
    report_status(api, object);
    created
}

pub fn create_pod(api: &Client, pod: &Value) {
    api.write("POST", &collection(pod), pod);
    report_status(api, pod);
}

/// As a second manager, so that the object has the `managedFields` of a real one.
fn report_status(api: &Client, object: &Value) {
    if let Some(status) = object.get("status") {
        let path = format!("{}/{}/status?fieldManager=reporter", collection(object), name(object));
        api.write("PATCH", &path, &json!({"status": status}));
    }
}

fn collection(object: &Value) -> String {
    let root = if object["apiVersion"] == "v1" { "/api/v1" } else { "/apis/apps/v1" };
    let scope = object["metadata"]["namespace"].as_str().map(|namespace| format!("/namespaces/{namespace}"));
    format!("{root}{}/{}s", scope.unwrap_or_default(), text(&object["kind"]).to_lowercase())
}

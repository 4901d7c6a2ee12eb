//! The pods that do not fit. They live in one namespace, which is emptied between measures.

use serde_json::{Value, json};
use testbed::objects::name;

use crate::cluster::Cluster;
pub use crate::fleet::{Kind, PENDING_NAMESPACE as NAMESPACE};

pub const PODS: &str = "/api/v1/namespaces/pending/pods";
pub const DIAGNOSES: &str = "/apis/podfit.dev/v1alpha1/namespaces/pending/schedulingdiagnoses";
pub const WORKLOAD_DIAGNOSES: &str = "/apis/podfit.dev/v1alpha1/namespaces/pending/workloaddiagnoses";
const EVENTS: &str = "/api/v1/namespaces/pending/events";

pub fn create(cluster: &Cluster, pod: &Value) -> Value {
    cluster.api.json("POST", PODS, pod)
}

/// Writes the condition and the event with which the scheduler refuses a pod. Replaying its message lets podfit be
/// measured without the scheduler competing for the same cores.
pub fn refuse(cluster: &Cluster, pod: &Value, message: &str) {
    let now = &pod["metadata"]["creationTimestamp"];
    let condition = json!({
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": message, "lastTransitionTime": now,
    });
    cluster.api.write(
        "PATCH",
        &format!("{PODS}/{}/status", name(pod)),
        &json!({"status": {"conditions": [condition]}}),
    );
    let event = json!({
        "metadata": {"generateName": format!("{}.", name(pod))},
        "involvedObject": {"kind": "Pod", "namespace": NAMESPACE, "name": name(pod), "uid": pod["metadata"]["uid"]},
        "type": "Warning", "reason": "FailedScheduling", "message": message,
        "lastTimestamp": now, "source": {"component": "default-scheduler"},
    });
    cluster.api.write("POST", EVENTS, &event);
}

/// Deletes the pods that match a label selector; an empty one matches all.
pub fn delete_pods(cluster: &Cluster, selector: &str) {
    cluster.api.write("DELETE", &format!("{PODS}?labelSelector={selector}"), &json!({"gracePeriodSeconds": 0}));
}

pub fn clear(cluster: &Cluster) {
    delete_pods(cluster, "");
    let workloads =
        ["deployments", "replicasets"].map(|plural| format!("/apis/apps/v1/namespaces/{NAMESPACE}/{plural}"));
    for collection in [&workloads[0], &workloads[1], EVENTS, DIAGNOSES, WORKLOAD_DIAGNOSES] {
        cluster.api.write("DELETE", collection, &Value::Null);
    }
}

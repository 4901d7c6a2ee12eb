//! The pods that do not fit. They live in one namespace, which is emptied between measures.

use serde_json::{Value, json};
use testbed::objects::{name, reference};

use crate::cluster::Cluster;
use crate::load::{ZONE_LABEL, anti_affinity, application_spec};

pub const NAMESPACE: &str = "pending";
pub const PODS: &str = "/api/v1/namespaces/pending/pods";
pub const DIAGNOSES: &str = "/apis/podfit.dev/v1alpha1/namespaces/pending/schedulingdiagnoses";
const EVENTS: &str = "/api/v1/namespaces/pending/events";

#[derive(Clone, Copy)]
pub enum Kind {
    /// Would fit on an empty node, so that podfit must look for pods to shrink or move.
    Short,
    /// The same, with anti-affinity to a placed workload and a spread over zones.
    Constrained,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Short, Self::Constrained];

    pub fn description(self) -> &'static str {
        match self {
            Self::Short => "short of resources",
            Self::Constrained => "with anti-affinity and spread",
        }
    }

    /// Every `shape` has its own requests, so that no analysis can be shared between two.
    pub fn pod(self, shape: usize) -> Value {
        let name = format!("shape-{}-{shape}", self as usize);
        let mut spec = application_spec(&name, &format!("{}m", 12_000 + shape), &format!("{}Mi", 1024 + shape));
        if let Self::Constrained = self {
            spec["affinity"] = anti_affinity(&format!("app-{}", 1 + shape % 4));
            spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaces"] =
                json!(["team-0"]);
            spec["topologySpreadConstraints"] = json!([{
                "maxSkew": 1, "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {"app": name}},
            }]);
        }
        let mut pod = reference("v1", "Pod", NAMESPACE, &name);
        pod["metadata"]["labels"] = json!({"app": name});
        pod["spec"] = spec;
        pod
    }
}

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
    for collection in [&workloads[0], &workloads[1], EVENTS, DIAGNOSES] {
        cluster.api.write("DELETE", collection, &Value::Null);
    }
}

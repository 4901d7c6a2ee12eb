//! Builds and reads Kubernetes objects as JSON. Vary a builder's result with [`merged`].

use serde_json::{Value, json};

/// `base` after a JSON merge patch: objects merge, `null` removes, and anything else replaces.
pub fn merged(base: Value, patch: &Value) -> Value {
    let Value::Object(changes) = patch else { return patch.clone() };
    let mut fields = if let Value::Object(fields) = base { fields } else { Default::default() };
    for (key, change) in changes {
        let old = fields.remove(key).unwrap_or_default();
        if !change.is_null() {
            fields.insert(key.clone(), merged(old, change));
        }
    }
    fields.into()
}

/// A string's content; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's elements; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or("default")
}

/// The scheduler's verdict on a pod, once there is one.
pub fn scheduled_condition(pod: &Value) -> Option<&Value> {
    items(&pod["status"]["conditions"]).iter().find(|condition| condition["type"] == "PodScheduled")
}

/// Just enough of an object to address it. A kind without namespaces ignores `namespace`.
pub fn reference(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}})
}

/// Addresses the `target` of a remedy's step.
pub fn from_target(target: &Value) -> Value {
    let namespace = target["namespace"].as_str().unwrap_or("default");
    reference(text(&target["apiVersion"]), text(&target["kind"]), namespace, text(&target["name"]))
}

pub fn new_namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

/// A ready Linux node with 110 pod slots.
pub fn node(name: &str, cpu: &str, memory: &str) -> Value {
    let size = json!({"cpu": cpu, "memory": memory, "pods": "110", "ephemeral-storage": "80Gi"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// The spec of a pod with one container, `main`.
pub fn pod_spec(cpu: &str, memory: &str) -> Value {
    let resources = json!({"requests": {"cpu": cpu, "memory": memory}});
    json!({"containers": [{"name": "main", "image": "registry.example/app:1", "resources": resources}]})
}

/// A pod that awaits the scheduler.
pub fn pod(namespace: &str, name: &str, cpu: &str, memory: &str) -> Value {
    merged(reference("v1", "Pod", namespace, name), &json!({"spec": pod_spec(cpu, memory)}))
}

/// The pod, running on a node.
pub fn running_on(node: &str, pod: Value) -> Value {
    merged(pod, &json!({"spec": {"nodeName": node}, "status": {"phase": "Running"}}))
}

/// The object, controlled by an `owner` that the server has returned.
pub fn owned_by(owner: &Value, object: Value) -> Value {
    let link = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner),
        "uid": owner["metadata"]["uid"], "controller": true,
    });
    merged(object, &json!({"metadata": {"ownerReferences": [link]}}))
}

/// An `apps/v1` workload of any kind, whose pods have `pod_spec` and the label `app: <name>`.
pub fn workload(kind: &str, namespace: &str, name: &str, pod_spec: &Value) -> Value {
    let labels = json!({"app": name});
    let spec =
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec}});
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    merged(reference(api_version, kind, namespace, name), &json!({"spec": spec}))
}

pub fn deployment(namespace: &str, name: &str, replicas: u32, pod_spec: &Value) -> Value {
    merged(workload("Deployment", namespace, name, pod_spec), &json!({"spec": {"replicas": replicas}}))
}

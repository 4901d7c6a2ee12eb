//! What the kubelet, admission and the controllers add to objects that are healthy. It is most of their bytes.

use serde_json::{Value, json};
use testbed::objects::{merged, name};

const STARTED: &str = "2026-03-09T08:00:00Z";
const TOKEN_VOLUME: &str = "kube-api-access-x7k2p";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The pod, with its service account's token, running and ready on this node.
pub fn pod_on(node: &str, mut pod: Value) -> Value {
    let sources = json!([
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ]);
    let mut volumes = pod["spec"]["volumes"].as_array().cloned().unwrap_or_default();
    volumes.push(json!({"name": TOKEN_VOLUME, "projected": {"sources": sources}}));
    let mounts = json!([{"name": TOKEN_VOLUME, "mountPath": TOKEN_PATH, "readOnly": true}]);
    pod["spec"]["containers"][0]["volumeMounts"] = mounts.clone();

    let mut random =
        fastrand::Rng::with_seed(name(&pod).bytes().fold(0, |seed, byte| seed * 31 % (1 << 48) + u64::from(byte)));
    let mut digest = || format!("{:032x}{:032x}", random.u128(..), random.u128(..));
    let container = json!({
        "name": "main", "ready": true, "started": true, "restartCount": 0, "volumeMounts": mounts,
        "image": pod["spec"]["containers"][0]["image"], "resources": pod["spec"]["containers"][0]["resources"],
        "imageID": format!("registry.example/app@sha256:{}", digest()), "containerID": format!("containerd://{}", digest()),
        "state": {"running": {"startedAt": STARTED}},
    });
    let conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|condition| json!({"type": condition, "status": "True", "lastTransitionTime": STARTED}));
    let [host, own] = [128, 64].map(|network| format!("10.{network}.{}.{}", random.u8(..), random.u8(1..)));
    let status = json!({
        "phase": "Running", "startTime": STARTED, "conditions": conditions, "containerStatuses": [container],
        "hostIP": host, "hostIPs": [{"ip": host}], "podIP": own, "podIPs": [{"ip": own}],
    });
    merged(
        pod,
        &json!({"spec": {"nodeName": node, "serviceAccountName": "default", "volumes": volumes}, "status": status}),
    )
}

/// The workload, with all of its pods ready.
pub fn workload(object: Value, pods: usize) -> Value {
    let status = match object["kind"].as_str() {
        Some("DaemonSet") => json!({
            "desiredNumberScheduled": pods, "currentNumberScheduled": pods, "updatedNumberScheduled": pods,
            "numberReady": pods, "numberAvailable": pods, "numberMisscheduled": 0,
        }),
        Some("ReplicaSet") => json!({"replicas": pods, "readyReplicas": pods, "availableReplicas": pods}),
        _ => json!({"replicas": pods, "readyReplicas": pods, "availableReplicas": pods, "updatedReplicas": pods}),
    };
    merged(merged(object, &json!({"status": status})), &json!({"status": {"observedGeneration": 1}}))
}

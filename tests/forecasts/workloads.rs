//! The shorthand for a workload, with its pods and what goes with it. The kind `Operated` is a custom resource's pods.
//!
//! | Key | Meaning |
//! |---|---|
//! | `at` | The node of each pod, which also gives `replicas`. `n1!` is not ready, `n1~` is terminating, and `-` waits |
//! | `replicas`, `cpu` (100m), `image`, `container` | The last is merged into the container |
//! | `pod`, `template`, `running` | Merged into the spec of the template and the pods, of the first only, of the last only |
//! | `ran` | The `cpu` of the pods, where the template has another |
//! | `apart`, `spread` | Required anti-affinity, or a hard spread, by `host` or `zone` |
//! | `disk` | A ReadWriteOnce claim: `attached`, `shared` (not attached), `zonal` or `local` |
//! | `budget`, `peak` | The terms of its PodDisruptionBudget, and the maximum of its HorizontalPodAutoscaler |
//! | `webhook` | It serves one that fails closed for the pods of these namespaces |
//! | `by` | For `Operated`: the API version and kind of the owner of its pods and budget |

use serde_json::{Value, json};
use testbed::objects::{items, merged, text};

use crate::shorthand::{Entry, LAST_WEEK, NOW, ZONE, uid};

const HOST: &str = "kubernetes.io/hostname";
const ARGO: &str = "argoproj.io/v1alpha1";
const REVISION: &str = "5f7c9";

pub fn expanded(mut entry: Entry, is_stored: bool) -> Vec<Value> {
    let (kind, name) = (entry.kind.clone(), entry.name.clone());
    let at = entry.take_text("at").unwrap_or_default();
    let places = Vec::from_iter(at.split_whitespace());
    let replicas = entry.take("replicas").unwrap_or(places.len().into());
    let (disk, spec) = (entry.take_text("disk"), pod_spec(&mut entry));
    let mut template = merged(spec.clone(), &entry.take("template").unwrap_or(json!({})));
    let mut running = merged(spec, &entry.take("running").unwrap_or(json!({})));
    if let Some(cpu) = entry.take_text("ran") {
        running["containers"][0]["resources"]["requests"]["cpu"] = cpu.into();
    }
    if disk.is_some() && kind != "StatefulSet" {
        template["volumes"] = volumes(&format!("data-{name}"));
    }

    let (mut objects, by) = (Vec::new(), entry.take_text("by"));
    let owner = owner_of_pods(&entry, by.as_deref());
    for (index, place) in places.iter().enumerate().filter(|_| is_stored) {
        let mut pod = pod(&entry, index, place, &running, &owner);
        if let Some(disk) = &disk {
            let has_own = matches!(kind.as_str(), "StatefulSet" | "Operated");
            let claim = format!("data-{}", if has_own { text(&pod["metadata"]["name"]) } else { &name });
            pod["spec"]["volumes"] = volumes(&claim);
            objects.extend((has_own || index == 0).then(|| storage(&entry, &claim, disk, place)).into_iter().flatten());
        }
        objects.push(pod);
    }
    let terms = entry.take("budget");
    objects.extend(terms.map(|terms| budget(&entry, &terms, is_stored.then_some(&places), by.map(|_| &owner))));
    objects.extend(entry.take("peak").map(|most| pod_autoscaler(&entry, &most)));
    objects.extend(entry.take("webhook").into_iter().flat_map(|namespaces| webhook(&entry, &namespaces)));

    let template = json!({"metadata": {"labels": {"app": name}}, "spec": template});
    let mut spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    let mut status = json!({});
    match kind.as_str() {
        "Operated" => return objects,
        "Pod" if is_stored => {
            let pod = objects.iter().position(|object| object["kind"] == "Pod").expect("a pod has a place");
            objects[pod] = entry.finish(objects[pod].clone());
            return objects;
        }
        "Pod" => spec = template["spec"].clone(),
        "Deployment" | "Rollout" if is_stored => objects.push(replica_set(&entry, &spec)),
        "StatefulSet" => {
            let claim = json!({"metadata": {"name": "data"}, "spec": claim_spec()});
            spec["volumeClaimTemplates"] = json!(Vec::from_iter(disk.map(|_| claim)));
            status = json!({"currentRevision": REVISION, "updateRevision": REVISION});
        }
        "DaemonSet" => spec["replicas"] = Value::Null,
        "Job" => spec = json!({"parallelism": replicas.as_u64().max(Some(1)), "template": template}),
        "CronJob" => spec = json!({"schedule": "0 3 * * *", "jobTemplate": {"spec": {"template": template}}}),
        _ => {}
    }
    let mut workload = entry.finish(json!({"spec": spec, "status": is_stored.then_some(status)}));
    if kind == "Rollout" {
        workload["apiVersion"] = ARGO.into();
    }
    objects.extend((kind != "Rollout" || !is_stored).then_some(workload));
    objects
}

fn pod_spec(entry: &mut Entry) -> Value {
    let image = entry.take("image").unwrap_or("registry.example/app:1".into());
    let requests = json!({"cpu": entry.take_text("cpu").unwrap_or("100m".into())});
    let container = json!({"name": "main", "image": image, "resources": {"requests": requests}});
    let mut spec = json!({"containers": [merged(container, &entry.take("container").unwrap_or(json!({})))]});
    let own = json!({"matchLabels": {"app": entry.name}});
    let key = |by: Value| if by == "zone" { ZONE } else { HOST };
    if let Some(by) = entry.take("apart") {
        let term = json!({"topologyKey": key(by), "labelSelector": own});
        spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    }
    if let Some(by) = entry.take("spread") {
        let rule =
            json!({"maxSkew": 1, "topologyKey": key(by), "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own});
        spec["topologySpreadConstraints"] = json!([rule]);
    }
    if entry.kind.ends_with("Job") {
        spec["restartPolicy"] = "Never".into();
    }
    merged(spec, &entry.take("pod").unwrap_or(json!({})))
}

fn reference(version: &str, kind: &str, name: &str) -> Value {
    json!([{"apiVersion": version, "kind": kind, "name": name, "uid": uid(kind, name), "controller": true}])
}

fn owner_of_pods(entry: &Entry, by: Option<&str>) -> Value {
    match (entry.kind.as_str(), by.and_then(|by| by.split_once(' '))) {
        (_, Some((version, kind))) => reference(version, kind, &entry.name),
        ("Pod", _) => Value::Null,
        ("Deployment" | "Rollout", _) => reference("apps/v1", "ReplicaSet", &format!("{}-{REVISION}", entry.name)),
        ("Job", _) => reference("batch/v1", "Job", &entry.name),
        (kind, _) => reference("apps/v1", kind, &entry.name),
    }
}

fn replica_set(entry: &Entry, spec: &Value) -> Value {
    let metadata = json!({
        "annotations": {"deployment.kubernetes.io/revision": "1"},
        "ownerReferences": reference(if entry.kind == "Rollout" { ARGO } else { "apps/v1" }, &entry.kind, &entry.name),
    });
    entry.object("ReplicaSet", &format!("{}-{REVISION}", entry.name), json!({"metadata": metadata, "spec": spec}))
}

fn pod(entry: &Entry, index: usize, place: &str, spec: &Value, owner: &Value) -> Value {
    let (name, revision_label) = match entry.kind.as_str() {
        "Pod" => (entry.name.clone(), "revision"),
        "Deployment" | "Rollout" => (format!("{}-{REVISION}-{index}", entry.name), "pod-template-hash"),
        _ => (format!("{}-{index}", entry.name), "controller-revision-hash"),
    };
    let metadata = json!({
        "labels": {"app": entry.name, revision_label: REVISION},
        "ownerReferences": owner,
        "deletionTimestamp": place.ends_with('~').then_some(NOW),
    });
    let pod = entry.object("Pod", &name, json!({"metadata": metadata, "spec": spec}));
    if place == "-" {
        let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/0 nodes are available: ."});
        return merged(pod, &json!({"status": {"phase": "Pending", "conditions": [refusal]}}));
    }
    let ready = json!({"type": "Ready", "status": if place.ends_with('!') { "False" } else { "True" }, "lastTransitionTime": LAST_WEEK});
    let status = json!({"phase": "Running", "startTime": LAST_WEEK, "conditions": [ready]});
    merged(pod, &json!({"spec": {"nodeName": place.trim_end_matches(['!', '~'])}, "status": status}))
}

fn volumes(claim: &str) -> Value {
    json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}])
}

fn claim_spec() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}})
}

/// A zonal disk is in the zone that its node's name starts with, as `zone-a` for `a1`.
fn storage(entry: &Entry, claim: &str, disk: &str, node: &str) -> Vec<Value> {
    let name = format!("pv-{claim}");
    let tied_to = |key: &str, value: &str| json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]}});
    let csi = json!({"driver": "disk.example", "volumeHandle": name});
    let source = match disk {
        "attached" => json!({"csi": csi}),
        "zonal" => json!({"csi": csi, "nodeAffinity": tied_to(ZONE, &format!("zone-{}", &node[..1]))}),
        "local" => json!({"local": {"path": "/data"}, "nodeAffinity": tied_to(HOST, node)}),
        "shared" => json!({"nfs": {"server": "files.example", "path": "/data"}}),
        _ => panic!("no such disk: {disk}"),
    };
    let volume = json!({"accessModes": ["ReadWriteOnce"], "claimRef": {"namespace": entry.namespace, "name": claim}});
    let bound = json!({
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": merged(claim_spec(), &json!({"volumeName": name})),
        "status": {"phase": "Bound"},
    });
    vec![
        entry.object("PersistentVolume", &name, json!({"spec": merged(volume, &source), "status": {"phase": "Bound"}})),
        entry.object("PersistentVolumeClaim", claim, bound),
    ]
}

/// With the status that the disruption controller would write for the pods at `places`.
fn budget(entry: &Entry, terms: &Value, places: Option<&Vec<&str>>, owner: Option<&Value>) -> Value {
    let status = places.map(|places| {
        let (all, healthy) = (places.len(), places.iter().filter(|place| !place.ends_with(['!', '~', '-'])).count());
        let pods = |term: &Value| match term.as_str() {
            Some(share) => Some((share.trim_end_matches('%').parse::<usize>().ok()? * all).div_ceil(100)),
            None => Some(term.as_u64()? as usize),
        };
        let desired = pods(&terms["minAvailable"]).unwrap_or_else(|| all.saturating_sub(pods(&terms["maxUnavailable"]).unwrap()));
        json!({"expectedPods": all, "currentHealthy": healthy, "desiredHealthy": desired, "disruptionsAllowed": healthy.saturating_sub(desired)})
    });
    let spec = merged(json!({"selector": {"matchLabels": {"app": entry.name}}}), terms);
    let body = json!({"metadata": {"ownerReferences": owner}, "spec": spec, "status": status});
    entry.object("PodDisruptionBudget", &entry.name, body)
}

fn pod_autoscaler(entry: &Entry, most: &Value) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": entry.kind, "name": entry.name});
    entry.object(
        "HorizontalPodAutoscaler",
        &entry.name,
        json!({"spec": {"scaleTargetRef": target, "maxReplicas": most}}),
    )
}

fn webhook(entry: &Entry, namespaces: &Value) -> [Value; 2] {
    let guarded = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": items(namespaces)});
    let webhook = json!({
        "name": "pods.policy.example", "failurePolicy": "Fail", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": entry.namespace, "name": entry.name}},
        "namespaceSelector": {"matchExpressions": [guarded]},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    });
    [
        entry.object(
            "Service",
            &entry.name,
            json!({"spec": {"selector": {"app": entry.name}, "ports": [{"port": 443}]}}),
        ),
        entry.object("ValidatingWebhookConfiguration", "pod-policy", json!({"webhooks": [webhook]})),
    ]
}

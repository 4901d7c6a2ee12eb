//! Expands the shorthand of `cases/` into Kubernetes objects.
//!
//! An entry's key is a kind and one or more names, such as `Node n1 n2` or `Deployment ops/relay`. The namespace is `shop`
//! unless the name has one. `labels` and `annotations` go into the metadata, and keys not listed here are merged in.
//!
//! | Kind | Keys |
//! |---|---|
//! | `Node` | `cpu` (4), `has` (other resources), `zone`, `pool` (`general`), `karpenter` (its NodePool), `taint`, `silent` |
//! | A workload or `Pod` | See `workloads.rs` |
//! | `ResourceQuota` | `hard`, `used` |
//! | `NodePool` | `requires` (values by label), `taint`, `limit` and `used` (cores), `ready` |
//! | `Autoscaler` | cluster-autoscaler's status: `groups` (`[size, maximum]` by pool), `stale` |
//! | `Unread` | The names are kinds that the file lacks, or `neighbours` for the other namespaces' pods |

use serde_json::{Value, json};
use testbed::objects::{items, merged, node, text};

use crate::workloads;

pub const HOME: &str = "shop";
pub const NOW: &str = "2026-05-12T09:00:00Z";
pub const LAST_WEEK: &str = "2026-05-05T09:00:00Z";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const NOT_NAMESPACED: &str = "Node Namespace PersistentVolume PriorityClass RuntimeClass StorageClass CSINode CSIDriver \
    VolumeAttachment NodePool MutatingWebhookConfiguration ValidatingWebhookConfiguration";
const KINDS: [(&str, &str); 10] = [
    (
        "v1",
        "Node Pod Namespace ConfigMap LimitRange ResourceQuota PersistentVolumeClaim PersistentVolume Service ServiceAccount",
    ),
    ("apps/v1", "Deployment ReplicaSet StatefulSet DaemonSet"),
    ("batch/v1", "Job CronJob"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("policy/v1", "PodDisruptionBudget"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("storage.k8s.io/v1", "StorageClass CSINode CSIDriver VolumeAttachment"),
    ("karpenter.sh/v1", "NodePool"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
];

/// One name of an entry. Each key is taken out as it is used.
pub struct Entry {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    keys: Value,
}

impl Entry {
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.keys.as_object_mut()?.remove(key)
    }

    pub fn take_text(&mut self, key: &str) -> Option<String> {
        self.take(key).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// An object in the entry's namespace.
    pub fn object(&self, kind: &str, name: &str, body: Value) -> Value {
        let version = KINDS.iter().find(|(_, kinds)| has_word(kinds, kind)).map_or("", |(version, _)| version);
        let namespace = (!has_word(NOT_NAMESPACED, kind)).then_some(&self.namespace);
        let metadata = json!({"name": name, "namespace": namespace});
        merged(merged(json!({"apiVersion": version, "kind": kind}), &json!({"metadata": metadata})), &body)
    }

    /// The entry's own object, with the keys that are left.
    pub fn finish(&mut self, body: Value) -> Value {
        let metadata = json!({"labels": self.take("labels"), "annotations": self.take("annotations")});
        let metadata = merged(json!({}), &metadata);
        merged(merged(self.object(&self.kind, &self.name, body), &json!({"metadata": metadata})), &self.keys)
    }
}

/// The objects as an API server would return them. An empty list says of each kind that it was read.
pub fn cluster(shorthand: &Value) -> Vec<Value> {
    let (unread, entries): (Vec<_>, Vec<_>) = entries(shorthand).partition(|entry| entry.kind == "Unread");
    let is_read = |kind: &str| unread.iter().all(|entry| entry.name != kind);
    let mut objects = Vec::from_iter(entries.into_iter().flat_map(|entry| expanded(entry, true)));
    if is_read("neighbours") {
        let elsewhere =
            json!({"Pod kube-system/stranger faraway/stranger": {"at": "gone", "pod": {"restartPolicy": "Never"}}});
        objects.extend(self::entries(&elsewhere).flat_map(|entry| expanded(entry, true)));
    }
    objects.extend(namespaces_besides(&objects));
    for object in &mut objects {
        let metadata = json!({"uid": uid(text(&object["kind"]), text(&object["metadata"]["name"])), "creationTimestamp": LAST_WEEK});
        object["metadata"] = merged(metadata, &object["metadata"]);
    }
    for (version, kinds) in KINDS {
        let read = kinds.split(' ').filter(|kind| is_read(kind));
        objects.extend(read.map(|kind| json!({"apiVersion": version, "kind": format!("{kind}List"), "items": []})));
    }
    objects
}

/// The manifests. An entry that the cluster has too is a change to that one.
pub fn release(shorthand: &Value, cluster: &Value) -> Vec<Value> {
    let changes = shorthand.as_object().into_iter().flatten();
    let whole = Value::from_iter(changes.map(|(key, change)| (key.clone(), merged(cluster[key].clone(), change))));
    entries(&whole).flat_map(|entry| expanded(entry, false)).collect()
}

pub fn uid(kind: &str, name: &str) -> String {
    format!("uid-{kind}-{name}")
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

fn entries(shorthand: &Value) -> impl Iterator<Item = Entry> {
    shorthand.as_object().into_iter().flatten().flat_map(|(key, keys)| {
        let (kind, names) = key.split_once(' ').expect("a kind and a name");
        names.split(' ').map(move |name| {
            let (namespace, name) = name.split_once('/').unwrap_or((HOME, name));
            Entry { kind: kind.into(), namespace: namespace.into(), name: name.into(), keys: keys.clone() }
        })
    })
}

fn expanded(mut entry: Entry, is_stored: bool) -> Vec<Value> {
    let body = match entry.kind.as_str() {
        "Node" => node_of(&mut entry),
        "NodePool" => node_pool(&mut entry),
        "Autoscaler" => return vec![autoscaler_status(entry)],
        "ResourceQuota" => {
            let hard = entry.take("hard");
            json!({"spec": {"hard": hard}, "status": {"hard": hard, "used": entry.take("used")}})
        }
        "Pod" | "Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "CronJob" | "Rollout" | "Operated" => {
            return workloads::expanded(entry, is_stored);
        }
        _ => json!({}),
    };
    vec![entry.finish(body)]
}

fn namespaces_besides(objects: &[Value]) -> Vec<Value> {
    let mut names = Vec::from_iter(objects.iter().filter_map(|it| it["metadata"]["namespace"].as_str()).chain([HOME]));
    names.sort_unstable();
    names.dedup();
    names.retain(|name| !objects.iter().any(|it| it["kind"] == "Namespace" && it["metadata"]["name"] == *name));
    names.into_iter().map(testbed::objects::new_namespace).collect()
}

fn node_of(entry: &mut Entry) -> Value {
    let cpu = entry.take_text("cpu").unwrap_or("4".into());
    let pool = match entry.take("karpenter") {
        Some(pool) => json!({"karpenter.sh/nodepool": pool}),
        None => json!({"doks.digitalocean.com/node-pool": entry.take("pool").unwrap_or("general".into())}),
    };
    let (mut taints, mut ready) = (taints(entry), json!({"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}));
    if entry.take("silent").is_some() {
        ready = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-05-12T08:58:00Z"});
        let unreachable = |effect| json!({"key": "node.kubernetes.io/unreachable", "effect": effect});
        taints.extend(["NoSchedule", "NoExecute"].map(unreachable));
    }
    let has = entry.take("has").unwrap_or(json!({}));
    let own = json!({
        "metadata": {"labels": merged(pool, &json!({ZONE: entry.take("zone")}))},
        "spec": {"taints": taints},
        "status": {"allocatable": has, "capacity": has, "conditions": [ready]},
    });
    merged(node(&entry.name, &cpu, "16Gi"), &own)
}

fn taints(entry: &mut Entry) -> Vec<Value> {
    Vec::from_iter(entry.take("taint").map(|key| json!({"key": key, "effect": "NoSchedule"})))
}

fn node_pool(entry: &mut Entry) -> Value {
    let requires = entry.take("requires").unwrap_or_default();
    let requirements = requires.as_object().into_iter().flatten();
    let requirements = requirements.map(|(key, values)| json!({"key": key, "operator": "In", "values": values}));
    let ready = if entry.take("ready") == Some(false.into()) { "False" } else { "True" };
    json!({
        "spec": {
            "template": {"spec": {"requirements": Vec::from_iter(requirements), "taints": taints(entry)}},
            "limits": {"cpu": entry.take_text("limit")},
        },
        "status": {"resources": {"cpu": entry.take_text("used")}, "conditions": [{"type": "Ready", "status": ready}]},
    })
}

fn autoscaler_status(mut entry: Entry) -> Value {
    let groups = entry.take("groups").unwrap_or_default();
    let groups = groups.as_object().into_iter().flatten().map(|(name, sizes)| {
        let [size, most] = items(sizes) else { panic!("a size and a maximum") };
        let health =
            json!({"nodeCounts": {"registered": {"total": size}}, "cloudProviderTarget": size, "maxSize": most});
        json!({"name": name, "health": health, "scaleUp": {"status": "NoActivity"}})
    });
    let time = if entry.take("stale").is_some() { "2026-05-12 07:00:00" } else { "2026-05-12 08:59:55" };
    let status = format!("time: {time} +0000 UTC\nautoscalerStatus: Running\nnodeGroups: {}", Value::from_iter(groups));
    entry.namespace = "kube-system".into();
    entry.object("ConfigMap", "cluster-autoscaler-status", json!({"data": {"status": status}}))
}

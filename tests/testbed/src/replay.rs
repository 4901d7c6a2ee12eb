//! Carries out a remedy's steps on a real cluster, and asks the real scheduler what it makes of them.
//!
//! This is written from the steps' documented meaning and shares no code with podfit, whose promise it checks.

use serde_json::{Value, json};

use crate::objects::{from_target, items, merged, name, scheduled_condition, text};
use crate::stage::Stage;
use crate::wait::wait_for;

/// Taints that report on one machine, and that a new machine of its kind therefore lacks.
const PASSING_TAINTS: [&str; 6] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
];

/// What the scheduler did with a pod.
#[derive(Debug, PartialEq, Eq)]
pub enum Placement {
    Bound,
    /// It is evicting other pods to make room.
    Nominated,
    /// It chose a node and began to bind a volume there, which no controller here will finish.
    AwaitingVolume,
    Refused(String),
}

impl Stage<'_> {
    /// Carries out `steps` for `subject`, a pod that is not on the stage, and returns that pod as they leave it.
    /// The scheduler thus never meets the pod on a half-changed cluster.
    pub(crate) fn apply_steps(&mut self, subject: &Value, steps: &[Value]) -> Value {
        let mut subject = subject.clone();
        for step in steps {
            let target = from_target(&step["target"]);
            if step["op"] == "Patch" && target["kind"] == "Pod" && name(&target) == name(&subject) {
                subject = patched(subject, step);
                continue;
            }
            let stored = self.plane.get(&target).unwrap_or_else(|| panic!("the step's target does not exist: {step}"));
            match text(&step["op"]) {
                "Delete" => self.remove(&stored),
                "CloneNode" => (0..step["count"].as_u64().unwrap_or(1)).for_each(|_| self.clone_node(&stored, step)),
                "ResizeNode" => drop(self.plane.patch_status(&stored, &size_after(step))),
                "Patch" if stored["kind"] == "Pod" => {
                    self.remove(&stored);
                    self.add(&made_anew(&patched(stored, step)));
                }
                "Patch" => self.patch_in_place(&stored, step),
                _ => panic!("unknown step: {step}"),
            }
        }
        subject
    }

    /// Makes the pod anew and waits for the decision of a scheduler that is running.
    pub(crate) fn submit(&mut self, pod: &Value) -> Placement {
        let has_volumes = !items(&pod["spec"]["volumes"]).is_empty();
        let promised = has_volumes.then(|| self.promised_volumes());
        let pod = self.add(&made_anew(pod));
        wait_for(&format!("the scheduler's decision on {pod}"), || {
            let pod = self.plane.get(&pod).expect("nothing deletes the pod");
            if pod["spec"]["nodeName"].is_string() {
                Some(Placement::Bound)
            } else if pod["status"]["nominatedNodeName"].is_string() {
                Some(Placement::Nominated)
            } else if promised.is_some_and(|before| self.promised_volumes() != before) {
                // Before the condition: a pod that mounts one claim twice gets a write conflict, which a retry clears.
                Some(Placement::AwaitingVolume)
            } else {
                scheduled_condition(&pod).map(|condition| Placement::Refused(text(&condition["message"]).into()))
            }
        })
    }

    /// How many claims have been given a node, and how many volumes a claim.
    fn promised_volumes(&self) -> usize {
        let claims = self.plane.list("v1", "PersistentVolumeClaim");
        let volumes = self.plane.list("v1", "PersistentVolume");
        let has_node =
            |claim: &&Value| claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string();
        claims.iter().filter(has_node).count()
            + volumes.iter().filter(|volume| volume["spec"]["claimRef"].is_object()).count()
    }

    fn patch_in_place(&self, object: &Value, step: &Value) {
        let after = self.plane.patch(object, &json_patch_of(step));
        // After an uncordon the node controller, which does not run here, lifts the matching taint.
        if object["spec"]["unschedulable"] == true && after["spec"]["unschedulable"] != true {
            let taints = items(&after["spec"]["taints"]).iter();
            let kept: Vec<_> = taints.filter(|taint| taint["key"] != "node.kubernetes.io/unschedulable").collect();
            self.plane.patch(&after, &json!({"spec": {"taints": kept}}));
        }
    }

    /// The node comes last, so that it is never seen without its limits, devices and daemons.
    fn clone_node(&mut self, node: &Value, step: &Value) {
        let suffix = format!("copy-{:x}", fastrand::u32(..));
        let copy_name = format!("{}-{suffix}", name(node));
        let copy_of = |object: &Value, spec: Value| {
            let renamed = json!({"metadata": {"name": format!("{}-{suffix}", name(object))}, "spec": spec});
            merged(made_anew(object), &renamed)
        };
        let on_node = format!("fieldSelector=spec.nodeName={}", name(node));
        for pod in self.plane.list_where("v1", "Pod", &on_node).iter().filter(|pod| is_live_daemon(pod)) {
            self.add(&copy_of(pod, json!({"nodeName": copy_name})));
        }
        if let Some(drivers) =
            self.plane.get(&merged(node.clone(), &json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode"})))
        {
            self.add(&copy_of(&drivers, json!({})));
        }
        if self.plane.serves("resource.k8s.io/v1", "ResourceSlice") {
            for slice in self.plane.list_where("resource.k8s.io/v1", "ResourceSlice", &on_node) {
                let pool = format!("{}-{suffix}", text(&slice["spec"]["pool"]["name"]));
                self.add(&copy_of(&slice, json!({"nodeName": copy_name, "pool": {"name": pool}})));
            }
        }
        let lasts = |taint: &&Value| !PASSING_TAINTS.iter().any(|prefix| text(&taint["key"]).starts_with(prefix));
        let taints: Vec<_> = items(&node["spec"]["taints"]).iter().filter(lasts).collect();
        let mut copy = copy_of(node, json!({"taints": taints, "unschedulable": null}));
        copy["metadata"]["labels"]["kubernetes.io/hostname"] = copy_name.into();
        copy["status"] = merged(node["status"].clone(), &size_after(step));
        self.add(&copy);
    }
}

fn is_live_daemon(pod: &Value) -> bool {
    let finished = matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed");
    !finished && items(&pod["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "DaemonSet")
}

fn size_after(step: &Value) -> Value {
    step.get("allocatable").map_or(json!({}), |size| json!({"allocatable": size, "capacity": size}))
}

fn json_patch_of(step: &Value) -> Value {
    serde_json::from_str(text(&step["jsonPatch"])).unwrap_or_else(|error| panic!("{error}: {step}"))
}

fn patched(mut object: Value, step: &Value) -> Value {
    let patch: json_patch::Patch = serde_json::from_value(json_patch_of(step)).expect("a JSON patch");
    json_patch::patch(&mut object, &patch).unwrap_or_else(|error| panic!("{error}: {step}\n{object}"));
    object
}

/// The object as its owner would submit it again: without what the server and admission added.
fn made_anew(object: &Value) -> Value {
    let added = json!({
        "metadata": {
            "uid": null, "resourceVersion": null, "creationTimestamp": null, "generation": null, "managedFields": null,
            "deletionTimestamp": null, "deletionGracePeriodSeconds": null,
        },
        "spec": {"priority": null, "preemptionPolicy": null, "overhead": null},
        "status": null,
    });
    let mut anew = merged(object.clone(), &added);
    unmerge_label_keys(&mut anew);
    anew
}

/// The server turns a rule's `matchLabelKeys` into expressions of its selector, and will not take both.
fn unmerge_label_keys(value: &mut Value) {
    let keys: Vec<_> =
        ["matchLabelKeys", "mismatchLabelKeys"].iter().flat_map(|list| items(&value[list])).cloned().collect();
    if let Some(Value::Array(expressions)) = value.pointer_mut("/labelSelector/matchExpressions") {
        expressions.retain(|expression| !keys.contains(&expression["key"]));
    }
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(unmerge_label_keys),
        Value::Object(fields) => fields.values_mut().for_each(unmerge_label_keys),
        _ => {}
    }
}

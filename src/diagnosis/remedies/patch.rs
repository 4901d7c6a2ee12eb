//! Edits as RFC 6902 patches. The lean objects keep the API's names and list positions, so their difference is one.

use serde_json::{Value, json};

use crate::{
    k8s::{Kind, PodSpec, Requirement, RuntimeClass},
    simulation::Edit,
};

/// For the spec that lies `at` a path in its object. `None` if it lacks something that an edit changes.
pub fn of_spec(spec: &PodSpec, edits: &[Edit], at: &str) -> Option<Vec<Value>> {
    Some(difference(&json!(spec), &edited(spec, edits)?, at))
}

/// For the pod template of a workload of this kind.
pub fn of_template(kind: Option<Kind>, spec: &PodSpec, edits: &[Edit]) -> Option<Vec<Value>> {
    let at = if kind == Some(Kind::CronJob) { "/spec/jobTemplate/spec/template/spec" } else { "/spec/template/spec" };
    of_spec(spec, edits, at)
}

/// For a stored pod that is to be recreated.
pub fn of_recreated_pod(spec: &PodSpec, edits: &[Edit]) -> Option<Vec<Value>> {
    let mut after = edited(spec, edits)?;
    drop_merged_label_keys(&mut after);
    Some(difference(&json!(spec), &after, "/spec"))
}

fn edited(spec: &PodSpec, edits: &[Edit]) -> Option<Value> {
    let mut spec = spec.clone();
    edits.iter().all(|edit| edit.apply(&mut spec)).then(|| json!(spec))
}

/// The API server merges `matchLabelKeys` into a new pod's selectors, and refuses a pod that comes with both.
fn drop_merged_label_keys(value: &mut Value) {
    let expressions = value["labelSelector"]["matchExpressions"].as_array();
    let merged: Vec<_> = expressions.into_iter().flatten().map(|expression| expression["key"].clone()).collect();
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_merged_label_keys),
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    ("matchLabelKeys" | "mismatchLabelKeys", Value::Array(keys)) => {
                        keys.retain(|key| !merged.contains(key))
                    }
                    (_, field) => drop_merged_label_keys(field),
                }
            }
        }
        _ => {}
    }
}

pub fn of_runtime_class(class: &RuntimeClass, from: &Requirement, to: &Requirement) -> Vec<Value> {
    let mut selector = class.scheduling.node_selector.clone();
    selector.remove(&from.key);
    selector.extend(to.values.first().map(|value| (to.key.clone(), value.clone())));
    difference(&json!(class.scheduling.node_selector), &json!(selector), "/scheduling/nodeSelector")
}

fn difference(before: &Value, after: &Value, at: &str) -> Vec<Value> {
    let moved = |operation: &json_patch::PatchOperation| {
        let mut moved = json!(operation);
        moved["path"] = json!(format!("{at}{}", operation.path()));
        moved
    };
    json_patch::diff(before, after).iter().map(moved).collect()
}

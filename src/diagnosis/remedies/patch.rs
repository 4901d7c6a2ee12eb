//! Edits as RFC 6902 patches. The lean objects keep the API's names and list positions, so their difference is one.

use serde::Serialize;
use serde_json::{Value, json};

use super::Edit;
use crate::objects::{PodSpec, Requirement, RuntimeClass};

/// For the spec that lies `at` a path in its object. `None` if it lacks something that an edit changes.
pub fn of_spec(spec: &PodSpec, edits: &[Edit], at: &str) -> Option<Vec<Value>> {
    let mut edited = spec.clone();
    edits.iter().all(|edit| edit.apply(&mut edited)).then(|| difference(spec, &edited, at))
}

pub fn of_runtime_class(class: &RuntimeClass, from: &Requirement, to: &Requirement) -> Vec<Value> {
    let mut selector = class.scheduling.node_selector.clone();
    selector.remove(&from.key);
    selector.extend(to.values.first().map(|value| (to.key.clone(), value.clone())));
    difference(&class.scheduling.node_selector, &selector, "/scheduling/nodeSelector")
}

fn difference<T: Serialize>(before: &T, after: &T, at: &str) -> Vec<Value> {
    let moved = |operation: &json_patch::PatchOperation| {
        let mut moved = json!(operation);
        moved["path"] = json!(format!("{at}{}", operation.path()));
        moved
    };
    json_patch::diff(&json!(before), &json!(after)).iter().map(moved).collect()
}

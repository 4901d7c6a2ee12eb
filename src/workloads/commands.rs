//! The commands that advice comes with.

use serde_json::Value;

pub use crate::text::shell::kubectl;
use crate::{
    diagnosis::Manager,
    k8s::{Meta, Str},
};

/// A command that names more is no use at a terminal.
const MAX_PODS_IN_COMMAND: usize = 20;

/// It does not wait, since a node that is down never confirms a deletion.
pub fn deleting_pods<'a>(namespace: &str, pods: impl Iterator<Item = &'a Str>) -> Option<String> {
    let names: Vec<&str> = pods.map(Str::as_str).collect();
    kubectl(namespace, "delete pod", &names, &["--wait=false"]).filter(|_| names.len() <= MAX_PODS_IN_COMMAND)
}

/// `None` for an object that a tool manages, since it would undo the patch.
pub fn merge_patch(verb: &'static str, target: &Meta, patch: &Value) -> Option<String> {
    let command = kubectl(&target.namespace, verb, &[&target.name], &["--type", "merge", "-p", &patch.to_string()]);
    command.filter(|_| Manager::of(target).is_none())
}

//! The commands that advice comes with.

use serde_json::Value;

pub use crate::text::shell::kubectl;
use crate::{diagnosis::Manager, k8s::Meta};

/// `None` for an object that a tool manages, since it would undo the patch.
pub fn merge_patch(verb: &'static str, target: &Meta, patch: &Value) -> Option<String> {
    let command = kubectl(&target.namespace, verb, &[&target.name], &["--type", "merge", "-p", &patch.to_string()]);
    command.filter(|_| Manager::of(target).is_none())
}

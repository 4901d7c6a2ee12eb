//! Mistakes that would decode without a fault, and give a wrong answer.

use crate::k8s::{Kind, Object, Workload};

/// Unknown kinds are passed over, but that would silently lose a `node` or a `Deploymnet`.
pub fn is_mistyped(api_version: &str, typed: &str) -> bool {
    let is_near = |kind: &Kind| {
        let name = kind.api().name;
        Kind::of(api_version, name).is_some() && strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase()) <= 1
    };
    !typed.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') || Kind::ALL.iter().any(is_near)
}

/// Likewise a Deployment of `app/v1`. A custom resource may reuse a kind's name, but its group has a dot.
pub fn meant_api_version(api_version: &str, kind_name: &str) -> Option<String> {
    if api_version.contains('.') {
        return None;
    }
    Some(Kind::of("", kind_name)?.api().preferred_api_version())
}

/// YAML that stops at the end of a line is still YAML. What every such object has is the only sign of the loss.
pub fn missing_field(object: &Object) -> Option<&'static str> {
    let meta = object.meta();
    let lacks_containers = |workload: &Workload| match workload.template() {
        Some(template) => template.spec.containers.is_empty(),
        None => workload.spec.replicas != Some(0),
    };
    match object {
        _ if meta.name.is_empty() && meta.generate_name.is_empty() => Some("metadata.name"),
        Object::Pod(pod) if pod.spec.containers.is_empty() => Some("spec.containers"),
        _ => object.as_workload().is_some_and(lacks_containers).then_some("pod template with containers"),
    }
}

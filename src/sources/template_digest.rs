//! A hash of a workload's whole pod template, with the server's defaults left out.
//!
//! The model keeps too little of a template to tell whether a manifest changes it, and must not keep its environment.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde_json::{Map, Value};
use smol_str::format_smolstr;

use crate::k8s::{JOB_LABELS, Kind, Object, Quantity};

/// Fields with the value that the server gives them, or that it drops. As JSON.
const DEFAULTS: [(&str, &str); 25] = [
    ("apiVersion", r#""v1""#),
    ("defaultMode", "420"),
    ("divisor", r#""0""#),
    ("dnsPolicy", r#""ClusterFirst""#),
    ("expirationSeconds", "3600"),
    ("failureThreshold", "3"),
    ("hostIPC", "false"),
    ("hostNetwork", "false"),
    ("hostPID", "false"),
    ("initialDelaySeconds", "0"),
    ("path", r#""/""#),
    ("periodSeconds", "10"),
    ("protocol", r#""TCP""#),
    ("readOnly", "false"),
    ("restartPolicy", r#""Always""#),
    ("schedulerName", r#""default-scheduler""#),
    ("scheme", r#""HTTP""#),
    ("stdin", "false"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("timeoutSeconds", "1"),
    ("tty", "false"),
    ("volumeMode", r#""Filesystem""#),
];
/// An apply leaves this in place, as it does the labels that the server gives a Job.
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// The kinds whose pods a release leaves alone if their template stays.
pub fn applies_to(kind: Kind) -> bool {
    matches!(kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::Job)
}

/// `whole` is the document that the object was decoded from. One from a snapshot has its digest already.
pub fn note(object: &mut Object, whole: &Value) {
    let (Object::Deployment(workload)
    | Object::StatefulSet(workload)
    | Object::DaemonSet(workload)
    | Object::Job(workload)) = object
    else {
        return;
    };
    if workload.spec.template_digest.is_empty() {
        let mut hasher = FnvHasher::default();
        hasher.write(plain("", &whole["spec"]["template"]).unwrap_or_default().to_string().as_bytes());
        workload.spec.template_digest = format_smolstr!("{:016x}", hasher.finish());
    }
}

/// The value of the field `name` in its plainest form. `None` if it says nothing.
fn plain(name: &str, value: &Value) -> Option<Value> {
    let plain = match (name, value) {
        ("labels" | "annotations" | "nodeSelector" | "matchLabels", Value::Object(entries)) => {
            let applied = entries.iter().filter(|(key, _)| *key != RESTARTED_AT && !JOB_LABELS.contains(&key.as_str()));
            sorted(applied.map(|(key, value)| (key.as_str(), value.clone())))
        }
        ("requests" | "limits", Value::Object(amounts)) => {
            sorted(amounts.iter().map(|(key, amount)| (key.as_str(), canonical(amount))))
        }
        ("sizeLimit", amount) => canonical(amount),
        (_, Value::Object(fields)) => {
            let said = fields.iter().filter(|(field, value)| !is_default(name, fields, field, value));
            sorted(said.filter_map(|(field, value)| Some((current_name(field), plain(field, value)?))))
        }
        (_, Value::Array(items)) => items.iter().map(|item| plain(name, item).unwrap_or_default()).collect(),
        _ => value.clone(),
    };
    let is_empty = plain.is_null()
        || plain == ""
        || plain.as_array().is_some_and(Vec::is_empty)
        || plain.as_object().is_some_and(Map::is_empty);
    (!is_empty).then_some(plain)
}

/// The server copies the old field into the new one.
fn current_name(field: &str) -> &str {
    if field == "serviceAccount" { "serviceAccountName" } else { field }
}

fn is_default(parent: &str, fields: &Map<String, Value>, field: &str, value: &Value) -> bool {
    match field {
        "imagePullPolicy" => {
            let image = fields.get("image").and_then(Value::as_str).unwrap_or_default();
            let tag = image.rsplit('/').next().and_then(|name| name.split_once([':', '@'])).map(|(_, tag)| tag);
            let is_latest = tag.is_none_or(|tag| tag.split('@').next() == Some("latest"));
            value == if is_latest { "Always" } else { "IfNotPresent" }
        }
        "serviceAccount" => fields.get("serviceAccountName").is_some_and(|name| name != ""),
        // On an init container it makes a sidecar.
        "restartPolicy" if parent != "spec" => false,
        _ => DEFAULTS
            .iter()
            .any(|(name, default)| *name == field && serde_json::to_string(value).is_ok_and(|json| json == *default)),
    }
}

fn canonical(amount: &Value) -> Value {
    serde_json::from_value::<Quantity>(amount.clone())
        .map_or_else(|_| amount.clone(), |amount| amount.as_stored().to_string().into())
}

fn sorted<'a>(fields: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let mut fields: Map<_, _> = fields.map(|(name, value)| (name.to_owned(), value)).collect();
    fields.sort_keys();
    fields.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(container: Value, pod: Value) -> Option<Value> {
        let mut spec =
            json!({"containers": [{"name": "app", "image": "shop/app:1", "resources": {"requests": {"cpu": "500m"}}}]});
        json_patch::merge(&mut spec["containers"][0], &container);
        json_patch::merge(&mut spec, &pod);
        plain("", &json!({"metadata": {"labels": {"app": "web"}}, "spec": spec}))
    }

    #[test]
    fn the_old_field_for_a_service_account_is_the_new_one() {
        let stored = template(json!({}), json!({"serviceAccount": "a", "serviceAccountName": "a"}));
        for (pod, is_same) in [
            (json!({"serviceAccount": "a"}), true),
            (json!({"serviceAccount": "a", "serviceAccountName": ""}), true),
            (json!({"serviceAccount": "b", "serviceAccountName": "a"}), true),
            (json!({"serviceAccount": "b"}), false),
        ] {
            assert_eq!(template(json!({}), pod.clone()) == stored, is_same, "{pod}");
        }
    }

    #[test]
    fn only_what_would_roll_the_pods_tells_templates_apart() {
        for (container, pod, is_same) in [
            (json!({"imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"}), json!({}), true),
            (
                json!({"resources": {"requests": {"cpu": 0.5}}}),
                json!({"securityContext": {}, "restartPolicy": "Always"}),
                true,
            ),
            (json!({"imagePullPolicy": "Always"}), json!({}), false),
            (json!({"env": [{"name": "LEVEL", "value": "debug"}]}), json!({}), false),
            (json!({"securityContext": {"allowPrivilegeEscalation": false}}), json!({}), false),
            (json!({}), json!({"terminationGracePeriodSeconds": 0}), false),
        ] {
            assert_eq!(
                template(container.clone(), pod.clone()) == template(json!({}), json!({})),
                is_same,
                "{container} {pod}"
            );
        }
    }
}

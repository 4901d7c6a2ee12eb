//! Finds the fields that the API does not have.

use k8s_openapi::api::{apps, autoscaling, batch, core, node, policy, scheduling, storage};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use crate::k8s::Kind;

pub fn schema_of(schemas: &mut SchemaGenerator, kind: Kind) -> Option<Schema> {
    Some(match kind {
        Kind::Pod => schemas.subschema_for::<core::v1::Pod>(),
        Kind::Node => schemas.subschema_for::<core::v1::Node>(),
        Kind::LimitRange => schemas.subschema_for::<core::v1::LimitRange>(),
        Kind::ResourceQuota => schemas.subschema_for::<core::v1::ResourceQuota>(),
        Kind::PersistentVolume => schemas.subschema_for::<core::v1::PersistentVolume>(),
        Kind::PersistentVolumeClaim => schemas.subschema_for::<core::v1::PersistentVolumeClaim>(),
        Kind::Deployment => schemas.subschema_for::<apps::v1::Deployment>(),
        Kind::ReplicaSet => schemas.subschema_for::<apps::v1::ReplicaSet>(),
        Kind::StatefulSet => schemas.subschema_for::<apps::v1::StatefulSet>(),
        Kind::DaemonSet => schemas.subschema_for::<apps::v1::DaemonSet>(),
        Kind::Job => schemas.subschema_for::<batch::v1::Job>(),
        Kind::CronJob => schemas.subschema_for::<batch::v1::CronJob>(),
        Kind::HorizontalPodAutoscaler => schemas.subschema_for::<autoscaling::v2::HorizontalPodAutoscaler>(),
        Kind::PodDisruptionBudget => schemas.subschema_for::<policy::v1::PodDisruptionBudget>(),
        Kind::PriorityClass => schemas.subschema_for::<scheduling::v1::PriorityClass>(),
        Kind::RuntimeClass => schemas.subschema_for::<node::v1::RuntimeClass>(),
        Kind::StorageClass => schemas.subschema_for::<storage::v1::StorageClass>(),
        _ => return None,
    })
}

/// Returns the path of each field that the schema does not have. A status is the server's to write, and is not checked.
pub fn drop_unknown_fields(schemas: &SchemaGenerator, schema: &Value, value: &mut Value) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        let named = reference.rsplit('/').next().and_then(|name| schemas.definitions().get(name));
        return named.map(|schema| drop_unknown_fields(schemas, schema, value)).unwrap_or_default();
    }
    let mut paths = Vec::new();
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => {
            for (index, item) in items.iter_mut().enumerate() {
                let below = drop_unknown_fields(schemas, &schema["items"], item);
                paths.extend(below.iter().map(|path| format!("[{index}]{path}")));
            }
        }
        (Value::Object(fields), Some(known)) => fields.retain(|name, field| {
            let below = match known.get(name) {
                _ if name == "status" => return true,
                Some(schema) => drop_unknown_fields(schemas, schema, field),
                None => vec![String::new()],
            };
            paths.extend(below.iter().map(|path| format!(".{name}{path}")));
            known.contains_key(name)
        }),
        _ => {}
    }
    paths
}

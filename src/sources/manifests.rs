//! The manifests of a what-if. They are checked as kubectl checks them, since a field in the wrong place would
//! otherwise be dropped, and its pods would seem to ask for nothing.

use std::path::PathBuf;

use indicatif::ProgressBar;
use k8s_openapi::api::{apps, autoscaling, batch, core, node, policy, scheduling, storage};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::{Entry, files};
use crate::k8s::{Kind, Object};

/// The files beside it lack its patches and its bases, and would pass for the release.
const NOT_BUILT: &str = "it is Kustomize's input, not a manifest. Pipe `kubectl kustomize DIR` to --what-if -";

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Object>,
    /// The kind and name of each object that may bring pods, and whose kind podfit does not read.
    pub not_judged: Vec<String>,
}

/// Objects that name no namespace get `namespace`.
pub fn read(paths: &[PathBuf], namespace: &str, progress: &ProgressBar) -> Result<Manifests, files::Error> {
    let (mut objects, mut not_judged, mut schemas) = (Vec::new(), Vec::new(), SchemaGenerator::default());
    let mut inspect = |document: &Value| {
        let text = |at: &str| document.pointer(at).and_then(Value::as_str).unwrap_or_default();
        let (api_version, kind) = (text("/apiVersion"), text("/kind"));
        match Kind::of(api_version, kind) {
            // Of the kinds that are checked, only this one is served in two shapes.
            Some(Kind::HorizontalPodAutoscaler) if api_version != "autoscaling/v2" => Ok(()),
            Some(kind) => check_fields(&mut schemas, kind, document),
            None if api_version.starts_with("kustomize.config.k8s.io/") => Err(NOT_BUILT.to_owned()),
            None => {
                not_judged
                    .extend(may_bring_pods(api_version, kind).then(|| format!("{kind} {}", text("/metadata/name"))));
                Ok(())
            }
        }
    };
    let mut take = |entry| {
        if let Entry::Object(object) = entry {
            objects.push(object);
        }
    };
    files::read(paths, namespace, progress, Some(&mut inspect), &mut take)?;
    Ok(Manifests { objects, not_judged })
}

/// Any custom resource may. Of Kubernetes' own kinds, one that podfit does not read does.
fn may_bring_pods(api_version: &str, kind: &str) -> bool {
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    kind == "ReplicationController"
        || matches!(group, "apps" | "batch" | "extensions") && kind != "Ingress"
        || (group.contains('.') && !group.ends_with(".k8s.io"))
}

fn check_fields(schemas: &mut SchemaGenerator, kind: Kind, document: &Value) -> Result<(), String> {
    let Some(schema) = schema_of(schemas, kind) else { return Ok(()) };
    match unknown_field(schemas, schema.as_value(), document) {
        Some(path) => {
            Err(format!("unknown field {:?}. Is it misspelt, or wrongly indented?", path.trim_start_matches('.')))
        }
        None => Ok(()),
    }
}

fn schema_of(schemas: &mut SchemaGenerator, kind: Kind) -> Option<Schema> {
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

/// The path of the first field that the schema does not have. A status is the server's to write, and is not checked.
fn unknown_field(schemas: &SchemaGenerator, schema: &Value, value: &Value) -> Option<String> {
    if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        return unknown_field(schemas, schemas.definitions().get(reference.rsplit('/').next()?)?, value);
    }
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", unknown_field(schemas, &schema["items"], item)?))),
        Value::Object(fields) => {
            let known = schema["properties"].as_object()?;
            fields.iter().filter(|(name, _)| *name != "status").find_map(|(name, field)| {
                let below =
                    known.get(name).map_or(Some(String::new()), |schema| unknown_field(schemas, schema, field))?;
                Some(format!(".{name}{below}"))
            })
        }
        _ => None,
    }
}

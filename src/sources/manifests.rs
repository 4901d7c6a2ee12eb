//! The manifests of a what-if. They are checked as kubectl checks them, since a field in the wrong place would
//! otherwise be dropped, and its pods would seem to ask for nothing.

mod schema;

use std::path::PathBuf;

use indicatif::ProgressBar;
use schemars::SchemaGenerator;
use serde_json::{Value, json, value::to_raw_value};

use self::schema::{drop_unknown_fields, schema_of};
use super::{Entry, files};
use crate::{
    cluster::Owner,
    k8s::{Kind, Object, Workload, drop_nulls},
};

/// The files beside it lack its patches and its bases, and would pass for the release.
const NOT_BUILT: &str = "it is Kustomize's input, not a manifest. Pipe `kubectl kustomize DIR` to --what-if -";

/// kubectl's `--validate`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Validation {
    #[value(alias = "true")]
    Strict,
    Warn,
    #[value(alias = "false")]
    Ignore,
}

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Object>,
    /// The custom resources that have replicas and a pod template, such as Argo's Rollouts, each as a Deployment.
    pub custom: Vec<(Owner, Workload)>,
    /// The kind and name of each other object that may bring pods, and whose kind podfit does not read.
    pub not_judged: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// Objects that name no namespace get `namespace`.
pub fn read(
    paths: &[PathBuf],
    namespace: &str,
    validation: Validation,
    progress: &ProgressBar,
) -> Result<Manifests, files::Error> {
    let mut inspector =
        Inspector { namespace, validation, schemas: SchemaGenerator::default(), found: Manifests::default() };
    let mut objects = Vec::new();
    let mut take = |entry| {
        if let Entry::Object(object) = entry {
            objects.push(object);
        }
    };
    files::read_manifests(paths, namespace, progress, &mut |document| inspector.inspect(document), &mut take)?;
    Ok(Manifests { objects, ..inspector.found })
}

struct Inspector<'a> {
    namespace: &'a str,
    validation: Validation,
    schemas: SchemaGenerator,
    found: Manifests,
}

impl Inspector<'_> {
    fn inspect(&mut self, document: &mut Value) -> Result<(), String> {
        let text = |at: &str| document.pointer(at).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (api_version, kind, name) = (text("/apiVersion"), text("/kind"), text("/metadata/name"));
        match Kind::of(&api_version, &kind) {
            // Of the kinds that are checked, only this one is served in two shapes.
            Some(Kind::HorizontalPodAutoscaler) if api_version != "autoscaling/v2" => {}
            Some(kind) => self.check_fields(kind, &name, document)?,
            None if api_version.starts_with("kustomize.config.k8s.io/") => return Err(NOT_BUILT.to_owned()),
            None if !may_bring_pods(&api_version, &kind) => {}
            None => match as_deployment(document, self.namespace) {
                Some(workload) => {
                    let owner =
                        Owner { api_version: api_version.into(), kind: kind.into(), key: workload.metadata.key() };
                    self.found.custom.push((owner, workload));
                }
                None => self.found.not_judged.push((kind, name)),
            },
        }
        Ok(())
    }

    /// The server drops an unknown field, so one that is let through does not count as a change of the template.
    fn check_fields(&mut self, kind: Kind, name: &str, document: &mut Value) -> Result<(), String> {
        let Some(schema) = schema_of(&mut self.schemas, kind) else { return Ok(()) };
        for path in drop_unknown_fields(&self.schemas, schema.as_value(), document) {
            let fault = format!("unknown field {:?}", path.trim_start_matches('.'));
            match self.validation {
                Validation::Strict => {
                    return Err(format!(
                        "{fault}. Is it misspelt, or wrongly indented? To go on, pass --validate=warn"
                    ));
                }
                Validation::Warn => self.found.warnings.push(format!("{} {name}: {fault}", kind.api().name)),
                Validation::Ignore => {}
            }
        }
        Ok(())
    }
}

/// Only what such kinds have in common is taken. A canary's limits mean what a rolling update's do.
fn as_deployment(document: &Value, namespace: &str) -> Option<Workload> {
    let spec = &document["spec"];
    let by_labels = json!({"matchLabels": spec["template"]["metadata"]["labels"]});
    let canary = &spec["strategy"]["canary"];
    let limits = json!({"maxSurge": canary["maxSurge"], "maxUnavailable": canary["maxUnavailable"]});
    let mut deployment = json!({
        "metadata": document["metadata"],
        "spec": {
            "replicas": spec["replicas"].as_u64()?,
            "selector": if spec["selector"]["matchLabels"].is_object() { &spec["selector"] } else { &by_labels },
            "strategy": {"rollingUpdate": limits},
            "template": spec["template"],
        },
    });
    drop_nulls(&mut deployment);
    // As text, since each source of objects that is decoded from costs half a megabyte of code.
    let deployment = to_raw_value(&deployment).ok()?;
    let Ok(Object::Deployment(mut workload)) = Object::decode(Kind::Deployment, &*deployment) else { return None };
    if workload.metadata.namespace.is_empty() {
        workload.metadata.namespace = namespace.into();
    }
    workload.template().is_some_and(|template| !template.spec.containers.is_empty()).then_some(*workload)
}

/// Any custom resource may. Of Kubernetes' own kinds, one that podfit does not read does.
fn may_bring_pods(api_version: &str, kind: &str) -> bool {
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    kind == "ReplicationController"
        || matches!(group, "apps" | "batch" | "extensions") && kind != "Ingress"
        || (group.contains('.') && !group.ends_with(".k8s.io"))
}

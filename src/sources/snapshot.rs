//! The snapshot format: one JSON document, with an object on each line.
//!
//! It is a List with a header. Its objects have only the fields that podfit reads. A change that an older release
//! would misread takes a new `formatVersion`, and every release reads all the earlier ones.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::documents::{Fault, Fields};
use crate::{
    cluster::{Access, Field, Version},
    k8s::{Kind, Object},
};

const KIND: &str = "PodfitSnapshot";
const FORMAT_VERSION: u64 = 3;
/// The format that first held each field.
const FIELDS: [(Field, u64); 8] = [
    (Field::WorkloadSpec, 2),
    (Field::PullSecrets, 2),
    (Field::NodeFeatures, 2),
    (Field::DeviceCapacity, 2),
    (Field::QueueName, 2),
    (Field::KubeletEvents, 2),
    (Field::Admission, 3),
    (Field::NodeImages, 3),
];

/// How much of each kind was read.
pub type Kinds = BTreeMap<Kind, Access>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    kind: String,
    format_version: u64,
    podfit: String,
    pub kubernetes: String,
    pub taken_at: Timestamp,
}

pub(super) fn is_snapshot(fields: &Fields) -> bool {
    fields.get("kind").is_some_and(|kind| kind == KIND)
}

/// The format that a list's fields name, if it is a snapshot's.
pub(super) fn format_of(fields: &Fields) -> Option<u64> {
    fields.get("formatVersion")?.as_u64()
}

/// Takes from an object of an older format what was derived from fields that it never held.
pub(super) fn migrate(object: &mut Object, format: u64) {
    if format < 3
        && let Some(spec) = object.pod_spec_mut()
    {
        spec.podfit_violations = None;
    }
    if format < 2
        && let Some(workload) = object.as_workload_mut()
    {
        workload.spec.template_digest = Default::default();
    }
}

impl Header {
    pub(super) fn warning(&self) -> Option<String> {
        let lacking = match self.format_version {
            FORMAT_VERSION.. => return None,
            2 => "nothing of Pod Security, service accounts, webhooks' rules or why containers end",
            _ => "no queues, no rollout settings and none of the kubelets' events",
        };
        Some(format!("a snapshot of format {} has {lacking}, so it shows less", self.format_version))
    }

    pub(super) fn unread_fields(&self) -> Vec<Field> {
        FIELDS.into_iter().filter(|(_, since)| self.format_version < *since).map(|(field, _)| field).collect()
    }

    pub(super) fn check_format(fields: &Fields) -> Result<(), Fault> {
        match format_of(fields) {
            Some(version) if version > FORMAT_VERSION => Err(Fault(format!(
                "it is a snapshot of format version {version}, and this podfit reads up to {FORMAT_VERSION}. Upgrade podfit"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn read(fields: &Fields) -> Result<Self, Fault> {
        Self::check_format(fields)?;
        Self::deserialize(fields).map_err(|error| Fault(format!("the snapshot's header is damaged: {error}")))
    }
}

/// Kinds that a later release has added are passed over.
pub(super) fn kinds_read(fields: &Fields) -> Result<Kinds, Fault> {
    let listed = BTreeMap::<String, Access>::deserialize(fields.get("kinds").unwrap_or(&Value::Null));
    let listed = listed.map_err(|error| Fault(format!("the snapshot's list of kinds is damaged: {error}")))?;
    Ok(listed
        .into_iter()
        .filter_map(|(name, access)| Some((Kind::deserialize(Value::from(name)).ok()?, access)))
        .collect())
}

/// Gives a snapshot's text piece by piece, as objects arrive. Without its end, it reads as cut off.
pub struct Encoder {
    separator: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item<'a> {
    api_version: String,
    #[serde(flatten)]
    object: &'a Object,
}

impl Encoder {
    pub fn start(kubernetes: Version, taken_at: Timestamp) -> serde_json::Result<(Self, String)> {
        let header = serde_json::to_string(&Header {
            kind: KIND.to_owned(),
            format_version: FORMAT_VERSION,
            podfit: env!("CARGO_PKG_VERSION").to_owned(),
            kubernetes: kubernetes.to_string(),
            taken_at,
        })?;
        Ok((Self { separator: "\n" }, format!("{},\"items\":[", header.trim_end_matches('}'))))
    }

    pub fn item(&mut self, object: &Object) -> serde_json::Result<String> {
        let item = serde_json::to_string(&Item { api_version: object.kind().api().preferred_api_version(), object })?;
        Ok(format!("{}{item}", std::mem::replace(&mut self.separator, ",\n")))
    }

    pub fn end(self, kinds: &Kinds) -> serde_json::Result<String> {
        Ok(format!("\n],\"kinds\":{}}}\n", serde_json::to_string(kinds)?))
    }
}

//! What is remembered of a diagnosis in the cluster: enough to tell whether it needs a write, and to make that safely.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, Hash},
};

use foldhash::quality::FixedState;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::output::Output;
use crate::{
    api::{CAUSE_LABEL, STAGE_LABEL},
    k8s::Str,
};

const OWN_LABELS: [&str; 2] = [CAUSE_LABEL, STAGE_LABEL];
const OWNER_UID: &str = "/metadata/ownerReferences/0/uid";
const OUTCOME: [&str; 4] = ["/spec/podRef/uid", "/status/stage", "/status/cause", "/status/outlook"];
const NEWS: [&str; 4] = [OWNER_UID, "/status/scheduler/agreement", "/status/autoscaler/state", "/status/incident/id"];

#[derive(Clone, Debug)]
pub struct Stored {
    pub uid: Str,
    pub version: ResourceVersion,
    /// Of a pod's diagnosis.
    pub pod_uid: Str,
    /// The value of [`Output::date_field`].
    pub date: Option<Timestamp>,
    pub digest: Digest,
    /// It has been deleted, and someone's finalizer keeps it.
    pub is_terminating: bool,
    /// The labels, annotations and finalizers that others have added, which an update must not drop.
    pub foreign: Option<Box<Value>>,
}

/// Orders the states of one resource. Kubernetes has always made it a number, and promises to since 1.35.
pub type ResourceVersion = u128;

/// Hashes of ever larger parts of a diagnosis. They are compared only within one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    /// What `lastTransitionTime` dates.
    pub outcome: u64,
    /// What is written at once when it changes, and what two audits must agree on.
    pub news: u64,
    /// All that podfit decides, but for the date.
    pub whole: u64,
}

impl Stored {
    /// Takes any JSON. What is no diagnosis matches none, and so gets replaced or deleted.
    pub fn read(output: Output, json: &str) -> Self {
        Self::of(output, serde_json::from_str(json).unwrap_or_default())
    }

    /// From the answer to a write, whose digest is known. That spares reading the status, which is most of it.
    pub fn as_sent(output: Output, json: &str, digest: Digest) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Answer<'a> {
            metadata: Value,
            spec: Value,
            #[serde(borrow)]
            status: BTreeMap<&'a str, &'a RawValue>,
        }

        let Answer { metadata, spec, status } = serde_json::from_str(json).unwrap_or_default();
        let mut object = json!({"status": output.date_field().map(|field| json!({field: status.get(field)}))});
        object["metadata"] = metadata;
        object["spec"] = spec;
        Self { digest, ..Self::of(output, object) }
    }

    fn of(output: Output, mut object: Value) -> Self {
        let date = take_date(output, &mut object);
        let metadata = &object["metadata"];
        Self {
            uid: metadata["uid"].as_str().unwrap_or_default().into(),
            version: version_of(metadata["resourceVersion"].as_str()),
            pod_uid: object["spec"]["podRef"]["uid"].as_str().unwrap_or_default().into(),
            date,
            digest: Digest::of(&object),
            is_terminating: metadata["deletionTimestamp"].is_string() && metadata["finalizers"].is_array(),
            foreign: foreign_metadata(metadata).map(Box::new),
        }
    }
}

impl Digest {
    /// The diagnosis must lack its date.
    pub fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let outcome = hash(OUTCOME.map(|path| object.pointer(path)));
        let labels = OWN_LABELS.map(|label| &metadata["labels"][label]);
        let risks = object["status"]["risks"].as_array().into_iter().flatten();
        let risks: Vec<_> = risks.map(|risk| (&risk["check"], &risk["cause"])).collect();
        Self {
            outcome,
            news: hash((outcome, NEWS.map(|path| object.pointer(path)), risks)),
            whole: hash((labels, &metadata["ownerReferences"], &object["spec"], &object["status"])),
        }
    }
}

pub fn take_date(output: Output, object: &mut Value) -> Option<Timestamp> {
    let status = object.get_mut("status")?.as_object_mut()?;
    let date = status.remove(output.date_field()?)?;
    date.as_str()?.parse().ok()
}

fn foreign_metadata(metadata: &Value) -> Option<Value> {
    let mut labels = metadata["labels"].as_object().cloned().unwrap_or_default();
    labels.retain(|label, _| !OWN_LABELS.contains(&label.as_str()));
    let (annotations, finalizers) = (&metadata["annotations"], &metadata["finalizers"]);
    let has_any = !(labels.is_empty() && annotations.is_null() && finalizers.is_null());
    has_any.then(|| json!({"labels": labels, "annotations": annotations, "finalizers": finalizers}))
}

pub fn version_of(text: Option<&str>) -> ResourceVersion {
    text.and_then(|version| version.parse().ok()).unwrap_or_default()
}

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

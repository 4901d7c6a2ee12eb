//! What is remembered of a diagnosis in the cluster: enough to tell whether it needs a write, and to make that safely.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use jiff::Timestamp;
use kube::{Resource, api::ObjectMeta};

use crate::{
    api::{CAUSE_LABEL, SchedulingDiagnosis, Status},
    k8s::Str,
    sources::client::Raw,
};

#[derive(Clone, Debug)]
pub struct Stored {
    pub uid: Str,
    pub version: ResourceVersion,
    pub pod_uid: Str,
    pub transition: Option<Timestamp>,
    pub digest: Digest,
}

/// Orders the states of one resource. Kubernetes has always made it a number, and promises to since 1.35.
pub type ResourceVersion = u128;

/// Hashes of ever larger parts of a diagnosis. They are compared only within one process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    /// What `lastTransitionTime` dates.
    pub outcome: u64,
    /// What is written at once when it changes.
    pub news: u64,
    /// All that podfit decides, but for `lastTransitionTime`.
    pub whole: u64,
}

impl Stored {
    /// One that cannot be decoded matches nothing, and so gets replaced or deleted.
    pub fn read(raw: &Raw) -> Self {
        match serde_json::from_str::<SchedulingDiagnosis>(raw.json()) {
            Ok(mut diagnosis) => {
                let transition = diagnosis.status.as_mut().and_then(|status| status.last_transition_time.take());
                let (pod_uid, digest) = (diagnosis.spec.pod_ref.uid.as_str().into(), Digest::of(&diagnosis));
                Self::new(&diagnosis.metadata, pod_uid, transition.map(|time| time.0), digest)
            }
            Err(_) => Self::new(raw.meta(), Str::default(), None, Digest::default()),
        }
    }

    pub fn new(metadata: &ObjectMeta, pod_uid: Str, transition: Option<Timestamp>, digest: Digest) -> Self {
        let uid = metadata.uid.as_deref().unwrap_or_default().into();
        Self { uid, version: version_of(metadata), pod_uid, transition, digest }
    }
}

impl Digest {
    /// The diagnosis must lack its `lastTransitionTime`.
    pub fn of(diagnosis: &SchedulingDiagnosis) -> Self {
        let (metadata, blank) = (&diagnosis.metadata, Status::default());
        let status = diagnosis.status.as_ref().unwrap_or(&blank);
        let outcome = hash((&diagnosis.spec.pod_ref.uid, &status.cause, &status.outlook));
        let agreement = status.scheduler.as_ref().map(|scheduler| &scheduler.agreement);
        let autoscaler = status.autoscaler.as_ref().map(|autoscaler| &autoscaler.state);
        let label = metadata.labels.as_ref().and_then(|labels| labels.get(CAUSE_LABEL));
        let whole = serde_json::to_vec(&(label, &metadata.owner_references, &diagnosis.spec, status));
        Self { outcome, news: hash((outcome, agreement, autoscaler)), whole: hash(whole.unwrap_or_default()) }
    }
}

pub fn version_of(metadata: &ObjectMeta) -> ResourceVersion {
    metadata.resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

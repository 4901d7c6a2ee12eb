//! The kinds of object that the controller writes.

use k8s_openapi::api::events::v1::Event;
use kube::api::{ApiResource, ObjectMeta};

use crate::{
    api::{SchedulingDiagnosis, WorkloadDiagnosis, WorkloadRisk},
    k8s::Key,
    sources::client::key_of,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Output {
    SchedulingDiagnosis,
    WorkloadDiagnosis,
    WorkloadRisk,
    Event,
}

/// A diagnosis, a risk, or the next event on a pod or a workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub output: Output,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Create,
    Update,
    Delete,
}

impl Output {
    /// The ones that are watched and kept up to date.
    pub const STORED: [Self; 3] = [Self::SchedulingDiagnosis, Self::WorkloadDiagnosis, Self::WorkloadRisk];

    pub fn resource(self) -> ApiResource {
        match self {
            Self::SchedulingDiagnosis => ApiResource::erase::<SchedulingDiagnosis>(&()),
            Self::WorkloadDiagnosis => ApiResource::erase::<WorkloadDiagnosis>(&()),
            Self::WorkloadRisk => ApiResource::erase::<WorkloadRisk>(&()),
            Self::Event => ApiResource::erase::<Event>(&()),
        }
    }

    /// In metrics and in the log.
    pub fn label(self) -> &'static str {
        match self {
            Self::SchedulingDiagnosis => "diagnosis",
            Self::WorkloadDiagnosis => "workload_diagnosis",
            Self::WorkloadRisk => "workload_risk",
            Self::Event => "event",
        }
    }

    /// The field of a diagnosis's status that depends on what was stored before.
    pub fn date_field(self) -> Option<&'static str> {
        match self {
            Self::SchedulingDiagnosis => Some("lastTransitionTime"),
            Self::WorkloadDiagnosis => Some("since"),
            Self::WorkloadRisk | Self::Event => None,
        }
    }

    pub fn of(self, metadata: &ObjectMeta) -> Target {
        Target { output: self, key: key_of(metadata) }
    }

    pub fn at(self, key: &Key) -> Target {
        Target { output: self, key: key.clone() }
    }
}

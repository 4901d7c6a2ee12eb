//! The `WorkloadDiagnosis` resource. The comments on its fields are what `kubectl explain` prints.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cause, Note, Remedy, WorkloadRef, parts::resource_parts};

pub const STAGE_LABEL: &str = "podfit.dev/stage";

/// The workload that this diagnosis is about.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "podfit.dev",
    version = "v1alpha1",
    kind = "WorkloadDiagnosis",
    plural = "workloaddiagnoses",
    shortname = "wdiag",
    namespaced,
    status = "WorkloadStatus",
    derive = "PartialEq",
    doc = "Why a workload lacks pods, and what to change. podfit writes it, and deletes it when the pods are ready.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.ready"),
    printcolumn(name = "Stage", type_ = "string", json_path = ".status.stage"),
    printcolumn(name = "Cause", type_ = "string", json_path = ".status.cause"),
    printcolumn(name = "Age", type_ = "date", json_path = ".status.since"),
    printcolumn(name = "Headline", type_ = "string", json_path = ".status.headline"),
    printcolumn(name = "Incident", type_ = "string", json_path = ".status.incident.id", priority = 1),
    printcolumn(name = "Summary", type_ = "string", json_path = ".status.summary", priority = 1)
)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadSubject {
    /// The topmost owner of the pods. For like pods with no common owner, that of the oldest, or the oldest itself.
    pub workload_ref: WorkloadRef,
}

resource_parts! {
    pub struct WorkloadStatus {
        /// The cause, the summary and the best remedy, for people. kubectl describe sorts fields by name, and so shows it first.
        pub answer: String,
        /// Where the pods are held: Creation, Queue, Scheduling, Startup or Running.
        pub stage: String,
        /// The root cause, such as ResourceQuotaExceeded or ImageUnavailable. More codes may be added.
        pub cause: String,
        /// What it takes to end the wait: Resolving (wait), Unknown, NeedsCapacity or NeedsChange.
        pub outlook: String,
        /// The answer in at most 60 characters.
        pub headline: String,
        /// The answer in at most 240 characters, with the deciding names and numbers.
        pub summary: String,
        /// When the wait began, as far as the objects tell.
        pub since: Option<Time>,
        /// The ready and the wanted pods, as in 12/30.
        pub ready: String,
        /// How many pods are wanted, ready and held.
        pub replicas: Option<ReplicaCounts>,
        /// The root cause, where other workloads may share it.
        pub incident: Option<Incident>,
        /// Evidence, and what holds other pods of the workload. Most important first.
        pub findings: Vec<Note>,
        /// What to do, best first.
        pub remedies: Vec<Remedy>,
        /// The names of the lists that were cut to keep this object under 16 KiB.
        pub truncated: Vec<String>,
    }

    pub struct ReplicaCounts {
        /// How many pods the workload asks for.
        pub wanted: i64,
        /// How many are ready, of any revision. One that is in a crash loop, or on a node that is down, is not.
        pub ready: i64,
        /// How many are held, at any stage.
        pub blocked: i64,
    }

    pub struct Incident {
        /// The same for all workloads with this root cause, and stable while it lasts, such as zone-down/zone-b.
        pub id: String,
        /// The root cause in words.
        pub summary: String,
    }
}

impl WorkloadStatus {
    /// Whether the API server refuses the workload's pods.
    pub fn is_refusal(&self) -> bool {
        [Cause::RejectedAtAdmission, Cause::ResourceQuotaExceeded].iter().any(|cause| self.cause == cause.to_string())
    }
}

/// In the order in which a pod passes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Stage {
    Creation,
    Queue,
    Scheduling,
    Startup,
    Running,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum WorkloadCause {
    /// One that a `SchedulingDiagnosis` can have too.
    #[strum(transparent)]
    Pod(Cause),
    PredecessorStuck,

    QuotaInUse,
    QuotaTooSmall,
    NoFlavorFits,
    TopologyUnmet,
    QueueMisconfigured,
    QueueStopped,
    BehindOthers,
    AwaitingCheck,
    Deactivated,
    Requeued,
    GroupIncomplete,
    QueueNotResponding,
    Suspended,

    ImageUnavailable,
    VolumeMountFailed,
    SandboxFailed,
    ContainerConfigInvalid,
    InitNotFinished,
    RejectedByKubelet,
    NodeUnresponsive,

    Crashing,
    NotReady,

    // Only in a forecast.
    NotReplaced,
    JobFails,
    EvictionBlocked,
    AllReplicasAtOnce,
}

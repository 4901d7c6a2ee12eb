//! The `WorkloadRisk` resource. The comments on its fields are what `kubectl explain` prints.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Note, Remedy, WorkloadRef, parts::resource_parts};

/// The workload that is at risk.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "podfit.dev",
    version = "v1alpha1",
    kind = "WorkloadRisk",
    plural = "workloadrisks",
    shortname = "wrisk",
    namespaced,
    status = "RiskStatus",
    derive = "PartialEq",
    doc = "Why a workload that runs today would not come back, and what to change. podfit writes it, and deletes it when the risk has gone.",
    printcolumn(name = "Check", type_ = "string", json_path = ".status.risks[0].check"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Headline", type_ = "string", json_path = ".status.headline"),
    printcolumn(name = "Cause", type_ = "string", json_path = ".status.cause", priority = 1),
    printcolumn(name = "Summary", type_ = "string", json_path = ".status.summary", priority = 1)
)]
#[serde(rename_all = "camelCase")]
pub struct RiskSubject {
    /// The workload, or a pod that has no owner.
    pub workload_ref: WorkloadRef,
}

resource_parts! {
    pub struct RiskStatus {
        /// The cause of the first risk, such as PodAntiAffinityConflict. More codes may be added.
        pub cause: String,
        /// The first risk in at most 60 characters.
        pub headline: String,
        /// The first risk in at most 240 characters.
        pub summary: String,
        /// What to do about the first risk, best first.
        pub remedies: Vec<Remedy>,
        /// One for each check that the workload fails.
        pub risks: Vec<Risk>,
        /// The names of the lists that were cut to keep this object under 16 KiB.
        pub truncated: Vec<String>,
    }

    pub struct Risk {
        /// Restart, Rollout, Upgrade, NodeLoss or ZoneLoss.
        pub check: String,
        /// Why the workload fails the check.
        pub cause: String,
        /// The same in at most 240 characters. It says "may" if only an unlucky order fails.
        pub summary: String,
        /// The nodes or zones in question.
        pub r#where: Vec<String>,
        /// Evidence, most important first.
        pub findings: Vec<Note>,
        /// What to do, best first. One that is verified lets the check pass.
        pub remedies: Vec<Remedy>,
    }
}

/// In the order in which risks are listed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::IntoStaticStr, clap::ValueEnum,
)]
#[value(rename_all = "verbatim")]
pub enum Check {
    /// A pod that was deleted now would not come back
    Restart,
    /// kubectl rollout restart would hang
    Rollout,
    /// It fails in an upgrade of all nodes
    Upgrade,
    /// The loss of one node takes it down
    NodeLoss,
    /// The loss of one zone takes it down
    ZoneLoss,
}

impl Check {
    pub const ALL: [Self; 5] = [Self::Restart, Self::Rollout, Self::Upgrade, Self::NodeLoss, Self::ZoneLoss];
}

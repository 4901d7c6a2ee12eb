//! What `podfit plan` prints. It is never stored in a cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Note, Remedy, WorkloadRef, parts::resource_parts};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub struct Plan {
    pub api_version: &'static str,
    pub verdict: Verdict,
    pub summary: String,
    /// Whether the actions were proved together.
    pub verified: bool,
    pub pods: PlannedPods,
    /// Each workload that loses a ready pod on the way, or fails. The worst first.
    pub impact: Vec<PlannedImpact>,
    /// In the order to carry them out.
    pub actions: Vec<Remedy>,
    /// For what the actions leave. Never verified.
    pub advice: Vec<Remedy>,
    pub workloads: Vec<PlannedWorkload>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_evictions: Vec<BlockedEviction>,
    /// What else the change does, and what the plan could not see.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    pub pools: Vec<PlannedPool>,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Verdict {
    #[value(skip)]
    Clear,
    #[value(skip)]
    NeedsScaleUp,
    #[default]
    Unknown,
    Risky,
    Fails,
}

impl Verdict {
    pub fn is_all_clear(self) -> bool {
        self <= Self::NeedsScaleUp
    }
}

resource_parts! {
    pub struct PlannedImpact {
        pub namespace: String,
        pub workload_ref: Option<WorkloadRef>,
        /// Its ready pods now, the fewest on the way, and once all has settled.
        pub before: i64,
        pub lowest: i64,
        pub after: i64,
        pub fails: bool,
        pub cause: String,
        pub message: String,
    }

    pub struct PlannedPods {
        /// Before the actions.
        pub waiting: i64,
        /// How many of those the actions place.
        pub placed: i64,
    }

    pub struct PlannedWorkload {
        pub namespace: String,
        pub workload_ref: Option<WorkloadRef>,
        pub waiting: i64,
        pub placed: i64,
        pub cause: String,
        pub summary: String,
    }

    pub struct BlockedEviction {
        pub namespace: String,
        pub pod: String,
        pub budget: String,
        pub message: String,
    }

    pub struct PlannedPool {
        /// Absent for the nodes that name no pool.
        pub name: String,
        /// Now, and after the change and the actions.
        pub before: Option<PoolUse>,
        pub after: Option<PoolUse>,
    }

    pub struct PoolUse {
        /// Those that take pods.
        pub nodes: i64,
        /// The resource of which most is requested, and how much of it in per cent.
        pub resource: String,
        pub requested_percent: i64,
    }
}

//! Events, from either of the two APIs that serve them.

use jiff::Timestamp;

use super::{Key, Meta, ObjectReference, Str};

/// The reason of the events that podfit itself emits.
pub const DIAGNOSED_REASON: &str = "SchedulingDiagnosed";

lean! {
    pub struct Event {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: ObjectReference,
        pub reason: Str,
        #[serde(alias = "note")]
        pub message: Str,
        #[serde(alias = "deprecatedLastTimestamp")]
        pub last_timestamp: Option<Timestamp>,
        pub event_time: Option<Timestamp>,
        pub series: Option<EventSeries>,
    }

    pub struct EventSeries {
        pub last_observed_time: Option<Timestamp>,
    }
}

impl Event {
    pub fn time(&self) -> Option<Timestamp> {
        let repeated = self.series.as_ref().and_then(|series| series.last_observed_time);
        repeated.or(self.last_timestamp).or(self.event_time).or(self.metadata.creation_timestamp)
    }

    pub fn subject(&self) -> Key {
        Key::new(&self.metadata.namespace, &self.involved_object.name)
    }

    /// Karpenter shares the scheduler's reason, `FailedScheduling`.
    pub fn is_from_karpenter(&self) -> bool {
        self.reason == "Nominated"
            || (self.reason == "FailedScheduling" && self.message.starts_with("Failed to schedule pod"))
    }

    pub fn is_from_scheduler(&self) -> bool {
        self.reason == "FailedScheduling" && !self.is_from_karpenter()
    }

    pub fn is_from_cluster_autoscaler(&self) -> bool {
        matches!(self.reason.as_str(), "TriggeredScaleUp" | "NotTriggerScaleUp" | "FailedScaleUp")
    }

    /// Whether any analysis looks at such an event.
    pub fn is_read(&self) -> bool {
        let reason = self.reason.as_str();
        match self.involved_object.kind.as_str() {
            "Pod" => {
                self.is_from_scheduler()
                    || self.is_from_karpenter()
                    || self.is_from_cluster_autoscaler()
                    || reason == DIAGNOSED_REASON
            }
            "PersistentVolumeClaim" => {
                matches!(
                    reason,
                    "ProvisioningFailed" | "FailedBinding" | "ExternalProvisioning" | "Provisioning" | "VolumeMismatch"
                )
            }
            "NodeClaim" => reason == "InsufficientCapacityError",
            _ => reason == "FailedCreate",
        }
    }
}

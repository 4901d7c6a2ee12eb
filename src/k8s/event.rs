//! Events, from either of the two APIs that serve them.

use jiff::Timestamp;

use super::{Key, Meta, Str, time};

/// The reasons of the events that podfit itself emits.
pub const POD_DIAGNOSED: &str = "SchedulingDiagnosed";
pub const WORKLOAD_DIAGNOSED: &str = "WorkloadDiagnosed";

lean! {
    pub struct Event {
        pub metadata: Meta,
        #[serde(alias = "regarding")]
        pub involved_object: EventSubject,
        pub reason: Str,
        #[serde(alias = "note")]
        pub message: Str,
        #[serde(alias = "deprecatedLastTimestamp", deserialize_with = "time::past")]
        pub last_timestamp: Option<Timestamp>,
        #[serde(deserialize_with = "time::past")]
        pub event_time: Option<Timestamp>,
        pub series: Option<EventSeries>,
    }

    pub struct EventSubject {
        pub kind: Str,
        pub namespace: Str,
        pub name: Str,
        pub uid: Str,
        pub field_path: Str,
    }

    pub struct EventSeries {
        #[serde(deserialize_with = "time::past")]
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

    pub fn is_from_podfit(&self) -> bool {
        self.reason == POD_DIAGNOSED || self.reason == WORKLOAD_DIAGNOSED
    }

    /// Karpenter shares the scheduler's reason, `FailedScheduling`.
    pub fn is_from_karpenter(&self) -> bool {
        self.reason == "Nominated"
            || (self.reason == "FailedScheduling"
                && self
                    .message
                    .trim_start_matches("(combined from similar events): ")
                    .starts_with("Failed to schedule pod"))
    }

    pub fn is_from_scheduler(&self) -> bool {
        self.reason == "FailedScheduling" && !self.is_from_karpenter()
    }

    pub fn is_from_cluster_autoscaler(&self) -> bool {
        matches!(self.reason.as_str(), "TriggeredScaleUp" | "NotTriggerScaleUp" | "FailedScaleUp")
    }

    /// Whether it tells how a pod that has its node is getting on.
    pub fn is_about_startup(&self) -> bool {
        match self.reason.as_str() {
            "FailedMount" | "FailedMapVolume" | "FailedAttachVolume" | "SuccessfulAttachVolume" => true,
            "FailedCreatePodSandBox" | "FailedCreatePodContainer" | "NetworkNotReady" => true,
            "FailedPrepareDynamicResources" | "FailedToRetrieveImagePullSecret" | "Pulling" => true,
            // Each failure is followed by one that only repeats the container's state.
            "Failed" => self.message.contains("Failed to pull image"),
            "Unhealthy" => !self.message.starts_with("Liveness"),
            _ => false,
        }
    }

    /// Whether it tells why a pod that has started stops serving.
    pub fn is_about_restart(&self) -> bool {
        match self.reason.as_str() {
            "Killing" => self.message.contains(" probe"),
            "Unhealthy" => self.message.starts_with("Liveness"),
            reason => matches!(reason, "FailedPostStartHook" | "NodeNotReady"),
        }
    }

    /// The name of the container that it is about.
    pub fn container(&self) -> Option<&str> {
        self.involved_object.field_path.split_once('{')?.1.strip_suffix('}')
    }

    /// Whether any analysis looks at such an event.
    pub fn is_read(&self) -> bool {
        let reason = self.reason.as_str();
        match self.involved_object.kind.as_str() {
            _ if self.is_from_podfit() => true,
            "Pod" => {
                self.is_from_scheduler()
                    || self.is_from_karpenter()
                    || self.is_from_cluster_autoscaler()
                    || self.is_about_startup()
                    || self.is_about_restart()
            }
            "PersistentVolumeClaim" => {
                matches!(
                    reason,
                    "ProvisioningFailed" | "FailedBinding" | "ExternalProvisioning" | "Provisioning" | "VolumeMismatch"
                )
            }
            "PodGroup" => ["queue resource quota insufficient", "resource in cluster is overused"]
                .iter()
                .any(|start| self.message.starts_with(start)),
            "ConfigMap" => reason == "ScaleUpTimedOut",
            "NodePool" => reason == "NoCompatibleInstanceTypes",
            "NodeClaim" => reason == "InsufficientCapacityError",
            _ => matches!(reason, "FailedCreate" | "FailedDaemonPod" | "WorkloadPriorityClassNotFound"),
        }
    }
}

//! The controllers that make pods. One type serves them all: each kind fills the fields that it has.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{
    Condition, Container, IntOrPercent, Kind, LabelSelector, Meta, ObjectReference, PersistentVolumeClaim, PodSpec,
    Str, time,
};

/// The default of both limits on a Deployment's rolling update.
const QUARTER: IntOrPercent = IntOrPercent::Percent(Str::new_static("25%"));

const DEFAULT_BACKOFF_LIMIT: u32 = 6;

/// The labels that tie a pod to its Job's name and UID.
pub const JOB_LABELS: [&str; 4] =
    ["controller-uid", "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name"];

lean! {
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadStatus {
        pub conditions: Vec<Condition>,
        /// The pods that exist. A Job calls them `active`, and a DaemonSet `currentNumberScheduled`.
        #[serde(alias = "active", alias = "currentNumberScheduled", deserialize_with = "count")]
        pub replicas: u32,
        #[serde(alias = "ready", alias = "numberReady")]
        pub ready_replicas: u32,
        #[serde(alias = "updatedNumberScheduled")]
        pub updated_replicas: u32,
        pub observed_generation: i64,
        /// Not of the API: when its controller last wrote it, if that is known.
        #[serde(deserialize_with = "time::past")]
        pub podfit_written: Option<Timestamp>,
        /// Of a DaemonSet.
        pub desired_number_scheduled: Option<u32>,
        /// Of a StatefulSet.
        pub update_revision: Str,
        pub current_revision: Str,
        /// Of a Job.
        pub succeeded: u32,
        pub failed: u32,
        /// Those that are not tried again, as `1,3-5`.
        pub failed_indexes: Str,
        /// When it began, or was last resumed.
        #[serde(deserialize_with = "time::past")]
        pub start_time: Option<Timestamp>,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<u32>,
        pub parallelism: Option<u32>,
        pub completions: Option<u32>,
        pub backoff_limit: Option<u32>,
        pub backoff_limit_per_index: Option<u32>,
        pub pod_failure_policy: Option<PodFailurePolicy>,
        pub pod_replacement_policy: Str,
        pub concurrency_policy: Str,
        pub active_deadline_seconds: Option<i64>,
        pub revision_history_limit: Option<u32>,
        pub suspend: bool,
        pub paused: bool,
        pub manual_selector: bool,
        pub selector: Option<LabelSelector>,
        pub template: Option<Box<Template>>,
        pub job_template: Option<Box<Workload>>,
        pub strategy: Strategy,
        pub update_strategy: Strategy,
        pub volume_claim_templates: Vec<PersistentVolumeClaim>,
        pub pod_management_policy: Str,
        pub ordinals: Ordinals,
        /// Not of the API: a hash of the whole template, which tells whether a manifest changes it.
        pub template_digest: Str,
        /// Not of the API: all that is held of the template of a ReplicaSet that its Deployment has scaled to zero.
        pub retired_containers: Vec<Container>,
    }

    pub struct PodFailurePolicy {
        pub rules: Vec<PodFailureRule>,
    }

    pub struct PodFailureRule {
        pub action: Str,
        pub on_pod_conditions: Vec<Condition>,
        pub on_exit_codes: Option<ExitCodes>,
    }

    pub struct ExitCodes {
        pub operator: Str,
        pub values: Vec<i32>,
    }

    pub struct Ordinals {
        pub start: u32,
    }

    pub struct Template {
        pub metadata: Meta,
        pub spec: PodSpec,
    }

    pub struct Strategy {
        pub r#type: Str,
        pub rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        pub max_unavailable: Option<IntOrPercent>,
        pub max_surge: Option<IntOrPercent>,
        pub partition: u32,
    }

    pub struct HorizontalPodAutoscaler {
        pub metadata: Meta,
        pub spec: HorizontalPodAutoscalerSpec,
    }

    pub struct HorizontalPodAutoscalerSpec {
        pub scale_target_ref: ObjectReference,
        pub min_replicas: Option<u32>,
        pub max_replicas: u32,
        pub metrics: Vec<Metric>,
    }

    pub struct Metric {
        #[serde(alias = "containerResource")]
        pub resource: Option<ResourceMetric>,
    }

    pub struct ResourceMetric {
        pub name: Str,
        pub target: MetricTarget,
    }

    pub struct MetricTarget {
        pub r#type: Str,
    }
}

/// What a Job makes of a pod that is evicted, preempted or lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDisruption {
    Ignore,
    Count,
    FailJob,
}

impl Workload {
    /// The spec that holds the pod template: a CronJob's is that of its Jobs.
    pub fn pod_maker(&self) -> &WorkloadSpec {
        self.spec.job_template.as_ref().map_or(&self.spec, |job| &job.spec)
    }

    pub fn template(&self) -> Option<&Template> {
        self.pod_maker().template.as_deref()
    }

    /// How many pods run at once.
    pub fn wanted_pods(&self) -> u32 {
        let spec = self.pod_maker();
        spec.replicas.unwrap_or_else(|| spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(u32::MAX)))
    }

    /// How many pods its controller tries to have now. `None` for a DaemonSet whose status was not read.
    pub fn wanted_now(&self, kind: Kind) -> Option<usize> {
        let (spec, succeeded) = (&self.spec, self.status.succeeded);
        let wanted = match kind {
            _ if self.metadata.is_terminating() => 0,
            Kind::CronJob => 0,
            Kind::DaemonSet => self.status.desired_number_scheduled?,
            Kind::Job if spec.suspend || self.has_ended() || (spec.completions.is_none() && succeeded > 0) => 0,
            Kind::Job => self.wanted_pods().min(self.completions_left()),
            _ => self.wanted_pods(),
        };
        Some(wanted as usize)
    }

    /// Of a Job.
    pub fn completions_left(&self) -> u32 {
        let ended = self.status.succeeded.saturating_add(count_indexes(&self.status.failed_indexes));
        self.pod_maker().completions.map_or(u32::MAX, |all| all.saturating_sub(ended))
    }

    /// By its status.
    pub fn lacks_pods(&self, kind: Kind) -> bool {
        self.wanted_now(kind).is_some_and(|wanted| wanted > self.status.replicas as usize)
    }

    /// By its status. A Job's pods need never be ready.
    pub fn lacks_ready_pods(&self, kind: Kind) -> bool {
        kind != Kind::Job && self.wanted_now(kind).is_some_and(|wanted| wanted > self.status.ready_replicas as usize)
    }

    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        Condition::find(&self.status.conditions, r#type)
    }

    /// Of a Deployment: why it cannot make its ReplicaSet.
    pub fn replica_set_failure(&self) -> Option<&Condition> {
        self.condition("Progressing").filter(|progressing| progressing.reason == "ReplicaSetCreateError")
    }

    /// Why its controller cannot make a pod.
    pub fn replica_failure(&self) -> Option<&Condition> {
        let failure = Condition::find(&self.status.conditions, "ReplicaFailure");
        failure.filter(|failure| failure.is_true() && failure.reason != "FailedDelete")
    }

    /// Of a Job: how many more of its pods may fail.
    pub fn tries_left(&self) -> usize {
        let overall = self.spec.backoff_limit.unwrap_or(DEFAULT_BACKOFF_LIMIT).saturating_sub(self.status.failed);
        self.spec.backoff_limit_per_index.unwrap_or(overall) as usize
    }

    pub fn on_disruption(&self) -> OnDisruption {
        let mut rules = self.spec.pod_failure_policy.iter().flat_map(|policy| &policy.rules);
        match rules.find(|rule| rule.matches_disruption()).map(|rule| rule.action.as_str()) {
            Some("Ignore") => OnDisruption::Ignore,
            Some("FailJob" | "FailIndex") => OnDisruption::FailJob,
            _ => OnDisruption::Count,
        }
    }

    /// Of a Job: whether it replaces a pod only once that has ended. A failure policy implies it.
    pub fn awaits_termination(&self) -> bool {
        self.spec.pod_replacement_policy == "Failed" || self.spec.pod_failure_policy.is_some()
    }

    /// Of a Job: whether it will make no more pods.
    pub fn has_ended(&self) -> bool {
        self.status.conditions.iter().any(ends_job)
    }

    /// Of a Deployment: whether all its old pods stop before a new one is made.
    pub fn recreates(&self) -> bool {
        self.spec.strategy.r#type == "Recreate"
    }

    /// How many old pods a Deployment's rolling update may stop before a new one is ready.
    pub fn pods_allowed_to_leave(&self) -> usize {
        let (replicas, strategy) = (self.wanted_pods() as usize, &self.spec.strategy);
        if self.recreates() {
            return replicas;
        }
        let allowed = strategy.rolling_update.max_unavailable.as_ref().unwrap_or(&QUARTER).rounded_down(replicas);
        // With neither, the rollout could never move.
        allowed.max(usize::from(self.surge() == 0))
    }

    /// How many pods a Deployment's rolling update may add to its replicas.
    pub fn surge(&self) -> usize {
        self.spec.strategy.rolling_update.max_surge.as_ref().unwrap_or(&QUARTER).rounded_up(self.wanted_pods() as usize)
    }

    pub(super) fn tidy(&mut self) {
        self.status.podfit_written = self.metadata.status_written().or(self.status.podfit_written);
        self.status.conditions.retain(is_news);
        self.status.conditions.shrink_to_fit();
        if let Some(template) = &mut self.spec.template {
            template.spec.forget_arguments();
        }
        // A Deployment keeps ten old ReplicaSets, which matter only as links to it, and to tell what has changed.
        let is_retired = self.spec.replicas == Some(0) && self.metadata.controller().is_some();
        if let Some(template) = self.spec.template.take_if(|_| is_retired) {
            self.spec.retired_containers = template.spec.containers;
        }
        if let Some(job) = &mut self.spec.job_template {
            job.tidy();
        }
    }
}

impl PodFailureRule {
    /// A program that is stopped mostly ends by SIGTERM or SIGKILL.
    fn matches_disruption(&self) -> bool {
        let is_disruption = |wanted: &Condition| wanted.r#type == "DisruptionTarget" && wanted.status != "False";
        let matches_signal =
            |codes: &ExitCodes| [143, 137].iter().any(|code| codes.values.contains(code) == (codes.operator == "In"));
        self.on_pod_conditions.iter().any(is_disruption) || self.on_exit_codes.as_ref().is_some_and(matches_signal)
    }
}

/// How many numbers a list such as `1,3-5` holds.
fn count_indexes(list: &str) -> u32 {
    let mut count: u32 = 0;
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        if let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse::<u32>()) {
            count = count.saturating_add(last.saturating_sub(first)).saturating_add(1);
        }
    }
    count
}

/// A workload at rest has no such condition.
fn is_news(condition: &Condition) -> bool {
    match condition.r#type.as_str() {
        "ReplicaFailure" => true,
        "Available" => !condition.is_true(),
        "Progressing" => condition.reason != "NewReplicaSetAvailable",
        _ => ends_job(condition),
    }
}

fn ends_job(condition: &Condition) -> bool {
    condition.is_true()
        && matches!(condition.r#type.as_str(), "Complete" | "Failed" | "SuccessCriteriaMet" | "FailureTarget")
}

/// A CronJob's `active` is a list of its Jobs.
fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    Ok(Value::deserialize(from)?.as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0))
}

impl HorizontalPodAutoscaler {
    /// Whether it scales on use as a share of this resource's request. With no metric, that is CPU.
    pub fn scales_on_request(&self, resource: &str) -> bool {
        let mut metrics = self.spec.metrics.iter().filter_map(|metric| metric.resource.as_ref());
        (self.spec.metrics.is_empty() && resource == "cpu")
            || metrics.any(|metric| metric.name == resource && metric.target.r#type == "Utilization")
    }
}

/// Of a StatefulSet's pod.
pub fn ordinal(pod: &str) -> Option<u32> {
    pod.rsplit_once('-')?.1.parse().ok()
}

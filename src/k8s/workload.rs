//! The controllers that make pods. One type serves them all: each kind fills the fields that it has.

use serde_json::Value;

use super::{Conditions, Meta, PersistentVolumeClaim, PodSpec, Str};

lean! {
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: Conditions,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<u32>,
        pub parallelism: Option<u32>,
        pub completions: Option<u32>,
        pub suspend: bool,
        pub paused: bool,
        pub manual_selector: bool,
        pub template: Option<Box<Template>>,
        pub job_template: Option<Box<Workload>>,
        pub strategy: Strategy,
        pub update_strategy: Strategy,
        pub volume_claim_templates: Vec<PersistentVolumeClaim>,
        pub pod_management_policy: Str,
        pub ordinals: Ordinals,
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
        /// A count or a percentage.
        pub max_unavailable: Value,
        pub partition: u32,
    }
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

    /// How many old pods a Deployment's rolling update may stop before a new one is ready.
    pub fn pods_allowed_to_leave(&self) -> u64 {
        let replicas = u64::from(self.wanted_pods());
        let limit = &self.spec.strategy.rolling_update.max_unavailable;
        let percent = limit.as_str().and_then(|text| text.strip_suffix('%')?.parse::<u32>().ok()).unwrap_or(25);
        match limit.as_u64() {
            _ if self.spec.strategy.r#type == "Recreate" => replicas,
            Some(count) => count,
            None => replicas * u64::from(percent) / 100,
        }
    }

    pub(super) fn tidy(&mut self) {
        self.status.conditions.retain(|condition| condition.r#type == "ReplicaFailure");
        self.status.conditions.shrink_to_fit();
        // A Deployment keeps ten old ReplicaSets, which matter only as links to it.
        if self.spec.replicas == Some(0) && self.metadata.controller().is_some() {
            self.spec.template = None;
        }
        if let Some(template) = &mut self.spec.template {
            template.spec.forget_arguments();
        }
        if let Some(job) = &mut self.spec.job_template {
            job.tidy();
        }
    }
}

//! What the scheduler and the kubelet report of a pod.

use jiff::{SignedDuration, Timestamp};

use super::{Condition, NodeAllocatableClaimStatus, Pod, PodResourceClaim, Requirements, ResourceList, Str, time};

/// After a longer run the kubelet forgets a container's earlier failures, and restarts it at once.
const SHORT_RUN: SignedDuration = SignedDuration::from_mins(10);
/// A container that has run for this long is out of its crash loop.
pub const STEADY_RUN: SignedDuration = SignedDuration::from_mins(2);

lean! {
    pub struct PodStatus {
        pub phase: Str,
        pub reason: Str,
        pub message: Str,
        pub conditions: Vec<Condition>,
        pub nominated_node_name: Str,
        #[serde(deserialize_with = "time::past")]
        pub start_time: Option<Timestamp>,
        pub container_statuses: Vec<ContainerStatus>,
        pub init_container_statuses: Vec<ContainerStatus>,
        pub resource_claim_statuses: Vec<PodResourceClaim>,
        pub resources: Option<Box<Requirements>>,
        pub allocated_resources: ResourceList,
        pub node_allocatable_resource_claim_statuses: Vec<NodeAllocatableClaimStatus>,
        /// Not of the API: the pod could not be decoded, and only its name and node are known.
        pub podfit_unreadable: bool,
    }

    pub struct ContainerStatus {
        pub name: Str,
        pub ready: bool,
        /// False until it has passed its startup probe.
        pub started: Option<bool>,
        pub restart_count: u32,
        pub state: ContainerState,
        pub last_state: ContainerState,
        pub resources: Option<Requirements>,
        pub allocated_resources: ResourceList,
    }

    pub struct ContainerState {
        pub waiting: Option<Waiting>,
        pub running: Option<Running>,
        pub terminated: Option<Terminated>,
    }

    pub struct Running {
        #[serde(deserialize_with = "time::past")]
        pub started_at: Option<Timestamp>,
    }

    pub struct Terminated {
        pub exit_code: i32,
        pub reason: Str,
        /// Held only if the runtime could not start the container. Any other may be the program's own log.
        pub message: Str,
        #[serde(deserialize_with = "time::past")]
        pub started_at: Option<Timestamp>,
        #[serde(deserialize_with = "time::past")]
        pub finished_at: Option<Timestamp>,
    }

    pub struct Waiting {
        pub reason: Str,
        pub message: Str,
    }
}

/// Why a pod is `Failed`, of the reasons that can leave its workload short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodFailure {
    /// The kubelet of its node refused to admit it.
    Rejected,
    /// The kubelet ended it, for the node's pressure or a limit of its own.
    Evicted,
    /// It is of a Job, and one of its containers failed with nobody stopping it.
    Exited,
}

impl Pod {
    pub fn failure(&self) -> Option<PodFailure> {
        let status = Some(&self.status).filter(|status| status.phase == "Failed")?;
        if status.message.starts_with("Pod was rejected") || status.reason.starts_with("OutOf") {
            return Some(PodFailure::Rejected);
        }
        if status.reason == "Evicted" {
            return Some(PodFailure::Evicted);
        }
        let is_disrupted = Condition::find(&status.conditions, "DisruptionTarget").is_some_and(Condition::is_true);
        let is_of_job = self.metadata.controller().is_some_and(|owner| owner.kind == "Job");
        (is_of_job && !is_disrupted && !self.metadata.is_terminating()).then_some(PodFailure::Exited)
    }
}

impl PodStatus {
    pub fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }

    /// The container that failed first. The others may only have been stopped for it.
    pub fn first_failure(&self) -> Option<(&Str, &Terminated)> {
        let ended = self.containers().filter_map(|seen| Some((&seen.name, seen.state.terminated.as_ref()?)));
        ended.filter(|(_, end)| end.exit_code != 0).min_by_key(|(_, end)| end.finished_at)
    }

    pub(super) fn forget_logs(&mut self) {
        for seen in self.init_container_statuses.iter_mut().chain(&mut self.container_statuses) {
            let ends = [&mut seen.state.terminated, &mut seen.last_state.terminated].into_iter().flatten();
            ends.filter(|end| !end.never_started()).for_each(|end| end.message = Str::default());
        }
    }
}

impl ContainerStatus {
    /// While it is terminated, `lastState` is the exit before.
    pub fn last_exit(&self) -> Option<&Terminated> {
        self.state.terminated.as_ref().or(self.last_state.terminated.as_ref())
    }

    pub fn running_since(&self) -> Option<Timestamp> {
        self.state.running.as_ref()?.started_at
    }

    /// Whether it has succeeded. One that was restarted after a success will be again.
    pub fn is_done(&self) -> bool {
        let has_succeeded = |state: &ContainerState| state.terminated.as_ref().is_some_and(|end| end.exit_code == 0);
        // An init container runs again with each new sandbox, and is ready once it is done.
        has_succeeded(&self.state) && (self.ready || !has_succeeded(&self.last_state))
    }

    /// Whether it has been restarted, and its last run that ended was short.
    pub fn last_run_was_short(&self) -> bool {
        let is_short = |end: &Terminated| match end.started_at.zip(end.finished_at) {
            Some((start, finish)) => end.never_started() || finish.duration_since(start) < SHORT_RUN,
            None => true,
        };
        self.restart_count > 0 && self.last_exit().is_some_and(is_short)
    }

    /// Whether it keeps being restarted, and this run is still a short one.
    pub fn may_crash_again(&self, now: Timestamp) -> bool {
        self.restart_count > 1 && self.running_since().is_some_and(|start| now.duration_since(start) < SHORT_RUN)
    }

    pub fn runs_steadily(&self, now: Timestamp) -> bool {
        self.running_since().is_some_and(|start| now.duration_since(start) >= STEADY_RUN)
    }
}

impl Terminated {
    /// The runtime could not start the command. Its `startedAt` is then in 1970.
    pub fn never_started(&self) -> bool {
        matches!(self.reason.as_str(), "StartError" | "ContainerCannotRun")
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.reason == "OOMKilled"
    }
}

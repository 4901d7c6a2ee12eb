//! What is kept of a placed pod's status while the pod is not ready, or may be in a crash loop. A healthy pod has none.

use jiff::Timestamp;

use crate::k8s::{Condition, ContainerStatus, Pod, Str, Waiting};

#[derive(Clone, Debug, PartialEq)]
pub struct StatusDetail {
    pub is_pending: bool,
    /// The first container that waits, and for what.
    pub waiting: Option<(Str, Waiting)>,
    /// Whether a kubelet has reported on it.
    pub is_acknowledged: bool,
    /// One of its main containers has done its work, so the pod will never be ready again.
    pub is_finishing: bool,
    pub uid: Str,
    /// When a Pending pod got its node, or another last turned ready or unready.
    pub since: Option<Timestamp>,
    /// The containers that are neither ready nor done, in the order in which they start. Once the pod has started, also
    /// those that are ready after a short run.
    pub containers: Vec<ContainerStatus>,
    /// What its `Ready` condition says of readiness gates that hold it.
    pub gates: Str,
}

impl StatusDetail {
    pub(super) fn of(pod: &Pod) -> Option<Box<Self>> {
        let status = &pod.status;
        let waiting = status.containers().find_map(|seen| Some((seen.name.clone(), seen.state.waiting.clone()?)));
        let is_pending = status.phase == "Pending";
        let may_loop = |seen: &ContainerStatus| !is_pending && seen.last_run_was_short();
        let is_kept = |seen: &&ContainerStatus| !seen.is_done() && (!seen.ready || may_loop(seen));
        if pod.is_ready() && !is_pending && waiting.is_none() && !status.containers().filter(is_kept).any(may_loop) {
            return None;
        }
        let changed = Condition::find(&status.conditions, if is_pending { "PodScheduled" } else { "Ready" });
        let gated = changed.filter(|ready| ready.reason == "ReadinessGatesNotReady");
        // The kubelet sorts statuses by name.
        let in_order = pod.spec.init_containers.iter().chain(&pod.spec.containers);
        let seen = in_order.filter_map(|container| status.containers().find(|seen| seen.name == container.name));
        Some(Box::new(Self {
            is_pending,
            waiting,
            is_acknowledged: status.containers().next().is_some() || !is_pending,
            is_finishing: status.container_statuses.iter().any(ContainerStatus::is_done),
            uid: pod.metadata.uid.clone(),
            since: changed.and_then(|condition| condition.last_transition_time).or(pod.metadata.creation_timestamp),
            containers: seen.filter(is_kept).cloned().collect(),
            gates: gated.map(|ready| ready.message.clone()).unwrap_or_default(),
        }))
    }
}

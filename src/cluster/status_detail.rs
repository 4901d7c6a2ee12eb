//! What is kept of a placed pod's status while the pod does not run. A pod that runs has none of it.

use jiff::Timestamp;

use crate::k8s::{Condition, ContainerStatus, Named, Pod, Str, Waiting};

#[derive(Clone, Debug, PartialEq)]
pub struct StatusDetail {
    pub is_pending: bool,
    /// The first container that waits, and for what.
    pub waiting: Option<(Str, Waiting)>,
    /// Whether a kubelet has reported on it.
    pub is_acknowledged: bool,
    pub uid: Str,
    /// When a Pending pod got its node, or another stopped being ready.
    pub since: Option<Timestamp>,
    /// Of the containers that are neither ready nor done, in the order in which they start.
    pub containers: Vec<ContainerStatus>,
    pub pull_secrets: Vec<Named>,
}

impl StatusDetail {
    pub(super) fn of(pod: &Pod) -> Option<Box<Self>> {
        let status = &pod.status;
        let statuses = || status.init_container_statuses.iter().chain(&status.container_statuses);
        let waiting = statuses().find_map(|seen| Some((seen.name.clone(), seen.state.waiting.clone()?)));
        let is_pending = status.phase == "Pending";
        // A StatefulSet makes no more pods until this one is ready.
        let holds_others =
            !pod.is_ready() && pod.metadata.controller().is_some_and(|owner| owner.kind == "StatefulSet");
        if !is_pending && waiting.is_none() && !holds_others {
            return None;
        }
        let changed = Condition::find(&status.conditions, if is_pending { "PodScheduled" } else { "Ready" });
        // The kubelet sorts statuses by name.
        let in_order = pod.spec.init_containers.iter().chain(&pod.spec.containers);
        let seen = in_order.filter_map(|container| statuses().find(|seen| seen.name == container.name));
        let is_done = |seen: &ContainerStatus| seen.state.terminated.as_ref().is_some_and(|end| end.exit_code == 0);
        Some(Box::new(Self {
            is_pending,
            waiting,
            is_acknowledged: statuses().next().is_some() || !is_pending,
            uid: pod.metadata.uid.clone(),
            since: changed.and_then(|condition| condition.last_transition_time).or(pod.metadata.creation_timestamp),
            containers: seen.filter(|seen| !seen.ready && !is_done(seen)).cloned().collect(),
            pull_secrets: pod.spec.image_pull_secrets.clone(),
        }))
    }
}

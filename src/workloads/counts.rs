//! How many pods a workload wants, and how many serve. The all-clear comes from these alone.

use std::sync::Arc;

use super::{Context, members::is_needed, running::looping_container};
use crate::{
    cluster::PodInfo,
    k8s::{Kind, OwnerReference, Workload},
};

#[derive(Clone, Copy)]
pub struct Counts {
    pub wanted: usize,
    pub ready: usize,
    /// Those that a controller wants, and has not made.
    pub unmade: usize,
    /// Those that should serve and do not, with the extra pods of a rollout.
    pub lacking: usize,
}

impl Counts {
    pub fn of(cx: &Context<'_>) -> Self {
        let (members, placed) = (cx.members, cx.live_pods());
        let existing = placed.len() + members.waiting.len() + members.on_purpose;
        let (serving, idle): (Vec<_>, Vec<_>) = placed.iter().partition(|pod| serves(cx, pod));
        let is_finishing = |pod: &PodInfo| pod.detail.as_ref().is_some_and(|detail| detail.is_finishing);
        let not_needed =
            members.on_purpose + idle.iter().filter(|pod| !is_needed(cx.cluster, pod) || is_finishing(pod)).count();
        let controllers = members.short.iter().filter(|(kind, _)| *kind != Kind::Deployment);
        let unmade: usize = controllers.map(|(kind, controller)| unmade(cx, &placed, *kind, controller)).sum();
        let lacking = existing - serving.len() - not_needed + unmade;
        let by_pods = Self { wanted: existing + unmade, ready: serving.len(), unmade, lacking };
        by_pods.with_status(cx, existing, not_needed).unwrap_or(by_pods)
    }

    /// A file may lack pods, and a list may be older than the workload. Then its status speaks for them.
    fn with_status(self, cx: &Context<'_>, existing: usize, not_needed: usize) -> Option<Self> {
        let (workload, kind) = (cx.workload()?, cx.subject().known_kind().filter(|kind| *kind != Kind::CronJob)?);
        let wanted = workload.wanted_now(kind)?;
        // The status of these two kinds still counts a pod that is terminating.
        let counts_terminating = matches!(kind, Kind::StatefulSet | Kind::DaemonSet);
        let terminating = cx.placed().iter().filter(|pod| pod.deletion_timestamp.is_some()).count();
        let seen = if counts_terminating { existing + terminating } else { existing };
        let unseen = (workload.status.replicas as usize).saturating_sub(seen);
        let ready = (workload.status.ready_replicas as usize).clamp(self.ready, self.ready + unseen);
        // A Job's pods need never be ready.
        let accounted_for = not_needed + if kind == Kind::Job { self.ready + unseen } else { ready };
        Some(Self {
            wanted: if kind == Kind::Job && wanted == 0 { workload.wanted_pods() as usize } else { wanted },
            ready,
            unmade: self.unmade.max(wanted.saturating_sub(existing + unseen)),
            lacking: if wanted == 0 { 0 } else { self.lacking.max(wanted.saturating_sub(accounted_for)) },
        })
    }
}

/// A pod's own condition can be stale, or true for a moment only.
pub fn serves(cx: &Context<'_>, pod: &PodInfo) -> bool {
    pod.is_ready
        && pod.deletion_timestamp.is_none()
        && cx.outages().of_node(&pod.node).is_none()
        && looping_container(cx, pod).is_none()
}

fn unmade(cx: &Context<'_>, placed: &[Arc<PodInfo>], kind: Kind, controller: &Workload) -> usize {
    let is_own = |owner: Option<&OwnerReference>| owner.is_some_and(|owner| owner.uid == controller.metadata.uid);
    let existing = placed.iter().filter(|pod| is_own(pod.shared.owner.as_ref())).count()
        + cx.members.waiting.iter().filter(|pod| is_own(pod.metadata.controller())).count();
    controller.wanted_now(kind).unwrap_or_default().saturating_sub(existing.max(controller.status.replicas as usize))
}

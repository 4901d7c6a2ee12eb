//! The stage `Queue`: jobs and pods that a queue has not admitted.

mod holders;
mod kueue;
mod suspended;
mod unqueued;
mod volcano;

use foldhash::HashSet;

pub use self::{kueue::Queues, suspended::suspended, volcano::VolcanoUsage};
use super::{context::Context, hold::Hold};
use crate::{
    cluster::GangRef,
    k8s::{Pod, QUEUE_GATE, Str},
};

pub struct QueueHolds {
    pub holds: Vec<Hold>,
    /// The pods that exist and are the queue's business, not the scheduler's.
    pub pods: HashSet<Str>,
}

pub fn holds(cx: &Context<'_>) -> QueueHolds {
    let is_gated = |pod: &&Pod| pod.spec.scheduling_gates.iter().any(|gate| gate.name == QUEUE_GATE);
    let gated: Vec<&Pod> = cx.members.waiting.iter().copied().filter(is_gated).collect();
    let mut pods: HashSet<Str> = gated.iter().map(|pod| pod.metadata.name.clone()).collect();
    let mut holds = Vec::from_iter(kueue::hold(cx, gated.len()).or_else(|| unqueued::hold(cx, &gated)));
    for group in &cx.members.pod_groups {
        let is_member = |pod: &&&Pod| GangRef::of(pod).is_some_and(|gang| gang.name == group.metadata.name);
        let members = || cx.members.waiting.iter().filter(is_member).map(|pod| pod.metadata.name.clone());
        if let Some(hold) = volcano::hold(cx, group, members().count()) {
            holds.push(hold);
            pods.extend(members());
        }
    }
    QueueHolds { holds, pods }
}

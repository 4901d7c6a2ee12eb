//! The stage `Queue`: jobs and pods that a queue has not admitted.

mod holders;
mod kueue;
mod suspended;
mod unqueued;
mod volcano;

use foldhash::HashSet;

pub use self::{kueue::Queues, suspended::RULE as SUSPENDED, volcano::VolcanoUsage};
use super::{BlockedPods, context::Context};
use crate::{
    api::Stage,
    cluster::GangRef,
    k8s::{Pod, Str},
};

#[cfg(test)]
pub fn codes() -> Vec<crate::findings::Code> {
    use crate::findings::codes_of;
    [codes_of(kueue::RULES), codes_of(kueue::FOLLOW_UPS), codes_of(volcano::RULES)].concat()
}

/// With the names of the pods that exist and are the queue's business, not the scheduler's.
pub fn blocked_pods(cx: &Context<'_>) -> (Vec<BlockedPods>, HashSet<Str>) {
    let mut pods: HashSet<Str> = unqueued::gated_pods(cx).map(|pod| pod.metadata.name.clone()).collect();
    let by_kueue = kueue::blocked_pods(cx, pods.len()).or_else(|| cx.decide(Stage::Queue, &[unqueued::RULE]));
    let mut all = Vec::from_iter(by_kueue);
    for group in &cx.members.pod_groups {
        let is_member = |pod: &&&Pod| GangRef::of(pod).is_some_and(|gang| gang.name == group.metadata.name);
        let members = || cx.members.waiting.iter().filter(is_member).map(|pod| pod.metadata.name.clone());
        if let Some(blocked) = volcano::blocked_pods(cx, group, members().count()) {
            all.push(blocked);
            pods.extend(members());
        }
    }
    (all, pods)
}

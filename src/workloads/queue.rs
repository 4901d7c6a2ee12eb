//! The stage `Queue`: jobs and pods that a queue has not admitted.

mod holders;
mod kueue;
mod suspended;
mod unqueued;
mod volcano;

use std::collections::BTreeMap;

use foldhash::HashSet;

pub use self::{kueue::Queues, suspended::RULE as SUSPENDED, volcano::VolcanoUsage};
use super::{BlockedPods, context::Context, members::volcano_group};
use crate::{api::Stage, k8s::Str};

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
    let mut groups: BTreeMap<_, _> =
        cx.members.pod_groups.iter().map(|it| (&it.metadata.name, (*it, vec![]))).collect();
    for pod in &cx.members.waiting {
        if let Some(group) = volcano_group(cx.cluster, pod) {
            groups.entry(&group.metadata.name).or_insert((group, Vec::new())).1.push(*pod);
        }
    }
    for (group, waiting) in groups.values() {
        if let Some(blocked) = volcano::blocked_pods(cx, group, waiting) {
            all.push(blocked);
            pods.extend(waiting.iter().map(|pod| pod.metadata.name.clone()));
        }
    }
    (all, pods)
}

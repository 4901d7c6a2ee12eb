//! What cluster-autoscaler's `NotTriggerScaleUp` event blames.

use super::timing::COMBINED_PREFIX;
use crate::{
    diagnosis::scheduler_message::{Said, counted_items},
    k8s::Event,
};

#[derive(Default)]
pub struct Excuses {
    pub has_misfit: bool,
    pub taints: usize,
    pub has_backoff: bool,
    pub has_group_limit: bool,
    pub has_cluster_limit: bool,
}

impl Excuses {
    pub fn of(event: Option<&Event>) -> Self {
        let Some((_, list)) = event
            .filter(|event| event.reason == "NotTriggerScaleUp")
            .and_then(|event| event.message.trim_start_matches(COMBINED_PREFIX).split_once(": "))
        else {
            return Self::default();
        };
        let is_misfit = |(_, text): &(usize, &str)| !matches!(Said::read(text), Some(Said::Foreign(_)));
        Self {
            has_misfit: counted_items(list).iter().any(is_misfit),
            taints: counted_items(list).iter().filter(|(_, text)| text.contains("taint")).map(|(count, _)| count).sum(),
            has_backoff: list.contains("in backoff") || list.contains("not ready for scale-up"),
            has_group_limit: list.contains("max node group size"),
            has_cluster_limit: ["max cluster ", "exceeded quota", "max total nodes", "node count limit"]
                .iter()
                .any(|limit| list.contains(limit)),
        }
    }
}

//! What cluster-autoscaler's `NotTriggerScaleUp` event blames.

use crate::{
    diagnosis::scheduler_message::{Reported, counted_items},
    k8s::Event,
};

/// client-go puts this before the eleventh distinct message of one reason.
const COMBINED_PREFIX: &str = "(combined from similar events): ";

#[derive(Default)]
pub struct Refusal {
    pub has_misfit: bool,
    pub taints: usize,
    pub has_backoff: bool,
    pub has_group_limit: bool,
    pub has_cluster_limit: bool,
}

impl Refusal {
    pub fn of(event: Option<&Event>) -> Self {
        let Some((_, list)) = event
            .filter(|event| event.reason == "NotTriggerScaleUp")
            .and_then(|event| event.message.trim_start_matches(COMBINED_PREFIX).split_once(": "))
        else {
            return Self::default();
        };
        let is_misfit = |(_, text): &(usize, &str)| !matches!(Reported::read(text), Some(Reported::Foreign(_)));
        let items = counted_items(list);
        let tainted = items.iter().filter(|(_, text)| text.contains("taint")).map(|(count, _)| *count);
        Self {
            has_misfit: items.iter().any(is_misfit),
            taints: tainted.fold(0, usize::saturating_add),
            has_backoff: list.contains("in backoff") || list.contains("not ready for scale-up"),
            has_group_limit: list.contains("max node group size"),
            has_cluster_limit: ["max cluster ", "exceeded quota", "max total nodes", "node count limit"]
                .iter()
                .any(|limit| list.contains(limit)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_any_size_add_up() {
        let message =
            format!("{COMBINED_PREFIX}pod didn't trigger scale-up: {} had a taint, 2 had a taint", usize::MAX);
        let event = Event { reason: "NotTriggerScaleUp".into(), message: message.into(), ..Event::default() };
        assert_eq!(Refusal::of(Some(&event)).taints, usize::MAX);
    }
}

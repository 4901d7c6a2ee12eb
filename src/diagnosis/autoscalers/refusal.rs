//! What cluster-autoscaler's `NotTriggerScaleUp` event blames. It counts node groups, and names none.

use crate::{
    diagnosis::scheduler_message::{Reported, counted_items},
    k8s::Event,
};

/// client-go puts this before the eleventh distinct message of one reason.
const COMBINED_PREFIX: &str = "(combined from similar events): ";
const CLUSTER_LIMITS: [&str; 4] = ["max cluster ", "exceeded quota", "max total nodes", "node count limit"];

#[derive(Default)]
pub struct Refusal {
    /// Why the pod does not fit a new node, and of how many groups that is said.
    pub misfits: Vec<(Reported, usize)>,
    pub has_backoff: bool,
    pub has_group_limit: bool,
    pub has_cluster_limit: bool,
}

impl Refusal {
    pub fn of(event: Option<&Event>) -> Self {
        let Some(event) = event.filter(|event| event.reason == "NotTriggerScaleUp") else { return Self::default() };
        let list = event.message.trim_start_matches(COMBINED_PREFIX).split_once(": ").map_or("", |(_, list)| list);
        let reasons = counted_items(list).into_iter().filter_map(|(count, text)| Some((Reported::read(text)?, count)));
        Self {
            misfits: reasons.filter(|(reason, _)| !matches!(reason, Reported::Foreign(_))).collect(),
            has_backoff: list.contains("in backoff") || list.contains("not ready for scale-up"),
            has_group_limit: list.contains("max node group size"),
            has_cluster_limit: CLUSTER_LIMITS.iter().any(|limit| list.contains(limit)),
        }
    }

    /// Takes out what one group accounts for. `reasons` are all that podfit finds against it, in the filters' order.
    /// The autoscaler gives the first, or every resource that is short.
    pub fn account_for(&mut self, reasons: &[Reported]) {
        let is_shortage = |reason: &Reported| matches!(reason, Reported::Insufficient(_));
        let Some(first) = reasons.iter().position(|reason| self.take(reason)) else { return };
        if is_shortage(&reasons[first]) {
            for reason in reasons[first + 1..].iter().filter(|reason| is_shortage(reason)) {
                self.take(reason);
            }
        }
    }

    fn take(&mut self, reason: &Reported) -> bool {
        let Some((_, groups)) = self.misfits.iter_mut().find(|(given, _)| given == reason) else { return false };
        *groups = groups.saturating_sub(1);
        self.misfits.retain(|(_, groups)| *groups > 0);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_accounts_for_what_the_autoscaler_would_say_of_it() {
        const TAINT: &str = "node(s) had untolerated taint(s)";
        const SELECTOR: &str = "node(s) didn't match Pod's node affinity/selector";
        const CPU: &str = "Insufficient cpu";
        const MEMORY: &str = "Insufficient memory";
        let read = |texts: &[&str]| texts.iter().map(|text| Reported::read(text).unwrap()).collect::<Vec<_>>();
        for (given, group, rest) in [
            (format!("1 {TAINT}, 1 {SELECTOR}"), &[TAINT, SELECTOR][..], &[SELECTOR][..]),
            (format!("1 {CPU}, 1 {SELECTOR}"), &[TAINT, SELECTOR, CPU], &[CPU]),
            (format!("1 {CPU}, 2 {MEMORY}, 1 max node group size reached"), &[CPU, MEMORY], &[MEMORY]),
            (format!("{} {TAINT}", usize::MAX), &[TAINT], &[TAINT]),
            (format!("1 {CPU}"), &[], &[CPU]),
        ] {
            let message = format!("{COMBINED_PREFIX}pod didn't trigger scale-up: {given}").into();
            let mut refusal =
                Refusal::of(Some(&Event { reason: "NotTriggerScaleUp".into(), message, ..Event::default() }));
            refusal.account_for(&read(group));
            assert_eq!(
                refusal.misfits.into_iter().map(|(reason, _)| reason).collect::<Vec<_>>(),
                read(rest),
                "{given}"
            );
        }
    }
}

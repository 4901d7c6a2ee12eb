//! The answer from Kueue's message alone, for a reader who may not see the queues, as a tenant may not.

use super::{Queued, Rule, assignment::Assignment};
use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    findings::Advice,
    k8s::Condition,
    text::{own, text},
    workloads::{Recorder, messages::after},
};

pub const RULE: Rule = Rule { codes: &[], detect };

/// The first phrase that a message has decides. It lists each flavor, so the most hopeful come first.
const PHRASES: [(&str, WorkloadCause); 10] = [
    ("insufficient unused quota", WorkloadCause::QuotaInUse),
    ("insufficient quota", WorkloadCause::QuotaTooSmall),
    ("untolerated taint", WorkloadCause::NoFlavorFits),
    ("doesn't match node affinity", WorkloadCause::NoFlavorFits),
    ("unavailable in ClusterQueue", WorkloadCause::NoFlavorFits),
    ("doesn't exist", WorkloadCause::QueueMisconfigured),
    ("doesn't match ClusterQueue selector", WorkloadCause::QueueMisconfigured),
    ("LimitRange constraints", WorkloadCause::QueueMisconfigured),
    ("is inactive", WorkloadCause::QueueStopped),
    ("is deactivated", WorkloadCause::Deactivated),
];

fn cause_in(message: &str) -> Option<WorkloadCause> {
    PHRASES.iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, cause)| *cause)
}

/// Whether Kueue's message agrees with a sum that was made without the Cohorts.
pub fn bears_out(cx: &Queued<'_>, assignment: &Assignment<'_>) -> bool {
    let lacks_flavor =
        !assignment.uncovered.is_empty() || assignment.demands.iter().any(|demand| demand.offers.is_empty());
    lacks_flavor
        || match cause_in(cx.message()) {
            Some(WorkloadCause::QuotaInUse) => !assignment.fits_now() && assignment.too_large().is_none(),
            Some(WorkloadCause::QuotaTooSmall) => assignment.too_large().is_some(),
            _ => false,
        }
}

fn detect(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, message) = (&cx.f, cx.message());
    if cx.assignment.is_some() && !message.contains("LimitRange constraints") {
        return;
    }
    let active = cx.local.and_then(|local| Condition::find(&local.status.conditions, "Active"));
    let is_inactive = active.is_some_and(|active| !active.is_true());
    let cause = cause_in(message).or(is_inactive.then_some(WorkloadCause::QueueStopped));
    let queue = cx.queue_name();
    let (headline, meaning, outlook, advice) = match cause {
        Some(WorkloadCause::QuotaInUse) => (
            "its queue's quota is in use",
            text!(f, "The quota of {} is in use", queue),
            Outlook::Unknown,
            Advice::new(Action::Wait, "Wait for other jobs to finish, or have the quota raised."),
        ),
        Some(WorkloadCause::QuotaTooSmall) => (
            "larger than its queue's quota",
            text!(f, "It is larger than the quota of {}", queue),
            Outlook::NeedsChange,
            Advice::new(Action::RaiseQuota, "Have the quota raised, or run fewer pods at a time."),
        ),
        Some(WorkloadCause::NoFlavorFits) => (
            "no flavor of its queue suits it",
            text!(f, "No flavor of {} suits it", queue),
            Outlook::NeedsChange,
            Advice::new(
                Action::FixManifest,
                "Change the selector, toleration or request that Kueue names, or have the queue's flavors changed.",
            ),
        ),
        // Kueue says the same of a queue that is on hold and of one that lacks a flavor.
        Some(WorkloadCause::QueueStopped) => (
            "its queue is inactive",
            "Its queue is inactive, because it was stopped or lacks a flavor or a check".into(),
            Outlook::NeedsChange,
            Advice::new(Action::FixQueue, "Have the queue's administrator read its Active condition."),
        ),
        Some(_) => (
            "Kueue refuses to queue it",
            "Kueue refuses to queue it".into(),
            Outlook::NeedsChange,
            Advice::new(Action::FixQueue, "Correct what Kueue names."),
        ),
        None => (
            "waits in a queue that was not read",
            "Kueue has not admitted it, and too little of its queues was read to say why".into(),
            Outlook::Unknown,
            Advice::new(
                Action::SupplyInput,
                "Let podfit read Kueue's LocalQueues, ClusterQueues, Cohorts and ResourceFlavors.",
            ),
        ),
    };
    let detail = after(message, "pod set ").and_then(|rest| after(rest, ": ")).unwrap_or(message);
    let quote = (!detail.is_empty()).then(|| text!(f, " Kueue says: \"{}\"", own(detail)));
    out.cause(cause.unwrap_or(WorkloadCause::Pod(Cause::Undetermined)), text!(f, "{}.{}", meaning, quote));
    let incident = cx.incident("has too little quota unused").filter(|_| cause == Some(WorkloadCause::QuotaInUse));
    out.headline(headline).outlook(outlook).remedy(advice).incident(incident);
}

//! `AwaitingCheck`: the job has its quota, and an admission check has not passed.

use super::Queued;
use crate::{
    api::{Action, Outlook, WorkloadCause},
    text::{listed, public, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
    },
};

pub fn awaited(cx: &Context<'_>, queued: &Queued<'_>) -> Option<Explanation> {
    let (f, workload) = (&cx.f, queued.workload);
    if let Some(gate) = queued.refusal().filter(|refusal| refusal.reason == "AdmissionGated") {
        let why = Explanation::new(
            WorkloadCause::AwaitingCheck,
            "Kueue does not look at it until a controller lifts its admission gate.".into(),
        )
        .headline("waits at an admission gate")
        .outlook(Outlook::Unknown)
        .finding("Reported", cx.reported("Kueue", &gate.message))
        .remedy(Advice::new(
            Action::Wait,
            "Wait for the controller that the annotation kueue.x-k8s.io/admission-gated-by names, or read its log.",
        ));
        return Some(why);
    }
    let pending: Vec<_> = workload.status.admission_checks.iter().filter(|check| check.state != "Ready").collect();
    let first = pending.first().filter(|_| workload.is("QuotaReserved") && !workload.is("Evicted"))?;
    let names = listed(pending.iter().map(|check| public(&check.name)));
    let controller =
        cx.cluster.kueue.checks.named(&first.name).map(|check| text!(f, " {}", public(&check.spec.controller_name)));
    let why = Explanation::new(
        WorkloadCause::AwaitingCheck,
        text!(f, "It has its quota, and waits for the admission check {}.", names),
    )
    .headline(text!(f, "waits for check {}", names))
    .headline("waits for an admission check")
    .outlook(Outlook::Unknown)
    .finding("Reported", cx.reported("The check", &first.message))
    .remedy(Advice::new(
        Action::Wait,
        text!(f, "Wait for the controller{} to pass check {}, or read its log.", controller, public(&first.name)),
    ));
    Some(why)
}

//! `AwaitingCheck`: the job has its quota, and an admission check has not passed.

use super::{Queued, Rule};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    text::{listed, public, text},
    workloads::{REPORTED, Recorder},
};

pub const RULE: Rule = Rule { codes: &[], detect };

fn detect(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, workload) = (&cx.f, cx.queued);
    if let Some(gate) = cx.refusal().filter(|refusal| refusal.reason == "AdmissionGated") {
        out.cause(
            WorkloadCause::AwaitingCheck,
            "Kueue does not look at it until a controller lifts its admission gate.",
        )
        .headline("waits at an admission gate")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, cx.reported("Kueue", &gate.message))
        .recommend(
            Action::Wait,
            "Wait for the controller that the annotation kueue.x-k8s.io/admission-gated-by names, or read its log.",
        );
        return;
    }
    let pending: Vec<_> = workload.status.admission_checks.iter().filter(|check| check.state != "Ready").collect();
    let Some(first) = pending.first() else { return };
    if !workload.is("QuotaReserved") || workload.is("Evicted") {
        return;
    }
    let names = listed(pending.iter().map(|check| public(&check.name)));
    let controller =
        cx.cluster.kueue.checks.named(&first.name).map(|check| text!(f, " {}", public(&check.spec.controller_name)));
    out.cause(WorkloadCause::AwaitingCheck, text!(f, "It has its quota, and waits for the admission check {}.", names))
        .headline(text!(f, "waits for check {}", names))
        .headline("waits for an admission check")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, cx.reported("The check", &first.message))
        .recommend(
            Action::Wait,
            text!(f, "Wait for the controller{} to pass check {}, or read its log.", controller, public(&first.name)),
        );
}

//! `RejectedAtAdmission` by a webhook or a policy that has judged the pod, or for a reason that no other rule knows.

use super::{Refused, Rule};
use crate::{
    api::{Action, Outlook},
    text::{own, public, text},
    workloads::{Recorder, messages::between},
};

pub const RULE: Rule = Rule { codes: &[], detect };

/// Leaves room in a summary for the rest of its sentence.
const MAX_QUOTE_BYTES: usize = 110;
/// These are no verdict on the pod.
const SERVER_FAULTS: [&str; 7] = [
    "etcdserver:",
    "Timeout:",
    "context deadline exceeded",
    "connection refused",
    "the server is currently unable",
    "the server was unable to return a response",
    "too many requests",
];

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let (f, reason) = (&cx.f, cx.reason());
    let judge =
        match (between(reason, "admission webhook \"", "\""), between(reason, "ValidatingAdmissionPolicy '", "'")) {
            _ if reason.is_empty() => return,
            (Some(webhook), _) => text!(f, "webhook {}", public(webhook)),
            (_, Some(policy)) => text!(f, "ValidatingAdmissionPolicy {}", public(policy)),
            _ if reason.contains("security context constraint") => "every SecurityContextConstraint".into(),
            _ if SERVER_FAULTS.iter().any(|fault| reason.contains(fault)) => return server_fails(cx, out),
            _ => "the API server".into(),
        };
    let verdict = ["denied the request: ", "denied request: "].iter().find_map(|start| reason.split_once(start));
    let verdict = own(verdict.map_or(reason, |(_, verdict)| verdict)).clipped(usize::MAX);
    let quote = (verdict.len() <= MAX_QUOTE_BYTES).then(|| text!(f, ", with \"{}\"", verdict));
    cx.because(out, &text!(f, "{} refuses the template{}", judge, quote))
        .headline(text!(f, "{} refuses the pods", judge))
        .headline("a policy refuses the pods")
        .recommend(
            Action::FixManifest,
            text!(f, "Change what the refusal names in {}, or have the rule's owner make an exception.", cx.template()),
        );
}

fn server_fails(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let advice = "Check the API server and etcd. The controller keeps trying, and the template may well be sound.";
    cx.because(out, &"the request to the API server failed".into())
        .headline("the API server fails to create the pods")
        .outlook(Outlook::Unknown)
        .recommend(Action::Wait, advice);
}

//! `RejectedAtAdmission` by a webhook or a policy that has judged the pod, or for a reason that no other rule knows.

use super::Refused;
use crate::{
    api::{Action, Outlook},
    text::{own, public, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
        messages::between,
    },
};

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

pub fn explain(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let (f, reason) = (&cx.f, Some(refused.reason()).filter(|reason| !reason.is_empty())?);
    let judge =
        match (between(reason, "admission webhook \"", "\""), between(reason, "ValidatingAdmissionPolicy '", "'")) {
            (Some(webhook), _) => text!(f, "webhook {}", public(webhook)),
            (_, Some(policy)) => text!(f, "ValidatingAdmissionPolicy {}", public(policy)),
            _ if reason.contains("security context constraint") => "every SecurityContextConstraint".into(),
            _ if SERVER_FAULTS.iter().any(|fault| reason.contains(fault)) => return Some(server_fails(cx, refused)),
            _ => "the API server".into(),
        };
    let verdict = ["denied the request: ", "denied request: "].iter().find_map(|start| reason.split_once(start));
    let verdict = own(verdict.map_or(reason, |(_, verdict)| verdict)).clipped(usize::MAX);
    let quote = (verdict.len() <= MAX_QUOTE_BYTES).then(|| text!(f, ", with \"{}\"", verdict));
    let why = refused
        .because(cx, &text!(f, "{} refuses the template{}", judge, quote))
        .headline(text!(f, "{} refuses the pods", judge))
        .headline("a policy refuses the pods")
        .remedy(Advice::new(
            Action::FixManifest,
            text!(f, "Change what the refusal names in {}, or have the rule's owner make an exception.", cx.template()),
        ));
    Some(why)
}

fn server_fails(cx: &Context<'_>, refused: &Refused<'_>) -> Explanation {
    let advice = "Check the API server and etcd. The controller keeps trying, and the template may well be sound.";
    refused
        .because(cx, &"the request to the API server failed".into())
        .headline("the API server fails to create the pods")
        .outlook(Outlook::Unknown)
        .remedy(Advice::new(Action::Wait, advice))
}

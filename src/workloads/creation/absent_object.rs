//! `RejectedAtAdmission`: the template names a service account or a class that does not exist.

use super::Refused;
use crate::{
    api::{Action, Outlook},
    cluster::Refusal,
    diagnosis::similar,
    k8s::Str,
    text::{own, text},
    workloads::{
        commands::kubectl,
        context::Context,
        hold::{Advice, Explanation},
        messages::between,
    },
};

const SERVICE_ACCOUNT: &str = "service account";

/// Each kind, and what stands before and after its name in the message.
const MESSAGES: [(&str, &str, &str); 3] = [
    (SERVICE_ACCOUNT, "serviceaccount \"", "\" not found"),
    ("PriorityClass", "no PriorityClass with name ", " was found"),
    ("RuntimeClass", "RuntimeClass \"", "\" not found"),
];

pub fn explain(cx: &Context<'_>, refused: &Refused<'_>) -> Option<Explanation> {
    let (kind, name) = match &refused.refusal {
        Some(Refusal::NoSuch { kind, name }) => (kind.api().name, name.as_str()),
        _ => MESSAGES.iter().find_map(|(kind, start, end)| Some((*kind, between(refused.message, start, end)?)))?,
    };
    let (f, cluster) = (&cx.f, cx.cluster);
    let existing: Vec<&Str> = match kind {
        "PriorityClass" => cluster.priority_classes.iter().map(|class| &class.metadata.name).collect(),
        "RuntimeClass" => cluster.runtime_classes.iter().map(|class| &class.metadata.name).collect(),
        _ => Vec::new(),
    };
    if existing.iter().any(|each| *each == name) {
        let why = refused
            .because(cx, &text!(f, "{} {} was missing at the controller's last try, and exists now", kind, own(name)));
        let wait = Advice::new(Action::Wait, "Wait for the next try, which comes within 17 minutes.");
        return Some(why.headline("what was missing exists now").outlook(Outlook::Resolving).remedy(wait));
    }
    let place = (kind == SERVICE_ACCOUNT).then(|| text!(f, " in namespace {}", f.home()));
    let create = Advice::new(
        Action::FixAdmission,
        text!(f, "Create {} {}{}, or correct the name in {}.", kind, own(name), place, cx.template()),
    )
    .command(kubectl(cx.namespace, "create serviceaccount", &[name], &[]).filter(|_| kind == SERVICE_ACCOUNT));
    let correct = similar::closest(name, existing)
        .map(|meant| Advice::new(Action::FixManifest, text!(f, "Name {} {} in {}.", kind, own(meant), cx.template())));
    let fault = text!(f, "{} {} does not exist", kind, own(name));
    let why = refused.because(cx, &text!(f, "{}{}", fault, place)).headline(fault).headline(text!(
        f,
        "its {} does not exist",
        kind
    ));
    Some(why.remedy(correct).remedy(create))
}

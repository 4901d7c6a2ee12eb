//! `RejectedAtAdmission`: the template names a service account or a class that does not exist.

use super::{Refused, Rule};
use crate::{
    api::Action,
    cluster::Refusal,
    diagnosis::similar,
    findings::Advice,
    k8s::Str,
    text::{own, text},
    workloads::{Recorder, commands::kubectl, messages::between},
};

pub const RULE: Rule = Rule { codes: &[], detect };

const SERVICE_ACCOUNT: &str = "service account";

/// Each kind, and what stands before and after its name in the message.
const MESSAGES: [(&str, &str, &str); 3] = [
    (SERVICE_ACCOUNT, "serviceaccount \"", "\" not found"),
    ("PriorityClass", "no PriorityClass with name ", " was found"),
    ("RuntimeClass", "RuntimeClass \"", "\" not found"),
];

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let absent = match &cx.refusal {
        Some(Refusal::NoSuch { kind, name }) => Some((kind.api().name, name.as_str())),
        _ => MESSAGES.iter().find_map(|(kind, start, end)| Some((*kind, between(cx.message, start, end)?))),
    };
    let Some((kind, name)) = absent else { return };
    let (f, cluster) = (&cx.f, cx.cluster);
    let existing: Vec<&Str> = match kind {
        "PriorityClass" => cluster.priority_classes.iter().map(|class| &class.metadata.name).collect(),
        "RuntimeClass" => cluster.runtime_classes.iter().map(|class| &class.metadata.name).collect(),
        _ => cluster.service_accounts.within(cx.namespace).map(|account| &account.metadata.name).collect(),
    };
    if existing.iter().any(|each| *each == name) {
        let why = text!(f, "{} {} was missing at the controller's last try, and exists now", kind, own(name));
        return cx.no_longer(out, &why, "what was missing exists now");
    }
    let place = (kind == SERVICE_ACCOUNT).then(|| text!(f, " in namespace {}", f.home()));
    let create = Advice::new(
        Action::FixAdmission,
        text!(f, "Create {} {}{}, or correct the name in {}.", kind, own(name), place, cx.template()),
    )
    .command(kubectl(cx.namespace, "create serviceaccount", &[name], &[]).filter(|_| kind == SERVICE_ACCOUNT));
    let correct = similar::closest(name, existing)
        .map(|meant| Advice::new(Action::FixManifest, text!(f, "Name {} {} in {}.", kind, own(meant), cx.template())));
    let as_hook = text!(
        f,
        "It is a hook that runs before the release's other objects are made. If {} is one of them, make it a hook too, with a lower hook-weight or sync-wave.",
        own(name)
    );
    let fault = text!(f, "{} {} does not exist", kind, own(name));
    cx.because(out, &text!(f, "{}{}", fault, place))
        .headline(fault)
        .headline(text!(f, "its {} does not exist", kind))
        .remedy(correct)
        .remedy(cx.is_early_hook().then(|| Advice::new(Action::FixManifest, as_hook)))
        .remedy(create);
}

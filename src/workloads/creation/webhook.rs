//! `RejectedAtAdmission`: a webhook that must be asked cannot be reached.

use super::{Refused, Rule};
use crate::{
    api::{Action, Outlook},
    cluster::Owner,
    findings::{Advice, Code},
    k8s::{Key, Kind, Str, Webhook, WebhookConfiguration, Workload},
    text::{Text, own, public, text},
    workloads::{
        Context, Incident, IncidentKind, Recorder, WorkloadRule,
        counts::Counts,
        messages::{between, says},
    },
};

pub const RULE: Rule = Rule { codes: &[CONFIGURATION, WEBHOOK_SERVER, MAY_BLOCK_ITSELF], detect };
pub const WEBHOOK_INCIDENT: WorkloadRule = WorkloadRule { codes: &[], detect: incident_of_server };

const CONFIGURATION: Code = Code { name: "Configuration", meaning: "The object that lists the webhook" };
const WEBHOOK_SERVER: Code =
    Code { name: "WebhookServer", meaning: "The workload behind the webhook, and how many of its pods are ready" };
const MAY_BLOCK_ITSELF: Code =
    Code { name: "MayBlockItself", meaning: "The webhook's Service is in the namespace that it blocks" };

/// A webhook, and the object that lists it.
type Listed<'a> = (Kind, &'a WebhookConfiguration, &'a Webhook);

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let (f, message) = (&cx.f, cx.message);
    let Some(name) = between(message, "failed calling webhook \"", "\"") else { return };
    let listed = webhooks(cx).find(|(_, _, webhook)| webhook.name == name);
    let service = listed.and_then(|(_, _, webhook)| service_of(webhook)).or_else(|| service_in(message));
    // The tenant reads the Service's name in its own event.
    let target = service.as_ref().map_or("its server".into(), |key| text!(f, "Service {}", own(key.to_string())));
    let is_gone = message.contains("service \"") && message.contains("\" not found");
    let is_untrusted = says(message, &["x509:", "tls:"]);
    let state = match () {
        () if is_gone => "does not exist",
        () if is_untrusted => "has a certificate that is not trusted",
        () if message.contains("no endpoints available") => "has no endpoints",
        () => "does not answer",
    };
    let configuration = listed
        .map_or("its configuration".into(), |(kind, listing, _)| f.group(kind.api().name, &listing.metadata.name));
    cx.because(out, &text!(f, "webhook {} cannot be called, as {} {}", public(name), target, state))
        .headline(text!(f, "webhook {} is down", public(name)))
        .headline("a webhook is down")
        .finding(
            CONFIGURATION,
            listed.map(|_| {
                text!(
                    f,
                    "The webhook is in {}. It has not judged the pod, so the template needs no change.",
                    configuration
                )
            }),
        )
        .incident(incident(cx, name, service.as_ref()));
    let ignore = Advice::new(
        Action::FixAdmission,
        text!(f, "Set failurePolicy to Ignore in {} until the webhook runs again.", configuration),
    )
    .cost("Meanwhile every pod is admitted without what the webhook checks or adds.");
    let servers = service.as_ref().map(|service| servers(cx, service)).unwrap_or_default();
    if servers.contains(cx.subject()) {
        blocks_itself(cx, &configuration, out);
        out.remedy(ignore);
        return;
    }
    let restore = match () {
        () if is_gone => {
            text!(f, "Install the webhook's server again. If it was removed on purpose, delete {}.", configuration)
        }
        () if is_untrusted => {
            text!(f, "Renew the webhook's certificate, or correct the caBundle in {}.", configuration)
        }
        () => {
            text!(f, "Bring back the webhook's pods behind {}, and check that the API server can reach them.", target)
        }
    };
    let outlook = if is_gone || is_untrusted { Outlook::NeedsChange } else { Outlook::Unknown };
    out.outlook(outlook).recommend(Action::FixAdmission, restore).remedy(ignore);
    let may_serve = servers.is_empty() && service.is_some_and(|service| service.namespace == *cx.namespace);
    if let Some((server, blocked)) = servers.iter().find_map(|server| Some((server, cx.why_blocked(server)?))) {
        return cx.blame(out.outlook(blocked.outlook), server, "The webhook's server", &blocked);
    }
    let exempt = "The Service is in this namespace. If this workload serves it, exempt the namespace from the webhook.";
    out.finding(WEBHOOK_SERVER, servers.first().map(|server| server_state(cx, server)))
        .finding(MAY_BLOCK_ITSELF, may_serve.then(|| exempt.into()));
}

/// The incident that the workload behind a webhook is part of, when it has no ready pod.
fn incident_of_server(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let is_served = |webhook: &&Webhook| {
        service_of(webhook)
            .is_some_and(|service| service.namespace == *cx.namespace && servers(cx, &service).contains(cx.subject()))
    };
    let Some(webhook) = webhooks(cx).map(|(_, _, webhook)| webhook).find(is_served) else { return };
    if out.found.incident.is_none() && Counts::of(cx).ready == 0 {
        out.incident(incident(cx, &webhook.name, service_of(webhook).as_ref()));
    }
}

/// One Service often serves several webhooks, which fail together.
fn incident(cx: &Context<'_>, webhook: &str, service: Option<&Key>) -> Incident {
    let (name, what) = match service {
        Some(service) => (service.to_string(), text!(cx.f, "The webhook behind Service {}", own(service.to_string()))),
        None => (webhook.to_owned(), text!(cx.f, "Webhook {}", public(webhook))),
    };
    Incident::new(
        IncidentKind::Webhook,
        name,
        text!(cx.f, "{} cannot be called, so the pods that it covers are refused.", what),
    )
}

fn blocks_itself(cx: &Context<'_>, configuration: &Text, out: &mut Recorder<'_>) {
    let exempt = text!(
        cx.f,
        "Exempt namespace {} with a namespaceSelector in {}. A restart does nothing.",
        cx.f.home(),
        configuration
    );
    out.also("This workload serves it, so it blocks its own pods.")
        .better_headline("its own webhook blocks it")
        .remedy(Advice::new(Action::FixAdmission, exempt).cost("The webhook no longer sees that namespace's pods."));
}

fn server_state(cx: &Context<'_>, server: &Owner) -> Text {
    let (f, pods) = (&cx.f, cx.shared().placed.of(cx.cluster, server));
    let state = match pods.iter().filter(|pod| pod.is_ready).count() {
        _ if !f.may_see_into(&server.key.namespace) => Text::default(),
        _ if cx.cluster.workload(server).is_some_and(|workload| workload.spec.replicas == Some(0)) => {
            ", which is scaled to zero".into()
        }
        0 => ", which has no ready pod".into(),
        ready => text!(f, ", which has {} of {} pods ready", ready, pods.len()),
    };
    text!(f, "The webhook's server is {}{}.", f.owner(server), state)
}

fn webhooks<'a>(cx: &Context<'a>) -> impl Iterator<Item = Listed<'a>> + use<'a> {
    let stores = [
        (Kind::MutatingWebhookConfiguration, &cx.cluster.mutating_webhooks),
        (Kind::ValidatingWebhookConfiguration, &cx.cluster.validating_webhooks),
    ];
    let all = stores.into_iter().flat_map(|(kind, store)| store.iter().map(move |listing| (kind, listing)));
    all.flat_map(|(kind, listing)| listing.webhooks.iter().map(move |webhook| (kind, listing, webhook)))
}

fn service_of(webhook: &Webhook) -> Option<Key> {
    webhook.client_config.service.as_ref().map(|service| Key::new(&service.namespace, &service.name))
}

/// From `Post "https://NAME.NAMESPACE.svc:443/..."`.
fn service_in(message: &str) -> Option<Key> {
    let (name, namespace) = between(message, "https://", ".svc:")?.split_once('.')?;
    Some(Key::new(&Str::new(namespace), &Str::new(name)))
}

/// The workloads whose pods the Service selects.
fn servers(cx: &Context<'_>, service: &Key) -> Vec<Owner> {
    let Some(selector) = cx.cluster.services.get(service).map(|it| &it.spec.selector).filter(|it| !it.is_empty())
    else {
        return Vec::new();
    };
    let is_selected = |workload: &&Workload| {
        workload.template().is_some_and(|template| {
            selector.iter().all(|(key, value)| template.metadata.labels.get(key) == Some(value))
        })
    };
    let of_kind = |kind| {
        let all = cx.cluster.workloads.get(&kind).into_iter().flat_map(|store| store.within(&service.namespace));
        all.filter(is_selected).map(move |workload| Owner::of_kind(kind, workload.metadata.key()))
    };
    [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter().flat_map(of_kind).collect()
}

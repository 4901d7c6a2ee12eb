//! `RejectedAtAdmission`: a webhook that must be asked cannot be reached.

use super::{Refused, Rule};
use crate::{
    api::{Action, Outlook},
    cluster::Owner,
    findings::{
        Advice, Code,
        errors::{Known, Layer},
    },
    k8s::{Key, Kind, Str, Webhook},
    text::{Text, own, public, text},
    workloads::{
        Context, Incident, IncidentKind, Recorder, WorkloadRule,
        counts::Counts,
        messages::{between, word_after},
    },
};

pub const RULE: Rule = Rule { codes: &[CONFIGURATION, WEBHOOK_SERVER, MAY_BLOCK_ITSELF], detect };
pub const WEBHOOK_INCIDENT: WorkloadRule = WorkloadRule { codes: &[], detect: incident_of_server };

const CONFIGURATION: Code = Code { name: "Configuration", meaning: "The object that lists the webhook" };
const WEBHOOK_SERVER: Code =
    Code { name: "WebhookServer", meaning: "The workload behind the webhook, and how many of its pods are ready" };
const MAY_BLOCK_ITSELF: Code =
    Code { name: "MayBlockItself", meaning: "The webhook's Service is in the namespace that it blocks" };

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let (f, message) = (&cx.f, cx.message);
    let Some(name) = between(message, "failed calling webhook \"", "\"") else { return };
    let listed = cx.cluster.webhooks().find(|(_, _, webhook)| webhook.name == name);
    let service = listed.and_then(|(_, _, webhook)| webhook.service()).or_else(|| service_in(message));
    let servers = service.as_ref().map(|service| cx.cluster.workloads_behind(service)).unwrap_or_default();
    let configuration = listed
        .map_or("its configuration".into(), |(kind, listing, _)| f.group(kind.api().name, &listing.metadata.name));
    let known = known(cx, service.as_ref(), &servers).with("configuration", configuration.clone());
    let error = message.split_once(name).map_or(message, |(_, error)| error);
    let mut reading = Layer::Webhook.read(error, &known);
    reading.fault = text!(f, "webhook {} cannot be called, as {}", public(name), reading.fault);
    let is_served = known.get("is_served").is_some();
    let state = if is_served { "cannot be called" } else { "is down" };
    let listing =
        text!(f, "The webhook is in {}. It has not judged the pod, so the template needs no change.", configuration);
    // Its own fault says that it has no endpoints, and the summary needs the room.
    cx.failed(out, &reading, if error.contains("no endpoints") { "" } else { error })
        .better_headline(text!(f, "webhook {} {}", public(name), state))
        .finding(CONFIGURATION, listed.map(|_| listing))
        .incident(incident(cx, name, service.as_ref()));
    let ignore = Advice::new(
        Action::FixAdmission,
        text!(f, "Set failurePolicy to Ignore in {} until the webhook answers again.", configuration),
    )
    .cost("Meanwhile every pod is admitted without what the webhook checks or adds.");
    if servers.contains(cx.subject()) && !is_served {
        blocks_itself(cx, &configuration, out);
        out.remedy(ignore);
        return;
    }
    out.remedy(ignore);
    if !is_served && let Some((server, blocked)) = servers.iter().find_map(|it| Some((it, cx.why_blocked(it)?))) {
        return cx.blame(out.outlook(blocked.outlook), server, "The webhook's server", &blocked);
    }
    let may_serve = servers.is_empty() && service.is_some_and(|service| service.namespace == *cx.namespace);
    let exempt = "The Service is in this namespace. If this workload serves it, exempt the namespace from the webhook.";
    out.finding(WEBHOOK_SERVER, servers.first().map(|server| server_state(cx, server)))
        .finding(MAY_BLOCK_ITSELF, may_serve.then(|| exempt.into()));
}

/// What the objects show of the webhook's server.
fn known(cx: &Refused<'_>, service: Option<&Key>, servers: &[Owner]) -> Known {
    let (f, cluster) = (&cx.f, cx.cluster);
    // The tenant reads the Service's name in its own event.
    let name = service.map_or("its server".into(), |key| text!(f, "Service {}", own(key.to_string())));
    let port = word_after(cx.message, "dial tcp ").and_then(|address| address.rsplit(':').next()?.parse::<u32>().ok());
    let port = port.filter(|port| *port != 443).map_or("their targetPort".into(), |port| text!(f, "port {}", port));
    let known = cx.known().with("service", name).with("port", port);
    let Some(service) = service.filter(|service| f.may_see_into(&service.namespace)) else { return known };
    let pods = cluster.pods_behind(service);
    let is_whole = |kind| cluster.coverage.lack(kind, &service.namespace).is_none();
    let are_all_read = is_whole(Kind::Pod) && is_whole(Kind::Deployment) && !cluster.coverage.may_lack_neighbours;
    let is_off = |server: &Owner| cluster.workload(server).is_some_and(|workload| workload.spec.replicas == Some(0));
    known
        .with("server", servers.first().map_or("the webhook's server".into(), |server| f.owner(server)))
        .flag("is_served", pods.iter().flatten().any(|pod| pod.is_ready && pod.deletion_timestamp.is_none()))
        .flag("is_scaled_to_zero", !servers.is_empty() && servers.iter().all(is_off))
        .flag("is_abandoned", are_all_read && servers.is_empty() && pods.is_some_and(|pods| pods.is_empty()))
}

/// The incident that the workload behind a webhook is part of, when it has no ready pod.
fn incident_of_server(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let serves = |service: Key| {
        service.namespace == *cx.namespace && cx.cluster.workloads_behind(&service).contains(cx.subject())
    };
    let is_served = |webhook: &&Webhook| webhook.service().is_some_and(serves);
    let Some(webhook) = cx.cluster.webhooks().map(|(_, _, webhook)| webhook).find(is_served) else { return };
    if out.found.incident.is_none() && Counts::of(cx).ready == 0 {
        out.incident(incident(cx, &webhook.name, webhook.service().as_ref()));
    }
}

/// One Service often serves several webhooks, which fail together.
fn incident(cx: &Context<'_>, webhook: &str, service: Option<&Key>) -> Incident {
    let (name, what) = match service {
        Some(service) => (service.to_string(), text!(cx.f, "The webhook behind Service {}", own(service.to_string()))),
        None => (webhook.to_owned(), text!(cx.f, "Webhook {}", public(webhook))),
    };
    let summary = text!(cx.f, "{} cannot be called, so the pods that it covers are refused.", what);
    Incident::new(IncidentKind::Webhook, name, summary)
}

fn blocks_itself(cx: &Context<'_>, configuration: &Text, out: &mut Recorder<'_>) {
    let exempt = text!(
        cx.f,
        "Exempt namespace {} with a namespaceSelector in {}. A restart does nothing.",
        cx.f.home(),
        configuration
    );
    out.found.remedies.clear();
    out.also("This workload serves it, so it blocks its own pods.")
        .outlook(Outlook::NeedsChange)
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

/// From `Post "https://NAME.NAMESPACE.svc:443/..."`.
fn service_in(message: &str) -> Option<Key> {
    let (name, namespace) = between(message, "https://", ".svc:")?.split_once('.')?;
    Some(Key::new(&Str::new(namespace), &Str::new(name)))
}

//! `SandboxFailed`: the node's network plugin or container runtime cannot make a place for the pod.

use std::net::Ipv4Addr;

use itertools::Itertools;

use super::{Affected, NODES, Rule, Starting};
use crate::{
    api::WorkloadCause,
    cluster::{NodePlugin, platforms::NETWORK_PLUGINS},
    findings::{
        Code,
        errors::{Blame, ErrorKind, Layer},
    },
    k8s::{Event, Kind, Str, Workload},
    text::{public, text, when},
    workloads::{
        Context, Incident, IncidentKind, REPORTED, Recorder,
        messages::{between, word_after},
    },
};

pub const RULE: Rule =
    Rule { codes: &[ONE_ZONE], detect: |cx, out| cx.explain_commonest(out, Failed::of, Failed::explain) };

const ONE_ZONE: Code = Code { name: "OneZone", meaning: "The pods that get no address are all in one zone" };

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failed {
    NetworkNotSetUp,
    With(ErrorKind),
}

fn event<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<&'a Event> {
    pod.failure(cx, &["Pulling"], |event| {
        matches!(&*event.reason, "FailedCreatePodSandBox" | "FailedCreatePodContainer")
    })
}

/// The node's condition is current. The event serves where nodes were not read.
fn unready_network<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<&'a Str> {
    let event = || pod.failure(cx, &["Pulling"], |event| event.reason == "NetworkNotReady").map(|event| &event.message);
    match pod.node {
        _ if pod.has_sandbox() || pod.info.shared.spec.host_network => None,
        Some(node) => node.unreadiness().filter(|_| node.lacks_network()).map(|ready| &ready.message),
        None => event(),
    }
}

impl Failed {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        match unready_network(cx, pod) {
            // Every new node is without its network for a moment.
            Some(_) => cx.has_settled(pod.detail.since).then_some(Self::NetworkNotSetUp),
            None => event(cx, pod).map(|event| Self::With(Layer::Sandbox.kind_of(&event.message))),
        }
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let pod = &pods.first;
        let message = unready_network(cx, pod).or(event(cx, pod).map(|event| &event.message)).map_or("", Str::as_str);
        let plugin = between(message, "type=\"", "\"");
        let running = pods_with_address(cx, pod);
        let known = (pods.known(cx, None))
            .with("cni", plugin.map(public))
            .with("running", running.map(Into::into))
            .flag("lacks_network", *self == Self::NetworkNotSetUp)
            .flag("is_plugin_gone", plugin.is_some_and(|plugin| was_replaced(cx, plugin)))
            .flag("has_leaked", running.zip(size_of_range(message)).is_some_and(|(running, size)| running < size / 2));
        let reading = Layer::Sandbox.read(message, &known);
        let opening = text!(cx.f, "No sandbox can be made for {}", pods.pods(cx));
        out.failure(cx, WorkloadCause::SandboxFailed, &opening, &reading, message)
            .finding(NODES, pods.listed_nodes(cx))
            .finding(REPORTED, cx.reported("The kubelet", message));
        match reading.blames {
            Blame::Plugin => NodePlugin::Network.trace(cx, pod.info, out),
            Blame::NodeRange | Blame::Subnet => addresses(cx, pods, reading.blames, out),
            _ => {}
        }
    }
}

/// Whether no DaemonSet brings this well-known plugin, while one brings another.
fn was_replaced(cx: &Context<'_>, plugin: &str) -> bool {
    let name = plugin.split('-').next().unwrap_or_default();
    let is_network = |set: &Workload| NETWORK_PLUGINS.iter().any(|known| set.mentions(known));
    let sets = || cx.cluster.workloads_of_kind(Kind::DaemonSet);
    NETWORK_PLUGINS.iter().any(|known| known.starts_with(name))
        && sets().any(is_network)
        && !sets().any(|set| set.mentions(name))
}

/// On the pod's node. `None` if some may not have been read.
fn pods_with_address(cx: &Context<'_>, pod: &Starting<'_>) -> Option<usize> {
    let node = pod.node.filter(|_| !cx.cluster.coverage.may_lack_neighbours)?;
    Some(node.pods.iter().filter(|pod| !pod.shared.spec.host_network && !pod.is_starting()).count())
}

/// From `range set: 10.0.0.1-10.0.0.254`.
fn size_of_range(message: &str) -> Option<usize> {
    let (first, last) = word_after(message, "range set: ")?.split_once('-')?;
    let number = |address: &str| address.parse::<Ipv4Addr>().ok().map(u32::from);
    Some(number(last)?.checked_sub(number(first)?)? as usize)
}

/// A node has a range of its own, or else takes addresses from the subnet of its zone.
fn addresses(cx: &Context<'_>, pods: &Affected<'_>, blames: Blame, out: &mut Recorder<'_>) {
    let (f, node) = (&cx.f, &pods.first.info.node);
    let zones = pods.all.iter().map(|pod| pod.node.and_then(|node| node.zone()));
    if blames == Blame::Subnet
        && let Ok(Some(zone)) = zones.dedup().exactly_one()
    {
        let place = f.group("zone", zone);
        let summary = text!(f, "Pods get no IP address in {}. Its subnet has likely run out.", place);
        let incident = Incident::new(IncidentKind::Addresses, zone, summary).hidden_if(!f.may_name(zone));
        let are = if pods.all.len() == 1 { "pod is" } else { "pods are all" };
        let finding = text!(f, "The {} in {}, whose subnet is the likely cause.", are, place);
        out.finding(ONE_ZONE, finding).incident(incident);
        return;
    }
    let is_one = pods.all.iter().all(|pod| pod.info.node == *node);
    let summary = text!(f, "Pods get no IP address{}.", when(is_one, text!(f, " on {}", f.node(node))));
    let name = if is_one { node } else { "" };
    out.incident(Incident::new(IncidentKind::Addresses, name, summary).hidden_if(!f.may_name(node)));
}

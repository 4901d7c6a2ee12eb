//! `SandboxFailed`: the node's network plugin or container runtime cannot make a place for the pod.

use itertools::Itertools;

use super::{Affected, NODES, Rule, Starting};
use crate::{
    api::{Action, WorkloadCause},
    cluster::NodePlugin,
    findings::{Advice, Code},
    k8s::{Event, Str},
    text::{own, public, text, when},
    workloads::{
        Context, Incident, IncidentKind, REPORTED, Recorder,
        messages::{between, says, word_after},
    },
};

pub const RULE: Rule =
    Rule { codes: &[ONE_ZONE], detect: |cx, out| cx.explain_commonest(out, Failed::of, Failed::explain) };

const ONE_ZONE: Code = Code { name: "OneZone", meaning: "The pods that get no address are all in one zone" };

const OUT_OF_ADDRESSES: [&str; 7] = [
    "no ip addresses available",
    "failed to assign an ip address",
    "no available addresses",
    "no ips available",
    "no ips currently available",
    "no more free affine blocks",
    "range is full",
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failed {
    NetworkNotSetUp,
    NoAddresses,
    PluginMissing(Str),
    NetworkFails,
    NoHandler(Str),
    Other,
}

fn read(message: &str) -> Failed {
    match () {
        () if says(message, &OUT_OF_ADDRESSES) => Failed::NoAddresses,
        () if let Some(plugin) = word_after(message, "failed to find plugin ") => Failed::PluginMissing(plugin.into()),
        () if let Some(handler) = word_after(message, "no runtime for ") => Failed::NoHandler(handler.into()),
        () if let Some(handler) = word_after(message, "failed to find runtime handler ") => {
            Failed::NoHandler(handler.into())
        }
        () if says(message, &["network for sandbox", "pod network sandbox", "network for pod"]) => Failed::NetworkFails,
        () => Failed::Other,
    }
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
            None => event(cx, pod).map(|event| read(&event.message)),
        }
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, nodes) = (&cx.f, pods.nodes(cx));
        let message = unready_network(cx, &pods.first)
            .or(event(cx, &pods.first).map(|event| &event.message))
            .map_or("", Str::as_str);
        let network = |remedy| Advice::new(Action::FixNetwork, remedy);
        let (headline, fault, remedy) = match self {
            Self::NetworkNotSetUp => (
                "the network plugin is not set up",
                text!(f, "the network plugin (CNI) has not set up {}", nodes),
                network(text!(f, "Install or repair the network plugin on {}.", nodes)),
            ),
            Self::PluginMissing(plugin) => (
                "a network plugin is missing on the node",
                text!(f, "the CNI plugin {} is not installed on {}", public(plugin), nodes),
                network(text!(
                    f,
                    "Repair the installation of the network plugin {} on {}, or remove its stale CNI configuration.",
                    public(plugin),
                    nodes
                )),
            ),
            Self::NetworkFails => (
                "the network plugin fails",
                text!(
                    f,
                    "the network plugin{} fails on {}",
                    between(message, "type=\"", "\"").map(|name| text!(f, " {}", public(name))),
                    nodes
                ),
                network(text!(f, "Read the log of the network plugin on {}, and repair it.", nodes)),
            ),
            Self::NoAddresses => (
                "no pod IP address is left",
                text!(
                    f,
                    "no pod IP address is left on {}{}",
                    nodes,
                    word_after(message, "range set: ").map(|range| text!(f, ", in {}", own(range)))
                ),
                network(text!(
                    f,
                    "Widen the range or subnet that gives pod addresses to {}, free leaked addresses, or lower maxPods to match it.",
                    nodes
                )),
            ),
            Self::NoHandler(handler) => (
                "the node lacks the runtime handler",
                text!(f, "the container runtime of {} has no handler {}", nodes, public(handler)),
                Advice::new(
                    Action::RepairNode,
                    text!(
                        f,
                        "Install the handler {} on {}, or give its RuntimeClass a node selector for the nodes that have it.",
                        public(handler),
                        nodes
                    ),
                ),
            ),
            Self::Other => (
                "the container runtime cannot make the pod",
                text!(f, "the container runtime of {} fails", nodes),
                Advice::new(
                    Action::RepairNode,
                    text!(f, "Read the log of the container runtime on {}, and correct what it names.", nodes),
                ),
            ),
        };
        out.cause(WorkloadCause::SandboxFailed, text!(f, "No sandbox can be made for {}: {}.", pods.pods(cx), fault))
            .headline(headline)
            .open_if(true)
            .finding(NODES, pods.listed_nodes(cx))
            .finding(REPORTED, cx.reported("The kubelet", message))
            .remedy(remedy);
        match self {
            Self::NetworkNotSetUp | Self::PluginMissing(_) | Self::NetworkFails => {
                NodePlugin::Network.trace(cx, &pods.first, out)
            }
            Self::NoAddresses => addresses(cx, pods, message, out),
            Self::NoHandler(_) | Self::Other => {}
        }
    }
}

/// A node has a range of its own, or else takes addresses from the subnet of its zone.
fn addresses(cx: &Context<'_>, pods: &Affected<'_>, message: &str, out: &mut Recorder<'_>) {
    let (f, node) = (&cx.f, &pods.first.info.node);
    let zones = pods.all.iter().map(|pod| pod.node.and_then(|node| node.zone()));
    match zones.dedup().exactly_one().ok().flatten().filter(|_| !message.contains("range set")) {
        Some(zone) => {
            let place = f.group("zone", zone);
            let summary = text!(f, "Pods get no IP address in {}. Its subnet has likely run out.", place);
            let incident = Incident::new(IncidentKind::Addresses, zone, summary).hidden_if(!f.may_name(zone));
            let finding = text!(
                f,
                "The {} in {}, whose subnet is the likely cause.",
                if pods.all.len() == 1 { "pod is" } else { "pods are all" },
                place
            );
            out.finding(ONE_ZONE, finding).incident(incident);
        }
        None => {
            let is_one = pods.all.iter().all(|pod| pod.info.node == *node);
            let summary = text!(f, "Pods get no IP address{}.", when(is_one, text!(f, " on {}", f.node(node))));
            out.incident(
                Incident::new(IncidentKind::Addresses, if is_one { node } else { "" }, summary)
                    .hidden_if(!f.may_name(node)),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fault_is_read_from_the_runtime_s_message() {
        let network = r#"failed to setup network for sandbox "9f": plugin type="aws-cni" failed (add): "#;
        assert_eq!(
            read(&format!("{network}add cmd: failed to assign an IP address to container")),
            Failed::NoAddresses
        );
        assert_eq!(read(&format!("{network}dial tcp 127.0.0.1:50051: connection refused")), Failed::NetworkFails);
        assert_eq!(
            read(r#"failed to get sandbox runtime: no runtime for "runsc" is configured"#),
            Failed::NoHandler("runsc".into())
        );
        assert_eq!(read("failed to create containerd task: cgroups: no space"), Failed::Other);
    }
}

//! `NodeUnresponsive`: the pods have started on a node that has since gone silent, or is not ready.

use jiff::{SignedDuration, Timestamp};

use super::{Failing, Fault, Rule};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{NodeInfo, NodePlugin, PodInfo},
    findings::{Advice, Code},
    k8s::{Event, Kind, TaintPurpose},
    text::{Text, clock, own, text},
    workloads::{Context, Recorder, commands::deleting_pods, startup::fencing},
};

pub const RULE: Rule = Rule { codes: &[VOLUME_STAYS], detect };

const VOLUME_STAYS: Code =
    Code { name: "VolumeStays", meaning: "A silent node keeps the volume that the pod's replacement needs" };

/// The node controller marks the pod and reports on it in one go, though not in one write.
const REPORT_DELAY: SignedDuration = SignedDuration::from_secs(5);

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let pods = match cx.pods.len() {
        1 => text!(f, "Pod {} is", own(&cx.first.name)),
        count => text!(f, "{} pods are", count),
    };
    match cx.fault {
        Fault::NodeDown(_) => is_down(cx, &pods, out),
        Fault::NodeLacksNetwork => lacks_network(cx, &pods, out),
        _ => {}
    }
}

fn lacks_network(cx: &Failing<'_>, pods: &Text, out: &mut Recorder<'_>) {
    let Some(node) = cx.cluster.nodes.named(&cx.first.node) else { return };
    let (f, since) = (&cx.f, node.unreadiness().and_then(|ready| ready.last_transition_time));
    let is_one_node = cx.pods.iter().all(|pod| pod.node == node.name);
    let place = if is_one_node { text!(f, "{}, which is", f.node(&node.name)) } else { "nodes that are".into() };
    let summary = text!(f, "{} on {} not ready: the network plugin (CNI) does not work there.", pods, place);
    out.cause(WorkloadCause::NodeUnresponsive, summary.then(&replacement(cx, node, since)))
        .headline("its node has lost its network plugin")
        .pods(cx.pods.len(), since)
        .outlook(Outlook::Unknown)
        .recommend(Action::FixNetwork, "Repair the network plugin on that node.");
    NodePlugin::Network.trace(cx, cx.first, out);
}

fn is_down(cx: &Failing<'_>, pods: &Text, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let (Some(node), Some(outage)) = (cx.cluster.nodes.named(&cx.first.node), cx.outages().of_node(&cx.first.node))
    else {
        let summary = text!(f, "{} on a node that the node controller has reported as not ready.", pods);
        out.cause(WorkloadCause::NodeUnresponsive, summary)
            .headline("its node is not ready")
            .pods(cx.pods.len(), report_of_outage(cx, cx.first).and_then(Event::time))
            .outlook(Outlook::Unknown)
            .recommend(Action::RepairNode, "Ask the cluster's operator when the node will be back.");
        return;
    };
    let is_one_node = cx.pods.iter().all(|pod| pod.node == node.name);
    let place = if is_one_node { f.node(&node.name) } else { outage.nodes_in_general(f) };
    let since = node.unreadiness().and_then(|ready| ready.last_transition_time);
    let state = if node.is_silent() { "stopped reporting" } else { "turned not ready" };
    let summary = text!(f, "{} on {}, which {}{}.", pods, place, state, since.map(|at| text!(f, " at {}", clock(at))));
    out.cause(WorkloadCause::NodeUnresponsive, summary.then(&replacement(cx, node, since)))
        .headline(outage.headline(f))
        .headline("its node is down")
        .pods(cx.pods.len(), since)
        .outlook(Outlook::Unknown)
        .incident(outage.incident(f))
        .remedy(outage.repair(f));

    let keeps_volume = node.is_silent() && has_exclusive_claim(cx, cx.first);
    if keeps_volume {
        out.finding(
            VOLUME_STAYS,
            text!(f, "Its volume stays attached to that node, so a new pod cannot start with it."),
        );
    }
    if node.is_silent() && (keeps_volume || cx.is(Kind::StatefulSet)) {
        out.remedy(fencing(cx, &node.name));
    } else if owner_kind(cx.first) == "ReplicaSet" && has_node_that_is_up(cx) {
        let pods = if cx.pods.len() == 1 { "pod" } else { "pods" };
        let description = text!(f, "Delete the {}, to be made again on other nodes now.", pods);
        let advice = Advice::new(Action::DeleteStuck, description).cost("A pod may still run on the lost node.");
        out.remedy(advice.command(deleting_pods(cx.namespace, cx.pods.iter().map(|pod| &pod.name))));
    }
}

/// What a user who may not list nodes can see of an outage.
pub(super) fn report_of_outage<'a>(cx: &Context<'a>, pod: &PodInfo) -> Option<&'a Event> {
    if pod.is_ready || cx.has_read(Kind::Node) {
        return None;
    }
    let unready_since = pod.detail.as_ref()?.since?;
    let event = cx.newest_event(pod, |event| event.reason == "NodeNotReady")?;
    (unready_since.duration_since(event.time()?) <= REPORT_DELAY).then_some(event)
}

/// When Kubernetes makes the pods again by itself.
fn replacement(cx: &Failing<'_>, node: &NodeInfo, since: Option<Timestamp>) -> Text {
    let (f, pod) = (&cx.f, cx.first);
    let them = if cx.pods.len() == 1 { "it" } else { "them" };
    if pod.shared.is_daemon {
        return "A DaemonSet's pod comes back only with its node.".into();
    }
    let mut taints = node.object.spec.taints.iter();
    let Some(taint) = taints.find(|taint| taint.effect == "NoExecute" && taint.purpose() == TaintPurpose::Health)
    else {
        return text!(f, "Nothing replaces {} yet: Kubernetes has not tainted the node for eviction.", them);
    };
    let tolerations: Vec<_> =
        pod.shared.spec.tolerations.iter().filter(|toleration| toleration.covers(taint)).collect();
    let seconds = match tolerations.iter().filter_map(|toleration| toleration.toleration_seconds).min() {
        Some(seconds) => seconds,
        None if tolerations.is_empty() => 0,
        None => return text!(f, "Nothing replaces {}: the pod tolerates that for good.", them),
    };
    let due = since.and_then(|since| since.checked_add(SignedDuration::from_secs(seconds)).ok());
    let when = due.map_or("soon".into(), |due| text!(f, "at about {}", clock(due)));
    match owner_kind(pod) {
        "" => text!(f, "Kubernetes evicts {} {}, and nothing makes such a pod again.", them, when),
        "ReplicaSet" | "Job" => text!(f, "Kubernetes replaces {} {}.", them, when),
        "StatefulSet" => {
            text!(f, "Kubernetes evicts {} {}, and makes no new one until the node is back or gone.", them, when)
        }
        _ => text!(f, "Kubernetes evicts {} {}.", them, when),
    }
}

fn owner_kind(pod: &PodInfo) -> &str {
    pod.shared.owner.as_ref().map_or("", |owner| &owner.kind)
}

fn has_exclusive_claim(cx: &Context<'_>, pod: &PodInfo) -> bool {
    let names = pod.shared.spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    let mut claims = names.filter_map(|source| cx.claim(&source.claim_name));
    claims.any(|claim| claim.spec.access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce")))
}

fn has_node_that_is_up(cx: &Failing<'_>) -> bool {
    let spec = &cx.first.shared.spec;
    let would_take = |node: &NodeInfo| {
        let is_open = node.unreadiness().is_none() && node.taints.iter().all(|(taint, _)| spec.tolerates(taint));
        is_open && spec.selects(node.labels(), &node.name)
    };
    !cx.sets_node_name() && cx.cluster.nodes.iter().any(would_take)
}

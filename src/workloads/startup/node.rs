//! `NodeUnresponsive`: nothing on the pod's node starts it.

use super::{Affected, NODES, Rule, Starting};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    findings::{Advice, Code},
    k8s::{Kind, Str, Taint},
    text::{Text, clock, span, text},
    workloads::{Context, Recorder, commands::deleting_pods},
};

pub const RULE: Rule = Rule {
    codes: &[NODE_CONDITION, EVICTION],
    detect: |cx, out| cx.explain_commonest(out, Unresponsive::of, Unresponsive::explain),
};

const NODE_CONDITION: Code = Code { name: "NodeCondition", meaning: "The node's Ready condition" };
const EVICTION: Code = Code { name: "Eviction", meaning: "When the node's taint evicts the pod" };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unresponsive {
    Silent,
    NotReady,
    Gone,
    /// The node looks well, and its kubelet has never reported on the pod.
    Unacknowledged,
}

impl Unresponsive {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let has_events = || cx.newest_event(pod.info, |event| event.is_about_startup()).is_some();
        let fault = match pod.node {
            Some(node) if node.is_silent() => return Some(Self::Silent),
            Some(node) if node.lacks_network() => return None,
            Some(node) if node.unreadiness().is_some() && !pod.has_sandbox() => Self::NotReady,
            None if cx.has_read(Kind::Node) && !pod.detail.is_acknowledged => Self::Gone,
            _ if !pod.detail.is_acknowledged && !has_events() => Self::Unacknowledged,
            _ => return None,
        };
        cx.has_settled(pod.detail.since).then_some(fault)
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, nodes, first) = (&cx.f, pods.nodes(cx), pods.first);
        let ready = first.node.and_then(|node| node.unreadiness());
        let since = ready.and_then(|ready| ready.last_transition_time).map(|time| text!(f, " at {}", clock(time)));
        let (state, what) = match self {
            Self::Silent => ("is silent", text!(f, "the kubelet of {} stopped reporting{}", nodes, since)),
            Self::NotReady => ("is not ready", text!(f, "the kubelet of {} turned not ready{}", nodes, since)),
            Self::Gone => ("does not exist", text!(f, "the cluster no longer has {}", nodes)),
            Self::Unacknowledged => {
                ("does not react", text!(f, "the kubelet of {} has not taken up what was placed there", nodes))
            }
        };
        let outage = cx.outages().of_node(&first.info.node);
        let check =
            Advice::new(Action::RepairNode, text!(f, "Check that the kubelet of {} runs, and read its log.", nodes));
        let repair = match self {
            Self::Gone => {
                Advice::new(Action::Wait, "Wait a minute: Kubernetes removes the pods of a node that is gone.")
            }
            _ => outage.map_or(check, |outage| outage.repair(f)),
        };
        out.cause(WorkloadCause::NodeUnresponsive, text!(f, "Nothing starts {}: {}.", pods.pods(cx), what))
            .headline(text!(f, "{} {}", f.node(&first.info.node), state))
            .headline(text!(f, "its node {}", state))
            .outlook(Outlook::Unknown)
            .finding(NODES, pods.listed_nodes(cx))
            .finding(NODE_CONDITION, ready.map(|ready| text!(f, "The node has {}.", f.condition(ready))))
            .finding(EVICTION, eviction(cx, &first))
            .remedy(repair)
            .remedy(replacing(cx, pods))
            .incident(outage.map(|outage| outage.incident(f)));
    }
}

/// When the node's taint evicts the pod by itself.
fn eviction(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Text> {
    let taint: &Taint = pod.node?.object.spec.taints.iter().find(|taint| taint.effect == "NoExecute")?;
    let toleration = pod.info.shared.spec.tolerations.iter().find(|toleration| toleration.covers(taint))?;
    let delay = span(jiff::SignedDuration::from_secs(toleration.toleration_seconds?));
    Some(text!(cx.f, "Kubernetes evicts such a pod {} after the node was tainted.", delay))
}

/// Only a ReplicaSet or a Job replaces a pod that is still terminating, and only the scheduler moves it.
fn replacing(cx: &Context<'_>, pods: &Affected<'_>) -> Option<Advice> {
    if cx.sets_node_name() {
        return None;
    }
    let cost = match pods.first.info.shared.owner.as_ref()?.kind.as_str() {
        "ReplicaSet" => "",
        "Job" => "The Job counts a deleted pod as failed, and ends if that passes its backoffLimit.",
        _ => return None,
    };
    let description = text!(cx.f, "Delete {}, to be made again and placed anew.", pods.pods(cx));
    let command = deleting_pods(cx.namespace, pods.all.iter().map(|pod| &pod.info.name));
    Some(Advice::new(Action::DeleteStuck, description).cost(cost).command(command))
}

/// Frees the pods and volumes of a silent node. It has no command: it must not be pasted before the machine is checked.
pub fn fencing(cx: &Context<'_>, node: &Str) -> Advice {
    let description = text!(
        cx.f,
        "Only when you are sure that the machine is powered off, give {} the taint \
         node.kubernetes.io/out-of-service=nodeshutdown:NoExecute. That removes its pods and detaches their volumes.",
        cx.f.that_node(node),
    );
    Advice::new(Action::RepairNode, description)
        .cost("If the machine still runs, two copies of a pod can corrupt its data.")
}

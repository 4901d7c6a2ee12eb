//! Where? The pods that fail share a node, zone or pool, and pods of the same revision run elsewhere. This needs no
//! knowledge of the error.

mod evidence;
mod symptom;

use itertools::Itertools;

pub use self::evidence::Cases;
use self::{
    evidence::{Place, Scope},
    symptom::Symptom,
};
use super::{Context, Incident, IncidentKind, Recorder, WorkloadRule, commands::kubectl};
use crate::{
    api::Action,
    cluster::PodInfo,
    findings::{Advice, Code},
    k8s::Kind,
    text::{Formatter, Text, listed, text, when},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[ONE_PLACE], detect };

const ONE_PLACE: Code =
    Code { name: "OnePlace", meaning: "What shows that the fault is that of one node, zone or pool" };

/// Cordoning more is a decision, not a command to paste.
const MAX_NODES_IN_COMMAND: usize = 5;

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    if !out.found.is_blame_unclear || out.found.incident.is_some() {
        return;
    }
    let pods: Vec<&PodInfo> =
        cx.members.unwell_or_starting().filter(|pod| out.found.pod_names.binary_search(&pod.name).is_ok()).collect();
    let Some(symptom) = pods.first().and_then(|pod| Symptom::of(cx, pod)) else { return };
    // One fault of a stage can hide several errors.
    if pods.iter().any(|pod| Symptom::of(cx, pod).is_some_and(|other| other != symptom)) {
        return;
    }
    let cases = cx.shared().cases.get_or_init(|| Cases::of(cx));
    let Some((place, runs_elsewhere)) = cases.place_of(cx, &symptom) else { return };

    let (f, within) = (&cx.f, within(&cx.f, &place));
    let evidence = if runs_elsewhere {
        "Pods of the same revision run elsewhere.".into()
    } else {
        text!(f, "Other workloads fail in the same way {}, and run elsewhere.", within)
    };
    let kind = match place.scope {
        Scope::Node => IncidentKind::NodeFault,
        Scope::Zone => IncidentKind::ZoneFault,
        Scope::Pool => IncidentKind::PoolFault,
    };
    let incident = Incident::new(kind, &place.name, text!(f, "Pods fail {}, while like pods run elsewhere.", within));
    out.found.remedies.retain(|remedy| !matches!(remedy.action, Action::FixConfiguration | Action::FixManifest));
    out.before(text!(f, "It fails only {}.", within))
        .first_finding(ONE_PLACE, evidence)
        .better_headline(text!(f, "fails only {}", within))
        .incident(incident.hidden_if(!f.may_name(&place.name)))
        .remedy_after(0, advice(cx, &place, &pods));
}

/// `on node n1`, `in one zone`.
fn within(f: &Formatter<'_>, place: &Place) -> Text {
    let (preposition, noun) = match place.scope {
        Scope::Node => ("on", "node"),
        Scope::Zone => ("in", "zone"),
        Scope::Pool => ("in", "pool"),
    };
    if !f.may_name(&place.name) {
        text!(f, "{} one {}", preposition, noun)
    } else if place.scope != Scope::Node && place.name.starts_with(noun) {
        text!(f, "{} {}", preposition, place.name)
    } else {
        text!(f, "{} {} {}", preposition, noun, place.name)
    }
}

fn advice(cx: &Context<'_>, place: &Place, pods: &[&PodInfo]) -> Advice {
    let (f, within) = (&cx.f, within(&cx.f, place));
    if f.is_redacted() {
        let tell = text!(f, "Tell the cluster's operator that the pods fail only {}.", within);
        return Advice::new(Action::RepairNode, tell);
    }
    let nodes = pods.iter().map(|pod| &pod.node).sorted().dedup().collect_vec();
    let look = match place.scope {
        Scope::Node => text!(f, "Look at the runtime, the kubelet and the network of node {}.", place.name),
        Scope::Zone => text!(f, "Look at what the nodes {} share, such as their subnet, gateway and storage.", within),
        Scope::Pool => text!(f, "Look at what the nodes {} share, such as their image, runtime and role.", within),
    };
    if cx.is(Kind::DaemonSet) {
        let command = nodes.first().and_then(|node| kubectl("", "describe node", &[node], &[]));
        return Advice::new(Action::RepairNode, look).command(command);
    }
    let is_open = |name: &str| cx.cluster.nodes.named(name).is_none_or(|node| !node.is_cordoned);
    let open = nodes.iter().map(|node| node.as_str()).filter(|node| is_open(node)).collect_vec();
    let names = listed(open.iter().map(|node| f.word(node)));
    let first_step = if open.is_empty() { "Delete".into() } else { text!(f, "Cordon {}, and delete", names) };
    let command = match open.len() {
        0 => super::commands::deleting_pods(cx.namespace, pods.iter().map(|pod| &pod.name)),
        1..=MAX_NODES_IN_COMMAND => kubectl("", "cordon", &open, &[]),
        _ => None,
    };
    let moving = text!(f, "{} the pods that fail there, so that they are placed elsewhere.", first_step);
    let cost = when(!open.is_empty(), "The cluster has less room. ");
    Advice::new(Action::RepairNode, moving.then(&look))
        .cost(text!(f, "{}If the pods fail elsewhere too, the place was not at fault.", cost))
        .command(command)
}

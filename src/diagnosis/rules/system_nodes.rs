//! Taints that keep nodes for the system. They are for add-ons, and for others only where there are no other nodes.

use std::sync::Arc;

use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, platforms},
    diagnosis::{
        finding::{Code, Property, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion},
        tolerations::{meant_node, untolerated_on},
        volume_places::uses_local_volume,
    },
    k8s::{HOSTNAME_LABEL, NODE_NAME_FIELD, Operator, Requirement, Taint},
    simulation::Edit,
    text::{Formatter, Text, own, text},
};

pub const RULE: Rule = Rule { codes: &[MEANT_FOR_SYSTEM_NODES, NO_WORKER_NODE], detect };

const MEANT_FOR_SYSTEM_NODES: Code = Code {
    name: "MeantForSystemNodes",
    meaning: "The pod selects the system's nodes, tolerates their taint's older name, or is an add-on",
};
const NO_WORKER_NODE: Code =
    Code { name: "NoWorkerNode", meaning: "Only the system's nodes suit the pod, so it depends on the autoscaler" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if cx.cause != Cause::UntoleratedTaint {
        return;
    }
    let Some(node) = meant_node(cx).filter(|node| !platforms::is_virtual(&node.object)) else { return };
    let taints = untolerated_on(cx, node);
    let Some(taint) = taints.iter().find(|taint| taint.is_off_limits()) else { return };
    let tie = tie_to_system_nodes(cx, taint);
    if let Some(sign) = tie.map(Text::from).or_else(|| sign_of_belonging(cx, taint)) {
        out.clue(MEANT_FOR_SYSTEM_NODES, |f| text!(f, "It is meant for such nodes: {}.", sign));
        let edits = taints.iter().map(|taint| Edit::Tolerate { taint: Taint::clone(taint), replaces: None }).collect();
        let nodes = cx.nodes_to_try(|row| row.hardest == cx.cause && cx.results.node(row).taints == node.taints);
        out.suggest(Suggestion::Edits { action: Action::AddToleration, rank: Rank::CorrectMistake, edits, nodes });
    } else {
        out.mark(Property::OnlySystemNodes);
        advise_sharing(cx, out, node, taint);
    }
    if tie.is_some() {
        // No worker would take it.
        return out.veto_all(&[Action::AddNode, Action::FixAutoscaler]);
    }
    let is_worker = |other: &&NodeInfo| !is_system_node(other) && !platforms::is_virtual(&other.object);
    let unmet =
        cx.cluster.nodes.iter().find(is_worker).and_then(|worker| cx.filters.node_affinity.unmet(worker)).flatten();
    out.advise(Action::AddNode, Rank::Spend, |f| match &unmet {
        Some((wanted, _)) => text!(
            f,
            "Add a worker node with {}, or label one that qualifies. The nodes that have it are kept for the system.",
            f.requirement(wanted)
        ),
        None => "Add worker nodes. The existing ones are kept for the system.".into(),
    });
}

fn is_system_node(node: &NodeInfo) -> bool {
    node.taints.iter().any(|(taint, _)| taint.is_off_limits())
}

fn is_control_plane(key: &str) -> bool {
    platforms::CONTROL_PLANE_TAINTS.contains(&key)
}

/// What keeps the pod on the system's nodes, however many others there are.
fn tie_to_system_nodes(cx: &RuleContext<'_>, taint: &Taint) -> Option<&'static str> {
    let selects = |wanted: &Arc<Requirement>| {
        let is_role = wanted.key == taint.key || is_control_plane(&wanted.key);
        let is_name =
            wanted.operator == Operator::In && [HOSTNAME_LABEL, NODE_NAME_FIELD].contains(&wanted.key.as_str());
        !wanted.accepts(None) && (is_role || is_name || wanted.values.iter().any(|value| value == "system"))
    };
    if cx.filters.node_affinity.alternatives().iter().all(|all| all.iter().any(selects)) {
        return Some("it selects them");
    }
    uses_local_volume(cx).then_some("its local volume is there")
}

fn sign_of_belonging(cx: &RuleContext<'_>, taint: &Taint) -> Option<Text> {
    let spec = &cx.pod.spec;
    let is_other_name = |key: &str| key != taint.key && is_control_plane(key) && is_control_plane(&taint.key);
    if let Some(toleration) = spec.tolerations.iter().find(|each| is_other_name(&each.key)) {
        return Some(Text::from("it tolerates the taint's other name,").then(&own(&toleration.key)));
    }
    let is_add_on = spec.priority_class_name.starts_with("system-") || cx.pod.metadata.namespace == "kube-system";
    is_add_on.then(|| "it is a system add-on".into())
}

fn advise_sharing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, taint: &Taint) {
    if cx.scale_up.has_groups() || !cx.cluster.nodes.iter().all(is_system_node) {
        return;
    }
    // A cluster of one machine was most likely never meant to have workers.
    let is_alone = cx.cluster.nodes.len() == 1;
    let (rank, cluster) = if is_alone { (Rank::Mend, "be one machine") } else { (Rank::GiveUp, "have no workers") };
    out.advise(Action::AddToleration, rank, |f| {
        let nodes = if is_alone { f.node(&node.name) } else { "its nodes".into() };
        text!(f, "If the cluster is meant to {}, remove {} from {}, or tolerate it. Workloads then share the machine with the system.", cluster, f.taint(taint), nodes)
    });
}

/// Whether the autoscaler has something to say of one pod is not known when the rules run, so the forecast calls this.
pub fn no_worker(out: &mut Recorder<'_>, headline: impl Fn(&Formatter<'_>) -> Text) {
    out.add(NO_WORKER_NODE, |_| "No worker node suits the pod.".into()).headline(headline);
}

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
    },
    k8s::{Requirement, Taint},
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
    let Some(node) = (cx.cause == Cause::UntoleratedTaint).then(|| meant_node(cx)).flatten() else { return };
    let taints = untolerated_on(cx, node);
    let Some(taint) =
        taints.iter().find(|taint| taint.is_off_limits()).filter(|_| !platforms::is_virtual(&node.object))
    else {
        return;
    };
    if let Some(sign) = sign_of_belonging(cx, taint) {
        out.clue(MEANT_FOR_SYSTEM_NODES, |f| text!(f, "It is meant for such nodes: {}.", sign));
        let edits = taints.iter().map(|taint| Edit::Tolerate { taint: Taint::clone(taint), replaces: None }).collect();
        let nodes = cx.nodes_to_try(|row| row.hardest == cx.cause && cx.results.node(row).taints == node.taints);
        out.suggest(Suggestion::Edits { action: Action::AddToleration, rank: Rank::CorrectMistake, edits, nodes });
    } else {
        out.mark(Property::OnlySystemNodes);
        open(cx, out, node, taint);
    }
    out.advise(Action::AddNode, Rank::Spend, |_| "Add worker nodes. The existing ones are kept for the system.".into());
}

fn sign_of_belonging(cx: &RuleContext<'_>, taint: &Taint) -> Option<Text> {
    let spec = &cx.pod.spec;
    let is_control_plane = |key: &str| platforms::CONTROL_PLANE_TAINTS.contains(&key);
    let selects = |wanted: &Arc<Requirement>| {
        let is_role = wanted.key == taint.key || is_control_plane(&wanted.key) && is_control_plane(&taint.key);
        !wanted.accepts(None) && (is_role || wanted.values.iter().any(|value| value == "system"))
    };
    let other_name = spec
        .tolerations
        .iter()
        .find(|each| each.key != taint.key && is_control_plane(&each.key) && is_control_plane(&taint.key));
    match other_name {
        Some(each) => Some(Text::from("it tolerates the taint's other name,").then(&own(&each.key))),
        None if cx.filters.node_affinity.alternatives().iter().flatten().any(selects) => Some("it selects them".into()),
        None => (spec.priority_class_name.starts_with("system-") || cx.pod.metadata.namespace == "kube-system")
            .then(|| "it is a system add-on".into()),
    }
}

fn open(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, taint: &Taint) {
    let is_kept = |node: &NodeInfo| node.taints.iter().any(|(taint, _)| taint.is_off_limits());
    if cx.scale_up.has_groups() || !cx.cluster.nodes.iter().all(is_kept) {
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

//! Nodes that nobody can add, enlarge or share: Fargate's, other virtual ones, and those of GKE Autopilot.

use crate::{
    api::{Action, Cause},
    cluster::platforms,
    diagnosis::{
        filter_results::NodeResult,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
    },
    text::text,
};

pub const RULE: Rule = Rule { codes: &[VIRTUAL_NODE], detect };

const VIRTUAL_NODE: Code = Code {
    name: "VirtualNode",
    meaning: "The pod is left with nodes that are no machines, or is a DaemonSet's pod for one",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(closest) = cx.closest.filter(|_| cx.cause.is_about_nodes()) else { return };
    if platforms::is_autopilot(&closest.name) {
        out.veto(Veto::Simulated(Action::AddNode));
        out.veto(Veto::Simulated(Action::UseLargerNodes));
    }
    if !cx.cluster.nodes.summary().has_virtual {
        return;
    }
    // A virtual node goes with its pod, so moving that frees nothing.
    let eligible =
        cx.results.unranked_nodes_where(NodeResult::is_eligible).filter(|node| platforms::is_virtual(&node.object));
    eligible.flat_map(|node| node.pods.iter()).for_each(|pod| out.veto(Veto::Disturb(pod.key())));
    let mut selected = cx.results.unranked_nodes_where(|row| row.hardest != Cause::NoMatchingNode);
    if cx.cause == Cause::NoMatchingNode || !selected.all(|node| platforms::is_virtual(&node.object)) {
        return;
    }
    out.veto_all(&[Action::AddNode, Action::UseLargerNodes, Action::FixAutoscaler, Action::FixConfiguration]);
    let is_fargate = platforms::is_fargate(&closest.object);
    if is_fargate || cx.pod.is_daemon() {
        out.veto_all(&[
            Action::AddToleration,
            Action::FreeCapacity,
            Action::RaisePriority,
            Action::LowerRequests,
            Action::RelaxConstraint,
        ]);
    }
    if cx.pod.is_daemon() {
        let (kind, (key, value)) = if is_fargate {
            ("Fargate", platforms::FARGATE_LABEL)
        } else {
            ("virtual", platforms::VIRTUAL_KUBELET_LABEL)
        };
        out.add(VIRTUAL_NODE, |f| {
            text!(
                f,
                "This pod is for a {} node{}, which is no machine and runs no DaemonSet.",
                kind,
                f.aside(&closest.name)
            )
        })
        .headline(|f| text!(f, "a DaemonSet cannot run on a {} node", kind));
        out.advise(Action::FixSelector, Rank::CorrectMistake, |f| {
            text!(
                f,
                "Keep the DaemonSet off such nodes: give it a required node affinity with {} NotIn {}.",
                key,
                value
            )
        });
    } else if is_fargate && cx.pod.spec.scheduler() != platforms::FARGATE_SCHEDULER {
        out.add(VIRTUAL_NODE, |_| {
            "Only Fargate nodes suit the pod, and each is made for one pod. This one was not given to Fargate: no profile covered it when it was created.".into()
        })
        .headline(|_| "no Fargate profile covered it when it was created".into());
        out.advise(Action::ProvideMatchingNode, Rank::Mend, |f| {
            text!(
                f,
                "Make sure that a Fargate profile covers namespace {} and the pod's labels, then restart the workload.",
                f.home()
            )
        });
    }
}

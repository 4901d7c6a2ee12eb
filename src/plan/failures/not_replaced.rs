//! A pod that goes, and that nothing makes again.

use super::{Failing, Recorder, Rule, all_at_once::spreading};
use crate::{
    api::{Action, WorkloadCause},
    findings::Code,
    k8s::Kind,
    proof::Failure,
    simulation::NotReplaced,
    text::{Formatter, Text, text},
};

pub const RULE: Rule = Rule { codes: &[GONE_FOR_GOOD], detect };

const GONE_FOR_GOOD: Code = Code {
    name: "GoneForGood",
    meaning: "The pod has no owner, its Job fails, or it is not replaced while its node is silent",
};

pub const OUT_OF_SERVICE: &str = "If a node is lost, make sure that the machine is off, and then give the node the taint node.kubernetes.io/out-of-service.";

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Failure::NotReplaced(pod, why) = cx.failure else { return };
    let kind = cx.owner().known_kind();
    let (cause, headline) = match why {
        NotReplaced::JobFails => (WorkloadCause::JobFails, "its Job would fail"),
        NotReplaced::NeverGoes if kind == Some(Kind::StatefulSet) => {
            (WorkloadCause::PredecessorStuck, "its pod is not replaced")
        }
        NotReplaced::NoOwner => (WorkloadCause::NotReplaced, "nothing makes the pod again"),
        _ => (WorkloadCause::NotReplaced, "its pod is not replaced"),
    };
    out.cause(cause, GONE_FOR_GOOD, |f| message(f, why, &pod.node, kind)).headline(|_| headline.into());

    if cx.impact.before >= 2 && cx.impact.lowest == 0 && *why == NotReplaced::NeverGoes {
        out.prevent(Action::FixManifest, |f| text!(f, "{}.{}", spreading(f, cx), cx.where_to_edit(f)));
    }
    let (action, advice) = match why {
        NotReplaced::NoOwner => (Action::FixManifest, "Run it from a Deployment or a StatefulSet."),
        NotReplaced::JobFails => {
            (Action::FixManifest, "Let the Job end first, or give it a podFailurePolicy that ignores DisruptionTarget.")
        }
        NotReplaced::Tolerates => {
            (Action::FixManifest, "Give its toleration of node.kubernetes.io/unreachable a tolerationSeconds.")
        }
        NotReplaced::NoControlPlane => {
            (Action::RepairNode, "Run the control plane on three nodes in three zones, so that it outlives the loss.")
        }
        NotReplaced::NeverGoes | NotReplaced::EvictionsHalted { .. } => (Action::RepairNode, OUT_OF_SERVICE),
    };
    out.prevent(action, |f| text!(f, "{}{}", advice, cx.where_to_edit(f).filter(|_| action == Action::FixManifest)));
}

fn message(f: &Formatter<'_>, why: &NotReplaced, node: &str, kind: Option<Kind>) -> Text {
    match (why, kind) {
        (NotReplaced::NoOwner, _) => "The pod has no owner, so nothing makes it again.".into(),
        (NotReplaced::JobFails, _) => {
            "Losing the pod fails the Job, by its backoffLimit or its podFailurePolicy.".into()
        }
        (NotReplaced::NeverGoes, Some(Kind::StatefulSet)) => {
            "A StatefulSet does not replace a pod while its node is silent.".into()
        }
        (NotReplaced::NeverGoes, Some(Kind::Job | Kind::CronJob)) => {
            "By its podReplacementPolicy, the Job waits for the old pod to end, which a silent node never reports."
                .into()
        }
        (NotReplaced::NeverGoes, _) => {
            text!(f, "Its owner waits for the old pod to go from {}, which is silent.", f.node(node))
        }
        (NotReplaced::NoControlPlane, _) => {
            "The control plane loses its last API server or etcd's majority, so no pod is replaced.".into()
        }
        (NotReplaced::Tolerates, _) => "Its pod tolerates a silent node for ever, so it is never replaced.".into(),
        (NotReplaced::EvictionsHalted { down, nodes }, _) if down == nodes => {
            "With every node down, Kubernetes evicts no pod, so none is replaced.".into()
        }
        (NotReplaced::EvictionsHalted { down, nodes }, _) => {
            text!(
                f,
                "With {} of the {} nodes of its zone down, Kubernetes evicts no pod, so none is replaced.",
                *down,
                *nodes
            )
        }
    }
}

//! A pod that has its node and does not get ready, or a controller that waits for such a pod.

use super::{Failing, Recorder, Rule, UNNAME_NODE, not_replaced::OUT_OF_SERVICE};
use crate::{
    api::{Action, WorkloadCause},
    cluster::PodInfo,
    findings::{Advice, Code},
    k8s::{Kind, Str},
    proof::Failure,
    simulation::{NotStarted, owner_of_placed},
    text::{own, shell, text},
};

pub const RULE: Rule = Rule { codes: &[VOLUME_HELD, CANNOT_START, BEHIND_UNREADY], detect };

const VOLUME_HELD: Code =
    Code { name: "VolumeHeld", meaning: "The new pod's ReadWriteOnce volume stays attached to another node" };
const CANNOT_START: Code =
    Code { name: "CannotStart", meaning: "The new pod lands on a silent node, or its memory limit is under 1Mi" };
const BEHIND_UNREADY: Code =
    Code { name: "BehindUnready", meaning: "The controller goes no further until one of its pods is ready" };

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    match cx.failure {
        Failure::NotStarted(_, NotStarted::VolumeHeld { claim, holder }) => volume_held(cx, out, claim, holder),
        Failure::NotStarted(pod, NotStarted::SilentNode) => {
            out.cause(WorkloadCause::NodeUnresponsive, CANNOT_START, |f| {
                let why = if cx.names_its_node() { "Its template names" } else { "It tolerates" };
                text!(f, "{} {}, which is silent, so the new pod lands there.", why, f.node(&pod.node))
            })
            .headline(|_| "it lands on a silent node".into());
            out.prevent(Action::FixManifest, |f| {
                let advice = "Tolerate only the taints that it needs, and not node.kubernetes.io/unreachable.";
                text!(f, "{}{}", if cx.names_its_node() { UNNAME_NODE } else { advice }, cx.where_to_edit(f))
            });
        }
        Failure::NotStarted(_, NotStarted::MemoryLimit { container, limit }) => {
            out.cause(WorkloadCause::SandboxFailed, CANNOT_START, |f| {
                text!(
                    f,
                    "Container {} has a memory limit of {}, in which no process can start.",
                    own(container),
                    *limit
                )
            })
            .headline(|_| "its memory limit is under 1Mi".into());
            let meant = if limit.is_whole() { limit.units() } else { limit.millis() };
            out.prevent(Action::FixManifest, |f| text!(f, "Correct the memory limit: probably {}Mi was meant.", meant));
        }
        Failure::NotStarted(pod, NotStarted::FailsAgain) | Failure::BehindUnready(pod) => behind_unready(cx, out, pod),
        _ => {}
    }
}

fn volume_held(cx: &Failing<'_>, out: &mut Recorder<'_>, claim: &Str, holder: &PodInfo) {
    let is_silent = cx.cluster.nodes.named(&holder.node).is_some_and(|node| node.is_silent());
    let is_own = owner_of_placed(cx.cluster, holder) == *cx.owner();
    out.cause(WorkloadCause::VolumeMountFailed, VOLUME_HELD, |f| {
        let reason = match () {
            () if is_silent => "it stays attached to the silent node".into(),
            () if is_own => "an old pod keeps it on another node".into(),
            () => text!(f, "{} keeps it on another node", f.other_pod(holder)),
        };
        text!(f, "The new pod cannot attach the ReadWriteOnce volume of claim {}: {}.", own(claim), reason)
    })
    .headline(|_| "its disk stays on another node".into());

    match () {
        () if is_silent => out.prevent(Action::RepairNode, |_| OUT_OF_SERVICE.into()),
        () if is_own && cx.impact.hangs() => out.prevent(Action::ChangeRollout, |f| {
            text!(f, "Set its strategy to Recreate, so that the old pod stops first.{}", cx.where_to_edit(f))
        }),
        () => out.prevent(Action::FixStorage, |f| {
            text!(f, "Give each pod a claim of its own, or make claim {} ReadWriteMany.", own(claim))
        }),
    }
}

fn behind_unready(cx: &Failing<'_>, out: &mut Recorder<'_>, pod: &PodInfo) {
    out.cause(WorkloadCause::PredecessorStuck, BEHIND_UNREADY, |f| {
        text!(f, "Its controller goes no further until {} is ready.", f.other_pod(pod))
    })
    .headline(|_| "it waits for an unready pod".into());

    let is_replaced_by_deletion = cx.scenario.release().is_some() && cx.owner().known_kind() == Some(Kind::StatefulSet);
    let advice = match is_replaced_by_deletion {
        true => Advice::new(
            Action::DeleteStuck,
            out.readers.sentence(|f| {
                text!(f, "After the release, delete {}, so that it gets the new template.", f.other_pod(pod))
            }),
        )
        .command(shell::kubectl(&pod.shared.namespace, "delete pod", &[&pod.name], &[])),
        false => Advice::new(
            Action::ReadLogs,
            out.readers
                .sentence(|f| text!(f, "Get {} ready first. podfit status says why it is not.", f.other_pod(pod))),
        ),
    };
    out.remedy(advice);
}

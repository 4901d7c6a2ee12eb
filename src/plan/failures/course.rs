//! How a failure comes about: in a rollout that hangs, or only in an unlucky order.

use itertools::Itertools;

use super::{Failing, Recorder, Rule};
use crate::{
    api::Action,
    cluster::{NodeInfo, Owner, PodInfo},
    findings::Code,
    k8s::{Kind, Pod},
    scheduler::Filters,
    simulation::{Change, owner_of_placed},
    text::{counted, listed, text},
};

pub const ROLLOUT: Rule = Rule { codes: &[ROLLOUT_HANGS], detect: rollout };
pub const BAD_COURSE: Rule = Rule { codes: &[ROOM_TAKEN, ONLY_IN_SOME_ORDERS], detect: bad_course };

const ROLLOUT_HANGS: Code = Code { name: "RolloutHangs", meaning: "The rollout stops with old pods left" };
const ROOM_TAKEN: Code = Code { name: "RoomTaken", meaning: "A pod that waits now would get the deleted pod's room" };
const ONLY_IN_SOME_ORDERS: Code =
    Code { name: "OnlyInSomeOrders", meaning: "It does not fail in the likeliest order of pods and nodes" };

fn rollout(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Some(progress) = cx.impact.progress.as_ref().filter(|_| cx.impact.hangs()) else { return };
    out.add(ROLLOUT_HANGS, |f| match progress.outdated.min(cx.impact.after) {
        0 => "The rollout hangs.".into(),
        1 => "The rollout hangs; 1 old pod keeps serving.".into(),
        serving => text!(f, "The rollout hangs; {} keep serving.", counted(serving, "old pod")),
    });

    let strategy = cx.cluster.workload(cx.owner()).map(|workload| &workload.spec.update_strategy.rolling_update);
    let surges =
        strategy.and_then(|it| it.max_surge.as_ref()).is_some_and(|surge| surge.rounded_up(progress.wanted) > 0);
    if surges && cx.owner().known_kind() == Some(Kind::DaemonSet) && cx.failure.unplaced().is_some() {
        out.prevent(Action::ChangeRollout, |f| {
            let advice = "Set maxSurge to 0 and maxUnavailable to 1, so that each node's old pod stops first.";
            text!(f, "{}{}", advice, cx.where_to_edit(f))
        });
    }
}

fn bad_course(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let is_restart = matches!(cx.scenario.changes[..], [Change::DeletePod(..)]);
    if cx.impact.course == 0 && !is_restart {
        return;
    }
    let taken =
        cx.failure.unplaced().filter(|(.., refusal)| refusal.is_none()).and_then(|(pod, ..)| room_taken(cx, pod));
    if cx.impact.course == 0 {
        let Some((_, owners)) = &taken else { return };
        out.add(ROOM_TAKEN, |f| {
            text!(f, "A waiting pod of {} would take its room.", listed(owners.iter().map(|owner| f.owner(owner))))
        })
        .headline(|_| "a waiting pod takes its room".into());
        return;
    }
    out.add(ONLY_IN_SOME_ORDERS, |f| match &taken {
        _ if cx.scenario.upgrade().is_some() => "That happens in some orders of the nodes, and not in others.".into(),
        Some((node, owners)) => {
            let owners = listed(owners.iter().map(|owner| f.owner(owner)));
            text!(f, "That happens if a pod of {} comes first, and takes the room on {}.", owners, f.node(&node.name))
        }
        None => "That happens in some orders of the pods, though not in the likeliest.".into(),
    });
}

/// A node that had room for the pod, and the other workloads whose pods went there first.
fn room_taken<'a>(cx: &Failing<'a>, pod: &Pod) -> Option<(&'a NodeInfo, Vec<Owner>)> {
    let filters = Filters::pre_filter(cx.cluster, pod);
    let is_newcomer = |other: &PodInfo| {
        cx.base.placed.get(&other.key()).is_none_or(|before| before.node != other.node)
            && !other.shared.is_daemon
            && owner_of_placed(cx.cluster, other) != *cx.owner()
    };
    let mut contested = cx.cluster.nodes.iter().filter(|node| node.pods.iter().any(|other| is_newcomer(other)));
    let node = contested.find(|node| filters.fits(&node.without(is_newcomer)))?;
    let newcomers = node.pods.iter().filter(|other| is_newcomer(other));
    Some((node, newcomers.map(|other| owner_of_placed(cx.cluster, other)).unique().collect()))
}

//! Deployments, and the controllers that only keep a number of pods: ReplicaSets and Jobs.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Member, Move};
use crate::{
    k8s::{Pod, Workload},
    simulation::{Course, Departure},
};

/// A Job that is nearly done wants fewer than its parallelism.
pub fn wanted(workload: &Workload) -> usize {
    if workload.has_ended() { 0 } else { workload.wanted_pods().min(workload.completions_left()) as usize }
}

pub fn moves(
    rolls: bool,
    workload: &Workload,
    model: &Pod,
    mut members: Vec<Member>,
    course: &mut Course,
) -> Vec<Move> {
    let wanted = wanted(workload);
    let is_old_leaving = members.iter().any(|member| member.is_terminating() && !member.is_current);
    members.retain(|member| !member.is_terminating());
    sort_for_removal(&mut members, course);
    let (total, ready) = (members.len(), members.iter().filter(|member| member.is_ready()).count());
    let (new, old): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| member.is_current || !rolls);

    let (creatable, removable) = if workload.recreates() {
        (if old.is_empty() && !is_old_leaving { wanted } else { 0 }, old.len())
    } else {
        let least_ready = wanted.saturating_sub(workload.pods_allowed_to_leave());
        let unready = |pods: &[Member]| pods.iter().filter(|member| !member.is_ready()).count();
        let spare = total.saturating_sub(least_ready + unready(&new));
        (
            wanted.saturating_add(workload.surge()).saturating_sub(total),
            spare.min(unready(&old) + ready.saturating_sub(least_ready)),
        )
    };
    let created = creatable.min(wanted.saturating_sub(new.len()));
    let excess = new.len().saturating_sub(wanted);
    let replaced = old.into_iter().take(removable).map(|member| Move::Remove(member, Departure::Replaced));
    (std::iter::repeat_with(|| Move::Create(Box::new(model.clone()))).take(created))
        .chain(new.into_iter().take(excess).map(|member| Move::Remove(member, Departure::ScaledDown)))
        .chain(replaced)
        .collect()
}

/// As a ReplicaSet chooses: pods with no node, then unready ones, then those that share a node. It goes
/// on by a rough age, which is as good as chance.
fn sort_for_removal(members: &mut [Member], course: &mut Course) {
    let on_node = members.iter().filter_map(|member| Some(member.placed()?.node.clone())).counts();
    course.shuffle(members);
    members.sort_by_key(|member| {
        let crowd = member.placed().and_then(|pod| on_node.get(&pod.node)).copied();
        (member.placed().is_some(), member.is_ready(), Reverse(crowd))
    });
}

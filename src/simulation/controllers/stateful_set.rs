//! StatefulSets: pods by ordinal, made from the lowest and updated from the highest.

use std::collections::BTreeMap;

use super::{Member, Move, is_held_back};
use crate::{
    cluster::Owner,
    k8s::{Pod, Workload},
    simulation::{Departure, new_pods::with_ordinal},
};

pub fn moves(owner: &Owner, set: &Workload, model: &Pod, members: Vec<Member>) -> Vec<Move> {
    let first = set.spec.ordinals.start as usize;
    let ordinals = first..first + set.wanted_pods() as usize;
    let is_ordered = set.spec.pod_management_policy != "Parallel";
    let members: BTreeMap<_, _> = members.into_iter().filter_map(|member| Some((member.ordinal()?, member))).collect();

    let mut moves = Vec::new();
    for ordinal in ordinals.clone() {
        let member = members.get(&ordinal);
        if member.is_none() {
            moves.push(Move::Create(Box::new(with_ordinal(model, &owner.key.name, ordinal))));
        }
        if is_ordered && !member.is_some_and(Member::is_ready) {
            return moves;
        }
    }
    let condemned = members.iter().filter(|(ordinal, member)| !ordinals.contains(ordinal) && !member.is_terminating());
    moves.extend(condemned.map(|(_, member)| Move::Remove(member.clone(), Departure::ScaledDown)));

    // One pod at a time, and only while all above it are ready.
    let is_done = |member: &Member| member.is_ready() && (member.is_current || is_held_back(set, member));
    let next = ordinals.rev().map(|ordinal| members.get(&ordinal)).find(|member| !member.is_some_and(is_done));
    let outdated =
        next.flatten().filter(|member| !(member.is_current || member.is_terminating() || is_held_back(set, member)));
    moves.extend(outdated.map(|member| Move::Remove(member.clone(), Departure::Replaced)));
    moves
}

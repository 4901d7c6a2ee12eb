//! DaemonSets: a pod for each node, updated a few nodes at a time.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Member, Move};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Pod, Str, Workload},
    limits::DAEMON_SET_BATCHES,
    simulation::{Departure, new_pods::for_node},
};

/// The nodes that are to have a pod. A taint that came later does not drive one off.
pub fn nodes(cluster: &Cluster, set: &Workload, model: &Pod, members: &[Member]) -> BTreeSet<Str> {
    let occupied: BTreeSet<_> = members.iter().filter_map(Member::node).cloned().collect();
    let Some(template) = set.template() else { return occupied };
    // A pod that serves as the model has lost the template's node affinity to the name of its own node.
    let mut spec = model.spec.clone();
    spec.affinity.node_affinity = template.spec.affinity.node_affinity.clone();
    let is_wanted = |node: &&NodeInfo| {
        if occupied.contains(&node.name) { node.keeps_daemon(&spec) } else { node.should_run_daemon(&spec) }
    };
    let nodes = cluster.nodes.iter().filter(is_wanted);
    nodes.map(|node| node.name.clone()).collect()
}

pub fn moves(cluster: &Cluster, set: &Workload, model: &Pod, members: Vec<Member>) -> Vec<Move> {
    let wanted = nodes(cluster, set, model, &members);
    let (strategy, limits) = (&set.spec.update_strategy, &set.spec.update_strategy.rolling_update);
    let surge = limits.max_surge.as_ref().map_or(0, |surge| surge.rounded_up(wanted.len()));
    let may_stop = limits.max_unavailable.as_ref().map_or(1, |most| most.rounded_up(wanted.len()).max(1));
    let create = |node: &Str| Move::Create(Box::new(for_node(model, node)));

    let by_node = members.into_iter().filter_map(|member| Some((member.node()?.clone(), member))).into_group_map();
    let strays = by_node.iter().filter(|(node, _)| !wanted.contains(*node)).sorted_by_key(|(node, _)| *node);
    let strays = strays.flat_map(|(_, pods)| pods).filter(|member| !member.is_terminating());
    let mut moves = strays.map(|member| Move::Remove(member.clone(), Departure::ScaledDown)).collect_vec();

    let (mut under_way, mut due) = (0, Vec::new());
    for node in &wanted {
        let pods = by_node.get(node).map_or(&[][..], Vec::as_slice);
        let find = |is_current| pods.iter().find(|member| member.is_current == is_current && !member.is_terminating());
        match (find(false).filter(|_| strategy.r#type != "OnDelete"), find(true)) {
            (None, _) if pods.is_empty() => moves.push(create(node)),
            (Some(old), new) if !old.is_ready() || new.is_some_and(Member::is_ready) => {
                moves.push(Move::Remove(old.clone(), Departure::Replaced));
            }
            (Some(old), None) => due.push((node, old)),
            _ => {}
        }
        let is_surging = find(false).is_some() && find(true).is_some();
        under_way += usize::from(if surge > 0 { is_surging } else { !pods.iter().any(Member::is_ready) });
    }
    let at_once = if surge > 0 { surge } else { may_stop };
    let batch = if under_way == 0 { wanted.len().div_ceil(DAEMON_SET_BATCHES) } else { 0 };
    let next = due.into_iter().take(at_once.saturating_sub(under_way).max(batch));
    moves.extend(
        next.map(|(node, old)| if surge > 0 { create(node) } else { Move::Remove(old.clone(), Departure::Replaced) }),
    );
    moves
}

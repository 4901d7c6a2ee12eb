//! Making room on a node, by moving or shrinking the pods on it.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{
    Simulated,
    draft::{Draft, is_sibling},
    requests,
    search::{Search, best},
    subject::{editing, is_rolled_out},
};
use crate::{
    api::Action,
    cluster::{Cluster, NodeInfo, PodInfo},
    diagnosis::suggestion::{Rank, Veto},
    k8s::{Pod, Str},
    scheduler::{Blocker, Filters, NodeLocal, Shortage},
    simulation::{Fork, Operation, Successor, successor_of, template_owner},
};

/// On one node, and in one remedy. Past the first number a move is no longer cheap.
const MAX_EVICTIONS_PER_NODE: usize = 4;
const MAX_EVICTIONS: usize = 6;
const NEIGHBOURS_TRIED: usize = 3;
const NODES_EXAMINED: usize = 8;

/// The pods that must leave one node for a waiting pod to fit there, and what moving them costs.
struct Eviction {
    node: Str,
    pods: Vec<Arc<PodInfo>>,
    rank: Rank,
}

impl Search<'_, '_> {
    pub fn freeing_capacity(&self) -> Option<Simulated> {
        if !self.allows(Action::FreeCapacity) {
            return None;
        }
        let moved = self.moving();
        if moved.as_ref().is_some_and(|remedy| remedy.proof.is_whole()) {
            return moved;
        }
        best(moved.into_iter().chain(self.first_whole(self.shrinking().into_iter(), |draft| self.prove(draft))))
    }

    /// Clears one node after another, each for the first of the pods that then still waits.
    pub fn moving(&self) -> Option<Simulated> {
        let mut draft = self.draft(Action::FreeCapacity, Rank::MoveCheap);
        let mut found = Vec::new();
        let mut evicted = 0;
        let mut fork = self.scenario().start.clone();
        while let Some(pod) = self.subject.keys.iter().find_map(|key| fork.cluster.waiting.get(key)) {
            // The first that harms nobody, or else the last that works.
            let mut chosen = None;
            for Eviction { node, pods, rank } in self.evictions_for(&fork, pod) {
                let total = evicted + pods.len();
                if total > MAX_EVICTIONS {
                    continue;
                }
                let rank = if total > MAX_EVICTIONS_PER_NODE { rank.max(Rank::MoveCostly) } else { rank };
                let mut next = draft.clone().after([Operation::Evict { pods, cordon: Some(node) }]);
                next.rank = next.rank.max(rank);
                let Some(remedy) = self.prove(&self.with_retry(&next)) else { continue };
                let does_harm = remedy.proof.does_harm();
                chosen = Some((next, total, does_harm || !remedy.proof.is_partial()));
                found.push(remedy);
                if !does_harm {
                    break;
                }
            }
            let Some((next, total, is_done)) = chosen else { break };
            draft = next;
            evicted = total;
            fork = self.scenario().start.clone();
            if is_done || fork.run(&draft.first, &self.steps).is_err() {
                break;
            }
        }
        // Fewer pods placed is better than anybody harmed.
        let (harmful, harmless): (Vec<_>, Vec<_>) = found.into_iter().partition(|remedy| remedy.proof.does_harm());
        best(harmless).or_else(|| best(harmful))
    }

    /// A pod that another's anti-affinity kept out is not retried when that one goes, so it is recreated.
    fn with_retry(&self, draft: &Draft) -> Draft {
        let is_repelled = self.cx.blockers.iter().any(|blocker| matches!(blocker, Blocker::Repelled { .. }));
        let is_replaced =
            template_owner(&self.subject.cluster, &self.subject.pod).is_some_and(|owner| owner.kind != "Job");
        let mut draft = draft.clone();
        if is_repelled && is_replaced {
            draft.first.push(Operation::DeleteWaiting(self.subject.keys.iter().cloned().collect()));
        }
        draft
    }

    /// For a few nodes, the cheapest first.
    fn evictions_for(&self, fork: &Fork, pod: &Pod) -> Vec<Eviction> {
        let cluster = &fork.cluster;
        let filters = Filters::pre_filter(cluster, pod);
        let closest = self.cx.results.nodes_where(|row| row.hardest == self.cause).take(NODES_EXAMINED);
        let names = match filters.narrowed_to() {
            Some(names) => names.iter().collect_vec(),
            None => closest.map(|node| &node.name).collect(),
        };
        let mut has_room_elsewhere = foldhash::HashMap::default();
        let mut evictions = Vec::new();
        for node in names.into_iter().filter_map(|name| cluster.nodes.named(name)) {
            if node.is_cordoned || !may_be_cleared(&filters, node) {
                continue;
            }
            let mut priced = Vec::new();
            for other in node.pods.iter().filter(|other| self.may_disturb(other) && fork.may_evict(other)) {
                let known = has_room_elsewhere.entry(Arc::as_ptr(&other.shared));
                let has_room = *known.or_insert_with(|| self.has_room_elsewhere(cluster, other));
                priced.push((other, if has_room { cost_of_moving(cluster, other) } else { Rank::LastResort }));
            }
            for rank in [Rank::MoveCheap, Rank::MoveCostly, Rank::DisturbOthers, Rank::LastResort] {
                let affordable = priced.iter().filter(|(_, cost)| *cost <= rank).map(|(other, _)| *other).collect();
                if let Some(pods) = self.pods_to_evict(&filters, node, affordable) {
                    evictions.push(Eviction { node: node.name.clone(), pods, rank });
                    break;
                }
            }
        }
        evictions.sort_by_key(|each| (each.rank, each.pods.len()));
        evictions.truncate(NEIGHBOURS_TRIED);
        evictions.into_iter().map(|each| Eviction { rank: each.rank.min(Rank::DisturbOthers), ..each }).collect()
    }

    /// Takes the pod that frees most of what is missing until the pod fits; of several that free it all, the smallest
    /// of the pod's own namespace.
    fn pods_to_evict(
        &self,
        filters: &Filters<'_>,
        node: &NodeInfo,
        mut others: Vec<&Arc<PodInfo>>,
    ) -> Option<Vec<Arc<PodInfo>>> {
        let mut node = node.clone();
        let mut leaving = Vec::new();
        while leaving.len() <= MAX_EVICTIONS_PER_NODE && self.steps.spend(20 + node.pods.len()) {
            let blockers = filters.blockers_on(&node);
            if blockers.is_empty() {
                return (!leaving.is_empty()).then_some(leaving);
            }
            let order = |other: &PodInfo| {
                (
                    Reverse(share_freed(other, &blockers, 1.0)),
                    self.is_foreign(other),
                    share_freed(other, &blockers, 1e9),
                )
            };
            let position = match blockers.iter().find_map(Blocker::holder) {
                Some(holder) => others.iter().position(|other| *other == holder)?,
                None => others
                    .iter()
                    .position_min_by_key(|other| order(other))
                    .filter(|best| share_freed(others[*best], &blockers, 1.0) > 0)?,
            };
            let next = others.swap_remove(position);
            node = node.without(|other| other == &**next);
            leaving.push(Arc::clone(next));
        }
        None
    }

    fn has_room_elsewhere(&self, cluster: &Cluster, other: &PodInfo) -> bool {
        let local = NodeLocal::of(cluster, &other.to_pod());
        cluster
            .nodes
            .iter()
            .take_while(|_| self.steps.spend(1))
            .any(|node| node.name != other.node && local.may_fit(node))
    }

    /// A sibling's replacement would only wait in this pod's stead, and a pod of higher priority would preempt its way back.
    fn may_disturb(&self, other: &PodInfo) -> bool {
        other.may_be_disturbed()
            && other.deletion_timestamp.is_none()
            && other.shared.spec.priority() <= self.subject.pod.spec.priority()
            && self.subject.cluster.placed.get(&other.key()).is_some_and(|known| known.node == other.node)
            && !self.vetoes.contains(&&Veto::Disturb(other.key()))
            && !is_sibling(&self.subject, other)
    }

    fn is_foreign(&self, other: &PodInfo) -> bool {
        other.shared.namespace != self.subject.pod.metadata.namespace
    }

    /// Neighbours that can give up all that is missing, and keep at least half of what they have.
    fn shrinking(&self) -> Vec<Draft> {
        let shortages = self.cx.blockers.iter().map(Blocker::shortage).collect::<Option<Vec<_>>>();
        let (Some(node), Some(shortages)) = (self.cx.closest, shortages.filter(|all| !all.is_empty())) else {
            return Vec::new();
        };
        let cluster = &self.subject.cluster;
        let held = |other: &PodInfo, shortage: &Shortage| other.shared.requests.get(&shortage.resource);
        let can_spare = |other: &&Arc<PodInfo>| {
            shortages.iter().all(|each| !each.resource.is_special() && held(other, each) / 2 >= each.deficit())
        };
        let largest = node
            .pods
            .iter()
            .filter(can_spare)
            .sorted_by_key(|other| (self.is_foreign(other), Reverse(held(other, shortages[0]))));
        let shrunk = |other: &Arc<PodInfo>| {
            let pod = Arc::new(other.to_pod());
            if !is_rolled_out(cluster, &pod) {
                return None;
            }
            let lower =
                |each: &&Shortage| requests::lower(cluster, &pod, &each.resource, held(other, each) - each.deficit());
            let edits = shortages.iter().map(lower).collect::<Option<Vec<_>>>()?;
            Some(self.draft(Action::FreeCapacity, Rank::DisturbOthers).after(editing(cluster, &pod, &[], &edits)))
        };
        largest.filter(|other| self.may_disturb(other)).filter_map(shrunk).take(NEIGHBOURS_TRIED).collect()
    }
}

/// Whether a few of the node's pods hold all that is missing. It spares looking for a new place for each.
fn may_be_cleared(filters: &Filters<'_>, node: &NodeInfo) -> bool {
    filters.blockers_on(node).iter().all(|blocker| {
        let Blocker::Resource(shortage) = blocker else { return true };
        let held = node.pods.iter().map(|pod| pod.shared.requests.get(&shortage.resource));
        held.k_largest(MAX_EVICTIONS_PER_NODE).fold(0, i64::saturating_add) >= shortage.deficit()
    })
}

/// A Deployment's pod is cheap to move. One with an identity or local data costs more, and one that may not come back
/// as it was costs most.
fn cost_of_moving(cluster: &Cluster, pod: &PodInfo) -> Rank {
    let shared = &pod.shared;
    let has_data = shared.has_empty_dir || shared.is_tied_to_node || !shared.spec.volumes.is_empty();
    match successor_of(cluster, shared) {
        Successor::Replica if !has_data => Rank::MoveCheap,
        Successor::Replica | Successor::SameName => Rank::MoveCostly,
        Successor::Retry | Successor::Unknown | Successor::None => Rank::DisturbOthers,
    }
}

/// The shares of what is missing that the pod's leaving would free, each up to `most`, in thousandths.
fn share_freed(other: &PodInfo, blockers: &[Blocker], most: f64) -> i64 {
    let share = |shortage: &Shortage| {
        (other.shared.requests.get(&shortage.resource) as f64 / shortage.deficit() as f64).min(most)
    };
    let frees_slot = !other.shared.spec.volumes.is_empty()
        && blockers.iter().any(|blocker| matches!(blocker, Blocker::VolumeLimit { .. }));
    let shares: f64 = blockers.iter().filter_map(Blocker::shortage).map(share).sum();
    let slot = if frees_slot { 1.0 } else { 0.0 };
    (1000.0 * (shares + slot)) as i64
}

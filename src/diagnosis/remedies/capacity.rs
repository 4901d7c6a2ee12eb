//! Making room on a node: by enlarging it, or by shrinking or moving the pods on it.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{Change, Size, candidate::Candidate, requests};
use crate::{
    cluster::PodInfo,
    scheduler::{Blocker, Shortage},
};

const MAX_EVICTIONS: usize = 4;
const NEIGHBOURS_TRIED: usize = 3;
const GIBIBYTE: i64 = 1 << 30;

/// A new node, or this one resized, with just enough of each resource that is short.
pub fn enlarge(candidate: Candidate<'_>, is_new: bool) -> Option<Candidate<'_>> {
    let node = &candidate.node;
    let size = |shortage: &Shortage| {
        let resource = &shortage.resource;
        let daemon_requests = shortage.allocatable - shortage.room;
        let neighbours = if is_new { 0 } else { shortage.room.saturating_sub(shortage.free) };
        let needed = shortage.requested.checked_add(daemon_requests)?.checked_add(neighbours)?;
        let step =
            if resource.is_bytes() && needed >= 8 * GIBIBYTE { GIBIBYTE } else { requests::step(resource, needed) };
        Some(Size {
            resource: resource.clone(),
            allocatable: needed.checked_add(step - 1)? / step * step,
            requested: shortage.requested,
            daemon_requests,
            neighbours,
            reserve: (resource.amount_in(&node.object.status.capacity).unwrap_or(0) - shortage.allocatable).max(0),
        })
    };
    let blockers = candidate.blockers();
    let shortages = blockers.iter().filter_map(Blocker::shortage).filter(|shortage| !is_new || shortage.is_too_large());
    let sizes = shortages.map(size).collect::<Option<Vec<_>>>().filter(|sizes| !sizes.is_empty())?;
    let place = node.into();
    candidate.with(if is_new { Change::AddNode { like: place, sizes } } else { Change::Resize { place, sizes } })
}

/// Shrinks one neighbour if that will do, and otherwise moves as few as it takes.
pub fn free(mut candidate: Candidate<'_>) -> Option<Candidate<'_>> {
    let blockers = candidate.blockers();
    let shortages: Vec<_> = blockers.iter().filter_map(Blocker::shortage).collect();
    if shortages.len() == blockers.len()
        && let Some(shrunk) = shrink(&candidate, &shortages)
    {
        return Some(shrunk);
    }
    let mut blockers = blockers;
    for _ in 0..MAX_EVICTIONS {
        let eviction = match blockers.iter().find_map(Blocker::holder) {
            Some(holder) => eviction(&candidate, holder),
            None => most_helpful_eviction(&candidate, &blockers),
        };
        candidate = candidate.with(eviction?)?;
        blockers = candidate.blockers();
        if blockers.is_empty() {
            return Some(candidate);
        }
    }
    None
}

/// A sibling's replacement would only wait in this pod's stead, and a pod of higher priority would preempt its way back.
fn is_fair_game(candidate: &Candidate<'_>, other: &PodInfo) -> bool {
    other.may_be_disturbed()
        && other.deletion_timestamp.is_none()
        && other.shared.spec.priority() <= candidate.pod().spec.priority()
        && !candidate.is_sibling(other)
}

fn is_foreign(candidate: &Candidate<'_>, other: &PodInfo) -> bool {
    other.shared.namespace != candidate.pod().metadata.namespace
}

pub fn eviction(candidate: &Candidate<'_>, other: &Arc<PodInfo>) -> Option<Change> {
    let is_protected = candidate.cx.cluster.budgets.within(&other.shared.namespace).any(|budget| {
        budget.status.disruptions_allowed < 1
            && budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(&other.shared.labels))
    });
    let is_here = other.node == candidate.node.name;
    (is_here && !is_protected && is_fair_game(candidate, other))
        .then(|| Change::Evict { pod: other.clone(), is_foreign: is_foreign(candidate, other) })
}

/// The pod that frees most of what is missing; of several that free it all, the smallest that will be replaced and
/// is of the pod's own namespace.
fn most_helpful_eviction(candidate: &Candidate<'_>, blockers: &[Blocker]) -> Option<Change> {
    let needs_slot = blockers.iter().any(|blocker| matches!(blocker, Blocker::VolumeLimit { .. }));
    let shares = |other: &PodInfo, most: f64| -> i64 {
        let share =
            |shortage: &Shortage| other.shared.requests.get(&shortage.resource) as f64 / shortage.deficit() as f64;
        let of_resources: f64 =
            blockers.iter().filter_map(Blocker::shortage).map(|shortage| share(shortage).min(most)).sum();
        (1000.0 * (of_resources + f64::from(u8::from(needs_slot && !other.shared.spec.volumes.is_empty())))) as i64
    };
    let helpful = candidate.node.pods.iter().filter(|other| shares(other, 1.0) > 0);
    let ranked = helpful.sorted_by_cached_key(|other| {
        (Reverse(shares(other, 1.0)), other.shared.owner.is_none(), is_foreign(candidate, other), shares(other, 1e9))
    });
    ranked.into_iter().find_map(|other| eviction(candidate, other))
}

/// One neighbour that can give up all that is missing, and keep at least half of what it has.
fn shrink<'a>(candidate: &Candidate<'a>, shortages: &[&Shortage]) -> Option<Candidate<'a>> {
    let held = |other: &PodInfo, shortage: &Shortage| other.shared.requests.get(&shortage.resource);
    let can_spare = |other: &&Arc<PodInfo>| {
        shortages
            .iter()
            .all(|shortage| !shortage.resource.is_special() && held(other, shortage) / 2 >= shortage.deficit())
    };
    let first = shortages.first()?;
    let largest = candidate
        .node
        .pods
        .iter()
        .filter(can_spare)
        .sorted_by_key(|other| (is_foreign(candidate, other), Reverse(held(other, first))));
    largest.filter(|other| is_fair_game(candidate, other)).take(NEIGHBOURS_TRIED).find_map(|other| {
        let pod = other.to_pod();
        let lower = |shortage: &&Shortage| {
            requests::lower(candidate.cx.cluster, &pod, &shortage.resource, held(other, shortage) - shortage.deficit())
        };
        let edits = shortages.iter().map(lower).collect::<Option<_>>()?;
        let shrunk = candidate.clone().with(Change::Shrink {
            pod: other.clone(),
            edits,
            is_foreign: is_foreign(candidate, other),
        })?;
        shrunk.blockers().is_empty().then_some(shrunk)
    })
}

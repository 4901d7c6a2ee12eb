//! Lower requests as a remedy: for all of a workload's pods, or else for one.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Simulated,
    draft::{Draft, is_sibling},
    requests::{depth_of, largest_where, lower},
    search::Search,
    subject::is_rolled_out,
};
use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, Resource},
    diagnosis::suggestion::Rank,
    k8s::Str,
    limits::{ABSURD_CUT, DEEP_CUT, SLIGHT_CUT},
    scheduler::{Blocker, Reason, Shortage},
    simulation::{Edit, pinned_node},
};

impl Search<'_, '_> {
    /// `nodes_do` if adding nodes places the pods as they are.
    pub fn lowering_requests(&self, nodes_do: bool) -> Option<Simulated> {
        let mut drafts = self.drafts_with_lower_requests();
        drafts.retain(|draft| draft.does_its_action() && (!nodes_do || depth(draft) <= ABSURD_CUT as f64));
        drafts.sort_by(|a, b| depth(a).total_cmp(&depth(b)));
        let drafts = drafts.into_iter().map(|draft| Draft { rank: rank_of(&draft, nodes_do), ..draft });
        let prove = |draft: &Draft| if nodes_do { self.prove(draft) } else { self.with_nodes_if_needed(draft) };
        let remedy = self.first_whole(drafts, prove)?;
        // A trim that needs new machines all the same saves nothing.
        Some(if remedy.new_nodes() > 0 { Simulated { rank: remedy.rank.max(Rank::GiveUp), ..remedy } } else { remedy })
    }

    /// Cuts with which all the pods might fit, then those with which one fits on one of the closest nodes.
    fn drafts_with_lower_requests(&self) -> Vec<Draft> {
        let start = self.draft(Action::LowerRequests, Rank::GiveUp);
        let mut drafts = Vec::new();
        if let Some(sizes) = self.sizes_for_all(true) {
            drafts.extend(self.cut_to(&start, &sizes, 100));
        }
        if let Some(sizes) = self.sizes_for_all(false) {
            drafts.extend(self.cut_to(&start, &sizes, 100));
            drafts.extend(self.cut_to(&start, &sizes, 90));
        }
        let closest = || self.nodes(|row| row.hardest == self.cause);
        let cut_for = |node: &NodeInfo| start.clone().completed(&self.subject, node, true);
        if self.cause == Cause::RequestTooLarge && !self.subject.pod.is_daemon() {
            for node in closest().filter(|node| self.may_copy(node)) {
                drafts.extend(cut_for(&node.template_node()));
            }
        }
        drafts.extend(closest().filter_map(cut_for));
        drafts
    }

    fn cut_to(&self, start: &Draft, sizes: &[(&Resource, i64)], percent: i64) -> Option<Draft> {
        let mut draft = start.clone();
        for (resource, size) in sizes {
            let share = size / 100 * percent + size % 100 * percent / 100;
            draft.edits.push(lower(&self.subject.cluster, &self.subject.edited(&draft.edits)?, resource, share)?);
        }
        Some(draft)
    }

    /// The lower requests with which all the pods would fit: by arithmetic, for the simulation to judge. With
    /// `counts_own`, the running replicas shrink and make room too.
    fn sizes_for_all(&self, counts_own: bool) -> Option<Vec<(&Resource, i64)>> {
        let subject = &self.subject;
        let own = if counts_own { self.running_replicas() } else { HashMap::default() };
        if counts_own && own.is_empty() {
            return None;
        }
        let nodes: Vec<&NodeInfo> = if subject.pod.is_daemon() {
            subject.peers.iter().filter_map(|pod| subject.cluster.nodes.named(pinned_node(pod)?)).collect()
        } else {
            self.cx.results.unranked_nodes_where(|row| row.reasons.are_only(&[Reason::InsufficientResource])).collect()
        };
        let own_on = |node: &NodeInfo| own.get(&node.name).copied().unwrap_or(0);
        let pods = subject.peers.len() + nodes.iter().map(|node| own_on(node)).sum::<usize>();
        let mut sizes = Vec::new();
        for Shortage { resource, requested, .. } in self.cx.blockers.iter().filter_map(Blocker::shortage) {
            let room =
                |node: &&NodeInfo| node.free(resource).saturating_add(requested.saturating_mul(own_on(node) as i64));
            let rooms = nodes.iter().map(room).filter(|room| *room > 0);
            let size = if subject.pod.is_daemon() { rooms.min()? } else { largest_size(rooms, pods, *requested) };
            if size < *requested {
                sizes.push((resource, size));
            }
        }
        Some(sizes)
    }

    /// By node, how many pods an edit of the template would replace.
    fn running_replicas(&self) -> HashMap<&Str, usize> {
        let subject = &self.subject;
        let mut counts = HashMap::default();
        if !is_rolled_out(&subject.cluster, &subject.pod) {
            return counts;
        }
        let meta = &subject.pod.metadata;
        for (shared, pods) in subject.cluster.placed.replicas_in(&meta.namespace) {
            let has_same_controller = shared.owner.as_ref() == meta.controller();
            if shared.labels == meta.labels
                || (has_same_controller && pods.first().is_some_and(|pod| is_sibling(subject, pod)))
            {
                for pod in pods {
                    *counts.entry(&pod.node).or_default() += 1;
                }
            }
        }
        counts
    }
}

/// The largest size up to `most` of which that many pods fit in the rooms.
fn largest_size(rooms: impl Iterator<Item = i64>, pods: usize, most: i64) -> i64 {
    let rooms = rooms.k_largest(pods).collect_vec();
    let holds_all = |size: i64| rooms.iter().map(|room| room / size).fold(0, i64::saturating_add) >= pods as i64;
    largest_where(most, holds_all)
}

/// A request of a machine's nominal size misses only what the system keeps, and a trim is less than new machines.
fn rank_of(draft: &Draft, nodes_do: bool) -> Rank {
    let is_harmless = |edit: &Edit| match edit {
        // A lower limit on memory can kill the container.
        Edit::Requests { resource, cuts, .. } => !resource.is_bytes() || cuts.iter().all(|cut| cut.limit.is_none()),
        _ => false,
    };
    match depth(draft) {
        depth if depth > DEEP_CUT as f64 => Rank::LastResort,
        depth if depth <= SLIGHT_CUT && !nodes_do && draft.edits.iter().all(is_harmless) => Rank::MoveCheap,
        _ => draft.rank,
    }
}

/// By how much the draft divides the request that it cuts most.
fn depth(draft: &Draft) -> f64 {
    draft.edits.iter().map(depth_of).fold(1.0, f64::max)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_larger_size_holds_all_the_pods(rooms in prop::collection::vec(1..5000_i64, 0..20), pods in 1..40_usize) {
            let held = |size: i64| rooms.iter().map(|room| room / size).sum::<i64>() as usize;
            prop_assert_eq!(largest_size(rooms.iter().copied(), pods, 4000), (1..=4000).rev().find(|size| held(*size) >= pods).unwrap_or(0));
        }
    }
}

//! Lower requests as a remedy: for all of a workload's pods, or else for one.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Simulated,
    draft::{Draft, is_sibling},
    requests::{depth_of, lower},
    search::Search,
};
use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, Resource},
    diagnosis::suggestion::Rank,
    k8s::Str,
    limits::{ABSURD_CUT, DEEP_CUT, SLIGHT_CUT},
    scheduler::{Blocker, Reason, Shortage},
    simulation::{Edit, pinned_node, template_owner},
};

impl Search<'_, '_> {
    /// `nodes_do` if adding nodes places the pods as they are.
    pub fn lowering_requests(&self, nodes_do: bool) -> Option<Simulated> {
        let start = self.draft(Action::LowerRequests, Rank::GiveUp);
        let closest = || self.nodes(|row| row.hardest == self.cause);
        let on_empty = closest().filter(|node| {
            self.cause == Cause::RequestTooLarge && self.may_copy(node) && !self.subject.pod.is_daemon()
        });
        let for_one = on_empty.map(NodeInfo::template_node).chain(closest().cloned());
        let for_one = for_one.filter_map(|node| start.clone().completed(&self.subject, &node, true));
        let [with_own, alone] = [true, false].map(|counts_own| self.sizes_for_all(counts_own));
        let for_all = [(&with_own, 100), (&alone, 100), (&alone, 90)]
            .into_iter()
            .filter_map(|(sizes, percent)| self.cut_to(&start, sizes.as_ref()?, percent));
        let drafts =
            for_all.chain(for_one).filter(Draft::does_its_action).sorted_by(|a, b| depth(a).total_cmp(&depth(b)));
        let drafts = drafts.filter(|draft| !nodes_do || depth(draft) <= ABSURD_CUT as f64);
        let drafts = drafts.map(|draft| Draft { rank: rank_of(&draft, nodes_do), ..draft });
        let prove = |draft: &Draft| if nodes_do { self.prove(draft) } else { self.with_nodes_if_needed(draft) };
        let remedy = self.first_whole(drafts, prove)?;
        // A trim that needs new machines all the same saves nothing.
        Some(if remedy.new_nodes() > 0 { Simulated { rank: remedy.rank.max(Rank::GiveUp), ..remedy } } else { remedy })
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
        let own =
            if counts_own { Some(self.running_replicas()).filter(|own| !own.is_empty())? } else { HashMap::default() };
        let nodes: Vec<&NodeInfo> = match subject.pod.is_daemon() {
            true => subject.peers.iter().filter_map(|pod| subject.cluster.nodes.named(pinned_node(pod)?)).collect(),
            false => self
                .cx
                .results
                .unranked_nodes_where(|row| row.reasons.are_only(&[Reason::InsufficientResource]))
                .collect(),
        };
        let own_on = |node: &NodeInfo| own.get(&node.name).copied().unwrap_or(0);
        let pods = subject.peers.len() + nodes.iter().map(|node| own_on(node)).sum::<usize>();
        let mut sizes = Vec::new();
        for Shortage { resource, requested, .. } in self.cx.blockers.iter().filter_map(Blocker::shortage) {
            let room =
                |node: &&NodeInfo| node.free(resource).saturating_add(requested.saturating_mul(own_on(node) as i64));
            let rooms = nodes.iter().map(room).filter(|room| *room > 0);
            let size = if subject.pod.is_daemon() { rooms.min()? } else { largest_size(rooms, pods, *requested) };
            sizes.extend((size < *requested).then_some((resource, size)));
        }
        Some(sizes)
    }

    /// By node, how many pods an edit of the template would replace.
    fn running_replicas(&self) -> HashMap<&Str, usize> {
        let (subject, mut counts) = (&self.subject, HashMap::default());
        let (cluster, meta) = (&subject.cluster, &subject.pod.metadata);
        let owner = template_owner(cluster, &subject.pod);
        let is_rolled_out = owner.is_some_and(|owner| matches!(owner.kind.as_str(), "Deployment" | "StatefulSet"));
        let running =
            cluster.placed.replicas_in(&meta.namespace).take_while(|_| is_rolled_out).filter(|(shared, pods)| {
                shared.labels == meta.labels
                    || (shared.owner.as_ref() == meta.controller()
                        && pods.first().is_some_and(|pod| is_sibling(subject, pod)))
            });
        running.flat_map(|(_, pods)| pods).for_each(|pod| *counts.entry(&pod.node).or_default() += 1);
        counts
    }
}

/// The largest size up to `most` of which that many pods fit in the rooms.
fn largest_size(rooms: impl Iterator<Item = i64>, pods: usize, most: i64) -> i64 {
    let rooms = rooms.k_largest(pods).collect_vec();
    let holds_all = |size: i64| rooms.iter().map(|room| room / size).fold(0, i64::saturating_add) >= pods as i64;
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if holds_all(middle) { (middle, high) } else { (low, middle - 1) };
    }
    low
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

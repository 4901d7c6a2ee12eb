//! The smallest cut that brings a request down to what is available, for one pod and for all of a workload's.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Simulated,
    cures::{Draft, is_sibling},
    search::Search,
};
use crate::{
    api::{Action, Cause},
    cluster::{Cluster, NodeInfo, Resource, requests_of},
    diagnosis::suggestion::{Rank, edit_of_requests},
    k8s::{CPU_AND_MEMORY, Pod, PodSpec, Quantity, Str},
    scheduler::{Blocker, Reason, Shortage},
    simulation::{Cut, Edit, pinned_node, template_owner},
};

const MEBIBYTE: i64 = 1 << 20;
const GIBIBYTE: i64 = 1 << 30;
/// No container starts with less memory than this.
const LEAST_BYTES: i64 = 4 * MEBIBYTE;
/// A request that is divided by more than the first is a last resort, and by more than the second no advice at all
/// where nodes would do.
const DEEP_CUT: i64 = 4;
const ABSURD_CUT: i64 = 50;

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
        let drafts = for_all.chain(for_one).filter(Draft::lives_up).sorted_by(|a, b| depth(a).total_cmp(&depth(b)));
        let drafts = drafts.filter(|draft| !nodes_do || depth(draft) <= ABSURD_CUT as f64).map(|draft| Draft {
            rank: if depth(&draft) > DEEP_CUT as f64 { Rank::LastResort } else { draft.rank },
            ..draft
        });
        self.first_whole(drafts, |draft| if nodes_do { self.prove(draft) } else { self.with_nodes_if_needed(draft) })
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

/// By how much the draft divides the request that it cuts most.
fn depth(draft: &Draft) -> f64 {
    draft.edits.iter().map(depth_of).fold(1.0, f64::max)
}

pub fn depth_of(edit: &Edit) -> f64 {
    match edit {
        Edit::Requests { from, to, is_typo: false, .. } => *from as f64 / (*to).max(1) as f64,
        _ => 1.0,
    }
}

fn is_guaranteed(spec: &PodSpec) -> bool {
    let is_pod_level = !spec.resources.limits.is_empty();
    let mut all = spec
        .all_containers()
        .map(|container| &container.resources)
        .filter(|_| !is_pod_level)
        .chain(is_pod_level.then_some(&spec.resources));
    all.all(|each| {
        CPU_AND_MEMORY
            .iter()
            .all(|name| each.limits.contains_key(*name) && each.limits.get(*name) == each.requests.get(*name))
    })
}

/// The step in which a person would write an amount of this size.
pub fn step(resource: &Resource, amount: i64) -> i64 {
    let page = resource.name().strip_prefix("hugepages-").and_then(|size| size.parse::<Quantity>().ok());
    match page {
        Some(page) => page.units().max(1),
        None if resource.is_bytes() && amount >= 32 * GIBIBYTE => GIBIBYTE,
        None if resource.is_bytes() => MEBIBYTE,
        None => 1,
    }
}

/// Caps the largest containers first, so that small ones keep what they have.
pub fn lower(cluster: &Cluster, pod: &Pod, resource: &Resource, available: i64) -> Option<Edit> {
    let spec = &pod.spec;
    let effective = |spec: &PodSpec| requests_of(spec).get(resource);
    let budget = available.saturating_sub(resource.amount_in(&spec.overhead).unwrap_or(0));
    let step = step(resource, budget);
    if resource.is_pod_slots() || budget < step {
        return None;
    }

    // A pod-level request must cover its containers', so they are capped in either case.
    let bare = PodSpec {
        containers: spec.containers.clone(),
        init_containers: spec.init_containers.clone(),
        ..PodSpec::default()
    };
    let is_within = |cap: i64| {
        let mut capped = bare.clone();
        let requests = capped.all_containers_mut().filter_map(|each| each.resources.requests.get_mut(resource.name()));
        requests.for_each(|request| *request = resource.quantity(cap).min(*request));
        effective(&capped) <= budget
    };
    let (mut low, mut high) = (0, budget / step);
    if is_within(high * step) {
        low = high;
    }
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if is_within(middle * step) { (middle, high) } else { (low, middle - 1) };
    }
    let cap = low * step;
    if cap < if resource.is_bytes() { LEAST_BYTES } else { 1 } {
        return None;
    }

    let containers = spec.all_containers().map(|each| (Some(each.name.clone()), &each.resources, cap));
    let over = containers.chain([(None, &spec.resources, budget / step * step)]);
    let over: Vec<_> =
        over.filter(|(_, resources, cap)| resource.amount_in(&resources.requests) > Some(*cap)).collect();
    // Limits stay unless they must equal the request, keep the pod Guaranteed, or a LimitRange bounds their ratio to it.
    [resource.is_special() || is_guaranteed(spec), true].into_iter().find_map(|with_limits| {
        let cuts = over.iter().map(|(container, resources, cap)| {
            let request = resource.quantity(*cap);
            let limit = (with_limits && resources.limits.contains_key(resource.name())).then_some(request);
            Cut { container: container.clone(), request, limit }
        });
        let (edit, after) = edit_of_requests(pod, resource, cuts.collect(), false);
        cluster.check_resources(&after).is_ok().then_some(edit)
    })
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

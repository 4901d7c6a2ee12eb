//! The smallest cut that brings a request down to what is available, for one pod and for all of a workload's.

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
    k8s::{CPU_AND_MEMORY, Pod, PodSpec, Quantity},
    scheduler::{Blocker, Reason},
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
        let for_all = [(true, 100), (false, 100), (false, 90)]
            .into_iter()
            .filter_map(|(counts_own, percent)| self.cut_for_all(&start, counts_own, percent));
        let drafts = for_all.chain(for_one).filter(Draft::lives_up).sorted_by(|a, b| depth(a).total_cmp(&depth(b)));
        let drafts = drafts.filter(|draft| !nodes_do || depth(draft) <= ABSURD_CUT as f64).map(|draft| Draft {
            rank: if depth(&draft) > DEEP_CUT as f64 { Rank::LastResort } else { draft.rank },
            ..draft
        });
        self.first_whole(drafts, |draft| if nodes_do { self.prove(draft) } else { self.with_nodes_if_needed(draft) })
    }

    /// By arithmetic, for the simulation to judge. With `counts_own`, the running replicas shrink and make room too.
    fn cut_for_all(&self, start: &Draft, counts_own: bool, percent: i64) -> Option<Draft> {
        let (subject, mut draft) = (&self.subject, start.clone());
        let owner = template_owner(&subject.cluster, &subject.pod);
        if counts_own
            && (subject.pod.is_daemon()
                || owner.is_none_or(|owner| !matches!(owner.kind.as_str(), "Deployment" | "StatefulSet")))
        {
            return None;
        }
        let nodes: Vec<&NodeInfo> = match subject.pod.is_daemon() {
            true => subject.peers.iter().filter_map(|pod| subject.cluster.nodes.named(pinned_node(pod)?)).collect(),
            false => self
                .cx
                .results
                .unranked_nodes_where(|row| row.reasons.are_only(&[Reason::InsufficientResource]))
                .collect(),
        };
        let running = subject.cluster.placed.replicas_in(&subject.pod.metadata.namespace).filter(|_| counts_own);
        let running = running.filter(|(shared, pods)| {
            shared.labels == subject.pod.metadata.labels
                || (shared.owner.as_ref() == subject.pod.metadata.controller()
                    && pods.first().is_some_and(|pod| is_sibling(subject, pod)))
        });
        let own = running.flat_map(|(_, pods)| pods).map(|pod| &pod.node).counts();
        if counts_own && own.is_empty() {
            return None;
        }
        let own_on = |node: &NodeInfo| own.get(&node.name).map_or(0, |count| *count as i64);
        let pods = subject.peers.len() as i64 + nodes.iter().map(|node| own_on(node)).sum::<i64>();
        for shortage in self.cx.blockers.iter().filter_map(Blocker::shortage) {
            let (resource, requested) = (&shortage.resource, shortage.requested);
            let rooms =
                nodes.iter().map(|node| node.free(resource).saturating_add(own_on(node).saturating_mul(requested)));
            let size = match subject.pod.is_daemon() {
                true => rooms.filter(|room| *room > 0).min()?,
                false => {
                    largest_size(&rooms.filter(|room| *room > 0).counts().into_iter().collect_vec(), pods, requested)
                }
            };
            if size < requested {
                draft.edits.push(lower(
                    &subject.cluster,
                    &subject.edited(&draft.edits)?,
                    resource,
                    size / 100 * percent + size % 100 * percent / 100,
                )?);
            }
        }
        Some(draft)
    }
}

/// The largest size up to `most` of which that many pods fit. Each room comes with how many nodes have it.
fn largest_size(rooms: &[(i64, usize)], pods: i64, most: i64) -> i64 {
    let holds_all = |size: i64| {
        rooms.iter().fold(0_i64, |sum, (room, nodes)| sum.saturating_add((room / size).saturating_mul(*nodes as i64)))
            >= pods
    };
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
        fn no_larger_size_holds_all_the_pods(rooms in prop::collection::vec((1..5000_i64, 1..4_usize), 0..6), pods in 1..40_i64) {
            let held = |size: i64| rooms.iter().map(|(room, nodes)| room / size * *nodes as i64).sum::<i64>();
            prop_assert_eq!(largest_size(&rooms, pods, 4000), (1..=4000).rev().find(|size| held(*size) >= pods).unwrap_or(0));
        }
    }
}

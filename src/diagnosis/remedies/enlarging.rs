//! Larger nodes: new ones for a pod that no empty node holds, or the one that the pod is tied to, resized.

use std::{cell::LazyCell, sync::Arc};

use itertools::Itertools;

use super::{Simulated, requests, search::Search};
use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, Resource, Resources},
    diagnosis::suggestion::Rank,
    k8s::Pod,
    scheduler::{Blocker, Filters, Shortage},
    simulation::{Machine, Operation, Size, is_sound},
};

const GIBIBYTE: i64 = 1 << 30;
/// Each is a step of its own, and a diagnosis has room for few.
const MAX_RESIZED: usize = 12;
/// Where more pods than this wait, they need nodes of their own.
const MAX_COMPETITORS: usize = 16;

impl Search<'_, '_> {
    pub fn using_larger_nodes(&self) -> Option<Simulated> {
        let new = self
            .allows(Action::UseLargerNodes)
            .then(|| self.buying(Action::UseLargerNodes, &self.larger_machines()))?;
        new.or_else(|| self.prove(&self.draft(Action::UseLargerNodes, Rank::Spend).after(self.resizes())))
    }

    /// A machine that is the only one of its kind may not be had twice.
    pub fn enlarging_only_node(&self) -> Option<Simulated> {
        let is_only = self.cx.results.easier_than(Cause::UntoleratedTaint) == 1 && self.subject.peers.len() == 1;
        let resizes = is_only.then(|| self.resizes()).filter(|resizes| !resizes.is_empty())?;
        let remedy = self.prove(&self.draft(Action::UseLargerNodes, Rank::Spend).after(resizes))?;
        // It restarts the node's pods, which a new node does not.
        Some(Simulated { rank: remedy.rank.max(Rank::MoveDear), ..remedy })
    }

    /// The closest kinds of node, each with just enough of what it lacks even when empty.
    pub fn larger_machines(&self) -> Vec<Machine> {
        let enlarged = |machine: &Machine| {
            let blockers = self.cx.filters.blockers_on(&machine.template());
            let sizes =
                blockers.iter().map(|blocker| size(&machine.like, offered(blocker)?, 1)).collect::<Option<Vec<_>>>()?;
            (!sizes.is_empty()).then(|| Machine { sizes, like: Arc::clone(&machine.like) })
        };
        // A new node may run more DaemonSets than the ones that the cause goes by.
        let is_too_large = self.cause == Cause::RequestTooLarge
            || !self.machines().iter().any(|machine| self.cx.filters.fits(&machine.template()));
        let larger = self.machines().iter().filter(|_| is_too_large).filter_map(enlarged).collect_vec();
        let closest = larger.first().map(|machine| machine.like.node_type);
        let larger = larger.into_iter().filter(|machine| Some(machine.like.node_type) == closest);
        let competitors = LazyCell::new(|| self.competitors());
        larger.flat_map(|machine| [self.with_room_for(&competitors, &machine), Some(machine)]).flatten().collect()
    }

    /// The filters of some of the other pods that wait, each with how many they stand for.
    fn competitors(&self) -> Vec<(Filters<'_>, usize)> {
        let cluster = &self.subject.cluster;
        let of_kind = |(class, _)| {
            let pods = cluster.waiting.alike(class).filter(|pod| !self.subject.keys.contains(&pod.metadata.key()));
            let pods = pods.take(MAX_COMPETITORS).collect_vec();
            Some((Filters::pre_filter(cluster, pods.first()?), pods.len()))
        };
        cluster.waiting.groups().take(MAX_COMPETITORS).filter_map(of_kind).collect()
    }

    /// Other waiting pods may reach the new node first, and then one that is just large enough is too small.
    fn with_room_for(&self, competitors: &[(Filters<'_>, usize)], machine: &Machine) -> Option<Machine> {
        let (template, mut others) = (machine.template(), Resources::default());
        for (filters, pods) in competitors.iter().filter(|(filters, _)| filters.fits(&template)) {
            (0..*pods).for_each(|_| others.add(filters.requests()));
        }
        let known = |resource: &Resource| machine.sizes.iter().find(|size| size.resource == *resource);
        let shortages = self.cx.filters.requests().iter().map(|(resource, requested)| {
            let free = template.free(&resource).saturating_sub(others.get(&resource));
            Shortage { free, ..shortage_on(&template, resource, requested) }
        });
        let grown = |shortage: Shortage| {
            let size = size(&machine.like, &shortage, 1)?;
            Some(Size { reserve: known(&size.resource).map_or(size.reserve, |known| known.reserve), ..size })
        };
        let lacking = shortages.filter(|each| each.requested > each.free || known(&each.resource).is_some());
        let sizes = lacking.map(grown).collect::<Option<Vec<_>>>()?;
        sizes.iter().any(|size| size.neighbours > 0).then(|| Machine { sizes, like: Arc::clone(&machine.like) })
    }

    /// For each pod, the closest node on which it lacks only room.
    pub fn resizes(&self) -> Vec<Operation> {
        let cluster = &self.subject.cluster;
        let home_of = |pod: &Pod| {
            let filters = Filters::pre_filter(cluster, pod);
            let mut nodes = self
                .cx
                .results
                .nodes()
                .filter(|node| filters.narrowed_to().is_none_or(|names| names.contains(&node.name)));
            nodes.find_map(|node| {
                let is_possible = self.steps.spend(filters.cost()) && is_sound(node) && self.may_copy(node);
                let blockers =
                    is_possible.then(|| filters.blockers_on(node)).filter(|blockers| !blockers.is_empty())?;
                Some((node, blockers.iter().map(|blocker| offered(blocker).cloned()).collect::<Option<Vec<_>>>()?))
            })
        };
        let is_tied = |pod: &Pod| pod.is_daemon() || pod.spec.volumes.iter().any(|volume| volume.affects_scheduling());
        let (peers, each) = if is_tied(&self.subject.pod) { (MAX_RESIZED, 1) } else { (1, self.subject.peers.len()) };
        let homes = self
            .subject
            .peers
            .iter()
            .take(peers)
            .filter_map(|pod| home_of(pod))
            .sorted_by_key(|(node, _)| node.position())
            .collect_vec();
        let resize = |pods: &[(&NodeInfo, Vec<Shortage>)]| {
            let (node, count) = (pods.first()?.0, (pods.len() * each) as i64);
            let lacking = self
                .cx
                .filters
                .requests()
                .iter()
                .filter(|(resource, amount)| amount.saturating_mul(count) > node.free(resource));
            let sizes = lacking
                .map(|(resource, requested)| size(node, &shortage_on(node, resource, requested), count))
                .collect::<Option<_>>()?;
            Some(Operation::ResizeNode { node: Arc::new(node.clone()), sizes })
        };
        homes.chunk_by(|a, b| a.0.position() == b.0.position()).filter_map(resize).collect()
    }
}

/// A lack of something that the node does have.
fn offered(blocker: &Blocker) -> Option<&Shortage> {
    blocker.shortage().filter(|shortage| !shortage.is_not_offered())
}

fn shortage_on(node: &NodeInfo, resource: Resource, requested: i64) -> Shortage {
    Shortage {
        requested,
        free: node.free(&resource),
        room: node.room(&resource),
        allocatable: node.allocatable.get(&resource),
        resource,
    }
}

fn size(node: &NodeInfo, shortage: &Shortage, pods: i64) -> Option<Size> {
    let resource = &shortage.resource;
    let (requested, daemons) = (shortage.requested.checked_mul(pods)?, shortage.allocatable - shortage.room);
    let neighbours = shortage.room.saturating_sub(shortage.free);
    let needed = requested.checked_add(daemons)?.checked_add(neighbours)?;
    let step = if resource.is_bytes() && needed >= 8 * GIBIBYTE { GIBIBYTE } else { requests::step(resource, needed) };
    Some(Size {
        resource: resource.clone(),
        allocatable: needed.checked_add(step - 1)? / step * step,
        requested,
        daemons,
        neighbours,
        reserve: (resource.amount_in(&node.object.status.capacity).unwrap_or(0) - shortage.allocatable).max(0),
    })
}

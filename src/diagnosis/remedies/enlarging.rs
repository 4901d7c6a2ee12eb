//! Larger nodes: new ones for a pod that no empty node holds, or the one that the pod is tied to, resized.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Simulated,
    requests::{self, GIBIBYTE},
    search::Search,
};
use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, Resource, Resources},
    diagnosis::{suggestion::Rank, volume_places::holds_local_volume},
    k8s::Pod,
    limits::{COMPETITORS_FOR_A_LARGER_NODE, NODES_RESIZED, PODS_FOR_A_RESIZE},
    scheduler::{Blocker, Filters, Shortage},
    simulation::{FreshNodes, Machine, Operation, Size, is_sound},
};

impl Search<'_, '_> {
    pub fn using_larger_nodes(&self) -> Option<Simulated> {
        if !self.allows(Action::UseLargerNodes) {
            return None;
        }
        let new = self.buying(Action::UseLargerNodes, &self.larger_machines());
        new.or_else(|| self.prove(&self.draft(Action::UseLargerNodes, Rank::Spend).after(self.resizes())))
    }

    /// Where added nodes do only if someone labels them, the node that has the label may grow.
    pub fn instead_of_labelling(&self, adding_nodes: &Simulated) -> Option<Simulated> {
        let needs_label = |operation: &Operation| {
            let Operation::AddNodes { like, .. } = operation else { return false };
            !FreshNodes::labels_to_set(self.cx.cluster, like, &[&self.subject.pod.spec]).is_empty()
        };
        if !adding_nodes.operations.iter().any(needs_label) {
            return None;
        }
        // It restarts the node's pods, which a new node does not.
        self.prove(&self.draft(Action::UseLargerNodes, Rank::MoveCostly).after(self.resizes()))
    }

    /// The closest kinds of node, each with just enough of what it lacks even when empty.
    pub fn larger_machines(&self) -> Vec<Machine> {
        // A new node may run more DaemonSets than the ones that the cause goes by.
        if self.cause != Cause::RequestTooLarge && self.fits_a_new_node() {
            return Vec::new();
        }
        let enlarged = |machine: &Machine| {
            let blockers = self.cx.filters.blockers_on(&machine.template());
            let sizes =
                blockers.iter().map(|blocker| size(&machine.like, offered(blocker)?, 1)).collect::<Option<Vec<_>>>()?;
            (!sizes.is_empty()).then(|| Machine { sizes, like: Arc::clone(&machine.like) })
        };
        let mut larger = self.machines().iter().filter_map(enlarged).collect_vec();
        let Some(closest) = larger.first().map(|machine| machine.like.node_type) else { return Vec::new() };
        larger.retain(|machine| machine.like.node_type == closest);
        let competitors = self.filters_of_competitors();
        let mut machines = Vec::new();
        for machine in larger {
            machines.extend(self.with_room_for(&competitors, &machine));
            machines.push(machine);
        }
        machines
    }

    /// The filters of some of the other pods that wait, each with how many they stand for.
    fn filters_of_competitors(&self) -> Vec<(Filters<'_>, usize)> {
        let cluster = &self.subject.cluster;
        let of_kind = |(class, _)| {
            let pods = cluster.waiting.alike(class).filter(|pod| !self.subject.keys.contains(&pod.metadata.key()));
            let pods = pods.take(COMPETITORS_FOR_A_LARGER_NODE).collect_vec();
            Some((Filters::pre_filter(cluster, pods.first()?), pods.len()))
        };
        cluster.waiting.groups().take(COMPETITORS_FOR_A_LARGER_NODE).filter_map(of_kind).collect()
    }

    /// Other waiting pods may reach the new node first, and then one that is just large enough is too small.
    fn with_room_for(&self, competitors: &[(Filters<'_>, usize)], machine: &Machine) -> Option<Machine> {
        let template = machine.template();
        let mut others = Resources::default();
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
        let (pod, peers) = (&self.subject.pod, &self.subject.peers);
        let is_tied = pod.is_daemon() || pod.spec.volumes.iter().any(|volume| volume.affects_scheduling());
        let (placed_apart, pods_each) = if is_tied { (NODES_RESIZED, 1) } else { (1, peers.len()) };
        let nodes = peers.iter().take(placed_apart).filter_map(|peer| self.node_to_resize(peer));
        let counted = nodes.sorted_by_key(|node| node.position()).dedup_by_with_count(|a, b| a.name == b.name);
        if pods_each > PODS_FOR_A_RESIZE {
            return Vec::new();
        }
        counted.filter_map(|(times, node)| self.resize(node, (times * pods_each) as i64)).collect()
    }

    fn node_to_resize(&self, pod: &Pod) -> Option<&NodeInfo> {
        let filters = Filters::pre_filter(&self.subject.cluster, pod);
        let is_considered = |node: &&NodeInfo| filters.narrowed_to().is_none_or(|names| names.contains(&node.name));
        let lacks_only_room = |node: &NodeInfo| {
            let blockers = filters.blockers_on(node);
            !blockers.is_empty() && blockers.iter().all(|blocker| offered(blocker).is_some())
        };
        // A machine is mostly enlarged by replacing it, and the data on its disks goes with it.
        let may_go = |node: &NodeInfo| self.may_copy(node) && !holds_local_volume(self.cx.cluster, node);
        let mut nodes = self.cx.results.nodes().filter(is_considered).take_while(|_| self.steps.spend(filters.cost()));
        nodes.find(|node| is_sound(node) && lacks_only_room(node) && may_go(node))
    }

    fn resize(&self, node: &NodeInfo, pods: i64) -> Option<Operation> {
        let mut sizes = Vec::new();
        for (resource, requested) in self.cx.filters.requests().iter() {
            if requested.saturating_mul(pods) > node.free(&resource) {
                sizes.push(size(node, &shortage_on(node, resource, requested), pods)?);
            }
        }
        Some(Operation::ResizeNode { node: Arc::new(node.clone()), sizes })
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
    let requested = shortage.requested.checked_mul(pods)?;
    let daemons = shortage.allocatable - shortage.room;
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

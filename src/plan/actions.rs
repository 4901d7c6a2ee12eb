//! Choosing a plan's actions, and proving them together.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;

use super::forecast::Forecast;
use crate::{
    api::Action,
    cluster::{NodeInfo, WorkloadId},
    diagnosis::{PlanOptions, Proof},
    k8s::Pod,
    scheduler::Steps,
    simulation::{Failure, Fork, Machine, Operation, Provisioning, machines},
};

/// A few seconds for choosing nodes, after which the best choice so far stands, and ample for proving it.
const STEPS_TO_PROVISION: usize = 40_000_000;
const STEPS_TO_PROVE: usize = 2_000_000_000;

pub struct Actions {
    /// In the order to carry them out.
    pub list: Vec<(Action, Vec<Operation>)>,
    /// By workload: the fewest of its waiting pods that any order places.
    pub placed: BTreeMap<WorkloadId, usize>,
    /// The harm and the doubts that the actions add to the change's own.
    pub proof: Proof,
    /// In the likeliest order, and whether a drain still hangs in any.
    pub end: Fork,
    pub drain_hangs: bool,
    price: i64,
}

impl Actions {
    pub fn choose(forecast: &Forecast<'_>) -> Self {
        let helped = forecast
            .workloads
            .iter()
            .filter_map(|(workload, lacking)| Some((workload, lacking.reason.options.as_ref()?)))
            .collect_vec();
        let mut moved = BTreeSet::new();
        let mut best = Self::with(forecast, &helped, &moved);
        for (workload, _) in helped.iter().filter(|(_, options)| !options.moves.is_empty()) {
            moved.insert(*workload);
            match Self::with(forecast, &helped, &moved) {
                Some(cheaper) if best.as_ref().is_none_or(|best| cheaper.standing() < best.standing()) => {
                    best = Some(cheaper)
                }
                _ => drop(moved.remove(workload)),
            }
        }
        best.unwrap_or_else(|| Self::none(forecast))
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.list.iter().flat_map(|(_, operations)| operations)
    }

    /// Moves come first, so that their room goes to the pods that they are for. Corrections come last, so that their
    /// rollouts find the new nodes.
    fn with(
        forecast: &Forecast<'_>,
        helped: &[(&WorkloadId, &PlanOptions)],
        moved: &BTreeSet<&WorkloadId>,
    ) -> Option<Self> {
        let staying = || helped.iter().filter(|(workload, _)| !moved.contains(workload)).map(|(_, options)| *options);
        let moves = helped
            .iter()
            .filter(|(workload, _)| moved.contains(workload))
            .map(|(_, options)| (Action::FreeCapacity, options.moves.clone()));
        let resizes = merged_resizes(staying().flat_map(|options| &options.resizes));
        let before = moves.chain((!resizes.is_empty()).then_some((Action::UseLargerNodes, resizes))).collect_vec();
        let is_feasible = |(_, operations): &(Action, Vec<Operation>)| {
            Fork::new(&forecast.end.cluster).run(operations, &Steps::new(STEPS_TO_PROVISION)).is_ok()
        };
        let after = staying().filter_map(|options| options.correction.clone()).filter(is_feasible).collect_vec();

        let flat = |actions: &[(Action, Vec<Operation>)]| {
            actions.iter().flat_map(|(_, operations)| operations.clone()).collect_vec()
        };
        let is_wanted = |fork: &Fork, pod: &Pod| {
            let known = || forecast.workloads.get(&forecast.workload_of(fork, pod));
            forecast.counts(fork, pod)
                && known()
                    .is_none_or(|lacking| lacking.reason.options.as_ref().is_some_and(|options| options.may_add_nodes))
        };
        let steps = Steps::new(STEPS_TO_PROVISION);
        let nodes = Provisioning {
            trials: &forecast.trials,
            machines: &offered(forecast, staying().collect(), &flat(&after)),
            before: &flat(&before),
            after: &flat(&after),
            is_wanted: &is_wanted,
            steps: &steps,
            steps_to_save: &steps,
        };
        let (copies, larger): (Vec<_>, Vec<_>) = nodes
            .cheapest()
            .into_iter()
            .partition(|each| matches!(each, Operation::AddNodes { sizes, .. } if sizes.is_empty()));
        let purchases = [(Action::AddNode, copies), (Action::UseLargerNodes, larger)]
            .into_iter()
            .filter(|(_, nodes)| !nodes.is_empty());
        Self::proved(forecast, before.into_iter().chain(purchases).chain(after).collect()).ok()
    }

    fn proved(forecast: &Forecast<'_>, list: Vec<(Action, Vec<Operation>)>) -> Result<Self, Failure> {
        let mut actions = Self { list, ..Self::none(forecast) };
        if actions.list.is_empty() {
            return Ok(actions);
        }
        let (operations, steps) = (actions.operations().cloned().collect_vec(), Steps::new(STEPS_TO_PROVE));
        actions.placed =
            forecast.workloads.iter().map(|(workload, lacking)| (workload.clone(), lacking.pods)).collect();
        actions.price = operations.iter().map(price).fold(0, i64::saturating_add);
        actions.drain_hangs = false;
        let own_victims = forecast.end.victims();
        for (trial, outcome) in forecast.trials.run(&operations, &steps).enumerate() {
            let fork = outcome?;
            for workload in forecast.shortfalls(&fork).keys() {
                let gain = || (fork.history.gain_of(workload) - forecast.end.history.gain_of(workload)).max(0) as usize;
                actions.placed.entry(workload.clone()).and_modify(|placed| *placed = gain().min(*placed));
            }
            actions.proof.take_in_beyond(forecast.base, &fork, &forecast.end, &own_victims);
            actions.drain_hangs |= fork.blocked_evictions().next().is_some();
            if trial == 0 {
                actions.end = fork;
            }
        }
        actions.proof.doubt_operations(forecast.base, &operations, &[]);
        actions.proof.doubt_gangs(
            &actions.end.cluster,
            forecast.workloads.iter().filter(|(id, _)| actions.placed[id] > 0).map(|(_, each)| &each.example),
            &forecast.end.cluster,
        );
        Ok(actions)
    }

    fn none(forecast: &Forecast<'_>) -> Self {
        let (end, placed) =
            (forecast.end.clone(), forecast.workloads.keys().map(|workload| (workload.clone(), 0)).collect());
        let drain_hangs = end.blocked_evictions().next().is_some();
        Self { list: Vec::new(), placed, proof: Proof::default(), end, drain_hangs, price: 0 }
    }

    /// The least is the best.
    fn standing(&self) -> (bool, isize, i64) {
        (!self.proof.is_sound(), -(self.placed.values().sum::<usize>() as isize), self.price)
    }
}

/// A copy of each kind of node that the pods can tell apart, and larger ones for those that no copy could take.
fn offered(forecast: &Forecast<'_>, options: Vec<&PlanOptions>, corrections: &[Operation]) -> Vec<Machine> {
    let barred: BTreeSet<_> =
        options.iter().flat_map(|options| &options.not_to_copy).chain(&forecast.change.lost).collect();
    // Nodes of the kind that is being drained may be added, but not in a zone that is being emptied.
    let emptied = emptied_zones(forecast);
    let is_offered = |node: &crate::cluster::NodeInfo| {
        !barred.contains(&node.name)
            && !node.labels().get(crate::k8s::ZONE_LABEL).is_some_and(|zone| emptied.contains(zone))
    };
    let mut corrected = Fork::new(&forecast.end.cluster);
    corrected.run(corrections, &Steps::new(STEPS_TO_PROVISION)).ok();
    let waiting = &corrected.cluster.waiting;
    let pods = waiting.groups().flat_map(|(class, _)| waiting.alike(class).take(4)).map(|pod| &**pod);
    let pods = pods.chain(forecast.workloads.values().map(|lacking| &lacking.example)).collect_vec();
    let cluster = &forecast.end.cluster;
    let copies = machines(cluster, cluster.nodes.iter().map(|node| node.machine_type).enumerate(), is_offered, &pods);
    copies.into_iter().chain(options.iter().flat_map(|options| options.larger.clone())).collect()
}

/// The zones of which every node is drained or lost, if there are others.
fn emptied_zones<'a>(forecast: &Forecast<'a>) -> BTreeSet<&'a crate::k8s::Str> {
    let leaving: BTreeSet<_> = forecast.change.drained.iter().chain(&forecast.change.lost).collect();
    let zones = forecast
        .base
        .nodes
        .iter()
        .filter_map(|node| Some((node.labels().get(crate::k8s::ZONE_LABEL)?, leaving.contains(&node.name))));
    let zones = zones.into_group_map();
    // Draining a zone's only node is maintenance of that node.
    let emptied = zones
        .iter()
        .filter(|(_, nodes)| nodes.len() > 1 && nodes.iter().all(|is_leaving| *is_leaving))
        .map(|(zone, _)| *zone);
    emptied.filter(|_| zones.len() > 1).collect()
}

/// Two workloads that each need one node enlarged need it enlarged for both.
fn merged_resizes<'a>(resizes: impl Iterator<Item = &'a Operation>) -> Vec<Operation> {
    let mut merged: Vec<Operation> = Vec::new();
    for resize in resizes {
        let Operation::ResizeNode { node, sizes } = resize else { continue };
        let known = merged.iter_mut().find_map(|each| match each {
            Operation::ResizeNode { node: other, sizes } if other.name == node.name => Some(sizes),
            _ => None,
        });
        let Some(known) = known else {
            merged.push(resize.clone());
            continue;
        };
        for size in sizes {
            match known.iter_mut().find(|other| other.resource == size.resource) {
                Some(other) => {
                    other.allocatable = other.allocatable.saturating_add(size.requested);
                    other.requested = other.requested.saturating_add(size.requested);
                }
                None => known.push(size.clone()),
            }
        }
    }
    merged
}

fn price(operation: &Operation) -> i64 {
    let machine = |like: &Arc<NodeInfo>, sizes: &[_]| Machine { like: Arc::clone(like), sizes: sizes.to_vec() }.price();
    match operation {
        Operation::AddNodes { like, count, sizes } => machine(like, sizes).saturating_mul(*count as i64),
        Operation::ResizeNode { node, sizes } => machine(node, sizes) - machine(node, &[]),
        _ => 0,
    }
}

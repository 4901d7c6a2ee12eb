//! What actions are chosen for, and the nodes to add for it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Problem;
use crate::{
    cluster::{Cluster, NodeInfo, WorkloadId},
    diagnosis::{PlanOptions, Printer},
    k8s::{Pod, Str},
    limits::MAX_NEW_NODES,
    proof::{Effort, Provisioning, ReadyNow, Trial},
    scheduler::Steps,
    simulation::{Change, Fork, Machine, Operation, SIMULATED_NODE, Scenario, machines},
    text::Formatter,
};

/// A scenario that is to end without its problems.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub base: &'a Cluster,
    pub ready: &'a ReadyNow,
    pub scenario: &'a Scenario,
    /// Where it ends if nobody acts.
    pub unaided: &'a Fork,
    pub problems: &'a [Problem],
    /// Whether a waiting pod is one to be placed.
    pub counts: &'a dyn Fn(&Fork, &Pod) -> bool,
    /// For one choice of nodes.
    pub steps: usize,
}

impl Goal<'_> {
    /// Actions may be carried out before a drain, or after it has hung and put its first pods elsewhere.
    pub(super) fn scenarios(&self) -> Vec<Scenario> {
        let is_drain = |change: &Change| matches!(change, Change::Drain(_));
        let only_drains = !self.scenario.changes.is_empty() && self.scenario.changes.iter().all(is_drain);
        [self.scenario.clone()].into_iter().chain(only_drains.then(|| Scenario::after(self.unaided))).collect()
    }

    pub(super) fn effort(&self) -> Effort {
        let suspect = self.problems.iter().map(|problem| problem.impact.course).find(|course| *course != 0);
        Effort { suspect, ..Effort::PLAN }
    }

    pub(super) fn printer<'f>(&'f self, f: &'f Formatter<'f>) -> Printer<'f> {
        Printer { cluster: &self.unaided.cluster, f, pod: None, is_for_manifests: self.scenario.release().is_some() }
    }

    /// A pod that is recreated with a correction is still of the workload that it was.
    pub(super) fn workload_of(&self, fork: &Fork, pod: &Pod) -> WorkloadId {
        match self.base.waiting.get(&pod.metadata.key()) {
            Some(stored) => self.base.workload_id(stored),
            None => fork.cluster.workload_id(pod),
        }
    }

    /// The cheapest nodes to add between the other operations, and whether the search was cut short.
    pub(super) fn nodes_to_add(
        &self,
        scenarios: &[Scenario],
        options: &[&PlanOptions],
        before: &[Operation],
        after: &[Operation],
    ) -> (Vec<Operation>, bool) {
        let may_add_nodes = |problem: &Problem| problem.found.options.as_ref().is_some_and(|it| it.may_add_nodes);
        let served: BTreeMap<_, _> = self.problems.iter().map(|it| (&it.workload, may_add_nodes(it))).collect();
        let is_wanted = &|fork: &Fork, pod: &Pod| {
            (self.counts)(fork, pod) && served.get(&self.workload_of(fork, pod)).is_none_or(|is_served| *is_served)
        };
        let trial = Trial { scenarios, is_wanted, effort: self.effort() };
        let (steps, machines) = (&Steps::new(self.steps), &self.machines(options, after));
        let nodes = Provisioning { trial, machines, before, after, steps, steps_to_save: steps }.cheapest();
        let is_cut_short = steps.are_spent() || nodes.iter().map(Operation::new_nodes).sum::<usize>() >= MAX_NEW_NODES;
        (nodes, is_cut_short)
    }

    /// A copy of each kind of node that the pods can tell apart, and larger ones for those that no copy could take.
    fn machines(&self, options: &[&PlanOptions], corrections: &[Operation]) -> Vec<Machine> {
        let barred: BTreeSet<&Str> = options.iter().flat_map(|options| &options.not_to_copy).collect();
        let (lost, emptied) = (self.scenario.lost_nodes(), self.emptied_zones());
        let is_offered = |node: &NodeInfo| {
            let is_in_emptied_zone = node.zone().is_some_and(|zone| emptied.contains(zone));
            !barred.contains(&node.name) && !lost.contains(&node.name) && !is_in_emptied_zone
        };

        let mut corrected = Fork::new(&self.unaided.cluster);
        corrected.run(corrections, &Steps::new(self.steps)).ok();
        let waiting = &corrected.cluster.waiting;
        let pods = waiting.groups().flat_map(|(class, _)| waiting.alike(class).take(4));
        let failing = self.problems.iter().filter_map(|problem| Some(problem.unplaced()?.0));
        let pods = pods.chain(failing).map(|pod| &**pod).collect_vec();

        // A release may bring DaemonSets and nodes. An upgrade leaves no node that could be named.
        let cluster = if self.scenario.upgrade().is_some() { self.base } else { &self.unaided.cluster };
        let real = cluster.nodes.iter().enumerate().filter(|(_, node)| !node.name.starts_with(SIMULATED_NODE));
        let copies = machines(cluster, real.map(|(at, node)| (at, node.machine_type)), is_offered, &pods);
        let larger = options.iter().flat_map(|options| options.larger.clone());
        copies.into_iter().chain(larger.filter(|machine| cluster.nodes.named(&machine.like.name).is_some())).collect()
    }

    /// The zones of which every node is drained or lost, if there are others. No node is added there.
    fn emptied_zones(&self) -> BTreeSet<&Str> {
        let leaving: BTreeSet<_> = self.scenario.lost_nodes().iter().chain(self.scenario.drained_nodes()).collect();
        let zones = self.base.nodes.iter().filter_map(|node| Some((node.zone()?, node))).into_group_map();
        let is_emptied = |nodes: &[&NodeInfo]| match nodes {
            // Draining a zone's only node is maintenance of that node.
            [only] => self.scenario.lost_nodes().contains(&only.name),
            _ => nodes.iter().all(|node| leaving.contains(&node.name)),
        };
        zones.iter().filter(|(_, nodes)| zones.len() > 1 && is_emptied(nodes)).map(|(zone, _)| *zone).collect()
    }
}

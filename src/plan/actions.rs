//! Choosing the actions for a goal, and proving them together.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;

use super::{Goal, Problem, quotas};
use crate::{
    api::{Action, Remedy},
    cluster::{NodeInfo, Owner, WorkloadId},
    diagnosis::limit_on,
    k8s::Kind,
    limits::WORKLOADS_SEARCHED,
    proof::{Ending, Impact, Proof, Trial},
    scheduler::Steps,
    simulation::{Fork, Machine, Operation, Scenario},
    text::Formatter,
};

/// The proof gets this many times the steps of the search.
const STEPS_TO_PROVE: usize = 50;

type Step = (Action, Vec<Operation>);

pub struct Actions {
    /// In the order to carry them out.
    pub list: Vec<Step>,
    /// By workload: the fewest of its missing pods that any course places.
    pub placed: BTreeMap<WorkloadId, usize>,
    /// The workloads that fail all the same, in some course.
    pub still_failing: BTreeSet<Owner>,
    /// The harm and the doubts that the actions add to the change's own.
    pub proof: Proof,
    /// In the likeliest course, and whether a drain still hangs in any.
    pub end: Fork,
    pub drain_hangs: bool,
    /// Whether the search for nodes ran out of steps.
    pub is_cut_short: bool,
}

impl Actions {
    pub fn choose(goal: &Goal<'_>) -> Self {
        if let Some(free) = Self::by_rollout_alone(goal) {
            return free;
        }
        let mut chosen = BTreeMap::new();
        let mut best = Self::with(goal, &chosen);
        let alternatives = goal.problems.iter().filter_map(|it| Some((&it.workload, alternative_for(goal, it)?)));
        for (workload, alternative) in alternatives.take(WORKLOADS_SEARCHED) {
            chosen.insert(workload, alternative);
            let other = Self::with(goal, &chosen);
            if other.standing() < best.standing() {
                best = other;
            } else {
                chosen.remove(workload);
            }
        }
        best
    }

    /// No node is cheaper than that, so none is searched for.
    fn by_rollout_alone(goal: &Goal<'_>) -> Option<Self> {
        let [problem] = goal.problems else { return None };
        let step = alternative_for(goal, problem).filter(|(action, _)| *action == Action::ChangeRollout)?;
        Some(Self::proved(goal, vec![step])).filter(|actions| actions.proof.is_sound() && actions.mend(problem))
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.list.iter().flat_map(|(_, operations)| operations)
    }

    pub fn mend(&self, problem: &Problem) -> bool {
        let placed = self.placed.get(&problem.workload).copied().unwrap_or(0);
        !self.list.is_empty() && placed >= problem.missing && !self.still_failing.contains(problem.owner())
    }

    /// A limit that the new nodes would pass is raised first. What the actions do together is told with the last.
    pub fn remedies(&self, goal: &Goal<'_>, f: &Formatter<'_>) -> Vec<Remedy> {
        let (mut remedies, printer) = (self.limits_to_raise(goal, f), goal.printer(f));
        for (position, (action, operations)) in self.list.iter().enumerate() {
            let tells_all = position + 1 == self.list.len() || self.proof.does_harm();
            let proof = if tells_all { &self.proof } else { &Proof::default() };
            let places = (self.list.len() == 1).then(|| self.placed.values().sum::<usize>() as i64);
            remedies.push(Remedy { places, ..printer.remedy(*action, operations, proof, self.proof.is_sound()) });
        }
        remedies
    }

    /// The same as one remedy, for a list whose entries are alternatives.
    pub fn as_one_remedy(&self, goal: &Goal<'_>, f: &Formatter<'_>) -> Option<Remedy> {
        let (action, proof) = (self.list.last()?.0, &self.proof);
        let remedy = goal.printer(f).remedy(action, &flat(&self.list), proof, proof.is_sound());
        let limits = self.limits_to_raise(goal, f).into_iter().map(|limit| limit.description);
        Some(Remedy { description: limits.chain([remedy.description.clone()]).join(" "), ..remedy })
    }

    fn limits_to_raise(&self, goal: &Goal<'_>, f: &Formatter<'_>) -> Vec<Remedy> {
        let added = self.operations().filter_map(|each| match each {
            Operation::AddNodes { like, count, .. } => Some((&**like, *count)),
            _ => None,
        });
        limit_on(goal.base, &added.collect_vec()).iter().map(|advice| advice.to(f)).collect()
    }

    /// Moves come first, so that their room goes to the pods that they are for. Corrections come last, so that their
    /// rollouts find the new nodes. `chosen` are tried in place of nodes.
    fn with(goal: &Goal<'_>, chosen: &BTreeMap<&WorkloadId, Step>) -> Self {
        let others = goal.problems.iter().filter(|problem| !chosen.contains_key(&problem.workload)).collect_vec();
        let options = others.iter().filter_map(|problem| problem.found.options.as_ref()).collect_vec();
        if options.is_empty() && chosen.is_empty() {
            return Self::none(goal);
        }
        let mut before = Vec::from_iter(chosen.values().cloned());
        let resizes = options.iter().flat_map(|options| &options.resizes);
        before.push((Action::UseLargerNodes, merged_resizes(resizes)));
        let after = others.iter().filter_map(|problem| correction_for(goal, problem)).collect_vec();
        before.insert(0, (Action::RaiseQuota, quotas::raises(goal, &[flat(&before), flat(&after)].concat())));

        let mut scenarios = goal.scenarios();
        let buy = |scenarios: &[Scenario]| goal.nodes_to_add(scenarios, &options, &flat(&before), &flat(&after));
        let (mut nodes, mut is_cut_short) = buy(&scenarios);
        // Where an autoscaler does not suffice, the plan names every node, so that its limit can be raised for all.
        if !nodes.is_empty() && goal.unaided.and_side_forks().any(|fork| !fork.history.scale_ups.is_empty()) {
            scenarios.truncate(1);
            scenarios[0].start.autoscaler = None;
            (nodes, is_cut_short) = buy(&scenarios);
        }
        let is_copy = |each: &Operation| matches!(each, Operation::AddNodes { sizes, .. } if sizes.is_empty());
        let (copies, larger) = nodes.into_iter().partition(is_copy);
        let list = [before, vec![(Action::AddNode, copies), (Action::UseLargerNodes, larger)], after].concat();
        Self { is_cut_short, ..Self::proved_in(goal, &scenarios, list) }
    }

    /// There are no actions if these cannot be carried out, or help nobody.
    pub fn proved(goal: &Goal<'_>, list: Vec<Step>) -> Self {
        Self::proved_in(goal, &goal.scenarios(), list)
    }

    fn proved_in(goal: &Goal<'_>, scenarios: &[Scenario], mut list: Vec<Step>) -> Self {
        list.retain(|(_, operations)| !operations.is_empty());
        if list.is_empty() {
            return Self::none(goal);
        }
        let (operations, steps) = (flat(&list), Steps::new(goal.steps.saturating_mul(STEPS_TO_PROVE)));
        let mut actions = Self { list, still_failing: BTreeSet::new(), drain_hangs: false, ..Self::none(goal) };
        for problem in goal.problems {
            *actions.placed.entry(problem.workload.clone()).or_default() += problem.missing;
        }

        let (trial, mut is_first) = (Trial { scenarios, is_wanted: goal.counts, effort: goal.effort() }, true);
        let proof = Proof::of(&trial, Some(goal.unaided), &operations, &steps, |_, ending| {
            actions.count(goal, ending);
            if std::mem::take(&mut is_first) {
                actions.end = ending.fork.clone();
            }
            true
        });
        let helps =
            actions.placed.values().any(|placed| *placed > 0) || goal.problems.iter().any(|it| actions.mend(it));
        let Some(proof) = proof.ok().flatten().filter(|_| helps) else {
            return Self { is_cut_short: steps.are_spent(), ..Self::none(goal) };
        };
        actions.proof = proof;
        let helped = goal.problems.iter().filter(|problem| actions.placed[&problem.workload] > 0);
        let helped = helped.filter_map(|problem| Some(&**problem.unplaced()?.0));
        actions.proof.doubt_gangs(&actions.end.cluster, helped, &goal.unaided.cluster);
        actions
    }

    /// Takes in what one course leaves undone.
    fn count(&mut self, goal: &Goal<'_>, ending: &Ending) {
        let fork = &ending.fork;
        let failing = Impact::all(goal.ready, fork).into_iter().filter(Impact::fails);
        self.still_failing.extend(failing.map(|impact| impact.owner));
        self.drain_hangs |= !fork.blocked_evictions().is_empty();

        let unplaced = fork.and_side_forks().flat_map(Fork::unplaced);
        let left: BTreeSet<_> = unplaced.map(|unplaced| goal.workload_of(fork, unplaced.pod)).collect();
        for problem in goal.problems {
            let (workload, history) = (&problem.workload, &fork.history);
            let is_short = left.contains(workload)
                || (problem.unplaced().is_none() && self.still_failing.contains(problem.owner()));
            let gain = || (history.gain_of(workload) - goal.unaided.history.gain_of(workload)).max(0) as usize;
            let unsure = ending.unsure_pods(|pod| goal.workload_of(fork, pod) == *workload);
            if (is_short || unsure > 0)
                && let Some(placed) = self.placed.get_mut(workload)
            {
                *placed = gain().saturating_sub(unsure).min(*placed);
            }
        }
    }

    fn none(goal: &Goal<'_>) -> Self {
        Self {
            list: Vec::new(),
            placed: goal.problems.iter().map(|problem| (problem.workload.clone(), 0)).collect(),
            still_failing: goal.problems.iter().map(|problem| problem.owner().clone()).collect(),
            proof: Proof::default(),
            end: goal.unaided.clone(),
            drain_hangs: !goal.unaided.blocked_evictions().is_empty(),
            is_cut_short: false,
        }
    }

    /// The least is the best. At one price, a quota is rather left as it is.
    fn standing(&self) -> (bool, isize, i64, usize) {
        let placed: usize = self.placed.values().sum();
        let price = self.operations().map(price).fold(0, i64::saturating_add);
        let raises = self.operations().filter(|each| matches!(each, Operation::RaiseQuota { .. })).count();
        (!self.proof.is_sound(), -(placed as isize), price, raises)
    }
}

/// What costs no node: moving other pods, or letting a rollout stop an old pod first.
fn alternative_for(goal: &Goal<'_>, problem: &Problem) -> Option<Step> {
    let options = problem.found.options.as_ref();
    if options.is_some_and(|options| options.correction.is_some()) {
        return None;
    }
    let (owner, cluster) = (problem.owner(), &goal.unaided.cluster);
    let deployment = cluster.workload(owner).filter(|_| owner.known_kind() == Some(Kind::Deployment));
    let is_rolling = problem.impact.hangs() || options.is_some_and(|options| options.is_blocked_by_own_rollout);
    if is_rolling && deployment.is_some_and(|deployment| deployment.pods_allowed_to_leave() == 0) {
        return Some((Action::ChangeRollout, vec![Operation::AllowUnavailable { deployment: owner.clone(), pods: 1 }]));
    }
    options.filter(|options| !options.moves.is_empty()).map(|options| (Action::FreeCapacity, options.moves.clone()))
}

fn correction_for(goal: &Goal<'_>, problem: &Problem) -> Option<Step> {
    let (action, mut operations) = problem.found.options.as_ref()?.correction.clone()?;
    operations.retain(|operation| operation.is_possible_in(goal.base));
    Fork::new(problem.unplaced()?.1).run(&operations, &Steps::new(goal.steps)).ok()?;
    // A custom resource of a release is edited itself, and not the ReplicaSet that it would make.
    for operation in operations.iter_mut().filter(|_| goal.scenario.release().is_some()) {
        if let (Operation::EditTemplate { owner, .. }, None) = (operation, problem.owner().known_kind()) {
            owner.clone_from(problem.owner());
        }
    }
    Some((action, operations))
}

fn flat(list: &[Step]) -> Vec<Operation> {
    list.iter().flat_map(|(_, operations)| operations.clone()).collect()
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

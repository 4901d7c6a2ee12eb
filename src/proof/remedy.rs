//! What a list of operations comes to in every course, and what the simulation cannot vouch for.

use std::{ops::ControlFlow, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;

use super::{Certainty, Ending, Trial};
use crate::{
    cluster::{Cluster, Field, Owner, PodInfo, WorkloadId},
    k8s::{Key, Kind, Pod, PodSpec},
    scheduler::Steps,
    simulation::{
        Departure, Displaced, Edit, Fork, Impossible, Operation, Successor, Victim, successor_of, template_owner,
    },
};

/// How many of the displaced pods are kept, to be named.
const DISPLACED_KEPT: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// How many pods it is for, and the fewest of them that any course places. `None` if the simulation did not end.
    pub waiting: usize,
    pub places: Option<usize>,
    pub victims: Vec<Victim>,
    pub broken_budgets: Vec<Key>,
    pub doubts: Vec<Doubt>,
    /// The workloads whose rollout hangs afterwards.
    pub unfinished: Vec<Owner>,
    /// In the likeliest course: who is restarted, and how many pods of other workloads take some of the new room.
    pub displaced: Vec<Displaced>,
    pub others_placed: usize,
    /// The workload's own pods whose room the pod gets, when a rollout stops them.
    pub stopped_first: Vec<Arc<PodInfo>>,
    pub certainty: Certainty,
}

/// Why a remedy that worked in the simulation may not work in the cluster.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    BudgetsUnread,
    /// How it replaces its running pods is unknown.
    StrategyUnknown(Owner),
    /// The template does not have the value, so something sets it at admission and will again.
    SetAgain,
    /// It is paused, or has a partition.
    HeldBack(Owner),
    /// The scheduler does not notice at once that a pod whose anti-affinity kept this one out has gone.
    SlowRetry,
    /// Its work so far is lost, or podfit cannot tell that it would be made again.
    NotReplaced(Arc<PodInfo>),
    /// The command would wait in vain for an evicted pod's replacement.
    Stalls,
    GangUnknown,
    /// The scheduler may as well preempt other pods, which may not find room again.
    VictimsUnknown,
    /// Other pods may take the room of this one, which replaces a pod that ran.
    RoomUnsure(Arc<Pod>),
    TooLarge,
    /// So many kinds of pod wait that it was simulated without them.
    OthersLeftOut,
}

/// The harm that a change does by itself, and that its remedy is not to blame for.
#[derive(Default)]
struct HarmAnyway<'a> {
    victims: Vec<Victim>,
    displaced: HashSet<&'a WorkloadId>,
    broken_budgets: HashSet<&'a Key>,
    unfinished: Vec<&'a Owner>,
}

impl Proof {
    /// `unaided` is where the trial's changes end without the operations. `count` sees each ending, and notes what it
    /// places. If it returns `false`, the operations are no use and there is no proof.
    pub fn of(
        trial: &Trial<'_>,
        unaided: Option<&Fork>,
        operations: &[Operation],
        steps: &Steps,
        mut count: impl FnMut(&mut Self, &Ending) -> bool,
    ) -> Result<Option<Self>, Impossible> {
        let Some(cluster) = trial.scenarios.first().map(|scenario| &scenario.start.cluster) else { return Ok(None) };
        let anyway = unaided.map_or_else(HarmAnyway::default, |fork| HarmAnyway {
            victims: fork.victims(),
            displaced: fork.history.displaced.iter().map(|gone| &*gone.workload).collect(),
            broken_budgets: fork.history.broken_budgets.iter().collect(),
            unfinished: unfinished_rollouts(fork).collect(),
        });
        let (mut proof, mut is_useful) = (Self::default(), true);
        let certainty = trial.run(operations, steps, |ending| {
            is_useful = count(&mut proof, &ending);
            proof.take_in(cluster, &ending.fork, &anyway);
            let at_risk = ending.unsure.iter().find(|unsure| !(trial.is_wanted)(&ending.fork, &unsure.pod));
            at_risk.into_iter().for_each(|unsure| proof.doubt_room_for(&unsure.pod));
            if is_useful { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        proof.certainty = certainty;
        // A release has templates of its own.
        proof.doubt_operations(unaided.map_or(cluster, |fork| &fork.cluster), operations);
        Ok(is_useful.then_some(proof))
    }

    /// For a plan: none of a gang is bound until its minimum has a place. `helped` are pods that wait `before`.
    pub fn doubt_gangs<'a>(&mut self, after: &Cluster, helped: impl Iterator<Item = &'a Pod>, before: &Cluster) {
        for gang in helped.filter_map(|pod| before.gang_of(pod)) {
            let placed = gang.waiting.iter().filter(|pod| !after.waiting.contains_key(&pod.metadata.key())).count();
            if gang.needed().is_none_or(|needed| placed < needed) {
                self.doubt(Doubt::GangUnknown);
            }
        }
    }

    /// Whether the workload's new pods must be made again once its old ones have gone.
    pub fn needs_retry(&self) -> bool {
        self.doubts.contains(&Doubt::SlowRetry) && !self.stopped_first.is_empty()
    }

    /// Adds the harm done in one course.
    fn take_in(&mut self, cluster: &Cluster, fork: &Fork, anyway: &HarmAnyway<'_>) {
        let history = &fork.history;
        let is_worse = |victim: &Victim| {
            !anyway.victims.iter().any(|own| own.workload == victim.workload && own.short_by >= victim.short_by)
        };
        if self.victims.is_empty() {
            self.victims = fork.victims().into_iter().filter(is_worse).collect();
        }
        let displaced = || history.displaced.iter().filter(|gone| !anyway.displaced.contains(&*gone.workload));
        if self.displaced.is_empty() {
            self.displaced = displaced().take(DISPLACED_KEPT).cloned().collect();
        }
        let broken = history.broken_budgets.iter().filter(|budget| !anyway.broken_budgets.contains(budget));
        self.broken_budgets = self.broken_budgets.iter().chain(broken).unique().cloned().collect();
        let hanging = unfinished_rollouts(fork).filter(|owner| !anyway.unfinished.contains(owner));
        self.unfinished = self.unfinished.iter().chain(hanging).unique().cloned().collect();
        let doubts = displaced().unique_by(|gone| &gone.workload).filter_map(|gone| doubt_about(cluster, gone));
        doubts.chain(history.has_stalled.then_some(Doubt::Stalls)).for_each(|doubt| self.doubt(doubt));
    }

    fn doubt_room_for(&mut self, pod: &Arc<Pod>) {
        if !self.doubts.iter().any(|doubt| matches!(doubt, Doubt::RoomUnsure(_))) {
            self.doubts.push(Doubt::RoomUnsure(Arc::clone(pod)));
        }
    }

    fn doubt_operations(&mut self, cluster: &Cluster, operations: &[Operation]) {
        for operation in operations {
            let Operation::EditTemplate { owner, edits, .. } = operation else { continue };
            let Some(workload) = cluster.workload(owner) else { continue };
            if workload.template().is_some_and(|template| !suits_template(&template.spec, edits)) {
                self.doubt(Doubt::SetAgain);
            }
            if workload.spec.paused || workload.spec.update_strategy.rolling_update.partition > 0 {
                self.doubt(Doubt::HeldBack(owner.clone()));
            }
        }
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        if !self.doubts.contains(&doubt) {
            self.doubts.push(doubt);
        }
    }

    pub fn does_harm(&self) -> bool {
        !self.victims.is_empty()
            || !self.broken_budgets.is_empty()
            || self.doubts.iter().any(|doubt| matches!(doubt, Doubt::NotReplaced(_) | Doubt::Stalls))
    }

    /// Whether it may be marked verified.
    pub fn is_sound(&self) -> bool {
        !self.does_harm() && self.doubts.is_empty()
    }

    pub fn is_partial(&self) -> bool {
        self.places.is_some_and(|places| places < self.waiting) || !self.unfinished.is_empty()
    }

    /// It places all the pods, and harms nobody.
    pub fn is_whole(&self) -> bool {
        !self.is_partial() && !self.does_harm()
    }
}

/// A ReplicaSet has no rollout: its old pods stay by design.
fn unfinished_rollouts(fork: &Fork) -> impl Iterator<Item = &Owner> {
    let rolling = fork.moved_workloads().filter(|owner| owner.known_kind() != Some(Kind::ReplicaSet));
    rolling.filter(|owner| fork.progress(owner).is_some_and(|progress| progress.outdated > 0))
}

fn doubt_about(cluster: &Cluster, gone: &Displaced) -> Option<Doubt> {
    let shared = &gone.pod.shared;
    match (gone.departure, successor_of(cluster, shared), &*gone.workload) {
        _ if shared.spec.is_placeholder() => None,
        (Departure::Lost, ..) => None,
        (_, Successor::Retry | Successor::Unknown, _) => Some(Doubt::NotReplaced(Arc::clone(&gone.pod))),
        (Departure::Preempted, ..) if has_equal_neighbour(cluster, &gone.pod) => Some(Doubt::VictimsUnknown),
        (Departure::Evicted | Departure::Preempted, ..) => {
            cluster.coverage.lack(Kind::PodDisruptionBudget, &shared.namespace).map(|_| Doubt::BudgetsUnread)
        }
        (_, _, WorkloadId::Owned(top)) => {
            let owner = template_owner(cluster, &gone.pod.to_pod()).unwrap_or_else(|| top.clone());
            (!cluster.coverage.knows(Field::WorkloadSpec) || cluster.workload(&owner).is_none())
                .then_some(Doubt::StrategyUnknown(owner))
        }
        _ => None,
    }
}

/// The scheduler spares pods by priority and then by age. Between equals its choice is chance.
fn has_equal_neighbour(cluster: &Cluster, victim: &PodInfo) -> bool {
    let standing = |pod: &PodInfo| (pod.shared.spec.priority(), pod.started);
    let mut neighbours = cluster.nodes.named(&victim.node).into_iter().flat_map(|node| node.pods.iter());
    neighbours.any(|other| other.shared != victim.shared && standing(other) == standing(victim))
}

/// A template that asks for less already had its request raised at admission.
pub fn suits_template(template: &PodSpec, edits: &[Edit]) -> bool {
    let is_lower_already = |edit: &Edit| {
        let Edit::Requests { resource, cuts, .. } = edit else { return false };
        cuts.iter().any(|cut| {
            let container = template.all_containers().find(|each| Some(&each.name) == cut.container.as_ref());
            container
                .and_then(|each| each.resources.requests.get(resource.name()))
                .is_some_and(|asked| *asked <= cut.request)
        })
    };
    let mut spec = template.clone();
    !edits.iter().any(is_lower_already) && edits.iter().all(|edit| edit.apply(&mut spec))
}

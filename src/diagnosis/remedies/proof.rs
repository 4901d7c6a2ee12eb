//! What a list of operations comes to in every order, and what the simulation cannot vouch for.

use std::sync::Arc;

use itertools::Itertools;

use super::subject::Subject;
use crate::{
    cluster::{Cluster, Field, Owner, PodInfo, WorkloadId},
    diagnosis::suggestion::Veto,
    k8s::{Key, Kind, Pod, PodSpec},
    scheduler::{Filters, Steps},
    simulation::{
        Departure, Displaced, Edit, Failure, Fork, Operation, Successor, Trials, Victim, successor_of, template_owner,
    },
};

/// How many of the displaced pods are kept, to be named.
const DISPLACED_KEPT: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// How many pods it is for, and the fewest of them that any order places. `None` if the simulation did not end.
    pub waiting: usize,
    pub places: Option<usize>,
    pub victims: Vec<Victim>,
    pub broken_budgets: Vec<Key>,
    pub doubts: Vec<Doubt>,
    /// The workloads whose rollout hangs afterwards.
    pub unfinished: Vec<Owner>,
    /// In the likeliest order: who is restarted, and how many pods of other workloads take some of the new room.
    pub displaced: Vec<Displaced>,
    pub others_placed: usize,
    /// The workload's own pods whose room the pod gets, when a rollout stops them.
    pub stopped_first: Vec<Arc<PodInfo>>,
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
    TooLarge,
    /// So many kinds of pod wait that it was simulated without them.
    OthersLeftOut,
}

impl Proof {
    /// `None` if the operations cannot be carried out, place nothing, or disturb a pod that must be left alone.
    pub fn of(
        subject: &Subject,
        trials: &Trials,
        operations: &[Operation],
        vetoes: &[&Veto],
        steps: &Steps,
    ) -> Option<Self> {
        let cluster = &subject.cluster;
        let mut proof = Self { waiting: subject.peers.len(), ..Self::default() };
        let gang = cluster.gang_of(&subject.pod).map(|gang| (gang.needed(), gang.waiting.len()));
        for outcome in trials.run(operations, steps) {
            let fork = match outcome {
                Ok(fork) => fork,
                Err(Failure::OutOfSteps) => return Some(Self { places: None, doubts: vec![Doubt::TooLarge], ..proof }),
                Err(_) => return None,
            };
            let is_spared = |gone: &Displaced| {
                let is_forced = matches!(gone.departure, Departure::Evicted | Departure::Preempted);
                (is_forced && !gone.pod.may_be_disturbed()) || vetoes.contains(&&Veto::Disturb(gone.pod.key()))
            };
            let left = fork
                .cluster
                .waiting
                .within(&subject.pod.metadata.namespace)
                .filter(|pod| subject.wants(&fork.cluster, pod))
                .count();
            // None of a gang is bound until its minimum has a place.
            let is_gang_short = matches!(gang, Some((Some(needed), members)) if members.saturating_sub(left) < needed);
            let places = places(subject, &fork, left);
            if places == 0 || is_gang_short || fork.history.displaced.iter().any(is_spared) {
                return None;
            }
            if proof.places.is_none() {
                let others = fork.history.placed.iter().filter(|(workload, _)| **workload != subject.workload);
                proof.others_placed =
                    others.map(|(workload, _)| fork.history.gain_of(workload).max(0) as usize).sum::<usize>();
                proof.others_placed =
                    proof.others_placed.saturating_sub(places - fork.history.placed_of(&subject.workload).min(places));
                proof.stopped_first = stopped_first(subject, &fork, operations);
            }
            proof.places = Some(proof.places.map_or(places, |fewest| fewest.min(places)));
            proof.take_in(cluster, &fork);
        }
        proof.doubt_operations(cluster, operations, vetoes);
        proof.doubts.extend(matches!(gang, Some((None, _))).then_some(Doubt::GangUnknown));
        Some(proof)
    }

    /// For a plan: adds the harm in one order that its actions do beyond `forecast`, where nobody acts.
    pub fn take_in_beyond(&mut self, cluster: &Cluster, fork: &Fork, forecast: &Fork, own_victims: &[Victim]) {
        let is_worse = |victim: &Victim| {
            !own_victims.iter().any(|own| own.workload == victim.workload && own.short_by >= victim.short_by)
        };
        if self.victims.is_empty() {
            self.victims = fork.victims().into_iter().filter(is_worse).collect();
        }
        let broken =
            fork.history.broken_budgets.iter().filter(|budget| !forecast.history.broken_budgets.contains(*budget));
        self.broken_budgets = self.broken_budgets.iter().chain(broken).unique().cloned().collect();
        let anyway: foldhash::HashSet<_> = forecast.history.displaced.iter().map(|gone| &gone.workload).collect();
        let by_actions = fork.history.displaced.iter().filter(|gone| !anyway.contains(&gone.workload));
        let doubts = by_actions.unique_by(|gone| &gone.workload).filter_map(|gone| doubt_about(cluster, gone));
        doubts.chain(fork.history.has_stalled.then_some(Doubt::Stalls)).for_each(|doubt| self.doubt(doubt));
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

    /// Adds the harm done in one order.
    fn take_in(&mut self, cluster: &Cluster, fork: &Fork) {
        let history = &fork.history;
        if self.victims.is_empty() {
            self.victims = fork.victims();
        }
        if self.displaced.is_empty() {
            self.displaced = history.displaced.iter().take(DISPLACED_KEPT).cloned().collect();
        }
        self.broken_budgets = self.broken_budgets.iter().chain(&history.broken_budgets).unique().cloned().collect();
        let hanging =
            fork.moved_workloads().filter(|owner| fork.progress(owner).is_some_and(|progress| progress.outdated > 0));
        self.unfinished = self.unfinished.iter().chain(hanging).unique().cloned().collect();
        let doubts =
            history.displaced.iter().unique_by(|gone| &gone.workload).filter_map(|gone| doubt_about(cluster, gone));
        doubts.chain(history.has_stalled.then_some(Doubt::Stalls)).for_each(|doubt| self.doubt(doubt));
    }

    pub fn doubt_operations(&mut self, cluster: &Cluster, operations: &[Operation], vetoes: &[&Veto]) {
        for operation in operations {
            let (Operation::EditTemplate { edits, .. } | Operation::Recreate { edits, .. }) = operation else {
                continue;
            };
            let is_set_again = |edit: &Edit| matches!(edit, Edit::Requests { resource, .. } if vetoes.contains(&&Veto::SetAgain(resource.clone())));
            if edits.iter().any(is_set_again) {
                self.doubt(Doubt::SetAgain);
            }
            let Operation::EditTemplate { owner, .. } = operation else { continue };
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

/// `left` of the pods and their successors still wait.
fn places(subject: &Subject, fork: &Fork, left: usize) -> usize {
    let peers = subject.peers.len();
    // A rollout's surge pod is placed, though the workload ends with no more pods than it had.
    let progress = template_owner(&subject.cluster, &subject.pod).and_then(|owner| fork.progress(&owner));
    if left == 0 && progress.is_some_and(|progress| progress.is_complete()) {
        return peers;
    }
    let by_name = subject.keys.iter().filter(|key| fork.cluster.placed.get(key).is_some()).count();
    let gain = fork.history.gain_of(&subject.workload).max(0) as usize;
    // A pod that only takes a sibling's place is no gain.
    let has_lost_own = fork.history.displaced.iter().any(|gone| gone.workload == subject.workload);
    (if has_lost_own { gain } else { by_name.max(gain) }).min(peers)
}

fn doubt_about(cluster: &Cluster, gone: &Displaced) -> Option<Doubt> {
    let shared = &gone.pod.shared;
    match (gone.departure, successor_of(cluster, shared), &gone.workload) {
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

/// Steps replay one pod and no controller. If that pod has no room as things stand, these must be deleted for it.
fn stopped_first(subject: &Subject, fork: &Fork, operations: &[Operation]) -> Vec<Arc<PodInfo>> {
    let is_own = |gone: &&Displaced| gone.workload == subject.workload && gone.departure == Departure::Replaced;
    let by_node = fork.history.displaced.iter().filter(is_own).take(DISPLACED_KEPT).map(|gone| &gone.pod);
    let by_node =
        by_node.filter(|pod| subject.cluster.placed.get(&pod.key()).is_some()).into_group_map_by(|pod| &pod.node);
    let edits = operations.iter().find_map(|operation| match operation {
        Operation::EditTemplate { example, edits, .. } if *example == subject.pod => Some(edits.as_slice()),
        _ => None,
    });
    let pod = subject.edited(edits.unwrap_or_default());
    let Some(pod) = pod.filter(|_| !by_node.is_empty() && !operations.iter().any(Operation::changes_machines)) else {
        return Vec::new();
    };
    let (cluster, filters) = (&subject.cluster, Filters::pre_filter(&subject.cluster, &pod));
    if cluster.nodes.iter().any(|node| filters.fits(node)) {
        return Vec::new();
    }
    let prefixes = by_node
        .into_iter()
        .sorted_by_key(|(node, _)| *node)
        .flat_map(|(node, pods)| (1..=pods.len()).map(move |count| (node, pods[..count].to_vec())));
    let is_enough = |(node, pods): &(&crate::k8s::Str, Vec<&Arc<PodInfo>>)| {
        cluster
            .nodes
            .named(node)
            .is_some_and(|node| filters.fits(&node.without(|other| pods.iter().any(|pod| pod.key() == other.key()))))
    };
    prefixes.into_iter().find(is_enough).map(|(_, pods)| pods.into_iter().cloned().collect()).unwrap_or_default()
}

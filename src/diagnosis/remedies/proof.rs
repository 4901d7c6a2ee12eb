//! The proof of a remedy for one workload: how many of its pods it places, in the course that places fewest.

use std::sync::Arc;

use itertools::Itertools;

use super::subject::Subject;
use crate::{
    cluster::PodInfo,
    diagnosis::suggestion::Veto,
    k8s::Pod,
    proof::{Doubt, Effort, Ending, Proof, Trial},
    scheduler::{Filters, Steps},
    simulation::{Departure, Displaced, Edit, Fork, Impossible, Operation, Scenario, template_owner},
};

/// How many of the workload's stopped pods are tried, for the one whose room its new pod takes.
const STOPPED_PODS_TRIED: usize = 64;

/// `None` if the operations cannot be carried out, place nothing, or disturb a pod that must be left alone.
pub fn prove(
    subject: &Subject,
    scenario: &Scenario,
    operations: &[Operation],
    vetoes: &[&Veto],
    steps: &Steps,
) -> Option<Proof> {
    let is_wanted = &|fork: &Fork, pod: &Pod| subject.wants(&fork.cluster, pod);
    let trial = Trial { scenarios: std::slice::from_ref(scenario), is_wanted, effort: Effort::REMEDY };
    let gang = subject.cluster.gang_of(&subject.pod).map(|gang| (gang.needed(), gang.waiting.len()));
    let is_spared = |gone: &Displaced| {
        (gone.departure.is_disruption() && !gone.pod.may_be_disturbed())
            || vetoes.contains(&&Veto::Disturb(gone.pod.key()))
    };
    let count = |proof: &mut Proof, ending: &Ending| {
        let fork = &ending.fork;
        let unsure = ending.unsure_pods(|pod| is_wanted(&ending.fork, pod));
        let waiting = fork.cluster.waiting.within(&subject.pod.metadata.namespace);
        let left = waiting.filter(|pod| is_wanted(fork, pod)).count();
        // None of a gang is bound until its minimum has a place.
        let is_gang_short =
            matches!(gang, Some((Some(needed), members)) if members.saturating_sub(left + unsure) < needed);
        let placed = places(subject, fork, left);
        if proof.places.is_none() {
            proof.others_placed = others_placed(subject, fork, placed);
            proof.stopped_first = stopped_first(subject, fork, operations);
        }
        let sure = placed.saturating_sub(unsure);
        proof.places = Some(proof.places.map_or(sure, |fewest| fewest.min(sure)));
        sure > 0 && !is_gang_short && !fork.history.displaced.iter().any(is_spared)
    };

    let mut proof = match Proof::of(&trial, None, operations, steps, count) {
        Err(Impossible::OutOfSteps) => Proof { doubts: vec![Doubt::TooLarge], ..Proof::default() },
        proof => proof.ok()??,
    };
    proof.waiting = subject.peers.len();
    let is_set_again = |edit: &Edit| match edit {
        Edit::Requests { resource, .. } => vetoes.contains(&&Veto::SetAgain(resource.clone())),
        _ => false,
    };
    if operations.iter().flat_map(Operation::edits).any(is_set_again) {
        proof.doubt(Doubt::SetAgain);
    }
    if matches!(gang, Some((None, _))) {
        proof.doubt(Doubt::GangUnknown);
    }
    Some(proof)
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
    let has_lost_own = fork.history.displaced.iter().any(|gone| *gone.workload == subject.workload);
    (if has_lost_own { gain } else { by_name.max(gain) }).min(peers)
}

/// How many pods of other workloads take some of the new room. Members of the subject's gang count as its own.
fn others_placed(subject: &Subject, fork: &Fork, places: usize) -> usize {
    let others = fork.history.placed.keys().filter(|workload| **workload != subject.workload);
    let gained: usize = others.map(|workload| fork.history.gain_of(workload).max(0) as usize).sum();
    gained.saturating_sub(places.saturating_sub(fork.history.placed_of(&subject.workload)))
}

/// Steps replay one pod and no controller. If that pod has no room as things stand, these must be deleted for it.
fn stopped_first(subject: &Subject, fork: &Fork, operations: &[Operation]) -> Vec<Arc<PodInfo>> {
    let is_own = |gone: &&Displaced| *gone.workload == subject.workload && gone.departure == Departure::Replaced;
    let by_node = fork.history.displaced.iter().filter(is_own).take(STOPPED_PODS_TRIED).map(|gone| &gone.pod);
    let by_node =
        by_node.filter(|pod| subject.cluster.placed.get(&pod.key()).is_some()).into_group_map_by(|pod| &pod.node);
    let edits = operations.iter().find_map(|operation| match operation {
        Operation::EditTemplate { example, edits, .. } if *example == subject.pod => Some(edits.as_slice()),
        _ => None,
    });
    if by_node.is_empty() || operations.iter().any(Operation::changes_machines) {
        return Vec::new();
    }
    let Some(pod) = subject.edited(edits.unwrap_or_default()) else { return Vec::new() };
    let cluster = &subject.cluster;
    let filters = Filters::pre_filter(&subject.cluster, &pod);
    if cluster.nodes.iter().any(|node| filters.fits(node)) {
        return Vec::new();
    }
    for (name, pods) in by_node.into_iter().sorted_by_key(|(name, _)| *name) {
        let Some(node) = cluster.nodes.named(name) else { continue };
        let mut stopped = Vec::new();
        for pod in pods {
            stopped.push(Arc::clone(pod));
            if filters.fits(&node.without(|other| stopped.iter().any(|pod| pod.key() == other.key()))) {
                return stopped;
            }
        }
    }
    Vec::new()
}

//! Pods that lose their node, and the pods that take their place.

use std::{mem, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    Departure, Displaced, Fork, NotReplaced, Operator, claims, is_counted,
    new_pods::{has_replica_sets, unique_name},
    owner_of_placed, template_owner,
    templates::next_like,
};
use crate::{
    cluster::{Cluster, Owner, PodInfo, SharedPodInfo},
    k8s::{Key, Kind, OnDisruption, Pod, Quantity, Str, Workload},
    limits::PODS_IN_A_WAVE,
};

/// A kubelet may take this long past a grace period to report that the pod has gone.
const SLOW_TERMINATION: SignedDuration = SignedDuration::from_mins(1);

/// What follows a pod that is taken away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    /// A new pod under a new name, at once.
    Replica,
    /// The same name, once the old pod is gone.
    SameName,
    /// A Job's next try, which starts from the beginning.
    Retry,
    /// Its owner is of a kind that podfit does not read. Most make the pod again.
    Unknown,
    /// It has no owner, or a Job that has no try left.
    None,
}

pub fn successor_of(cluster: &Cluster, pod: &SharedPodInfo) -> Successor {
    let Some(reference) = &pod.owner else { return Successor::None };
    let owner = Owner::of_reference(&pod.namespace, reference);
    match owner.known_kind() {
        _ if owner.kind == "ReplicationController" => Successor::Replica,
        Some(Kind::Deployment | Kind::ReplicaSet) => Successor::Replica,
        Some(Kind::StatefulSet | Kind::DaemonSet) => Successor::SameName,
        Some(Kind::Job) if cluster.workload(&owner).is_some_and(|job| fails_after(job, 1)) => Successor::None,
        Some(Kind::Job | Kind::CronJob) => Successor::Retry,
        Some(Kind::Node) => Successor::None,
        _ => Successor::Unknown,
    }
}

fn fails_after(job: &Workload, disruptions: usize) -> bool {
    match job.on_disruption() {
        OnDisruption::Ignore => false,
        OnDisruption::Count => disruptions > job.tries_left(),
        OnDisruption::FailJob => disruptions > 0,
    }
}

fn job_of<'a>(cluster: &'a Cluster, pod: &SharedPodInfo) -> Option<&'a Workload> {
    let owner = Owner::of_reference(&pod.namespace, pod.owner.as_ref()?);
    cluster.workload(&owner).filter(|_| owner.known_kind() == Some(Kind::Job))
}

impl Fork {
    /// The pods that are terminating, and not overdue, go when the fork next settles.
    pub fn let_terminating_pods_go(&mut self) {
        let cluster = &self.cluster;
        let is_on_time = |pod: &&Arc<PodInfo>| {
            pod.deletion_timestamp.is_some_and(|due| cluster.now.duration_since(due) <= SLOW_TERMINATION)
        };
        let leaving = cluster.placed.unsettled().filter(is_on_time).filter(|pod| !self.is_on_silent_node(pod));
        self.under_way.leaving = leaving.cloned().collect();
    }

    pub(super) fn delete_pod_of(&mut self, owner: &Owner, name: &Str) {
        let named = self.cluster.placed.get(&Key::new(&owner.key.namespace, name)).cloned();
        if let Some(pod) = named.or_else(|| self.a_placed_pod_of(owner)) {
            self.terminate(&pod, Departure::Evicted);
        }
    }

    /// The pod keeps its room until [`Self::finish_terminations`]. On a silent node it keeps it for good.
    pub(super) fn terminate(&mut self, pod: &Arc<PodInfo>, departure: Departure) {
        self.displace(pod, departure, true);
        let (successor, is_silent) = (successor_of(&self.cluster, &pod.shared), self.is_on_silent_node(pod));
        if is_silent {
            // A quota stops counting a pod once its grace period is over.
            self.cluster.update_quotas(&pod.shared.namespace, &pod.shared.spec, Quantity::minus);
        } else {
            self.under_way.terminating.push(Arc::clone(pod));
        }

        let awaits_termination = self.awaits_termination(pod);
        if departure.is_disruption() {
            if pod.shared.owner.is_none() {
                self.note_not_replaced(pod, NotReplaced::NoOwner);
            } else if is_silent && awaits_termination {
                // What an unknown owner does about a silent node is a doubt, and no failure.
                if successor != Successor::Unknown || Operator::of(&self.cluster, &pod.shared).is_some() {
                    self.note_not_replaced(pod, NotReplaced::NeverGoes);
                }
            } else if self.count_against_job(pod) {
                self.note_not_replaced(pod, NotReplaced::JobFails);
            }
        }
        if departure.is_disruption() && !awaits_termination {
            self.order_successor(pod);
        }
    }

    /// Returns whether any pod went.
    pub(super) fn finish_terminations(&mut self) -> bool {
        let mut has_freed = false;
        for pod in mem::take(&mut self.under_way.leaving) {
            has_freed = true;
            self.remove_at_once(&pod.key());
            self.wake_controller(&pod.to_pod());
        }
        for pod in mem::take(&mut self.under_way.terminating) {
            if self.course.delays() {
                self.under_way.terminating.push(pod);
                continue;
            }
            has_freed = true;
            self.remove_at_once(&pod.key());
            if self.awaits_termination(&pod) {
                self.order_successor(&pod);
            }
        }
        has_freed
    }

    /// For a pod that is terminating on a silent node.
    pub(super) fn force_delete(&mut self, pod: &Arc<PodInfo>) {
        self.cluster.remove(Kind::Pod, &pod.key());
        if self.awaits_termination(pod) {
            self.order_successor(pod);
        }
    }

    /// Frees all that a placed pod holds. Nothing takes its place.
    pub fn remove_at_once(&mut self, key: &Key) {
        let Some(pod) = self.cluster.placed.get(key).cloned() else { return };
        self.cluster.update_quotas(&key.namespace, &pod.shared.spec, Quantity::minus);
        self.cluster.remove(Kind::Pod, key);
        if !pod.shared.spec.resource_claims.is_empty() {
            claims::release_devices(&mut self.cluster, key);
        }
        self.queue.note_room(self.cluster.nodes.named(&pod.node));
    }

    /// Returns whether any pod was created.
    pub(super) fn create_successors(&mut self) -> bool {
        let next_wave = self.under_way.later.split_off(self.under_way.later.len().saturating_sub(PODS_IN_A_WAVE));
        next_wave.iter().for_each(|pod| self.follow(&pod.to_pod()));
        let mut has_created = !next_wave.is_empty();
        for (pod, refusal) in mem::take(&mut self.under_way.successors) {
            // A pod that was refused is tried in every round, or the last one might not know why it waits.
            if refusal.is_none() && self.course.delays() {
                self.under_way.successors.push((pod, None));
                continue;
            }
            match self.create(Pod::clone(&pod), &[]) {
                Ok(()) => has_created = true,
                Err(refusal) => self.under_way.successors.push((pod, Some(refusal))),
            }
        }
        has_created
    }

    /// Deletes a pod that has no node, and lets its owner make it again.
    pub(super) fn replace_waiting(&mut self, key: &Key) {
        if let Some(pod) = self.delete_waiting(key) {
            self.follow(&pod);
        }
    }

    pub fn is_still_there(&self, pod: &PodInfo) -> bool {
        self.cluster.placed.get(&pod.key()).is_some_and(|now| now.node == pod.node && now.deletion_timestamp.is_none())
    }

    pub(super) fn is_on_silent_node(&self, pod: &PodInfo) -> bool {
        self.cluster.nodes.named(&pod.node).is_some_and(|node| node.is_silent())
    }

    /// The pod stops serving.
    pub(super) fn displace(&mut self, pod: &Arc<PodInfo>, departure: Departure, is_deleted: bool) {
        let pod = Arc::clone(self.cluster.placed.get(&pod.key()).unwrap_or(pod));
        let broken = self.budgets.count(&self.cluster, &pod, -1);
        if matches!(departure, Departure::Replaced | Departure::Preempted) {
            self.history.broken_budgets.extend(broken);
        }
        let (workload, owner) = (self.cluster.workload_id_of_placed(&pod.shared), owner_of_placed(&self.cluster, &pod));
        let gone = Displaced { pod: Arc::clone(&pod), workload: self.history.intern(workload), departure };
        if pod.is_ready && is_counted(&self.cluster, &pod) {
            self.history.count_down(owner, &gone);
        } else if departure.is_disruption() && self.is_failing_by_itself(&pod) {
            *self.history.unready_gone.entry(owner).or_default() += 1;
        }
        self.history.displaced.push_back(gone);
        let deletion_timestamp = is_deleted.then_some(Timestamp::UNIX_EPOCH);
        self.cluster.place(Arc::new(PodInfo { deletion_timestamp, is_ready: false, ..PodInfo::clone(&pod) }));
    }

    pub(super) fn note_not_replaced(&mut self, pod: &Arc<PodInfo>, why: NotReplaced) {
        if is_counted(&self.cluster, pod) {
            let owner = owner_of_placed(&self.cluster, pod);
            self.history.not_replaced.entry(owner).or_insert((Arc::clone(pod), why));
        }
    }

    fn awaits_termination(&self, pod: &PodInfo) -> bool {
        match job_of(&self.cluster, &pod.shared) {
            Some(job) => job.awaits_termination(),
            None => !matches!(successor_of(&self.cluster, &pod.shared), Successor::Replica | Successor::Retry),
        }
    }

    /// Returns whether that fails the pod's Job.
    fn count_against_job(&mut self, pod: &PodInfo) -> bool {
        let Some(job) = job_of(&self.cluster, &pod.shared) else { return false };
        let failures = self.history.job_failures.entry(job.metadata.key()).or_default();
        *failures += 1;
        fails_after(job, *failures)
    }

    fn order_successor(&mut self, pod: &Arc<PodInfo>) {
        let is_made_again = match job_of(&self.cluster, &pod.shared) {
            Some(job) => !fails_after(job, self.history.job_failures.get(&job.metadata.key()).copied().unwrap_or(0)),
            None => successor_of(&self.cluster, &pod.shared) != Successor::None,
        };
        if is_made_again && self.under_way.successors.len() >= PODS_IN_A_WAVE {
            self.under_way.later.push(Arc::clone(pod));
        } else if is_made_again {
            self.follow(&pod.to_pod());
        }
    }

    /// Leaves the pod's replacement to its controller if that is simulated, and else orders one from its template.
    fn follow(&mut self, gone: &Pod) {
        self.wake_controller(gone);
        let mut owners = template_owner(&self.cluster, gone).into_iter().chain([super::owner_of(&self.cluster, gone)]);
        let Some(owner) = owners.find(|owner| self.controllers.contains_key(owner)) else {
            let pod = self.successor(gone);
            return self.under_way.successors.push((Arc::new(pod), None));
        };
        if self.keeps_its_revision(&owner, gone) {
            // At once, or the controller would fill the gap from its later template.
            let pod = self.successor(gone);
            // If admission refuses it, a Deployment's rollout goes on without it.
            if let Err(refusal) = self.create(pod.clone(), &[])
                && !has_replica_sets(&owner)
            {
                self.under_way.successors.push((Arc::new(pod), Some(refusal)));
            }
        }
    }

    fn successor(&mut self, gone: &Pod) -> Pod {
        let mut pod = next_like(&self.cluster, gone);
        if let Some(owner) = gone.metadata.controller().filter(|owner| owner.kind != "StatefulSet") {
            pod.metadata.name = unique_name(&owner.name, self.next_serial());
        }
        pod
    }
}

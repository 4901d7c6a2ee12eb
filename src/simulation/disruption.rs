//! Pods that lose their node: evictions, drains and outages, and the pods that take their place.

use std::{mem, sync::Arc};

use jiff::Timestamp;

use super::{
    Departure, Displaced, EvictionBlocked, Fork, claims,
    controllers::template_owner,
    new_pods::{recreated, unique_name},
};
use crate::{
    cluster::{Cluster, PodInfo, SharedPodInfo},
    k8s::{Condition, Key, Kind, Pod, Quantity, Str, Taint},
};

const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";

/// What follows a pod that is taken away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    /// A new pod under a new name, at once.
    Replica,
    /// The same name, once the old pod is gone.
    Namesake,
    /// A Job's next try, which starts from the beginning.
    Retry,
    /// Its owner is of a kind that podfit does not read. Most make the pod again.
    Unknown,
    /// It has no owner, or a Job that has no try left.
    None,
}

pub fn successor_of(cluster: &Cluster, pod: &SharedPodInfo) -> Successor {
    let owners = cluster.owners(&pod.namespace, &pod.labels, pod.owner.as_ref());
    let Some(owner) = owners.first() else { return Successor::None };
    match owner.known_kind() {
        _ if owner.kind == "ReplicationController" => Successor::Replica,
        Some(Kind::Deployment | Kind::ReplicaSet) => Successor::Replica,
        Some(Kind::StatefulSet | Kind::DaemonSet) => Successor::Namesake,
        Some(Kind::Job) if cluster.workload(owner).is_some_and(|job| job.tries_left() == 0) => Successor::None,
        Some(Kind::Job | Kind::CronJob) => Successor::Retry,
        Some(Kind::Node) => Successor::None,
        _ => Successor::Unknown,
    }
}

impl Fork {
    /// Starts `kubectl drain --ignore-daemonsets --delete-emptydir-data --force`. It goes on whenever the fork settles.
    pub fn drain(&mut self, nodes: &[Str]) {
        for name in nodes {
            self.set_cordon(name, true);
            let pods = self.cluster.nodes.named(name).into_iter().flat_map(|node| node.pods.iter());
            let leaving = pods.filter(|pod| !pod.shared.is_daemon && pod.deletion_timestamp.is_none());
            self.disruptions.draining.extend(leaving.cloned());
        }
        if self.order.takes_last() {
            self.disruptions.draining.reverse();
        }
    }

    /// The pods on which a drain hangs.
    pub fn blocked_evictions(&self) -> impl Iterator<Item = (&Arc<PodInfo>, EvictionBlocked)> {
        let staying = self.disruptions.draining.iter();
        staying.filter_map(|pod| Some((pod, self.budgets.check_eviction(&self.cluster, pod).err()?)))
    }

    /// Once the fork has settled: the replacements and bare pods that admission refuses.
    pub fn refused(&self) -> impl Iterator<Item = &Pod> {
        self.disruptions.successors.iter()
    }

    /// The nodes go silent. Their pods are marked for deletion, which no kubelet ever confirms.
    pub fn lose(&mut self, nodes: &[Str]) {
        let taints = ["NoSchedule", "NoExecute"]
            .map(|effect| Taint { effect: effect.into(), ..Taint::no_schedule(UNREACHABLE_TAINT) });
        for name in nodes {
            self.change_node(name, |node| {
                node.spec.taints.retain(|taint| taint.key != UNREACHABLE_TAINT);
                node.spec.taints.extend(taints.clone());
                node.status.conditions =
                    vec![Condition { r#type: "Ready".into(), status: "Unknown".into(), ..Condition::default() }];
            });
        }
        for name in nodes {
            let pods = self.cluster.nodes.named(name).map(|node| node.pods.clone()).unwrap_or_default();
            for pod in pods.iter().filter(|pod| !pod.shared.is_daemon && pod.deletion_timestamp.is_none()) {
                let mut tolerations =
                    pod.shared.spec.tolerations.iter().filter(|each| each.covers(&taints[1])).peekable();
                let stays_bound =
                    tolerations.peek().is_some() && tolerations.all(|each| each.toleration_seconds.is_none());
                self.displace(pod, Departure::Lost, !stays_bound);
                // A quota stops counting a pod once its grace period is over.
                if !stays_bound {
                    self.cluster.update_quotas(&pod.shared.namespace, &pod.shared.spec, Quantity::minus);
                    self.order_successor(pod, &[Successor::Replica, Successor::Retry]);
                }
            }
        }
    }

    pub fn may_evict(&self, pod: &PodInfo) -> bool {
        self.budgets.check_eviction(&self.cluster, pod).is_ok()
    }

    pub(super) fn evict(&mut self, pod: &Arc<PodInfo>) -> Result<(), EvictionBlocked> {
        self.budgets.check_eviction(&self.cluster, pod)?;
        self.terminate(pod, Departure::Evicted);
        Ok(())
    }

    /// The pod keeps its room until [`Self::finish_terminations`].
    pub(super) fn terminate(&mut self, pod: &Arc<PodInfo>, departure: Departure) {
        self.displace(pod, departure, true);
        self.disruptions.terminating.push(Arc::clone(pod));
        self.order_successor(pod, &[Successor::Replica]);
    }

    /// Returns whether any pod went.
    pub(super) fn finish_terminations(&mut self) -> bool {
        let gone = mem::take(&mut self.disruptions.terminating);
        for pod in &gone {
            self.remove_at_once(&pod.key());
            self.order_successor(pod, &[Successor::Namesake, Successor::Retry, Successor::Unknown]);
        }
        !gone.is_empty()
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

    /// Returns whether any pod was evicted.
    pub(super) fn evict_drained(&mut self) -> bool {
        let mut draining = mem::take(&mut self.disruptions.draining);
        let before = draining.len();
        draining.retain(|pod| self.is_still_there(pod) && self.evict(pod).is_err());
        self.disruptions.draining = draining;
        self.disruptions.draining.len() < before
    }

    /// Returns whether any pod was created.
    pub(super) fn create_successors(&mut self) -> bool {
        let due = mem::take(&mut self.disruptions.successors);
        let before = due.len();
        for pod in due {
            if self.create(pod.clone(), &[]).is_err() {
                self.disruptions.successors.push(pod);
            }
        }
        self.disruptions.successors.len() < before
    }

    /// It is created when admission allows.
    pub(super) fn order_pod(&mut self, pod: Pod) {
        self.disruptions.successors.push(pod);
    }

    /// Deletes a pod that has no node, and lets its owner make it again.
    pub(super) fn replace_waiting(&mut self, key: &Key) {
        if let Some(pod) = self.delete_waiting(key) {
            self.follow(pod);
        }
    }

    pub(super) fn is_still_there(&self, pod: &PodInfo) -> bool {
        self.cluster.placed.get(&pod.key()).is_some_and(|now| now.node == pod.node && now.deletion_timestamp.is_none())
    }

    fn displace(&mut self, pod: &Arc<PodInfo>, departure: Departure, is_deleted: bool) {
        let broken = self.budgets.count(&self.cluster, pod, -1);
        if matches!(departure, Departure::Replaced | Departure::Preempted) {
            self.history.broken_budgets.extend(broken);
        }
        let workload = self.cluster.workload_id(&pod.to_pod());
        self.history.displaced.push_back(Displaced { pod: Arc::clone(pod), workload, departure });
        let deletion_timestamp = is_deleted.then_some(Timestamp::UNIX_EPOCH);
        self.cluster.place(Arc::new(PodInfo { deletion_timestamp, is_ready: false, ..PodInfo::clone(pod) }));
    }

    fn order_successor(&mut self, pod: &PodInfo, due: &[Successor]) {
        if due.contains(&successor_of(&self.cluster, &pod.shared)) {
            self.follow(pod.to_pod());
        }
    }

    /// Leaves the pod's replacement to its controller if that is simulated, and else makes one like it.
    fn follow(&mut self, gone: Pod) {
        self.wake_controller(&gone);
        if template_owner(&self.cluster, &gone).is_some_and(|owner| self.controllers.contains_key(&owner)) {
            return;
        }
        let mut pod = recreated(&gone);
        let owner = gone.metadata.controller();
        if owner.is_some_and(|owner| owner.kind != "StatefulSet") {
            pod.metadata.name = unique_name(owner.map_or("", |owner| &owner.name), self.next_serial());
        }
        self.order_pod(pod);
    }
}

//! The pods that a remedy is for, and how an edit reaches them.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    cluster::{Cluster, EquivalenceClass, GangRef, WorkloadId},
    k8s::{Key, Kind, Object, Pod},
    simulation::{Edit, Operation, template_owner},
};

pub struct Subject {
    /// With the pods of manifests admitted, as they would be before the scheduler saw them.
    pub cluster: Cluster,
    pub pod: Arc<Pod>,
    pub workload: WorkloadId,
    /// The workload's waiting pods that are like this one, itself first.
    pub peers: Vec<Arc<Pod>>,
    pub keys: BTreeSet<Key>,
    gang: Option<GangRef>,
}

impl Subject {
    /// `None` for a pod that is not in the cluster, such as one that admission refuses.
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let stored = cluster.waiting.get(&pod.metadata.key())?;
        let workload = cluster.workload_id(stored);
        let is_peer = |other: &&Arc<Pod>| {
            other.metadata.controller() == stored.metadata.controller() || cluster.workload_id(other) == workload
        };
        let others = cluster
            .waiting
            .alike(EquivalenceClass::of(stored))
            .filter(|other| other.metadata.name != stored.metadata.name)
            .filter(is_peer);
        let mut peers: Vec<_> = [stored].into_iter().chain(others).cloned().collect();
        let mut cluster = cluster.clone();
        for peer in peers.iter_mut().filter(|peer| peer.is_hypothetical()) {
            let mut admitted = Pod::clone(peer);
            admitted.spec.scheduling_gates.clear();
            cluster.admit(&mut admitted).ok()?;
            cluster.apply(Object::Pod(Box::new(admitted.clone())));
            *peer = Arc::new(admitted);
        }
        Some(Self {
            pod: Arc::clone(&peers[0]),
            workload: cluster.workload_id(&peers[0]),
            keys: peers.iter().map(|peer| peer.metadata.key()).collect(),
            gang: GangRef::of(pod),
            peers,
            cluster,
        })
    }

    /// Whether a pod that waits in a fork is one of the peers, one that follows them, or one that they cannot go without.
    pub fn wants(&self, fork: &Cluster, pod: &Pod) -> bool {
        let key = pod.metadata.key();
        key.namespace == self.pod.metadata.namespace
            && (self.keys.contains(&key)
                || (!self.cluster.waiting.contains_key(&key) && fork.workload_id(pod) == self.workload)
                || (self.gang.is_some() && GangRef::of(pod) == self.gang))
    }

    /// The pod as it would be recreated. `None` if an edit finds nothing to change, or the API server would refuse it.
    pub fn edited(&self, edits: &[Edit]) -> Option<Pod> {
        let mut pod = Pod::clone(&self.pod);
        let applies = edits.iter().all(|edit| edit.apply(&mut pod.spec));
        (applies && (edits.is_empty() || self.cluster.admit(&mut pod).is_ok())).then_some(pod)
    }

    pub fn editing(&self, edits: &[Edit]) -> Vec<Operation> {
        match edits {
            [] => Vec::new(),
            // Gates are the one thing here that can change on a live pod.
            [Edit::LiftGates] => vec![Operation::LiftGates(self.peers.clone())],
            _ => editing(&self.cluster, &self.pod, &self.peers, edits),
        }
    }
}

/// Whether an edit of the pod's template replaces the replicas that run.
pub fn is_rolled_out(cluster: &Cluster, pod: &Pod) -> bool {
    template_owner(cluster, pod).is_some_and(|owner| matches!(owner.kind.as_str(), "Deployment" | "StatefulSet"))
}

/// Makes the edits where the spec of `example` comes from. `waiting` are the pods that must be replaced for it.
pub fn editing(cluster: &Cluster, example: &Arc<Pod>, waiting: &[Arc<Pod>], edits: &[Edit]) -> Vec<Operation> {
    let Some(owner) = template_owner(cluster, example) else {
        return vec![Operation::Recreate { pods: waiting.to_vec(), edits: edits.to_vec() }];
    };
    let edit = |owner| Operation::EditTemplate { owner, example: Arc::clone(example), edits: edits.to_vec() };
    // These controllers leave a stuck pod as it is when their template changes.
    let keeps_pods = matches!(owner.known_kind(), Some(Kind::StatefulSet | Kind::ReplicaSet))
        || cluster.workload(&owner).is_some_and(|workload| workload.spec.update_strategy.r#type == "OnDelete");
    let mut above = cluster.owners_of(example).into_iter();
    let cron_job = above.find(|above| above.known_kind() == Some(Kind::CronJob) && *above != owner);
    let mut operations: Vec<_> = cron_job.into_iter().chain([owner]).map(edit).collect();
    if keeps_pods && !waiting.is_empty() {
        operations.push(Operation::DeleteWaiting(waiting.iter().map(|pod| pod.metadata.key()).collect()));
    }
    operations
}

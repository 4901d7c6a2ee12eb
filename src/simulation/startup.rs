//! The kubelet's part: whether a pod that has its node gets ready.

use std::{mem, sync::Arc};

use super::{Fork, NotStarted, is_counted, owner_of_placed};
use crate::{
    cluster::{Cluster, MEMORY, PodInfo},
    k8s::{DiskSources, Key},
};

/// Under this a container runtime cannot even start the process.
const LEAST_MEMORY_LIMIT: i64 = 1 << 20;

impl Fork {
    /// Once the fork has settled: the pods that never get ready.
    pub fn not_started(&self) -> &[(Arc<PodInfo>, NotStarted)] {
        &self.under_way.not_started
    }

    /// Puts a pod that would be ready on its node.
    pub(super) fn start(&mut self, pod: Arc<PodInfo>) {
        if let Some(why) = self.obstacle_to(&pod) {
            let unready = Arc::new(PodInfo { is_ready: false, ..PodInfo::clone(&pod) });
            self.cluster.place(Arc::clone(&unready));
            self.under_way.not_started.push((unready, why));
            return;
        }
        if is_counted(&self.cluster, &pod) {
            self.history.starting.insert(pod.key(), owner_of_placed(&self.cluster, &pod));
        }
        self.budgets.count(&self.cluster, &pod, 1);
        self.cluster.place(pod);
    }

    /// Starts the pods whose volume has come free, and returns whether there was one.
    pub(super) fn start_pods(&mut self) -> bool {
        let mut has_started = false;
        for (pod, why) in mem::take(&mut self.under_way.not_started) {
            if !self.is_still_there(&pod) {
                continue;
            }
            if matches!(why, NotStarted::VolumeHeld { .. }) && held_volume(&self.cluster, &pod).is_none() {
                self.start(Arc::new(PodInfo { is_ready: true, ..PodInfo::clone(&pod) }));
                has_started = true;
            } else {
                self.under_way.not_started.push((pod, why));
            }
        }
        self.history.count_up_starting();
        has_started
    }

    /// Whether the pod runs on a sound node, and is not ready.
    pub(super) fn is_failing_by_itself(&self, pod: &PodInfo) -> bool {
        let is_node_sound = self.cluster.nodes.named(&pod.node).is_some_and(|node| node.unreadiness().is_none());
        let is_held_up = |(other, why): &(Arc<PodInfo>, _)| other.key() == pod.key() && *why != NotStarted::FailsAgain;
        !pod.is_ready && !pod.is_starting() && is_node_sound && !self.under_way.not_started.iter().any(is_held_up)
    }

    fn obstacle_to(&mut self, pod: &PodInfo) -> Option<NotStarted> {
        if self.is_on_silent_node(pod) {
            return Some(NotStarted::SilentNode);
        }
        for container in pod.shared.spec.all_containers() {
            let limits = [&container.resources.limits, &pod.shared.spec.resources.limits];
            let mut stated = limits.into_iter().filter_map(|limits| limits.get(MEMORY).copied());
            if let Some(limit) = stated.find(|limit| limit.millis() > 0 && limit.units() < LEAST_MEMORY_LIMIT) {
                return Some(NotStarted::MemoryLimit { container: container.name.clone(), limit });
            }
        }
        held_volume(&self.cluster, pod).or_else(|| self.fails_again(pod).then_some(NotStarted::FailsAgain))
    }

    fn fails_again(&mut self, pod: &PodInfo) -> bool {
        if self.history.unready_gone.is_empty() {
            return false;
        }
        let owner = owner_of_placed(&self.cluster, pod);
        let has_new_template = self.history.goals.get(&owner).is_some_and(|goal| goal.is_rolled_out);
        let left = self.history.unready_gone.get_mut(&owner).filter(|left| **left > 0 && !has_new_template);
        left.map(|left| *left -= 1).is_some()
    }
}

fn held_volume(cluster: &Cluster, pod: &PodInfo) -> Option<NotStarted> {
    let claims = pod.shared.spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    // A StatefulSet's claims are named after the one pod that has them.
    let shared = claims.map(|source| &source.claim_name).filter(|claim| !claim.ends_with(pod.name.as_str()));
    for claim in shared.filter(|claim| is_attached_to_one_node(cluster, &Key::new(&pod.shared.namespace, claim))) {
        let mounts = |volume: &crate::k8s::Volume| volume.claim_name("").as_ref() == Some(claim);
        let users =
            cluster.placed.replicas_in(&pod.shared.namespace).filter(|(it, _)| it.spec.volumes.iter().any(mounts));
        // One that is not ready and not going waits for the volume too, unless it had started before.
        let has_it = |other: &&Arc<PodInfo>| {
            let is_silent = cluster.nodes.named(&other.node).is_some_and(|node| node.is_silent());
            other.is_ready
                || is_silent
                || (other.started.is_some() && !other.is_starting())
                || other.deletion_timestamp.is_some()
        };
        let holders = users.flat_map(|(_, pods)| pods).filter(|other| other.node != pod.node).filter(has_it);
        if let Some(holder) = holders.min_by_key(|other| &other.name) {
            return Some(NotStarted::VolumeHeld { claim: claim.clone(), holder: Arc::clone(holder) });
        }
    }
    None
}

/// Nothing enforces ReadWriteOnce for a volume that is mounted without being attached, such as NFS.
fn is_attached_to_one_node(cluster: &Cluster, claim: &Key) -> bool {
    let Some(claim) = cluster.volume_claims.get(claim) else { return false };
    let Some(volume) = cluster.volumes.named(&claim.spec.volume_name) else { return false };
    let modes = if volume.spec.access_modes.is_empty() { &claim.spec.access_modes } else { &volume.spec.access_modes };
    let is_attached = match &volume.spec.csi {
        Some(csi) => cluster.csi_drivers.named(&csi.driver).is_none_or(|it| it.spec.attach_required != Some(false)),
        None => *volume.spec.disks != DiskSources::default(),
    };
    is_attached && !modes.is_empty() && modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"))
}

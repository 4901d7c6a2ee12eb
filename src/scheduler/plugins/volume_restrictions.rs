//! VolumeRestrictions: inline disks that two pods on a node cannot share, and ReadWriteOncePod claims.

use std::sync::Arc;

use crate::scheduler::{Blocker, Claims};
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo, SharedPodInfo},
    k8s::{Disk, DiskSources, Pod, Str, Volume},
};

pub struct VolumeRestrictions<'a> {
    namespace: &'a Str,
    disks: Vec<&'a Volume>,
    /// Each ReadWriteOncePod claim, with the pods that use it.
    exclusive: Vec<(&'a Str, Vec<&'a Arc<PodInfo>>)>,
}

impl<'a> VolumeRestrictions<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, claims: &Claims<'a>) -> Self {
        let namespace = &pod.metadata.namespace;
        let users = |claim: &'a Str| {
            let replicas = cluster.placed.replicas_in(namespace).filter(|(shared, _)| uses(shared, claim));
            let on_nodes = replicas.flat_map(|(_, pods)| pods).filter(|pod| cluster.nodes.named(&pod.node).is_some());
            let mut users: Vec<_> = on_nodes.collect();
            users.sort_by_key(|user| &user.name);
            (claim, users)
        };
        let ordinary = claims.iter().filter(|claim| !claim.is_ephemeral).map(|claim| claim.object);
        let exclusive = ordinary.filter(|claim| claim.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod"));
        let mut exclusive: Vec<_> = exclusive.map(|claim| users(&claim.metadata.name)).collect();
        let disks: Vec<_> = claims.volumes.iter().filter(|volume| is_restricted(&volume.disks)).collect();
        // The scheduler then skips the plugin, and so overlooks a nominated pod's use of the claim.
        if disks.is_empty() && exclusive.iter().all(|(_, users)| users.is_empty()) {
            exclusive.clear();
        }
        Self { namespace, disks, exclusive }
    }

    pub fn is_skipped(&self) -> bool {
        self.disks.is_empty() && self.exclusive.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        for volume in self.disks.iter().filter(|_| node.volumes > 0) {
            let holds =
                |pod: &&Arc<PodInfo>| pod.shared.spec.volumes.iter().any(|held| clash(&volume.disks, &held.disks));
            let holder = node.pods.iter().find(holds).cloned();
            blockers.extend(holder.map(|holder| Blocker::DiskInUse { volume: volume.name.clone(), holder }));
        }
        for (claim, users) in &self.exclusive {
            let holder = if node.is_overlay() {
                let here = |pod: &&Arc<PodInfo>| pod.shared.namespace == *self.namespace && uses(&pod.shared, claim);
                users.iter().copied().find(|user| user.node != node.name).or_else(|| node.pods.iter().find(here))
            } else {
                users.first().copied()
            };
            blockers
                .extend(holder.map(|holder| Blocker::ClaimInUse { claim: Str::clone(claim), holder: holder.clone() }));
        }
    }
}

fn uses(shared: &SharedPodInfo, claim: &Str) -> bool {
    let sources = shared.spec.volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    sources.into_iter().any(|source| source.claim_name == *claim)
}

fn is_restricted(disks: &DiskSources) -> bool {
    [&disks.aws_elastic_block_store, &disks.gce_persistent_disk, &disks.iscsi, &disks.rbd]
        .iter()
        .any(|disk| disk.is_some())
}

fn clash(ours: &DiskSources, theirs: &DiskSources) -> bool {
    type Source = Option<Box<Disk>>;
    let same = |ours: &Source, theirs: &Source, clashes: fn(&Disk, &Disk) -> bool| {
        ours.as_ref().zip(theirs.as_ref()).is_some_and(|(ours, theirs)| ours.id == theirs.id && clashes(ours, theirs))
    };
    fn either_writes(ours: &Disk, theirs: &Disk) -> bool {
        !(ours.read_only && theirs.read_only)
    }
    same(&ours.aws_elastic_block_store, &theirs.aws_elastic_block_store, |_, _| true)
        || same(&ours.gce_persistent_disk, &theirs.gce_persistent_disk, either_writes)
        || same(&ours.iscsi, &theirs.iscsi, either_writes)
        || same(&ours.rbd, &theirs.rbd, |ours, theirs| {
            let share_monitor = ours.monitors.iter().any(|monitor| theirs.monitors.contains(monitor));
            share_monitor && ours.pool == theirs.pool && either_writes(ours, theirs)
        })
}

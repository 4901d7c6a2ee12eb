//! NodeVolumeLimits: how many volumes of each CSI driver a node can attach.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::scheduler::{Blocker, Claims, Plugin, Uncertainty, in_tree::Migration};
use crate::{
    cluster::{Cluster, NodeInfo, Version},
    k8s::{CsiNode, DiskSources, Key, Kind, Labels, Pod, Str, Volume},
};

pub struct NodeVolumeLimits<'a> {
    cluster: &'a Cluster,
    wanted: Vec<Attachable<'a>>,
    /// The drivers that must be on the node first, each with whether it stands in for an in-tree plugin.
    required: Vec<(&'a str, bool)>,
    uncertainty: Option<Uncertainty>,
}

/// A driver, and its handle for a volume in two parts. A claim without a volume stands in for the one that it will get.
type Identity<'a> = (&'a str, &'a str, &'a str);

struct Attachable<'a> {
    identity: Identity<'a>,
    migration: Option<&'static Migration>,
}

impl<'a> NodeVolumeLimits<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, claims: &Claims<'a>) -> Self {
        let wanted: Vec<_> =
            attachables(cluster, &pod.metadata.namespace, &pod.metadata.name, claims.volumes).collect();
        let is_required = |each: &&Attachable<'_>| {
            let driver = cluster.csi_drivers.named(&each.identity.0.into());
            driver.is_some_and(|driver| driver.spec.prevent_pod_scheduling_if_missing)
        };
        let required: Vec<_> = wanted
            .iter()
            .filter(is_required)
            .map(|each| (each.identity.0, each.migration.is_some()))
            .unique()
            .collect();
        let uncertainty = match (wanted.is_empty(), required.is_empty()) {
            (true, _) => None,
            (false, true) => Uncertainty::of_incidental(cluster, Kind::CSINode),
            (false, false) => Uncertainty::of_needed(cluster, pod, Kind::CSINode, "CSI driver is not installed"),
        };
        Self { cluster, wanted, required, uncertainty }
    }

    pub fn is_skipped(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        if let Some(uncertainty) = &self.uncertainty {
            return blockers.push(Blocker::Unknown(Plugin::NodeVolumeLimits, uncertainty.clone()));
        }
        let csi_node = self.cluster.csi_nodes.named(&self.cluster.nodes.original(node).name);
        // An in-tree volume is translated only on a node that has a CSINode.
        let is_missing =
            |(driver, is_in_tree): &&(&str, bool)| csi_node.map_or(!is_in_tree, |node| node.driver(driver).is_none());
        if let Some((driver, _)) = self.required.iter().find(is_missing) {
            return blockers.push(Blocker::DriverMissing { driver: Str::new(driver) });
        }
        let Some(csi_node) = csi_node else { return };
        let attachments = self.cluster.attachments.on(&node.name);
        let limit_of = |driver: &str| csi_node.driver(driver)?.allocatable.count;
        // Most nodes are under their limits even if every volume counts, which spares looking the volumes up.
        let most = node.volumes + attachments.len() + self.wanted.len();
        if self.wanted.iter().all(|each| limit_of(each.identity.0).is_none_or(|limit| most <= limit)) {
            return;
        }

        let volumes = node
            .pods
            .iter()
            .flat_map(|pod| attachables(self.cluster, &pod.shared.namespace, &pod.name, &pod.shared.spec.volumes));
        let in_use: BTreeSet<_> = volumes.filter_map(|each| each.counted_on(csi_node, self.cluster.version)).collect();
        let wanted: BTreeSet<_> =
            self.wanted.iter().filter_map(|each| each.counted_on(csi_node, self.cluster.version)).collect();
        let held = attachments.iter().filter_map(|name| self.held_by(name));
        let lingering: BTreeSet<_> = held.filter(|each| !in_use.contains(each)).collect();
        for (wanted, driver) in wanted.difference(&in_use).map(|(driver, ..)| *driver).dedup_with_count() {
            let attached = in_use.iter().chain(&lingering).filter(|each| each.0 == driver).count();
            if let Some(limit) = limit_of(driver).filter(|limit| attached + wanted > *limit) {
                blockers.push(Blocker::VolumeLimit { driver: driver.into(), limit, attached, wanted });
            }
        }
    }

    /// The volume of a VolumeAttachment, where the scheduler counts those.
    fn held_by(&self, attachment: &Str) -> Option<Identity<'a>> {
        let cluster = self.cluster;
        let spec = &cluster.attachments.named(attachment).filter(|_| cluster.version.counts_volume_attachments())?.spec;
        let csi = cluster.volumes.named(&spec.source.persistent_volume_name)?.spec.csi.as_ref()?;
        Some((&spec.attacher, "", &csi.volume_handle))
    }
}

impl<'a> Attachable<'a> {
    fn counted_on(&self, node: &CsiNode, version: Version) -> Option<Identity<'a>> {
        self.migration.is_none_or(|migration| migration.counts_on(node, version)).then_some(self.identity)
    }

    fn in_tree(disks: &'a DiskSources, labels: Option<&'a Labels>) -> Option<Self> {
        let (migration, disk) = Migration::of_disk(disks)?;
        let (location, name) = migration.handle(disk, labels)?;
        Some(Self { identity: (migration.driver, location, name), migration: Some(migration) })
    }
}

fn attachables<'a>(
    cluster: &'a Cluster,
    namespace: &'a Str,
    pod: &'a str,
    volumes: &'a [Volume],
) -> impl Iterator<Item = Attachable<'a>> {
    volumes.iter().filter_map(move |volume| {
        let Some(name) = volume.claim_name(pod) else { return Attachable::in_tree(&volume.disks, None) };
        let claim = cluster.volume_claims.get(&Key::new(namespace, &name))?;
        if let Some(volume) = cluster.volumes.named(&claim.spec.volume_name) {
            let Some(csi) = &volume.spec.csi else {
                return Attachable::in_tree(&volume.spec.disks, Some(&volume.metadata.labels));
            };
            return Some(Attachable { identity: (&csi.driver, "", &csi.volume_handle), migration: None });
        }
        let provisioner = &cluster.storage_classes.named(claim.class()?)?.provisioner;
        let migration = Migration::of_provisioner(provisioner);
        let driver = migration.map_or(provisioner.as_str(), |migration| migration.driver);
        Some(Attachable { identity: (driver, namespace, &claim.metadata.name), migration })
    })
}

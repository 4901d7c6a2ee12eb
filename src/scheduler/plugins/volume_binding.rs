//! VolumeBinding: bound volumes must be reachable from the node, and every other claim must be able to get one there.

use std::ptr;

use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{
        HOSTNAME_LABEL, Kind, NodeSelector, Operator, PersistentVolume, PersistentVolumeClaim, Pod, Requirement,
        StorageCapacity, StorageClass, Str,
    },
    scheduler::{
        Binding, Blocker, Claims, Mismatch, NoVolume, Plugin, Uncertainty,
        in_tree::Migration,
        label_index::{LabelIndex, required_by_labels, required_by_nodes},
    },
};

pub struct VolumeBinding<'a> {
    cluster: &'a Cluster,
    bound: Vec<Bound<'a>>,
    /// Smallest request first, which is the order in which they choose volumes.
    delayed: Vec<Delayed<'a>>,
    /// Where the server's version confines the search to the hosts of local volumes.
    pub named_nodes: Option<Vec<Str>>,
}

struct Bound<'a> {
    claim: &'a Str,
    volume: &'a PersistentVolume,
    /// The in-tree plugin, and the affinity that holds on nodes that have migrated it.
    migrated: Option<(&'static str, NodeSelector)>,
}

struct Delayed<'a> {
    claim: &'a PersistentVolumeClaim,
    class: &'a StorageClass,
    /// The volumes that suit it, smallest first.
    candidates: LabelIndex<'a, &'a PersistentVolume>,
    /// `None` if the driver does not publish its capacity.
    capacities: Option<LabelIndex<'a, &'a StorageCapacity>>,
    /// What may hide a volume that suits, and what may hide the room for a new one.
    volumes_uncertainty: Option<Uncertainty>,
    capacity_uncertainty: Option<Uncertainty>,
}

impl<'a> VolumeBinding<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &Pod, claims: &Claims<'a>) -> Self {
        let (mut bound, mut delayed) = (Vec::new(), Vec::new());
        for claim in claims.iter() {
            match claim.binding {
                Binding::Bound(volume) => {
                    let migrated = Migration::of_disk(&volume.spec.disks)
                        .and_then(|(migration, _)| Some((migration.plugin, migration.translated_affinity(volume)?)));
                    bound.push(Bound { claim: &claim.object.metadata.name, volume, migrated });
                }
                Binding::Delayed(class) => delayed.push(Delayed::new(cluster, pod, claim.object, class)),
                Binding::Unusable => {}
            }
        }
        delayed.sort_by_key(|each| each.claim.size());
        let hosts = bound.iter().filter(|_| cluster.version.narrows_by_local_volumes());
        let named_nodes = hosts.filter_map(|each| local_hosts(each.volume)).reduce(|mut common, hosts| {
            common.retain(|host| hosts.contains(host));
            common
        });
        Self { cluster, bound, delayed, named_nodes }
    }

    pub fn is_skipped(&self) -> bool {
        self.bound.is_empty() && self.delayed.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        let is_named = self.named_nodes.as_ref().is_none_or(|names| names.contains(&node.name));
        for bound in &self.bound {
            if !self.reaches(bound, node) || (!is_named && local_hosts(bound.volume).is_some()) {
                blockers.push(Blocker::VolumeElsewhere { claim: bound.claim.clone(), plugin: Plugin::VolumeBinding });
            }
        }
        if !self.delayed.is_empty() {
            let unmatched =
                self.delayed.iter().zip(self.chosen_volumes(node)).filter(|(_, (_, volume))| volume.is_none());
            blockers.extend(unmatched.filter_map(|(delayed, _)| delayed.provision_on(node).err()));
        }
    }

    /// What the PreFilter alone refuses.
    pub fn narrow(&self, node: &NodeInfo) -> Option<Blocker> {
        self.named_nodes.as_ref().filter(|names| !names.contains(&node.name))?;
        let local = self.bound.iter().find(|bound| local_hosts(bound.volume).is_some())?;
        Some(Blocker::VolumeElsewhere { claim: local.claim.clone(), plugin: Plugin::VolumeBinding })
    }

    /// The existing volume that each delayed claim takes. None serves two claims, and there is no backtracking.
    pub fn chosen_volumes(&self, node: &NodeInfo) -> Vec<(Str, Option<&'a PersistentVolume>)> {
        let mut chosen: Vec<(Str, Option<&PersistentVolume>)> = Vec::new();
        for delayed in &self.delayed {
            let is_free = |volume: &PersistentVolume| {
                !chosen.iter().any(|(_, taken)| taken.is_some_and(|taken| ptr::eq(taken, volume)))
            };
            let suits = |volume: &&PersistentVolume| is_free(volume) && is_reachable(volume, node);
            let smallest = delayed.candidates.near(node.labels()).filter_map(|list| list.iter().copied().find(suits));
            let volume = smallest.min_by_key(|volume| volume.size());
            chosen.push((delayed.claim.metadata.name.clone(), volume));
        }
        chosen
    }

    fn reaches(&self, bound: &Bound<'_>, node: &NodeInfo) -> bool {
        let drivers = || self.cluster.csi_nodes.named(&self.cluster.nodes.original(node).name);
        match &bound.migrated {
            Some((plugin, affinity)) if drivers().is_some_and(|node| node.has_migrated(plugin)) => {
                affinity.matches(node.labels(), None)
            }
            _ => is_reachable(bound.volume, node),
        }
    }
}

impl<'a> Delayed<'a> {
    fn new(cluster: &'a Cluster, pod: &Pod, claim: &'a PersistentVolumeClaim, class: &'a StorageClass) -> Self {
        let candidates = LabelIndex::new(suitable_volumes(cluster, claim, class), |volume| {
            required_by_nodes(volume.spec.node_affinity.required.as_ref())
        });
        let driver = cluster.csi_drivers.named(&class.provisioner);
        let is_tracked = claim.size().is_some() && driver.is_some_and(|driver| driver.spec.storage_capacity);
        let of_class = cluster.storage_capacities.iter().filter(|each| each.storage_class_name == class.metadata.name);
        Self {
            claim,
            class,
            candidates,
            capacities: is_tracked.then(|| {
                LabelIndex::new(of_class, |each| {
                    each.node_topology.as_ref().map(required_by_labels).unwrap_or_default()
                })
            }),
            volumes_uncertainty: match class.provisions() {
                true => Uncertainty::of_incidental(cluster, Kind::PersistentVolume),
                false => Uncertainty::of_needed(cluster, pod, Kind::PersistentVolume, "available persistent volumes"),
            },
            capacity_uncertainty: match is_tracked {
                true => Uncertainty::of_needed(cluster, pod, Kind::CSIStorageCapacity, "enough free storage"),
                false => Uncertainty::of_incidental(cluster, Kind::CSIDriver),
            },
        }
    }

    fn provision_on(&self, node: &NodeInfo) -> Result<(), Blocker> {
        let unknown = |uncertainty: &Uncertainty| Blocker::Unknown(Plugin::VolumeBinding, uncertainty.clone());
        let refuse = |why| {
            let (claim, class) = (self.claim.metadata.name.clone(), self.class.metadata.name.clone());
            Err(self
                .volumes_uncertainty
                .as_ref()
                .map_or(Blocker::NoVolume { claim, class, size: self.claim.size(), why }, unknown))
        };
        if let Some(selected) = self.claim.selected_node().filter(|selected| **selected != node.name) {
            return refuse(NoVolume::PromisedTo(selected.clone()));
        }
        if !self.class.provisions() {
            return refuse(NoVolume::NoneSuits);
        }
        let mut topologies = self.class.allowed_topologies.iter().map(|term| &term.match_label_expressions);
        let allows = |all: &Vec<Requirement>| !all.is_empty() && all.iter().all(|each| each.matches(node.labels()));
        if !self.class.allowed_topologies.is_empty() && !topologies.any(allows) {
            return refuse(NoVolume::OutsideAllowedTopology);
        }
        if let Some(uncertainty) = &self.capacity_uncertainty {
            return Err(unknown(uncertainty));
        }
        let Some(capacities) = &self.capacities else { return Ok(()) };
        let reachable = capacities
            .near(node.labels())
            .flatten()
            .filter(|each| each.node_topology.as_ref().is_some_and(|on| on.matches(node.labels())));
        let largest = reachable.filter_map(|each| each.maximum_volume_size.or(each.capacity)).max();
        if largest >= self.claim.size() { Ok(()) } else { refuse(NoVolume::NoCapacity { largest }) }
    }
}

/// Smallest first. A volume that is reserved for the claim shuts out all others.
fn suitable_volumes<'a>(
    cluster: &'a Cluster,
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
) -> Vec<&'a PersistentVolume> {
    if claim.selected_node().is_some() {
        return Vec::new();
    }
    let of_class = cluster.volumes.iter().filter(|volume| *volume.class() == class.metadata.name);
    let mut suitable: Vec<_> = of_class.filter(|volume| Mismatch::of(cluster, volume, claim).is_none()).collect();
    if let Some(reserved) = suitable.iter().find(|volume| volume.spec.claim_ref.is_some()) {
        return vec![reserved];
    }
    suitable.sort_by_key(|volume| volume.size());
    suitable
}

pub fn is_reachable(volume: &PersistentVolume, node: &NodeInfo) -> bool {
    volume.spec.node_affinity.required.as_ref().is_none_or(|affinity| affinity.matches(node.labels(), None))
}

/// Host names intersect within a term and unite across terms.
fn local_hosts(volume: &PersistentVolume) -> Option<Vec<Str>> {
    let mut hosts = Vec::new();
    for term in &volume.spec.node_affinity.required.as_ref()?.node_selector_terms {
        let lists =
            || term.match_expressions.iter().filter(|each| each.key == HOSTNAME_LABEL && each.operator == Operator::In);
        let listed = lists().take(1).flat_map(|first| &first.values);
        hosts.extend(listed.filter(|host| lists().all(|each| each.values.contains(host))).cloned());
    }
    (!hosts.is_empty()).then_some(hosts)
}

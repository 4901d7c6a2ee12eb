//! Chooses a node for a pod, and takes what the pod needs there: room, volumes and devices.

use std::{cmp::Reverse, collections::BTreeMap};

use smol_str::format_smolstr;

use crate::{
    cluster::{Access, CPU, Cluster, MEMORY, NodeInfo, Resource, Resources},
    k8s::*,
    scheduler::{Filters, resource_claim_name},
};

/// The changes that placing one pod makes to the cluster.
pub struct Placement(Vec<Object>);

impl Placement {
    pub fn take(self, cluster: &mut Cluster) {
        for object in self.0 {
            cluster.apply(object);
        }
    }
}

/// `None` if the pod is refused at admission, fits no node, or cannot be shown to fit one.
pub fn find_placement(cluster: &Cluster, pod: &Pod) -> Option<Placement> {
    let mut pod = pod.clone();
    if pod.is_hypothetical() {
        cluster.admit(&mut pod).ok()?;
    }
    // With pods unread, the room on a node is unknown.
    if !matches!(cluster.coverage.of(Kind::Pod), Access::Whole | Access::NotInFile) {
        return None;
    }
    let filters = Filters::pre_filter(cluster, &pod);
    let candidates: Vec<&NodeInfo> = match filters.narrowed_to() {
        Some(names) => names.iter().filter_map(|name| cluster.nodes.named(name)).collect(),
        None => cluster.nodes.iter().collect(),
    };
    let fitting = candidates.into_iter().filter(|node| filters.fits(node));
    let node = fitting.min_by_key(|node| (Reverse(share_left(node, filters.requests())), node.pods.len()))?;

    let reservations = filters.reservations(node);
    let mut changes = Vec::new();
    for (claim, volume) in reservations.volumes {
        let claim = cluster.volume_claims.get(&Key::new(&pod.metadata.namespace, &claim))?;
        changes.extend(bind(claim, volume.cloned().unwrap_or_else(|| provision(cluster, claim, node))));
    }
    changes.extend(allocate(cluster, &pod, node, reservations.devices));
    drop(filters);
    pod.spec.node_name = node.name.clone();
    pod.status = PodStatus::default();
    changes.push(Object::Pod(Box::new(pod)));
    Some(Placement(changes))
}

/// The scheduler's main score, LeastAllocated: the shares of CPU and memory that stay free, in millionths.
fn share_left(node: &NodeInfo, requests: &Resources) -> i128 {
    let share = |resource: Resource| {
        let left = i128::from(node.free(&resource)) - i128::from(requests.get(&resource));
        left * 1_000_000 / i128::from(node.allocatable.get(&resource).max(1))
    };
    [CPU, MEMORY].map(Resource::named).into_iter().map(share).sum()
}

fn bind(claim: &PersistentVolumeClaim, mut volume: PersistentVolume) -> [Object; 2] {
    let mut claim = claim.clone();
    claim.spec.volume_name = volume.metadata.name.clone();
    claim.metadata.annotations.insert(annotation::BIND_COMPLETED.into(), "yes".into());
    let Meta { name, namespace, uid, .. } = claim.metadata.clone();
    volume.spec.claim_ref = Some(ObjectReference { name, namespace, uid, ..ObjectReference::default() });
    [Object::PersistentVolumeClaim(Box::new(claim)), Object::PersistentVolume(Box::new(volume))]
}

/// The volume that the class would make. A disk for one node is taken to stay in that node's zone.
fn provision(cluster: &Cluster, claim: &PersistentVolumeClaim, node: &NodeInfo) -> PersistentVolume {
    let name = format_smolstr!("{}#volume", claim.metadata.key());
    let class = claim.class().and_then(|class| cluster.storage_classes.named(class));
    let is_disk = claim.spec.access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"));
    let zone = node.labels().get(ZONE_LABEL).filter(|_| is_disk).map(|zone| NodeSelector {
        node_selector_terms: vec![NodeSelectorTerm {
            match_expressions: vec![Requirement::equals(&ZONE_LABEL.into(), zone)],
            match_fields: Vec::new(),
        }],
    });
    let spec = PersistentVolumeSpec {
        csi: class.map(|class| CsiSource { driver: class.provisioner.clone(), volume_handle: name.clone() }),
        node_affinity: VolumeNodeAffinity { required: zone },
        ..PersistentVolumeSpec::default()
    };
    PersistentVolume { metadata: Meta { name, ..Meta::default() }, spec, ..PersistentVolume::default() }
}

/// The pod's device claims, allocated and reserved for it.
fn allocate(cluster: &Cluster, pod: &Pod, node: &NodeInfo, devices: Vec<(Str, AllocatedDevice)>) -> Vec<Object> {
    let names = pod.spec.resource_claims.iter().filter_map(|entry| resource_claim_name(pod, entry));
    let claims = names.filter_map(|name| cluster.resource_claims.get(&Key::new(&pod.metadata.namespace, name)));
    let mut claims: BTreeMap<_, _> = claims.map(|claim| (&claim.metadata.name, claim.clone())).collect();
    for (name, device) in devices {
        let Some(claim) = claims.get_mut(&name) else { continue };
        let allocation = claim.status.allocation.get_or_insert_default();
        let mut slices = cluster.resource_slices.iter().map(|slice| &slice.spec);
        match slices.find(|slice| slice.driver == device.driver && slice.pool.name == device.pool) {
            Some(slice) if slice.all_nodes => {}
            Some(ResourceSliceSpec { node_selector: Some(reach), .. }) => {
                allocation.node_selector.get_or_insert_with(|| reach.clone());
            }
            _ => allocation.node_selector = Some(NodeSelector::of_node(&node.name)),
        }
        allocation.devices.results.push(device);
    }
    let reserve = |mut claim: ResourceClaim| {
        claim.status.reserved_for.push(Named { name: pod.metadata.name.clone() });
        Object::ResourceClaim(Box::new(claim))
    };
    claims.into_values().map(reserve).collect()
}

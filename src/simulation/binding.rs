//! What a pod takes on its node: room, volumes and devices.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::{Fork, history::Bound, new_pods::is_individual};
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo, SharedPodInfo, WorkloadId},
    k8s::*,
    scheduler::Filters,
};

/// The changes that placing one pod makes to the cluster.
pub struct Binding {
    pub pod: Arc<PodInfo>,
    /// Of its node.
    pub position: usize,
    pub takes_devices: bool,
    workload: WorkloadId,
    claims: Vec<Object>,
}

impl Binding {
    pub fn new(
        filters: &Filters<'_>,
        pod: &Pod,
        node: &NodeInfo,
        shared: &Arc<SharedPodInfo>,
        workload: &WorkloadId,
    ) -> Self {
        let (cluster, reservations) = (filters.cluster, filters.reservations(node));
        let mut claims = Vec::new();
        for (claim, volume) in reservations.volumes {
            let Some(claim) = cluster.volume_claims.get(&Key::new(&pod.metadata.namespace, &claim)) else { continue };
            claims.extend(bind(claim, volume.cloned().unwrap_or_else(|| provision(cluster, claim, node))));
        }
        let takes_devices = !reservations.resource_claims.is_empty();
        claims.extend(reservations.resource_claims.into_iter().map(|claim| Object::ResourceClaim(Box::new(claim))));
        // Devices may take CPU or memory of the node as well.
        let shared = match reservations.node_allocatable {
            taken if taken.is_empty() => Arc::clone(shared),
            taken => {
                let mut whole = pod.clone();
                whole.status.node_allocatable_resource_claim_statuses = taken;
                cluster.placed.intern(SharedPodInfo::of(&whole, cluster.version))
            }
        };
        let running = PodInfo {
            node: node.name.clone(),
            is_ready: true,
            is_nominee: false,
            detail: None,
            ..PodInfo::new(pod, shared)
        };
        Self { pod: Arc::new(running), position: node.position(), takes_devices, workload: workload.clone(), claims }
    }
}

impl Fork {
    pub(super) fn bind(&mut self, waiting: &Arc<Pod>, Binding { pod, workload, claims, .. }: Binding) {
        for object in claims {
            self.cluster.apply(object);
        }
        let count = self.history.placed.entry(workload).or_default();
        *count += 1;
        if *count == 1 {
            self.wake_controller(waiting);
        }
        // The room that a preemption made is the preemptor's alone.
        if waiting.status.nominated_node_name != pod.node {
            let like = self.example_of(waiting, &pod.shared);
            self.history.bound.push_back(Bound { placed: Arc::clone(&pod), like });
        }
        self.made.remove(&pod.key());
        self.start(pod);
    }

    fn example_of(&mut self, pod: &Arc<Pod>, shared: &Arc<SharedPodInfo>) -> Arc<Pod> {
        if is_individual(pod) || shared.owner.is_none() || !self.made.contains_key(&pod.metadata.key()) {
            return Arc::clone(pod);
        }
        let first = || (Arc::clone(shared), Arc::clone(pod));
        Arc::clone(&self.history.examples.entry(Arc::as_ptr(shared).addr()).or_insert_with(first).1)
    }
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

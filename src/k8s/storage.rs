//! Claims, volumes, classes and what CSI drivers publish.

use super::{LabelSelector, Meta, NodeSelector, Requirement, Requirements, ResourceList, Str, annotation};
use crate::k8s::Quantity;

lean! {
    pub struct PersistentVolumeClaim {
        pub metadata: Meta,
        pub spec: PersistentVolumeClaimSpec,
        pub status: Phase,
    }

    pub struct PersistentVolumeClaimSpec {
        pub access_modes: Vec<Str>,
        pub resources: Requirements,
        pub selector: Option<LabelSelector>,
        pub storage_class_name: Option<Str>,
        pub volume_attributes_class_name: Str,
        pub volume_mode: Str,
        pub volume_name: Str,
    }

    pub struct Phase {
        pub phase: Str,
    }

    pub struct PersistentVolume {
        pub metadata: Meta,
        pub spec: PersistentVolumeSpec,
        pub status: Phase,
    }

    pub struct PersistentVolumeSpec {
        pub access_modes: Vec<Str>,
        pub capacity: ResourceList,
        pub claim_ref: Option<ObjectReference>,
        pub csi: Option<CsiSource>,
        pub node_affinity: VolumeNodeAffinity,
        pub storage_class_name: Str,
        pub volume_attributes_class_name: Str,
        pub volume_mode: Str,
        #[serde(flatten)]
        pub disks: Box<DiskSources>,
    }

    pub struct ObjectReference {
        pub kind: Str,
        pub namespace: Str,
        pub name: Str,
        pub uid: Str,
    }

    pub struct CsiSource {
        pub driver: Str,
        pub volume_handle: Str,
    }

    pub struct VolumeNodeAffinity {
        pub required: Option<NodeSelector>,
    }

    /// The in-tree sources that the scheduler looks at, in a pod or in a PersistentVolume.
    pub struct DiskSources {
        pub aws_elastic_block_store: Option<Box<Disk>>,
        pub azure_disk: Option<Box<Disk>>,
        pub cinder: Option<Box<Disk>>,
        pub gce_persistent_disk: Option<Box<Disk>>,
        pub iscsi: Option<Box<Disk>>,
        pub portworx_volume: Option<Box<Disk>>,
        pub rbd: Option<Box<Disk>>,
    }

    /// Each source fills the fields that it has.
    pub struct Disk {
        #[serde(rename = "volumeID", alias = "pdName", alias = "iqn", alias = "diskURI", alias = "image")]
        pub id: Str,
        pub monitors: Vec<Str>,
        pub pool: Str,
        pub read_only: bool,
    }

    pub struct StorageClass {
        pub metadata: Meta,
        pub provisioner: Str,
        pub volume_binding_mode: Str,
        pub allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        pub match_label_expressions: Vec<Requirement>,
    }

    pub struct CsiNode {
        pub metadata: Meta,
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: Option<Vec<CsiNodeDriver>>,
    }

    pub struct CsiNodeDriver {
        pub name: Str,
        pub allocatable: VolumeCount,
        pub topology_keys: Option<Vec<Str>>,
    }

    pub struct VolumeCount {
        pub count: Option<usize>,
    }

    pub struct CsiDriver {
        pub metadata: Meta,
        pub spec: CsiDriverSpec,
    }

    pub struct CsiDriverSpec {
        pub attach_required: Option<bool>,
        pub storage_capacity: bool,
        pub prevent_pod_scheduling_if_missing: bool,
    }

    pub struct StorageCapacity {
        pub metadata: Meta,
        pub storage_class_name: Str,
        pub node_topology: Option<LabelSelector>,
        pub capacity: Option<Quantity>,
        pub maximum_volume_size: Option<Quantity>,
    }

    pub struct VolumeAttachment {
        pub metadata: Meta,
        pub spec: VolumeAttachmentSpec,
    }

    pub struct VolumeAttachmentSpec {
        pub attacher: Str,
        pub node_name: Str,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Str,
    }
}

impl PersistentVolumeClaim {
    pub fn is_for_one_node(&self) -> bool {
        self.spec.access_modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"))
    }

    pub fn class(&self) -> Option<&Str> {
        let named = self.metadata.annotations.get(annotation::BETA_STORAGE_CLASS);
        named.or(self.spec.storage_class_name.as_ref()).filter(|name| !name.is_empty())
    }

    /// The scheduler goes by the annotation, not by the phase.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty() && self.metadata.annotations.contains_key(annotation::BIND_COMPLETED)
    }

    pub fn size(&self) -> Option<Quantity> {
        self.spec.resources.requests.get("storage").copied()
    }

    pub fn selected_node(&self) -> Option<&Str> {
        self.metadata.annotations.get(annotation::SELECTED_NODE)
    }
}

impl PersistentVolume {
    pub fn class(&self) -> &Str {
        self.metadata.annotations.get(annotation::BETA_STORAGE_CLASS).unwrap_or(&self.spec.storage_class_name)
    }

    pub fn size(&self) -> Quantity {
        self.spec.capacity.get("storage").copied().unwrap_or_default()
    }
}

impl StorageClass {
    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == "WaitForFirstConsumer"
    }

    pub fn provisions(&self) -> bool {
        !matches!(self.provisioner.as_str(), "" | "kubernetes.io/no-provisioner")
    }

    pub fn is_default(&self) -> bool {
        self.metadata.annotations.get(annotation::DEFAULT_STORAGE_CLASS).is_some_and(|value| value == "true")
    }
}

impl CsiNode {
    pub fn driver(&self, name: &str) -> Option<&CsiNodeDriver> {
        self.spec.drivers.iter().flatten().find(|driver| driver.name == name)
    }

    pub fn has_migrated(&self, plugin: &str) -> bool {
        let listed = self.metadata.annotations.get(annotation::MIGRATED_PLUGINS);
        listed.is_some_and(|plugins| plugins.split(',').any(|name| name == plugin))
    }
}

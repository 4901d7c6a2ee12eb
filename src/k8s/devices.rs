//! Dynamic resource allocation, `resource.k8s.io/v1`: classes, and the claims that ask for devices.

mod slices;

use jiff::Timestamp;

pub use self::slices::*;
use super::{Condition, Meta, Named, NodeSelector, Quantity, ResourceList, Str, Toleration};

lean! {
    pub struct DeviceClass {
        pub metadata: Meta,
        pub spec: DeviceClassSpec,
    }

    pub struct DeviceClassSpec {
        pub selectors: Vec<DeviceSelector>,
        pub extended_resource_name: Str,
    }

    pub struct DeviceSelector {
        pub cel: Expression,
    }

    pub struct Expression {
        pub expression: Str,
    }

    pub struct ResourceClaim {
        pub metadata: Meta,
        pub spec: ResourceClaimSpec,
        pub status: ResourceClaimStatus,
    }

    pub struct ResourceClaimTemplate {
        pub metadata: Meta,
        pub spec: ResourceClaim,
    }

    pub struct ResourceClaimSpec {
        pub devices: DeviceNeeds,
    }

    pub struct DeviceNeeds {
        pub requests: Vec<DeviceRequest>,
        pub constraints: Vec<DeviceConstraint>,
    }

    pub struct DeviceRequest {
        pub name: Str,
        pub exactly: Option<DeviceAsk>,
        pub first_available: Vec<DeviceAsk>,
    }

    /// An exact request, or one alternative under `firstAvailable`.
    pub struct DeviceAsk {
        pub name: Str,
        pub device_class_name: Str,
        pub selectors: Vec<DeviceSelector>,
        pub allocation_mode: Str,
        pub count: Option<usize>,
        pub admin_access: bool,
        pub tolerations: Vec<Toleration>,
        pub capacity: Option<CapacityRequirements>,
        pub derived_attributes: Vec<DerivedAttribute>,
    }

    pub struct CapacityRequirements {
        pub requests: ResourceList,
    }

    pub struct DerivedAttribute {
        pub name: Str,
        pub expression: Str,
    }

    pub struct DeviceConstraint {
        pub requests: Vec<Str>,
        pub match_attribute: Str,
        pub distinct_attribute: Str,
    }

    pub struct ResourceClaimStatus {
        pub allocation: Option<Allocation>,
        pub reserved_for: Vec<Named>,
        pub devices: Vec<AllocatedDeviceStatus>,
    }

    pub struct AllocatedDeviceStatus {
        pub driver: Str,
        pub pool: Str,
        pub device: Str,
        pub conditions: Vec<Condition>,
    }

    pub struct Allocation {
        pub devices: AllocatedDevices,
        pub node_selector: Option<NodeSelector>,
        pub allocation_timestamp: Option<Timestamp>,
    }

    pub struct AllocatedDevices {
        pub results: Vec<AllocatedDevice>,
    }

    pub struct AllocatedDevice {
        pub driver: Str,
        pub pool: Str,
        pub device: Str,
        pub admin_access: bool,
        /// Set for a share. Without it the claim holds the whole device.
        #[serde(rename = "shareID")]
        pub share_id: Str,
        pub consumed_capacity: ResourceList,
        pub binding_conditions: Vec<Str>,
        pub binding_failure_conditions: Vec<Str>,
    }

    /// What a claim of a placed pod takes of the node's own resources.
    pub struct NodeAllocatableClaimStatus {
        pub resource_claim_name: Str,
        pub containers: Vec<Str>,
        /// In 1.36. The two fields below replace it in 1.37.
        pub resources: ResourceList,
        pub mapping: Vec<NodeResourceUse>,
        pub overhead: Vec<NodeResourceUse>,
    }

    /// A mapping has the quantity, and an overhead the other two.
    pub struct NodeResourceUse {
        pub name: Str,
        pub quantity: Quantity,
        pub per_pod: Quantity,
        pub per_container: Quantity,
    }
}

impl DeviceRequest {
    pub fn alternatives(&self) -> impl Iterator<Item = &DeviceAsk> {
        self.exactly.iter().chain(&self.first_available)
    }
}

impl DeviceAsk {
    pub fn wants_all(&self) -> bool {
        self.allocation_mode == "All"
    }
}

impl NodeAllocatableClaimStatus {
    /// By resource, which may come more than once.
    pub fn amounts(&self) -> impl Iterator<Item = (&Str, Quantity)> {
        let uses = self.mapping.iter().chain(&self.overhead);
        let uses = uses.map(move |each| {
            (&each.name, each.quantity.plus(each.per_pod).plus(each.per_container.times(self.containers.len())))
        });
        self.resources.iter().map(|(name, amount)| (name, *amount)).chain(uses)
    }
}

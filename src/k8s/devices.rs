//! Dynamic resource allocation, `resource.k8s.io/v1`.

use serde_json::Value;

use super::{Map, Meta, Named, NodeSelector, Present, Str};
use crate::k8s::Quantity;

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
        pub capacity: Option<Present>,
    }

    pub struct DeviceConstraint {
        pub requests: Vec<Str>,
        pub match_attribute: Str,
    }

    pub struct ResourceClaimStatus {
        pub allocation: Option<Allocation>,
        pub reserved_for: Vec<Named>,
    }

    pub struct Allocation {
        pub devices: AllocatedDevices,
        pub node_selector: Option<NodeSelector>,
    }

    pub struct AllocatedDevices {
        pub results: Vec<AllocatedDevice>,
    }

    pub struct AllocatedDevice {
        pub driver: Str,
        pub pool: Str,
        pub device: Str,
        pub admin_access: bool,
    }

    pub struct ResourceSlice {
        pub metadata: Meta,
        pub spec: ResourceSliceSpec,
    }

    pub struct ResourceSliceSpec {
        pub driver: Str,
        pub pool: DevicePool,
        pub node_name: Str,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub per_device_node_selection: bool,
        pub devices: Vec<Device>,
    }

    pub struct DevicePool {
        pub name: Str,
        pub generation: i64,
        pub resource_slice_count: usize,
    }

    pub struct Device {
        pub name: Str,
        pub attributes: Map<DeviceAttribute>,
        pub capacity: Map<DeviceCapacity>,
        pub taints: Vec<Present>,
        pub consumes_counters: Vec<Present>,
        pub binding_conditions: Vec<Value>,
        pub allow_multiple_allocations: bool,
    }

    pub struct DeviceAttribute {
        pub int: Option<i64>,
        pub bool: Option<bool>,
        pub string: Option<Str>,
        pub version: Option<Str>,
    }

    pub struct DeviceCapacity {
        pub value: Quantity,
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

impl Device {
    /// Whether it uses a feature that is off in the newest release whose rules podfit has been tested against.
    pub fn uses_newer_features(&self) -> bool {
        self.allow_multiple_allocations
            || !(self.taints.is_empty() && self.consumes_counters.is_empty() && self.binding_conditions.is_empty())
    }

    /// A name without a domain belongs to the driver's.
    pub fn attribute(&self, driver: &str, qualified: &str) -> Option<&DeviceAttribute> {
        let short = || self.attributes.get(qualified.strip_prefix(driver)?.strip_prefix('/')?);
        self.attributes.get(qualified).or_else(short)
    }
}

//! The devices that drivers publish, and the rules that taint them.

use crate::k8s::{Labels, Map, Meta, NodeSelector, Quantity, Str, Taint};

lean! {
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
        pub shared_counters: Vec<CounterSet>,
        pub skip_node_operations: Vec<Str>,
    }

    pub struct DevicePool {
        pub name: Str,
        pub generation: i64,
        pub resource_slice_count: usize,
    }

    pub struct CounterSet {
        pub name: Str,
        pub counters: Map<Counter>,
    }

    pub struct Counter {
        pub value: Quantity,
    }

    pub struct Device {
        pub name: Str,
        pub attributes: Map<DeviceAttribute>,
        pub capacity: Map<DeviceCapacity>,
        pub taints: Vec<Taint>,
        pub consumes_counters: Vec<CounterConsumption>,
        /// This and the next two count where the slice has `perDeviceNodeSelection`.
        pub node_name: Str,
        pub node_selector: Option<NodeSelector>,
        pub all_nodes: bool,
        pub binds_to_node: bool,
        pub binding_conditions: Vec<Str>,
        pub binding_failure_conditions: Vec<Str>,
        pub allow_multiple_allocations: bool,
        /// In 1.36. The field below replaces it in 1.37.
        pub node_allocatable_resource_mappings: Map<NodeResourceMapping>,
        pub node_allocatable_resources: Map<NodeAllocatableResource>,
    }

    /// One field is set.
    pub struct DeviceAttribute {
        pub int: Option<i64>,
        pub bool: Option<bool>,
        pub string: Option<Str>,
        pub version: Option<Str>,
        pub ints: Box<[i64]>,
        pub bools: Box<[bool]>,
        pub strings: Box<[Str]>,
        pub versions: Box<[Str]>,
    }

    pub struct CounterConsumption {
        pub counter_set: Str,
        pub counters: Map<Counter>,
        pub compatibility_groups: Vec<Str>,
    }

    pub struct DeviceCapacity {
        pub value: Quantity,
        pub request_policy: Option<Box<RequestPolicy>>,
    }

    pub struct RequestPolicy {
        pub default: Option<Quantity>,
        pub valid_values: Vec<Quantity>,
        pub valid_range: Option<ValidRange>,
    }

    pub struct ValidRange {
        pub min: Quantity,
        pub max: Option<Quantity>,
        pub step: Option<Quantity>,
    }

    pub struct NodeAllocatableResource {
        pub mapping: Option<NodeResourceMapping>,
        pub overhead: Option<NodeResourceOverhead>,
    }

    pub struct NodeResourceMapping {
        pub capacity_key: Str,
        #[serde(alias = "capacityMultiplier", alias = "deviceMultiplier")]
        pub allocation_multiplier: Option<Quantity>,
    }

    pub struct NodeResourceOverhead {
        pub per_pod: Quantity,
        pub per_container: Quantity,
    }

    pub struct DeviceTaintRule {
        pub metadata: Meta,
        pub spec: DeviceTaintRuleSpec,
    }

    pub struct DeviceTaintRuleSpec {
        pub device_selector: Option<DeviceTaintSelector>,
        pub taint: Taint,
    }

    /// An empty field matches any device.
    pub struct DeviceTaintSelector {
        pub driver: Str,
        pub pool: Str,
        pub device: Str,
    }
}

impl ResourceSliceSpec {
    /// A node's name, all nodes, or a selector: the device's where the slice leaves it to each, or else the slice's.
    pub fn reach_of<'a>(&'a self, device: &'a Device) -> (&'a Str, bool, Option<&'a NodeSelector>) {
        match self.per_device_node_selection {
            true => (&device.node_name, device.all_nodes, device.node_selector.as_ref()),
            false => (&self.node_name, self.all_nodes, self.node_selector.as_ref()),
        }
    }

    pub fn reaches_by(&self, device: &Device, node: &Str, labels: &Labels) -> bool {
        let (named, is_everywhere, selector) = self.reach_of(device);
        named == node || is_everywhere || selector.is_some_and(|on| on.matches(labels, Some(node)))
    }

    /// Whether any of its devices does.
    pub fn reaches(&self, node: &Str, labels: &Labels) -> bool {
        let deciding = if self.per_device_node_selection { self.devices.len() } else { 1 };
        self.devices.iter().take(deciding).any(|device| self.reaches_by(device, node, labels))
    }
}

impl Device {
    /// Whether it uses a feature of which a snapshot of format 1 holds only the presence.
    pub fn uses_newer_features(&self) -> bool {
        self.allow_multiple_allocations || !(self.taints.is_empty() && self.consumes_counters.is_empty())
    }

    /// A name without a domain belongs to the driver's.
    pub fn attribute(&self, driver: &str, qualified: &str) -> Option<&DeviceAttribute> {
        let short = || self.attributes.get(qualified.strip_prefix(driver)?.strip_prefix('/')?);
        self.attributes.get(qualified).or_else(short)
    }
}

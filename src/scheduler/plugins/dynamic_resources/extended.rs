//! Extended resources that a DeviceClass supplies, on nodes where no device plugin does.

use std::{cmp::Reverse, collections::BTreeMap};

use smol_str::format_smolstr;

use crate::{
    cluster::{Cluster, NodeInfo, Resource, Resources},
    k8s::{DeviceClass, Kind, Pod, ResourceClaim, Str, annotation},
    scheduler::{Shortage, Uncertainty},
};

const IMPLICIT_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

/// The class behind each of a pod's requests that has one.
#[derive(Default)]
pub struct DeviceBacked<'a> {
    classes: BTreeMap<Resource, &'a DeviceClass>,
    pub uncertainty: Option<Uncertainty>,
}

/// The requests of the claim that the scheduler makes for a pod.
pub struct Extended<'a> {
    requests: Vec<ExtendedRequest<'a>>,
    /// The pod's other extended resources, if it has any that a class supplies.
    unbacked: Vec<(Resource, i64)>,
}

pub struct ExtendedRequest<'a> {
    pub resource: Resource,
    pub class: &'a DeviceClass,
    pub count: usize,
}

impl<'a> DeviceBacked<'a> {
    /// Of two classes with one name the newer wins, and then the first by name.
    pub fn of(cluster: &'a Cluster, requests: &Resources) -> Self {
        let is_revealed = || cluster.device_classes.iter().any(|class| !class.spec.extended_resource_name.is_empty());
        let is_on = || cluster.version.has_device_backed_resources() || is_revealed();
        if !(requests.iter().any(|(resource, _)| resource.is_special()) && is_on()) {
            return Self::default();
        }
        let mut all: Vec<_> = cluster.device_classes.iter().collect();
        all.sort_by_key(|class| Reverse(class.metadata.creation_timestamp));
        let mut classes = BTreeMap::new();
        for class in all {
            let implicit = format_smolstr!("{IMPLICIT_PREFIX}{}", class.metadata.name);
            for resource in [class.spec.extended_resource_name.clone(), implicit].map(Resource::Other) {
                if requests.get(&resource) > 0 {
                    classes.entry(resource).or_insert(class);
                }
            }
        }
        Self { classes, uncertainty: Uncertainty::of_incidental(cluster, Kind::DeviceClass) }
    }

    pub fn class_of(&self, resource: &Resource) -> Option<&'a DeviceClass> {
        self.classes.get(resource).copied()
    }
}

impl<'a> Extended<'a> {
    /// One for each container and sidecar, and one for what other init containers need beyond them.
    pub fn of(cluster: &'a Cluster, pod: &Pod, requests: &Resources) -> Self {
        let (spec, mut all) = (&pod.spec, Vec::new());
        let classes = DeviceBacked::of(cluster, requests).classes;
        let is_extended =
            |name: &str| name.starts_with(IMPLICIT_PREFIX) || (name.contains('/') && !name.contains("kubernetes.io/"));
        let unbacked = requests.iter().take_while(|_| !classes.is_empty());
        let unbacked =
            unbacked.filter(|(resource, _)| is_extended(resource.name()) && !classes.contains_key(resource)).collect();
        for (resource, class) in classes {
            let lasting = spec.init_containers.iter().filter(|init| init.is_sidecar()).chain(&spec.containers);
            let mut counts: Vec<_> = lasting.filter_map(|each| resource.amount_in(&each.resources.requests)).collect();
            let total = requests.get(&resource) - resource.amount_in(&spec.overhead).unwrap_or(0);
            counts.push(counts.iter().fold(total, |rest, count| rest.saturating_sub(*count)));
            let counts = counts.into_iter().filter_map(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
            all.extend(counts.map(|count| ExtendedRequest { resource: resource.clone(), class, count }));
        }
        Self { requests: all, unbacked }
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// The plugin itself refuses a node that does not list one of the other resources, even if the profile ignores it.
    pub fn unlisted_on(&self, node: &NodeInfo) -> Option<Shortage> {
        let listed = &node.object.status.allocatable;
        let mut unlisted = self.unbacked.iter().filter(|(resource, _)| !listed.contains_key(resource.name()));
        unlisted.find_map(|(resource, amount)| Shortage::on(node, resource, *amount))
    }

    /// Where a device plugin offers a resource, devices are no fallback. Each comes with its position.
    pub fn on<'s>(&'s self, node: &'s NodeInfo) -> impl Iterator<Item = (usize, &'s ExtendedRequest<'a>)> {
        self.requests.iter().enumerate().filter(|(_, request)| node.allocatable.get(&request.resource) == 0)
    }
}

/// The claim of an earlier attempt. While a pod is being bound, its claim is that of the current one.
pub fn left_over_claim<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<&'a Str> {
    let is_being_bound = cluster.version.nominates_while_binding() && !pod.status.nominated_node_name.is_empty();
    let is_extended = |name: &Str| name.contains('/');
    let asks = || pod.spec.all_containers().any(|container| container.resources.requests.keys().any(is_extended));
    if cluster.resource_claims.is_empty() || pod.is_hypothetical() || is_being_bound || !asks() {
        return None;
    }
    let is_own = |claim: &&ResourceClaim| {
        claim.metadata.is_controlled_by(&pod.metadata)
            && claim.metadata.is_annotated(annotation::EXTENDED_RESOURCE_CLAIM, "true")
    };
    cluster.resource_claims.within(&pod.metadata.namespace).find(is_own).map(|claim| &claim.metadata.name)
}

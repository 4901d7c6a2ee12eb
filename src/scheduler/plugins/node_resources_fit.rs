//! NodeResourcesFit: each request above zero, and one pod slot, against what is allocatable and not yet requested.

use crate::scheduler::{Blocker, Feature, Plugin, Shortage, Uncertainty};
use crate::{
    cluster::{Cluster, NodeInfo, Resource, Resources, requests_of},
    k8s::PodSpec,
};

pub struct NodeResourcesFit {
    pub requests: Resources,
    /// Each with whether a DeviceClass may supply it on a node that does not allocate it.
    wanted: Vec<(Resource, i64, bool)>,
}

impl NodeResourcesFit {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec) -> Self {
        let is_device_backed = |resource: &Resource| {
            cluster.version.has_device_backed_resources()
                && (resource.name().starts_with("deviceclass.resource.kubernetes.io/")
                    || cluster.device_classes.iter().any(|class| resource.is(&class.spec.extended_resource_name)))
        };
        let requests = requests_of(spec);
        let wanted = requests.iter().map(|(resource, amount)| (resource.clone(), amount, is_device_backed(&resource)));
        Self { wanted: wanted.collect(), requests }
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        for (resource, requested, is_device_backed) in &self.wanted {
            let free = node.free(resource);
            if *requested <= free {
                continue;
            }
            let allocatable = node.allocatable.get(resource);
            blockers.push(if *is_device_backed && allocatable == 0 {
                Blocker::Unknown(Plugin::DynamicResources, Uncertainty::NewerFeature(Feature::DeviceBackedResources))
            } else {
                let (resource, room) = (resource.clone(), node.room(resource));
                Blocker::Resource(Shortage { resource, requested: *requested, free, room, allocatable })
            });
        }
    }
}

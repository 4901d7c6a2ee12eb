//! NodeResourcesFit: each request above zero, and one pod slot, against what is allocatable and not yet requested.

use super::dynamic_resources::DeviceBacked;
use crate::{
    cluster::{Cluster, NodeInfo, Resource, Resources, requests_of},
    k8s::PodSpec,
    scheduler::{Blocker, Plugin, Shortage, Uncertainty, budget::MOST_BLOCKERS},
};

pub struct NodeResourcesFit {
    pub requests: Resources,
    /// Each with whether a DeviceClass supplies it on a node that does not allocate it.
    wanted: Vec<(Resource, i64, bool)>,
    /// What hides whether a class supplies an extended resource.
    classes_uncertainty: Option<Uncertainty>,
}

impl NodeResourcesFit {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec) -> Self {
        let (requests, profile) = (requests_of(spec), cluster.profiles.of(spec));
        let backed = DeviceBacked::of(cluster, &requests);
        let wanted = requests.iter().filter(|(resource, _)| !profile.ignores(resource.name()));
        let wanted = wanted.map(|(resource, amount)| (resource.clone(), amount, backed.class_of(&resource).is_some()));
        Self { wanted: wanted.collect(), classes_uncertainty: backed.uncertainty, requests }
    }

    pub fn is_device_backed(&self) -> bool {
        self.wanted.iter().any(|(.., is_device_backed)| *is_device_backed)
    }

    /// Whether [`Self::filter`] is sure to refuse the node. It builds no blocker, and so takes a fraction of the time.
    pub fn is_short_on(&self, node: &NodeInfo) -> bool {
        let mut own = self.wanted.iter().filter(|(.., is_device_backed)| !is_device_backed);
        own.any(|(resource, requested, _)| *requested > node.free(resource))
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        let most = blockers.len() + MOST_BLOCKERS;
        for (resource, requested, is_device_backed) in &self.wanted {
            let Some(shortage) = Shortage::on(node, resource, *requested).filter(|_| blockers.len() < most) else {
                continue;
            };
            match &self.classes_uncertainty {
                _ if !shortage.is_not_offered() || resource.is_huge_pages() => {
                    blockers.push(Blocker::Resource(shortage))
                }
                Some(uncertainty) => blockers.push(Blocker::Unknown(Plugin::DynamicResources, uncertainty.clone())),
                None if *is_device_backed => {}
                None => blockers.push(Blocker::Resource(shortage)),
            }
        }
    }
}

impl Shortage {
    #[inline]
    pub(super) fn on(node: &NodeInfo, resource: &Resource, requested: i64) -> Option<Self> {
        let free = node.free(resource);
        (requested > free).then(|| Self {
            resource: resource.clone(),
            requested,
            free,
            room: node.room(resource),
            allocatable: node.allocatable.get(resource),
        })
    }
}

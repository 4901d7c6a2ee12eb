//! The arithmetic for one resource on one node.

use crate::{
    cluster::{NodeInfo, Resource, Resources},
    text::{Formatter, Say, Text, amount, amount_of, text, with_unit},
};

#[derive(Debug)]
pub struct Sum {
    pub resource: Resource,
    requested: i64,
    used: i64,
    allocatable: i64,
}

impl Sum {
    pub fn all(requests: &Resources, node: &NodeInfo) -> Vec<Self> {
        let requests = requests.iter().filter(|(resource, _)| !resource.is_pod_slots());
        let sum = |(resource, requested)| Self {
            requested,
            used: node.used.get(&resource),
            allocatable: node.allocatable.get(&resource),
            resource,
        };
        requests.map(sum).collect()
    }
}

impl Say for Sum {
    fn say(&self, f: &Formatter<'_>) -> Text {
        let [requested, used] =
            [self.requested, self.used].map(|each| with_unit(&self.resource, amount(&self.resource, each)));
        text!(f, "{} in use + {} is within {}", used, requested, amount_of(&self.resource, self.allocatable))
    }
}

//! How full each pool is, before the change and after the plan.

use std::collections::BTreeMap;

use crate::{
    api::{PlannedPool, PoolUse},
    cluster::{CPU, Cluster, MEMORY, Resource, Resources},
    k8s::{Str, TaintPurpose},
    simulation::is_accelerator,
};

#[derive(Default)]
struct Totals {
    nodes: i64,
    requested: Resources,
    allocatable: Resources,
}

pub fn before_and_after(before: &Cluster, after: &Cluster) -> Vec<PlannedPool> {
    let (before, after, empty) = (totals(before), totals(after), Totals::default());
    let pool = |(name, after): (&&Str, &Totals)| {
        let before = before.get(name).unwrap_or(&empty);
        let resource = if after.nodes > 0 { after.scarcest() } else { before.scarcest() };
        PlannedPool {
            name: name.to_string(),
            before: Some(before.use_of(&resource)),
            after: Some(after.use_of(&resource)),
        }
    };
    after.iter().map(pool).collect()
}

/// Of the nodes that take pods.
fn totals(cluster: &Cluster) -> BTreeMap<&Str, Totals> {
    let mut pools = BTreeMap::<_, Totals>::new();
    for node in cluster.nodes.iter() {
        let pool = pools.entry(&node.pool).or_default();
        if !node.is_cordoned && node.taints.iter().all(|(_, purpose)| *purpose == TaintPurpose::Deliberate) {
            pool.nodes += 1;
            pool.requested.add(&node.used);
            pool.allocatable.add(&node.allocatable);
        }
    }
    pools
}

impl Totals {
    fn percent(&self, resource: &Resource) -> i64 {
        (100.0 * self.requested.get(resource) as f64 / self.allocatable.get(resource).max(1) as f64).round() as i64
    }

    fn scarcest(&self) -> Resource {
        let accelerators = self.allocatable.iter().map(|(resource, _)| resource).filter(is_accelerator);
        let resources = [MEMORY, CPU].map(Resource::named).into_iter().chain(accelerators);
        resources.max_by_key(|resource| self.percent(resource)).unwrap_or_else(|| Resource::named(CPU))
    }

    fn use_of(&self, resource: &Resource) -> PoolUse {
        PoolUse { nodes: self.nodes, resource: resource.name().to_owned(), requested_percent: self.percent(resource) }
    }
}

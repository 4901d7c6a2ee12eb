//! Whether more nodes would pass a node group's maximum or a NodePool's limits, which count whole nodes.

use itertools::Itertools;

use super::{
    advice::{raise_limit, raise_replicas},
    evidence::Limit,
    group_names::{holds, pool_name},
    status::Status,
};
use crate::{
    api::Action,
    cluster::{CPU, Cluster, MEMORY, NodeInfo, Resource, Resources},
    diagnosis::suggestion::Advice,
    k8s::{KARPENTER_POOL_LABEL, NodePool, Str},
    text::{Readers, text},
};

const NODES: &str = "nodes";

/// The limits that stand in the way of so many more nodes like each of these, as advice to raise them.
pub fn limit_on(cluster: &Cluster, added: &[(&NodeInfo, usize)]) -> Vec<Advice> {
    let readers = Readers::of_cluster();
    let count = |nodes: &[(&NodeInfo, usize)]| nodes.iter().map(|(_, count)| *count as i64).sum::<i64>();
    let mut descriptions = Vec::new();
    for group in Status::newest(cluster).unwrap_or_default().groups {
        let more = count(&added.iter().copied().filter(|(node, _)| holds(&group, node)).collect_vec());
        let needed = group.target.saturating_add(more);
        if more > 0 && needed > group.max {
            descriptions.push(readers.sentence(|f| {
                let name = f.group("node group", pool_name(&group.name));
                text!(f, "Raise the maximum size of {} from {} to at least {}.", name, group.max, needed)
            }));
        }
    }
    for pool in cluster.node_pools.iter() {
        let name = &pool.metadata.name;
        let nodes = added.iter().copied().filter(|(node, _)| is_of_pool(node, name)).collect_vec();
        if nodes.is_empty() {
            continue;
        }
        if let Some(replicas) = pool.spec.replicas {
            descriptions.push(readers.sentence(|f| raise_replicas(f, name, replicas, count(&nodes))));
        } else if let Some(limit) = passed_by(pool, &nodes) {
            descriptions.push(readers.sentence(|f| raise_limit(f, name, &limit)));
        }
    }
    descriptions.into_iter().map(|description| Advice::new(Action::FixAutoscaler, description)).collect()
}

pub fn is_of_pool(node: &NodeInfo, pool: &Str) -> bool {
    node.labels().get(KARPENTER_POOL_LABEL) == Some(pool)
}

/// The limit that these nodes would pass by most.
pub fn passed_by(pool: &NodePool, nodes: &[(&NodeInfo, usize)]) -> Option<Limit> {
    let (limit, is_passed) = tightest(pool, |resource| {
        let each = |node: &NodeInfo| match resource.is(NODES) {
            true => 1,
            false => resource.amount_in(&node.object.status.capacity).unwrap_or(node.allocatable.get(resource)),
        };
        nodes.iter().map(|(node, count)| each(node).saturating_mul(*count as i64)).fold(0, i64::saturating_add)
    })?;
    is_passed.then_some(limit)
}

/// The limit with the least room for the smallest node that could hold the requests, and whether that is too little.
pub fn tightest_for(pool: &NodePool, requests: &Resources) -> Option<(Limit, bool)> {
    // A node need not have a resource that the pod does not ask for.
    let least =
        |resource: &Resource| requests.get(resource).max([CPU, MEMORY, NODES].contains(&resource.name()).into());
    tightest(pool, least).map(|(limit, is_passed)| (Limit { needed: None, ..limit }, is_passed))
}

fn tightest(pool: &NodePool, more: impl Fn(&Resource) -> i64) -> Option<(Limit, bool)> {
    let limits = pool.spec.limits.iter().filter_map(|(name, limit)| {
        let resource = Resource::named(name);
        let added = more(&resource);
        if added <= 0 {
            return None;
        }
        let used = pool.status.resources.get(name).copied().unwrap_or_default();
        let needed = used.plus(resource.quantity(added));
        let share = (needed.millis() as f64 / limit.millis().max(1) as f64 * 1e6) as i64;
        Some(((needed > *limit, share), Limit { resource: name.clone(), used, limit: *limit, needed: Some(needed) }))
    });
    limits.max_by_key(|(tightness, _)| *tightness).map(|((is_passed, _), limit)| (limit, is_passed))
}

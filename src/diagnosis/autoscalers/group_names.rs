//! Which nodes and which pool a node group stands for, by each platform's way of naming groups.

use std::sync::Arc;

use super::status::Group;
use crate::{
    cluster::{NodeInfo, POOL_LABELS},
    diagnosis::context::AnalysisContext,
    k8s::{HOSTNAME_LABEL, NODE_NAME_FIELD, Operator, Requirement},
};

/// Whether the node is one of the group's.
pub fn holds(group: &Group, node: &NodeInfo) -> bool {
    let last = group.name.rsplit('/').next().unwrap_or_default();
    if group.name.contains("/instanceGroups/") {
        return last.strip_suffix("grp").is_some_and(|prefix| node.name.starts_with(prefix));
    }
    let is_set_of_deployment = group.name.starts_with("MachineDeployment/")
        && node.pool.rsplit_once('-').is_some_and(|(deployment, _)| deployment == last);
    let has_id = ["doks.digitalocean.com/node-pool-id", "k8s.scaleway.com/pool"]
        .iter()
        .any(|label| node.labels().get(*label) == Some(&group.name));
    is_set_of_deployment || has_id || (!node.pool.is_empty() && pool_name(&group.name) == node.pool)
}

/// The pool inside a group's name, where the platform puts it at a known place.
pub fn pool_name(group: &str) -> &str {
    let name = group.rsplit('/').next().unwrap_or_default();
    // `eks-<pool>-<uuid>`, `eksctl-<cluster>-nodegroup-<pool>-NodeGroup-<id>` and `aks-<pool>-<number>-vmss`.
    let eks = || name.strip_prefix("eks-")?.rsplitn(6, '-').nth(5);
    let eksctl = || Some(name.split_once("-nodegroup-")?.1.rsplit_once("-NodeGroup-")?.0);
    let aks = || Some(name.strip_prefix("aks-")?.strip_suffix("-vmss")?.rsplit_once('-')?.0);
    eks().or_else(eksctl).or_else(aks).unwrap_or(name)
}

pub fn is_named_after(group: &Group, pool: &str) -> bool {
    pool_name(&group.name) == pool
        || (group.name.contains("/instanceGroups/") && group.name.contains(&format!("-{pool}-")))
}

/// Whether the pod asks for one node, or for a pool that this group is known not to be.
pub fn is_excluded_by_name(cx: &AnalysisContext<'_>, group: &Group) -> bool {
    let is_name_readable = pool_name(&group.name) != group.name.rsplit('/').next().unwrap_or_default();
    let excludes = |wanted: &Arc<Requirement>| {
        // The label that must be absent is mostly another platform's, such as Karpenter's.
        let is_other_pool = is_name_readable
            && wanted.operator != Operator::DoesNotExist
            && POOL_LABELS.contains(&wanted.key.as_str())
            && !wanted.accepts(Some(&pool_name(&group.name).into()));
        is_other_pool
            || (wanted.operator == Operator::In && [HOSTNAME_LABEL, NODE_NAME_FIELD].contains(&wanted.key.as_str()))
    };
    cx.filters.node_affinity.alternatives().iter().all(|all| all.iter().any(excludes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_pool_in_each_platforms_group_name() {
        for (name, pool) in [
            ("eks-web-spot-1ac7e0b2-55d1-9f03-7be4-0c2d9a61f3e8", "web-spot"),
            ("eksctl-prod-nodegroup-ng-1-NodeGroup-1A2B3C", "ng-1"),
            ("aks-user-12345678-vmss", "user"),
            ("MachineSet/openshift-machine-api/prod-worker-a", "prod-worker-a"),
            ("workers", "workers"),
        ] {
            assert_eq!(pool_name(name), pool);
        }
    }
}

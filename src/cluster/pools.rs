//! Which pool a node belongs to, on the major platforms.

use crate::k8s::{KARPENTER_POOL_LABEL, Node, Str, annotation};

/// The labels that name a pool. The first that a node has wins.
pub const POOL_LABELS: [&str; 21] = [
    KARPENTER_POOL_LABEL,
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "hypershift.openshift.io/nodePool",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "worker.gardener.cloud/pool",
    "hcloud/node-group",
    "nodepool",
    "kubernetes.civo.com/civo-node-pool",
    "compute.coreweave.com/node-pool",
    "magnum.openstack.org/nodegroup",
    "ibm-cloud.kubernetes.io/worker-pool-name",
    "alibabacloud.com/nodepool-id",
    "vke.vultr.com/node-pool",
];

/// Empty if the node names no pool.
pub fn pool_of(node: &Node) -> Str {
    let (labels, annotations) = (&node.metadata.labels, &node.metadata.annotations);
    // A machine is named `<namespace>/<set>-<suffix>`.
    let machine_set = || {
        let machine = annotations.get(annotation::OPENSHIFT_MACHINE)?.rsplit('/').next()?;
        Some(Str::new(machine.rsplit_once('-')?.0))
    };
    (POOL_LABELS.iter().find_map(|label| labels.get(*label)))
        .or_else(|| annotations.get(annotation::CLUSTER_API_OWNER))
        .or_else(|| annotations.get(annotation::OCI_NODE_POOL))
        .cloned()
        .or_else(machine_set)
        .unwrap_or_default()
}

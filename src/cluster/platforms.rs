//! What platforms call things. Rules go by structure where they can, and look a name up here where they cannot.

use crate::k8s::Node;

const FARGATE_LABEL: (&str, &str) = ("eks.amazonaws.com/compute-type", "fargate");
const VIRTUAL_KUBELET_LABEL: (&str, &str) = ("type", "virtual-kubelet");
const VIRTUAL_KUBELET_TAINT: &str = "virtual-kubelet.io/provider";

/// Whether the node stands for a service and is no machine, so that it cannot be copied or enlarged.
pub fn is_virtual(node: &Node) -> bool {
    let has = |(key, value): (&str, &str)| node.metadata.labels.get(key).is_some_and(|own| own == value);
    has(FARGATE_LABEL)
        || has(VIRTUAL_KUBELET_LABEL)
        || node
            .spec
            .taints
            .iter()
            .any(|taint| taint.key == VIRTUAL_KUBELET_TAINT || (&*taint.key, &*taint.value) == FARGATE_LABEL)
}

//! What platforms call things. Rules go by structure where they can, and look a name up here where they cannot.

use crate::k8s::{BETA_REGION_LABEL, BETA_ZONE_LABEL, INSTANCE_TYPE_LABEL, Labels, Node, REGION_LABEL, ZONE_LABEL};

pub const FARGATE_LABEL: (&str, &str) = ("eks.amazonaws.com/compute-type", "fargate");
pub const FARGATE_SCHEDULER: &str = "fargate-scheduler";
/// GKE's second profile. It has the default filters, and packs its nodes.
pub const PACKING_SCHEDULER: &str = "gke.io/optimize-utilization-scheduler";
pub const VIRTUAL_KUBELET_LABEL: (&str, &str) = ("type", "virtual-kubelet");
const VIRTUAL_KUBELET_TAINT: &str = "virtual-kubelet.io/provider";

/// The names that the control plane's taint has had.
pub const CONTROL_PLANE_TAINTS: [&str; 3] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane"];
/// The label of a k3s load balancer's pods that names their Service, and the one that names its namespace.
pub const SERVICE_LABELS: (&str, &str) =
    ("svccontroller.k3s.cattle.io/svcname", "svccontroller.k3s.cattle.io/svcnamespace");
/// Marks a pod whose end ends a whole job.
pub const DRIVER_LABELS: [(&str, &str); 2] = [("spark-role", "driver"), ("ray.io/node-type", "head")];

/// Parts of the names or images of network plugins.
pub const NETWORK_PLUGINS: &[&str] = &[
    "aws-node",
    "calico-node",
    "cilium",
    "flannel",
    "canal",
    "weave-net",
    "antrea-agent",
    "kube-router",
    "kindnet",
    "ovnkube-node",
    "kube-ovn-cni",
    "azure-cns",
    "anetd",
    "netd",
];
/// Parts of the names of namespaces whose pods serve volumes.
pub const STORAGE_SYSTEMS: [&str; 9] =
    ["longhorn", "rook", "ceph", "openebs", "mayastor", "portworx", "piraeus", "linstor", "openshift-storage"];
/// The start of a node label or a taint, and parts of the name or image of what sets the label or lifts the taint.
const AGENTS: [(&str, &[&str]); 5] = [
    ("feature.node.kubernetes.io/", &["node-feature-discovery", "nfd-worker"]),
    ("nvidia.com/gpu.deploy.", &["gpu-operator"]),
    ("nvidia.com/", &["gpu-feature-discovery", "node-feature-discovery"]),
    ("node.cloudprovider.kubernetes.io/", &["cloud-controller", "cloud-node-manager", "cloud-provider"]),
    ("karpenter.sh/", &["karpenter"]),
];
/// Parts of a domain that say nothing about whose it is.
const COMMON_WORDS: [&str; 16] = [
    "com",
    "org",
    "net",
    "dev",
    "csi",
    "k8s",
    "x-k8s",
    "kubernetes",
    "node",
    "driver",
    "storage",
    "cloud",
    "topology",
    "example",
    "sigs",
    "cni",
];

/// An extended resource that a controller publishes, with no device plugin.
pub struct ManagedResource {
    prefix: &'static str,
    pub publisher: &'static str,
    pub advice: &'static str,
}

const MANAGED_RESOURCES: [ManagedResource; 4] = [
    ManagedResource {
        prefix: "vpc.amazonaws.com/pod-eni",
        publisher: "the VPC resource controller, on instance types that can have a trunk interface",
        advice: "Keep the pod to instance types that support security groups for pods, and check that ENABLE_POD_ENI is set in the VPC CNI.",
    },
    ManagedResource {
        prefix: "vpc.amazonaws.com/PrivateIPv4Address",
        publisher: "the VPC resource controller",
        advice: "Check that enable-windows-ipam is true in ConfigMap amazon-vpc-cni, and that the VPC resource controller supports the instance type.",
    },
    ManagedResource {
        prefix: "networking.gke.io.networks/",
        publisher: "GKE, for each further network that a node pool is attached to",
        advice: "Check that the network in the pod's networking.gke.io/interfaces annotation is attached to the node pool, and is of the right type.",
    },
    ManagedResource {
        prefix: "management.workload.openshift.io/",
        publisher: "the kubelet, where workload partitioning is on",
        advice: "Check that the node has the cluster's workload partitioning configuration.",
    },
];

/// The starts of labels that a Karpenter NodePool need not define, since the instance type decides them.
const WELL_KNOWN_TO_KARPENTER: [&str; 20] = [
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "karpenter.azure.com/",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
    "topology.kubernetes.io/",
    "topology.k8s.aws/",
    "node.kubernetes.io/",
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "nvidia.com/gpu.present",
    "topology.ebs.csi.",
    "kubernetes.azure.com/mode",
    "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/priority",
    "kubernetes.azure.com/os-sku",
    "kubernetes.azure.com/fips_enabled",
    "kubernetes.azure.com/cluster",
    "kubernetes.azure.com/sku-cpu",
    "kubernetes.azure.com/sku-memory",
];
/// The ends of the labels that give a machine's nominal size: in cores, and in MiB.
pub const CPU_LABELS: [&str; 2] = ["/instance-cpu", "/sku-cpu"];
pub const MEMORY_LABELS: [&str; 2] = ["/instance-memory", "/sku-memory"];

/// Why a cloud gave no working machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchFault {
    Quota,
    Addresses,
    Permission,
    Capacity,
    NeverJoins,
    Other,
}

/// In lower case. The first that an error holds decides: AWS reports a quota as a lack of capacity.
const LAUNCH_FAULTS: [(LaunchFault, &[&str]); 5] = [
    (LaunchFault::Quota, &["quota", "limitexceeded", "countexceeded"]),
    (LaunchFault::Addresses, &["freeaddresses", "ip space", "ip_space", "subnetisfull"]),
    (
        LaunchFault::Permission,
        &["authoriz", "authfailure", "permission", "notpermitted", "accessdenied", "forbidden", "service account"],
    ),
    (
        LaunchFault::Capacity,
        &["capacity", "out of resources", "stockout", "pool_exhausted", "allocationfailed", "skunotavailable"],
    ),
    (LaunchFault::NeverJoins, &["timeout", "timed out", "to register", "registrationfailed", "appear in time"]),
];

impl LaunchFault {
    pub fn of(error: &str) -> Self {
        let error = error.to_lowercase();
        let known = LAUNCH_FAULTS.iter().find(|(_, signs)| signs.iter().any(|sign| error.contains(sign)));
        known.map_or(Self::Other, |(fault, _)| *fault)
    }
}

pub const DEFAULT_MAX_PODS: i64 = 110;

/// What sets the number of pods that a node may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodLimit {
    Kubelet,
    /// On EKS each pod takes an address of one of the machine's network interfaces.
    AddressesOfMachineType,
    /// On GKE and AKS it is a property of the pool, which cannot be changed.
    Pool,
    /// A node's usual range has 256 addresses.
    AddressRange,
}

impl PodLimit {
    pub fn of(node: &Node, limit: i64) -> Self {
        let has_label = |prefixes: &[&str]| {
            node.metadata.labels.keys().any(|key| prefixes.iter().any(|prefix| key.starts_with(prefix)))
        };
        let is_eks = has_label(&["eks.amazonaws.com/", "alpha.eksctl.io/", "karpenter.k8s.aws/"])
            || node.status.node_info.kubelet_version.contains("-eks-");
        match limit {
            // These two are what EKS sets where addresses are not the bound.
            _ if is_eks && ![DEFAULT_MAX_PODS, 250].contains(&limit) => Self::AddressesOfMachineType,
            _ if has_label(&["cloud.google.com/gke-", "kubernetes.azure.com/"]) => Self::Pool,
            250..=256 => Self::AddressRange,
            _ => Self::Kubelet,
        }
    }
}

/// What lets a cloud's nodes pull from that cloud's own registry, with no pull secret.
pub fn role_for_pulls(host: &str) -> Option<&'static str> {
    const ROLES: [(&str, &str); 4] = [
        (".amazonaws.com", "AmazonEC2ContainerRegistryReadOnly on the node role, and the repository's policy"),
        (".azurecr.io", "AcrPull for the kubelet identity, which az aks update --attach-acr gives"),
        (".pkg.dev", "roles/artifactregistry.reader for the nodes' service account, and a storage read scope"),
        ("gcr.io", "roles/artifactregistry.reader for the nodes' service account, and a storage read scope"),
    ];
    let is_of = |domain: &str| host.strip_suffix(domain).is_some_and(|rest| !rest.ends_with("k8s."));
    ROLES.iter().find(|(domain, _)| is_of(domain)).map(|(_, role)| *role)
}

pub fn has_label(labels: &Labels, (key, value): (&str, &str)) -> bool {
    labels.get(key).is_some_and(|own| own == value)
}

pub fn is_fargate(node: &Node) -> bool {
    has_label(&node.metadata.labels, FARGATE_LABEL)
        || node.spec.taints.iter().any(|taint| (&*taint.key, &*taint.value) == FARGATE_LABEL)
}

/// Whether the node stands for a service and is no machine, so that it cannot be copied or enlarged.
pub fn is_virtual(node: &Node) -> bool {
    is_fargate(node)
        || has_label(&node.metadata.labels, VIRTUAL_KUBELET_LABEL)
        || node.spec.taints.iter().any(|taint| taint.key == VIRTUAL_KUBELET_TAINT)
}

/// Of the name of a node or a node group: whether GKE Autopilot runs it.
pub fn is_autopilot(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|last| last.starts_with("gk3-"))
}

/// Of the name of a pool or a node group: whether GKE made it by node auto-provisioning.
pub fn is_auto_provisioned(name: &str) -> bool {
    is_autopilot(name) || name.starts_with("nap-") || name.contains("/instanceGroups/") && name.contains("nap-")
}

/// The standard key for a label that has an older name, or a name of a driver's own.
pub fn standard_label(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE_LABEL,
        BETA_ZONE_LABEL => ZONE_LABEL,
        _ if key.starts_with("topology.") && key.ends_with("/zone") => ZONE_LABEL,
        BETA_REGION_LABEL => REGION_LABEL,
        standard => standard,
    }
}

pub fn is_well_known_to_karpenter(key: &str) -> bool {
    WELL_KNOWN_TO_KARPENTER.iter().any(|prefix| standard_label(key).starts_with(prefix))
}

/// All that a machine can have for this label, where those are few.
pub fn possible_values(key: &str) -> Option<&'static [&'static str]> {
    match standard_label(key) {
        "kubernetes.io/arch" => Some(&["amd64", "arm64"]),
        "kubernetes.io/os" => Some(&["linux", "windows"]),
        "karpenter.sh/capacity-type" => Some(&["on-demand", "spot", "reserved"]),
        _ => None,
    }
}

pub fn managed_resource(name: &str) -> Option<&'static ManagedResource> {
    MANAGED_RESOURCES.iter().find(|known| name.starts_with(known.prefix))
}

/// Parts of the name or image of what is known to set this label, or to lift this taint.
pub fn agent_of(key: &str) -> Option<&'static [&'static str]> {
    AGENTS.iter().find(|(prefix, _)| key.starts_with(prefix)).map(|(_, names)| *names)
}

/// The words that say whose a resource, a driver or a taint is: `cilium` of `node.cilium.io/agent-not-ready`.
pub fn vendor_words(name: &str) -> Vec<&str> {
    let domain = name.split('/').next().unwrap_or_default();
    domain.split('.').filter(|word| word.len() > 2 && !COMMON_WORDS.contains(word)).collect()
}

/// Whether a name, a label or a machine type suggests the hardware behind an extended resource.
pub fn suggests_device(word: &str, resource: &str) -> bool {
    let device = resource.rsplit('/').next().unwrap_or_default();
    let is_gpu = device.contains("gpu") || device.starts_with("mig-");
    // AWS's families g5 and p4d, and Azure's series N.
    let is_gpu_type = matches!(word.as_bytes(), [b'g' | b'p', b'2'..=b'9', ..]) || word.starts_with("Standard_N");
    (device.len() > 2 && word.contains(device))
        || is_gpu && (is_gpu_type || ["gpu", "accelerator", "nvidia"].iter().any(|sign| word.contains(sign)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_why_a_launch_failed() {
        for (error, fault) in [
            ("insufficient capacity, with fleet error(s), VcpuLimitExceeded: more than 32", LaunchFault::Quota),
            ("insufficient capacity, InsufficientFreeAddressesInSubnet", LaunchFault::Addresses),
            ("InsufficientInstanceCapacity: none in this zone", LaunchFault::Capacity),
            ("scale up failed: GCE out of resources.", LaunchFault::Capacity),
            ("AuthFailure.ServiceLinkedRoleCreationNotPermitted", LaunchFault::Permission),
            ("timeout: Scale-up timed out for node group web", LaunchFault::NeverJoins),
            ("Internal error", LaunchFault::Other),
        ] {
            assert_eq!(LaunchFault::of(error), fault, "{error}");
        }
    }

    #[test]
    fn finds_the_vendor_in_a_name() {
        assert_eq!(vendor_words("node.cilium.io/agent-not-ready"), ["cilium"]);
        assert_eq!(vendor_words("ebs.csi.aws.com"), ["ebs", "aws"]);
        assert_eq!(vendor_words("example.com/licence"), [""; 0]);
    }
}

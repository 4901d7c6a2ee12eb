//! The pods that a workload's controller would make.

use std::cmp::Reverse;

use smol_str::{ToSmolStr, format_smolstr};

use crate::{
    cluster::{Cluster, NodeInfo, Owner},
    explainer::Selection,
    k8s::*,
    scheduler::NodeAffinity,
};

/// Stands for the hash of a template that no controller has seen.
const REVISION: Str = Str::new_static("what-if");

/// What the DaemonSet controller lets its pods tolerate.
const DAEMON_TOLERATIONS: [(&str, &str); 6] = [
    (NOT_READY_TAINT, "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    (CORDON_TAINT, "NoSchedule"),
];

pub struct PodSet {
    pub owner: Owner,
    kind: Kind,
    workload: Workload,
    /// What all replicas have in common.
    model: Pod,
    /// For a DaemonSet: the node of each replica.
    nodes: Vec<Str>,
}

impl PodSet {
    pub fn of_pod(pod: Pod) -> Self {
        let metadata =
            Meta { uid: Str::default(), creation_timestamp: None, deletion_timestamp: None, ..pod.metadata.clone() };
        let mut spec = pod.spec;
        // A pod that was saved from a cluster names the node that it had, not one that it asks for.
        if !pod.metadata.uid.is_empty() {
            spec.node_name = Str::default();
        }
        Self {
            owner: Owner::of_kind(Kind::Pod, metadata.key()),
            kind: Kind::Pod,
            workload: Workload { metadata: metadata.clone(), ..Workload::default() },
            model: Pod { metadata, spec, ..Pod::default() },
            nodes: Vec::new(),
        }
    }

    /// A DaemonSet gets a pod for each of `nodes` that it selects and tolerates.
    pub fn of_workload<'a>(kind: Kind, workload: &Workload, nodes: impl Iterator<Item = &'a NodeInfo>) -> Self {
        let owner = Owner::of_kind(kind, workload.metadata.key());
        let Template { mut metadata, mut spec } = workload.template().cloned().unwrap_or_default();
        metadata.namespace = owner.key.namespace.clone();
        metadata.uid = Str::default();
        metadata.owner_references = vec![OwnerReference {
            api_version: owner.api_version.clone(),
            kind: owner.kind.clone(),
            name: owner.key.name.clone(),
            uid: workload.metadata.uid.clone(),
            controller: true,
        }];
        let labels = match kind {
            Kind::Deployment => vec![("pod-template-hash", REVISION)],
            Kind::StatefulSet | Kind::DaemonSet => vec![("controller-revision-hash", REVISION)],
            Kind::Job | Kind::CronJob => {
                ["job-name", "batch.kubernetes.io/job-name"].map(|key| (key, owner.key.name.clone())).into()
            }
            _ => Vec::new(),
        };
        metadata.labels.extend(labels.into_iter().map(|(key, value)| (key.into(), value)));
        let mut hosts = Vec::new();
        if kind == Kind::DaemonSet {
            let network = spec.host_network.then_some(("node.kubernetes.io/network-unavailable", "NoSchedule"));
            spec.tolerations
                .extend(DAEMON_TOLERATIONS.into_iter().chain(network).map(|(key, effect)| tolerating(key, effect)));
            let ways = NodeAffinity::pre_filter(&spec).alternatives();
            let is_selected =
                |node: &NodeInfo| ways.iter().any(|way| way.iter().all(|wanted| NodeAffinity::meets(node, wanted)));
            let is_tolerated = |node: &NodeInfo| node.taints.iter().all(|(taint, _)| spec.tolerates(taint));
            let is_named = |node: &NodeInfo| spec.node_name.is_empty() || spec.node_name == node.name;
            hosts.extend(
                nodes
                    .filter(|node| is_selected(node) && is_tolerated(node) && is_named(node))
                    .map(|node| node.name.clone()),
            );
        }
        Self { owner, kind, workload: workload.clone(), model: Pod { metadata, spec, ..Pod::default() }, nodes: hosts }
    }

    pub fn wanted(&self) -> usize {
        if self.kind == Kind::DaemonSet { self.nodes.len() } else { self.workload.wanted_pods() as usize }
    }

    pub fn pod(&self, index: usize) -> Pod {
        let mut pod = self.model.clone();
        let name = &self.owner.key.name;
        match self.kind {
            Kind::Pod => {}
            Kind::StatefulSet => {
                let ordinal = self.workload.spec.ordinals.start as usize + index;
                pod.metadata.name = format_smolstr!("{name}-{ordinal}");
                let labels = &mut pod.metadata.labels;
                labels.insert("statefulset.kubernetes.io/pod-name".into(), pod.metadata.name.clone());
                labels.insert("apps.kubernetes.io/pod-index".into(), ordinal.to_smolstr());
            }
            // No real pod, and no replica of another kind of workload, can have such a name.
            Kind::Deployment => pod.metadata.name = format_smolstr!("{name}#{}", index + 1),
            _ => pod.metadata.name = format_smolstr!("{name}#{}{}", self.owner.kind.to_lowercase(), index + 1),
        }
        let named = std::mem::take(&mut pod.spec.node_name);
        if let Some(node) = self.nodes.get(index) {
            pod.spec.affinity.node_affinity.required = Some(NodeSelector::of_node(node));
        } else if !named.is_empty() {
            // The kubelet admits such a pod without the scheduler, and ignores NoSchedule taints.
            pod.spec.affinity.node_affinity.required = Some(NodeSelector::of_node(&named));
            pod.spec.tolerations.push(tolerating("", "NoSchedule"));
        }
        pod
    }

    pub fn claim_templates(&self) -> &[PersistentVolumeClaim] {
        &self.workload.spec.volume_claim_templates
    }

    /// Whether a later replica can fit where an earlier one did not, and would be made.
    pub fn goes_on_after_refusal(&self) -> bool {
        self.kind == Kind::DaemonSet || self.workload.spec.pod_management_policy == "Parallel"
    }

    /// A Helm hook runs and ends apart from the release, so it keeps no room.
    pub fn is_hook(&self) -> bool {
        self.workload.metadata.annotations.contains_key(annotation::HELM_HOOK)
    }

    /// Its place in the queue: by priority, and then DaemonSets first, as they have no choice of node.
    pub fn turn(&self, cluster: &Cluster) -> (Reverse<i32>, bool) {
        let mut pod = self.model.clone();
        // A pod that is refused takes no room, whatever its turn.
        let _ = cluster.admit(&mut pod);
        (Reverse(pod.spec.priority()), self.kind != Kind::DaemonSet)
    }

    /// A manifest names its own namespace, so that is not tested.
    pub fn is_in(&self, selection: &Selection) -> bool {
        selection.labels.matches(&self.model.metadata.labels)
            && selection.subject.as_ref().is_none_or(|subject| subject.is(&self.owner))
    }
}

fn tolerating(key: &str, effect: &str) -> Toleration {
    Toleration { key: key.into(), operator: "Exists".into(), effect: effect.into(), ..Toleration::default() }
}

//! The pods that controllers make: from a template, or like one that exists.

use smol_str::{ToSmolStr, format_smolstr};

use crate::{cluster::Owner, k8s::*};

/// The labels by which controllers tell one template's pods from the next one's.
pub const REVISION_LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];
/// No real pod has this in its name, and no real node's name starts with that or sorts after it.
pub const SIMULATED_POD: char = '#';
pub const SIMULATED_NODE: &str = "~new-";

pub fn unique_name(owner: &str, serial: usize) -> Str {
    format_smolstr!("{owner}{SIMULATED_POD}{serial}")
}

/// The pod as it was before the API server and the scheduler added to it, as far as that matters.
pub fn recreated(pod: &Pod) -> Pod {
    let metadata =
        Meta { uid: Str::default(), creation_timestamp: None, deletion_timestamp: None, ..pod.metadata.clone() };
    let mut spec = PodSpec { node_name: Str::default(), ..pod.spec.clone() };
    if pod.is_daemon() && !pod.spec.node_name.is_empty() {
        spec.affinity.node_affinity.required = Some(NodeSelector::of_node(&pod.spec.node_name));
    }
    // The new pod has labels of its own to merge into its selectors.
    let unmerge = |selector: &mut Option<LabelSelector>, keys: &[Str]| {
        selector.iter_mut().for_each(|selector| selector.match_expressions.retain(|each| !keys.contains(&each.key)));
    };
    for term in spec.affinity.pod_affinity.required.iter_mut().chain(&mut spec.affinity.pod_anti_affinity.required) {
        unmerge(&mut term.label_selector, &term.match_label_keys);
        unmerge(&mut term.label_selector, &term.mismatch_label_keys);
    }
    for rule in &mut spec.topology_spread_constraints {
        unmerge(&mut rule.label_selector, &rule.match_label_keys);
    }
    Pod { metadata, spec, ..Pod::default() }
}

/// What all pods of the workload's template have in common.
pub fn from_template(owner: &Owner, workload: &Workload) -> Pod {
    let Template { mut metadata, mut spec } = workload.template().cloned().unwrap_or_default();
    (metadata.namespace, metadata.uid) = (owner.key.namespace.clone(), Str::default());
    match owner.known_kind() {
        Some(Kind::Job | Kind::CronJob) => {
            metadata
                .labels
                .extend(["job-name", "batch.kubernetes.io/job-name"].map(|key| (key.into(), owner.key.name.clone())));
        }
        Some(Kind::DaemonSet) => spec.tolerations.extend(spec.daemon_tolerations()),
        _ => {}
    }
    let mut pod = Pod { metadata, spec, ..Pod::default() };
    adopt(&mut pod, owner);
    without_scheduler(pod)
}

/// Something is expected to lift a new pod's gates. One that names its node is admitted by the kubelet alone, which
/// ignores NoSchedule taints.
pub fn without_scheduler(mut pod: Pod) -> Pod {
    pod.spec.scheduling_gates.clear();
    let named = std::mem::take(&mut pod.spec.node_name);
    if !named.is_empty() {
        pod.spec.affinity.node_affinity.required = Some(NodeSelector::of_node(&named));
        let any = Toleration { operator: "Exists".into(), effect: "NoSchedule".into(), ..Toleration::default() };
        pod.spec.tolerations.push(any);
    }
    pod
}

/// Makes it the pod of a template that no controller has seen.
pub fn revise(pod: &mut Pod, owner: &Owner, serial: usize) {
    let label = REVISION_LABELS[usize::from(!has_replica_sets(owner))];
    pod.metadata.labels.insert(label.into(), format_smolstr!("simulated-{serial}"));
    adopt(pod, owner);
}

/// A Deployment, or a custom resource that is judged as one.
pub fn has_replica_sets(owner: &Owner) -> bool {
    matches!(owner.known_kind(), Some(Kind::Deployment) | None)
}

/// Orders templates by when they were changed.
pub fn revision_serial(pod: &Pod) -> Option<usize> {
    REVISION_LABELS.iter().find_map(|label| pod.metadata.labels.get(*label)?.strip_prefix("simulated-")?.parse().ok())
}

pub fn adopt(pod: &mut Pod, owner: &Owner) {
    let Owner { api_version, kind, key } = owner.clone();
    pod.metadata.owner_references =
        vec![OwnerReference { api_version, kind, name: key.name, uid: Str::default(), controller: true }];
}

/// A StatefulSet's pod, with the claims of its own name.
pub fn with_ordinal(model: &Pod, set: &str, ordinal: usize) -> Pod {
    let (mut pod, name) = (model.clone(), format_smolstr!("{set}-{ordinal}"));
    let claims = pod.spec.volumes.iter_mut().filter_map(|volume| volume.persistent_volume_claim.as_mut());
    for source in claims.filter(|_| !model.metadata.name.is_empty()) {
        if let Some(template) = source.claim_name.strip_suffix(&format!("-{}", model.metadata.name)) {
            source.claim_name = format_smolstr!("{template}-{name}");
        }
    }
    pod.metadata.labels.insert("statefulset.kubernetes.io/pod-name".into(), name.clone());
    pod.metadata.labels.insert("apps.kubernetes.io/pod-index".into(), ordinal.to_smolstr());
    pod.metadata.name = name;
    pod
}

/// A DaemonSet's pod.
pub fn for_node(model: &Pod, node: &Str) -> Pod {
    let mut pod = model.clone();
    pod.spec.affinity.node_affinity.required = Some(NodeSelector::of_node(node));
    pod
}

/// The node that a DaemonSet's waiting pod is for.
pub fn pinned_node(pod: &Pod) -> Option<&Str> {
    let term = pod.spec.affinity.node_affinity.required.as_ref()?.node_selector_terms.first()?;
    term.match_fields.first()?.values.first()
}

/// Its filters depend on its own claims, node or nomination.
pub fn is_individual(pod: &Pod) -> bool {
    pod.is_daemon()
        || pod.spec.volumes.iter().any(|volume| volume.affects_scheduling())
        || !pod.spec.resource_claims.is_empty()
        || !pod.status.nominated_node_name.is_empty()
}

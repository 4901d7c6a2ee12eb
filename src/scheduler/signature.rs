//! Which pods can share an analysis.

use std::sync::Arc;

use super::plugins::dynamic_resources::left_over_claim;
use crate::{
    cluster::{Access, Cluster, GangRef, Owner, SharedPodInfo, WorkloadId},
    k8s::{JOB_LABELS, Key, Kind, LabelSelector, Pod, PodAffinityTerm, PodSpec, Str, Workload},
};

/// These tell apart the pods of a StatefulSet or an indexed Job, which may be thousands.
const REPLICA_LABELS: [&str; 3] =
    ["statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index"];

/// All that an analysis reads of a pod. Pods of one shape get one answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodSignature {
    shared: SharedPodInfo,
    is_hypothetical: bool,
    gang: Option<GangRef>,
    /// Stands for the owner, where like pods have one each.
    origin: Origin,
    /// Set where the pod has claims of its own or a promised node.
    name: Option<Str>,
    /// Set where the scheduler's message can stand in for objects that a file lacks.
    message: Option<Str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Origin {
    Workload(WorkloadId),
    /// A Job that has this pod alone. Thousands may wait that differ only in their names, so those are left out.
    Job {
        template: Option<Box<PodSpec>>,
        wanted_pods: u32,
        cron_job: Option<Owner>,
    },
}

impl PodSignature {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Self {
        let is_individual = pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some())
            || pod.spec.resource_claims.iter().any(|entry| entry.resource_claim_name.is_empty())
            || !pod.status.nominated_node_name.is_empty()
            || left_over_claim(cluster, pod).is_some();
        let lacks_kinds = Kind::ALL.iter().any(|kind| *cluster.coverage.of(*kind) == Access::NotInFile);
        let mut shared = SharedPodInfo::of(pod, cluster.version);
        let origin = Origin::of(cluster, pod);
        shared.owner.take_if(|_| !matches!(origin, Origin::Workload(WorkloadId::Owned(_))));
        for key in REPLICA_LABELS.into_iter().chain(JOB_LABELS) {
            if shared.labels.contains_key(key) && !is_selected_on(cluster, pod, key) {
                shared.labels.remove(key);
            }
        }
        Self {
            shared,
            is_hypothetical: pod.is_hypothetical(),
            gang: GangRef::of(pod),
            origin,
            name: is_individual.then(|| pod.metadata.name.clone()),
            message: pod.refusal().filter(|_| lacks_kinds).map(|refusal| refusal.message.clone()),
        }
    }

    /// Whether the pods of other workloads may have it too.
    pub fn is_of_like_jobs(&self) -> bool {
        matches!(self.origin, Origin::Job { .. })
    }
}

impl Origin {
    fn of(cluster: &Cluster, pod: &Pod) -> Self {
        let mut owners = cluster.owners_of(pod).into_iter();
        let is_lone_job = |owner: &Owner| owner.known_kind() == Some(Kind::Job) && has_one_pod(cluster, &owner.key);
        let Some(job) = owners.next().filter(is_lone_job) else { return Self::Workload(cluster.workload_id(pod)) };
        let job = cluster.workload(&job);
        Self::Job {
            template: job.and_then(Workload::template).map(|template| Box::new(template.spec.clone())),
            wanted_pods: job.map_or(1, Workload::wanted_pods),
            cron_job: owners.last(),
        }
    }
}

/// Of a controller that has a waiting pod.
fn has_one_pod(cluster: &Cluster, controller: &Key) -> bool {
    let is_its = |pod: &Arc<Pod>| pod.metadata.controller().is_some_and(|own| own.name == controller.name);
    !cluster.waiting.named_after(controller).nth(1).is_some_and(is_its)
        && cluster.placed.controlled_by(&controller.namespace, &controller.name).next().is_none()
}

/// Whether any rule that is tried on the pod's labels looks at this one.
fn is_selected_on(cluster: &Cluster, pod: &Pod, key: &str) -> bool {
    let reads = |selector: &Option<LabelSelector>, merged_keys: &[Str]| {
        let mut requirements = selector.iter().flat_map(LabelSelector::requirements);
        requirements.any(|wanted| wanted.key == key) || merged_keys.iter().any(|merged| merged == key)
    };
    let term_reads = |term: &PodAffinityTerm| {
        reads(&term.label_selector, &term.match_label_keys) || reads(&None, &term.mismatch_label_keys)
    };
    let placed = cluster.placed.repelling(&pod.metadata.namespace).map(|(shared, _)| &shared.spec);
    let nominated = cluster.waiting.nominated().filter_map(|key| Some(&cluster.waiting.get(key)?.spec));
    let repelling =
        placed.chain(nominated).chain([&pod.spec]).flat_map(|spec| &spec.affinity.pod_anti_affinity.required);
    let has_defaults = !cluster.profiles.of(&pod.spec).default_constraints.is_empty();
    let mut services = cluster.services.within(&pod.metadata.namespace).take_while(|_| has_defaults);
    services.any(|service| service.spec.selector.contains_key(key))
        || repelling.chain(&pod.spec.affinity.pod_affinity.required).any(term_reads)
        || pod.spec.topology_spread_constraints.iter().any(|rule| reads(&rule.label_selector, &rule.match_label_keys))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::k8s::Object;

    const INDEX: &str = "batch.kubernetes.io/job-completion-index";

    fn replicas_are_alike(cluster: &Cluster, spec: &Value) -> bool {
        let [first, second] = ["0", "1"].map(|index| {
            let pod = json!({"metadata": {"name": index, "labels": {INDEX: index}}, "spec": spec});
            PodSignature::of(cluster, &serde_json::from_value(pod).unwrap())
        });
        first == second
    }

    #[test]
    fn a_replicas_index_counts_only_where_a_rule_selects_on_it() {
        let terms = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": {INDEX: "0"}}}]});
        let mut cluster = Cluster::default();
        assert!(replicas_are_alike(&cluster, &json!({})));
        assert!(!replicas_are_alike(&cluster, &json!({"affinity": {"podAffinity": terms}})));
        assert!(!replicas_are_alike(&cluster, &json!({"topologySpreadConstraints": [{"matchLabelKeys": [INDEX]}]})));

        let neighbour = json!({"spec": {"nodeName": "a", "affinity": {"podAntiAffinity": terms}}});
        cluster.apply(Object::decode(Kind::Pod, neighbour).unwrap());
        assert!(!replicas_are_alike(&cluster, &json!({})));
    }
}

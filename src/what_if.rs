//! A dry run: lays manifests over the cluster, and places their pods one after another. Pure.
//!
//! It gives the state that a release settles in. It knows no rollout surge, no preemption and no new nodes but those
//! in the manifests.

mod claims;
mod overlay;
mod placement;
mod replicas;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use itertools::Itertools;
use jiff::SignedDuration;

pub use self::claims::create_for_hypothetical_pods;
use self::replicas::PodSet;
use crate::{
    api::{Agreement, Cause, Outlook, Replicas, SchedulingDiagnosis, Status, Subject, WorkloadRef},
    cluster::Cluster,
    explainer::{Explainer, Selection},
    k8s::{Kind, Object, Pod},
    scheduler::PodSignature,
};

/// A cluster holds no more.
const MAX_REPLICAS: u32 = 150_000;

#[derive(Debug, thiserror::Error)]
#[error("{kind} {name} asks for {replicas} replicas; --what-if places at most {MAX_REPLICAS}")]
pub struct TooManyReplicas {
    kind: &'static str,
    name: String,
    replicas: u32,
}

/// A workload on its way into the cluster.
struct WorkloadRun {
    pod_set: PodSet,
    /// The replicas that have no node yet.
    unplaced: Vec<usize>,
    /// The last replica's, from just before it was placed.
    diagnosis: Option<SchedulingDiagnosis>,
}

pub struct WhatIf {
    explainer: Explainer,
    pod_sets: Vec<PodSet>,
}

impl WhatIf {
    /// Applies the manifests, and takes away the pods of the workloads that they replace.
    pub fn lay_over(
        cluster: &mut Cluster,
        manifests: Vec<Object>,
        explainer: Explainer,
    ) -> Result<Self, TooManyReplicas> {
        for object in &manifests {
            if let Some(replicas) =
                object.as_workload().map(|each| each.wanted_pods()).filter(|count| *count > MAX_REPLICAS)
            {
                return Err(TooManyReplicas {
                    kind: object.kind().api().name,
                    name: object.meta().name.to_string(),
                    replicas,
                });
            }
        }
        // The scheduler has not seen this cluster, so it is never to blame.
        let explainer = Explainer { settle: SignedDuration::MAX, ..explainer };
        Ok(Self { explainer, pod_sets: overlay::apply(cluster, manifests) })
    }

    pub fn has_workload_in(&self, selection: &Selection) -> bool {
        self.pod_sets.iter().any(|pod_set| pod_set.is_in(selection))
    }

    /// A diagnosis for each workload, and then for each selected pod that was waiting already.
    pub fn run(self, cluster: &mut Cluster, selection: &Selection) -> Vec<SchedulingDiagnosis> {
        let Self { explainer, pod_sets } = self;
        let mut relieved = place_waiting(cluster, selection, &explainer);
        let mut runs: Vec<_> = pod_sets.into_iter().map(WorkloadRun::new).collect();
        let mut queue: Vec<_> = runs.iter_mut().collect();
        queue.sort_by_cached_key(|run| run.pod_set.turn(cluster));
        let (hooks, mut queue): (Vec<_>, Vec<_>) = queue.into_iter().partition(|run| run.pod_set.is_hook());
        for hook in hooks {
            hook.advance(cluster, &explainer);
            hook.diagnosis = Some(hook.conclude(cluster, &explainer));
            overlay::evict(cluster, &hook.pod_set.owner);
        }
        // One workload's pods can be what another's affinity or spread was waiting for.
        while queue.iter_mut().map(|run| run.advance(cluster, &explainer)).sum::<usize>() > 0 {}

        let is_selected = |run: &&mut WorkloadRun| run.pod_set.is_in(selection);
        let mut diagnoses: Vec<_> =
            runs.iter_mut().filter(is_selected).map(|run| run.conclude(cluster, &explainer)).collect();
        relieved.extend(explainer.diagnose(cluster, selection));
        for scheduler in relieved.iter_mut().filter_map(|diagnosis| diagnosis.status.as_mut()?.scheduler.as_mut()) {
            scheduler.agreement = Agreement::Unknown.to_string();
        }
        diagnoses.append(&mut relieved);
        diagnoses
    }
}

/// Pods that wait already are ahead in the queue. Returns the diagnoses of the selected ones that now fit.
fn place_waiting(cluster: &mut Cluster, selection: &Selection, explainer: &Explainer) -> Vec<SchedulingDiagnosis> {
    let mut queue: Vec<_> =
        cluster.waiting.values().filter(|pod| pod.spec.scheduling_gates.is_empty()).cloned().collect();
    queue.sort_by_key(|pod| (Reverse(pod.spec.priority()), pod.metadata.creation_timestamp));
    let (mut refused, mut relieved) = (HashSet::new(), BTreeMap::<_, (i64, Vec<_>)>::new());
    for pod in queue {
        let shape = PodSignature::of(cluster, &pod);
        let Some(placement) = (!refused.contains(&shape)).then(|| placement::find_placement(cluster, &pod)).flatten()
        else {
            refused.insert(shape);
            continue;
        };
        let (count, diagnoses) = relieved.entry(cluster.workload_of(&pod)).or_default();
        *count += 1;
        if selection.has_waiting(cluster, &pod) && (diagnoses.is_empty() || !explainer.replicas_once) {
            diagnoses.push(explainer.diagnose_pod(cluster, &pod, 1));
        }
        placement.take(cluster);
    }
    let counted = |(count, diagnoses): (i64, Vec<SchedulingDiagnosis>)| {
        diagnoses.into_iter().update(move |diagnosis| diagnosis.status.get_or_insert_default().affected_pods = count)
    };
    relieved.into_values().flat_map(counted).collect()
}

impl WorkloadRun {
    fn new(pod_set: PodSet) -> Self {
        Self { unplaced: (0..pod_set.wanted()).collect(), pod_set, diagnosis: None }
    }

    /// Places the replicas that fit, and returns how many those were.
    fn advance(&mut self, cluster: &mut Cluster, explainer: &Explainer) -> usize {
        let (before, mut is_blocked) = (self.unplaced.len(), false);
        let mut left = before;
        self.unplaced.retain(|index| {
            if is_blocked {
                return true;
            }
            let pod = replica(&self.pod_set, *index, cluster);
            let Some(placement) = placement::find_placement(cluster, &pod) else {
                is_blocked = !self.pod_set.goes_on_after_refusal();
                return true;
            };
            left -= 1;
            if left == 0 {
                self.diagnosis = Some(explainer.diagnose_pod(cluster, &pod, self.pod_set.wanted()));
            }
            placement.take(cluster);
            false
        });
        before - left
    }

    /// Why the next replica does not fit, or else where the last one did.
    fn conclude(&mut self, cluster: &mut Cluster, explainer: &Explainer) -> SchedulingDiagnosis {
        let mut diagnosis = match (self.diagnosis.take(), self.unplaced.first()) {
            (Some(diagnosis), _) => diagnosis,
            (None, Some(next)) => {
                let pod = replica(&self.pod_set, *next, cluster);
                explainer.diagnose_pod(cluster, &pod, self.unplaced.len())
            }
            (None, None) => self.without_pods(),
        };
        let wanted = self.pod_set.wanted() as i64;
        diagnosis.metadata.name = Some(self.pod_set.owner.key.name.to_string());
        diagnosis.status.get_or_insert_default().replicas =
            Some(Replicas { wanted, fitting: wanted - self.unplaced.len() as i64 });
        diagnosis
    }

    fn without_pods(&self) -> SchedulingDiagnosis {
        let owner = &self.pod_set.owner;
        let workload = WorkloadRef {
            api_group: owner.group().into(),
            kind: owner.kind.to_string(),
            name: owner.key.name.to_string(),
        };
        let mut diagnosis = SchedulingDiagnosis::new(
            &workload.name.clone(),
            Subject { workload_ref: Some(workload), ..Subject::default() },
        );
        diagnosis.metadata.namespace = Some(owner.key.namespace.to_string());
        let summary = match owner.known_kind() {
            Some(Kind::DaemonSet) => "It makes no pod: its selector and tolerations leave no node.",
            _ => "It asks for no pod.",
        };
        let (cause, outlook) = (Cause::None.to_string(), Outlook::Unknown.to_string());
        diagnosis.status = Some(Status { cause, outlook, summary: summary.to_owned(), ..Status::default() });
        diagnosis
    }
}

/// The replica, with the claims that its controllers would make for it.
fn replica(pod_set: &PodSet, index: usize, cluster: &mut Cluster) -> Pod {
    let mut pod = pod_set.pod(index);
    claims::create(cluster, &mut pod, pod_set.claim_templates());
    pod
}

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
use self::replicas::Plan;
use crate::{
    api::{Agreement, Cause, Outlook, Replicas, SchedulingDiagnosis, Status, Subject, WorkloadRef},
    cluster::Cluster,
    diagnosis::Shape,
    inquiry::{Inquiry, Selection},
    objects::{Kind, Object, Pod},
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
struct Trial {
    plan: Plan,
    /// The replicas that have no node yet.
    unplaced: Vec<usize>,
    /// The last replica's, from just before it was placed.
    diagnosis: Option<SchedulingDiagnosis>,
}

pub struct WhatIf {
    inquiry: Inquiry,
    plans: Vec<Plan>,
}

impl WhatIf {
    /// Applies the manifests, and takes away the pods of the workloads that they replace.
    pub fn lay_over(cluster: &mut Cluster, manifests: Vec<Object>, inquiry: Inquiry) -> Result<Self, TooManyReplicas> {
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
        let inquiry = Inquiry { settle: SignedDuration::MAX, ..inquiry };
        Ok(Self { inquiry, plans: overlay::apply(cluster, manifests) })
    }

    pub fn has_workload_in(&self, selection: &Selection) -> bool {
        self.plans.iter().any(|plan| plan.is_in(selection))
    }

    /// A diagnosis for each workload, and then for each selected pod that was waiting already.
    pub fn run(self, cluster: &mut Cluster, selection: &Selection) -> Vec<SchedulingDiagnosis> {
        let Self { inquiry, plans } = self;
        let mut relieved = place_waiting(cluster, selection, &inquiry);
        let mut trials: Vec<_> = plans.into_iter().map(Trial::new).collect();
        let mut queue: Vec<_> = trials.iter_mut().collect();
        queue.sort_by_cached_key(|trial| trial.plan.turn(cluster));
        let (hooks, mut queue): (Vec<_>, Vec<_>) = queue.into_iter().partition(|trial| trial.plan.is_hook());
        for hook in hooks {
            hook.advance(cluster, &inquiry);
            hook.diagnosis = Some(hook.conclude(cluster, &inquiry));
            overlay::evict(cluster, &hook.plan.owner);
        }
        // One workload's pods can be what another's affinity or spread was waiting for.
        while queue.iter_mut().map(|trial| trial.advance(cluster, &inquiry)).sum::<usize>() > 0 {}

        let is_selected = |trial: &&mut Trial| trial.plan.is_in(selection);
        let mut diagnoses: Vec<_> =
            trials.iter_mut().filter(is_selected).map(|trial| trial.conclude(cluster, &inquiry)).collect();
        relieved.extend(inquiry.diagnose(cluster, selection));
        for scheduler in relieved.iter_mut().filter_map(|diagnosis| diagnosis.status.as_mut()?.scheduler.as_mut()) {
            scheduler.agreement = Agreement::Unknown.to_string();
        }
        diagnoses.append(&mut relieved);
        diagnoses
    }
}

/// Pods that wait already are ahead in the queue. Returns the diagnoses of the selected ones that now fit.
fn place_waiting(cluster: &mut Cluster, selection: &Selection, inquiry: &Inquiry) -> Vec<SchedulingDiagnosis> {
    let mut queue: Vec<_> =
        cluster.waiting.values().filter(|pod| pod.spec.scheduling_gates.is_empty()).cloned().collect();
    queue.sort_by_key(|pod| (Reverse(pod.spec.rank()), pod.metadata.creation_timestamp));
    let (mut refused, mut relieved) = (HashSet::new(), BTreeMap::<_, (i64, Vec<_>)>::new());
    for pod in queue {
        let shape = Shape::of(cluster, &pod);
        let Some(seat) = (!refused.contains(&shape)).then(|| placement::find_seat(cluster, &pod)).flatten() else {
            refused.insert(shape);
            continue;
        };
        let (count, diagnoses) = relieved.entry(cluster.workload_of(&pod)).or_default();
        *count += 1;
        if selection.has_waiting(cluster, &pod) && (diagnoses.is_empty() || !inquiry.replicas_once) {
            diagnoses.push(inquiry.diagnose_pod(cluster, &pod, 1));
        }
        seat.take(cluster);
    }
    let counted = |(count, diagnoses): (i64, Vec<SchedulingDiagnosis>)| {
        diagnoses.into_iter().update(move |diagnosis| diagnosis.status.get_or_insert_default().affected_pods = count)
    };
    relieved.into_values().flat_map(counted).collect()
}

impl Trial {
    fn new(plan: Plan) -> Self {
        Self { unplaced: (0..plan.wanted()).collect(), plan, diagnosis: None }
    }

    /// Places the replicas that fit, and returns how many those were.
    fn advance(&mut self, cluster: &mut Cluster, inquiry: &Inquiry) -> usize {
        let (before, mut is_blocked) = (self.unplaced.len(), false);
        let mut left = before;
        self.unplaced.retain(|index| {
            if is_blocked {
                return true;
            }
            let pod = replica(&self.plan, *index, cluster);
            let Some(seat) = placement::find_seat(cluster, &pod) else {
                is_blocked = !self.plan.goes_on_after_refusal();
                return true;
            };
            left -= 1;
            if left == 0 {
                self.diagnosis = Some(inquiry.diagnose_pod(cluster, &pod, self.plan.wanted()));
            }
            seat.take(cluster);
            false
        });
        before - left
    }

    /// Why the next replica does not fit, or else where the last one did.
    fn conclude(&mut self, cluster: &mut Cluster, inquiry: &Inquiry) -> SchedulingDiagnosis {
        let mut diagnosis = match (self.diagnosis.take(), self.unplaced.first()) {
            (Some(diagnosis), _) => diagnosis,
            (None, Some(next)) => {
                let pod = replica(&self.plan, *next, cluster);
                inquiry.diagnose_pod(cluster, &pod, self.unplaced.len())
            }
            (None, None) => self.without_pods(),
        };
        let wanted = self.plan.wanted() as i64;
        diagnosis.metadata.name = Some(self.plan.owner.key.name.to_string());
        diagnosis.status.get_or_insert_default().replicas =
            Some(Replicas { wanted, fitting: wanted - self.unplaced.len() as i64 });
        diagnosis
    }

    fn without_pods(&self) -> SchedulingDiagnosis {
        let owner = &self.plan.owner;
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
fn replica(plan: &Plan, index: usize, cluster: &mut Cluster) -> Pod {
    let mut pod = plan.pod(index);
    claims::create(cluster, &mut pod, plan.claim_templates());
    pod
}

//! The answers to "why is it not running?" that are not about scheduling.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Selection;
use crate::{
    api::WorkloadDiagnosis,
    cluster::{Access, Cluster, Owner, PodInfo},
    k8s::{Condition, Key, Kind, Str, Waiting, Workload},
};

#[derive(Debug)]
pub enum Remark {
    NothingPending(Selection),
    /// A pod that has its node and does not run, and how many more of its workload wait for the same reason.
    Placed {
        pod: Key,
        node: Str,
        node_state: NodeState,
        waiting: Option<(Str, Waiting)>,
        alike: usize,
    },
    /// The named pod, which has its node and has started.
    Started {
        pod: Key,
        node: Str,
        node_state: NodeState,
    },
    /// What `status` says of a workload whose pods are not made, or not admitted by a queue.
    NotCreated(Box<WorkloadDiagnosis>),
    /// The named workload, which has no pod and no complaint.
    Idle {
        workload: Owner,
        why: Idleness,
    },
    /// The Jobs that got no diagnosis of their own, since it would repeat one that is shown.
    LikeJobs(Vec<Key>),
    FromController,
    NoPodsInInput,
    NothingToPlace,
    /// Pods could be listed in this namespace alone, though all were asked for.
    OnlyNamespace(Str),
}

#[derive(Clone, Copy, Debug)]
pub enum NodeState {
    Ready,
    /// For how long, if that is known.
    Silent(Option<SignedDuration>),
    NotReady,
    Gone,
    Unread,
}

#[derive(Clone, Copy, Debug)]
pub enum Idleness {
    ScaledToZero,
    Suspended,
    /// A Job or CronJob, whose pods may have finished or not be due.
    BetweenRuns,
    /// Only a manifest: no API server has seen it.
    NotApplied,
    Unexplained,
}

impl Selection {
    /// All there is to say beside the diagnoses of unscheduled pods.
    pub fn remarks(&self, cluster: &Cluster, now: Timestamp, not_created: Vec<WorkloadDiagnosis>) -> Vec<Remark> {
        let placed = cluster.placed.iter().map(|pod| &**pod);
        let placed = placed.filter(|pod| self.has_placed(cluster, &pod.name, &pod.shared)).collect_vec();
        let mut remarks = self.stuck(cluster, &placed, now);
        remarks.extend(not_created.into_iter().map(Box::new).map(Remark::NotCreated));
        if remarks.is_empty() && !cluster.waiting.values().any(|pod| self.has_waiting(cluster, pod)) {
            remarks.push(self.all_is_quiet(cluster, &placed, now));
        }
        if let (None, Access::OnlyIn(namespace)) = (&self.namespace, cluster.coverage.of(Kind::Pod)) {
            remarks.push(Remark::OnlyNamespace(namespace.clone()));
        }
        remarks
    }

    /// A container that keeps crashing is not Pending, so it is mentioned only when asked about by name.
    fn stuck(&self, cluster: &Cluster, placed: &[&PodInfo], now: Timestamp) -> Vec<Remark> {
        let mut groups = BTreeMap::<_, Vec<&PodInfo>>::new();
        for pod in placed.iter().filter(|pod| pod.deletion_timestamp.is_none()) {
            let Some(detail) = &pod.detail else { continue };
            let is_stuck = detail.is_pending || (self.subject.is_some() && detail.waiting.is_some());
            if !is_stuck {
                continue;
            }
            let owner = pod.shared.owner.as_ref().map_or(&pod.name, |owner| &owner.name);
            // Without a reason the node is the suspect, so each node gets its say.
            let reason = detail.waiting.as_ref().map_or(&pod.node, |(_, waiting)| &waiting.reason);
            groups.entry((&pod.shared.namespace, owner, reason)).or_default().push(pod);
        }
        let remark = |pods: Vec<&PodInfo>| {
            let pod = pods.iter().min_by_key(|pod| &pod.name)?;
            Some(Remark::Placed {
                pod: pod.key(),
                node: pod.node.clone(),
                node_state: node_state(cluster, &pod.node, now),
                waiting: pod.detail.as_ref()?.waiting.clone(),
                alike: pods.len() - 1,
            })
        };
        groups.into_values().filter_map(remark).collect()
    }

    fn all_is_quiet(&self, cluster: &Cluster, placed: &[&PodInfo], now: Timestamp) -> Remark {
        let named = self.subject.as_ref().and_then(|subject| {
            let kind = subject.known_kind()?;
            let mut workloads = cluster.workloads_of_kind(kind);
            let workload =
                workloads.find(|each| each.metadata.name == subject.name && self.covers(&each.metadata.namespace))?;
            Some((kind, workload))
        });
        let is_about_pod = self.subject.as_ref().is_some_and(|subject| subject.is_pod());
        match (placed, named) {
            ([], Some((kind, workload))) => {
                Remark::Idle { workload: Owner::of_kind(kind, workload.metadata.key()), why: idleness(kind, workload) }
            }
            ([pod], _) if is_about_pod && pod.deletion_timestamp.is_none() => Remark::Started {
                pod: pod.key(),
                node: pod.node.clone(),
                node_state: node_state(cluster, &pod.node, now),
            },
            _ if *cluster.coverage.of(Kind::Pod) == Access::NotInFile => Remark::NoPodsInInput,
            _ => Remark::NothingPending(self.clone()),
        }
    }
}

fn idleness(kind: Kind, workload: &Workload) -> Idleness {
    match kind {
        _ if workload.metadata.uid.is_empty() => Idleness::NotApplied,
        _ if workload.spec.suspend || workload.spec.paused => Idleness::Suspended,
        _ if workload.wanted_pods() == 0 => Idleness::ScaledToZero,
        Kind::Job | Kind::CronJob => Idleness::BetweenRuns,
        _ => Idleness::Unexplained,
    }
}

fn node_state(cluster: &Cluster, name: &str, now: Timestamp) -> NodeState {
    let Some(node) = cluster.nodes.named(name) else {
        return if *cluster.coverage.of(Kind::Node) == Access::Whole { NodeState::Gone } else { NodeState::Unread };
    };
    match Condition::find(&node.object.status.conditions, "Ready") {
        Some(ready) if ready.is_true() => NodeState::Ready,
        Some(ready) if ready.status == "False" => NodeState::NotReady,
        silent => NodeState::Silent(
            silent.and_then(|ready| ready.last_transition_time).map(|since| now.duration_since(since)),
        ),
    }
}

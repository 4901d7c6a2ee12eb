//! Which workloads get which checks.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::Check,
    cluster::{Cluster, Owner, PodInfo},
    explainer::Selection,
    k8s::{Kind, Str, Workload, annotation},
    proof::ReadyNow,
    simulation::{Operator, Successor, belongs_to_node, successor_of},
};

pub struct Subjects {
    all: BTreeMap<Owner, Subject>,
    /// The workloads of operators that podfit does not know.
    pub unchecked: usize,
}

struct Subject {
    checks: Vec<Check>,
    /// The values of `podfit.dev/accept` on it, its pods and its namespace.
    accepted: Vec<Str>,
}

impl Subjects {
    pub fn of(cluster: &Cluster, ready: &ReadyNow, selection: &Selection) -> Self {
        let mut subjects = Self { all: BTreeMap::new(), unchecked: 0 };
        let is_selected = |pod: &Arc<PodInfo>| selection.has_placed(cluster, &pod.name, &pod.shared);
        for (owner, pods) in ready.0.iter().filter(|(_, pods)| pods.iter().any(is_selected)) {
            let Some(pod) = pods.first().filter(|pod| is_a_service(pod)) else { continue };
            let is_known = successor_of(cluster, &pod.shared) != Successor::Unknown
                || Operator::of(cluster, &pod.shared).is_some();
            if is_known {
                subjects.add(cluster, owner, checks_of(cluster, owner, pod), pod.shared.accepted_risks.clone());
            } else {
                subjects.unchecked += 1;
            }
        }
        for cron_job in cluster.workloads_of_kind(Kind::CronJob).filter(|cron_job| !cron_job.spec.suspend) {
            let owner = Owner::of_kind(Kind::CronJob, cron_job.metadata.key());
            if selection.covers(&owner.key.namespace) && selection.subject.as_ref().is_none_or(|it| it.is(&owner)) {
                subjects.add(cluster, &owner, vec![Check::Restart], None);
            }
        }
        subjects
    }

    pub fn of_check(&self, check: Check) -> impl Iterator<Item = &Owner> {
        self.all.iter().filter(move |(_, subject)| subject.checks.contains(&check)).map(|(owner, _)| owner)
    }

    pub fn gets(&self, owner: &Owner, check: Check) -> bool {
        self.all.get(owner).is_some_and(|subject| subject.checks.contains(&check))
    }

    pub fn accepts(&self, owner: &Owner, check: Check) -> bool {
        let lists = self.all.get(owner).into_iter().flat_map(|subject| &subject.accepted);
        lists.flat_map(|list| list.split(',')).any(|name| name.trim().eq_ignore_ascii_case(check.into()))
    }

    fn add(&mut self, cluster: &Cluster, owner: &Owner, checks: Vec<Check>, of_pods: Option<Str>) {
        let namespace = cluster.namespaces.named(&owner.key.namespace).map(|namespace| &namespace.metadata);
        let objects = namespace.into_iter().chain(cluster.workload(owner).map(|workload| &workload.metadata));
        let accepted = objects.filter_map(|meta| meta.annotations.get(annotation::ACCEPT).cloned()).chain(of_pods);
        self.all.insert(owner.clone(), Subject { checks, accepted: accepted.collect() });
    }
}

/// It is meant to run for ever, and is no static pod.
fn is_a_service(pod: &Arc<PodInfo>) -> bool {
    let kind = pod.shared.owner.as_ref().map(|owner| owner.kind.as_str());
    let is_static = pod.shared.is_daemon && kind != Some("DaemonSet");
    matches!(pod.shared.spec.restart_policy.as_str(), "" | "Always") && kind != Some("Job") && !is_static
}

fn checks_of(cluster: &Cluster, owner: &Owner, pod: &PodInfo) -> Vec<Check> {
    let rolls = |workload: &Workload| !workload.spec.paused && workload.spec.update_strategy.r#type != "OnDelete";
    let has_rollouts = matches!(owner.known_kind(), Some(Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet));
    let applies = |check: &Check| match check {
        Check::Restart => true,
        Check::Rollout => has_rollouts && cluster.workload(owner).is_some_and(rolls),
        Check::Upgrade | Check::NodeLoss | Check::ZoneLoss => !belongs_to_node(cluster, &pod.shared),
    };
    Check::ALL.into_iter().filter(applies).collect()
}

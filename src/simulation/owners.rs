//! Whose pod it is, for the two questions that a simulation asks.

use crate::{
    cluster::{Cluster, Owner, PodInfo},
    k8s::{Kind, Pod, annotation},
};

/// The nearest owner that holds the pod's template and acts on a change to it: a Deployment, not its ReplicaSet.
pub fn template_owner(cluster: &Cluster, pod: &Pod) -> Option<Owner> {
    let mut owners = cluster.owners_of(pod).into_iter();
    let first = owners.next().filter(|owner| owner.known_kind().is_some_and(Kind::makes_pods))?;
    Some(owners.next().filter(|above| above.known_kind() == Some(Kind::Deployment)).unwrap_or(first))
}

/// The workload among whose ready pods it counts, or the pod itself if it has no owner. An operator may own several
/// Deployments, and the pods of one do not stand in for another's.
pub fn owner_of(cluster: &Cluster, pod: &Pod) -> Owner {
    nearest_workload(cluster.owners_of(pod)).unwrap_or_else(|| Owner::of_kind(Kind::Pod, pod.metadata.key()))
}

pub fn owner_of_placed(cluster: &Cluster, pod: &PodInfo) -> Owner {
    let owners = cluster.owners(&pod.shared.namespace, &pod.shared.labels, pod.shared.owner.as_ref());
    nearest_workload(owners).unwrap_or_else(|| Owner::of_kind(Kind::Pod, pod.key()))
}

/// Placeholders and pods that are annotated to be ignored count in no forecast.
pub fn is_counted(cluster: &Cluster, pod: &PodInfo) -> bool {
    let namespace = cluster.namespaces.named(&pod.shared.namespace);
    let is_namespace_ignored = namespace.is_some_and(|it| it.metadata.is_annotated(annotation::IGNORE, "true"));
    !(pod.shared.is_ignored || is_namespace_ignored || pod.shared.spec.is_placeholder())
}

fn nearest_workload(owners: Vec<Owner>) -> Option<Owner> {
    let is_link = match owners.as_slice() {
        [first, above, ..] => match first.known_kind() {
            Some(Kind::ReplicaSet) => true,
            Some(Kind::Job) => above.known_kind() == Some(Kind::CronJob),
            _ => false,
        },
        _ => false,
    };
    owners.into_iter().nth(is_link.into())
}

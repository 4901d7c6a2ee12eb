//! The selector of a profile's default constraints: that of the pod's Services, and of its controller.

use crate::{
    cluster::{Cluster, Field},
    k8s::{Kind, LabelSelector, Operator, Pod, Str},
    scheduler::Uncertainty,
};

const TEMPLATE_HASH: Str = Str::new_static("pod-template-hash");

/// Empty if nothing selects the pod, and no default constraint then holds for it.
pub fn selector(cluster: &Cluster, pod: &Pod) -> Result<LabelSelector, Uncertainty> {
    let meta = &pod.metadata;
    let mut selector = of_controller(cluster, pod)?;
    if let Some(access) = cluster.coverage.lack(Kind::Service, &meta.namespace) {
        // A Service adds only labels that the pod has. If the controller selects by all of them, it adds nothing.
        if meta
            .labels
            .keys()
            .any(|key| !selector.requirements().any(|each| each.key == *key && each.operator == Operator::In))
        {
            return Err(Uncertainty::Unread { kind: Kind::Service, access: access.clone() });
        }
    }
    let services = cluster.services.within(&meta.namespace).map(|service| &service.spec.selector);
    for labels in services.filter(|labels| labels.iter().all(|(key, value)| meta.labels.get(key) == Some(value))) {
        selector.merge_keys(&labels.keys().cloned().collect::<Vec<_>>(), Operator::In, &meta.labels);
    }
    Ok(selector)
}

fn of_controller(cluster: &Cluster, pod: &Pod) -> Result<LabelSelector, Uncertainty> {
    let owners = cluster.owners_of(pod);
    let kind = match owners.first().map(|owner| (owner.known_kind(), owner.kind.as_str())) {
        Some((Some(kind @ (Kind::ReplicaSet | Kind::StatefulSet | Kind::Deployment)), _)) => kind,
        Some((_, "ReplicationController")) => return Err(Uncertainty::OwnerSelector),
        _ => return Ok(LabelSelector::default()),
    };
    let stored = |position: usize| cluster.workload(owners.get(position)?)?.spec.selector.clone();
    // A ReplicaSet that is not made yet, or was not read, selects as its Deployment does, within its own revision.
    let is_deployment = |position: &usize| owners[*position].known_kind() == Some(Kind::Deployment);
    let by_deployment = || {
        let mut selector = stored((0..owners.len()).find(is_deployment)?)?;
        selector.merge_keys(&[TEMPLATE_HASH], Operator::In, &pod.metadata.labels);
        Some(selector)
    };
    let own = stored(0).filter(|_| kind != Kind::Deployment).or_else(by_deployment);
    match (own, cluster.coverage.lack(kind, &pod.metadata.namespace)) {
        (Some(selector), _) => Ok(selector),
        (None, Some(access)) => Err(Uncertainty::Unread { kind, access: access.clone() }),
        (None, None) if !cluster.coverage.knows(Field::WorkloadSpec) => Err(Uncertainty::OldSnapshot),
        (None, None) => Ok(LabelSelector::default()),
    }
}

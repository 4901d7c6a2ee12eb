//! A workload's next pod: its template, with what admission added to the pods that run.

use super::new_pods::{from_template, recreated};
use crate::{
    cluster::{Cluster, NodeInfo, Owner, Resource},
    k8s::{Container, Kind, Pod, PodSpec, Taint, Toleration, Workload, fill, ordinal},
};

/// What the pod's controller would make in its place. It is a copy only where its template was not read, as that of a
/// StatefulSet's earlier revision is not.
pub fn next_like(cluster: &Cluster, pod: &Pod) -> Pod {
    let copy = recreated(pod);
    let Some((owner, workload)) = template_holder(cluster, pod) else { return copy };
    let is_updated = pod.metadata.labels.get("controller-revision-hash") == Some(&workload.status.update_revision);
    if is_below_partition(workload, &pod.metadata.name) && !is_updated {
        return copy;
    }
    let mut new = from_template(&owner, workload);
    if is_made_from(&owner, workload, pod) {
        add_what_admission_added(cluster, &mut new, pod, workload);
    }
    if pod.is_daemon() {
        new.spec.affinity.node_affinity.required = copy.spec.affinity.node_affinity.required.clone();
    }
    let mut metadata = copy.metadata;
    metadata.labels.extend(new.metadata.labels);
    metadata.annotations.extend(new.metadata.annotations);
    Pod { metadata, ..new }
}

/// Whether a StatefulSet wants the pod of this name, and its update stops short of that.
pub fn is_below_partition(set: &Workload, pod: &str) -> bool {
    let partition = set.spec.update_strategy.rolling_update.partition;
    let index = ordinal(pod).and_then(|ordinal| ordinal.checked_sub(set.spec.ordinals.start));
    index.is_some_and(|index| index < partition.min(set.wanted_pods()))
}

/// `running` was made from the template of `old`, and `new` from that or a later one.
pub fn add_what_admission_added(cluster: &Cluster, new: &mut Pod, running: &Pod, old: &Workload) {
    let Some(old) = old.template() else { return };
    let (spec, has_admitted_resources) = (&mut new.spec, running.has_admitted_resources());
    let (admitted, old_spec) = (recreated(running).spec, &old.spec);

    let has_defaults = cluster.limit_ranges.within(&running.metadata.namespace).next().is_some();
    for container in spec.all_containers_mut() {
        let (Some(then), Some(now)) = (named(old_spec, container), named(&admitted, container)) else { continue };
        let states_none = then.resources.requests.is_empty() && then.resources.limits.is_empty();
        // A LimitRange gives its defaults afresh. A pod that was resized in place says nothing of the next.
        let is_set_by_webhook = if states_none { !has_defaults } else { has_admitted_resources };
        if is_set_by_webhook && container.resources == then.resources {
            container.resources.requests.extend(now.resources.requests.clone());
            for (name, limit) in container.resources.limits.iter_mut() {
                *limit = now.resources.limits.get(name).copied().unwrap_or(*limit);
            }
            if !has_defaults {
                fill(&mut container.resources.limits, &now.resources.limits);
            }
        }
    }
    let is_injected = |container: &&Container| named(old_spec, container).or(named(spec, container)).is_none();
    let injected = |all: &[Container]| all.iter().filter(is_injected).cloned().collect::<Vec<_>>();
    let (containers, init_containers) = (injected(&admitted.containers), injected(&admitted.init_containers));
    spec.containers.extend(containers);
    spec.init_containers.extend(init_containers);

    for toleration in admitted.tolerations {
        if !old_spec.tolerations.contains(&toleration) && !spec.tolerations.contains(&toleration) {
            spec.tolerations.push(toleration);
        }
    }
    let runtime_class = cluster.runtime_classes.named(&admitted.runtime_class_name);
    for (key, value) in admitted.node_selector {
        let is_of_class = runtime_class.is_some_and(|class| class.scheduling.node_selector.contains_key(&key));
        if !old_spec.node_selector.contains_key(&key) && !is_of_class {
            spec.node_selector.try_insert(key, value);
        }
    }
    for volume in admitted.volumes {
        let is_known = |spec: &PodSpec| spec.volumes.iter().any(|other| other.name == volume.name);
        let is_of_claim_template = running.metadata.controller().is_some_and(|owner| owner.kind == "StatefulSet")
            && new.metadata.name.is_empty()
            && volume.claim_name("").is_some_and(|claim| claim.ends_with(running.metadata.name.as_str()));
        if !is_known(old_spec) && !is_known(spec) && !is_of_claim_template {
            spec.volumes.push(volume);
        }
    }
    if old_spec.scheduler() == spec.scheduler() {
        spec.scheduler_name = admitted.scheduler_name;
    }
    // The class may not have been read. If it was, admission sets the priority afresh.
    if spec.priority_class_name == admitted.priority_class_name {
        fill_in(&mut spec.priority, &old_spec.priority, admitted.priority);
        fill_in(&mut spec.preemption_policy, &old_spec.preemption_policy, admitted.preemption_policy);
    }
    if admitted.service_account_name == "default" {
        fill_in(&mut spec.service_account_name, &old_spec.service_account_name, admitted.service_account_name);
    }
    if !running.is_daemon() {
        fill_in(&mut spec.affinity, &old_spec.affinity, admitted.affinity);
    }
    fill_in(&mut spec.runtime_class_name, &old_spec.runtime_class_name, admitted.runtime_class_name);
    let spread = admitted.topology_spread_constraints;
    fill_in(&mut spec.topology_spread_constraints, &old_spec.topology_spread_constraints, spread);
}

/// Does the work of the admission plugin ExtendedResourceToleration, if the nodes show that the server has it.
pub fn tolerate_extended_resources(cluster: &Cluster, pod: &mut Pod) {
    let lists = pod.spec.all_containers().flat_map(|each| [&each.resources.requests, &each.resources.limits]);
    let names = lists.flat_map(|list| list.keys()).filter(|name| name.contains('/'));
    let tolerations: Vec<Toleration> = names
        .map(|name| Toleration {
            key: name.clone(),
            operator: "Exists".into(),
            effect: "NoSchedule".into(),
            ..Toleration::default()
        })
        .collect();
    for toleration in tolerations {
        let is_tainted = |node: &&NodeInfo| node.taints.iter().any(|(taint, _)| toleration.covers(taint));
        let shows_plugin = |node: &NodeInfo| node.is_of_managed_cloud() || has_pod_given(cluster, node, &toleration);
        if !pod.spec.tolerations.contains(&toleration) && cluster.nodes.iter().filter(is_tainted).any(shows_plugin) {
            pod.spec.tolerations.push(toleration);
        }
    }
}

/// Whether a pod on the node requests the resource, and has the toleration although its template does not.
fn has_pod_given(cluster: &Cluster, node: &NodeInfo, toleration: &Toleration) -> bool {
    let taint = Taint { key: toleration.key.clone(), ..Taint::no_schedule("") };
    let mut users = node.pods.iter().filter(|pod| pod.shared.requests.get(&Resource::named(&toleration.key)) > 0);
    users.any(|pod| {
        let template = template_holder(cluster, &pod.to_pod()).and_then(|(_, workload)| workload.template());
        pod.shared.spec.tolerations.contains(toleration) && template.is_some_and(|it| !it.spec.tolerates(&taint))
    })
}

/// The nearest owner whose template was read.
pub fn template_holder<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<(Owner, &'a Workload)> {
    let owners = cluster.owners_of(pod).into_iter().take_while(|owner| owner.known_kind().is_some());
    let mut read = owners.filter_map(|owner| Some((cluster.workload(&owner)?, owner)));
    let (workload, owner) = read.find(|(it, _)| it.template().is_some_and(|it| !it.spec.containers.is_empty()))?;
    Some((owner, workload))
}

/// Otherwise what the pod has beyond the template may be left from an earlier one.
pub fn is_made_from(owner: &Owner, workload: &Workload, pod: &Pod) -> bool {
    let revision = &workload.status.update_revision;
    match owner.known_kind() {
        Some(Kind::StatefulSet) if !revision.is_empty() => {
            pod.metadata.labels.get("controller-revision-hash").is_none_or(|own| own == revision)
        }
        Some(Kind::ReplicaSet) => workload.metadata.controller().is_some(),
        _ => workload.spec.update_strategy.r#type != "OnDelete",
    }
}

fn named<'a>(spec: &'a PodSpec, like: &Container) -> Option<&'a Container> {
    spec.all_containers().find(|container| container.name == like.name)
}

/// For a field that neither template has.
fn fill_in<T: Default + PartialEq>(new: &mut T, old: &T, admitted: T) {
    if *new == T::default() && *old == T::default() {
        *new = admitted;
    }
}

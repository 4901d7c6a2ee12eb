//! Applies manifests to the model, as the API server and the controllers would before any pod is placed.

use std::collections::BTreeSet;

use super::{claims, placement, replicas::PodSet};
use crate::{
    cluster::{Access, Cluster, Owner},
    k8s::{HOSTNAME_LABEL, Key, Kind, Object, Str, annotation},
};

const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Returns the pod_sets of the pods and workloads among the manifests, in their order.
pub fn apply(cluster: &mut Cluster, mut manifests: Vec<Object>) -> Vec<PodSet> {
    manifests.retain(runs_on_install);
    // As with `kubectl apply`, the last manifest of an object stands.
    let mut seen = BTreeSet::new();
    manifests.reverse();
    manifests.retain(|object| seen.insert((object.kind(), object.meta().key())));
    manifests.reverse();
    // A claim's default class, or its volume, may come later in the file.
    manifests.sort_by_key(|object| object.kind() == Kind::PersistentVolumeClaim);

    let (makers, others): (Vec<_>, Vec<_>) =
        manifests.into_iter().partition(|object| object.kind() == Kind::Pod || object.kind().makes_pods());
    let is_new_node =
        |object: &&Object| object.kind() == Kind::Node && cluster.nodes.named(&object.meta().name).is_none();
    let new_nodes: Vec<Str> = others.iter().filter(is_new_node).map(|node| node.meta().name.clone()).collect();
    others.into_iter().for_each(|object| put(cluster, object));
    for maker in &makers {
        evict(cluster, &Owner::of_kind(maker.kind(), maker.meta().key()));
        cluster.remove(maker.kind(), &maker.meta().key());
    }
    start_daemons(cluster, &new_nodes);

    let mut pod_sets = Vec::new();
    for maker in makers {
        if let Some(workload) = maker.as_workload() {
            pod_sets.push(PodSet::of_workload(maker.kind(), workload, cluster.nodes.iter()));
            cluster.apply(maker);
        } else if let Object::Pod(pod) = maker {
            pod_sets.push(PodSet::of_pod(*pod));
        }
    }
    pod_sets
}

/// `helm template` also prints the hooks for tests, rollbacks and deletion.
fn runs_on_install(object: &Object) -> bool {
    let hooks = object.meta().annotations.get(annotation::HELM_HOOK);
    hooks.is_none_or(|hooks| hooks.contains("install") || hooks.contains("upgrade"))
}

fn put(cluster: &mut Cluster, mut object: Object) {
    let key = object.meta().key();
    match &mut object {
        // Applying these again does not undo their binding or allocation.
        Object::PersistentVolumeClaim(_) if cluster.volume_claims.get(&key).is_some() => return,
        Object::PersistentVolume(_) if cluster.volumes.get(&key).is_some() => return,
        Object::ResourceClaim(_) if cluster.resource_claims.get(&key).is_some() => return,
        Object::PersistentVolumeClaim(claim) => claims::admit(cluster, claim),
        Object::Namespace(namespace) => drop(namespace.metadata.labels.insert(NAMESPACE_NAME_LABEL.into(), key.name)),
        Object::Node(node) => {
            node.metadata.labels.try_insert(HOSTNAME_LABEL.into(), key.name);
            if *cluster.coverage.of(Kind::Node) == Access::NotInFile {
                cluster.coverage.set(Kind::Node, Access::Whole);
            }
        }
        _ => {}
    }
    cluster.apply(object);
}

/// Takes away the pod, or all pods of the workload, and frees their devices.
pub fn evict(cluster: &mut Cluster, owner: &Owner) {
    let namespace = &owner.key.namespace;
    let is_owner = |other: &Owner| other.key == owner.key && other.kind == owner.kind;
    let replicas = cluster.placed.replicas_in(namespace);
    let replicas = replicas
        .filter(|(shared, _)| cluster.owners(namespace, &shared.labels, shared.owner.as_ref()).iter().any(is_owner));
    let waiting = cluster
        .waiting
        .values()
        .filter(|pod| pod.metadata.namespace == *namespace && cluster.owners_of(pod).iter().any(is_owner));
    let names: BTreeSet<Str> = (replicas.flat_map(|(_, pods)| pods).map(|pod| pod.name.clone()))
        .chain(waiting.map(|pod| pod.metadata.name.clone()))
        .chain((owner.known_kind() == Some(Kind::Pod)).then(|| owner.key.name.clone()))
        .collect();
    for name in &names {
        cluster.remove(Kind::Pod, &Key::new(namespace, name));
    }
    claims::release_devices(cluster, namespace, &names);
}

/// A new node is not empty for long.
fn start_daemons(cluster: &mut Cluster, new_nodes: &[Str]) {
    let nodes = || new_nodes.iter().filter_map(|name| cluster.nodes.named(name));
    let daemon_sets = cluster.workloads_of_kind(Kind::DaemonSet);
    let pod_sets: Vec<_> = daemon_sets.map(|daemons| PodSet::of_workload(Kind::DaemonSet, daemons, nodes())).collect();
    for pod_set in pod_sets {
        for index in 0..pod_set.wanted() {
            let pod = super::replica(&pod_set, index, cluster);
            if let Some(placement) = placement::find_placement(cluster, &pod) {
                placement.take(cluster);
            }
        }
    }
}

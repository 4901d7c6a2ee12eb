//! Pods that the waiting pod lives on: its owner, its job's driver, and the storage system. No remedy may disturb them.

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{SharedPodInfo, platforms},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Veto,
    },
    k8s::{Key, Str},
    scheduler::Binding,
    text::text,
};

pub const RULE: Rule = Rule { codes: &[NEEDED_NEIGHBOUR], detect };

const NEEDED_NEIGHBOUR: Code = Code {
    name: "NeededNeighbour",
    meaning: "A pod on the closest node that must stay: the pod's owner or driver, or part of a storage system",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(closest) = cx.closest.filter(|_| cx.cause.blocks_suitable_nodes()) else { return };
    let (placed, meta) = (&cx.cluster.placed, &cx.pod.metadata);
    let owners = meta.owner_references.iter().filter(|owner| owner.kind == "Pod");
    let owners = owners.filter_map(|owner| placed.get(&Key::new(&meta.namespace, &owner.name)));
    let is_driver = |shared: &SharedPodInfo| {
        platforms::DRIVER_LABELS.into_iter().any(|label| platforms::has_label(&shared.labels, label))
    };
    let drivers =
        placed.replicas_in(&meta.namespace).filter(|(shared, _)| is_driver(shared)).flat_map(|(_, pods)| pods);

    let drivers_of_claims = cx.filters.claims.iter().filter_map(|claim| match claim.binding {
        Binding::Bound(volume) => Some(&volume.spec.csi.as_ref()?.driver),
        Binding::Delayed(class) => Some(&class.provisioner),
        _ => None,
    });
    let systems = drivers_of_claims
        .unique()
        .flat_map(|driver| platforms::vendor_words(driver))
        .chain(platforms::STORAGE_SYSTEMS)
        .collect_vec();
    let is_storage =
        |namespace: &&Str| systems.iter().any(|system| namespace.split('-').contains(system) || namespace == system);
    let storage = placed.namespaces().filter(is_storage).flat_map(|namespace| placed.replicas_in(namespace));
    let storage = storage.filter(|(shared, _)| !shared.is_daemon).flat_map(|(_, pods)| pods);

    let needed = (owners.map(|pod| (pod, "owns this pod, which would end with it")))
        .chain(drivers.map(|pod| (pod, "drives a job, which would end with it")))
        .chain(storage.map(|pod| (pod, "belongs to the storage system")));
    let needed = needed.unique_by(|(pod, _)| pod.key()).sorted_by_key(|(pod, _)| pod.key()).collect_vec();
    needed.iter().for_each(|(pod, _)| out.veto(Veto::Disturb(pod.key())));
    if let Some((pod, role)) = needed.iter().find(|(pod, _)| cx.cause == Cause::NodesFull && pod.node == closest.name) {
        out.add(NEEDED_NEIGHBOUR, |f| text!(f, "Leave {} where it is: it {}.", f.other_pod(pod), role));
    }
}

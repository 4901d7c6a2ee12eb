//! The model after any sequence of watch events equals the model built afresh.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::{prelude::*, strategy::Strategy};
use serde_json::{Value, json};

use super::*;
use crate::testing::seeded;

/// Few names and values, so that events keep hitting the same objects.
fn object() -> impl Strategy<Value = (Kind, Value)> {
    let node = (0..4, 0..3, 1..4, any::<bool>()).prop_map(|(name, zone, cpu, is_cordoned)| {
        let metadata = json!({"name": format!("n{name}"), "labels": {ZONE_LABEL: format!("z{zone}")}});
        (Kind::Node, json!({"metadata": metadata, "spec": {"unschedulable": is_cordoned}, "status": {"allocatable": {"cpu": cpu}}}))
    });
    let event = (0..3, 0..3, 0..2).prop_map(|(name, subject, said)| {
        let about = json!({"kind": "Pod", "name": format!("p{subject}")});
        let metadata = json!({"name": format!("e{name}"), "namespace": "ns0"});
        (Kind::Event, json!({"metadata": metadata, "involvedObject": about, "reason": (["FailedScheduling", "Started"][said as usize])}))
    });
    let claim = (0..2, 0..2).prop_map(|(name, volume)| {
        let metadata = json!({"name": format!("c{name}"), "namespace": "ns0"});
        (Kind::PersistentVolumeClaim, json!({"metadata": metadata, "spec": {"volumeName": format!("v{volume}")}}))
    });
    let set = (0..2, 0..3, 0..3).prop_map(|(name, wanted, present)| {
        let metadata = json!({"name": format!("s{name}"), "namespace": "ns0"});
        (Kind::ReplicaSet, json!({"metadata": metadata, "spec": {"replicas": wanted}, "status": {"replicas": present}}))
    });
    let attachment = (0..2, 0..2).prop_map(|(name, node)| {
        let spec = json!({"nodeName": format!("n{node}")});
        (Kind::VolumeAttachment, json!({"metadata": {"name": format!("a{name}")}, "spec": spec}))
    });
    let pod = pod().prop_map(|pod| (Kind::Pod, pod));
    prop_oneof![3 => node, 8 => pod, 1 => event, 1 => claim, 1 => set, 1 => attachment]
}

fn pod() -> impl Strategy<Value = Value> {
    (0..2, 0..5, prop::option::weighted(0.7, 0..5_u8), 0..3_u8, 0..13).prop_map(|(namespace, name, node, size, oddity)| {
        let extra = if size == 2 { "a.io/gpu" } else { "ephemeral-storage" };
        let container = json!({"name": "app", "resources": {"requests": {"cpu": size, "memory": size, extra: size}}});
        let mut pod = json!({
            "metadata": {"name": format!("p{name}"), "namespace": format!("ns{namespace}"), "labels": {"size": size.to_string()}},
            "spec": {"nodeName": node.map_or(String::new(), |node| format!("n{node}")), "priority": size, "containers": [container]},
        });
        let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": ZONE_LABEL}]});
        match oddity {
            0 => pod["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z"),
            1 => pod["metadata"]["ownerReferences"] = json!([{"kind": "DaemonSet", "name": "agent", "controller": true}]),
            2 => pod["spec"]["affinity"] = json!({"podAntiAffinity": apart}),
            3 => pod["spec"]["containers"][0]["ports"] = json!([{"hostPort": 80}]),
            4 => pod["status"] = json!({"phase": "Succeeded"}),
            5 => pod["status"] = json!({"nominatedNodeName": "n0"}),
            6 => pod["status"] = json!({"phase": "Failed", "reason": "OutOfcpu"}),
            7 => pod["status"] = json!({"phase": "Pending"}),
            8 => pod["metadata"]["ownerReferences"] = json!([{"kind": "Job", "name": "agent-1", "controller": true}]),
            9 => pod["spec"]["affinity"] = json!({"podAffinity": apart}),
            _ => {}
        }
        pod
    })
}

/// Everything that an analysis can read, in a fixed order.
fn contents(cluster: &Cluster) -> impl PartialEq + std::fmt::Debug {
    let names = |(_, pods): (&SharedPodInfo, &[Arc<PodInfo>])| pods.iter().map(|pod| pod.key()).sorted().collect_vec();
    let (placed, zones) = (&cluster.placed, cluster.nodes.domains(&ZONE_LABEL.into()));
    (
        cluster.nodes.iter().map(|node| (cluster.nodes.named(&node.name), zones.of(node))).collect_vec(),
        placed.iter().sorted_by_key(|pod| pod.key()).collect_vec(),
        placed.namespaces().map(|each| placed.replicas_in(each).map(names).sorted().collect_vec()).collect_vec(),
        placed.repelling("ns0").map(names).sorted().collect_vec(),
        placed.preferring_in("ns0").map(names).sorted().collect_vec(),
        placed.named_after("ns0", &"agent".into()).map(names).sorted().collect_vec(),
        ["n0", "n1"].map(|node| cluster.attachments.on(node).iter().sorted().collect_vec()),
        placed.unsettled().collect_vec(),
        (zones.sizes.clone(), cluster.workloads.values().flat_map(|store| store.unsettled()).collect_vec()),
        (&cluster.waiting, &cluster.failed, &cluster.events, &cluster.volume_claims),
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_history_gives_the_model_of_its_final_objects(
        history in prop::collection::vec((object(), prop::bool::weighted(0.25), any::<bool>()), 0..60),
    ) {
        let (mut watched, mut stored) = (Cluster::default(), BTreeMap::new());
        for ((kind, json), is_deletion, is_simulated) in history {
            let object = Object::decode(kind, json).unwrap();
            let key = object.meta().key();
            if is_deletion {
                watched.remove(kind, &key);
                stored.remove(&(kind, key));
            } else {
                match object.clone() {
                    Object::Node(node) if is_simulated => watched.nodes.append(*node),
                    other => drop(watched.apply(other)),
                }
                stored.insert((kind, key), object);
            }
            // Builds the lazy index, which later events must then keep true.
            watched.nodes.domains(&ZONE_LABEL.into());
        }
        let mut fresh = Cluster::default();
        stored.into_values().rev().for_each(|object| drop(fresh.apply(object)));
        let [watched, fresh] = [&watched, &fresh].map(contents);
        prop_assert_eq!(watched, fresh);
    }

    #[test]
    fn nodes_that_a_simulation_replaces_keep_the_indexes_true(
        moves in prop::collection::vec((prop::option::of(0..3_u8), prop::option::of(any::<prop::sample::Index>())), 0..80),
    ) {
        let (mut nodes, keys) = (Nodes::default(), [ZONE_LABEL, HOSTNAME_LABEL].map(Str::from));
        for (number, (zone, removed)) in moves.into_iter().enumerate() {
            let mut node = Node::default();
            node.metadata.name = format!("n{number:02}").into();
            node.metadata.labels.insert(HOSTNAME_LABEL.into(), node.metadata.name.clone());
            node.metadata.labels.extend(zone.map(|zone| (ZONE_LABEL.into(), zone.to_string().into())));
            nodes.append(node);
            if let Some(removed) = removed {
                let name = nodes[removed.index(nodes.len())].name.clone();
                prop_assert_eq!(nodes.swap_remove(&name), Some(removed.index(nodes.len() + 1)));
                prop_assert!(nodes.named(&name).is_none());
            }
            for key in &keys {
                let (domains, values) = (nodes.domains(key), nodes.iter().map(|node| node.labels().get(key)).collect_vec());
                let sizes = domains.values.iter().zip(&domains.sizes).map(|(value, size)| (value, *size as usize));
                prop_assert_eq!(sizes.collect::<std::collections::HashMap<_, _>>(), values.iter().copied().flatten().counts());
                prop_assert_eq!(domains.has_unlabelled_nodes, values.contains(&None));
                prop_assert_eq!(nodes.iter().map(|node| domains.value_on(node)).collect_vec(), values);
            }
            for (position, node) in nodes.iter().enumerate() {
                prop_assert_eq!(nodes.named(&node.name).map(NodeInfo::position), Some(position));
            }
        }
    }
}

#[test]
fn a_pod_that_cannot_be_decoded_leaves_its_node_unknown_until_it_can() {
    let pod = |containers: Value| json!({"metadata": {"name": "p", "namespace": "a"}, "spec": {"nodeName": "n0", "containers": containers}});
    let mut cluster = Cluster::default();
    assert!(Object::decode(Kind::Pod, pod(json!(7))).is_err());
    cluster.apply(Object::unreadable(Kind::Pod, &pod(json!(7)).to_string()).unwrap());
    assert_eq!(["n0", "n1"].map(|node| cluster.placed.unreadable_on(node).is_some()), [true, false]);
    cluster.apply(Object::decode(Kind::Pod, pod(json!([]))).unwrap());
    assert!(cluster.placed.unreadable_on("n0").is_none());
}

#[test]
fn the_scheduler_s_event_is_news_only_while_the_pod_lacks_its_condition() {
    let refused = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
    for (conditions, reason, is_news) in [
        (&json!([]), "FailedScheduling", true),
        (&refused, "FailedScheduling", false),
        (&refused, "NotTriggerScaleUp", true),
    ] {
        let mut cluster = Cluster::default();
        let pod = json!({"metadata": {"name": "p"}, "status": {"conditions": conditions}});
        cluster.apply(Object::decode(Kind::Pod, pod).unwrap());
        let about = json!({"kind": "Pod", "name": "p"});
        let event = json!({"metadata": {"name": "e"}, "involvedObject": about, "reason": reason});
        assert_eq!(cluster.apply(Object::decode(Kind::Event, event).unwrap()).pod.is_some(), is_news, "{reason}");
    }
}

#[test]
fn the_events_of_a_placed_pod_are_kept_until_it_runs() {
    let pod = |phase| json!({"metadata": {"name": "p"}, "spec": {"nodeName": "n0"}, "status": {"phase": phase}});
    let mut cluster = Cluster::default();
    for reason in ["FailedScheduling", "FailedMount"] {
        let event =
            json!({"metadata": {"name": reason}, "involvedObject": {"kind": "Pod", "name": "p"}, "reason": reason});
        cluster.apply(Object::decode(Kind::Event, event).unwrap());
    }
    for (phase, kept) in [("Pending", &["FailedMount"][..]), ("Running", &[])] {
        cluster.apply(Object::decode(Kind::Pod, pod(phase)).unwrap());
        cluster.tidy(Timestamp::UNIX_EPOCH);
        assert_eq!(cluster.events.iter().map(|event| event.reason.as_str()).collect_vec(), kept);
    }
}

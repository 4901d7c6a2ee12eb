//! The time that a plan takes on a large cluster, beside the time to read it.

use std::time::Instant;

use podfit::Snapshot;
use serde_json::{Value, json};
use testbed::objects::{self, merged};

use crate::{
    dump::Dump,
    fleet::{self, PENDING_NAMESPACE},
};

const SHAPES: usize = 100;

pub fn measure(nodes: usize) {
    let mut dump = Dump::of_fleet(nodes);
    println!("{nodes} nodes with {} pods", nodes * fleet::PODS_PER_NODE);
    let started = Instant::now();
    let snapshot = dump.read();
    println!("  reading them from memory: {:.1?}", started.elapsed());
    time_plan("the loss of a zone", &snapshot, &["topology.kubernetes.io/zone=zone-1"]);
    drop(snapshot);

    let replicas = 2 * nodes / SHAPES;
    for shape in 0..SHAPES {
        add_waiting(&mut dump, shape, replicas);
    }
    let plan = time_plan(&format!("{} waiting pods of {SHAPES} shapes", replicas * SHAPES), &dump.read(), &[]);
    // A fast answer counts only if it is a whole one.
    assert_eq!((&plan["verified"], &plan["pods"]["placed"]), (&json!(true), &json!(replicas * SHAPES)));
}

/// No node has room for these. One workload in five keeps its pods apart.
fn add_waiting(dump: &mut Dump, shape: usize, replicas: usize) {
    let app = format!("waiting-{shape}");
    let mut spec = objects::pod_spec(&format!("{}m", 1000 + 20 * shape), &format!("{}Mi", 46_000 + 10 * shape));
    if shape.is_multiple_of(2) {
        spec = objects::pod_spec(&format!("{}m", 9000 + 20 * shape), &format!("{}Mi", 1024 + 10 * shape));
    }
    if shape.is_multiple_of(5) {
        spec["affinity"] = fleet::anti_affinity(&app);
    }
    let replica_set = fleet::deploy(PENDING_NAMESPACE, &app, replicas, &spec, |object| dump.store(object));
    let refusal =
        json!({"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}});
    for index in 0..replicas {
        dump.store(merged(fleet::replica(&replica_set, index), &refusal));
    }
}

fn time_plan(what: &str, snapshot: &Snapshot, lost: &[&str]) -> Value {
    let started = Instant::now();
    let printed = snapshot.plan(lost).expect("a plan");
    let (took, plan) = (started.elapsed(), serde_json::from_str::<Value>(&printed).expect("JSON"));
    let steps = objects::items(&plan["actions"]).iter().flat_map(|action| objects::items(&action["steps"]));
    let nodes: u64 =
        steps.filter(|step| step["op"] == "CloneNode").map(|step| step["count"].as_u64().unwrap_or(1)).sum();
    println!("  {what}: {took:.1?}; {nodes} new nodes, verified {}, pods {}", plan["verified"], plan["pods"]);
    plan
}

//! Remedies while very many other workloads wait for the same room.

use serde_json::{Value, json};
use testbed::objects::{items, merged, node, pod, running_on};

use crate::program::{explain, stored};

/// The first remedy for a pod of this size, on a full node for which `others` pods of 12 cores wait too.
fn first_remedy(cpu: &str, others: usize) -> Value {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    let waiting =
        |name: &str, cpu: &str| merged(pod("shop", name, cpu, "1Gi"), &json!({"status": {"conditions": [refusal]}}));
    let crowd = (0..others).map(|index| waiting(&format!("other-{index}"), &format!("{}m", 12_001 + index)));
    let own = [node("n", "16", "64Gi"), running_on("n", pod("ops", "filler", "16", "1Gi")), waiting("web", cpu)];
    let objects: Vec<_> = crowd.chain(own).map(stored).collect();
    let diagnoses = explain(&objects, &["web", "-n", "shop", "-o", "json"]).diagnoses();
    items(&diagnoses[0]["status"]["remedies"])[0].clone()
}

#[test]
fn a_large_pod_needs_a_node_for_each_that_may_come_before_it() {
    let remedy = first_remedy("12", 99);
    assert_eq!(
        json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
        json!(["AddNode", true, 100])
    );
}

#[test]
fn a_pod_that_fits_beside_any_other_needs_one_node() {
    let remedy = first_remedy("1", 99);
    assert_eq!(
        json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
        json!(["AddNode", true, null])
    );
}

#[test]
fn too_many_to_simulate_still_get_more_nodes_and_not_larger_ones() {
    let remedy = first_remedy("12", 3000);
    assert_eq!(json!([remedy["action"], remedy["verified"]]), json!(["AddNode", false]));
    assert!(remedy["cost"].as_str().unwrap().contains("estimate"), "{remedy}");
}

//! Remedies while other workloads wait for the same room.

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, node, owned_by, pod, reference, running_on};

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
    let remedy = first_remedy("12", 49);
    assert_eq!(
        json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
        json!(["AddNode", true, 50])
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
    for (others, doubt) in [(190, "estimate"), (3000, "may take the room first")] {
        let remedy = first_remedy("12", others);
        assert_eq!(json!([remedy["action"], remedy["verified"]]), json!(["AddNode", false]));
        assert!(remedy["cost"].as_str().unwrap().contains(doubt), "{remedy}");
    }
}

#[test]
fn a_job_is_its_own_workload_and_like_pods_of_unread_owners_are_one_however_many_wait() {
    let full = [node("n", "16", "64Gi"), running_on("n", pod("ops", "filler", "16", "1Gi"))];
    let cluster = |(api_version, kind): (&str, &str), owners: usize| {
        let pods = (0..owners).map(|index| {
            let owner = stored(reference(api_version, kind, "ci", &format!("build-{index}")));
            owned_by(&owner, pod("ci", &format!("{}-x", name(&owner)), "4", "1Gi"))
        });
        pods.chain(full.clone()).map(stored).collect::<Vec<_>>()
    };
    let affected = |kind, owners| {
        explain(&cluster(kind, owners), &["-o", "json"]).diagnoses()[0]["status"]["affectedPods"].clone()
    };
    let (job, runner) = (("batch/v1", "Job"), ("ci.acme.test/v1", "Runner"));
    assert_eq!([affected(job, 2), affected(job, 9), affected(runner, 2), affected(runner, 30)], [1, 1, 2, 30]);
    explain(&cluster(runner, 30), &[]).says(&[
        "Add 8 nodes",
        "it places 30 pods",
        "Runner build-0, and 29 more like it",
    ]);
}

#[test]
fn a_larger_node_has_enough_of_everything_for_a_pod_that_may_reach_it_first() {
    let full = [node("n", "1", "3Gi"), running_on("n", pod("ops", "filler", "1", "1Gi"))];
    let waiting = [pod("shop", "web", "8", "2Gi"), pod("shop", "other", "500m", "2Gi")];
    let objects: Vec<_> = full.into_iter().chain(waiting).map(stored).collect();
    explain(&objects, &["web", "-n", "shop"]).says(&["1. Add a larger node", "8500m CPU", "4Gi memory"]);
}

//! A pod with a huge rule gets an answer of bounded size, which names what was left out.

use super::*;
use crate::scheduler::budget::MOST_BLOCKERS;

fn blockers(spec: Value) -> Vec<Blocker> {
    let (cluster, pod) = (cluster_of("1.34", ""), serde_json::from_value(json!({"spec": spec})).unwrap());
    Filters::pre_filter(&cluster, &pod).blockers_on(&cluster.nodes[0])
}

#[test]
fn a_rule_past_the_budget_is_left_out_and_named() {
    let many = |entry: Value| vec![entry; 2000];
    let (exists, required) =
        (json!({"key": "k", "operator": "Exists"}), "requiredDuringSchedulingIgnoredDuringExecution");
    let long_term = json!({"topologyKey": "zone", "labelSelector": {"matchExpressions": many(exists.clone())}});
    let node_terms = json!({"nodeSelectorTerms": many(json!({"matchExpressions": [exists]}))});
    for (spec, rule) in [
        (json!({"tolerations": many(exists)}), PodRule::Tolerations),
        (json!({"affinity": {"nodeAffinity": {required: node_terms}}}), PodRule::NodeAffinity),
        (json!({"affinity": {"podAffinity": {required: [long_term]}}}), PodRule::PodAffinity),
        (json!({"affinity": {"podAntiAffinity": {required: many(json!({}))}}}), PodRule::PodAffinity),
        (
            json!({"topologySpreadConstraints": many(json!({"whenUnsatisfiable": "DoNotSchedule"}))}),
            PodRule::SpreadConstraints,
        ),
        (json!({"volumes": many(json!({"persistentVolumeClaim": {"claimName": "data"}}))}), PodRule::Volumes),
    ] {
        assert!(
            matches!(&blockers(spec)[..], [Blocker::Unknown(_, Uncertainty::TooLarge(named))] if *named == rule),
            "{rule:?}"
        );
    }
}

#[test]
fn long_lists_that_are_cheap_to_check_stay_exact() {
    let names = || (0..5000).map(|index| format!("a.io/r{index}"));
    let tolerations = names().map(|key| json!({"key": key})).collect_vec();
    let ports = (1..5000).map(|port| json!({"hostPort": port})).collect_vec();
    assert_eq!(blockers(json!({"tolerations": tolerations, "containers": [{"ports": ports}]})), []);

    let requests: Value = names().map(|name| (name, 1)).collect();
    let shortages = blockers(json!({"containers": [{"resources": {"requests": requests}}]}));
    assert_eq!(shortages.iter().filter_map(Blocker::shortage).count(), MOST_BLOCKERS);
}

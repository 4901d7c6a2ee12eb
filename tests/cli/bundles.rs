//! Folders that programs write: rendered charts, and support bundles.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, node, pod, pod_spec, running_on};

use crate::program::{Desk, Outcome, list, stored};

fn nodes() -> Vec<Value> {
    vec![stored(node("n", "4", "8Gi"))]
}

fn pods() -> Vec<Value> {
    [running_on("n", pod("mail", "relay", "1", "0")), pod("shop", "giant", "9", "0")].map(stored).into()
}

fn explain(files: &[(&str, &str)]) -> Outcome {
    let desk = Desk::new();
    for (name, content) in files {
        desk.write(&format!("dump/{name}"), content);
    }
    desk.run(&["explain", "-f", "dump", "-o", "json"])
}

/// Where each bundle has its nodes, its pods, a file beside them, and one of a kind that podfit does not read.
const LAYOUTS: [[&str; 4]; 5] = [
    [
        "cluster-resources/nodes.json",
        "cluster-resources/pods/shop.json",
        "host/disk.json",
        "cluster-resources/roles/shop.json",
    ],
    [
        "x/cluster-scoped-resources/core/nodes/n.yaml",
        "x/namespaces/shop/core/pods.yaml",
        "x/etcd_info/a.json",
        "x/namespaces/shop/core/secrets.yaml",
    ],
    [
        "yamls/cluster/v1/nodes.yaml",
        "yamls/namespaced/shop/v1/pods.yaml",
        "metadata.yaml",
        "yamls/namespaced/shop/longhorn.io/v1/nodes.yaml",
    ],
    [
        "k8s-nodes-20260309-080000.yaml",
        "k8s-pods-20260309-080000.yaml",
        "cilium-bugtool-a/cmd/pods.json",
        "cilium-helm-values-20260309-080000.yaml",
    ],
    [
        "resources/cluster/core_v1_nodes.json",
        "resources/ns/shop/core_v1_pods.json",
        "meta/run.json",
        "resources/ns/shop/core_v1_endpoints.json",
    ],
];

#[test]
fn no_other_file_stops_a_bundle() {
    for [of_nodes, of_pods, beside, unread] in LAYOUTS {
        for junk in ["", "{ not even JSON", "version: 1", r#"{"items": [{"metadata": {"name": "a"}}]}"#] {
            let outcome =
                explain(&[(of_nodes, &list(&nodes())), (of_pods, &list(&pods())), (beside, junk), (unread, junk)]);
            assert!(outcome.stderr.contains(beside) && outcome.stderr.contains(unread), "{}", outcome.stderr);
            assert_eq!(outcome.diagnoses()[0]["status"]["cause"], "RequestTooLarge", "{of_pods} beside {junk:?}");
        }
    }
}

#[test]
fn a_bundle_that_leaves_out_namespaces_does_not_show_that_a_node_has_room() {
    for ([of_nodes, of_pods, ..], is_partial) in LAYOUTS.into_iter().zip([false, true, true, false, false]) {
        let desk = Desk::new();
        desk.write(&format!("dump/{of_nodes}"), list(&nodes()));
        desk.write(&format!("dump/{of_pods}"), list(&pods()));
        desk.write("new.json", pod("shop", "new", "1", "0").to_string());
        let Outcome { stdout, stderr, .. } = desk.run(&["explain", "-f", "dump", "--what-if", "new.json"]);
        assert_eq!(format!("{stdout}{stderr}").contains("fuller"), is_partial, "{of_pods}: {stdout}{stderr}");
    }
}

#[test]
fn a_damaged_file_of_a_bundle_makes_its_kind_unread_and_is_named() {
    let whole = list(&[nodes(), vec![stored(node("large", "16", "8Gi"))]].concat());
    for [of_nodes, of_pods, ..] in LAYOUTS {
        for damaged in ["", &whole[..30], &whole[..whole.len() - 100]] {
            let outcome = explain(&[(of_nodes, damaged), (of_pods, &list(&pods()))]);
            assert!(outcome.stderr.contains(&format!("not all nodes could be read: {of_nodes}")), "{}", outcome.stderr);
            assert_eq!(outcome.diagnoses()[0]["status"]["cause"], "Undetermined", "{of_nodes}: {damaged}");
        }
    }
}

#[test]
fn any_other_folder_may_have_empty_files_but_no_damaged_one() {
    let all = list(&[nodes(), pods()].concat());
    assert_eq!(explain(&[("all.json", &all), ("a.yaml", ""), ("b.yaml", "---\n# off\n")]).diagnoses().len(), 1);
    explain(&[("all.json", &all), ("pods.json", &all[..200])]).refuses_with(&["pods.json", "cut off"]);

    let desk = Desk::new();
    desk.write("cluster.json", all);
    desk.write("chart/templates/budget.yaml", "---\n# Source: budget.yaml\n");
    desk.write("chart/templates/web.yaml", deployment("shop", "web", 1, &pod_spec("1", "0")).to_string());
    assert_eq!(
        desk.run(&["explain", "deploy/web", "-f", "cluster.json", "--what-if", "chart", "--exit-code"]).status,
        0
    );
}

#[test]
fn a_bundles_list_without_kinds_has_that_of_its_name() {
    let bare = |objects: Vec<Value>| -> Vec<Value> {
        objects.into_iter().map(|each| merged(each, &json!({"kind": null, "apiVersion": null}))).collect()
    };
    let (nodes, pods) = (json!(bare(nodes())).to_string(), json!({"metadata": {}, "items": bare(pods())}).to_string());
    let outcome = explain(&[("cluster-resources/nodes.json", &nodes), ("cluster-resources/pods/shop.json", &pods)]);
    assert_eq!(outcome.diagnoses()[0]["status"]["cause"], "RequestTooLarge");
}

#[test]
fn ranchers_bundle_spells_null_and_large_numbers_in_its_own_way() {
    let pods = "kind: List\nitems:\n- kind: Pod\n  metadata: {name: p, namespace: a, uid: u, creationTimestamp: 'null'}\n  \
        spec: {nodeName: 'null', priority: 2e+09, nodeSelector: {worker: 'null'}, volumes: 'null', containers: [{name: c}]}\n";
    let worker = merged(node("n", "1", "1Gi"), &json!({"metadata": {"labels": {"worker": ""}}}));
    let outcome =
        explain(&[("yamls/cluster/v1/nodes.yaml", &list(&[worker])), ("yamls/namespaced/a/v1/pods.yaml", pods)]);
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.diagnoses()[0]["status"]["nodes"][0]["blockers"], Value::Null);
}

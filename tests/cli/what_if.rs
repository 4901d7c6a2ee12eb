//! What `--what-if` makes of manifests. Its counts meet the real scheduler in `what_if_scheduler`.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, name, node, pod, pod_spec, reference, running_on, text, workload};

use crate::program::{Desk, Outcome, in_project, list, stored};

/// One node with 4 CPU free.
fn cluster() -> Vec<Value> {
    let resident = |namespace| running_on("n", pod(namespace, "resident", "1", "0"));
    [node("n", "6", "8Gi"), resident("a"), resident("b")].map(stored).into()
}

fn what_if(cluster: &[Value], manifests: &[Value], arguments: &[&str]) -> Outcome {
    let desk = Desk::new();
    desk.write("cluster.json", list(cluster));
    desk.pipe(list(manifests).as_bytes(), &[&["explain", "-f", "cluster.json", "--what-if", "-"], arguments].concat())
}

/// Each item as `name fitting/wanted cause`, or `name cause` for a pod that was waiting already.
fn counts(cluster: &[Value], manifests: &[Value]) -> Vec<String> {
    let line = |item: &Value| match &item["status"]["replicas"] {
        Value::Null => format!("{} {}", name(item), text(&item["status"]["cause"])),
        count => format!("{} {}/{} {}", name(item), count["fitting"], count["wanted"], text(&item["status"]["cause"])),
    };
    what_if(cluster, manifests, &["-o", "json"]).diagnoses().iter().map(line).collect()
}

fn web(replicas: u32) -> Value {
    deployment("shop", "web", replicas, &pod_spec("1", "0"))
}

#[test]
fn the_example_release_fails_the_gate() {
    let [cluster, release] =
        ["cluster", "release"].map(|file| in_project(&format!("examples/{file}.yaml")).display().to_string());
    let run = |more: &[&str]| {
        Desk::new().run(&[&["explain", "-f", &cluster, "--what-if", &release, "-n", "shop"], more].concat())
    };
    run(&[]).says(&[
        "Deployment shop/search: 3 of 5 pods fit",
        "The next one: NodesFull",
        "Job shop/reindex: 4 of 4 pods fit",
    ]);
    assert_eq!(run(&["--exit-code"]).status, 1);
    assert_eq!(run(&["--exit-code", "job/reindex"]).status, 0);
}

#[test]
fn every_workload_gets_an_item_even_if_it_fits_exactly_or_has_no_pod() {
    assert_eq!(counts(&cluster(), &[web(4)]), ["web 4/4 None"]);
    assert_eq!(counts(&cluster(), &[web(5)]), ["web 4/5 NodesFull"]);
    assert_eq!(counts(&cluster(), &[web(0)]), ["web 0/0 None"]);
    assert_eq!(
        counts(&cluster(), &[web(9), web(2), pod("shop", "one", "3", "0")]),
        ["web 2/2 None", "one 0/1 NodesFull"]
    );
}

#[test]
fn a_higher_priority_goes_first_and_an_unknown_class_is_refused() {
    let class = merged(reference("scheduling.k8s.io/v1", "PriorityClass", "", "high"), &json!({"value": 10}));
    let ranked = |class| merged(pod("shop", "db", "3", "0"), &json!({"spec": {"priorityClassName": class}}));
    assert_eq!(counts(&cluster(), &[web(4), ranked("high"), class.clone()]), ["web 1/4 NodesFull", "db 1/1 None"]);
    assert_eq!(counts(&[cluster(), vec![class]].concat(), &[ranked("hihg")]), ["db 0/1 RejectedAtAdmission"]);
}

#[test]
fn waiting_pods_take_a_new_node_first() {
    let waiting = ["p1", "p2"].map(|name| stored(pod("shop", name, "5", "0")));
    let cluster = [cluster(), waiting.into()].concat();
    assert_eq!(counts(&cluster, &[node("new", "6", "8Gi"), web(6)]), ["web 5/6 NodesFull", "p1 None", "p2 NodesFull"]);
}

#[test]
fn a_helm_hook_keeps_no_room_and_a_helm_test_is_left_out() {
    let hook =
        |name, when| merged(pod("shop", name, "4", "0"), &json!({"metadata": {"annotations": {"helm.sh/hook": when}}}));
    let manifests = [web(4), hook("migrate", "pre-install,pre-upgrade"), hook("probe", "test")];
    assert_eq!(counts(&cluster(), &manifests), ["web 4/4 None", "migrate 1/1 None"]);
}

#[test]
fn a_claim_template_takes_the_default_class_and_never_guesses_it() {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let db = workload("StatefulSet", "shop", "db", &pod_spec("1", "0"));
    let db = merged(db, &json!({"spec": {"replicas": 2, "volumeClaimTemplates": [claim]}}));
    let with_class = |is_default: &str| {
        let marked = json!({"annotations": {"storageclass.kubernetes.io/is-default-class": is_default}});
        let class = reference("storage.k8s.io/v1", "StorageClass", "", "ssd");
        [cluster(), vec![merged(class, &json!({"metadata": marked, "provisioner": "disk.example"}))]].concat()
    };
    let manifests = [db];
    assert_eq!(counts(&with_class("true"), &manifests), ["db 2/2 None"]);
    assert_eq!(counts(&with_class("false"), &manifests), ["db 0/2 VolumeClaimUnbound"]);
    assert_eq!(counts(&cluster(), &manifests), ["db 0/2 Undetermined"]);
}

#[test]
fn a_workload_is_not_lost_to_its_api_version() {
    let too_large = |api_version: &str| merged(web(5), &json!({"apiVersion": api_version}));
    for wrong in ["app/v1", "v1", "apps", "extensions/v1beta1"] {
        what_if(&cluster(), &[too_large(wrong)], &[]).refuses_with(&["Deployment web", wrong, "Did you mean apps/v1?"]);
    }
    for unusual in ["", "apps/v1beta2"] {
        let misplaced = merged(too_large(unusual), &json!({"spec": {"resources": {"requests": {"cpu": "1"}}}}));
        what_if(&cluster(), &[misplaced], &[]).refuses_with(&["unknown field", "spec.resources"]);
    }
}

#[test]
fn an_overlay_that_was_not_built_does_not_pass_the_gate() {
    let desk = Desk::new();
    desk.write("cluster.json", list(&cluster()));
    desk.write(
        "prod/kustomization.yaml",
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [../base]\n",
    );
    desk.run(&["plan", "-f", "cluster.json", "--what-if", "prod", "--exit-code"])
        .refuses_with(&["kustomization.yaml", "kubectl kustomize"]);
}

#[test]
fn what_was_not_judged_is_said() {
    let database = merged(reference("db.example/v1", "Cluster", "shop", "orders"), &json!({"spec": {"instances": 3}}));
    assert!(
        what_if(&cluster(), &[database], &[])
            .stderr
            .contains("Not judged, as podfit does not know which pods they make: Cluster orders")
    );
    let few_pods = what_if(&cluster()[..1], &[web(1)], &[]);
    assert!(few_pods.stdout.contains("1 of 1") && few_pods.stderr.contains("the nodes may be fuller than they look"));
    what_if(&cluster(), &[web(2_000_000_000)], &[]).refuses_with(&["Deployment web", "150000"]);

    // A failed `helm template` prints nothing, which must not pass for a release that fits.
    let desk = Desk::new();
    desk.write("cluster.json", list(&cluster()));
    desk.pipe(b"", &["explain", "-f", "cluster.json", "--what-if", "-"]).refuses_with(&["standard input", "empty"]);
}

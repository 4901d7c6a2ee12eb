//! The command line against a real API server.

use std::path::Path;

use serde_json::{Value, json};
use testbed::{ControlPlane, Incident, Stage, objects::*, wait_for};

use crate::program::{Desk, Outcome, PODFIT};

const SECRET: &str = "hunter2";

fn run_as(kubeconfig: &Path, arguments: &[&str]) -> Outcome {
    Desk::new().run(&[arguments, &["--kubeconfig", &kubeconfig.to_string_lossy()]].concat())
}

fn cause(outcome: Outcome) -> String {
    text(&outcome.diagnoses()[0]["status"]["cause"]).to_owned()
}

/// One control plane serves all steps, as starting it takes most of the time.
#[test]
fn an_operator_and_a_tenant_get_their_answers() {
    let plane = ControlPlane::start();
    let mut stage = Stage::new(&plane);
    let (subjects, _scheduler) = stage.play(&[Incident::load("core-selector-on-saturated-node")]);
    it_is_a_kubectl_plugin(&plane);
    lists_are_read_to_their_last_page(&plane, &mut stage);
    a_snapshot_holds_no_secret(&plane, &mut stage);
    a_cluster_info_dump_gives_the_same_cause(&plane);
    a_quota_is_quoted(&plane);
    a_tenant_gets_what_can_be_told_or_the_controllers_diagnosis(&plane, &subjects[0]);
    std::mem::forget(stage);
}

fn it_is_a_kubectl_plugin(plane: &ControlPlane) {
    let plugins = Path::new(env!("CARGO_BIN_EXE_kubectl-podfit")).parent().unwrap();
    let kubectl = |arguments: &[&str]| {
        Outcome::from(
            plane
                .command(plane.binaries().join("kubectl"))
                .env("PATH", plugins)
                .arg("podfit")
                .args(arguments)
                .output()
                .unwrap(),
        )
    };
    kubectl(&["explain", "deploy/probe", "-n", "telco"]).says(&["NodesFull", "packet-core-0"]);
    kubectl(&["explain"]).says(&["No pod is Pending in namespace default."]);
    kubectl(&["--help"]).says(&["Usage: kubectl podfit"]);
    let with_absent_file = format!("/absent/config:{}", plane.kubeconfig().display());
    Outcome::from(Desk::new().command(&["explain"]).env("KUBECONFIG", with_absent_file).output().unwrap())
        .says(&["No pod is Pending"]);
    kubectl(&["explain", "--context", "absent"]).refuses_with(&["absent"]);
}

fn lists_are_read_to_their_last_page(plane: &ControlPlane, stage: &mut Stage<'_>) {
    let gated = json!({"spec": {"schedulingGates": [{"name": "example.com/hold"}]}});
    let pods: Vec<_> = (0..25).map(|number| merged(pod("default", &format!("p{number}"), "0", "0"), &gated)).collect();
    stage.add_all(&pods);
    let lists = || {
        let metrics = plane.kubectl(&["get", "--raw", "/metrics"]);
        let is_list = |line: &&str| {
            line.starts_with("apiserver_request_total")
                && line.contains(r#"resource="pods",scope="cluster""#)
                && line.contains(r#"verb="LIST""#)
        };
        metrics.lines().filter(is_list).filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok()).sum::<usize>()
    };
    let before = lists();
    assert_eq!(plane.explain(PODFIT, &["--chunk-size", "10"]).len(), pods.len());
    assert!(lists() >= before + 3, "the pods came in fewer than three pages");
    plane.request("DELETE", "/api/v1/namespaces/default/pods", None);
}

fn a_snapshot_holds_no_secret(plane: &ControlPlane, stage: &mut Stage<'_>) {
    let probe = json!({"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": SECRET}]}});
    let container = json!({
        "name": "main", "image": "registry.example/app:1", "command": [SECRET], "args": [SECRET],
        "env": [{"name": "TOKEN", "value": SECRET}], "livenessProbe": probe,
    });
    let volume = json!({"name": "v", "csi": {"driver": "d.example", "volumeAttributes": {"key": SECRET}}});
    let spec = json!({"nodeName": "worker-1", "containers": [container], "volumes": [volume]});
    let annotated = json!({"metadata": {"annotations": {"note": SECRET}}});
    let class = json!({"provisioner": "d.example", "parameters": {"password": SECRET}});
    for object in [
        merged(reference("v1", "Pod", "default", "talker"), &json!({"spec": spec, "status": {"phase": "Running"}})),
        deployment("default", "talker", 0, &spec),
        merged(reference("v1", "ConfigMap", "kube-system", "talker"), &json!({"data": {"status": SECRET}})),
        merged(reference("storage.k8s.io/v1", "StorageClass", "", "talker"), &class),
    ] {
        stage.add(&merged(object, &annotated));
    }
    let snapshot = plane.run(PODFIT, &["snapshot"]);
    assert!(snapshot.contains("talker") && !snapshot.contains(SECRET), "{snapshot}");
    let whole: Value = snapshot.parse().unwrap();
    assert_eq!((&whole["formatVersion"], &whole["kinds"]["Pod"]), (&json!(3), &json!("Whole")));
    assert_eq!(whole["kinds"]["NodePool"], "NotServed");
}

fn a_cluster_info_dump_gives_the_same_cause(plane: &ControlPlane) {
    let dump = |name: &str, flags: &[&str]| {
        let folder = plane.folder().join(name).display().to_string();
        plane.kubectl(&[&["cluster-info", "dump", "--output-directory", &folder], flags].concat());
        folder
    };
    for format in ["json", "yaml"] {
        let folder = dump(format, &["--all-namespaces", "-o", format]);
        assert_eq!(cause(Desk::new().run(&["explain", "-f", &folder, "-o", "json"])), "NodesFull");
    }
    let manifest = plane.write_file("pod.json", &pod("default", "new", "1", "0").to_string());
    let partial = Desk::new().run(&["explain", "-f", &dump("partial", &[]), "--what-if", &manifest.to_string_lossy()]);
    partial.says(&["the nodes may be fuller than they look"]);
}

fn a_quota_is_quoted(plane: &ControlPlane) {
    plane.create(&new_namespace("capped"));
    let quota = json!({"spec": {"hard": {"pods": "0"}}, "status": {"hard": {"pods": "0"}, "used": {"pods": "0"}}});
    plane.create(&merged(reference("v1", "ResourceQuota", "capped", "none"), &quota));
    let set = plane.create(&workload("StatefulSet", "capped", "db", &pod_spec("1", "1Gi")));
    let _controllers = plane.start_controller_manager(&["statefulset"]);
    let query = format!("fieldSelector=reason=FailedCreate,involvedObject.uid={}", text(&set["metadata"]["uid"]));
    wait_for("the refusal", || plane.list_where("v1", "Event", &query).pop());
    run_as(&plane.kubeconfig(), &["explain", "sts/db", "-n", "capped"]).says(&["cannot create", "Quota none"]);
}

fn a_tenant_gets_what_can_be_told_or_the_controllers_diagnosis(plane: &ControlPlane, subject: &Value) {
    plane.kubectl(&["-n", "telco", "create", "serviceaccount", "tenant"]);
    let rules = json!({"rules": [{"apiGroups": ["", "apps", "podfit.dev"], "resources": ["*"], "verbs": ["list"]}]});
    plane.create(&merged(reference("rbac.authorization.k8s.io/v1", "Role", "telco", "reader"), &rules));
    plane.kubectl(&[
        "-n",
        "telco",
        "create",
        "rolebinding",
        "reader",
        "--role=reader",
        "--serviceaccount=telco:tenant",
    ]);
    let tenant = plane.kubeconfig_for("tenant", &plane.token_for("telco", "tenant"), "telco");
    wait_for("the tenant's rights", || (run_as(&tenant, &["explain"]).status == 0).then_some(()));

    run_as(&tenant, &["explain"]).says(&["Undetermined", "nodes is forbidden"]);
    run_as(&tenant, &["status", "--settle", "0s"]).says(&["Deployment telco/probe", "Undetermined"]);
    run_as(&tenant, &["explain", "-A"]).says(&["Only namespace telco was read."]);
    run_as(&tenant, &["explain", "-n", "default"]).refuses_with(&["may not list pods in namespace default"]);
    let snapshot = run_as(&tenant, &["snapshot"]);
    assert!(snapshot.stderr.contains("lacks") && snapshot.stderr.contains("nodes"), "{}", snapshot.stderr);
    assert_eq!(
        cause(Desk::new().pipe(snapshot.stdout.as_bytes(), &["explain", "-f", "-", "-o", "json"])),
        "Undetermined"
    );

    let _controller = plane.start_controller(PODFIT, &["--min-pending", "0s", "--redact"]);
    wait_for("the controller's diagnosis", || plane.diagnosis_of(subject));
    run_as(&tenant, &["explain"]).says(&["NodesFull", "the diagnosis of podfit's controller"]);
    assert_eq!(cause(run_as(&tenant, &["explain", name(subject), "-o", "json"])), "NodesFull");
    wait_for("that of the workload", || {
        plane.list("podfit.dev/v1alpha1", "WorkloadDiagnosis").into_iter().find(|found| namespace(found) == "telco")
    });
    assert_eq!(cause(run_as(&tenant, &["status", "--settle", "0s", "-o", "json"])), "NodesFull");
}

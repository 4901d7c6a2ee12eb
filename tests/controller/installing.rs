//! Installing, upgrading and removing podfit with the real Helm and kubectl.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, new_namespace, node, reference, text};
use testbed::{ControlPlane, Controller, project_root, wait_for};

use crate::chart::{CHART, EVERY_BUILT_IN_KIND, documents, of_kind, render};
use crate::support::{BINARY, complaints, let_stragglers_land, wait_for_metric};

/// The chart as it was released, and a diagnosis that that release wrote.
const RELEASED_CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/controller/released/chart-0.1.0");
const RELEASED_DIAGNOSIS: &str = include_str!("released/diagnosis-0.1.0.json");

#[test]
fn helm_upgrades_the_last_release_and_uninstalls() {
    release_lifecycle(&ControlPlane::start(), Path::new("helm"));
}

#[test]
#[ignore = "needs promtool on PATH, and the path of Helm 3 in PODFIT_TEST_HELM3; .ci/run provides them"]
fn helm_3_does_the_same_and_the_alerts_fire_when_they_should() {
    let helm = std::env::var("PODFIT_TEST_HELM3").expect("PODFIT_TEST_HELM3 is set");
    let plane = ControlPlane::start();
    alerts_fire_when_they_should(&plane);
    assert!(plane.run(&helm, &["version", "--short"]).starts_with("v3."));
    release_lifecycle(&plane, Path::new(&helm));
}

fn deployment(plane: &ControlPlane) -> Value {
    plane.get(&reference("apps/v1", "Deployment", "podfit-system", "podfit")).expect("the Deployment")
}

/// With the Deployment's arguments and service account, but on loopback, and with no long wait for a scheduler.
fn run_as_deployed(plane: &ControlPlane) -> Controller {
    let deployment = deployment(plane);
    let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]).iter().map(text).skip(1);
    let flags: Vec<_> = arguments
        .filter(|flag| !flag.starts_with("--listen"))
        .map(|flag| if flag == "--settle=30s" { "--settle=0s" } else { flag })
        .collect();
    let account = plane.kubeconfig_for("podfit", &plane.token_for("podfit-system", "podfit"), "podfit-system");
    let mut controller = plane.spawn_controller(BINARY, &account, &flags);
    controller.wait_until_ready();
    controller
}

fn release_lifecycle(plane: &ControlPlane, helm: &Path) {
    let helm = |arguments: &[&str]| plane.run(helm, &[arguments, &["--namespace", "podfit-system"]].concat());
    let own_values = "priorityClass.create=true,prometheusRule.pendingFor=1h,controller.settle=1s,podLabels.team=infra";
    helm(&["install", "podfit", RELEASED_CHART, "--create-namespace", "--set", own_values]);
    let (pod, stored) = store_a_released_diagnosis(plane);
    let manager = plane.start_controller_manager(&["deployment", "replicaset"]);
    let podfits = || plane.list_where("v1", "Pod", "labelSelector=team=infra");
    wait_for("the first pod", || podfits().pop());

    // No pod becomes ready here, as none would on a full cluster, so the old one must go first.
    let upgrade = |flags: &[&str], class: &str| {
        helm(&[&["upgrade", "podfit", CHART], flags].concat());
        wait_for(class, || {
            matches!(&podfits()[..], [only] if only["spec"]["priorityClassName"] == class).then_some(())
        });
    };
    upgrade(&["--reuse-values"], "podfit-1000000");
    assert_eq!(plane.diagnosis_of(&pod).expect("the stored diagnosis")["status"], stored["status"]);
    let controller = run_as_deployed(plane);
    let rewritten =
        wait_for("a headline", || plane.diagnosis_of(&pod).filter(|now| now["status"]["headline"].is_string()));
    for path in ["/metadata/uid", "/status/cause", "/status/lastTransitionTime"] {
        assert_eq!(rewritten.pointer(path), stored.pointer(path), "{path}");
    }
    wait_for_metric(&controller, "podfit_workload_diagnoses", &[], |diagnoses| diagnoses >= 1.0);
    let_stragglers_land();
    assert_eq!(complaints(&controller), [""; 0]);
    drop(controller);

    upgrade(
        &["--set", own_values, "--set", "priorityClass.value=7,priorityClass.preemptionPolicy=Never"],
        "podfit-7-never",
    );
    drop(manager);
    helm(&["upgrade", "podfit", CHART, "--set", EVERY_BUILT_IN_KIND, "--set", "strategy.type=Recreate"]);
    let objects = documents(&helm(&["get", "manifest", "podfit"]));
    assert_eq!(objects.iter().filter_map(|object| plane.get(object)).count(), objects.len());

    helm(&["uninstall", "podfit"]);
    // The garbage collector, which does not run here, would take the ReplicaSets and their pods.
    let kinds = "crd,clusterroles,clusterrolebindings,priorityclasses,roles,rolebindings,serviceaccounts,services,\
        configmaps,secrets,deployments,pdb,networkpolicies,leases";
    let all = plane.kubectl(&["get", kinds, "--all-namespaces", "--output", "name"]);
    let remaining: Vec<_> = all.lines().filter(|line| line.contains("podfit")).collect();
    let crd = |plural| format!("customresourcedefinition.apiextensions.k8s.io/{plural}.podfit.dev");
    assert_eq!(remaining, [&crd("schedulingdiagnoses"), &crd("workloaddiagnoses"), "lease.coordination.k8s.io/podfit"]);
    helm(&["install", "podfit", CHART]);
}

/// Returns the pod, and its diagnosis as stored.
fn store_a_released_diagnosis(plane: &ControlPlane) -> (Value, Value) {
    plane.create(&node("worker", "4", "64Gi"));
    let pod = plane.create(&testbed::objects::pod("default", "web", "16", "1Gi"));
    let uid = &pod["metadata"]["uid"];
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name(&pod), "uid": uid});
    let own = json!({"metadata": {"ownerReferences": [owner]}, "spec": {"podRef": {"uid": uid}}});
    let diagnosis = merged(RELEASED_DIAGNOSIS.parse().expect("JSON"), &own);
    (pod, wait_for("the released CRD", || plane.try_create(&diagnosis).ok()))
}

pub fn kustomize_installs_a_restricted_pod_whose_arguments_work(plane: &ControlPlane) {
    plane.kubectl(&["apply", "--kustomize", &project_root().join("deploy").to_string_lossy()]);
    let namespace = plane.get(&new_namespace("podfit-system")).expect("the namespace");
    assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
    let deployment = deployment(plane);
    let template = &deployment["spec"]["template"];
    let pod = |name| merged(reference("v1", "Pod", "podfit-system", name), template);
    plane.create(&pod("as-rendered"));
    let laxer = plane.try_create(&merged(pod("laxer"), &json!({"spec": {"securityContext": null}})));
    assert!(laxer.is_err_and(|error| error.message.contains("PodSecurity")), "Pod Security is not enforced");

    // A full node makes the waits an incident.
    plane.create(&node("worker", "2", "4Gi"));
    plane.create(&testbed::objects::running_on("worker", testbed::objects::pod("default", "resident", "2", "1Gi")));
    let controller = run_as_deployed(plane);
    let waiting = plane.create(&testbed::objects::pod("default", "web", "1", "1Gi"));
    wait_for("a diagnosis", || plane.diagnosis_of(&waiting));
    // A family is exported only once it has a series.
    let ended = plane.create(&testbed::objects::pod("default", "ended", "2", "1Gi"));
    wait_for_metric(&controller, "podfit_blocked_workloads", &[], |workloads| workloads >= 3.0);
    plane.delete(&ended);
    wait_for_metric(&controller, "podfit_wait_duration_seconds_count", &[], |waits| waits >= 1.0);

    // A renamed metric would silently empty a panel or disarm an alert.
    let (_, exposition) = controller.http_get("/metrics").expect("metrics");
    for file in ["files/dashboard.json", "templates/prometheusrule.yaml"] {
        let content = fs::read_to_string(Path::new(CHART).join(file)).expect(file);
        let words = content.split(|letter: char| letter != '_' && !letter.is_alphanumeric());
        for metric in words.filter(|word| word.starts_with("podfit_")) {
            let family = metric.trim_end_matches("_total").trim_end_matches("_bucket");
            assert!(exposition.contains(&format!("# TYPE {family} ")), "{file} uses {metric}, which is not exported");
        }
    }
}

fn alerts_fire_when_they_should(plane: &ControlPlane) {
    let objects = render(plane, "prometheusRule.enabled=true");
    let rules = &of_kind(&objects, "PrometheusRule")["spec"];
    plane.write_file("rules.json", &rules.to_string());
    let cases = include_str!("alerts.yaml");
    let checked = Command::new("promtool").args(["test", "rules"]).arg(plane.write_file("alerts.yaml", cases)).status();
    assert!(checked.expect("promtool runs").success());

    let runbook = fs::read_to_string(project_root().join("docs/operations.md")).expect("the runbook");
    for alert in items(&rules["groups"][0]["rules"]).iter().map(|rule| text(&rule["alert"])) {
        assert!(cases.contains(alert), "{alert} has no test");
        assert!(runbook.contains(&format!("### {alert}\n")), "{alert} has no section in the runbook");
    }
}

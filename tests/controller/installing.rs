//! Installing, upgrading and removing podfit with the real Helm and kubectl.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};
use testbed::objects::{
    items, merged, name, new_namespace, node, owned_by, pod, pod_spec, reference, running_on, text, workload,
};
use testbed::{ControlPlane, Controller, project_root, wait_for};

use crate::chart::{CHART, EVERY_BUILT_IN_KIND, documents, of_kind, render};
use crate::support::{BINARY, complaints, let_stragglers_land, wait_for_metric};

#[test]
fn helm_upgrades_the_last_release_and_uninstalls() {
    release_lifecycle(&ControlPlane::start(), Path::new("helm"), "0.2.0");
}

#[test]
#[ignore = "needs promtool on PATH, and the path of Helm 3 in PODFIT_TEST_HELM3; .ci/run provides them"]
fn helm_3_upgrades_the_first_release_and_the_alerts_fire_when_they_should() {
    let helm = std::env::var("PODFIT_TEST_HELM3").expect("PODFIT_TEST_HELM3 is set");
    let plane = ControlPlane::start();
    alerts_fire_when_they_should(&plane);
    assert!(plane.run(&helm, &["version", "--short"]).starts_with("v3."));
    release_lifecycle(&plane, Path::new(&helm), "0.1.0");
}

fn deployment(plane: &ControlPlane) -> Value {
    plane.get(&reference("apps/v1", "Deployment", "podfit-system", "podfit")).expect("the Deployment")
}

/// With the Deployment's arguments and service account, but on loopback, and with no long wait for a scheduler or an audit.
fn run_as_deployed(plane: &ControlPlane) -> Controller {
    let deployment = deployment(plane);
    let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]).iter().map(text).skip(1);
    let flags: Vec<_> = arguments
        .filter(|flag| !flag.starts_with("--listen"))
        .map(|flag| match flag {
            "--settle=30s" => "--settle=0s",
            "--audit-interval=10m" => "--audit-interval=1s",
            other => other,
        })
        .collect();
    let account = plane.kubeconfig_for("podfit", &plane.token_for("podfit-system", "podfit"), "podfit-system");
    let mut controller = plane.spawn_controller(BINARY, &account, &flags);
    controller.wait_until_ready();
    controller
}

/// `released/` has each release's packaged chart, and diagnoses that it wrote.
fn released(file: &str) -> String {
    project_root().join("tests/controller/released").join(file).display().to_string()
}

fn release_lifecycle(plane: &ControlPlane, helm: &Path, version: &str) {
    let helm = |arguments: &[&str]| plane.run(helm, &[arguments, &["--namespace", "podfit-system"]].concat());
    let own_values = "priorityClass.create=true,prometheusRule.pendingFor=1h,controller.settle=1s,podLabels.team=infra";
    helm(&[
        "install",
        "podfit",
        &released(&format!("podfit-{version}.tgz")),
        "--create-namespace",
        "--set",
        own_values,
    ]);
    let stored = store_released_diagnoses(plane, version);
    let manager = plane.start_controller_manager(&["deployment", "replicaset"]);
    let podfits = || plane.list_where("v1", "Pod", "labelSelector=team=infra");
    wait_for("the first pod", || podfits().pop());

    // No pod becomes ready here, as none would on a full cluster, so the old one must go first.
    let upgrade = |flags: &[&str], class: &str| {
        helm(&[&["upgrade", "podfit", CHART], flags].concat());
        let is_new = |spec: &Value| {
            spec["priorityClassName"] == class
                && spec["containers"][0]["readinessProbe"]["httpGet"]["path"] == "/readyz?wait"
        };
        wait_for(class, || matches!(&podfits()[..], [only] if is_new(&only["spec"])).then_some(()));
    };
    upgrade(&["--reuse-values"], "podfit-1000000");
    the_new_controller_takes_over(plane, &stored);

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
    let [first, second, third] = ["schedulingdiagnoses", "workloaddiagnoses", "workloadrisks"].map(crd);
    assert_eq!(remaining, [&first, &second, &third, "lease.coordination.k8s.io/podfit"]);
    helm(&["install", "podfit", CHART]);
}

/// Creates them with the objects that they are about, and returns them as stored.
fn store_released_diagnoses(plane: &ControlPlane, version: &str) -> Vec<Value> {
    plane.create(&node("worker", "4", "64Gi"));
    let web = plane.create(&pod("default", "web", "16", "1Gi"));
    plane.create(&running_on("worker", pod("default", "by-hand", "1", "1Gi")));
    let db = plane.create(&workload("StatefulSet", "default", "db", &pod_spec("16", "1Gi")));
    plane.create(&owned_by(&db, pod("default", "db-0", "16", "1Gi")));
    let mut json = fs::read_to_string(released(&format!("diagnoses-{version}.json"))).expect("the diagnoses");
    for owner in [&web, &db] {
        json = json.replace(&format!("uid-of-{}", name(owner)), text(&owner["metadata"]["uid"]));
    }
    let diagnoses: Vec<Value> = serde_json::from_str(&json).expect("a list");
    diagnoses.iter().map(|diagnosis| wait_for("the released CRD", || plane.try_create(diagnosis).ok())).collect()
}

fn the_new_controller_takes_over(plane: &ControlPlane, stored: &[Value]) {
    for old in stored {
        assert_eq!(plane.get(old).expect("the stored diagnosis")["status"], old["status"], "the new CRD prunes it");
    }
    let controller = run_as_deployed(plane);
    for old in stored {
        // The hash in such a name has changed.
        if name(old).starts_with("pods-") {
            let of_web = || {
                plane
                    .list("podfit.dev/v1alpha1", "WorkloadDiagnosis")
                    .into_iter()
                    .filter(|now| now["spec"] == old["spec"])
            };
            wait_for("one diagnosis in its place", || of_web().exactly_one().ok().filter(|now| name(now) != name(old)));
            continue;
        }
        let rewritten = wait_for("an update", || plane.get(old).filter(|now| now["status"] != old["status"]));
        for path in ["/metadata/uid", "/status/cause", "/status/lastTransitionTime", "/status/since"] {
            assert_eq!(rewritten.pointer(path), old.pointer(path), "{path}");
        }
    }
    wait_for_metric(&controller, "podfit_workload_diagnoses", &[], |diagnoses| diagnoses >= 2.0);
    wait_for_metric(&controller, "podfit_workload_risks", &[], |risks| risks == 1.0);
    let_stragglers_land();
    assert_eq!(complaints(&controller), [""; 0]);
}

pub fn kustomize_installs_a_restricted_pod_whose_arguments_work(plane: &ControlPlane) {
    plane.kubectl(&["apply", "--kustomize", &project_root().join("deploy").to_string_lossy()]);
    let namespace = plane.get(&new_namespace("podfit-system")).expect("the namespace");
    assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
    let deployment = deployment(plane);
    let template = &deployment["spec"]["template"];
    let own_pod = |name| merged(reference("v1", "Pod", "podfit-system", name), template);
    plane.create(&own_pod("as-rendered"));
    let laxer = plane.try_create(&merged(own_pod("laxer"), &json!({"spec": {"securityContext": null}})));
    assert!(laxer.is_err_and(|error| error.message.contains("PodSecurity")), "Pod Security is not enforced");

    // A full node makes the waits an incident.
    plane.create(&node("worker", "2", "4Gi"));
    plane.create(&running_on("worker", pod("default", "resident", "2", "1Gi")));
    let controller = run_as_deployed(plane);
    let waiting = plane.create(&pod("default", "web", "1", "1Gi"));
    wait_for("a diagnosis", || plane.diagnosis_of(&waiting));
    // A family is exported only once it has a series.
    let ended = plane.create(&pod("default", "ended", "2", "1Gi"));
    wait_for_metric(&controller, "podfit_blocked_workloads", &[], |workloads| workloads >= 3.0);
    plane.delete(&ended);
    wait_for_metric(&controller, "podfit_wait_duration_seconds_count", &[], |waits| waits >= 1.0);
    wait_for_metric(&controller, "podfit_workloads_at_risk", &[], |workloads| workloads >= 1.0);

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

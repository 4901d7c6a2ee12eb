//! The chart, the Kustomize base and the CRD files.

pub mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use support::proxy::Request;
use support::{BINARY, Detour};
use testbed::objects::{items, merged, name, new_namespace, reference, text};
use testbed::{ControlPlane, project_root, wait_for};

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/podfit");
const EVERY_BUILT_IN_KIND: &str =
    "replicas=2,priorityClass.create=true,dashboard.enabled=true,networkPolicy.enabled=true";

fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).expect("valid YAML")
}

fn render(plane: &ControlPlane, values: &str) -> Vec<Value> {
    documents(&plane.helm(&["template", "podfit", CHART, "--namespace", "podfit-system", "--set", values]))
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind} was rendered"))
}

fn pod_spec(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")["spec"]["template"]["spec"]
}

fn copy(plane: &ControlPlane, folder: &str) -> String {
    plane.run("cp", &["-R", &project_root().join(folder).to_string_lossy(), &plane.folder().to_string_lossy()]);
    plane.folder().join(folder).display().to_string()
}

/// These only render. They share one control plane for the tools that come with it.
#[test]
fn the_chart_renders_as_promised() {
    let plane = ControlPlane::start();
    generated_files_match_the_types_and_the_chart(&plane);
    rendering_is_deterministic(&plane);
    mistaken_values_are_rejected(&plane);
    the_rights_are_those_that_podfit_needs_and_no_more(&plane);
    tenants_get_only_redacted_diagnoses(&plane);
    values_reach_the_pod(&plane);
}

fn generated_files_match_the_types_and_the_chart(plane: &ControlPlane) {
    let [scripts, ..] = ["scripts", "charts", "crds", "deploy"].map(|folder| copy(plane, folder));
    let generated = plane.command(format!("{scripts}/generate.sh")).env("PODFIT", BINARY).status();
    assert!(generated.expect("the script starts").success());
    for file in
        ["crds/schedulingdiagnoses.yaml", "charts/podfit/files/crd.yaml", "deploy/crd.yaml", "deploy/podfit.yaml"]
    {
        let [committed, fresh] = [project_root(), plane.folder()].map(|root| fs::read(root.join(file)).expect(file));
        assert!(committed == fresh, "{file} is out of date: run scripts/generate.sh");
    }
    let chart = documents(&plane.helm(&["show", "chart", CHART])).remove(0);
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

fn rendering_is_deterministic(plane: &ControlPlane) {
    let values = format!("{EVERY_BUILT_IN_KIND},serviceMonitor.enabled=true,prometheusRule.enabled=true");
    let [first, second] = [(); 2].map(|()| plane.helm(&["template", "podfit", CHART, "--set", &values]));
    assert_eq!(first, second);
    plane.helm(&["lint", "--strict", CHART, "--set", &values]);
}

fn mistaken_values_are_rejected(plane: &ControlPlane) {
    let mistakes = [
        ("replicaCount=2", "replicaCount"),
        ("controller.setle=1s", "setle"),
        ("controller.settle=soon", "settle"),
        ("image.digest=latest", "digest"),
        ("priorityClass.create=true,priorityClassName=high", "not both"),
        ("rbac.aggregateToView=true,controller.fullEvents=true", "Turn one off"),
    ];
    for (values, expected) in mistakes {
        let output = plane.command("helm").args(["template", CHART, "--set", values]).output().expect("helm runs");
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains(expected), "{values}: {complaint}");
    }
    render(plane, "global.usedByAParentChart=true");
}

/// Comparing with the whole list also rules out Secrets, wildcards, and writes to pods or nodes.
fn the_rights_are_those_that_podfit_needs_and_no_more(plane: &ControlPlane) {
    let mut needed = BTreeSet::new();
    let mut need = |scope: &str, resource: &str, verbs: &str| {
        needed.extend(verbs.split(' ').map(|verb| format!("{scope} {resource} {verb}")));
    };
    for resource in watched_resources(plane).iter().filter(|resource| *resource != "/configmaps") {
        need("", resource, "list watch");
    }
    need("", "podfit.dev/schedulingdiagnoses", "list watch create update delete");
    need("", "events.k8s.io/events", "create");
    need("kube-system", "/configmaps/cluster-autoscaler-status", "list watch");
    need("podfit-system", "coordination.k8s.io/leases", "create");
    need("podfit-system", "coordination.k8s.io/leases/podfit", "get update");

    let objects = render(plane, EVERY_BUILT_IN_KIND);
    let mut granted = BTreeSet::new();
    for link in objects.iter().filter_map(|object| object.get("roleRef")) {
        let role = objects.iter().find(|role| role["kind"] == link["kind"] && name(role) == link["name"]);
        let role = role.expect("a binding names one of the chart's roles");
        let scope = text(&role["metadata"]["namespace"]);
        for rule in items(&role["rules"]) {
            let list = |field: &str| items(&rule[field]).iter().map(text).collect::<Vec<_>>();
            let names: String = list("resourceNames").iter().map(|name| format!("/{name}")).collect();
            for (group, resource, verb) in itertools::iproduct!(list("apiGroups"), list("resources"), list("verbs")) {
                granted.insert(format!("{scope} {group}/{resource}{names} {verb}"));
            }
        }
    }
    assert_eq!(granted, needed);
}

/// What the controller asks to list when it may do anything, each as `group/plural`.
fn watched_resources(plane: &ControlPlane) -> BTreeSet<String> {
    plane.kubectl(&["apply", "--filename", &project_root().join("crds").to_string_lossy()]);
    let detour = Detour::start(plane, &plane.kubeconfig());
    plane.spawn_controller(BINARY, &detour.kubeconfig, &[]).wait_until_ready();
    let resource = |request: &Request| match request.target.split('?').next()?.split('/').collect::<Vec<_>>()[..] {
        ["", "api", .., plural] => Some(format!("/{plural}")),
        ["", "apis", group, .., plural] => Some(format!("{group}/{plural}")),
        _ => None,
    };
    detour.requests(|_| true).iter().filter_map(resource).collect()
}

fn tenants_get_only_redacted_diagnoses(plane: &ControlPlane) {
    for shared in [false, true] {
        let objects = render(plane, &format!("rbac.aggregateToView={shared}"));
        let label = "rbac.authorization.k8s.io/aggregate-to-view";
        assert_eq!(objects.iter().any(|object| object["metadata"]["labels"][label] == "true"), shared);
        assert_eq!(items(&pod_spec(&objects)["containers"][0]["args"]).contains(&"--redact".into()), shared);
    }
}

fn values_reach_the_pod(plane: &ControlPlane) {
    let digest = format!("sha256:{}", "0".repeat(64));
    let values =
        "imagePullSecrets[0].name=pull,tolerations[0].key=infra,priorityClassName=high,nodeSelector.pool=infra";
    let objects = render(plane, &format!("{values},image.digest={digest}"));
    let spec = pod_spec(&objects);
    assert_eq!(spec["containers"][0]["image"], format!("localhost/podfit@{digest}"));
    let placed = [&spec["imagePullSecrets"][0]["name"], &spec["tolerations"][0]["key"], &spec["nodeSelector"]["pool"]];
    assert_eq!(placed, ["pull", "infra", "infra"]);
    assert_eq!(spec["priorityClassName"], "high");
}

#[test]
fn helm_installs_upgrades_and_uninstalls() {
    release_lifecycle(&ControlPlane::start(), Path::new("helm"));
}

#[test]
#[ignore = "needs PODFIT_TEST_HELM3, the path of Helm 3; .ci/run provides it"]
fn helm_3_installs_upgrades_and_uninstalls() {
    let helm = std::env::var("PODFIT_TEST_HELM3").expect("PODFIT_TEST_HELM3 is set");
    let plane = ControlPlane::start();
    assert!(plane.run(&helm, &["version", "--short"]).starts_with("v3."));
    release_lifecycle(&plane, Path::new(&helm));
}

fn release_lifecycle(plane: &ControlPlane, helm: &Path) {
    let helm = |arguments: &[&str]| plane.run(helm, &[arguments, &["--namespace", "podfit-system"]].concat());
    let crd = reference("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "schedulingdiagnoses.podfit.dev");
    let short_names = || plane.get(&crd).expect("the CRD")["spec"]["names"]["shortNames"].take();

    let older = format!("{}/podfit", copy(plane, "charts"));
    let older_crd = format!("{older}/files/crd.yaml");
    fs::write(&older_crd, fs::read_to_string(&older_crd).expect("the CRD").replace("sdiag", "older")).expect("a copy");
    helm(&["install", "podfit", &older, "--create-namespace"]);
    assert_eq!(short_names(), json!(["older"]));

    helm(&["upgrade", "podfit", CHART, "--set", EVERY_BUILT_IN_KIND]);
    assert_eq!(short_names(), json!(["sdiag"]));
    let objects = documents(&helm(&["get", "manifest", "podfit"]));
    let remaining = || objects.iter().filter_map(|object| plane.get(object)).map(|object| object["kind"].clone());
    assert_eq!(remaining().count(), objects.len());

    helm(&["uninstall", "podfit"]);
    assert_eq!(remaining().collect::<Vec<_>>(), ["CustomResourceDefinition"]);
    helm(&["install", "podfit", CHART]);
}

#[test]
fn kustomize_installs_a_restricted_pod_whose_arguments_work() {
    let plane = ControlPlane::start();
    plane.kubectl(&["apply", "--kustomize", &project_root().join("deploy").to_string_lossy()]);
    let namespace = plane.get(&new_namespace("podfit-system")).expect("the namespace");
    assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
    let deployment = plane.get(&reference("apps/v1", "Deployment", "podfit-system", "podfit")).expect("the Deployment");
    let template = &deployment["spec"]["template"];
    let pod = |name| merged(reference("v1", "Pod", "podfit-system", name), template);
    plane.create(&pod("as-rendered"));
    let laxer = plane.try_create(&merged(pod("laxer"), &json!({"spec": {"securityContext": null}})));
    assert!(laxer.is_err_and(|error| error.message.contains("PodSecurity")), "Pod Security is not enforced");

    let arguments = items(&template["spec"]["containers"][0]["args"]).iter().map(text).skip(1);
    let flags: Vec<_> = arguments.filter(|flag| !flag.starts_with("--listen")).collect();
    let account = plane.kubeconfig_for("podfit", &plane.token_for("podfit-system", "podfit"), "podfit-system");
    let mut controller = plane.spawn_controller(BINARY, &account, &flags);
    controller.wait_until_ready();
    let waiting = plane.create(&testbed::objects::pod("default", "web", "1", "1Gi"));
    wait_for("a diagnosis", || plane.diagnosis_of(&waiting));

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

#[test]
#[ignore = "needs promtool on PATH; .ci/run provides it"]
fn alerts_fire_when_they_should() {
    let plane = ControlPlane::start();
    let objects = render(&plane, "prometheusRule.enabled=true");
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

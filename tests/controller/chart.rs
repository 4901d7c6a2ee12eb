//! The chart, the generated files and a release, as they are rendered.

use std::collections::BTreeSet;
use std::fs;

use crate::support::proxy::Request;
use crate::support::{BINARY, Detour};
use serde_json::{Value, json};
use testbed::objects::{items, name, text};
use testbed::{ControlPlane, project_root};

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/podfit");
pub const EVERY_BUILT_IN_KIND: &str = "replicas=2,priorityClass.create=true,dashboard.enabled=true,networkPolicy.enabled=true,schedulerConfig.profiles[0].schedulerName=own";

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).expect("valid YAML")
}

pub fn render(plane: &ControlPlane, values: &str) -> Vec<Value> {
    documents(&plane.helm(&["template", "podfit", CHART, "--namespace", "podfit-system", "--set", values]))
}

pub fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap_or_else(|| panic!("no {kind} was rendered"))
}

pub fn pod_spec(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")["spec"]["template"]["spec"]
}

pub fn copy(plane: &ControlPlane, folder: &str) -> String {
    plane.run("cp", &["-R", &project_root().join(folder).to_string_lossy(), &plane.folder().to_string_lossy()]);
    plane.folder().join(folder).display().to_string()
}

/// These share one control plane for the tools that come with it.
#[test]
fn the_chart_renders_as_promised() {
    let plane = ControlPlane::start();
    generated_files_match_the_types_and_the_chart(&plane);
    rendering_is_deterministic(&plane);
    mistaken_values_are_rejected(&plane);
    the_rights_are_those_that_podfit_needs_and_no_more(&plane);
    tenants_get_only_redacted_diagnoses(&plane);
    values_reach_the_pod(&plane);
    it_serves_as_a_subchart(&plane);
    crate::release::a_release_has_archives_a_chart_and_a_krew_manifest(&plane);
    crate::installing::kustomize_installs_a_restricted_pod_whose_arguments_work(&plane);
}

fn generated_files_match_the_types_and_the_chart(plane: &ControlPlane) {
    let [scripts, ..] = ["scripts", "charts", "crds", "deploy"].map(|folder| copy(plane, folder));
    let generated = plane.command(format!("{scripts}/generate.sh")).env("PODFIT", BINARY).status();
    assert!(generated.expect("the script starts").success());
    for file in [
        "crds/schedulingdiagnoses.yaml",
        "crds/workloaddiagnoses.yaml",
        "crds/workloadrisks.yaml",
        "charts/podfit/files/crd.yaml",
        "deploy/crd.yaml",
        "deploy/podfit.yaml",
    ] {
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
        ("controller.auditInterval=5", "auditInterval"),
        ("controller.auditStrategy=rolling", "auditStrategy"),
        ("extraEnv[0].name=RUST_LOG", "controller.logLevel"),
        ("image.digest=latest", "digest"),
        ("priorityClass.create=true,priorityClassName=high", "not both"),
        ("rbac.aggregateToView=true,controller.fullEvents=true", "Turn one off"),
    ];
    for (values, expected) in mistakes {
        let output = plane.command("helm").args(["template", CHART, "--set", values]).output().expect("helm runs");
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && complaint.contains(expected), "{values}: {complaint}");
    }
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
    need("", "podfit.dev/workloaddiagnoses", "list watch create update delete");
    need("", "podfit.dev/workloadrisks", "list watch create update delete");
    need("", "events.k8s.io/events", "create");
    need("", "/configmaps/cluster-autoscaler-status", "list watch");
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
    assert!(
        objects.iter().all(|object| object["metadata"]["namespace"] != "kube-system"),
        "GKE Autopilot refuses that"
    );
    let for_ci = objects.iter().find(|role| name(role) == "podfit-plan").expect("the role for CI");
    assert!(items(&for_ci["rules"]).iter().all(|rule| rule["verbs"] == json!(["list"])));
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
    // `helm upgrade --reuse-values` leaves a new value unset.
    for (value, is_full) in [("true", true), ("false", false), ("null", false)] {
        let objects = render(plane, &format!("controller.fullForArgoCD={value}"));
        assert_eq!(items(&pod_spec(&objects)["containers"][0]["args"]).contains(&"--full-for-argocd".into()), is_full);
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
    assert!(spec["containers"][0]["resources"]["requests"]["ephemeral-storage"].is_string());

    for (value, flag) in [("0", "--audit-interval=0"), ("1h", "--audit-interval=1h"), ("null", "--audit-interval=10m")]
    {
        let objects = render(plane, &format!("controller.auditInterval={value}"));
        assert!(items(&pod_spec(&objects)["containers"][0]["args"]).contains(&flag.into()), "{value}");
    }

    let extras = "commonLabels.team=infra,extraArgs={--chunk-size=500},extraEnv[0].name=NO_PROXY,extraEnv[0].value=a";
    let objects = render(
        plane,
        &format!("{EVERY_BUILT_IN_KIND},{extras},serviceMonitor.enabled=true,prometheusRule.enabled=true"),
    );
    let template = &of_kind(&objects, "Deployment")["spec"]["template"];
    assert!(objects.iter().chain([template]).all(|object| object["metadata"]["labels"]["team"] == "infra"));
    let container = &template["spec"]["containers"][0];
    let last_two = json!(["--scheduler-config=/etc/podfit/config.yaml", "--chunk-size=500"]);
    assert!(items(&container["args"]).ends_with(items(&last_two)), "{container}");
    assert_eq!(container["env"][1], json!({"name": "NO_PROXY", "value": "a"}));

    let config_of = |objects: &[Value]| {
        let volume = &pod_spec(objects)["volumes"][0]["configMap"]["name"];
        text(&objects.iter().find(|object| name(object) == volume).expect("the ConfigMap")["data"]["config.yaml"])
            .to_owned()
    };
    let file = plane.write_file("scheduler.yaml", &config_of(&objects)).display().to_string();
    plane.run(BINARY, &["--scheduler-config", &file, "crd"]);
    let from_file =
        documents(&plane.helm(&["template", "podfit", CHART, "--set-file", &format!("schedulerConfig={file}")]));
    assert_eq!(config_of(&from_file), config_of(&objects));
}

fn it_serves_as_a_subchart(plane: &ControlPlane) {
    let parent = plane.folder().join("parent");
    fs::create_dir(&parent).expect("a folder");
    plane.run("cp", &["-R", &project_root().join("charts").to_string_lossy(), &parent.to_string_lossy()]);
    let dependency = json!({"name": "podfit", "version": "*", "condition": "podfit.enabled"});
    let chart = json!({"apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": [dependency]});
    plane.write_file("parent/Chart.yaml", &chart.to_string());
    let render = |values| documents(&plane.helm(&["template", "platform", &parent.to_string_lossy(), "--set", values]));
    let objects = render("podfit.enabled=true,global.region=north,global.imagePullSecrets={shared}");
    assert_eq!(pod_spec(&objects)["imagePullSecrets"], json!([{"name": "shared"}]));
    assert_eq!(render("podfit.enabled=false"), [Value::Null; 0]);
}

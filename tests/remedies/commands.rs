//! A remedy's `command`, pasted into a shell, gets a pod placed by the real workload controllers and scheduler.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::objects::{
    deployment, items, merged, name, new_namespace, node, pod_spec, reference, scheduled_condition, text, workload,
};
use testbed::{ControlPlane, Stage, poll, wait_for};

use crate::{PODFIT, kubelet};

const CONTROLLERS: [&str; 7] =
    ["deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob", "garbagecollector"];
const NAMESPACE: &str = "shop";
/// The name and `app` label of the workload that is stuck.
const APP: &str = "web";
const ROLLOUT_TIME: Duration = Duration::from_secs(40);

/// All cases have one node, with 2 cores and the label `disk: ssd`.
struct Case {
    title: &'static str,
    action: &'static str,
    /// Created in order, each once the pods before it are placed.
    objects: Vec<Value>,
    /// Arguments to kubectl that bring about the stuck pod.
    trigger: &'static [&'static str],
}

fn case(title: &'static str, action: &'static str, objects: &[Value]) -> Case {
    Case { title, action, objects: objects.to_vec(), trigger: &[] }
}

fn bare_pod(spec: &Value) -> Value {
    merged(reference("v1", "Pod", NAMESPACE, APP), &json!({"metadata": {"labels": {"app": APP}}, "spec": spec}))
}

fn spec_with(fields: &Value) -> Value {
    merged(pod_spec("1", "1Gi"), fields)
}

fn workload_cases() -> Vec<Case> {
    let large = pod_spec("3", "1Gi");
    let once = merged(large.clone(), &json!({"restartPolicy": "Never"}));
    let job = json!({"spec": {"template": {"metadata": {"labels": {"app": APP}}, "spec": once}}});
    let new_year = json!({"spec": {"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": job}});
    let cron_job = merged(reference("batch/v1", "CronJob", NAMESPACE, APP), &new_year);
    let ordered = merged(workload("StatefulSet", NAMESPACE, APP, &large), &json!({"spec": {"serviceName": APP}}));
    let mut only_limits = large.clone();
    only_limits["containers"][0]["resources"] = json!({"limits": {"cpu": "3"}});
    vec![
        case("a Deployment", "LowerRequests", &[deployment(NAMESPACE, APP, 1, &large)]),
        case("a request that comes from a limit", "LowerRequests", &[deployment(NAMESPACE, APP, 1, &only_limits)]),
        case("a StatefulSet", "LowerRequests", &[ordered]),
        case("a DaemonSet", "LowerRequests", &[workload("DaemonSet", NAMESPACE, APP, &large)]),
        case("a Job", "LowerRequests", &[merged(reference("batch/v1", "Job", NAMESPACE, APP), &job)]),
        Case {
            trigger: &["create", "job", "first", "--from=cronjob/web"],
            ..case("a CronJob", "LowerRequests", &[cron_job])
        },
        case("a bare pod", "LowerRequests", &[bare_pod(&large)]),
    ]
}

fn action_cases() -> Vec<Case> {
    let web = |fields: Value| deployment(NAMESPACE, APP, 1, &spec_with(&fields));
    let mut with_port = pod_spec("100m", "1Gi");
    with_port["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 8080}]);
    let runtime = json!({"handler": "sandbox", "scheduling": {"nodeSelector": {"disk": "sdd"}}});
    let runtime = merged(
        json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandboxed"}}),
        &runtime,
    );
    let defaults = json!({"spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}});
    let limit_range = merged(reference("v1", "LimitRange", NAMESPACE, "defaults"), &defaults);
    let no_requests = json!({"containers": [{"name": "main", "image": "registry.example/app:1"}]});
    let awkward = json!({"example.com/note": "it's $(exit 1) `exit 1` \"quoted\""});
    let annotated = merged(
        bare_pod(&spec_with(&json!({"nodeSelector": {"disk": "sdd"}}))),
        &json!({"metadata": {"annotations": awkward}}),
    );
    let neighbour = deployment(NAMESPACE, "neighbour", 1, &pod_spec("1200m", "1Gi"));
    let own_kind = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": APP}}});
    let apart = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [own_kind]}});
    let apart = spec_with(&json!({"affinity": apart}));
    let ordered_apart = merged(workload("StatefulSet", NAMESPACE, APP, &apart), &json!({"spec": {"replicas": 2}}));
    let by_revision = json!({"maxSkew": 1, "topologyKey": "disk", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}, "matchLabelKeys": ["app"]});
    let with_merged_keys = merged(pod_spec("3", "1Gi"), &json!({"topologySpreadConstraints": [by_revision]}));
    let mistyped = merged(own_kind, &json!({"labelSelector": {"matchLabels": {"app": "neighbor"}}}));
    let beside = json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [mistyped]}}});
    let companion = deployment(NAMESPACE, "neighbour", 1, &pod_spec("100m", "1Gi"));
    let restart = &["rollout", "restart", "deployment/web"];
    vec![
        case("a selector's typo", "FixSelector", &[web(json!({"nodeSelector": {"disk": "sdd"}}))]),
        case("a typo in a pod with shell syntax in it", "FixSelector", &[annotated]),
        case("a typo in a RuntimeClass", "FixSelector", &[runtime, web(json!({"runtimeClassName": "sandboxed"}))]),
        case("a typo in a pod affinity", "FixSelector", &[companion, web(beside)]),
        case(
            "a selector that nothing meets",
            "RelaxConstraint",
            &[web(json!({"nodeSelector": {"example.com/rack": "r9"}}))],
        ),
        case("a LimitRange's default", "LowerRequests", &[limit_range, web(no_requests)]),
        case("a pod whose matchLabelKeys were merged", "LowerRequests", &[bare_pod(&with_merged_keys)]),
        case("a Deployment that repels itself", "RelaxConstraint", &[deployment(NAMESPACE, APP, 2, &apart)]),
        case("a StatefulSet that repels itself", "RelaxConstraint", &[ordered_apart]),
        case("a large neighbour", "FreeCapacity", &[neighbour, web(json!({}))]),
        case(
            "a gate",
            "LiftGate",
            &[bare_pod(&spec_with(&json!({"schedulingGates": [{"name": "example.com/checks"}]})))],
        ),
        Case {
            trigger: restart,
            ..case("a rollout's own port", "ChangeRollout", &[deployment(NAMESPACE, APP, 1, &with_port)])
        },
        case("a cordon", "Uncordon", &[the_node(&json!({"unschedulable": true})), web(json!({}))]),
        case(
            "a taint",
            "AddToleration",
            &[
                the_node(&json!({"taints": [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]})),
                web(json!({})),
            ],
        ),
    ]
}

fn the_node(spec: &Value) -> Value {
    merged(node("only", "2", "8Gi"), &json!({"metadata": {"labels": {"disk": "ssd"}}, "spec": spec}))
}

#[test]
fn each_kind_of_command_gets_a_pod_placed() {
    let plane = ControlPlane::start();
    plane.create(&new_namespace(NAMESPACE));
    let _processes = (plane.start_scheduler(), plane.start_controller_manager(&CONTROLLERS));
    let failures: Vec<_> = thread::scope(|scope| {
        let (_running, stop) = mpsc::channel();
        let plane = &plane;
        scope.spawn(move || kubelet::run(plane, &stop));
        let failure = |case: Case| Some(format!("{}: {}", case.title, play(plane, &case).err()?));
        workload_cases().into_iter().chain(action_cases()).filter_map(failure).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn play(plane: &ControlPlane, case: &Case) -> Result<(), String> {
    let mut stage = Stage::new(plane);
    if case.objects[0]["kind"] != "Node" {
        stage.add(&the_node(&json!({})));
    }
    for (index, object) in case.objects.iter().enumerate() {
        stage.add(object);
        let is_stuck_at_once = index + 1 == case.objects.len() && case.trigger.is_empty();
        if object["kind"] == "Deployment" && !is_stuck_at_once {
            wait_for("a running replica", || plane.get(object).filter(|stored| stored["status"]["readyReplicas"] == 1));
        }
    }
    kubectl(plane, case.trigger);
    let outcome = follow_advice(plane, case);
    kubectl(plane, &["delete", "jobs", "--all"]);
    drop(stage);
    wait_for("the case's pods to go", || plane.list("v1", "Pod").is_empty().then_some(()));
    outcome
}

fn follow_advice(plane: &ControlPlane, case: &Case) -> Result<(), String> {
    let pods = || plane.list_where("v1", "Pod", &format!("labelSelector=app={APP}"));
    let is_refused = |pod: &Value| scheduled_condition(pod).is_some_and(|condition| condition["status"] == "False");
    let stuck = wait_for("a stuck pod", || pods().into_iter().find(is_refused));
    let diagnosis = &plane.explain(PODFIT, &[name(&stuck), "-n", NAMESPACE])[0];
    let remedies = &diagnosis["status"]["remedies"];
    let remedy = items(remedies).iter().find(|remedy| remedy["action"] == case.action && remedy["command"].is_string());
    let command = text(&remedy.ok_or_else(|| format!("no {} with a command in {remedies}", case.action))?["command"]);
    println!("{}: {command}", case.title);

    let output = plane.command("sh").args(["-e", "-c", command]).output().expect("sh starts");
    if !output.status.success() {
        return Err(format!("{command}\nfailed: {}", String::from_utf8_lossy(&output.stderr)));
    }
    // Other workloads count too: making room must not leave the neighbour's own replacement stuck.
    let all_placed = || {
        let is_settled =
            |pod: &Value| pod["spec"]["nodeName"].is_string() && pod["metadata"]["deletionTimestamp"].is_null();
        let is_new = |pod: &Value| {
            is_settled(pod)
                && text(&pod["metadata"]["creationTimestamp"]) >= text(&stuck["metadata"]["creationTimestamp"])
        };
        let rolled_out = |deployment: &Value| {
            deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"]
                && ["replicas", "updatedReplicas"]
                    .iter()
                    .all(|count| deployment["status"][count] == deployment["spec"]["replicas"])
        };
        plane.list("apps/v1", "Deployment").iter().all(rolled_out)
            && pods().iter().any(is_new)
            && plane.list("v1", "Pod").iter().all(is_settled)
    };
    poll(ROLLOUT_TIME, || all_placed().then_some(()))
        .ok_or_else(|| format!("{command}\nleaves\n{}", plane.kubectl(&["get", "pods", "-A", "-o", "wide"])))
}

fn kubectl(plane: &ControlPlane, arguments: &[&str]) {
    if !arguments.is_empty() {
        plane.kubectl(&[&["--namespace", NAMESPACE], arguments].concat());
    }
}

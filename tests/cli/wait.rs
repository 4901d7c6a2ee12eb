//! `podfit status --wait`, with the real scheduler and controllers and a stand-in for the kubelet.

use std::{
    fs,
    os::unix::fs::symlink,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use testbed::{ControlPlane, Process, free_port, objects::*, wait_for};

use crate::{
    program::{Outcome, PODFIT, in_project},
    relay::Relay,
};

const CRASHING_IMAGE: &str = "registry.example/app:crashes";

/// One control plane serves all steps, which mostly wait.
#[test]
fn a_deploy_is_followed_to_its_end() {
    let plane = ControlPlane::start();
    plane.create(&node("n", "8", "16Gi"));
    let _scheduler = plane.start_scheduler();
    let controllers = plane.start_controller_manager(&["deployment", "replicaset", "statefulset", "daemonset"]);
    let steps =
        [the_docs_pipelines_pass, a_hung_deploy_fails, a_tenant_sees_a_crash_and_then_its_fix, nothing_is_no_success];
    let plane = &plane;
    thread::scope(|scope| {
        let (_running, stop) = mpsc::channel();
        scope.spawn(move || kubelet(plane, &stop));
        thread::scope(|scope| steps.into_iter().for_each(|step| drop(scope.spawn(move || step(plane)))));
        neither_an_old_status_nor_a_dead_connection_ends_the_wait(plane, &controllers);
    });
}

fn kubelet(plane: &ControlPlane, stop: &Receiver<()>) {
    while stop.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout) {
        for pod in plane.list_where("v1", "Pod", "fieldSelector=spec.nodeName!=") {
            // Either request may lose a race with a controller.
            if pod["metadata"]["deletionTimestamp"].is_string() {
                plane.try_request("DELETE", &plane.path(&pod), Some(&json!({"gracePeriodSeconds": 0}))).ok();
            } else if pod["status"]["phase"] == "Pending" {
                let status = json!({"status": started(&pod)});
                plane.try_request("PATCH", &format!("{}/status", plane.path(&pod)), Some(&status)).ok();
            }
        }
    }
}

fn started(pod: &Value) -> Value {
    let (time, image) = (&pod["metadata"]["creationTimestamp"], &pod["spec"]["containers"][0]["image"]);
    let exit = json!({"terminated": {"exitCode": 3, "reason": "Error", "startedAt": time, "finishedAt": time}});
    let (ready, container) = if image == CRASHING_IMAGE {
        ("False", json!({"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": exit}))
    } else {
        ("True", json!({"ready": true, "state": {"running": {"startedAt": time}}}))
    };
    json!({
        "phase": "Running", "startTime": time,
        "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": time}],
        "containerStatuses": [merged(container, &json!({"name": "main", "image": image}))],
    })
}

/// A Deployment `web` that has rolled out, in a new namespace.
fn running_web(plane: &ControlPlane, namespace: &str) -> Value {
    plane.create(&new_namespace(namespace));
    let web = plane.create(&deployment(namespace, "web", 2, &pod_spec("100m", "64Mi")));
    wait_for("the first rollout", || (plane.get(&web)?["status"]["readyReplicas"] == 2).then_some(()));
    web
}

fn set_image(plane: &ControlPlane, web: &Value, image: &str) {
    plane.kubectl(&["-n", namespace(web), "set", "image", "deploy/web", &format!("main={image}")]);
}

fn wait(plane: &ControlPlane, arguments: &[&str]) -> Outcome {
    plane.command(PODFIT).args(["status", "--wait", "--settle", "2s"]).args(arguments).output().unwrap().into()
}

#[track_caller]
fn assert_fails_with(outcome: Outcome, phrases: &[&str]) {
    assert_eq!(outcome.status, 1, "{}{}", outcome.stdout, outcome.stderr);
    Outcome { status: 0, ..outcome }.says(phrases);
}

fn the_docs_pipelines_pass(plane: &ControlPlane) {
    running_web(plane, "shop");
    let (folder, spec) = (plane.folder(), pod_spec("50m", "64Mi"));
    ["bin", "chart/templates"].iter().for_each(|path| fs::create_dir_all(folder.join(path)).unwrap());
    symlink(PODFIT, folder.join("bin/podfit")).unwrap();
    plane.write_file("web.yaml", &deployment("shop", "web", 3, &spec).to_string());
    plane.write_file("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let of_release = json!({"metadata": {"labels": {"app.kubernetes.io/instance": "shop"}}});
    for (kind, name) in [("StatefulSet", "db"), ("DaemonSet", "agent")] {
        let manifest = merged(workload(kind, "shop", name, &spec), &of_release);
        plane.write_file(&format!("chart/templates/{name}.yaml"), &manifest.to_string());
    }

    let page = fs::read_to_string(in_project("docs/deploys.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script = format!("set -e; PATH=$PWD/bin:$PATH; GITHUB_STEP_SUMMARY=summary.md\n{}", blocks.collect::<String>());
    Outcome::from(plane.command("bash").args(["-c", &script]).current_dir(folder).output().unwrap())
        .says(&["Deployment shop/web: rolled out, 3 of 3 ready for 10s", "1 workload finished"]);
    let summary = fs::read_to_string(folder.join("summary.md")).unwrap();
    assert!(summary.starts_with("## Done after") && summary.contains("2 workloads finished"), "{summary}");
    assert!(summary.contains("| `StatefulSet shop/db` | rolled out, 1 of 1 ready for 10s |"), "{summary}");
}

fn a_hung_deploy_fails(plane: &ControlPlane) {
    let web = running_web(plane, "hung");
    plane.patch(&web, &json!({"spec": {"template": {"spec": {"nodeSelector": {"kubernetes.io/os": "linus"}}}}}));
    let outcome = wait(plane, &["-n", "hung", "-o", "markdown"]);
    assert!(outcome.stderr.contains("0 of 2 new pods ready, 2 old pods"), "{}", outcome.stderr);
    assert_fails_with(outcome, &["## Failed after", "Scheduling: NoMatchingNode", "linux"]);
}

fn a_tenant_sees_a_crash_and_then_its_fix(plane: &ControlPlane) {
    let web = running_web(plane, "team");
    let as_tenant = |verbs: &[&str], name: &str| {
        let rules = json!({"rules": [{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": verbs}]});
        plane.create(&merged(reference("rbac.authorization.k8s.io/v1", "Role", "team", name), &rules));
        plane.kubectl(&["-n", "team", "create", "rolebinding", name, "--role", name, "--user", name]);
        let may_list = || plane.command("kubectl").args(["-n", "team", "get", "pods", "--as", name]).output().unwrap();
        wait_for("the role", || may_list().status.success().then_some(()));
    };
    as_tenant(&["list"], "lister");
    wait(plane, &["deploy/web", "-n", "team", "--as", "lister"]).refuses_with(&["list and watch", "pods"]);

    as_tenant(&["list", "watch"], "deployer");
    let follow = || wait(plane, &["deploy/web", "-n", "team", "--as", "deployer"]);
    set_image(plane, &web, CRASHING_IMAGE);
    assert_fails_with(follow(), &["3 restarts", "Failed after", "Running: Crashing", "logs"]);
    set_image(plane, &web, "registry.example/app:2");
    follow().says(&["rolled out, 2 of 2 ready for 10s"]);
}

fn nothing_is_no_success(plane: &ControlPlane) {
    let web = running_web(plane, "idle");
    wait(plane, &["deploy/wbe", "-n", "idle"]).refuses_with(&["deploy/web"]);
    wait(plane, &["-l", "app=none", "-n", "idle"]).refuses_with(&["nothing to wait for"]);
    wait(plane, &["cj/nightly"]).refuses_with(&["Deployment, StatefulSet, DaemonSet or Job"]);
    plane.patch(&web, &json!({"spec": {"paused": true, "template": {"metadata": {"labels": {"v": "2"}}}}}));
    assert_fails_with(wait(plane, &["-n", "idle", "--timeout", "20s"]), &["Timed out after", "2 old pods, paused"]);
}

fn neither_an_old_status_nor_a_dead_connection_ends_the_wait(plane: &ControlPlane, controllers: &Process) {
    let (web, port) = (running_web(plane, "slow"), free_port());
    let relay = Relay::start(port, plane.url().rsplit(':').next().unwrap().parse().unwrap());
    controllers.signal("STOP");
    set_image(plane, &web, "registry.example/app:2");
    let server = format!("--server=https://127.0.0.1:{port}");
    let mut podfit = plane.spawn(plane.command(PODFIT).args(["status", "deploy/web", "-n", "slow", "--wait", &server]));
    let says = |podfit: &Process, phrase| wait_for(phrase, || podfit.log().contains(phrase).then_some(()));
    says(&podfit, "its controller has not yet seen the change");
    relay.fail_over();
    says(&podfit, "cannot watch");
    controllers.signal("CONT");
    assert!(wait_for("the end", || podfit.exit_status()).success(), "{}", podfit.log());
    assert_eq!(plane.get(&web).unwrap()["status"]["updatedReplicas"], 2);
    says(&podfit, "watching again");
}

//! The `WorkloadDiagnosis`, and what the controller leaves of a wait in its log and its metrics.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, name, node, owned_by, pod, pod_spec, reference};
use testbed::{setting, wait_for};

use crate::support::{
    BINARY, Stage, WORKLOAD_DIAGNOSES, complaints, exported, let_stragglers_land, metric, scenarios, wait_for_metric,
};

scenarios! {
    workloads_that_lack_pods:
        one_diagnosis_follows_a_workload_through_its_stages,
        like_pods_are_one_workload_and_those_that_wait_on_purpose_are_none,
        workloads_past_the_cap_are_counted_and_get_the_next_place,
        a_normal_rollout_writes_none;
}

fn pods_of(stage: &Stage, app: &str) -> Vec<Value> {
    stage.list_where("v1", "Pod", &format!("labelSelector=app={app}"))
}

/// As a kubelet reports a pod that has started.
fn start(stage: &Stage, pod: &Value) {
    let container = json!({"name": "main", "image": "app", "imageID": "", "restartCount": 0, "ready": true, "state": {"running": {}}});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"status": {"phase": "Running", "conditions": ready, "containerStatuses": [container]}});
    // A rollout may have deleted it meanwhile.
    stage.try_request("PATCH", &format!("{}/status", stage.path(pod)), Some(&status)).ok();
}

fn one_diagnosis_follows_a_workload_through_its_stages(stage: &Stage) {
    let controller = stage.controller(&["--log-format", "json", "--settle", "1h"]);
    let _others = (stage.start_scheduler(), stage.start_controller_manager(&["deployment", "replicaset"]));
    let quota = json!({"spec": {"hard": {"pods": "1"}}, "status": {"hard": {"pods": "1"}, "used": {"pods": "1"}}});
    let quota = stage.create(&merged(reference("v1", "ResourceQuota", "default", "few"), &quota));
    let web = stage.create(&deployment("default", "web", 2, &pod_spec("2", "1Gi")));

    let first = stage.wait_for_workload("web", |status| status["cause"] == "ResourceQuotaExceeded");
    let labels = json!({"podfit.dev/stage": "Creation", "podfit.dev/cause": "ResourceQuotaExceeded"});
    assert_eq!(first["metadata"]["labels"], labels);
    assert_eq!(first["metadata"]["ownerReferences"][0]["uid"], web["metadata"]["uid"]);
    let table = stage.kubectl(&["get", "wdiag"]);
    let header: Vec<_> = table.split_whitespace().take(6).collect();
    assert_eq!(header, ["NAME", "READY", "STAGE", "CAUSE", "AGE", "HEADLINE"]);
    let incident = format!("incident={}", first["status"]["incident"]["id"]);
    wait_for_metric(&controller, "podfit_incident_workloads", &[&incident], |workloads| workloads == 1.0);

    stage.delete(&quota);
    stage.wait_for_workload("web", |status| status["cause"] == "NodesFull" && status["replicas"]["blocked"] == 2);
    stage.create(&node("spare", "8", "64Gi"));
    let is_placed = |pod: &Value| pod["spec"]["nodeName"].is_string();
    let pods = wait_for("their placement", || Some(pods_of(stage, "web")).filter(|pods| pods.iter().all(is_placed)));
    wait_for("the first wait to end", || stage.workload_diagnoses().is_empty().then_some(()));

    let state = json!({"waiting": {"reason": "ErrImagePull", "message": "registry.example/app:1: not found"}});
    let container = json!({"name": "main", "image": "registry.example/app:1", "imageID": "", "restartCount": 0, "ready": false, "state": state});
    pods.iter().for_each(|pod| drop(stage.patch_status(pod, &json!({"containerStatuses": [container]}))));
    stage.wait_for_workload("web", |status| status["stage"] == "Startup" && status["cause"] == "ImageUnavailable");
    wait_for_metric(&controller, "podfit_blocked_workloads", &[r#"stage="Startup""#], |workloads| workloads == 1.0);
    pods.iter().for_each(|pod| start(stage, pod));
    wait_for("the second wait to end", || stage.workload_diagnoses().is_empty().then_some(()));

    let log = controller.process.log();
    let entries = log.lines().map(|line| line.parse::<Value>().expect(line)).filter(|entry| entry["name"] == "web");
    let story: Vec<_> =
        entries.map(|entry| json!([entry["message"], entry["cause"], entry["seconds"].is_u64()])).collect();
    let blocked = |cause| json!(["workload blocked", cause, false]);
    assert_eq!(story[0], blocked("ResourceQuotaExceeded"), "{log}");
    assert!(story.contains(&blocked("NodesFull")), "{log}");
    assert_eq!(
        story[story.len() - 2..],
        [blocked("ImageUnavailable"), json!(["wait ended", "ImageUnavailable", true])]
    );
    for name in ["podfit_cause_changes_total", "podfit_wait_duration_seconds_count"] {
        assert_eq!(metric(&controller, name, &[r#"stage="Startup""#, r#"cause="ImageUnavailable""#]), 1.0);
    }
    assert_eq!(exported(&controller, "podfit_blocked_workloads", &[]), None);
    assert_eq!(complaints(&controller), [""; 0]);
}

fn like_pods_are_one_workload_and_those_that_wait_on_purpose_are_none(stage: &Stage) {
    let runner = |index: usize| {
        let name = format!("runner-{index}");
        let owner = merged(reference("ci.example/v1", "Runner", "default", &name), &json!({"metadata": {"uid": name}}));
        stage.create(&owned_by(&owner, pod("default", &name, "2", "1Gi")))
    };
    let runners: Vec<_> = (0..5).map(runner).collect();
    let ignored = json!({"metadata": {"annotations": {"podfit.dev/ignore": "true"}}});
    let ignored = stage.create(&merged(pod("default", "ignored", "3", "1Gi"), &ignored));
    let controller = stage.controller(&["--max-per-workload", "2"]);

    let before = stage.wait_for_workload("runner-0", |status| status["replicas"]["blocked"] == 5);
    stage.wait_for_cause(&ignored, "NodesFull");
    let_stragglers_land();
    assert_eq!(
        [stage.diagnoses().len(), stage.workload_diagnoses().len()],
        [3, 1],
        "{}",
        json!(stage.workload_diagnoses())
    );
    assert_eq!(metric(&controller, "podfit_pending_pods", &[]), 5.0);

    stage.delete(&runners[0]);
    let after = stage.wait_for_workload("runner-1", |status| status["replicas"]["blocked"] == 4);
    assert_eq!(
        [&after["metadata"]["uid"], &after["status"]["since"]],
        [&before["metadata"]["uid"], &before["status"]["since"]]
    );
}

fn workloads_past_the_cap_are_counted_and_get_the_next_place(stage: &Stage) {
    let controller = stage.controller(&["--max-workload-diagnoses", "2"]);
    let pods = ["a", "b"].map(|name| stage.waiting_pod(name));
    stage.assert_converges_on(&pods);
    let third = stage.waiting_pod("c");
    wait_for_metric(&controller, "podfit_blocked_workloads", &[], |workloads| workloads == 3.0);
    let_stragglers_land();
    assert_eq!(stage.workload_diagnoses().len(), 2);
    stage.delete(&pods[0]);
    stage.assert_converges_on([&pods[1], &third]);

    drop(controller);
    let _controller = stage.controller(&["--max-workload-diagnoses", "1"]);
    wait_for("the lower cap", || (stage.workload_diagnoses().len() == 1).then_some(()));
}

/// `PODFIT_TEST_REPLICAS` sets its size.
fn a_normal_rollout_writes_none(stage: &Stage) {
    let replicas = setting("PODFIT_TEST_REPLICAS", 24);
    for index in 0..=replicas / 50 {
        stage.create(&node(&format!("roomy-{index}"), "200", "500Gi"));
    }
    let proxy = stage.proxy();
    // A busy machine may take long to place and start a pod.
    let mut controller = stage.spawn_controller(BINARY, &proxy.kubeconfig, &["--min-pending", "0s", "--settle", "10m"]);
    controller.wait_until_ready();
    let _others = (stage.start_scheduler(), stage.start_controller_manager(&["deployment", "replicaset"]));
    let web = stage.create(&deployment("default", "web", replicas as u32, &pod_spec("1", "1Gi")));
    for revision in ["1", "2"] {
        stage.patch(&web, &json!({"spec": {"template": {"metadata": {"labels": {"revision": revision}}}}}));
        wait_for("the rollout", || {
            let pods = pods_of(stage, "web");
            for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string()) {
                match (pod["metadata"]["deletionTimestamp"].is_string(), pod["status"]["phase"] == "Running") {
                    (true, _) => stage.delete(pod),
                    (false, false) => start(stage, pod),
                    (false, true) => {}
                }
            }
            let is_done =
                |pod: &Value| pod["metadata"]["labels"]["revision"] == revision && pod["status"]["phase"] == "Running";
            (pods.len() as u64 == replicas && pods.iter().all(is_done)).then_some(())
        });
    }
    // The controller has seen all of that once it answers for a later pod.
    stage.wait_for_workload(name(&stage.create(&pod("default", "later", "900", "1Gi"))), |_| true);
    let writes =
        proxy.requests(|request| request.is_write() && request.is_for(WORKLOAD_DIAGNOSES) && request.method != "PUT");
    assert_eq!(writes.len(), 1, "{}", controller.process.log());
}

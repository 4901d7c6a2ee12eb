//! The `WorkloadDiagnosis`, and what the controller leaves of a wait in its log and its metrics.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, node, owned_by, pod, pod_spec, reference, text, workload};
use testbed::wait_for;

use crate::support::{Stage, complaints, exported, let_stragglers_land, metric, scenarios, wait_for_metric};

scenarios! {
    workloads_that_lack_pods:
        one_diagnosis_follows_a_workload_through_its_stages,
        like_pods_are_one_workload_and_those_that_wait_on_purpose_are_none,
        workloads_past_the_cap_are_counted_and_get_the_next_place,
        a_workload_gets_a_redacted_event_for_each_new_cause_and_each_new_wait,
        what_argo_cd_would_show_is_redacted;
}

fn pods_of(stage: &Stage, app: &str) -> Vec<Value> {
    stage.list_where("v1", "Pod", &format!("labelSelector=app={app}"))
}

/// As a kubelet reports a pod that has started.
fn start(stage: &Stage, pod: &Value) {
    let container = json!({"name": "main", "image": "app", "imageID": "", "restartCount": 0, "ready": true, "state": {"running": {}}});
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"phase": "Running", "conditions": ready, "containerStatuses": [container]});
    stage.patch_status(pod, &status);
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

fn a_workload_gets_a_redacted_event_for_each_new_cause_and_each_new_wait(stage: &Stage) {
    let owner = stage.create(&workload("StatefulSet", "default", "db", &pod_spec("2", "1Gi")));
    let replica = owned_by(&owner, pod("default", "db-0", "2", "1Gi"));
    let first = stage.create(&replica);
    let _controller = stage.controller(&[]);
    let told = |causes: &[&str]| {
        let events = wait_for("an event", || Some(stage.workload_events("db")).filter(|all| all.len() >= causes.len()));
        let notes = events.iter().map(|event| text(&event["message"]));
        assert_eq!(Vec::from_iter(notes.filter_map(|note| note.split(':').next())), causes);
        events
    };
    let event = told(&["NodesFull"]).remove(0);
    assert_eq!([&event["type"], &event["involvedObject"]["uid"]], [&json!("Warning"), &owner["metadata"]["uid"]]);
    let described = stage.kubectl(&["describe", "statefulset", "db"]);
    assert!(described.contains("WorkloadDiagnosed"), "{described}");

    stage.add_neighbour(0);
    stage.wait_for_workload("db", |status| status.to_string().contains("995m"));
    stage.patch(&stage.node, &json!({"spec": {"unschedulable": true}}));
    stage.wait_for_workload("db", |status| {
        status["cause"] == "NodesCordoned" && text(&status["answer"]).contains("worker")
    });
    told(&["NodesFull", "NodesCordoned"]);

    stage.patch(&owner, &json!({"spec": {"replicas": 0}}));
    stage.delete(&first);
    wait_for("the wait to end", || stage.workload_diagnoses().is_empty().then_some(()));
    stage.create(&replica);
    for event in told(&["NodesFull", "NodesCordoned", "NodesCordoned"]) {
        assert!(!text(&event["message"]).contains("worker"), "{event:#}");
    }
}

fn what_argo_cd_would_show_is_redacted(stage: &Stage) {
    let tracked =
        json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/StatefulSet:default/db"}}});
    let owner = stage.create(&merged(workload("StatefulSet", "default", "db", &pod_spec("2", "1Gi")), &tracked));
    let pods = [
        stage.create(&owned_by(&owner, pod("default", "db-0", "2", "1Gi"))),
        stage.create(&merged(pod("default", "hook", "2", "2Gi"), &tracked)),
        stage.waiting_pod("other"),
    ];
    let naming_the_node = || {
        let all = [stage.diagnoses(), stage.workload_diagnoses()].concat();
        let naming = all.iter().filter(|diagnosis| diagnosis["status"].to_string().contains("worker"));
        naming.map(|diagnosis| diagnosis["metadata"]["ownerReferences"][0]["name"].clone()).collect::<Vec<_>>()
    };
    let controller = stage.controller(&["--full-for-argocd"]);
    stage.assert_converges_on(&pods);
    assert_eq!(naming_the_node().len(), 6);

    drop(controller);
    let _controller = stage.controller(&[]);
    wait_for("what is stored to be redacted", || (naming_the_node() == ["other", "other"]).then_some(()));
    stage.assert_converges_on(&pods);
}

//! How the controller lives in a cluster, seen from outside, with the rights of the chart's service account.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::proxy::Request;
use crate::support::{
    BINARY, POD_DIAGNOSES, Stage, complaints, exported, free_cpu, let_stragglers_land, metric, scenarios, status_of,
    wait_for_metric,
};
use serde_json::{Value, json};
use testbed::objects::{merged, name, node, owned_by, pod, pod_spec, reference, text, workload};
use testbed::wait_for;

scenarios! {
    a_diagnosis_from_start_to_end:
        a_refused_pod_is_diagnosed_until_the_scheduler_places_it,
        a_diagnosis_follows_the_cluster_and_only_a_new_state_makes_an_event,
        the_same_state_means_no_write_also_after_a_restart,
        a_restart_catches_up_with_what_happened_meanwhile,
        a_pod_is_left_alone_until_min_pending_and_the_scheduler_until_settle;
    work_and_writes_are_bounded:
        pods_past_a_cap_are_counted_and_pointed_at_a_sibling,
        replicas_share_one_analysis_for_each_change,
        drifting_numbers_back_off,
        a_new_workload_goes_ahead_of_the_backlog_of_another;
}

/// Pods of a new StatefulSet, whose cause is `NodesFull`.
fn replicas(stage: &Stage, app: &str, count: usize) -> Vec<Value> {
    let set = workload("StatefulSet", "default", app, &pod_spec("2", "1Gi"));
    let owner = stage.create(&merged(set, &json!({"spec": {"replicas": count}})));
    let replica = |index: usize| {
        let labels = json!({"metadata": {"labels": {"apps.kubernetes.io/pod-index": index.to_string()}}});
        owned_by(&owner, merged(pod("default", &format!("{app}-{index}"), "2", "1Gi"), &labels))
    };
    (0..count).map(|index| stage.create(&replica(index))).collect()
}

fn a_refused_pod_is_diagnosed_until_the_scheduler_places_it(stage: &Stage) {
    let _scheduler = stage.start_scheduler();
    let controller = stage.controller(&["--log-format", "json", "--settle", "1h"]);
    let own = json!({"metadata": {"labels": {"app": "web"}, "annotations": {"note": "mine"}}});
    let pod = stage.create(&merged(pod("default", "web", "2", "1Gi"), &own));

    let diagnosis = stage.wait_for_status(&pod, |status| status["scheduler"]["agreement"] == "Agrees");
    let metadata = &diagnosis["metadata"];
    assert_eq!(metadata["labels"], json!({"podfit.dev/cause": "NodesFull"}));
    assert_eq!(metadata["annotations"].get("note"), None);
    assert_eq!(metadata["ownerReferences"][0]["uid"], pod["metadata"]["uid"]);
    let notes = stage.wait_for_events(&pod, 1);
    assert!(notes[0].starts_with("NodesFull: "), "{notes:?}");
    let table = stage.kubectl(&["get", "sdiag"]);
    let header: Vec<_> = table.split_whitespace().take(6).collect();
    assert_eq!(header, ["NAME", "CAUSE", "OUTLOOK", "PODS", "AGE", "HEADLINE"]);

    assert_eq!([status_of(&controller, "/healthz"), status_of(&controller, "/readyz")], [200, 200]);
    let series = [r#"namespace="default""#, r#"cause="NodesFull""#, r#"outlook="NeedsCapacity""#];
    wait_for_metric(&controller, "podfit_pending_pods", &series, |pods| pods == 1.0);
    for name in ["podfit_diagnoses", "podfit_leader", "podfit_synced"] {
        wait_for_metric(&controller, name, &[], |value| value == 1.0);
    }
    for name in ["podfit_oldest_pending_seconds", "podfit_analysis_duration_seconds_count"] {
        wait_for_metric(&controller, name, &[], |value| value > 0.0);
    }
    for (object, count) in [(r#"object="diagnosis""#, 1.0), (r#"object="event""#, 2.0)] {
        wait_for_metric(&controller, "podfit_writes_total", &[object, r#"verb="create""#], |writes| writes == count);
    }
    assert_eq!(metric(&controller, "podfit_watch_stale_seconds", &[]), 0.0);
    let (_, exposition) = controller.http_get("/metrics").expect("metrics");
    assert!(!exposition.contains("web"), "a pod's name is in the metrics:\n{exposition}");

    stage.create(&node("spare", "4", "64Gi"));
    stage.assert_converges_on([]);
    wait_for_metric(&controller, "podfit_diagnoses", &[], |diagnoses| diagnoses == 0.0);
    assert_eq!(exported(&controller, "podfit_pending_pods", &[]), None);
    assert_eq!(complaints(&controller), [""; 0]);
    for line in controller.process.log().lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["level"].is_string()), "{line}");
    }
}

fn a_diagnosis_follows_the_cluster_and_only_a_new_state_makes_an_event(stage: &Stage) {
    let _controller = stage.controller(&[]);
    let pod = stage.waiting_pod("web");
    stage.assert_converges_on([&pod]);
    let first = stage.wait_for_cause(&pod, "NodesFull");

    stage.add_neighbour(0);
    let drifted = stage.wait_for_status(&pod, |status| free_cpu(status) == "995m");
    assert_eq!(drifted["status"]["lastTransitionTime"], first["status"]["lastTransitionTime"]);
    stage.assert_converges_on([&pod]);

    stage.patch(&stage.node, &json!({"spec": {"unschedulable": true}}));
    let cordoned = stage.wait_for_cause(&pod, "NodesCordoned");
    assert_eq!(cordoned["metadata"]["labels"]["podfit.dev/cause"], "NodesCordoned");
    assert!(text(&cordoned["status"]["lastTransitionTime"]) > text(&first["status"]["lastTransitionTime"]));
    stage.wait_for_events(&pod, 2);

    // A state that the pod has been in before is news too.
    stage.patch(&stage.node, &json!({"spec": {"unschedulable": false}}));
    stage.wait_for_cause(&pod, "NodesFull");
    stage.wait_for_events(&pod, 3);

    let status = format!("time: {}\nautoscalerStatus: Running\n", jiff::Timestamp::now().strftime("%F %T +0000 UTC"));
    let status_map = reference("v1", "ConfigMap", "kube-system", "cluster-autoscaler-status");
    stage.create(&merged(status_map, &json!({"data": {"status": status}})));
    stage.wait_for_status(&pod, |status| status["autoscaler"]["provider"] == "cluster-autoscaler");
    stage.wait_for_events(&pod, 4);

    let volume = json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}});
    let database = stage.create(&merged(testbed::objects::pod("default", "database", "100m", "1Gi"), &volume));
    stage.wait_for_cause(&database, "VolumeClaimMissing");
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    stage.create(&merged(reference("v1", "PersistentVolumeClaim", "default", "data"), &claim));
    stage.wait_for_cause(&database, "VolumeClaimUnbound");
}

fn the_same_state_means_no_write_also_after_a_restart(stage: &Stage) {
    let mut pods = replicas(stage, "web", 3);
    pods.push(stage.waiting_pod("single"));
    let proxy = stage.proxy();
    let controller = stage.controller_behind(&proxy, &[]);
    stage.assert_converges_on(&pods);
    let writes = proxy.requests(Request::is_write).len();
    assert_eq!(writes, 2 * (pods.len() + 2), "one diagnosis and one event for each pod, and for each workload");

    stage.patch(&stage.node, &json!({"metadata": {"annotations": {"unrelated": "change"}}}));
    stage.patch(&pods[0], &json!({"metadata": {"annotations": {"unrelated": "change"}}}));
    let_stragglers_land();
    drop(controller);
    // The server forgets an event after an hour, which does not make it news again.
    stage.patch(
        &stage.wait_for_cause(&pods[3], "NodesFull"),
        &json!({"status": {"lastTransitionTime": "2020-01-01T00:00:00Z"}}),
    );
    stage.kubectl(&["delete", "event", name(&stage.events_of(&pods[3])[0])]);
    stage.patch(&stage.wait_for_workload("web", |_| true), &json!({"status": {"since": "2020-01-01T00:00:00Z"}}));
    stage.delete(&stage.workload_events("web")[0]);
    let restarted = stage.controller_behind(&proxy, &[]);
    wait_for_metric(&restarted, "podfit_pending_pods", &[], |count| count == 4.0);
    let_stragglers_land();
    let later = proxy.requests(Request::is_write).split_off(writes);
    assert!(later.is_empty(), "{later:#?}");
}

fn a_restart_catches_up_with_what_happened_meanwhile(stage: &Stage) {
    let [placed, deleted, staying] = ["placed", "deleted", "staying"].map(|name| stage.waiting_pod(name));
    let controller = stage.controller(&[]);
    stage.assert_converges_on([&placed, &deleted, &staying]);
    drop(controller);

    let binding = json!({"metadata": {"name": "placed"}, "target": {"name": "elsewhere"}});
    stage.request("POST", &format!("{}/binding", stage.path(&placed)), Some(&binding));
    stage.patch_status(&placed, &json!({"phase": "Running"}));
    stage.delete(&deleted);
    let new = stage.waiting_pod("new");
    let _controller = stage.controller(&[]);
    stage.assert_converges_on([&staying, &new]);
}

fn a_pod_is_left_alone_until_min_pending_and_the_scheduler_until_settle(stage: &Stage) {
    let controller = stage.start_controller(BINARY, &["--min-pending", "4s", "--settle", "8s"]);
    let waiting = stage.waiting_pod("waiting");
    let fitting = stage.create(&pod("default", "fitting", "100m", "1Gi"));
    let seconds_to = |pod: &Value, cause| {
        let created = |object: &Value| {
            text(&object["metadata"]["creationTimestamp"]).parse::<jiff::Timestamp>().expect("a time").as_second()
        };
        created(&stage.wait_for_cause(pod, cause)) - created(pod)
    };
    assert!(seconds_to(&waiting, "NodesFull") >= 4);
    assert!(seconds_to(&fitting, "SchedulerNotResponding") >= 8);
    stage.wait_for_events(&fitting, 1);

    // A restart begins the settling again, which must not take back what is known.
    let before = stage.diagnosis_of(&fitting);
    drop(controller);
    let restarted = stage.controller(&["--settle", "1h"]);
    wait_for_metric(&restarted, "podfit_pending_pods", &[r#"cause="NodesFull""#], |pods| pods == 1.0);
    let_stragglers_land();
    assert_eq!(stage.diagnosis_of(&fitting), before);
}

fn pods_past_a_cap_are_counted_and_pointed_at_a_sibling(stage: &Stage) {
    let controller = stage.controller(&["--max-per-workload", "2", "--max-diagnoses", "3"]);
    let web = replicas(stage, "web", 5);
    let diagnosed = |count: usize, affected: usize| {
        let is_counted = |diagnosis: &Value| diagnosis["status"]["affectedPods"] == affected;
        let current = || stage.diagnoses().into_iter().filter(|found| name(found).starts_with("web")).collect();
        wait_for("the capped diagnoses", || {
            Some(current()).filter(|found: &Vec<_>| found.len() == count && found.iter().all(is_counted))
        })
    };
    let siblings = diagnosed(2, 5);
    for pod in web.iter().filter(|pod| siblings.iter().all(|sibling| name(sibling) != name(pod))) {
        let note = stage.wait_for_events(pod, 1).remove(0);
        assert!(siblings.iter().any(|sibling| note.contains(name(sibling))), "{note}");
    }

    // A freed place goes to a pod that had none.
    stage.delete(&reference("v1", "Pod", "default", name(&siblings[0])));
    diagnosed(2, 4);

    for pod in ["a", "b", "c"].map(|name| stage.waiting_pod(name)) {
        stage.wait_for_events(&pod, 1);
    }
    wait_for_metric(&controller, "podfit_pending_pods", &[], |pods| pods == 7.0);
    // At the cap, a diagnosis that repeats a sibling's makes way for another workload's first.
    diagnosed(1, 4);
    wait_for("the freed place to be taken", || (stage.diagnoses().len() == 3).then_some(()));
    let_stragglers_land();
    assert_eq!(stage.diagnoses().len(), 3);

    drop(controller);
    let _controller = stage.controller(&["--max-diagnoses", "1"]);
    wait_for("the lower cap", || (stage.diagnoses().len() == 1).then_some(()));
}

fn replicas_share_one_analysis_for_each_change(stage: &Stage) {
    replicas(stage, "web", 30);
    let controller = stage.controller(&[]);
    let analyses = || metric(&controller, "podfit_analysis_duration_seconds_count", &[]);
    wait_for_metric(&controller, "podfit_pending_pods", &[], |pods| pods == 30.0);
    let_stragglers_land();
    assert_eq!(analyses(), 1.0);
    stage.patch(&stage.node, &json!({"spec": {"unschedulable": true}}));
    wait_for_metric(&controller, "podfit_pending_pods", &[r#"cause="NodesCordoned""#], |pods| pods == 30.0);
    assert_eq!(analyses(), 2.0);
}

fn a_new_workload_goes_ahead_of_the_backlog_of_another(stage: &Stage) {
    replicas(stage, "flood", 300);
    let proxy = stage.proxy();
    let started = Instant::now();
    let controller = stage.controller_behind(&proxy, &["--write-qps", "1"]);
    wait_for("the first writes", || (proxy.requests(Request::is_write).len() >= 6).then_some(()));
    let urgent = stage.waiting_pod("urgent");
    // Counted from its analysis, whose length depends on the machine.
    wait_for_metric(&controller, "podfit_pending_pods", &[], |pods| pods == 301.0);
    let earlier = proxy.requests(Request::is_write).len();
    stage.wait_for_cause(&urgent, "NodesFull");

    let writes = proxy.requests(Request::is_write).len();
    assert!(earlier < 250 && writes - earlier < 30, "the diagnosis came between writes {earlier} and {writes}");
    let allowed = started.elapsed().as_secs_f64() + 1.0;
    assert!(writes as f64 <= allowed, "{writes} writes, where --write-qps allows {allowed}");
}

fn drifting_numbers_back_off(stage: &Stage) {
    let proxy = stage.proxy();
    let _controller = stage.controller_behind(&proxy, &[]);
    let pod = stage.waiting_pod("web");
    stage.wait_for_cause(&pod, "NodesFull");
    let updates = || proxy.requests(|request| request.method == "PUT" && request.is_for(POD_DIAGNOSES));
    let mut neighbours = 0..;
    wait_for("four updates", || {
        stage.add_neighbour(neighbours.next()?);
        sleep(Duration::from_millis(300));
        (updates().len() >= 4).then_some(())
    });
    let span = updates()[3].time - updates()[0].time;
    assert!(span > Duration::from_secs(6), "four updates within {span:?}");

    stage.patch(&stage.node, &json!({"spec": {"unschedulable": true}}));
    stage.wait_for_cause(&pod, "NodesCordoned");
}

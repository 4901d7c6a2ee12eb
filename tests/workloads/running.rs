//! Pods that have started, the all-clear, and the two questions: what changed, and where?

use serde_json::{Value, json};
use testbed::objects::{merged, name, owned_by, pod, reference};

use crate::saved::Saved;

/// The text as one line, so that a phrase does not turn on where it is wrapped.
fn said(saved: &Saved, arguments: &[&str]) -> String {
    saved.printed("status", arguments).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn status(saved: &Saved) -> Value {
    saved.diagnoses(&[])[0]["status"].clone()
}

/// The one container of the pods whose names begin so gets this in its status.
fn with_container(saved: Saved, prefix: &str, patch: Value) -> Saved {
    let is_it = |object: &&Value| object["kind"] == "Pod" && name(object).starts_with(prefix);
    let container = saved.objects.iter().find(is_it).unwrap()["status"]["containerStatuses"][0].clone();
    saved.patched("Pod", prefix, json!({"status": {"containerStatuses": [merged(container, &patch)]}}))
}

#[test]
fn a_crash_loop_is_one_answer_through_its_turn() {
    let waiting = Saved::load("crash-out-of-memory");
    let running = json!({"ready": true, "restartCount": 5, "state": {"waiting": null, "running": {"startedAt": "2026-12-31T05:45:50Z"}}});
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-12-31T05:45:50Z"}]}});
    let running = with_container(waiting.clone(), "", running).patched("Pod", "", ready);
    let running = running.patched("Deployment", "", json!({"status": {"readyReplicas": 1}}));
    assert_eq!(status(&running), status(&waiting));
    running.clone().at("2026-12-31T05:47:40Z").gives("Crashing", &[]);
    running.at("2026-12-31T05:48:00Z").gives_nothing();
}

#[test]
fn restarts_count_from_the_second_and_need_a_change_from_the_third() {
    let restarted = |times: u32| with_container(Saved::load("crash-out-of-memory"), "", json!({"restartCount": times}));
    assert!(restarted(1).diagnoses(&[]).iter().all(|each| each["status"]["cause"] != "Crashing"));
    assert_eq!([2, 3].map(|times| status(&restarted(times))["outlook"].clone()), ["Unknown", "NeedsChange"]);
}

#[test]
fn an_unready_pod_gets_two_minutes_with_a_failing_probe_and_ten_without() {
    let silent = || Saved::load("readiness-fails").without(&["Event"]);
    silent().gives_nothing();
    silent().at("2026-12-31T05:53:00Z").gives("NotReady", &["no event says"]);
    let slow = Saved::load("readiness-fails").replacing("Readiness probe", "Startup probe");
    let slow = with_container(slow, "", json!({"started": false}));
    slow.gives_nothing();
    slow.at("2026-12-31T05:53:00Z").gives("NotReady", &["startup probe"]);
}

#[test]
fn the_all_clear_comes_from_the_counts() {
    assert!(said(&Saved::load("healthy-restarted-long-ago"), &[]).starts_with("No workload lacks pods"));
    let starting = said(&Saved::load("healthy-still-starting"), &[]);
    assert!(
        starting.contains("profile/web is still starting: 0/1") && !starting.contains("No workload lacks"),
        "{starting}"
    );
    let podless = Saved::load("healthy-still-starting").without(&["Pod"]);
    podless.gives_nothing();
    podless.at("2026-12-31T05:54:00Z").gives("Undetermined", &["the pods were not read"]);
    assert!(!said(&Saved::load("healthy-restarted-long-ago").without(&["Pod"]), &[]).contains("No workload lacks"));
}

#[test]
fn a_wait_for_its_own_pod_counts_once_that_is_overdue() {
    let late = Saved::load("healthy-rollout-awaits-old-pod").at("2027-06-01T00:00:00Z");
    assert_eq!(status(&late)["stage"], "Scheduling");
}

#[test]
fn a_rollback_goes_through_the_manager_and_is_left_out_once_the_template_is_mended() {
    let saved = || Saved::load("crash-in-a-new-revision");
    let helm = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "checkout"},
    }});
    let managed = said(&saved().patched("Deployment", "", helm), &[]);
    assert!(managed.contains("helm rollback") && !managed.contains("rollout undo"), "{managed}");
    let third = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "3"}}});
    let mended = status(&saved().patched("Deployment", "", third)).to_string();
    assert!(mended.contains("NewRevision") && !mended.contains("RollBack"), "{mended}");
}

#[test]
fn a_paused_deployment_gets_no_command_that_kubectl_would_refuse() {
    let paused = Saved::load("crash-in-a-new-revision").patched("Deployment", "", json!({"spec": {"paused": true}}));
    let said = said(&paused, &[]);
    assert!(said.contains("Resume Deployment web") && !said.contains("rollout undo"), "{said}");
}

#[test]
fn a_pod_between_two_crashes_does_not_show_that_the_place_is_at_fault() {
    let saved = Saved::load("crash-out-of-memory");
    let crashing = saved.objects.iter().find(|object| object["kind"] == "Pod").unwrap().clone();
    let ready = json!([{"type": "Ready", "status": "True"}]);
    let twin = json!({"metadata": {"name": "twin", "uid": "twin"}, "spec": {"nodeName": "node-2"}, "status": {"conditions": ready}});
    let saved = saved.with(merged(crashing, &twin)).replacing("OOMKilled", "Error").at("2026-12-31T06:00:00Z");
    let incident = |started: &str| {
        let running =
            json!({"ready": true, "state": {"waiting": null, "terminated": null, "running": {"startedAt": started}}});
        status(&with_container(saved.clone(), "twin", running))["incident"]["id"].clone()
    };
    assert_eq!(incident("2026-12-31T05:57:00Z"), Value::Null);
    assert_eq!(incident("2026-12-31T05:49:00Z"), "node-fault/node-1");
}

#[test]
fn a_crash_loop_dates_from_when_the_pod_was_last_ready() {
    let unready = json!({"type": "Ready", "status": "False", "lastTransitionTime": "2026-12-28T00:00:00Z"});
    let old = json!({"status": {"startTime": "2026-11-01T00:00:00Z", "conditions": [unready]}});
    assert_eq!(status(&Saved::load("crash-out-of-memory").patched("Pod", "", old))["since"], "2026-12-28T00:00:00Z");
}

#[test]
fn a_revision_is_not_blamed_if_the_last_one_fails_too() {
    let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    let status = status(&Saved::load("crash-in-a-new-revision").patched("Pod", "web-d845", unready)).to_string();
    assert!(!status.contains("NewRevision") && !status.contains("RollBack"), "{status}");
}

#[test]
fn a_fault_is_that_of_the_smallest_place_that_has_all_its_pods() {
    let incidents = |saved: &Saved| {
        let mut ids: Vec<_> =
            saved.diagnoses(&[]).iter().map(|each| each["status"]["incident"]["id"].clone()).collect();
        ids.dedup();
        ids
    };
    let saved = Saved::load("unknown-error-on-one-node");
    let elm = saved.objects.iter().find(|object| name(object) == "elm").unwrap().clone();
    let ash = merged(elm, &json!({"metadata": {"name": "ash", "labels": {"kubernetes.io/hostname": "ash"}}}));
    let on_two = saved.with(ash).patched("Pod", "notify-jq6v7ggfs-wvpfg", json!({"spec": {"nodeName": "ash"}}));
    for (label, id) in
        [("topology.kubernetes.io/zone", "zone-fault/odd"), ("eks.amazonaws.com/nodegroup", "pool-fault/odd")]
    {
        let odd = json!({"metadata": {"labels": {label: "odd"}}});
        assert_eq!(incidents(&on_two.clone().patched("Node", "elm", odd.clone()).patched("Node", "ash", odd)), [id]);
    }
    let nowhere_else =
        Saved::load("unknown-error-on-one-node").patched("Pod", "", json!({"spec": {"nodeName": "elm"}}));
    assert_eq!(incidents(&nowhere_else), [Value::Null]);
}

#[test]
fn a_node_under_pressure_is_an_incident_with_its_evictions() {
    let saved = Saved::load("healthy-restarted-long-ago");
    let running = saved.objects.iter().find(|object| object["kind"] == "Pod").unwrap().clone();
    let waiting = json!({"metadata": {"name": "next", "uid": "next"}, "spec": {"nodeName": null}, "status": null});
    let evicted = json!({"status": {
        "phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: ephemeral-storage.",
        "conditions": null, "containerStatuses": null,
    }});
    let pressure = json!({
        "spec": {"taints": [{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}]},
        "status": {"conditions": [
            {"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-12-31T06:00:00Z"},
            {"type": "DiskPressure", "status": "True", "lastTransitionTime": "2026-12-31T05:40:00Z"},
        ]},
    });
    let saved = saved.patched("Node", "", pressure);
    assert!(said(&saved, &["-A"]).contains("node-1 has been under disk pressure"));
    let saved = saved.patched("Pod", "", evicted).with(merged(running, &waiting));
    saved.gives("NodesUnhealthy", &["disk-pressure/node-1", "has evicted 1 pod", "low on resource"]);
}

#[test]
fn pods_that_keep_being_evicted_are_no_normal_start() {
    let saved = Saved::load("healthy-still-starting");
    let starting = saved.objects.iter().find(|object| object["kind"] == "Pod").unwrap().clone();
    let evicted = |name: &str| {
        let message = "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.";
        let status = json!({"phase": "Failed", "reason": "Evicted", "message": message, "containerStatuses": null});
        merged(starting.clone(), &json!({"metadata": {"name": name, "uid": name}, "status": status}))
    };
    let once = saved.with(evicted("first"));
    once.gives_nothing();
    once.with(evicted("second")).gives("RejectedByKubelet", &["their own limits", "containers 1Gi", "NeedsChange"]);
}

#[test]
fn a_pod_that_its_node_s_pressure_rejects_is_of_that_incident() {
    let rejected = json!({"status": {"reason": "Evicted", "message": "Pod was rejected: The node had condition: [MemoryPressure]. "}});
    let pressure = json!({"status": {"conditions": [{"type": "MemoryPressure", "status": "True"}]}});
    let saved = Saved::load("kubelet-out-of-cpu").patched("Pod", "preview", rejected).patched("Node", "", pressure);
    saved.gives("RejectedByKubelet", &["memory-pressure/"]);
}

#[test]
fn a_reader_who_may_not_list_nodes_learns_of_an_outage_from_the_pod_s_event() {
    let saved = Saved::load("node-silent-under-running-pod").without(&["Node"]);
    let solo = &saved.objects.iter().find(|object| name(object).starts_with("solo-")).unwrap()["metadata"];
    let event = json!({
        "reason": "NodeNotReady", "message": "Node is not ready", "lastTimestamp": "2026-12-31T05:20:05Z",
        "involvedObject": {"kind": "Pod", "namespace": "web", "name": solo["name"], "uid": solo["uid"]},
    });
    let event = merged(reference("v1", "Event", "web", "lost"), &event);
    saved.with(event).gives("NodeUnresponsive", &["Ask the cluster's operator"]);
}

#[test]
fn an_operator_s_unlike_pods_are_one_item() {
    let owner = merged(reference("ray.example/v1", "Cluster", "search", "grid"), &json!({"metadata": {"uid": "grid"}}));
    let member = |name, cpu| owned_by(&owner, pod("search", name, cpu, "1Gi"));
    let saved = Saved::load("healthy-restarted-long-ago").with(member("head", "3")).with(member("worker", "4"));
    let diagnoses = saved.diagnoses(&[]);
    assert_eq!((diagnoses.len(), &diagnoses[0]["status"]["replicas"]["blocked"]), (1, &json!(2)));
}

#[test]
fn what_is_down_comes_first_in_either_form() {
    let mut saved = Saved::load("crash-in-a-new-revision");
    saved.objects.extend(Saved::load("crash-out-of-memory").without(&["Node"]).objects);
    insta::assert_snapshot!("down_first", saved.printed("status", &[]));
    insta::assert_snapshot!("markdown", saved.printed("status", &["-o", "markdown"]));
}

#[test]
fn a_job_whose_pods_take_turns_is_not_down() {
    assert!(said(&Saved::load("job-takes-turns"), &[]).starts_with("CronJob batch/crunch"));
}

#[test]
fn an_incident_has_something_to_paste_and_points_to_a_plan() {
    let of_node = said(&Saved::load("unknown-error-on-one-node"), &[]);
    assert!(of_node.contains("kubectl cordon elm") && of_node.contains("does not match the ledger"), "{of_node}");
    assert!(said(&Saved::load("zone-outage"), &[]).contains("podfit plan -A"));
}

#[test]
fn the_scheduler_s_words_stay_where_they_are_the_only_clue() {
    assert!(said(&Saved::load("job-takes-turns").without(&["Node"]), &[]).contains("Insufficient cpu"));
}

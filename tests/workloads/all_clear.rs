//! Where an all-clear would be false, and where an alarm would be.

use serde_json::{Value, json};
use testbed::objects::{merged, name, owned_by, reference};

use crate::saved::Saved;

fn object(saved: &Saved, kind: &str, prefix: &str) -> Value {
    saved.objects.iter().find(|it| it["kind"] == kind && name(it).starts_with(prefix)).unwrap().clone()
}

fn condition(r#type: &str, status: &str, reason: &str, time: &str) -> Value {
    json!({"status": {"conditions": [{"type": r#type, "status": status, "reason": reason, "lastTransitionTime": time}]}})
}

/// Three nodes in three zones, which are all up, and the DaemonSet `agent`.
fn agents() -> Saved {
    let mut saved = Saved::load("zone-outage").without(&["Deployment", "ReplicaSet", "StatefulSet", "Event"]);
    saved.objects.retain(|it| it["kind"] != "Pod" || name(it).starts_with("agent-"));
    let ready = condition("Ready", "True", "", "2026-12-26T21:40:15Z");
    saved
        .patched("Node", "", merged(ready.clone(), &json!({"spec": {"taints": null}})))
        .patched("Pod", "", ready)
        .patched("DaemonSet", "", json!({"status": {"numberReady": 3}}))
}

#[test]
fn a_terminating_pod_does_not_serve_though_its_controller_counts_it() {
    agents().gives_nothing();
    let deleted = json!({"metadata": {"deletionTimestamp": "2026-12-26T22:00:00Z"}});
    let leaving = agents().patched("Pod", "agent-fcbnh", deleted);
    assert!(leaving.printed("status", &[]).contains("agent is still starting: 2/3"));
    leaving.at("2026-12-26T22:05:00Z").gives("PredecessorStuck", &["agent-fcbnh is stuck terminating", "2/3"]);
}

#[test]
fn a_node_that_loses_its_network_plugin_is_not_ready_for_its_pods() {
    let mut broken = condition("Ready", "False", "KubeletNotReady", "2026-12-26T21:50:00Z");
    broken["status"]["conditions"][0]["message"] = "reason:NetworkPluginNotReady".into();
    let unready = condition("Ready", "False", "", "2026-12-26T21:50:00Z");
    let saved = agents().patched("Node", "n1", broken).patched("Pod", "agent-fcbnh", unready);
    saved.gives("NodeUnresponsive", &["network-plugin", "node n1"]);
}

#[test]
fn a_pool_that_is_down_in_every_zone_is_one_incident() {
    let mut other = object(&agents(), "Node", "n0");
    other["metadata"]["name"] = "system-0".into();
    other["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] = "system".into();
    let silent = condition("Ready", "Unknown", "NodeStatusUnknown", "2026-12-26T21:50:00Z");
    let status = agents().patched("Node", "n", silent).with(other).diagnoses(&[])[0]["status"].to_string();
    assert!(status.contains("pool-down/general") && !status.contains("zone"), "{status}");
}

#[test]
fn a_job_that_has_just_failed_is_named_even_without_its_pods() {
    let failed = condition("Failed", "True", "BackoffLimitExceeded", "2026-12-31T05:50:00Z");
    let saved = Saved::load("crash-job-retries").without(&["Pod"]).patched("Job", "", failed);
    assert!(saved.printed("status", &[]).contains("Job etl/import failed at 05:50 UTC (BackoffLimitExceeded)"));
    assert!(!saved.at("2026-12-31T06:01:00Z").printed("status", &[]).contains("import"));
}

#[test]
fn a_cron_job_has_recovered_once_a_later_run_succeeds() {
    let saved = Saved::load("crash-job-retries");
    let own = json!({"metadata": {"uid": "nightly"}, "spec": {"jobTemplate": object(&saved, "Job", "")}});
    let cron_job = merged(reference("batch/v1", "CronJob", "etl", "nightly"), &own);
    let run = owned_by(&cron_job, object(&saved, "Job", ""));
    let failed = condition("Failed", "True", "BackoffLimitExceeded", "2026-12-31T05:48:00Z");
    let saved = saved.patched("Job", "", merged(run.clone(), &failed)).with(cron_job);
    saved.gives("Crashing", &["has given up"]);
    let next = json!({"metadata": {"name": "import-2", "uid": "2", "creationTimestamp": "2026-12-31T05:49:00Z"}});
    let complete = condition("Complete", "True", "", "2026-12-31T05:50:00Z");
    let saved = saved.with(merged(merged(run, &next), &complete));
    saved.gives_nothing();
    // The Jobs of any other owner do not stand in for each other.
    saved.without(&["CronJob"]).replacing("CronJob", "JobSet").gives("Crashing", &[]);
}

#[test]
fn an_old_job_between_two_pods_is_not_down() {
    let job = |status: Value| {
        let no_pods = json!({"apiVersion": "v1", "kind": "PodList", "items": []});
        let saved = Saved::load("crash-job-retries").without(&["Pod"]).with(no_pods);
        saved.patched("Job", "", json!({"status": status})).at("2026-12-31T09:00:00Z")
    };
    job(json!({"failed": 1})).gives_nothing();
    job(json!({"failed": 0, "startTime": "2026-12-31T08:59:59Z"})).gives_nothing();
    let never_ran = job(json!({"failed": 0}));
    never_ran.gives("Undetermined", &["has not been created"]);
    assert!(!never_ran.printed("status", &[]).contains("kube-controller-manager"));
}

#[test]
fn a_job_wants_no_pod_for_an_index_that_has_failed() {
    let job = json!({"spec": {"completions": 5}, "status": {"succeeded": 1, "failedIndexes": "0,2-4"}});
    let printed = Saved::load("crash-job-retries").patched("Job", "", job).printed("status", &[]);
    assert!(!printed.contains("import"), "{printed}");
}

#[test]
fn an_init_container_may_fail_once() {
    let saved = Saved::load("init-crash-loop").without(&["Event"]);
    let status = object(&saved, "Pod", "")["status"]["initContainerStatuses"][0].clone();
    let running = json!({"waiting": null, "terminated": null, "running": {"startedAt": "2026-12-26T21:10:00Z"}});
    let restarted = |times: u32| {
        let status = merged(status.clone(), &json!({"restartCount": times, "state": running}));
        saved.clone().patched("Pod", "", json!({"status": {"initContainerStatuses": [status]}}))
    };
    restarted(1).gives_nothing();
    restarted(2).gives("InitNotFinished", &["keeps failing"]);
}

#[test]
fn the_last_write_of_its_status_dates_a_gap_between_two_pods() {
    let written = |time: &str| {
        let entry = json!({"manager": "kube-controller-manager", "subresource": "status", "time": time});
        json!({"metadata": {"managedFields": [entry]}})
    };
    let mut gap = agents().patched("DaemonSet", "", json!({"status": {"numberReady": 2, "currentNumberScheduled": 2}}));
    gap.objects.retain(|object| object["metadata"]["name"] != "agent-fcbnh");
    let gap = gap.at("2026-12-29T12:00:00Z");
    gap.clone().patched("DaemonSet", "", written("2026-12-29T11:59:58Z")).gives_nothing();
    gap.patched("DaemonSet", "", written("2026-12-29T11:40:00Z")).gives("Undetermined", &["2026-12-29T11:40:00Z"]);

    let no_pods = json!({"apiVersion": "v1", "kind": "PodList", "items": []});
    let job = Saved::load("crash-job-retries").without(&["Pod"]).with(no_pods).at("2026-12-31T09:00:00Z");
    job.patched("Job", "", written("2026-12-31T06:00:00Z")).gives("Undetermined", &["has not been created"]);
}

#[test]
fn what_no_count_shows_is_said_beside_the_all_clear() {
    let evicted = json!({
        "metadata": {"name": "lone", "uid": "lone", "ownerReferences": null},
        "status": {"phase": "Failed", "reason": "Evicted", "containerStatuses": null},
    });
    let evicted = merged(object(&agents(), "Pod", ""), &evicted);
    let refusal = json!({
        "reason": "FailedCreate", "lastTimestamp": "2026-12-26T21:41:00Z",
        "involvedObject": {"kind": "ReplicationController", "namespace": "shop", "name": "old"},
    });
    let refusal = merged(reference("v1", "Event", "shop", "old.1"), &refusal);
    let printed = agents().with(evicted).with(refusal).printed("status", &[]);
    assert!(printed.contains("kube-system/lone was evicted") && printed.contains("shop/old reports"), "{printed}");
}

#[test]
fn a_refusal_whose_reason_is_gone_passes() {
    let relaxed = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    let saved = Saved::load("admission-pod-security").patched("Namespace", "", relaxed);
    saved.gives("RejectedAtAdmission", &["Resolving", "no longer enforced"]);
}

#[test]
fn an_image_that_the_template_no_longer_has_is_not_to_be_corrected() {
    let saved = Saved::load("image-name-invalid");
    saved.gives("ImageUnavailable", &["FixImage"]);
    let mut template = object(&saved, "Deployment", "")["spec"]["template"].clone();
    template["spec"]["containers"][0]["image"] = "registry.example/app:2".into();
    let mended = saved.patched("Deployment", "", json!({"spec": {"template": template}})).diagnoses(&[]);
    assert_eq!(mended[0]["status"]["remedies"][0]["action"], "Wait");
}

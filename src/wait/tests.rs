use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::objects::{deployment, merged, node, pod, pod_spec, running_on, workload};

use super::*;
use crate::{
    cluster::{Access, Cluster},
    k8s::Object,
    text::Audience,
    workloads::Workloads,
};

const NOW: &str = "2026-03-09T08:00:00Z";

fn owned(kind: &str, name: &str, object: Value) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true});
    merged(object, &json!({"metadata": {"ownerReferences": [owner]}}))
}

/// A StatefulSet of two that has rolled out, but for `patch`.
fn db(patch: Value) -> Value {
    let status = json!({"observedGeneration": 2, "replicas": 2, "readyReplicas": 2, "updatedReplicas": 2, "updateRevision": "new"});
    let rest = json!({"metadata": {"generation": 2}, "spec": {"replicas": 2, "podManagementPolicy": "Parallel"}, "status": status});
    merged(merged(workload("StatefulSet", "shop", "db", &pod_spec("0", "0")), &rest), &patch)
}

fn db_pod(ordinal: u32, revision: &str, is_ready: bool, restarts: u32) -> Value {
    let exit = json!({"terminated": {"exitCode": 1, "startedAt": NOW, "finishedAt": NOW}});
    let container = json!({
        "name": "main", "ready": is_ready, "restartCount": restarts, "state": {"running": {"startedAt": NOW}}, "lastState": exit,
    });
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": NOW});
    let rest = json!({
        "metadata": {"labels": {"controller-revision-hash": revision}},
        "status": {"startTime": NOW, "conditions": [ready], "containerStatuses": [container]},
    });
    owned("StatefulSet", "db", merged(running_on("n", pod("shop", &format!("db-{ordinal}"), "0", "0")), &rest))
}

fn ready_pods() -> [Value; 2] {
    [db_pod(0, "new", true, 0), db_pod(1, "new", true, 0)]
}

/// How the wait stands after it has seen these objects at this second.
fn observe(wait: &mut Wait, second: u64, workload: &Value, pods: &[Value]) -> Option<End> {
    let now: Timestamp = NOW.parse().unwrap();
    let mut cluster = Cluster { now, ..Cluster::default() };
    for kind in Kind::ALL {
        cluster.coverage.set(*kind, Access::Whole);
    }
    let kind_of = |object: &Value| Kind::of("", object["kind"].as_str().unwrap()).unwrap();
    for object in pods.iter().chain([workload, &node("n", "4", "8Gi")]) {
        cluster.apply(Object::decode(kind_of(object), object).unwrap());
    }
    let selection = Selection::default();
    let overview = Workloads::of(&cluster, now, SignedDuration::ZERO).overview(&selection, Audience::Operator);
    wait.observe(Rollout::all(&cluster, &selection, &[kind_of(workload)]), &overview, Duration::from_secs(second));
    wait.end()
}

fn new_wait() -> Wait {
    Wait::new(Duration::from_secs(30))
}

#[test]
fn a_rollout_has_finished_only_if_its_status_is_current_and_whole() {
    let job = |condition: &str| {
        let status = json!({"status": {"conditions": [{"type": condition, "status": "True"}]}});
        merged(workload("Job", "shop", "migrate", &pod_spec("0", "0")), &status)
    };
    let half = |spec: Value| db(json!({"spec": spec, "status": {"updatedReplicas": 1}}));
    let moving = json!({"conditions": [{"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated"}]});
    for (workload, phase, end) in [
        (db(json!({})), Phase::RolledOut, Some(End::Done)),
        (db(json!({"metadata": {"generation": 3}})), Phase::NotObserved, None),
        (db(json!({"status": {"replicas": 3}})), Phase::Rolling, None),
        (db(json!({"status": moving})), Phase::Rolling, None),
        (half(json!({})), Phase::Rolling, None),
        (half(json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}})), Phase::RolledOut, Some(End::Done)),
        (half(json!({"updateStrategy": {"type": "OnDelete"}})), Phase::AwaitsDeletion, None),
        (deployment("shop", "web", 0, &pod_spec("0", "0")), Phase::RolledOut, Some(End::Done)),
        (job("Complete"), Phase::JobComplete, Some(End::Done)),
        (job("SuccessCriteriaMet"), Phase::JobRuns, None),
        (job("Failed"), Phase::JobFailed, Some(End::Failed)),
    ] {
        let mut wait = new_wait();
        observe(&mut wait, 0, &workload, &ready_pods());
        assert_eq!(observe(&mut wait, 600, &workload, &ready_pods()), end, "{workload}");
        assert_eq!(wait.workloads.values().find_map(Progress::phase), Some(phase), "{workload}");
    }
}

#[test]
fn a_restart_an_unready_pod_or_an_outage_starts_the_ten_seconds_again() {
    let (set, mut wait) = (db(json!({})), new_wait());
    let restarted = [db_pod(0, "new", true, 1), db_pod(1, "new", true, 0)];
    let unready = [db_pod(0, "new", false, 1), db_pod(1, "new", true, 0)];
    for (second, pods) in
        [(0, &ready_pods()), (9, &restarted), (18, &restarted), (19, &unready), (40, &unready), (41, &restarted)]
    {
        assert_eq!(observe(&mut wait, second, &set, pods), None, "{second}");
    }
    wait.interrupt();
    let ends = [60, 69, 70].map(|second| observe(&mut wait, second, &set, &restarted));
    assert_eq!(ends, [None, None, Some(End::Done)]);
}

#[test]
fn a_crash_loop_fails_the_wait_unless_it_is_being_replaced() {
    let set = db(json!({"status": {"readyReplicas": 0, "updatedReplicas": 1}}));
    for (pods, end) in [
        ([db_pod(0, "old", true, 0), db_pod(1, "new", false, 3)], Some(End::Failed)),
        ([db_pod(0, "new", true, 3), db_pod(1, "new", true, 3)], Some(End::Failed)),
        ([db_pod(0, "old", false, 9), db_pod(1, "new", false, 3)], Some(End::Failed)),
        ([db_pod(0, "old", false, 9), db_pod(1, "old", false, 9)], Some(End::Failed)),
        ([db_pod(0, "old", false, 9), db_pod(1, "new", false, 0)], None),
    ] {
        let mut wait = new_wait();
        assert_eq!([0, 29, 30].map(|second| observe(&mut wait, second, &set, &pods)), [None, None, end], "{pods:?}");
    }
}

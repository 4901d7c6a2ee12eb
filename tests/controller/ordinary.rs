//! Ordinary rollouts, Jobs and scaling, for which the controller must write nothing.
//!
//! One round is played by default. `PODFIT_TEST_MINUTES=10` goes on for that long, at a real kubelet's pace and with the
//! controller's default waits. `PODFIT_TEST_REPLICAS` sets the size of the largest Deployment.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use testbed::objects::{deployment, items, merged, name, new_namespace, node, pod, pod_spec, reference, workload};
use testbed::{setting, wait_for};

use crate::support::kubelet::Kubelet;
use crate::support::proxy::Request;
use crate::support::{BINARY, Stage, complaints, scenarios};

scenarios! {
    normal_life_is_no_alarm: rollouts_jobs_and_scaling_write_nothing;
}

const CONTROLLERS: &[&str] =
    &["deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob", "resourcequota"];

fn rollouts_jobs_and_scaling_write_nothing(stage: &Stage) {
    let (minutes, replicas) = (setting("PODFIT_TEST_MINUTES", 0), setting("PODFIT_TEST_REPLICAS", 12));
    // A busy machine may take longer than `--settle` to place a pod, which would be right to report. So would the
    // risks of some of these workloads.
    let (flags, step): (&[&str], _) = match minutes {
        0 => (&["--min-pending", "0s", "--settle", "10m", "--audit-interval", "0"], Duration::from_millis(300)),
        _ => (&["--audit-interval", "0"], Duration::from_secs(3)),
    };
    let mut kubelet = Kubelet::new(stage, step);
    let proxy = stage.proxy();
    let mut controller = stage.spawn_controller(BINARY, &proxy.kubeconfig, flags);
    controller.wait_until_ready();
    let _others = (stage.start_scheduler(), stage.start_controller_manager(CONTROLLERS));
    let workloads = create_workloads(stage, replicas);

    let began = Instant::now();
    for round in 0.. {
        let mut workloads = workloads.clone();
        workloads.push(stage.create(&job(round)));
        stage.patch(&workloads[0], &json!({"spec": {"replicas": replicas + round % 2 * 4}}));
        come_to_rest(stage, &mut kubelet, &workloads);
        let restart = json!({"spec": {"template": {"metadata": {"annotations": {"round": round.to_string()}}}}});
        workloads.pop();
        workloads.iter().for_each(|workload| drop(stage.patch(workload, &restart)));
        come_to_rest(stage, &mut kubelet, &workloads);
        if began.elapsed() >= Duration::from_mins(minutes) {
            break;
        }
    }

    // The controller has seen all of that once it answers for a later pod.
    stage.create(&new_namespace("later"));
    stage.wait_for_workload(name(&stage.create(&pod("later", "later", "900", "1Gi"))), |_| true);
    let writes = proxy.requests(|request: &Request| request.is_write() && !request.is_for("later"));
    let events = stage.list_where("v1", "Event", "fieldSelector=reportingComponent=podfit");
    let notes: Vec<_> = events.iter().map(|event| [&event["involvedObject"]["name"], &event["message"]]).collect();
    assert!(writes.is_empty(), "{writes:#?}\n{notes:#?}\n{}", controller.process.log());
    assert_eq!(complaints(&controller), [""; 0]);
}

/// Returns those that roll out, the one that is scaled first.
fn create_workloads(stage: &Stage, replicas: u64) -> Vec<Value> {
    stage.delete(&reference("v1", "Pod", "default", "resident"));
    let in_pool = |pool: &str, cpu| merged(pod_spec(cpu, "1Gi"), &json!({"nodeSelector": {"pool": pool}}));
    let add_node = |name: &str, pool: &str, cpu| {
        stage.create(&merged(node(name, cpu, "500Gi"), &json!({"metadata": {"labels": {"pool": pool}}})));
    };
    add_node("narrow", "narrow", "2");
    (0..2 + replicas / 50).for_each(|index| add_node(&format!("roomy-{index}"), "roomy", "200"));
    stage.create(&new_namespace("capped"));
    let three_pods = json!({"spec": {"hard": {"pods": "3"}}, "status": {"hard": {"pods": "3"}, "used": {"pods": "0"}}});
    stage.create(&merged(reference("v1", "ResourceQuota", "capped", "few"), &three_pods));

    let roomy = in_pool("roomy", "1");
    let runs = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job(0)["spec"]}});
    stage.create(&merged(reference("batch/v1", "CronJob", "default", "report"), &json!({"spec": runs})));
    let with_strategy = |strategy: Value, workload| merged(workload, &json!({"spec": {"strategy": strategy}}));
    let surging = |surge, unavailable| json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    let workloads = [
        deployment("default", "web", replicas as u32, &roomy),
        // Each new pod waits for the room of the one that it replaces.
        with_strategy(surging(0, 1), deployment("default", "in-place", 2, &in_pool("narrow", "1"))),
        // The quota refuses the second pod of the surge, until an old one has gone.
        with_strategy(surging(2, 0), deployment("capped", "under-quota", 2, &roomy)),
        with_strategy(json!({"type": "Recreate"}), deployment("default", "recreated", 2, &roomy)),
        merged(workload("StatefulSet", "default", "db", &roomy), &json!({"spec": {"replicas": 2}})),
        workload("DaemonSet", "default", "agent", &roomy),
    ];
    workloads.iter().map(|workload| stage.create(workload)).collect()
}

fn job(round: u64) -> Value {
    let once = merged(pod_spec("1", "1Gi"), &json!({"restartPolicy": "Never", "nodeSelector": {"pool": "roomy"}}));
    let spec = json!({"completions": 3, "parallelism": 2, "template": {"spec": once}});
    merged(reference("batch/v1", "Job", "default", &format!("import-{round}")), &json!({"spec": spec}))
}

fn come_to_rest(stage: &Stage, kubelet: &mut Kubelet, workloads: &[Value]) {
    for workload in workloads {
        wait_for(name(workload), || {
            kubelet.advance();
            retry_refused_pods(stage);
            stage.get(workload).filter(is_done)
        });
    }
}

/// A ReplicaSet that a quota has refused backs off for a minute or more. That is a real stall, which podfit reports, so
/// here a change to the ReplicaSet has it try again every two seconds.
fn retry_refused_pods(stage: &Stage) {
    let nudge = json!({"metadata": {"annotations": {"retry": (Timestamp::now().as_second() / 2).to_string()}}});
    for set in stage.list_where("apps/v1", "ReplicaSet", "labelSelector=app=under-quota") {
        if !items(&set["status"]["conditions"]).is_empty() {
            stage.patch(&set, &nudge);
        }
    }
}

fn is_done(workload: &Value) -> bool {
    let (status, wanted) = (&workload["status"], &workload["spec"]["replicas"]);
    let all_are = |wanted: &Value, counts: &[&str]| counts.iter().all(|count| status[count] == *wanted);
    match workload["kind"].as_str() {
        Some("Job") => items(&status["conditions"]).iter().any(|condition| condition["type"] == "Complete"),
        _ if status["observedGeneration"] != workload["metadata"]["generation"] => false,
        Some("DaemonSet") => all_are(&status["desiredNumberScheduled"], &["updatedNumberScheduled", "numberReady"]),
        _ => all_are(wanted, &["replicas", "updatedReplicas", "readyReplicas"]),
    }
}

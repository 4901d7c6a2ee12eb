//! An answer to every "why is it not running?", for the pods that were asked about.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, name, node, owned_by, pod, pod_spec, reference, running_on, workload};

use crate::program::{Desk, explain, list, stored};

/// Three replicas of `shop/web` and the bare pod `lab/echo` are too large for the only node.
fn cluster() -> Vec<Value> {
    let spec = pod_spec("4", "1Gi");
    let web = stored(deployment("shop", "web", 3, &spec));
    let set = stored(owned_by(&web, workload("ReplicaSet", "shop", "web-5d8", &spec)));
    let replica =
        |name| merged(owned_by(&set, pod("shop", name, "4", "1Gi")), &json!({"metadata": {"labels": {"app": "web"}}}));
    let pods = ["web-5d8-a", "web-5d8-b", "web-5d8-c"].map(replica).into_iter();
    let others =
        [pod("lab", "echo", "4", "1Gi"), running_on("n", pod("ops", "agent", "0", "0")), node("n", "2", "8Gi")];
    pods.chain(others).map(stored).chain([web, set]).collect()
}

fn with(more: impl IntoIterator<Item = Value>) -> Vec<Value> {
    cluster().into_iter().chain(more.into_iter().map(stored)).collect()
}

fn event(about: &Value, reason: &str, message: &str, time: &str) -> Value {
    let subject = json!({"kind": about["kind"], "name": name(about)});
    let fields = json!({"involvedObject": subject, "reason": reason, "message": message, "lastTimestamp": time});
    merged(reference("v1", "Event", "shop", reason), &fields)
}

#[test]
fn pods_are_chosen_as_with_kubectl() {
    let all = ["echo", "web-5d8-a", "web-5d8-b", "web-5d8-c"];
    for (arguments, expected) in [
        (&[][..], &all[..]),
        (&["-n", "lab", "-A"], &all),
        (&["-n", "lab"], &all[..1]),
        (&["-l", "app in (web,db)"], &all[1..]),
        (&["-l", "!app"], &all[..1]),
        (&["deploy/web"], &all[1..]),
        (&["rs", "web-5d8", "-n", "shop"], &all[1..]),
        (&["web-5d8-b"], &all[2..3]),
        (&["-n", "ops"], &[]),
    ] {
        let diagnoses = explain(&cluster(), &[arguments, &["-o", "json"]].concat()).diagnoses();
        assert_eq!(diagnoses.iter().map(name).collect::<Vec<_>>(), expected, "{arguments:?}");
    }
    assert_eq!(explain(&cluster(), &["pod/web-5d8-b", "-o", "json"]).diagnoses()[0]["status"]["affectedPods"], 3);
}

#[test]
fn text_shows_replicas_once_and_has_no_colour_in_a_pipe() {
    let text = explain(&cluster(), &["-n", "shop"]).answer();
    assert_eq!(text.matches("RequestTooLarge").count(), 1, "{text}");
    assert!(text.contains("and 2 more of Deployment web") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn yaml_holds_what_json_holds() {
    let printed = |format| explain(&cluster(), &["-o", format]).answer();
    assert_eq!(serde_saphyr::from_str::<Value>(&printed("yaml")).unwrap(), printed("json").parse::<Value>().unwrap());
}

#[test]
fn the_exit_code_tells_of_a_cause_only_when_asked() {
    assert_eq!(explain(&cluster(), &[]).status, 0);
    assert_eq!(explain(&cluster(), &["--exit-code"]).status, 1);
    assert_eq!(explain(&with([pod("fine", "small", "1", "0")]), &["--exit-code", "-n", "fine"]).status, 0);
}

#[test]
fn a_mistyped_name_gets_the_near_one() {
    for (arguments, advice) in [
        (&["ehco"][..], "Did you mean echo?"),
        (&["deploy/wbe"], "Did you mean deploy/web?"),
        (&["web"], "Did you mean deploy/web?"),
        (&["sts/web"], "Did you mean deploy/web?"),
        (&["web-5d8-gone7"], "Did you mean deploy/web?"),
        (&["echo", "-n", "shop"], "Did you mean echo -n lab?"),
        (&["shop/web"], "-n"),
        (&["deploy/web", "pod/echo"], "one pod or workload at a time"),
    ] {
        explain(&cluster(), arguments).refuses_with(&[advice]);
    }
    assert!(!explain(&cluster(), &["echo", "-n", "shop", "--redact"]).stderr.contains("lab"));
}

#[test]
fn a_mistyped_namespace_is_no_good_news() {
    for command in ["status", "explain", "plan"] {
        Desk::new()
            .pipe(list(&cluster()).as_bytes(), &[command, "-f", "-", "-n", "shpo", "--exit-code"])
            .refuses_with(&[r#"namespace "shpo""#, "Did you mean shop?"]);
    }
}

#[test]
fn status_warns_of_an_input_without_pods() {
    let warnings = |objects: &[Value]| Desk::new().pipe(list(objects).as_bytes(), &["status", "-f", "-"]).stderr;
    assert!(warnings(&[stored(deployment("shop", "web", 3, &pod_spec("1", "1Gi")))]).contains("has no pods"));
    assert!(!warnings(&cluster()).contains("has no pods"));
}

#[test]
fn nothing_pending_is_said() {
    explain(&cluster(), &["-n", "ops"]).says(&["No pod is Pending in namespace ops."]);
    explain(&cluster(), &["agent"]).says(&["not Pending", "node n"]);
    explain(&[node("n", "1", "1Gi")], &[]).says(&["The input has no pods."]);
    let outcome = explain(&cluster(), &["-n", "ops", "-o", "json"]);
    assert!(outcome.stderr.contains("No pod is Pending") && outcome.diagnoses().is_empty());
}

#[test]
fn a_young_pod_that_fits_and_is_refused_is_not_passed_off_as_fine() {
    let message = "0/1 nodes are available: 1 Insufficient cpu.";
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    let objects = with([merged(pod("ci", "build", "1", "0"), &json!({"status": {"conditions": [refusal]}}))]);
    explain(&objects, &["build"]).says(&["Fits", "the scheduler refuses it so far", message]);
    explain(&objects, &["build", "--settle", "0s"]).says(&["SchedulerDisagrees"]);
}

#[test]
fn a_placed_pod_gets_its_waiting_reason_or_its_nodes_silence() {
    let placed = |node, status| merged(running_on(node, pod("ci", "build", "0", "0")), &json!({"status": status}));
    let waiting = json!({"reason": "ImagePullBackOff", "message": "Back-off pulling \u{1b}[2Jimage"});
    let pulling = placed(
        "n",
        json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]}),
    );
    explain(&with([pulling]), &["-n", "ci"])
        .says(&["Scheduling is done", "ImagePullBackOff: Back-off pulling \u{fffd}[2J"]);

    let ready = json!({"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-03-09T07:48:00Z"});
    let silent = merged(node("lost", "1", "1Gi"), &json!({"status": {"conditions": [ready]}}));
    explain(&with([placed("lost", json!({"phase": "Pending"})), silent]), &["build"])
        .says(&["node lost", "silent for 12m"]);
    explain(&with([placed("lost", json!({"phase": "Pending"}))]), &["build"]).says(&["That node does not exist."]);
}

#[test]
fn a_workload_without_pods_gets_its_reason() {
    let db = workload("StatefulSet", "shop", "db", &pod_spec("1", "1Gi"));
    let refusal = |time| event(&db, "FailedCreate", "exceeded quota: small", time);
    for arguments in [&["sts/db"][..], &["-n", "shop"]] {
        let objects = with([db.clone(), refusal("2026-03-09T07:59:00Z")]);
        explain(&objects, arguments).says(&["StatefulSet shop/db cannot create its pods", "exceeded quota: small"]);
    }
    // The controller backs off, so an old refusal still stands.
    explain(&with([db.clone(), refusal("2026-03-09T07:10:00Z")]), &["sts/db"]).says(&["exceeded quota: small"]);
    let started = owned_by(&stored(db.clone()), running_on("n", pod("shop", "db-0", "0", "0")));
    explain(&with([db.clone(), refusal("2026-03-09T07:59:00Z"), started]), &["sts/db"])
        .says(&["No pod is Pending for sts/db"]);
    explain(&with([merged(db.clone(), &json!({"spec": {"replicas": 0}}))]), &["sts/db"]).says(&["scaled to zero"]);
    explain(&[db], &["sts/db"]).says(&["--what-if"]);
}

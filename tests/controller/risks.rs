//! The `WorkloadRisk`. The tests of `workloads` hold that its content is that of `podfit audit`.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, name, node, owned_by, pod_spec, reference, running_on, text, workload};
use testbed::{Controller, wait_for};

use crate::support::proxy::Request;
use crate::support::{Stage, complaints, exported, metric, scenarios, wait_for_metric};

scenarios! {
    workloads_that_would_not_come_back:
        a_risk_is_written_once_and_goes_when_it_is_mended,
        risks_keep_to_the_cap_and_are_redacted_like_diagnoses,
        audits_can_be_turned_off_and_then_need_no_resource;
}

const OFTEN: [&str; 2] = ["--audit-interval", "500ms"];

fn risks(stage: &Stage) -> Vec<Value> {
    stage.list("podfit.dev/v1alpha1", "WorkloadRisk")
}

#[track_caller]
fn wait_for_risks(stage: &Stage, count: usize) -> Vec<Value> {
    wait_for(&format!("{count} risk(s)"), || Some(risks(stage)).filter(|all| all.len() == count))
}

fn wait_for_three_more_audits(controller: &Controller) {
    let so_far = metric(controller, "podfit_audit_duration_seconds_count", &[]);
    wait_for_metric(controller, "podfit_audit_duration_seconds_count", &[], |audits| audits >= so_far + 3.0);
}

fn add_two_nodes(stage: &Stage) -> [Value; 2] {
    // Nothing would make it again.
    stage.delete(&reference("v1", "Pod", "default", "resident"));
    ["north", "south"].map(|name| stage.create(&node(name, "4", "64Gi")))
}

/// A Deployment with a ready pod on each of the two nodes, which lack the label that it selects.
fn stranded(stage: &Stage, app: &str, metadata: &Value) -> Value {
    let spec = merged(pod_spec("100m", "1Gi"), &json!({"nodeSelector": {"disk": "ssd"}}));
    let counts =
        json!({"status": {"observedGeneration": 1, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2}});
    let top =
        stage.create(&merged(merged(deployment("default", app, 2, &spec), &counts), &json!({"metadata": metadata})));
    let set = merged(workload("ReplicaSet", "default", app, &spec), &json!({"spec": {"replicas": 2}}));
    let set = stage.create(&owned_by(&top, merged(set, &counts)));
    for (index, node) in ["north", "south"].into_iter().enumerate() {
        let pod = merged(reference("v1", "Pod", "default", &format!("{app}-{index}")), &set["spec"]["template"]);
        stage.create(&running_on(node, owned_by(&set, pod)));
    }
    top
}

fn a_risk_is_written_once_and_goes_when_it_is_mended(stage: &Stage) {
    let (nodes, web) = (add_two_nodes(stage), stranded(stage, "web", &json!({})));
    let proxy = stage.proxy();
    let writes = || proxy.requests(|request: &Request| request.is_write() && request.is_for("workloadrisks")).len();
    let controller = stage.controller_behind(&proxy, &OFTEN);
    let risk = wait_for_risks(stage, 1).remove(0);
    assert_eq!([name(&risk), text(&risk["status"]["risks"][0]["check"])], ["deployment-web", "Restart"]);
    assert_eq!(risk["metadata"]["ownerReferences"][0]["uid"], web["metadata"]["uid"]);
    let series = [r#"namespace="default""#, r#"check="Restart""#];
    assert_eq!(metric(&controller, "podfit_workloads_at_risk", &series), 1.0);
    let table = stage.kubectl(&["get", "wrisk"]);
    assert_eq!(Vec::from_iter(table.split_whitespace().take(4)), ["NAME", "CHECK", "AGE", "HEADLINE"]);
    assert!(table.lines().all(|line| line.len() <= 120), "{table}");

    wait_for_three_more_audits(&controller);
    drop(controller);
    // Its first audit is enough to count what is stored.
    let controller = stage.controller_behind(&proxy, &["--audit-interval", "1h"]);
    wait_for_metric(&controller, "podfit_workloads_at_risk", &series, |workloads| workloads == 1.0);
    assert_eq!(writes(), 1);

    // This is what the garbage collector does once the workload is gone, so only an audit may bring it back.
    stage.delete(&risk);
    wait_for_metric(&controller, "podfit_workload_risks", &[], |stored| stored == 0.0);
    stage.assert_converges_on([]);
    assert_eq!(writes(), 1);
    drop(controller);

    let controller = stage.controller_behind(&proxy, &OFTEN);
    wait_for_risks(stage, 1);
    nodes.iter().for_each(|node| drop(stage.patch(node, &json!({"metadata": {"labels": {"disk": "ssd"}}}))));
    wait_for_risks(stage, 0);
    assert_eq!(exported(&controller, "podfit_workloads_at_risk", &[]), None);
    assert_eq!(complaints(&controller), [""; 0]);
}

fn risks_keep_to_the_cap_and_are_redacted_like_diagnoses(stage: &Stage) {
    add_two_nodes(stage);
    let tracked = json!({"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:default/shown"}});
    stranded(stage, "shown", &tracked);
    stranded(stage, "web", &json!({}));
    let naming_a_node = |expected: &[&str]| {
        wait_for(&format!("only {expected:?} to name a node"), || {
            let mut all = wait_for_risks(stage, 2);
            all.retain(|risk| ["north", "south"].iter().any(|node| risk["status"].to_string().contains(node)));
            (Vec::from_iter(all.iter().map(name)) == expected).then_some(())
        });
    };
    let cases: [(&[&str], &[&str]); 3] = [
        (&["--full-for-argocd"], &["deployment-shown", "deployment-web"]),
        (&[], &["deployment-web"]),
        (&["--redact"], &[]),
    ];
    for (flags, expected) in cases {
        let _controller = stage.controller(&[&OFTEN, flags].concat());
        naming_a_node(expected);
    }

    let controller = stage.controller(&[&OFTEN[..], &["--max-workload-diagnoses", "1"]].concat());
    let kept = wait_for_risks(stage, 1);
    wait_for_three_more_audits(&controller);
    assert_eq!(Vec::from_iter(risks(stage).iter().map(name)), [name(&kept[0])]);
    assert_eq!(metric(&controller, "podfit_workloads_at_risk", &[]), 2.0);
}

fn audits_can_be_turned_off_and_then_need_no_resource(stage: &Stage) {
    add_two_nodes(stage);
    stranded(stage, "web", &json!({}));
    let controller = stage.controller(&OFTEN);
    wait_for_risks(stage, 1);
    drop(controller);
    let controller = stage.controller(&["--audit-interval", "0"]);
    wait_for_risks(stage, 0);
    assert_eq!(metric(&controller, "podfit_audit_duration_seconds_count", &[]), 0.0);
    drop(controller);

    stage.kubectl(&["delete", "crd", "workloadrisks.podfit.dev"]);
    let (without, with) = (stage.controller(&["--audit-interval", "0"]), stage.controller(&OFTEN));
    wait_for_metric(&with, "podfit_workloads_at_risk", &[], |workloads| workloads == 1.0);
    assert!(matches!(&complaints(&with)[..], [only] if only.contains("podfit crd")), "{:#?}", complaints(&with));
    assert_eq!(complaints(&without), [""; 0]);
}

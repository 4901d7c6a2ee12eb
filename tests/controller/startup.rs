//! A controller that starts without something that it needs says so once, and carries on when that arrives.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Controller, free_port, wait_for};

use crate::support::proxy::Fault;
use crate::support::relay::Relay;
use crate::support::{
    BINARY, Stage, WORKLOAD_DIAGNOSES, at_once, complaints, let_stragglers_land, metric, scenarios, status_of,
    wait_for_metric,
};

scenarios! {
    what_is_missing_may_arrive_late:
        a_refused_connection_is_waited_out,
        a_server_that_sheds_load_is_left_alone_for_as_long_as_it_asks,
        a_missing_permission_is_one_message_and_nothing_is_written_without_it,
        the_second_resource_costs_only_itself,
        a_missing_crd_is_one_message_and_may_arrive_late;
}

#[test]
fn no_cluster_is_one_message_and_exit_status_2() {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let kubeconfig = folder.path().join("kubeconfig");
    let mut command = Command::new(BINARY);
    command.env_clear().env("KUBECONFIG", &kubeconfig).args(["controller", "--listen", "127.0.0.1:0"]);
    let output = command.output().expect("podfit runs");
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{complaint}");
    assert!(complaint.lines().count() <= 3 && complaint.to_lowercase().contains("kubeconfig"), "{complaint}");
}

fn a_missing_crd_is_one_message_and_may_arrive_late(stage: &Stage) {
    stage.kubectl(&["delete", "crd", "schedulingdiagnoses.podfit.dev"]);
    let pod = stage.waiting_pod("web");
    let mut controller = stage.unready_controller();
    assert_complains_once(&controller, "podfit crd");
    assert_eq!(stage.events_of(&pod), [Value::Null; 0]);

    stage.install_chart(&[]);
    controller.wait_until_ready();
    stage.assert_converges_on([&pod]);
}

fn a_missing_permission_is_one_message_and_nothing_is_written_without_it(stage: &Stage) {
    let rules = stage.withdraw("nodes");
    let pod = stage.waiting_pod("web");
    let controller = stage.unready_controller();
    assert_complains_once(&controller, "list and watch");
    assert_eq!(metric(&controller, "podfit_writes_total", &[]), 0.0);

    // The chart's probe is sent once, and waits for the lists.
    let probe = || controller.http_get("/readyz?wait").map(|(status, _)| status);
    let answer = std::thread::scope(|scope| {
        let waiting = scope.spawn(probe);
        let_stragglers_land();
        stage.set_rules(&rules);
        waiting.join().expect("no panic")
    });
    assert_eq!(answer, Some(200));
    stage.assert_converges_on([&pod]);
}

#[track_caller]
fn assert_complains_once(controller: &Controller, cure: &str) {
    wait_for_metric(controller, "podfit_errors_total", &[r#"operation="watch""#], |failures| failures >= 3.0);
    let complaints = complaints(controller);
    assert!(complaints.len() == 1 && complaints[0].contains(cure), "{complaints:#?}");
    assert_eq!([status_of(controller, "/healthz"), status_of(controller, "/readyz")], [200, 503]);
}

fn a_refused_connection_is_waited_out(stage: &Stage) {
    let (pod, port) = (stage.waiting_pod("web"), free_port());
    let kubeconfig = stage.account_with(&json!({"server": format!("https://127.0.0.1:{port}")}), &json!({}));
    let controller = stage.spawn_controller(BINARY, &kubeconfig, &at_once(&[]));
    assert_complains_once(&controller, &format!("127.0.0.1:{port}"));

    Relay::start(port, stage.port());
    stage.assert_converges_on([&pod]);
}

fn a_server_that_sheds_load_is_left_alone_for_as_long_as_it_asks(stage: &Stage) {
    let (pod, proxy) = (stage.waiting_pod("web"), stage.proxy());
    proxy.inject(Fault::Throttle(3), |_| true);
    let controller = stage.spawn_controller(BINARY, &proxy.kubeconfig, &at_once(&["--leader-elect"]));
    let attempts = wait_for("two attempts", || Some(proxy.requests(|_| true)).filter(|found| found.len() >= 2));
    assert!(attempts[1].time - attempts[0].time >= Duration::from_secs(3), "{attempts:#?}");
    assert_eq!([status_of(&controller, "/healthz"), status_of(&controller, "/readyz")], [200, 503]);

    proxy.heal();
    stage.assert_converges_on([&pod]);
}

fn the_second_resource_costs_only_itself(stage: &Stage) {
    let pod = stage.waiting_pod("web");
    let works_without = |cure: &str| {
        let controller = stage.controller(&[]);
        stage.wait_for_cause(&pod, "NodesFull");
        wait_for_metric(&controller, "podfit_blocked_workloads", &[], |workloads| workloads == 1.0);
        wait_for_metric(&controller, "podfit_errors_total", &[r#"operation="watch""#], |failures| failures >= 2.0);
        let_stragglers_land();
        let complaints = complaints(&controller);
        assert!(complaints.len() == 1 && complaints[0].contains(cure), "{complaints:#?}");
        assert_eq!(metric(&controller, "podfit_errors_total", &[r#"operation="write""#]), 0.0);
        controller
    };
    let rules = stage.withdraw(WORKLOAD_DIAGNOSES);
    drop(works_without("list and watch"));
    stage.set_rules(&rules);

    stage.kubectl(&["delete", "crd", "workloaddiagnoses.podfit.dev"]);
    let _controller = works_without("podfit crd");
    stage.install_chart(&[]);
    stage.assert_converges_on([&pod]);
}

//! An API server that is gone, slow, or behind connections that have died.

use std::time::Duration;

use serde_json::json;
use testbed::objects::pod;
use testbed::{free_port, wait_for};

use crate::support::proxy::{Fault, Request};
use crate::support::relay::Relay;
use crate::support::{BINARY, Stage, at_once, complaints, metric, scenarios, status_of, wait_for_metric};

scenarios! {
    the_server_is_out_of_reach:
        connections_go_dead_without_a_reset,
        a_long_outage_leaves_no_long_wait,
        a_slow_server_is_led_through_and_settle_completes,
        the_api_server_is_killed_and_returns;
}

fn connections_go_dead_without_a_reset(stage: &Stage) {
    let port = free_port();
    let relay = Relay::start(port, stage.port());
    let kubeconfig = stage.account_with(&json!({"server": format!("https://127.0.0.1:{port}")}), &json!({}));
    let controller = stage.spawn_controller(BINARY, &kubeconfig, &at_once(&["--watch-timeout", "3s"]));
    let [staying, leaving] = ["staying", "leaving"].map(|name| stage.waiting_pod(name));
    stage.assert_converges_on([&staying, &leaving]);

    relay.fail_over();
    stage.delete(&leaving);
    stage.assert_converges_on([&staying, &stage.waiting_pod("new")]);
    assert!(metric(&controller, "podfit_errors_total", &[r#"operation="watch""#, r#"reason="timeout""#]) >= 1.0);
}

fn a_long_outage_leaves_no_long_wait(stage: &Stage) {
    let proxy = stage.proxy();
    let _controller = stage.controller_behind(&proxy, &[]);
    let attempts = || proxy.requests(|request| request.is_for("nodes"));
    wait_for("the watch", || attempts().pop().filter(|request| request.is_watch()));
    let earlier = attempts().len();
    proxy.inject(Fault::Refuse(503), |_| true);
    proxy.expire_watches();
    let pod = stage.waiting_pod("web");
    // Doubling from half a second would by now wait 16 s, every time. A busy machine stretches only some waits.
    wait_for("a short wait after the sixth attempt", || {
        let is_short = |pair: &[Request]| pair[1].time - pair[0].time < Duration::from_secs(10);
        attempts().windows(2).skip(earlier + 5).any(is_short).then_some(())
    });
    proxy.heal();
    stage.assert_converges_on([&pod]);
}

fn a_slow_server_is_led_through_and_settle_completes(stage: &Stage) {
    let proxy = stage.proxy();
    let (waiting, fitting) = (stage.waiting_pod("web"), stage.create(&pod("default", "fitting", "100m", "1Gi")));
    // Each optional API would be asked for in each of its versions in turn, which proves no more.
    proxy.inject(Fault::Delay(Duration::from_millis(3200)), |request| {
        request.is_write() || ["leases", "pods", "nodes"].iter().any(|resource| request.is_for(resource))
    });
    // The longer Lease leaves room for a busy machine. A unit test holds the default's margin.
    let controller = stage.controller_behind(&proxy, &["--leader-elect", "--lease-duration", "45s", "--settle", "12s"]);
    stage.wait_for_cause(&waiting, "NodesFull");
    stage.wait_for_workload("web", |status| status["cause"] == "NodesFull");
    stage.wait_for_cause(&fitting, "SchedulerNotResponding");
    assert_eq!(complaints(&controller), [""; 0]);
    assert_eq!(controller.process.log().matches("leading").count(), 1);
}

fn the_api_server_is_killed_and_returns(stage: &Stage) {
    let controller = stage.controller(&[]);
    let [staying, leaving] = ["staying", "leaving"].map(|name| stage.waiting_pod(name));
    stage.assert_converges_on([&staying, &leaving]);

    stage.stop_api_server();
    wait_for_metric(&controller, "podfit_watch_stale_seconds", &[r#"kind="Pod""#], |seconds| seconds > 0.0);
    assert_eq!(status_of(&controller, "/healthz"), 200);
    stage.start_api_server();
    stage.delete(&leaving);
    stage.assert_converges_on([&staying, &stage.waiting_pod("new")]);
    wait_for_metric(&controller, "podfit_watch_stale_seconds", &[], |seconds| seconds == 0.0);
}

//! Several replicas with `--leader-elect`.

pub mod support;

use std::time::{Duration, Instant};

use support::proxy::{Fault, Request};
use support::{Stage, let_stragglers_land, metric, wait_for_metric};
use testbed::{Controller, wait_for};

const ELECT: &[&str] = &["--leader-elect"];

#[track_caller]
fn time_to_lead(controller: &Controller) -> Duration {
    let started = Instant::now();
    wait_for_metric(controller, "podfit_leader", &[], |leads| leads == 1.0);
    started.elapsed()
}

#[test]
fn a_standby_takes_over_at_once_on_sigterm_and_soon_after_a_kill() {
    let stage = Stage::start();
    let mut first = stage.controller(ELECT);
    time_to_lead(&first);
    let second = stage.controller(ELECT);
    let mut pods = vec![stage.waiting_pod("a")];
    stage.assert_converges_on(&pods);
    assert_eq!(metric(&second, "podfit_synced", &[]), 1.0);
    for name in ["podfit_leader", "podfit_writes_total", "podfit_pending_pods", "podfit_diagnoses"] {
        assert_eq!(metric(&second, name, &[]), 0.0, "a standby's {name}");
    }

    first.process.signal("TERM");
    let takeover = time_to_lead(&second);
    assert!(takeover < Duration::from_secs(10), "{takeover:?} is long enough for the Lease to have expired instead");
    assert!(wait_for("a clean exit", || first.process.exit_status()).success());
    pods.push(stage.waiting_pod("b"));
    stage.assert_converges_on(&pods);
    assert_eq!(metric(&second, "podfit_writes_total", &[]), 2.0, "only the new pod needs writes");

    let third = stage.controller(ELECT);
    drop(second);
    stage.delete(&pods.remove(0));
    pods.push(stage.waiting_pod("c"));
    let takeover = time_to_lead(&third);
    assert!(takeover < Duration::from_secs(20), "{takeover:?}");
    stage.assert_converges_on(&pods);
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_before_another_starts() {
    let stage = Stage::start();
    let proxy = stage.proxy();
    let first = stage.controller_behind(&proxy, ELECT);
    time_to_lead(&first);
    let mut second = stage.controller(ELECT);

    proxy.inject(Fault::Hang, |request| request.is_for("leases"));
    time_to_lead(&second);
    assert_eq!(metric(&first, "podfit_leader", &[]), 0.0);
    let mut pods = vec![stage.waiting_pod("a")];
    stage.assert_converges_on(&pods);
    proxy.heal();
    let_stragglers_land();
    let writes = proxy.requests(|request: &Request| request.is_write() && !request.is_for("leases"));
    assert!(writes.is_empty(), "{writes:#?}");

    // It has stayed in the running.
    second.process.signal("TERM");
    wait_for("a clean exit", || second.process.exit_status());
    pods.push(stage.waiting_pod("b"));
    stage.assert_converges_on(&pods);
}

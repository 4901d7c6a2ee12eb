//! Several replicas with `--leader-elect`.

use std::time::Duration;

use crate::support::proxy::{Fault, Request};
use crate::support::{Stage, exported, let_stragglers_land, metric, scenarios, wait_for_metric};
use testbed::objects::reference;
use testbed::{Controller, wait_for};

scenarios! {
    one_replica_writes_at_a_time:
        a_standby_takes_over_at_once_on_sigterm_and_soon_after_a_kill,
        a_leader_that_cannot_renew_stops_writing_before_another_starts,
        a_leader_whose_watches_fail_yields,
        a_long_list_that_makes_progress_keeps_the_lease;
}

const ELECT: &[&str] = &["--leader-elect", "--lease-duration", "8s"];

#[track_caller]
fn wait_to_lead(controller: &Controller) {
    wait_for_metric(controller, "podfit_leader", &[], |leads| leads == 1.0);
}

fn a_standby_takes_over_at_once_on_sigterm_and_soon_after_a_kill(stage: &Stage) {
    // Only a Lease that is released can be taken from this one within the test.
    let mut first = stage.controller(&["--leader-elect", "--lease-duration", "290s"]);
    wait_to_lead(&first);
    let second = stage.controller(ELECT);
    let mut pods = vec![stage.waiting_pod("a")];
    stage.assert_converges_on(&pods);
    assert_eq!(metric(&second, "podfit_synced", &[]), 1.0);
    for name in ["podfit_leader", "podfit_writes_total"] {
        assert_eq!(metric(&second, name, &[]), 0.0, "a standby's {name}");
    }
    for name in ["podfit_pending_pods", "podfit_diagnoses", "podfit_blocked_workloads"] {
        assert!(exported(&first, name, &[]).is_some() && exported(&second, name, &[]).is_none(), "{name}");
    }

    first.process.signal("TERM");
    wait_to_lead(&second);
    assert!(wait_for("a clean exit", || first.process.exit_status()).success());
    pods.push(stage.waiting_pod("b"));
    stage.assert_converges_on(&pods);
    assert_eq!(metric(&second, "podfit_writes_total", &[]), 4.0, "only the new pod needs writes");

    let third = stage.controller(ELECT);
    drop(second);
    stage.delete(&pods.remove(0));
    pods.push(stage.waiting_pod("c"));
    wait_to_lead(&third);
    stage.assert_converges_on(&pods);
}

fn a_leader_that_cannot_renew_stops_writing_before_another_starts(stage: &Stage) {
    let proxy = stage.proxy();
    let first = stage.controller_behind(&proxy, ELECT);
    wait_to_lead(&first);
    let mut second = stage.controller(ELECT);

    proxy.inject(Fault::Hang, |request| request.is_for("leases"));
    wait_to_lead(&second);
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

fn a_leader_whose_watches_fail_yields(stage: &Stage) {
    let proxy = stage.proxy();
    let first = stage.controller_behind(&proxy, ELECT);
    wait_to_lead(&first);
    let second = stage.controller(ELECT);

    proxy.inject(Fault::Refuse(500), |request| !request.is_for("leases"));
    proxy.expire_watches();
    let pod = stage.waiting_pod("web");
    wait_to_lead(&second);
    assert!(first.process.log().contains("giving up the Lease"), "{}", first.process.last_words());
    stage.assert_converges_on([&pod]);
    assert_eq!(metric(&first, "podfit_leader", &[]), 0.0);
}

fn a_long_list_that_makes_progress_keeps_the_lease(stage: &Stage) {
    let proxy = stage.proxy();
    let paged = ["--no-streaming-lists", "--chunk-size", "2"];
    let controller = stage.controller_behind(&proxy, &[ELECT, &paged].concat());
    wait_to_lead(&controller);
    (0..20).for_each(|index| stage.add_neighbour(index));

    // Eleven pages take longer than the Lease lasts.
    proxy.inject(Fault::Delay(Duration::from_secs(1)), |request| request.is_for("pods") && !request.is_watch());
    proxy.expire_watches();
    wait_for_metric(&controller, "podfit_synced", &[], |synced| synced == 0.0);
    stage.assert_converges_on([&stage.waiting_pod("web")]);
    let lease = stage.get(&reference("coordination.k8s.io/v1", "Lease", "podfit-system", "podfit")).expect("the Lease");
    assert_eq!(lease["spec"]["leaseTransitions"], 0, "{}", controller.process.log());
}

//! What podfit does on a cluster in trouble. The loads grow with the number of nodes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::objects::{self, merged, name};

use crate::client::in_parallel;
use crate::fleet::{deploy, node_name, replica, running};
use crate::load::{create, create_pod};
use crate::pending::{self, Kind};
use crate::podfit::Podfit;
use crate::report::{Report, progress};

pub fn flood(report: &mut Report, podfit: &Podfit) {
    const CHANGES: usize = 5;
    let cluster = podfit.cluster;
    let replicas = 2 * cluster.nodes;
    progress(&format!("{replicas} pending replicas"));
    let replica_set = deploy(pending::NAMESPACE, "flood", replicas, &Kind::Short.pod(0)["spec"], |object| {
        create(&cluster.api, &object)
    });
    let (analyses_before, flooding) = (podfit.analyses(), AtomicBool::new(true));
    let (write_rate, delay) = thread::scope(|scope| {
        let write_rate = scope.spawn(|| highest_write_rate(podfit, &flooding));
        in_parallel(replicas, |index| podfit.create_refused(&replica(&replica_set, index), Kind::Short));
        let (delay, _) =
            podfit.time_diagnosis(&Kind::Short.pod(1), Kind::Short, &mut cluster.api.watch(pending::DIAGNOSES));
        flooding.store(false, Ordering::Relaxed);
        (write_rate.join().expect("the metrics can be read"), delay)
    });
    progress(&format!("{} analyses while they arrived", podfit.analyses() - analyses_before));

    // The other workload goes, so that its analyses are not counted.
    pending::delete_pods(cluster, &format!("app={}", name(&Kind::Short.pod(1))));
    podfit.wait_until_steady(|| podfit.analyses());
    let analyses_before = podfit.analyses();
    for change in 0..CHANGES {
        create_pod(&cluster.api, &placed_pod(&format!("neighbour-{change}"), change));
        podfit.wait_until_steady(|| podfit.analyses());
    }
    let analyses = podfit.analyses() - analyses_before;
    let diagnoses = podfit.diagnoses().iter().filter(|diagnosis| name(diagnosis).starts_with("flood")).count();

    let mut row = |what, figure: String| report.figure(&format!("{replicas} pending replicas: {what}"), &figure);
    row("analyses", format!("{analyses} for {CHANGES} changes"));
    row("diagnoses", diagnoses.to_string());
    row("writes in the busiest 5 s", format!("{write_rate:.0} a second"));
    row("another workload's diagnosis", format!("{delay:.0?}"));
    podfit.clear();
}

fn highest_write_rate(podfit: &Podfit, running: &AtomicBool) -> f64 {
    const WINDOW: usize = 5;
    let mut samples = Vec::new();
    while running.load(Ordering::Relaxed) || samples.len() <= WINDOW {
        // The count was read at some moment between the two times, so the widest span never overstates the rate.
        samples.push((Instant::now(), podfit.writes(&[]), Instant::now()));
        sleep(Duration::from_secs(1));
    }
    let rate = |((start, before, _), (_, after, end)): (&(Instant, f64, _), &(_, f64, Instant))| {
        (after - before) / (*end - *start).as_secs_f64()
    };
    samples.iter().zip(&samples[WINDOW..]).map(rate).fold(0.0, f64::max)
}

pub fn busy(report: &mut Report, podfit: &Podfit) {
    const SECONDS: usize = 30;
    const CHANGES_A_SECOND: usize = 100;
    let cluster = podfit.cluster;
    let shapes = cluster.nodes / 5;
    progress(&format!("{shapes} pending shapes"));
    in_parallel(shapes, |shape| {
        let kind = Kind::ALL[shape % 2];
        podfit.create_refused(&kind.pod(shape), kind);
    });
    podfit.process.wait_for("a diagnosis of every shape", || podfit.metric("podfit_diagnoses", &[]) >= shapes as f64);
    // With this many, the sweep that time alone calls for never ends.
    podfit.wait_until_steady(|| podfit.writes(&[]));

    progress("pods come and go");
    let counts = || [podfit.writes(&[]), podfit.writes(&[r#"verb="update""#])];
    let ([writes_before, updates_before], cpu_before, started) = (counts(), podfit.process.cpu_time(), Instant::now());
    let changes = SECONDS * CHANGES_A_SECOND;
    in_parallel(changes, |change| {
        let due = started + Duration::from_secs_f64(change as f64 / CHANGES_A_SECOND as f64);
        sleep(due.saturating_duration_since(Instant::now()));
        // Every other change deletes the pod that was made four seconds before.
        match change.checked_sub(4 * CHANGES_A_SECOND + 1).filter(|_| change % 2 == 1) {
            Some(old) => cluster.api.write("DELETE", &format!("{}/passing-{old}", pending::PODS), &Value::Null),
            None => {
                let pod = placed_pod(&format!("passing-{change}"), change * 7 % cluster.nodes);
                create_pod(&cluster.api, &pod);
            }
        }
    });
    let seconds = started.elapsed().as_secs_f64();
    let cores = (podfit.process.cpu_time() - cpu_before).as_secs_f64() / seconds;
    let [writes, updates] = counts();
    let drift = updates - updates_before;
    let others = writes - writes_before - drift;

    let measure = format!("{:.0} pod changes a second, {shapes} pending shapes", changes as f64 / seconds);
    report.figure(&format!("{measure}: CPU"), &format!("{cores:.2} cores"));
    let figure = format!("{drift} updates and {others} others in {seconds:.0} s");
    report.figure(&format!("{measure}: writes"), &figure);
    podfit.clear();
}

pub fn churn(report: &mut Report, podfit: &Podfit, pods: usize) {
    const BATCH: usize = 1000;
    let cluster = podfit.cluster;
    progress(&format!("making and deleting {pods} pods"));
    let before = podfit.process.resident_mib();
    for first in (0..pods).step_by(BATCH) {
        in_parallel(BATCH.min(pods - first), |offset| {
            let index = first + offset;
            // Names, labels and shapes never repeat, so that whatever is kept by one of them piles up.
            let name = format!("churn-{index}");
            if index.is_multiple_of(200) {
                let pod = merged(Kind::Short.pod(index / 200), &json!({"metadata": {"name": name}}));
                podfit.create_refused(&pod, Kind::Short);
            } else {
                cluster.api.write("POST", pending::PODS, &placed_pod(&name, index % cluster.nodes));
            }
        });
        pending::delete_pods(cluster, "");
        if (first + BATCH).is_multiple_of(20 * BATCH) {
            progress(&format!("{} pods, {:.1} MiB", first + BATCH, podfit.process.resident_mib()));
        }
    }
    podfit.clear();
    let after = podfit.process.resident_mib();
    let figure = format!("{before:.1} to {after:.1} MiB, {:+.1}%", 100.0 * (after / before - 1.0));
    report.figure(&format!("Memory after {pods} pods made and deleted"), &figure);
}

/// A small pod that goes at once when deleted.
fn placed_pod(name: &str, node: usize) -> Value {
    let placement = json!({
        "metadata": {"labels": {"run": name}},
        "spec": {"terminationGracePeriodSeconds": 0},
    });
    running::pod_on(&node_name(node), merged(objects::pod(pending::NAMESPACE, name, "50m", "64Mi"), &placement))
}

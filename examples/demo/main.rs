//! A bad day on a real control plane, and what podfit makes of it.
//!
//! `cargo run --example demo` shows the diagnoses and stops. With `-- --keep` the cluster stays up to play with.

mod situations;

use std::path::Path;
use std::process::ExitCode;
use std::{env, io, thread};

use serde_json::{Value, json};
use testbed::objects::{name, namespace, reference};
use testbed::{ControlPlane, Incident, Process, Stage, wait_for};

/// An incident, the team whose nodes and namespace it gets, and what it looks like from outside.
const SITUATIONS: [(&str, &str, &str); 5] = [
    ("core-node-type-too-small", "analytics", "ingest-1 asks for 110Gi, and the scheduler talks mostly of taints"),
    ("core-selector-on-saturated-node", "telco", "probe waits for one node while eleven stand empty"),
    ("core-scheduler-view-stale", "ci", "build lacks memory, says the scheduler, on a node that is nearly empty"),
    ("core-cpu-never-fits", "lab", "echo and worker both get \"Insufficient cpu\""),
    ("core-autoscaler-has-no-groups", "shop", "seven replicas of web wait, and the autoscaler adds no node"),
];

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        None => show(false),
        Some("--keep") => show(true),
        // The demo starts itself as podfit, so that one `cargo run` builds all it needs.
        Some("controller" | "status" | "explain" | "plan") => return podfit::run(),
        Some(_) => {
            eprintln!("usage: cargo run --example demo [-- --keep]");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn show(keep: bool) {
    let podfit = env::current_exe().expect("the demo's own path");
    println!("Starting etcd and kube-apiserver on loopback");
    let plane = ControlPlane::start();
    println!("Installing the chart");
    plane.install_chart(&[]);

    println!("Loading seven situations and starting kube-scheduler");
    for (number, (_, team, story)) in (1..).zip(SITUATIONS) {
        println!("  {number}. {team}: {story}");
    }
    println!("  6. payments: zone-b has stopped reporting, with the pods of three workloads in it");
    println!("  7. catalog: indexer has two of its four pods, and none is Pending");
    let mut incidents =
        SITUATIONS.map(|(incident, team, _)| situations::side_by_side(Incident::load(incident), team)).to_vec();
    incidents.push(situations::zone_outage("payments"));
    let mut stage = Stage::new(&plane);
    situations::full_quota("catalog").iter().for_each(|object| drop(stage.add(object)));
    let (subjects, scheduler) = stage.play(&incidents);
    // The grace period of the evicted pod ends, and no kubelet confirms that it has stopped.
    let evicted = plane.path(&reference("v1", "Pod", "payments", "db-0"));
    plane.request("DELETE", &evicted, Some(&json!({"gracePeriodSeconds": 1})));

    println!("Running podfit's controller under the chart's service account");
    let flags = ["--min-pending", "0s", "--settle", "2s", "--max-per-workload", "1"];
    let _controller = plane.start_controller(&podfit, &flags);
    wait_for("a diagnosis of each situation", || {
        let diagnoses = plane.list("podfit.dev/v1alpha1", "SchedulingDiagnosis");
        let has_one = |subject: &Value| diagnoses.iter().any(|diagnosis| namespace(diagnosis) == namespace(subject));
        (subjects.iter().all(has_one) && diagnoses.iter().any(|diagnosis| name(diagnosis) == "worker")).then_some(())
    });
    wait_for("a diagnosis of the workloads that have no Pending pod", || {
        let diagnoses = plane.list("podfit.dev/v1alpha1", "WorkloadDiagnosis");
        let has = |wanted: &&str| diagnoses.iter().any(|diagnosis| name(diagnosis) == *wanted);
        ["statefulset-db", "deployment-indexer"].iter().all(has).then_some(())
    });

    let (first, home) = (name(&subjects[0]), namespace(&subjects[0]));
    run_aloud(&plane, "podfit", &podfit, &["status", "-A", "--settle", "2s"]);
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "workloaddiagnoses", "-A"]);
    run_aloud(&plane, "podfit", &podfit, &["explain", first, "-n", home]);
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "schedulingdiagnoses", "-A"]);
    run_aloud(&plane, "podfit", &podfit, &["plan", "-A"]);
    if keep {
        stay_up(&plane, &scheduler);
    }
}

fn run_aloud(plane: &ControlPlane, shown_as: &str, program: &Path, arguments: &[&str]) {
    print!("\n$ {shown_as} {}\n{}", arguments.join(" "), plane.run(program, arguments));
}

fn stay_up(plane: &ControlPlane, scheduler: &Process) -> ! {
    println!("\nThe cluster stays up until Ctrl-C. In another terminal:\n");
    println!("  export KUBECONFIG={}", plane.kubeconfig().display());
    println!("  export PATH={}:$PATH    # if you have no kubectl", plane.binaries().display());
    println!("\nThe scheduler is frozen, which is what ails ci/build. Press Enter to wake it.");
    if io::stdin().lines().next().is_some() {
        scheduler.signal("CONT");
        println!("The scheduler is awake. It will place ci/build, and that diagnosis will go.");
    }
    loop {
        thread::park();
    }
}

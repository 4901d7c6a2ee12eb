//! A bad day on a real control plane, and what podfit makes of it.
//!
//! `cargo run --example demo` shows the diagnoses and stops. With `-- --keep` the cluster stays up to play with.

mod bad_day;
mod situations;

use std::path::Path;
use std::process::ExitCode;
use std::{env, io, thread};

use testbed::{ControlPlane, Process};

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        None => show(false),
        Some("--keep") => show(true),
        // The demo starts itself as podfit, so that one `cargo run` builds all it needs.
        Some("controller" | "status" | "explain" | "plan" | "audit") => return podfit::run(),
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
    println!("Installing the chart, and running kube-scheduler and podfit's controller on eight situations");
    for (number, (_, team, story)) in (1..).zip(bad_day::SITUATIONS) {
        println!("  {number}. {team}: {story}");
    }
    println!("  6. payments: zone-b has stopped reporting, with the pods of three workloads in it");
    println!("  7. catalog: indexer has two of its four pods, and none is Pending");
    println!("  8. orders: all is well, until the next rollout or node upgrade");
    let (scheduler, _controller, _stage) = bad_day::begin(&plane, &podfit);

    run_aloud(&plane, "podfit", &podfit, &["status", "-A", "--settle", "2s"]);
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "workloaddiagnoses", "-A"]);
    run_aloud(&plane, "podfit", &podfit, &["explain", "ingest-1", "-n", "analytics"]);
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "schedulingdiagnoses", "-A"]);
    run_aloud(&plane, "podfit", &podfit, &["plan", "-A"]);
    run_aloud(&plane, "podfit", &podfit, &["audit", "-n", "orders"]);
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

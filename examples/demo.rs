//! Five Pending pods on a real control plane, and what podfit's controller makes of them.
//!
//! `cargo run --example demo` shows the diagnoses and stops. With `-- --keep` the cluster stays up to play with.

use std::path::Path;
use std::process::ExitCode;
use std::{env, io, thread};

use serde_json::{Value, json};
use testbed::objects::{name, namespace, new_namespace, pod};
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
        Some("controller" | "explain") => return podfit::run(),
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

    println!("Loading five situations and starting kube-scheduler");
    for (number, (_, team, story)) in (1..).zip(SITUATIONS) {
        println!("  {number}. {team}: {story}");
    }
    let incidents = SITUATIONS.map(|(incident, team, _)| side_by_side(incident, team));
    let mut stage = Stage::new(&plane);
    let (subjects, scheduler) = stage.play(&incidents);

    println!("Running podfit's controller under the chart's service account");
    let flags = ["--min-pending", "0s", "--settle", "2s", "--max-per-workload", "1"];
    let _controller = plane.start_controller(&podfit, &flags);
    wait_for("a diagnosis of each situation", || {
        let diagnoses = plane.list("podfit.dev/v1alpha1", "SchedulingDiagnosis");
        let has_one = |subject: &Value| diagnoses.iter().any(|diagnosis| namespace(diagnosis) == namespace(subject));
        (subjects.iter().all(has_one) && diagnoses.iter().any(|diagnosis| name(diagnosis) == "worker")).then_some(())
    });

    let (first, home) = (name(&subjects[0]), namespace(&subjects[0]));
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "schedulingdiagnosis", first, "-n", home, "-o", "yaml"]);
    run_aloud(&plane, "podfit", &podfit, &["explain", first, "-n", home]);
    run_aloud(&plane, "kubectl", "kubectl".as_ref(), &["get", "schedulingdiagnoses", "-A"]);
    if keep {
        stay_up(&plane, &scheduler);
    }
}

/// The incident in its team's namespace, on nodes that a taint keeps for that team.
fn side_by_side(incident: &str, team: &str) -> Incident {
    let mut incident = Incident::load(incident);
    let text = incident.data.to_string().replace(r#""namespace":"default""#, &format!(r#""namespace":"{team}""#));
    incident.data = serde_json::from_str(&text).expect("a namespace keeps JSON valid");
    list_at(&mut incident.data["objects"]).insert(0, new_namespace(team));
    match team {
        // A cluster has one autoscaler, and here it is the shop's. These nodes have their taints already.
        "analytics" => {
            incident.data["afterwards"].take();
            return incident;
        }
        "lab" => list_at(&mut incident.data["pending"]).push(pod(team, "worker", "500m", "64Mi")),
        _ => {}
    }
    let reservation = json!({"key": "team", "value": team, "effect": "NoSchedule"});
    for part in ["objects", "pending"] {
        for object in list_at(&mut incident.data[part]) {
            let list = match object["kind"].as_str() {
                Some("Node") => &mut object["spec"]["taints"],
                Some("Pod") => &mut object["spec"]["tolerations"],
                Some("Deployment" | "ReplicaSet" | "StatefulSet") => {
                    &mut object["spec"]["template"]["spec"]["tolerations"]
                }
                _ => continue,
            };
            list_at(list).push(reservation.clone());
        }
    }
    incident
}

fn list_at(place: &mut Value) -> &mut Vec<Value> {
    if place.is_null() {
        *place = json!([]);
    }
    place.as_array_mut().expect("a list")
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

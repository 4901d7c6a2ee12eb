//! The demo's cluster, with podfit's controller at work on it.

use std::path::Path;

use serde_json::{Value, json};
use testbed::objects::{name, namespace, reference};
use testbed::{ControlPlane, Controller, Incident, Process, Stage, wait_for};

use crate::situations;

/// An incident, the team whose nodes and namespace it gets, and what it looks like from outside.
pub const SITUATIONS: [(&str, &str, &str); 5] = [
    ("core-node-type-too-small", "analytics", "ingest-1 asks for 110Gi, and the scheduler talks mostly of taints"),
    ("core-selector-on-saturated-node", "telco", "probe waits for one node while eleven stand empty"),
    ("core-scheduler-view-stale", "ci", "build lacks memory, says the scheduler, on a node that is nearly empty"),
    ("core-cpu-never-fits", "lab", "echo and worker both get \"Insufficient cpu\""),
    ("core-autoscaler-has-no-groups", "shop", "seven replicas of web wait, and the autoscaler adds no node"),
];

/// Returns once the controller has a diagnosis of every situation, with the scheduler and all else that must be kept.
pub fn begin<'a>(plane: &'a ControlPlane, podfit: &Path) -> (Process, Controller, Stage<'a>) {
    plane.install_chart(&[]);
    let mut incidents =
        SITUATIONS.map(|(incident, team, _)| situations::side_by_side(Incident::load(incident), team)).to_vec();
    incidents.push(situations::zone_outage("payments"));
    let mut stage = Stage::new(plane);
    for object in [situations::full_quota("catalog"), situations::latent_faults("orders")].concat() {
        stage.add(&object);
    }
    let (subjects, scheduler) = stage.play(&incidents);
    // The grace period of the evicted pod ends, and no kubelet confirms that it has stopped.
    let evicted = plane.path(&reference("v1", "Pod", "payments", "db-0"));
    plane.request("DELETE", &evicted, Some(&json!({"gracePeriodSeconds": 1})));

    let flags = ["--min-pending", "0s", "--settle", "2s", "--max-per-workload", "1", "--audit-interval", "0"];
    let controller = plane.start_controller(podfit, &flags);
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
    (scheduler, controller, stage)
}

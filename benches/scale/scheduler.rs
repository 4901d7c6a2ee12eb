//! What kube-scheduler needs for the same cluster.

use std::fs;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testbed::objects::{name, scheduled_condition, text};

use crate::client::Client;
use crate::cluster::Cluster;
use crate::metrics::total;
use crate::pending::{self, Kind};
use crate::report::progress;

const SAVED_FILE: &str = "baseline.json";
const PODS_OF_EACH_KIND: usize = 50;

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    pub peak_mib: f64,
    pub start_seconds: f64,
    passes: [Pass; 2],
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pass {
    /// PreFilter and Filter by the scheduler's own metrics, without its search for pods to preempt.
    pub milliseconds: f64,
    /// All that the process spends on such a pod, which is what podfit's figure covers.
    pub cpu_milliseconds: f64,
    pub message: String,
}

impl Baseline {
    pub fn pass(&self, kind: Kind) -> &Pass {
        &self.passes[kind as usize]
    }

    pub fn saved(cluster: &Cluster) -> Option<Self> {
        serde_json::from_slice(&fs::read(cluster.folder.join(SAVED_FILE)).ok()?).ok()
    }

    pub fn measure(cluster: &Cluster) -> Self {
        progress("measuring kube-scheduler");
        pending::clear(cluster);
        let port = testbed::free_port();
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": cluster.folder.join("admin.kubeconfig")},
            "leaderElection": {"leaderElect": false},
        });
        let flags = [
            &format!("--config={}", cluster.write_file("scheduler.json", &config.to_string()).display()),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--authorization-always-allow-paths=/metrics",
        ];
        let first = pending::create(cluster, &Kind::Short.pod(0));
        let started = Instant::now();
        let scheduler = cluster.spawn("kube-scheduler".as_ref(), "admin", &flags);
        let verdict_on = |pod: &Value| {
            let read = || cluster.api.json("GET", &format!("{}/{}", pending::PODS, name(pod)), &Value::Null);
            scheduler.wait_for("verdict", || scheduled_condition(&read()).is_some());
            let refusal = scheduled_condition(&read()).filter(|verdict| verdict["reason"] == "Unschedulable").cloned();
            text(&refusal.expect("the pod does not fit")["message"]).to_owned()
        };
        verdict_on(&first);
        let start_seconds = started.elapsed().as_secs_f64();

        let metrics = Client::new(&format!("https://127.0.0.1:{port}"), "");
        let passes = Kind::ALL.map(|kind| {
            let (seconds_before, passes_before) = filtering(&metrics);
            let (cpu_before, mut message) = (scheduler.cpu_time(), String::new());
            for shape in 1..=PODS_OF_EACH_KIND {
                message = verdict_on(&pending::create(cluster, &kind.pod(shape)));
            }
            let (seconds, passes) = filtering(&metrics);
            let cpu = scheduler.cpu_time() - cpu_before;
            pending::clear(cluster);
            Pass {
                milliseconds: 1000.0 * (seconds - seconds_before) / (passes - passes_before),
                cpu_milliseconds: 1000.0 * cpu.as_secs_f64() / PODS_OF_EACH_KIND as f64,
                message,
            }
        });
        let baseline = Self { peak_mib: scheduler.peak_mib(), start_seconds, passes };
        progress(&format!("{baseline:.1?}"));
        cluster.write_file(SAVED_FILE, &serde_json::to_string(&baseline).expect("plain data"));
        baseline
    }
}

/// The seconds spent filtering so far, and the number of passes.
fn filtering(metrics: &Client) -> (f64, f64) {
    let exposition = metrics.text("/metrics");
    let read = |part, point| {
        let name = format!("scheduler_framework_extension_point_duration_seconds_{part}");
        // The scheduler exports a series only once it has a sample.
        total(&exposition, &name, &[&format!(r#"extension_point="{point}""#)]).unwrap_or(0.0)
    };
    (read("sum", "PreFilter") + read("sum", "Filter"), read("count", "PreFilter"))
}

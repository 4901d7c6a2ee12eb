//! The controller under measurement, with the rights of the chart's service account.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use testbed::objects::{items, name, text};

use crate::client::Client;
use crate::cluster::Cluster;
use crate::metrics::total;
use crate::pending::{self, Kind};
use crate::process::Process;
use crate::report::progress;
use crate::scheduler::Baseline;

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub binary: &'a Path,
    pub flags: &'a [String],
}

pub struct Podfit<'a> {
    pub cluster: &'a Cluster,
    pub process: Process,
    pub start_seconds: f64,
    /// The longest that a diagnosis took while the first audit ran.
    pub delay_during_audit: Duration,
    baseline: &'a Baseline,
    endpoint: Client,
}

impl<'a> Podfit<'a> {
    /// Returns after its first diagnosis and its first audit.
    pub fn start(cluster: &'a Cluster, program: Program, baseline: &'a Baseline) -> Self {
        Self::start_as("podfit", cluster, program, baseline)
    }

    pub fn start_as(user: &str, cluster: &'a Cluster, program: Program, baseline: &'a Baseline) -> Self {
        pending::clear(cluster);
        pending::refuse(cluster, &pending::create(cluster, &Kind::Short.pod(0)), &baseline.pass(Kind::Short).message);
        let address = format!("127.0.0.1:{}", testbed::free_port());
        let started = Instant::now();
        let mut arguments = vec!["controller", "--min-pending", "0s", "--listen", &address];
        arguments.extend(program.flags.iter().map(String::as_str));
        // One audit counts in the peak of memory, and none in the cost of a pod.
        let audits_once = !arguments.iter().any(|flag| flag.starts_with("--audit-interval"));
        if audits_once {
            arguments.push("--audit-interval=24h");
        }
        let process = cluster.spawn(program.binary, user, &arguments);
        progress(&format!("podfit is process {}, with metrics at {address}", process.pid()));
        let endpoint = Client::new(&format!("http://{address}"), "");
        let mut podfit =
            Self { cluster, process, start_seconds: 0.0, delay_during_audit: Duration::ZERO, baseline, endpoint };
        podfit.process.wait_for("first diagnosis", || !podfit.diagnoses().is_empty());
        podfit.start_seconds = started.elapsed().as_secs_f64();
        if audits_once {
            podfit.delay_during_audit = podfit.longest_delay_until_audited();
            progress(&format!("the audit took {:.1} s", podfit.metric("podfit_audit_duration_seconds_sum", &[])));
        }
        podfit.clear();
        podfit
    }

    fn longest_delay_until_audited(&self) -> Duration {
        let (mut longest, mut shapes) = (Duration::ZERO, 1000..);
        while self.metric("podfit_audit_duration_seconds_count", &[]) == 0.0 {
            let pod = Kind::Short.pod(shapes.next().expect("an endless range"));
            let (delay, _) = self.time_diagnosis(&pod, Kind::Short, &mut self.cluster.api.watch(pending::DIAGNOSES));
            longest = longest.max(delay);
            pending::delete_pods(self.cluster, "");
            sleep(Duration::from_secs(2));
        }
        longest
    }

    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        total(&self.endpoint.text("/metrics"), name, labels).unwrap_or_else(|| panic!("no metric {name}{labels:?}"))
    }

    pub fn analyses(&self) -> f64 {
        self.metric("podfit_analysis_duration_seconds_count", &[])
    }

    pub fn writes(&self, labels: &[&str]) -> f64 {
        self.metric("podfit_writes_total", labels)
    }

    pub fn diagnoses(&self) -> Vec<Value> {
        items(&self.cluster.api.json("GET", pending::DIAGNOSES, &Value::Null)["items"]).to_vec()
    }

    pub fn create_refused(&self, pod: &Value, kind: Kind) {
        pending::refuse(self.cluster, &pending::create(self.cluster, pod), &self.baseline.pass(kind).message);
    }

    /// Makes a pod and refuses it. Returns the time from just before that verdict is sent to the pod's diagnosis
    /// arriving in `diagnoses`, a watch, and whether that has a verified remedy.
    pub fn time_diagnosis(
        &self,
        pod: &Value,
        kind: Kind,
        diagnoses: &mut impl Iterator<Item = Value>,
    ) -> (Duration, bool) {
        let pod = pending::create(self.cluster, pod);
        let refused = Instant::now();
        pending::refuse(self.cluster, &pod, &self.baseline.pass(kind).message);
        let diagnosis = diagnoses.find(|diagnosis| name(diagnosis) == name(&pod)).expect("a diagnosis");
        let delay = refused.elapsed();
        // A fast answer counts only if it is the right one.
        assert_eq!(text(&diagnosis["status"]["cause"]), "NodesFull", "{diagnosis}");
        let remedies = items(&diagnosis["status"]["remedies"]);
        assert!(!remedies.is_empty(), "{diagnosis}");
        (delay, remedies.iter().any(|remedy| remedy["verified"] == true))
    }

    /// Waits until `counter` has stood still for two seconds.
    pub fn wait_until_steady(&self, counter: impl Fn() -> f64) {
        self.process.wait_for("rest", || {
            let before = counter();
            sleep(Duration::from_secs(2));
            counter() == before
        });
    }

    pub fn wait_until_idle(&self) {
        self.wait_until_steady(|| self.analyses() + self.writes(&[]));
    }

    /// Removes the pending pods, and lets podfit clean up after them.
    pub fn clear(&self) {
        pending::delete_pods(self.cluster, "");
        self.process.wait_for("clean-up", || self.diagnoses().is_empty());
        pending::clear(self.cluster);
        self.wait_until_idle();
    }
}

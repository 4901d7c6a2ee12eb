//! What the controller's black-box tests share.

pub mod metrics;
pub mod proxy;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use testbed::objects::{name, namespace, node, pod, reference, running_on, text};
use testbed::{ControlPlane, Controller, PATIENCE, Process, free_port, poll, wait_for};

use proxy::Proxy;

pub const BINARY: &str = env!("CARGO_BIN_EXE_podfit");

/// A cluster with the chart installed and one node, `worker`, which has 1 of its 4 cores free.
/// No scheduler runs, so nothing changes unless the test changes it.
pub struct Stage {
    plane: ControlPlane,
    /// The kubeconfig of the chart's service account.
    pub account: PathBuf,
    pub node: Value,
}

impl Deref for Stage {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Stage {
    pub fn start() -> Self {
        let plane = ControlPlane::start();
        let account = plane.install_chart(&[]);
        let node = plane.create(&node("worker", "4", "64Gi"));
        plane.create(&running_on("worker", pod("default", "resident", "3", "1Gi")));
        Self { plane, account, node }
    }

    /// A pod that would fit on `worker` if that were empty, so its cause is `NodesFull`.
    pub fn waiting_pod(&self, name: &str) -> Value {
        self.create(&pod("default", name, "2", "1Gi"))
    }

    /// Takes a little of the free CPU, which changes a waiting pod's numbers but not its cause.
    pub fn add_neighbour(&self, index: usize) {
        self.create(&running_on("worker", pod("default", &format!("neighbour-{index}"), "5m", "1Mi")));
    }

    /// A ready controller that diagnoses pods at once.
    pub fn controller(&self, flags: &[&str]) -> Controller {
        self.start_controller(BINARY, &[&["--min-pending", "0s"], flags].concat())
    }

    /// The same, but not waited for.
    pub fn unready_controller(&self) -> Controller {
        self.spawn_controller(BINARY, &self.account, &["--min-pending", "0s"])
    }

    pub fn proxy(&self) -> Detour {
        Detour::start(self, &self.account)
    }

    /// As [`Self::controller`], with its requests led through a proxy.
    pub fn controller_behind(&self, detour: &Detour, flags: &[&str]) -> Controller {
        let mut controller =
            self.spawn_controller(BINARY, &detour.kubeconfig, &[&["--min-pending", "0s"], flags].concat());
        controller.wait_until_ready();
        controller
    }

    pub fn diagnoses(&self) -> Vec<Value> {
        self.list("podfit.dev/v1alpha1", "SchedulingDiagnosis")
    }

    /// The pod's diagnosis, once `is_expected` holds of its status.
    #[track_caller]
    pub fn wait_for_status(&self, pod: &Value, is_expected: impl Fn(&Value) -> bool) -> Value {
        let found = poll(PATIENCE, || self.diagnosis_of(pod).filter(|diagnosis| is_expected(&diagnosis["status"])));
        assert!(found.is_some(), "the diagnosis of {} stayed at {:#}", name(pod), Value::from(self.diagnosis_of(pod)));
        found.unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_cause(&self, pod: &Value, cause: &str) -> Value {
        self.wait_for_status(pod, |status| status["cause"] == cause)
    }

    /// The notes of the pod's events, once there are `count`. Fails if there are more.
    #[track_caller]
    pub fn wait_for_events(&self, pod: &Value, count: usize) -> Vec<String> {
        let what = format!("{count} event(s) on {}", name(pod));
        let events = wait_for(&what, || Some(self.events_of(pod)).filter(|events| events.len() >= count));
        let notes: Vec<_> = events.iter().map(|event| text(&event["message"]).to_owned()).collect();
        assert_eq!(notes.len(), count, "{notes:#?}");
        notes
    }

    /// Waits until exactly these pods have a diagnosis, each of `NodesFull` and with one event: none is lost,
    /// orphaned or doubled.
    #[track_caller]
    pub fn assert_converges_on<'a>(&self, pods: impl IntoIterator<Item = &'a Value>) {
        let pods: Vec<_> = pods.into_iter().collect();
        let line =
            |object: &Value, uid: &Value, cause: &str| format!("{}/{} {uid} {cause}", namespace(object), name(object));
        let expected: BTreeSet<_> = pods.iter().map(|pod| line(pod, &pod["metadata"]["uid"], "NodesFull")).collect();
        let written = |found: &Value| line(found, &found["spec"]["podRef"]["uid"], text(&found["status"]["cause"]));
        let actual = || self.diagnoses().iter().map(written).collect::<BTreeSet<_>>();
        poll(PATIENCE, || (actual() == expected).then_some(()));
        for pod in &pods {
            self.wait_for_events(pod, 1);
        }
        let_stragglers_land();
        assert_eq!(actual(), expected);
        for pod in &pods {
            self.wait_for_events(pod, 1);
        }
    }

    /// Takes every right to one resource from the chart's ClusterRole, and returns the rules as they were.
    pub fn withdraw(&self, resource: &str) -> Value {
        let original = self.get(&cluster_role()).expect("the chart's role")["rules"].take();
        let mut rules = original.as_array().expect("a list of rules").clone();
        rules.retain_mut(|rule| {
            let resources = rule["resources"].as_array_mut().expect("a list of resources");
            resources.retain(|other| other != resource);
            !resources.is_empty()
        });
        self.set_rules(&rules.into());
        wait_for("the withdrawal to take effect", || {
            let question = ["auth", "can-i", "list", resource, "--all-namespaces"];
            let answer = self.command("kubectl").env("KUBECONFIG", &self.account).args(question).output();
            answer.expect("kubectl runs").stdout.starts_with(b"no").then_some(())
        });
        original
    }

    pub fn set_rules(&self, rules: &Value) {
        self.patch(&cluster_role(), &serde_json::json!({"rules": rules}));
    }
}

fn cluster_role() -> Value {
    reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", "podfit")
}

/// A [`Proxy`] that acts as one user.
pub struct Detour {
    proxy: Proxy,
    pub kubeconfig: PathBuf,
    _upstream: Process,
}

impl Detour {
    pub fn start(plane: &ControlPlane, user: &Path) -> Self {
        let port = free_port();
        let mut command = plane.command("kubectl");
        let _upstream = plane.spawn(command.env("KUBECONFIG", user).args(["proxy", "--port", &port.to_string()]));
        let proxy = Proxy::start(port);
        Self { kubeconfig: plane.write_file(&format!("{port}.kubeconfig"), &proxy.kubeconfig()), proxy, _upstream }
    }
}

impl Deref for Detour {
    type Target = Proxy;

    fn deref(&self) -> &Proxy {
        &self.proxy
    }
}

/// Comes before asserting that something did not happen. A slow machine can make that pass wrongly, but never fail.
pub fn let_stragglers_land() {
    sleep(Duration::from_secs(2));
}

pub fn metric(controller: &Controller, name: &str, labels: &[&str]) -> f64 {
    let (_, exposition) = wait_for("metrics", || controller.http_get("/metrics"));
    metrics::total(&exposition, name, labels)
}

#[track_caller]
pub fn wait_for_metric(controller: &Controller, name: &str, labels: &[&str], is_expected: impl Fn(f64) -> bool) {
    let read = || metric(controller, name, labels);
    let reached = poll(PATIENCE, || is_expected(read()).then_some(()));
    assert!(reached.is_some(), "{name}{labels:?} stayed at {}\n{}", read(), controller.process.last_words());
}

pub fn status_of(controller: &Controller, path: &str) -> u16 {
    wait_for(path, || controller.http_get(path)).0
}

/// The free CPU on the closest node.
pub fn free_cpu(status: &Value) -> &str {
    text(&status["nodes"][0]["blockers"][0]["free"])
}

//! What the controller's black-box tests share.

pub mod kubelet;
pub mod metrics;
pub mod proxy;
pub mod relay;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};
use testbed::objects::{merged, name, namespace, node, pod, reference, running_on, text};
use testbed::{ControlPlane, Controller, PATIENCE, Process, free_port, poll, wait_for};

use proxy::Proxy;

pub const BINARY: &str = env!("CARGO_BIN_EXE_podfit");

pub const POD_DIAGNOSES: &str = "schedulingdiagnoses";
pub const WORKLOAD_DIAGNOSES: &str = "workloaddiagnoses";

/// Declares tests, each of which plays its scenarios in turn on one [`Stage`].
macro_rules! scenarios {
    ($($test:ident: $($scenario:ident),+;)+) => {$(
        #[test]
        fn $test() {
            crate::support::Stage::play(&[], &[$((stringify!($scenario), $scenario)),+]);
        }
    )+};
}
pub(crate) use scenarios;

type Scenario = (&'static str, fn(&Stage));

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
    pub fn play(server_flags: &[&str], scenarios: &[Scenario]) {
        let chosen = std::env::var("PODFIT_TEST_SCENARIO").unwrap_or_default();
        let mut stage = None;
        for (name, scenario) in scenarios.iter().filter(|(name, _)| name.contains(&chosen)) {
            println!("{name}");
            let stage = stage.get_or_insert_with(|| {
                let plane = ControlPlane::start_with(server_flags);
                let account = plane.install_chart(&[]);
                // No kubelet would start its pod, and podfit would say so.
                plane.delete(&reference("apps/v1", "Deployment", "podfit-system", "podfit"));
                Self { account, node: node("worker", "4", "64Gi"), plane }
            });
            stage.reset();
            scenario(stage);
        }
    }

    fn reset(&self) {
        let kinds = [
            ("v1", "Pod"),
            ("v1", "Node"),
            ("v1", "PersistentVolumeClaim"),
            ("v1", "ResourceQuota"),
            ("apps/v1", "Deployment"),
            ("apps/v1", "ReplicaSet"),
            ("apps/v1", "StatefulSet"),
            ("apps/v1", "DaemonSet"),
            ("batch/v1", "Job"),
            ("podfit.dev/v1alpha1", "SchedulingDiagnosis"),
            ("podfit.dev/v1alpha1", "WorkloadDiagnosis"),
            ("podfit.dev/v1alpha1", "WorkloadRisk"),
            ("v1", "Event"),
        ];
        let objects = kinds.iter().flat_map(|(version, kind)| self.list(version, kind));
        objects.filter(|object| namespace(object) != "podfit-system").for_each(|object| self.delete(&object));
        self.delete(&reference("coordination.k8s.io/v1", "Lease", "podfit-system", "podfit"));
        self.delete(&reference("v1", "ConfigMap", "kube-system", "cluster-autoscaler-status"));
        self.create(&self.node);
        self.create(&running_on("worker", pod("default", "resident", "3", "1Gi")));
    }

    /// A pod that would fit on `worker` if that were empty, so its cause is `NodesFull`.
    pub fn waiting_pod(&self, name: &str) -> Value {
        self.waiting_pod_in("default", name)
    }

    pub fn waiting_pod_in(&self, namespace: &str, name: &str) -> Value {
        self.create(&unlike_pod(namespace, name))
    }

    /// Takes a little of the free CPU, which changes a waiting pod's numbers but not its cause.
    pub fn add_neighbour(&self, index: usize) {
        self.create(&running_on("worker", pod("default", &format!("neighbour-{index}"), "5m", "1Mi")));
    }

    /// A ready controller that diagnoses pods at once.
    pub fn controller(&self, flags: &[&str]) -> Controller {
        self.start_controller(BINARY, &at_once(flags))
    }

    /// The same, but not waited for.
    pub fn unready_controller(&self) -> Controller {
        self.spawn_controller(BINARY, &self.account, &at_once(&[]))
    }

    pub fn proxy(&self) -> Detour {
        Detour::start(self, &self.account)
    }

    /// As [`Self::controller`], with its requests led through a proxy.
    pub fn controller_behind(&self, detour: &Detour, flags: &[&str]) -> Controller {
        let mut controller = self.spawn_controller(BINARY, &detour.kubeconfig, &at_once(flags));
        controller.wait_until_ready();
        controller
    }

    pub fn diagnoses(&self) -> Vec<Value> {
        self.list("podfit.dev/v1alpha1", "SchedulingDiagnosis")
    }

    pub fn workload_diagnoses(&self) -> Vec<Value> {
        self.list("podfit.dev/v1alpha1", "WorkloadDiagnosis")
    }

    /// The diagnosis of the workload of this name, once `is_expected` holds of its status.
    #[track_caller]
    pub fn wait_for_workload(&self, name: &str, is_expected: impl Fn(&Value) -> bool) -> Value {
        let is_sought = |found: &Value| found["spec"]["workloadRef"]["name"] == name && is_expected(&found["status"]);
        let found = poll(PATIENCE, || self.workload_diagnoses().into_iter().find(is_sought));
        assert!(found.is_some(), "nothing as expected of {name} in {:#}", Value::from(self.workload_diagnoses()));
        found.unwrap_or_default()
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

    /// The events `WorkloadDiagnosed` on the objects of this name, oldest first.
    pub fn workload_events(&self, name: &str) -> Vec<Value> {
        let query = format!("fieldSelector=reason=WorkloadDiagnosed,involvedObject.name={name}");
        let events = self.list_where("v1", "Event", &query).into_iter();
        events.sorted_by_key(|event| text(&event["eventTime"]).to_owned()).collect()
    }

    /// Waits until exactly these pods and their workloads have a diagnosis, each of `NodesFull`, and each has one
    /// event: none is lost, orphaned or doubled.
    #[track_caller]
    pub fn assert_converges_on<'a>(&self, pods: impl IntoIterator<Item = &'a Value>) {
        let pods: Vec<_> = pods.into_iter().collect();
        let line =
            |object: &Value, uid: &Value, cause: &str| format!("{}/{} {uid} {cause}", namespace(object), name(object));
        let workload_line = |object: &Value, name: &str, cause: &str| format!("{}/{name} {cause}", namespace(object));
        let lines_of = |pod: &&Value| {
            [line(pod, &pod["metadata"]["uid"], "NodesFull"), workload_line(pod, workload_name(pod), "NodesFull")]
        };
        let expected: Vec<_> = pods.iter().flat_map(lines_of).sorted().dedup().collect();
        let written = |found: &Value| line(found, &found["spec"]["podRef"]["uid"], text(&found["status"]["cause"]));
        let of_workload = |found: &Value| {
            workload_line(found, text(&found["spec"]["workloadRef"]["name"]), text(&found["status"]["cause"]))
        };
        let actual = || {
            let (of_pods, of_workloads) = (self.diagnoses(), self.workload_diagnoses());
            of_pods.iter().map(written).chain(of_workloads.iter().map(of_workload)).sorted().collect::<Vec<_>>()
        };
        poll(PATIENCE, || (actual() == expected).then_some(()));
        self.wait_for_one_event_each(&pods);
        let_stragglers_land();
        assert_eq!(actual(), expected);
        self.wait_for_one_event_each(&pods);
    }

    #[track_caller]
    fn wait_for_one_event_each(&self, pods: &[&Value]) {
        for pod in pods {
            self.wait_for_events(pod, 1);
            let of_workload = || {
                let mut events = self.workload_events(workload_name(pod));
                events.retain(|event| namespace(event) == namespace(pod));
                Some(events).filter(|events| !events.is_empty())
            };
            let events = wait_for(&format!("an event on {}", workload_name(pod)), of_workload);
            assert!(events.iter().map(|event| &event["involvedObject"]["uid"]).all_unique(), "{events:#?}");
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
        self.patch(&cluster_role(), &json!({"rules": rules}));
    }

    /// The port of the API server.
    pub fn port(&self) -> u16 {
        self.url().rsplit(':').next().and_then(|port| port.parse().ok()).expect("a port")
    }

    /// Writes the service account's kubeconfig with these changes to its cluster and its user.
    pub fn account_with(&self, cluster: &Value, user: &Value) -> PathBuf {
        let mut config: Value = std::fs::read_to_string(&self.account).expect("a file").parse().expect("JSON");
        config["clusters"][0]["cluster"] = merged(config["clusters"][0]["cluster"].take(), cluster);
        config["users"][0]["user"] = merged(config["users"][0]["user"].take(), user);
        self.write_file(&format!("{:x}.kubeconfig", fastrand::u64(..)), &config.to_string())
    }
}

fn workload_name(pod: &Value) -> &str {
    pod["metadata"]["ownerReferences"][0]["name"].as_str().unwrap_or(name(pod))
}

/// The flags, and no wait or audit that they do not ask for. With no scheduler to refuse a pod, its workload waits for `--settle`.
pub fn at_once<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    let unset = ["--min-pending", "--settle", "--audit-interval"].into_iter().filter(|wait| !flags.contains(wait));
    unset.flat_map(|wait| [wait, "0s"]).chain(flags.iter().copied()).collect()
}

/// Its toleration makes it unlike any other, and so a workload of its own.
pub fn unlike_pod(namespace: &str, name: &str) -> Value {
    let key = format!("{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(name));
    merged(pod(namespace, name, "2", "1Gi"), &json!({"spec": {"tolerations": [{"key": key, "operator": "Exists"}]}}))
}

pub fn cluster_role() -> Value {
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
    sleep(Duration::from_millis(1200));
}

pub fn exported(controller: &Controller, name: &str, labels: &[&str]) -> Option<f64> {
    let (_, exposition) = wait_for("metrics", || controller.http_get("/metrics"));
    metrics::total(&exposition, name, labels)
}

#[track_caller]
pub fn metric(controller: &Controller, name: &str, labels: &[&str]) -> f64 {
    exported(controller, name, labels).unwrap_or_else(|| panic!("{name}{labels:?} is not exported"))
}

#[track_caller]
pub fn wait_for_metric(controller: &Controller, name: &str, labels: &[&str], is_expected: impl Fn(f64) -> bool) {
    let read = || exported(controller, name, labels);
    let reached = poll(PATIENCE, || read().filter(|value| is_expected(*value)));
    assert!(reached.is_some(), "{name}{labels:?} stayed at {:?}\n{}", read(), controller.process.last_words());
}

pub fn complaints(controller: &Controller) -> Vec<String> {
    let log = controller.process.log();
    log.lines().filter(|line| line.contains("WARN") || line.contains("ERROR")).map(str::to_owned).collect()
}

pub fn status_of(controller: &Controller, path: &str) -> u16 {
    wait_for(path, || controller.http_get(path)).0
}

/// The free CPU on the closest node.
pub fn free_cpu(status: &Value) -> &str {
    text(&status["nodes"][0]["blockers"][0]["free"])
}

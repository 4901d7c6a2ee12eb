//! One living cluster on a shared control plane, with a stand-in for its kubelets that also watches who is ready.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::ControlPlane;
use testbed::objects::{items, merged, name, scheduled_condition, text};

use super::generator::Generator;
use crate::{PODFIT, kubelet};

const TICK: Duration = Duration::from_millis(250);
/// Longer than the scheduler's backoff.
const QUIET: Duration = Duration::from_millis(1600);
const PATIENCE: Duration = Duration::from_secs(120);
/// A fault counts only if it outlasts this, since a quiet cluster may just be slow. A Job's backoff takes 10 s and more.
const LAST_CHANCE: Duration = Duration::from_secs(45);
/// The API group of each kind that a scene holds, with its plural.
const KINDS: [(&str, &str); 8] = [
    ("apis/apps/v1", "deployments"),
    ("apis/apps/v1", "replicasets"),
    ("apis/apps/v1", "statefulsets"),
    ("apis/apps/v1", "daemonsets"),
    ("apis/batch/v1", "jobs"),
    ("apis/policy/v1", "poddisruptionbudgets"),
    ("api/v1", "resourcequotas"),
    ("api/v1", "pods"),
];

/// By workload.
pub type Counts = BTreeMap<String, u64>;

pub struct Scene<'a> {
    pub name: String,
    pub dice: Rng,
    plane: &'a ControlPlane,
    pods: Vec<Value>,
    /// The pods that were starting or stopping at the last tick. Each takes one, so that a command must wait for it.
    in_motion: BTreeSet<(String, bool)>,
    ready_before: Counts,
    fewest_ready: Counts,
    /// How many ready pods each budget keeps.
    kept: Counts,
    before: String,
}

impl<'a> Scene<'a> {
    pub fn new(plane: &'a ControlPlane, name: String, seed: u64) -> Self {
        let (ready_before, fewest_ready, kept) = Default::default();
        Self {
            name,
            dice: Rng::with_seed(seed),
            plane,
            pods: Vec::new(),
            in_motion: BTreeSet::new(),
            ready_before,
            fewest_ready,
            kept,
            before: String::new(),
        }
    }

    pub fn build(&mut self, with_newcomers: bool) {
        let mut generator = Generator { scene: &self.name, dice: &mut self.dice };
        let nodes = generator.nodes();
        let cores =
            nodes.iter().filter_map(|node| text(&node["status"]["allocatable"]["cpu"]).parse::<u32>().ok()).sum();
        let residents = generator.residents(cores);
        let newcomers = if with_newcomers { generator.newcomers() } else { Vec::new() };
        for (stage, quiet) in [(nodes, Duration::ZERO), (residents, 2 * TICK), (newcomers, QUIET)] {
            stage.iter().for_each(|object| drop(self.plane.create(object)));
            self.settle(quiet);
        }
        let used = self
            .pods
            .iter()
            .map(|pod| millicores(text(&pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])))
            .sum();
        if let Some(quota) = (Generator { scene: &self.name, dice: &mut self.dice }).quota(used) {
            self.plane.create(&quota);
            self.settle(QUIET);
        }
        self.ready_before = self.ready();
        self.fewest_ready = self.ready();
        let budgets = self.list(KINDS[5]);
        self.kept = items(&budgets["items"])
            .iter()
            .map(|each| (name(each).into(), each["status"]["desiredHealthy"].as_u64().unwrap()))
            .collect();
        self.before = self.table();
    }

    /// What podfit says of this scene alone.
    pub fn podfit(&self, arguments: &[&str]) -> Value {
        let shared = [
            format!("/api/v1/nodes?labelSelector=scene={}", self.name),
            "/apis/scheduling.k8s.io/v1/priorityclasses".into(),
        ];
        let lists = KINDS
            .map(|kind| self.list(kind))
            .into_iter()
            .chain(shared.map(|path| self.plane.request("GET", &path, None)));
        let file = self
            .plane
            .write_file(&format!("{}.json", self.name), &lists.map(|list| list.to_string()).collect::<String>());
        let output = self.plane.run(PODFIT, &[arguments, &["-f", &file.to_string_lossy(), "-o", "json"]].concat());
        serde_json::from_str(&output).unwrap()
    }

    /// Makes the node steps and pastes the commands, in order.
    pub fn carry_out(&mut self, remedies: &[Value]) -> Result<(), String> {
        let mut machines = Vec::new();
        for remedy in remedies {
            let (nodes, others): (Vec<_>, Vec<_>) =
                items(&remedy["steps"]).iter().partition(|step| text(&step["op"]).ends_with("Node"));
            machines.extend(nodes);
            match remedy["command"].as_str() {
                Some(command) => {
                    self.change_machines(&std::mem::take(&mut machines));
                    self.paste(command)?;
                }
                None if others.is_empty() => {}
                None => return Err("it has no command".into()),
            }
        }
        self.change_machines(&machines);
        let nodes = self.plane.list_where("v1", "Node", &format!("labelSelector=scene={}", self.name));
        nodes
            .iter()
            .find(|node| node["spec"]["unschedulable"] == true)
            .map_or(Ok(()), |node| Err(format!("it leaves {} cordoned", name(node))))
    }

    pub fn paste(&mut self, command: &str) -> Result<(), String> {
        let log = self.plane.folder().join(format!("{}.log", self.name));
        let output = File::create(&log).unwrap();
        let mut shell = self
            .plane
            .command("sh")
            .args(["-c", command])
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        let deadline = Instant::now() + PATIENCE;
        while shell.try_wait().unwrap().is_none() && Instant::now() < deadline {
            self.tick();
        }
        shell.kill().unwrap();
        if shell.wait().unwrap().success() {
            Ok(())
        } else {
            Err(format!("the command fails or hangs: {}", fs::read_to_string(log).unwrap()))
        }
    }

    /// `places` is how many more ready pods each workload must have.
    pub fn check(&mut self, places: &Counts) -> Result<(), String> {
        self.settle(QUIET);
        let deadline = Instant::now() + LAST_CHANCE;
        while self.shortfall(places).is_some() && Instant::now() < deadline {
            self.settle(QUIET);
        }
        let is_breached =
            |(app, kept): &(&String, &u64)| count(&self.fewest_ready, app) < count(&self.ready_before, app).min(**kept);
        let breach = self
            .kept
            .iter()
            .find(is_breached)
            .map(|(app, kept)| format!("{app} dips below the {kept} that its budget keeps"));
        self.shortfall(places).or(breach).map_or(Ok(()), Err)
    }

    pub fn describe(&self) -> String {
        let saved = fs::read_to_string(self.plane.folder().join(format!("{}.json", self.name))).unwrap_or_default();
        let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.json", self.name));
        fs::write(&kept, saved).unwrap();
        format!("before ({}):\n{}\nafter:\n{}", kept.display(), self.before, self.table())
    }

    fn shortfall(&self, places: &Counts) -> Option<String> {
        let ready = self.ready();
        self.ready_before.keys().chain(places.keys()).find_map(|app| {
            let (has, wanted) = (count(&ready, app), count(&self.ready_before, app) + count(places, app));
            (has < wanted).then(|| format!("{app} has {has} ready pods, not {wanted}"))
        })
    }

    /// New nodes get their DaemonSet pods first, as real ones do, and then open.
    fn change_machines(&mut self, steps: &[&Value]) {
        let mut added = Vec::new();
        for step in steps {
            let node = self.plane.request("GET", &format!("/api/v1/nodes/{}", text(&step["target"]["name"])), None);
            let size = step.get("allocatable").map_or(json!({}), |size| json!({"allocatable": size, "capacity": size}));
            if step["op"] == "ResizeNode" {
                self.plane.patch_status(&node, &size);
                continue;
            }
            for _ in 0..step["count"].as_u64().unwrap_or(1) {
                let name = format!("{}-new-{:x}", self.name, self.dice.u32(..));
                let labels = merged(node["metadata"]["labels"].clone(), &json!({"kubernetes.io/hostname": name}));
                let (metadata, status) =
                    (json!({"name": name, "labels": labels}), merged(node["status"].clone(), &size));
                added.push(self.plane.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"unschedulable": true}, "status": status})));
            }
        }
        if !added.is_empty() {
            self.settle(4 * TICK);
        }
        added.iter().for_each(|node| drop(self.plane.patch(node, &json!({"spec": {"unschedulable": false}}))));
    }

    /// Until no pod has come, gone, been placed or become ready for `quiet`, and the controllers have caught up.
    fn settle(&mut self, quiet: Duration) {
        let (mut last, mut changed, deadline) = (String::new(), Instant::now(), Instant::now() + PATIENCE);
        loop {
            self.tick();
            let is_untried = |pod: &Value| pod["spec"]["nodeName"].is_null() && scheduled_condition(pod).is_none();
            if self.table() != last || !self.in_motion.is_empty() || self.pods.iter().any(is_untried) {
                (last, changed) = (self.table(), Instant::now());
            } else if changed.elapsed() >= quiet && self.is_observed() {
                return;
            }
            assert!(Instant::now() < deadline, "{} does not come to rest:\n{}", self.name, self.table());
        }
    }

    fn is_observed(&self) -> bool {
        let ready = self.ready();
        let is_current = |(plural, object): (&str, &Value)| match plural {
            "jobs" => object["status"]["startTime"].is_string(),
            "resourcequotas" => object["status"]["used"].is_object(),
            "poddisruptionbudgets" if object["status"]["currentHealthy"] != count(&ready, name(object)) => false,
            _ => object["status"]["observedGeneration"] == object["metadata"]["generation"],
        };
        KINDS[..7]
            .iter()
            .all(|kind| items(&self.list(*kind)["items"]).iter().all(|object| is_current((kind.1, object))))
    }

    fn tick(&mut self) {
        sleep(TICK);
        self.pods = self.plane.request("GET", &format!("/api/v1/namespaces/{}/pods", self.name), None)["items"]
            .take()
            .as_array()
            .cloned()
            .unwrap_or_default();
        self.pods.retain(|pod| pod["status"]["phase"] != "Failed" || is_terminating(pod));
        let ready = self.ready();
        self.fewest_ready.iter_mut().for_each(|(app, fewest)| *fewest = count(&ready, app).min(*fewest));
        let moving = self.pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string() && !is_ready(pod));
        let moving: Vec<_> =
            moving.map(|pod| (pod, (text(&pod["metadata"]["uid"]).to_owned(), is_terminating(pod)))).collect();
        moving
            .iter()
            .filter(|(_, motion)| self.in_motion.contains(motion))
            .for_each(|(pod, _)| kubelet::advance(self.plane, pod));
        self.in_motion = moving.into_iter().map(|(_, motion)| motion).collect();
    }

    fn ready(&self) -> Counts {
        let mut counts = Counts::new();
        self.pods
            .iter()
            .filter(|pod| is_ready(pod))
            .for_each(|pod| *counts.entry(text(&pod["metadata"]["labels"]["app"]).into()).or_default() += 1);
        counts
    }

    fn table(&self) -> String {
        let line = |pod: &Value| {
            let (spec, state) = (&pod["spec"], if is_ready(pod) { "" } else { " (not ready)" });
            format!(
                "  {} {} on {}{state}\n",
                name(pod),
                spec["containers"][0]["resources"]["requests"]["cpu"],
                spec["nodeName"]
            )
        };
        self.pods.iter().map(line).collect()
    }

    fn list(&self, (group, plural): (&str, &str)) -> Value {
        self.plane.request("GET", &format!("/{group}/namespaces/{}/{plural}", self.name), None)
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        let at_once = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        let own = KINDS.map(|(group, plural)| format!("/{group}/namespaces/{}/{plural}", self.name));
        for path in own.into_iter().chain([format!("/api/v1/nodes?labelSelector=scene={}", self.name)]) {
            self.plane.try_request("DELETE", &path, Some(&at_once)).ok();
        }
    }
}

fn count(counts: &Counts, app: &str) -> u64 {
    counts.get(app).copied().unwrap_or(0)
}

fn is_terminating(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running" && !is_terminating(pod)
}

fn millicores(quantity: &str) -> u64 {
    quantity.strip_suffix('m').map_or_else(|| quantity.parse::<u64>().unwrap() * 1000, |millis| millis.parse().unwrap())
}

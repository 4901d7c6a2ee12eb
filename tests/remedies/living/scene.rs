//! One living cluster on a shared control plane, with a stand-in for its kubelets that also watches who is ready.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::objects::{from_target, items, merged, name, new_namespace, reference, scheduled_condition, text};
use testbed::{ControlPlane, wait_for};

use super::generator::{Generator, HOST};
use crate::{PODFIT, kubelet};

pub const TICK: Duration = Duration::from_millis(250);
/// Longer than the scheduler's backoff.
pub const QUIET: Duration = Duration::from_millis(1600);
const PATIENCE: Duration = Duration::from_secs(120);
/// A fault counts only if it outlasts this, since a quiet cluster may just be slow. A Job's backoff takes 10 s and more.
pub const LAST_CHANCE: Duration = Duration::from_secs(45);

/// An API group and a plural.
type Kind = (&'static str, &'static str);
const DEPLOYMENTS: Kind = ("apis/apps/v1", "deployments");
const REPLICA_SETS: Kind = ("apis/apps/v1", "replicasets");
const STATEFUL_SETS: Kind = ("apis/apps/v1", "statefulsets");
const DAEMON_SETS: Kind = ("apis/apps/v1", "daemonsets");
const JOBS: Kind = ("apis/batch/v1", "jobs");
const BUDGETS: Kind = ("apis/policy/v1", "poddisruptionbudgets");
const QUOTAS: Kind = ("api/v1", "resourcequotas");
const PODS: Kind = ("api/v1", "pods");
/// A scene holds the kinds that a controller looks after, and the others.
const CONTROLLED: [Kind; 7] = [DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS, JOBS, BUDGETS, QUOTAS];
const OTHERS: [Kind; 3] = [("api/v1", "limitranges"), ("api/v1", "serviceaccounts"), PODS];

/// By workload.
pub type Counts = BTreeMap<String, u64>;

pub struct Scene<'a> {
    pub name: String,
    pub dice: Rng,
    pub plane: &'a ControlPlane,
    /// The nodes whose kubelet does nothing.
    pub silent: BTreeSet<String>,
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
        plane.create(&new_namespace(&name));
        plane.create(&reference("v1", "ServiceAccount", &name, "default"));
        Self {
            name,
            dice: Rng::with_seed(seed),
            plane,
            silent: BTreeSet::new(),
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
        self.take_stock();
    }

    /// Makes the present the state that later ones are compared with.
    pub fn take_stock(&mut self) {
        self.ready_before = self.ready();
        self.fewest_ready = self.ready();
        let budgets = self.list(BUDGETS);
        self.kept = items(&budgets["items"])
            .iter()
            .map(|each| (guarded_by(each).into(), each["status"]["desiredHealthy"].as_u64().unwrap()))
            .collect();
        self.before = self.table();
    }

    /// What podfit says of this scene alone.
    pub fn podfit(&self, arguments: &[&str]) -> Value {
        podfit(self.plane, &[arguments, &["-n", &self.name, "-f", &self.save().to_string_lossy()]].concat())
    }

    /// The pod in `default` shows podfit that the file is not just one namespace of a larger cluster.
    pub fn save(&self) -> PathBuf {
        let shared = [
            format!("/api/v1/nodes?labelSelector=scene={}", self.name),
            format!("/api/v1/namespaces/{}", self.name),
            "/api/v1/namespaces/default/pods".into(),
            "/apis/scheduling.k8s.io/v1/priorityclasses".into(),
        ];
        let lists = CONTROLLED
            .into_iter()
            .chain(OTHERS)
            .map(|kind| self.list(kind))
            .chain(shared.map(|path| self.plane.request("GET", &path, None)));
        self.plane.write_file(&format!("{}.json", self.name), &lists.map(|list| list.to_string()).collect::<String>())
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
        self.nodes()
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

    /// Whether it had several ready pods, and for a while none.
    pub fn was_all_down(&self, app: &str) -> bool {
        self.had(app) >= 2 && count(&self.fewest_ready, app) == 0
    }

    pub fn workloads(&self) -> impl Iterator<Item = &str> {
        self.ready_before.keys().map(String::as_str)
    }

    pub fn had(&self, app: &str) -> u64 {
        count(&self.ready_before, app)
    }

    pub fn has(&self, app: &str) -> u64 {
        count(&self.ready(), app)
    }

    /// Each Deployment and StatefulSet has just the pods that it wants, all ready and of its newest template.
    pub fn has_finished_rollouts(&self) -> bool {
        let is_done = |workload: &Value| {
            let (status, wanted) = (&workload["status"], &workload["spec"]["replicas"]);
            status["observedGeneration"] == workload["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|field| status[field] == *wanted)
                && *wanted == self.has(name(workload))
        };
        self.pods.iter().all(is_ready)
            && [DEPLOYMENTS, STATEFUL_SETS].iter().all(|kind| items(&self.list(*kind)["items"]).iter().all(is_done))
    }

    pub fn pods(&self) -> &[Value] {
        &self.pods
    }

    /// The oldest first.
    pub fn nodes(&self) -> Vec<Value> {
        let mut nodes = self.plane.list_where("v1", "Node", &format!("labelSelector=scene={}", self.name));
        nodes.sort_by_key(|node| text(&node["metadata"]["creationTimestamp"]).to_owned());
        nodes
    }

    /// Whether the goal is reached before the scene has stood still for `patience`. `goal` may act to get there.
    pub fn reaches(&mut self, patience: Duration, mut goal: impl FnMut(&Self) -> bool) -> bool {
        let (mut last, mut changed, mut has_retried) = (String::new(), Instant::now(), false);
        let deadline = Instant::now() + 2 * PATIENCE;
        loop {
            self.tick();
            if goal(self) {
                return true;
            }
            let placed: String = self.pods.iter().filter(|pod| is_placed(pod)).map(line).collect();
            if placed != last || !self.in_motion.is_empty() {
                (last, changed, has_retried) = (placed, Instant::now(), false);
            } else if changed.elapsed() >= QUIET && !has_retried {
                self.cut_backoffs_short();
                has_retried = true;
            } else if changed.elapsed() >= patience && !self.pods.iter().any(is_untried) && self.is_observed() {
                return false;
            } else {
                sleep(TICK);
            }
            assert!(Instant::now() < deadline, "{} does not come to rest:\n{}", self.name, self.table());
        }
    }

    /// A new node like this one joins. It gets its DaemonSet pods first, as a real one does, and then opens.
    pub fn join(&mut self, like: &Value) {
        let name = format!("{}-new-{:x}", self.name, self.dice.u32(..));
        let labels = merged(like["metadata"]["labels"].clone(), &json!({HOST: name}));
        let taints: Vec<_> = items(&like["spec"]["taints"]).iter().filter(|taint| !is_for_a_state(taint)).collect();
        let has_daemons = !items(&self.list(DAEMON_SETS)["items"]).is_empty();
        let node = self.plane.create(&json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {"unschedulable": has_daemons, "taints": taints}, "status": like["status"],
        }));
        if has_daemons {
            self.settle(4 * TICK);
            self.open(&node);
        }
    }

    /// Uncordons the node, and waits for the controller to take its taints off.
    pub fn open(&self, node: &Value) {
        self.plane.patch(node, &json!({"spec": {"unschedulable": false}}));
        wait_for("a node to open", || {
            self.plane.get(node).filter(|node| !items(&node["spec"]["taints"]).iter().any(is_for_a_state))
        });
    }

    pub fn describe(&self) -> String {
        let saved = fs::read_to_string(self.plane.folder().join(format!("{}.json", self.name))).unwrap_or_default();
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.json", self.name));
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

    /// One node at a time, in a drawn order. The waiting pods get to each before the next is there.
    fn change_machines(&mut self, steps: &[&Value]) {
        let for_each_node = steps.iter().flat_map(|step| vec![*step; step["count"].as_u64().unwrap_or(1) as usize]);
        let target_of = |step: &Value| self.plane.get(&from_target(&step["target"])).expect("a step names a node");
        let mut turns: Vec<_> = for_each_node.map(|step| (step, target_of(step))).collect();
        self.dice.shuffle(&mut turns);
        for (step, node) in turns {
            let size = step.get("allocatable").map_or(json!({}), |size| json!({"allocatable": size, "capacity": size}));
            if step["op"] == "ResizeNode" {
                self.plane.patch_status(&node, &size);
            } else {
                self.join(&merged(node, &json!({"status": size})));
            }
            self.settle(QUIET);
        }
    }

    /// Until no pod has come, gone, been placed or become ready for `quiet`, and the controllers have caught up.
    pub fn settle(&mut self, quiet: Duration) {
        let (mut last, mut changed, deadline) = (String::new(), Instant::now(), Instant::now() + PATIENCE);
        loop {
            self.tick();
            if self.table() != last || !self.in_motion.is_empty() || self.pods.iter().any(is_untried) {
                (last, changed) = (self.table(), Instant::now());
            } else if changed.elapsed() >= quiet && self.is_observed() {
                return;
            }
            assert!(Instant::now() < deadline, "{} does not come to rest:\n{}", self.name, self.table());
        }
    }

    /// The scheduler and the controllers can take minutes to try again, unless the pod is new or its owner changes.
    fn cut_backoffs_short(&self) {
        self.pods.iter().filter(|pod| !is_placed(pod)).for_each(|pod| self.plane.delete(pod));
        self.touch(&[REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS]);
    }

    /// Has their controllers look at them again.
    fn touch(&self, kinds: &[Kind]) {
        let touch = json!({"metadata": {"annotations": {"touched": fastrand::u32(..).to_string()}}});
        for &(group, plural) in kinds {
            for object in items(&self.list((group, plural))["items"]) {
                let path = format!("/{group}/namespaces/{}/{plural}/{}", self.name, name(object));
                self.plane.try_request("PATCH", &path, Some(&touch)).ok();
            }
        }
    }

    fn is_observed(&self) -> bool {
        let ready = self.ready();
        let is_current = |(plural, object): (&str, &Value)| match plural {
            "jobs" => object["status"]["startTime"].is_string(),
            "resourcequotas" => object["status"]["used"].is_object(),
            "poddisruptionbudgets" if object["status"]["currentHealthy"] != count(&ready, guarded_by(object)) => false,
            _ => object["status"]["observedGeneration"] == object["metadata"]["generation"],
        };
        let is_behind =
            |kind: &Kind| !items(&self.list(*kind)["items"]).iter().all(|object| is_current((kind.1, object)));
        let behind = CONTROLLED.into_iter().find(is_behind);
        // A change to a pod under two budgets updates only one of them.
        if behind == Some(BUDGETS) {
            self.touch(&[BUDGETS]);
        }
        behind.is_none()
    }

    fn tick(&mut self) {
        sleep(TICK);
        self.pods = self.list(PODS)["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        for pod in &mut self.pods {
            (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        }
        self.pods.retain(|pod| pod["status"]["phase"] != "Failed" || is_terminating(pod));
        let ready = self.ready();
        self.fewest_ready.iter_mut().for_each(|(app, fewest)| *fewest = count(&ready, app).min(*fewest));
        let moving =
            self.pods.iter().filter(|pod| is_placed(pod) && !is_ready(pod) && !self.silent.contains(node_of(pod)));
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
            .for_each(|pod| *counts.entry(app_of(pod).into()).or_default() += 1);
        counts
    }

    fn table(&self) -> String {
        self.pods.iter().map(line).collect()
    }

    fn list(&self, (group, plural): Kind) -> Value {
        self.plane.request("GET", &format!("/{group}/namespaces/{}/{plural}", self.name), None)
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        let at_once = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        let own = CONTROLLED
            .into_iter()
            .chain(OTHERS)
            .map(|(group, plural)| format!("/{group}/namespaces/{}/{plural}", self.name));
        let shared = ["/api/v1/nodes", "/apis/scheduling.k8s.io/v1/priorityclasses"];
        for path in own.chain(shared.map(|path| format!("{path}?labelSelector=scene={}", self.name))) {
            self.plane.try_request("DELETE", &path, Some(&at_once)).ok();
        }
    }
}

fn count(counts: &Counts, app: &str) -> u64 {
    counts.get(app).copied().unwrap_or(0)
}

/// podfit's answer as JSON.
pub fn podfit(plane: &ControlPlane, arguments: &[&str]) -> Value {
    let program = env::var("PODFIT_TEST_PROGRAM").unwrap_or(PODFIT.into());
    serde_json::from_str(&plane.run(program, &[arguments, &["-o", "json"]].concat())).unwrap()
}

pub fn app_of(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"]["app"])
}

pub fn node_of(pod: &Value) -> &str {
    text(&pod["spec"]["nodeName"])
}

pub fn is_terminating(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

pub fn is_ready(pod: &Value) -> bool {
    let says_so = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
    items(&pod["status"]["conditions"]).iter().any(says_so) && !is_terminating(pod)
}

fn is_placed(pod: &Value) -> bool {
    !node_of(pod).is_empty()
}

fn is_untried(pod: &Value) -> bool {
    !is_placed(pod) && scheduled_condition(pod).is_none()
}

fn line(pod: &Value) -> String {
    let (spec, state) = (&pod["spec"], if is_ready(pod) { "" } else { " (not ready)" });
    format!(
        "  {} {} on {}{state}\n",
        name(pod),
        spec["containers"][0]["resources"]["requests"]["cpu"],
        spec["nodeName"]
    )
}

fn guarded_by(budget: &Value) -> &str {
    text(&budget["spec"]["selector"]["matchLabels"]["app"])
}

/// The node lifecycle controller sets it, for a cordon or a condition.
fn is_for_a_state(taint: &Value) -> bool {
    text(&taint["key"]).starts_with("node.kubernetes.io/")
}

fn millicores(quantity: &str) -> u64 {
    quantity.strip_suffix('m').map_or_else(|| quantity.parse::<u64>().unwrap() * 1000, |millis| millis.parse().unwrap())
}

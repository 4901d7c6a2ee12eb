//! Faults that do no harm while the pods run, each with a sound twin that differs as little as it can.
//!
//! A fault only says which trial comes first. Whether the workload fails is seen in the cluster.

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::objects::{merged, new_namespace, node, pod_spec, reference, workload};
use testbed::wait_for;

use super::generator::{HOST, ZONE};
use super::scene::{LAST_CHANCE, Scene, TICK};
use super::trials::Check::{self, NodeLoss, Restart, Rollout, Upgrade, ZoneLoss};

/// The workload in which faults are planted.
pub const SUBJECT: &str = "app";
/// A label that is not in the pool's settings, so that a fresh node lacks it.
pub const SET_BY_HAND: &str = "licensed";

pub struct Fault {
    pub name: &'static str,
    pub check: Check,
    plant: fn(&mut Draft<'_>, bool),
}

pub const FAULTS: [Fault; 19] = [
    Fault { name: "pod-security", check: Restart, plant: pod_security },
    Fault { name: "priority-class", check: Restart, plant: priority_class },
    Fault { name: "service-account", check: Restart, plant: service_account },
    Fault { name: "limit-range", check: Restart, plant: limit_range },
    Fault { name: "lowered-quota", check: Restart, plant: lowered_quota },
    Fault { name: "new-taint", check: Restart, plant: new_taint },
    Fault { name: "removed-label", check: Restart, plant: removed_label },
    Fault { name: "bare-pod", check: Restart, plant: bare_pod },
    Fault { name: "surge-anti-affinity", check: Rollout, plant: surge_against_anti_affinity },
    Fault { name: "surge-host-port", check: Rollout, plant: surge_against_host_port },
    Fault { name: "surge-quota", check: Rollout, plant: surge_against_quota },
    Fault { name: "surge-room", check: Rollout, plant: surge_against_room },
    Fault { name: "strict-budget", check: Upgrade, plant: strict_budget },
    Fault { name: "two-budgets", check: Upgrade, plant: two_budgets },
    Fault { name: "label-by-hand", check: Upgrade, plant: label_by_hand },
    Fault { name: "on-one-node", check: NodeLoss, plant: on_one_node },
    Fault { name: "tied-to-node", check: NodeLoss, plant: tied_to_node },
    Fault { name: "in-one-zone", check: ZoneLoss, plant: in_one_zone },
    Fault { name: "tied-to-zone", check: ZoneLoss, plant: tied_to_zone },
];

/// A scene that is yet to be built: a tainted pool in zones of its own, and the subject.
struct Draft<'a> {
    scene: &'a str,
    dice: &'a mut Rng,
    nodes: Vec<Value>,
    zones: usize,
    kind: &'static str,
    replicas: usize,
    millicores: usize,
    /// Patches for the subject's pod spec, and for its own.
    pod: Value,
    spec: Value,
    /// What is there before the pods.
    objects: Vec<Value>,
    /// What happens once they run.
    drift: Vec<Drift>,
}

enum Drift {
    Create(Value),
    Patch(Value, Value),
    Delete(Value),
    Uncordon(Value),
}

impl Fault {
    /// Builds the scene with the fault, or else with its twin.
    pub fn plant(&self, scene: &mut Scene<'_>, is_faulty: bool) {
        let mut draft = Draft::new(&scene.name, &mut scene.dice);
        (self.plant)(&mut draft, is_faulty);
        let (workloads, replicas) = (draft.workloads(), draft.replicas as u64);
        let Draft { nodes, objects, drift, .. } = draft;

        let plane = scene.plane;
        for object in nodes.iter().chain(&objects).chain(&workloads) {
            wait_for("admission to see what was made", || plane.try_create(object).ok());
        }
        let runs = scene.reaches(LAST_CHANCE, |scene| scene.has(SUBJECT) == replicas && scene.has_finished_rollouts());
        assert!(runs, "{} does not start in {}", self.name, scene.name);
        for change in drift {
            match change {
                Drift::Create(object) => drop(plane.create(&object)),
                Drift::Patch(object, patch) => drop(plane.patch(&object, &patch)),
                Drift::Delete(object) => plane.delete(&object),
                Drift::Uncordon(node) => scene.open(&node),
            }
        }
        scene.settle(2 * TICK);
    }
}

fn pod_security(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    let faulty = [("enforce", "restricted")];
    let (mode, level) =
        draft.pick(if is_faulty { &faulty } else { &[("enforce", "baseline"), ("warn", "restricted")] });
    let labels = json!({format!("pod-security.kubernetes.io/{mode}"): level});
    draft.drift.push(Drift::Patch(new_namespace(draft.scene), json!({"metadata": {"labels": labels}})));
}

fn priority_class(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    let [used, unused] = ["used", "unused"].map(|name| {
        let class = reference("scheduling.k8s.io/v1", "PriorityClass", "", &format!("{}-{name}", draft.scene));
        merged(class, &json!({"metadata": {"labels": {"scene": draft.scene}}, "value": 100}))
    });
    draft.add_to_pod(&json!({"priorityClassName": used["metadata"]["name"]}));
    draft.objects.extend([used.clone(), unused.clone()]);
    draft.drift.push(Drift::Delete(if is_faulty { used } else { unused }));
}

fn service_account(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    let [used, unused] = ["used", "unused"].map(|name| reference("v1", "ServiceAccount", draft.scene, name));
    draft.add_to_pod(&json!({"serviceAccountName": "used"}));
    draft.objects.extend([used.clone(), unused.clone()]);
    draft.drift.push(Drift::Delete(if is_faulty { used } else { unused }));
}

fn limit_range(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    let (bound, past) = draft.pick(&[("max", -50), ("default", -50), ("min", 50)]);
    let cpu = draft.millicores as i64 + if is_faulty { past } else { 0 };
    let spec = json!({"limits": [{"type": "Container", bound: {"cpu": format!("{cpu}m")}}]});
    let range = merged(reference("v1", "LimitRange", draft.scene, "limits"), &json!({"spec": spec}));
    draft.drift.push(Drift::Create(range));
}

fn lowered_quota(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.spec = draft.pick(&[rolling(0, 1), json!({"strategy": {"type": "Recreate"}})]);
    draft.quota_for(draft.replicas - usize::from(is_faulty));
}

fn new_taint(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    let is_tolerated = !is_faulty && draft.dice.bool();
    if is_tolerated {
        draft.add_to_pod(&json!({"tolerations": [draft.own_taint(), {"key": "retiring", "operator": "Exists"}]}));
    }
    let effect = if is_faulty || is_tolerated { "NoSchedule" } else { "PreferNoSchedule" };
    let patch = json!({"spec": {"taints": [draft.own_taint(), {"key": "retiring", "effect": effect}]}});
    draft.drift.extend(draft.nodes.iter().map(|node| Drift::Patch(node.clone(), patch.clone())));
}

fn removed_label(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.vary();
    draft.add_to_pod(&json!({"nodeSelector": {"disk": "ssd"}}));
    let patch = json!({"metadata": {"labels": {if is_faulty { "disk" } else { "tier" }: null}}});
    draft.drift.extend(draft.nodes.iter().map(|node| Drift::Patch(node.clone(), patch.clone())));
}

fn bare_pod(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.replicas = 1;
    draft.kind = if is_faulty { "Pod" } else { draft.pick(&["Deployment", "StatefulSet"]) };
}

fn surge_against_anti_affinity(draft: &mut Draft<'_>, is_faulty: bool) {
    let (key, places) = draft.pick(&[(HOST, draft.nodes.len()), (ZONE, draft.zones)]);
    draft.add_to_pod(&anti_affinity(key));
    draft.surge_into(places, is_faulty);
}

fn surge_against_host_port(draft: &mut Draft<'_>, is_faulty: bool) {
    let mut containers = pod_spec(&format!("{}m", draft.millicores), "256Mi");
    containers["containers"][0]["ports"] = json!([{"containerPort": 8080, "hostPort": 8080}]);
    draft.add_to_pod(&containers);
    draft.surge_into(draft.nodes.len(), is_faulty);
}

fn surge_against_quota(draft: &mut Draft<'_>, is_faulty: bool) {
    let places = draft.dice.usize(2..4);
    draft.surge_into(places, is_faulty);
    draft.quota_for(places);
}

fn surge_against_room(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.millicores = draft.dice.usize(21..36) * 100;
    draft.surge_into(draft.nodes.len(), is_faulty);
}

fn strict_budget(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.kind = draft.pick(&["Deployment", "StatefulSet"]);
    let (all, spare) = (draft.replicas, usize::from(!is_faulty));
    let terms = draft.pick(&[
        json!({"maxUnavailable": spare}),
        json!({"maxUnavailable": format!("{}%", 10 * spare)}),
        json!({"minAvailable": all - spare}),
        json!({"minAvailable": format!("{}%", if is_faulty { 90 } else { 100 * (all - 1) / all })}),
    ]);
    draft.budget("first", SUBJECT, terms);
}

fn two_budgets(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.budget("first", SUBJECT, json!({"maxUnavailable": 1}));
    draft.budget("second", if is_faulty { SUBJECT } else { "retired" }, json!({"maxUnavailable": 1}));
}

fn label_by_hand(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.replicas = 1;
    let number = draft.dice.usize(..draft.nodes.len());
    draft.nodes[number]["metadata"]["labels"][SET_BY_HAND] = json!("yes");
    draft.add_to_pod(&node_affinity(SET_BY_HAND, &["yes".into()], is_faulty));
}

fn on_one_node(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.start_on(if is_faulty { &[0] } else { &[0, 1] });
}

fn tied_to_node(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.replicas = 1;
    draft.add_to_pod(&node_affinity(HOST, &[format!("{}-0", draft.scene)], is_faulty));
}

fn in_one_zone(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.start_on(&[0, if is_faulty { draft.zones } else { 1 }]);
}

fn tied_to_zone(draft: &mut Draft<'_>, is_faulty: bool) {
    draft.replicas = 1;
    let zones: Vec<_> = (0..if is_faulty { 1 } else { 2 }).map(|number| zone(draft.scene, number)).collect();
    draft.add_to_pod(&node_affinity(ZONE, &zones, true));
}

impl<'a> Draft<'a> {
    fn new(scene: &'a str, dice: &'a mut Rng) -> Self {
        let count = dice.usize(3..5);
        let (zones, replicas, millicores) = (dice.usize(2..count), dice.usize(1..4), dice.usize(2..11) * 100);
        let (nodes, objects, drift) = Default::default();
        let (kind, pod, spec) = ("Deployment", json!({}), json!({}));
        let mut draft = Self { scene, dice, nodes, zones, kind, replicas, millicores, pod, spec, objects, drift };
        for number in 0..count {
            let zone = zone(scene, number % zones);
            let labels = json!({"scene": scene, "nodepool": scene, "disk": "ssd", "tier": "web", ZONE: zone});
            let own = json!({"metadata": {"labels": labels}, "spec": {"taints": [draft.own_taint()]}});
            draft.nodes.push(merged(node(&format!("{scene}-{number}"), "4", "16Gi"), &own));
        }
        draft
    }

    /// Draws what the fault does not turn on: the kind, a rule of placement and a budget.
    fn vary(&mut self) {
        self.kind = self.pick(&["Deployment", "Deployment", "StatefulSet"]);
        let spread = json!({
            "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": SUBJECT}},
        });
        self.pod = self.pick(&[json!({}), anti_affinity(HOST), json!({"topologySpreadConstraints": [spread]})]);
        if self.dice.bool() {
            self.budget("first", SUBJECT, json!({"maxUnavailable": 1}));
        }
    }

    /// The faulty one fills all the places, and must surge. Its twin leaves one free, or lets an old pod stop first.
    fn surge_into(&mut self, places: usize, is_faulty: bool) {
        let sound = [(places - 1, rolling(1, 0)), (places, rolling(0, 1)), (places, rolling(1, 1))];
        // Of up to three replicas, the default of 25% lets none be unavailable.
        let faulty = [(places, if places <= 3 { json!({}) } else { rolling(1, 0) })];
        (self.replicas, self.spec) = self.pick(if is_faulty { &faulty } else { &sound });
    }

    /// Two replicas start while the other nodes are cordoned.
    fn start_on(&mut self, open: &[usize]) {
        (self.kind, self.replicas) = (self.pick(&["Deployment", "StatefulSet"]), 2);
        if open.len() > 1 {
            self.millicores = 2100;
        }
        for (_, node) in self.nodes.iter_mut().enumerate().filter(|(number, _)| !open.contains(number)) {
            node["spec"]["unschedulable"] = json!(true);
            self.drift.push(Drift::Uncordon(node.clone()));
        }
    }

    /// A quota, made later, with room for that many of the subject's pods. Its neighbours are not in its scope.
    fn quota_for(&mut self, pods: usize) {
        self.add_to_pod(&json!({"priorityClassName": "routine"}));
        let hard = self.pick(&[json!({"pods": pods}), json!({"requests.cpu": format!("{}m", pods * self.millicores)})]);
        let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": ["routine"]});
        let spec = json!({"hard": hard, "scopeSelector": {"matchExpressions": [scope]}});
        let quota = merged(reference("v1", "ResourceQuota", self.scene, "team"), &json!({"spec": spec}));
        self.drift.push(Drift::Create(quota));
    }

    fn budget(&mut self, name: &str, app: &str, terms: Value) {
        let spec = merged(terms, &json!({"selector": {"matchLabels": {"app": app}}}));
        let budget = reference("policy/v1", "PodDisruptionBudget", self.scene, name);
        self.objects.push(merged(budget, &json!({"spec": spec})));
    }

    /// The subject, and sometimes a small neighbour.
    fn workloads(&mut self) -> Vec<Value> {
        let in_pool = json!({"nodeSelector": {"scene": self.scene}, "tolerations": [self.own_taint()], "terminationGracePeriodSeconds": 1});
        let spec_of = |millicores: usize| merged(pod_spec(&format!("{millicores}m"), "256Mi"), &in_pool);
        let spec = merged(spec_of(self.millicores), &self.pod);
        let subject = if self.kind == "Pod" {
            let own = json!({"metadata": {"labels": {"app": SUBJECT}}, "spec": spec});
            merged(reference("v1", "Pod", self.scene, SUBJECT), &own)
        } else {
            let own = merged(self.spec.clone(), &json!({"replicas": self.replicas}));
            merged(workload(self.kind, self.scene, SUBJECT, &spec), &json!({"spec": own}))
        };
        let kind = self.pick(&[None, None, None, Some("Deployment"), Some("DaemonSet")]);
        let neighbour = kind.map(|kind| workload(kind, self.scene, "neighbour", &spec_of(200)));
        [subject].into_iter().chain(neighbour).collect()
    }

    /// Also the toleration for it.
    fn own_taint(&self) -> Value {
        json!({"key": "scene", "value": self.scene, "effect": "NoSchedule"})
    }

    fn add_to_pod(&mut self, patch: &Value) {
        self.pod = merged(self.pod.take(), patch);
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.dice.usize(..options.len())].clone()
    }
}

fn zone(scene: &str, number: usize) -> String {
    format!("{scene}-zone-{number}")
}

fn rolling(surge: u32, unavailable: u32) -> Value {
    json!({"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}})
}

fn anti_affinity(key: &str) -> Value {
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": SUBJECT}}});
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

fn node_affinity(key: &str, values: &[String], is_required: bool) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": values}]});
    let affinity = match is_required {
        true => json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}),
        false => json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}),
    };
    json!({"affinity": {"nodeAffinity": affinity}})
}

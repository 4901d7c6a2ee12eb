//! The cluster that the benchmarks use, as objects. No two nodes hold the same mix of pods.

use serde_json::{Value, json};
use testbed::objects::{self, merged, name, namespace, new_namespace, owned_by, reference};

pub const PODS_PER_NODE: usize = 30;
pub const PENDING_NAMESPACE: &str = "pending";
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const REPLICAS: usize = 60;
const WORKLOADS_PER_NAMESPACE: usize = 50;

pub struct Fleet {
    /// Each placed pod's node.
    slots: Vec<usize>,
}

impl Fleet {
    pub fn new(nodes: usize) -> Self {
        Self { slots: shuffled_slots(nodes) }
    }

    pub fn workloads(&self) -> usize {
        self.slots.len().div_ceil(REPLICAS)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = Value> {
        (0..self.workloads()).step_by(WORKLOADS_PER_NAMESPACE).map(|workload| new_namespace(&team(workload)))
    }

    /// The pods of one workload, after `store` has given its Deployment and ReplicaSet their UIDs.
    pub fn pods(&self, workload: usize, store: impl FnMut(Value) -> Value) -> Vec<Value> {
        let app = format!("app-{workload}");
        let replica_set = deploy(&team(workload), &app, REPLICAS, &application(workload, &app), store);
        let place = |(index, node): (usize, &usize)| {
            merged(replica(&replica_set, index), &json!({"spec": {"nodeName": node_name(*node)}}))
        };
        self.slots.iter().skip(workload * REPLICAS).take(REPLICAS).enumerate().map(place).collect()
    }
}

/// A pod that fits nowhere.
#[derive(Clone, Copy)]
pub enum Kind {
    /// Would fit on an empty node, so that podfit must look for pods to shrink or move.
    Short,
    /// The same, with anti-affinity to a placed workload and a spread over zones.
    Constrained,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Short, Self::Constrained];

    pub fn description(self) -> &'static str {
        match self {
            Self::Short => "short of resources",
            Self::Constrained => "with anti-affinity and spread",
        }
    }

    /// Every `shape` has its own requests, so that no analysis can be shared between two.
    pub fn pod(self, shape: usize) -> Value {
        let name = format!("shape-{}-{shape}", self as usize);
        let mut spec = application_spec(&name, &format!("{}m", 12_000 + shape), &format!("{}Mi", 1024 + shape));
        if let Self::Constrained = self {
            spec["affinity"] = anti_affinity(&format!("app-{}", 1 + shape % 4));
            spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaces"] =
                json!(["team-0"]);
            spec["topologySpreadConstraints"] = json!([{
                "maxSkew": 1, "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": {"app": name}},
            }]);
        }
        let mut pod = reference("v1", "Pod", PENDING_NAMESPACE, &name);
        pod["metadata"]["labels"] = json!({"app": name});
        pod["spec"] = spec;
        pod
    }
}

pub fn node_name(index: usize) -> String {
    format!("node-{index:05}")
}

fn team(workload: usize) -> String {
    format!("team-{}", workload / WORKLOADS_PER_NAMESPACE)
}

/// Stores a Deployment and its ReplicaSet, and returns the latter.
pub fn deploy(
    namespace: &str,
    name: &str,
    replicas: usize,
    pod_spec: &Value,
    mut store: impl FnMut(Value) -> Value,
) -> Value {
    let sized =
        |kind| merged(objects::workload(kind, namespace, name, pod_spec), &json!({"spec": {"replicas": replicas}}));
    let hash = json!({"pod-template-hash": "5d8f7c9b6"});
    let revision = json!({
        "metadata": {"name": format!("{name}-5d8f7c9b6")},
        "spec": {"selector": {"matchLabels": hash}, "template": {"metadata": {"labels": hash}}},
    });
    let deployment = store(sized("Deployment"));
    store(owned_by(&deployment, merged(sized("ReplicaSet"), &revision)))
}

pub fn replica(replica_set: &Value, index: usize) -> Value {
    let pod = objects::reference("v1", "Pod", namespace(replica_set), &format!("{}-{index:05}", name(replica_set)));
    owned_by(replica_set, merged(pod, &replica_set["spec"]["template"]))
}

pub fn anti_affinity(app: &str) -> Value {
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

/// A container with ten variables and a probe.
fn application_spec(app: &str, cpu: &str, memory: &str) -> Value {
    let variable = |index| json!({"name": format!("SETTING_{index}"), "value": format!("value-{index}-of-{app}")});
    let mut spec = objects::pod_spec(cpu, memory);
    spec["containers"][0]["env"] = (0..10).map(variable).collect();
    spec["containers"][0]["readinessProbe"] = json!({"httpGet": {"path": "/ready", "port": 8080}});
    spec
}

fn application(workload: usize, app: &str) -> Value {
    let (cpu, memory) = (100 + workload * 37 % 500, 256 + workload * 101 % 1792);
    let mut spec = application_spec(app, &format!("{cpu}m"), &format!("{memory}Mi"));
    if workload.is_multiple_of(20) {
        spec["affinity"] = anti_affinity(app);
    }
    spec
}

pub fn node(index: usize) -> Value {
    let labels = json!({
        ZONE_LABEL: format!("zone-{}", index % 3),
        "topology.kubernetes.io/region": "region-1",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": "standard-16",
        "cloud.google.com/gke-nodepool": format!("pool-{}", index % 10),
    });
    merged(objects::node(&node_name(index), "16", "64Gi"), &json!({"metadata": {"labels": labels}}))
}

/// Each pod's node: every node once in each round, in an order that is random but the same in every run.
fn shuffled_slots(nodes: usize) -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut slots: Vec<_> = (0..nodes * PODS_PER_NODE).map(|slot| slot % nodes).collect();
    slots.chunks_mut(nodes).for_each(|round| random.shuffle(round));
    slots
}

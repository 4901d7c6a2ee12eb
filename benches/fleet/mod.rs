//! The cluster that the benchmarks use, as objects. No two nodes hold the same mix of pods.
//!
//! Each node runs two DaemonSets. One in ten of the other workloads is a StatefulSet, with a claim for each pod.

pub mod running;

use serde_json::{Value, json};
use testbed::objects::{self, merged, name, namespace, new_namespace, owned_by, reference};

pub const PODS_PER_NODE: usize = 30;
pub const PENDING_NAMESPACE: &str = "pending";
const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const DAEMONS: [&str; 2] = ["network-agent", "log-agent"];
const REPLICAS: usize = 60;
const WORKLOADS_PER_NAMESPACE: usize = 50;

pub struct Fleet {
    pub nodes: usize,
    pub workloads_per_namespace: usize,
    /// The node of each pod but the DaemonSets'.
    slots: Vec<usize>,
}

impl Fleet {
    pub fn new(nodes: usize) -> Self {
        Self { nodes, workloads_per_namespace: WORKLOADS_PER_NAMESPACE, slots: shuffled_slots(nodes) }
    }

    pub fn workloads(&self) -> usize {
        self.slots.len().div_ceil(REPLICAS) + DAEMONS.len()
    }

    pub fn namespaces(&self) -> impl Iterator<Item = Value> {
        (0..self.workloads()).step_by(self.workloads_per_namespace).map(|workload| new_namespace(&self.team(workload)))
    }

    fn team(&self, workload: usize) -> String {
        format!("team-{}", workload / self.workloads_per_namespace)
    }

    /// The running pods of one workload, after `store` has been given its owners, claims and volumes. It returns each
    /// with a UID.
    pub fn pods(&self, workload: usize, mut store: impl FnMut(Value) -> Value) -> Vec<Value> {
        let (team, app) = (self.team(workload), format!("app-{workload}"));
        let Some(nodes) = self.slots.chunks(REPLICAS).nth(workload) else {
            return self.daemons(&team, DAEMONS[self.workloads() - 1 - workload], store);
        };
        let spec = application(workload, &app);
        if workload % 10 == 9 {
            return stateful_pods(&team, &app, &spec, nodes, store);
        }
        let replica_set = deploy(&team, &app, nodes.len(), &spec, |owner| store(running::workload(owner, nodes.len())));
        let place = |(index, node): (usize, &usize)| running::pod_on(&node_name(*node), replica(&replica_set, index));
        nodes.iter().enumerate().map(place).collect()
    }

    fn daemons(&self, namespace: &str, app: &str, mut store: impl FnMut(Value) -> Value) -> Vec<Value> {
        let spec = merged(application_spec(app, "100m", "128Mi"), &json!({"tolerations": [{"operator": "Exists"}]}));
        let set = store(running::workload(objects::workload("DaemonSet", namespace, app, &spec), self.nodes));
        let place = |index| {
            let term =
                json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node_name(index)]}]});
            let pinned = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
            running::pod_on(&node_name(index), merged(replica(&set, index), &json!({"spec": {"affinity": pinned}})))
        };
        (0..self.nodes).map(place).collect()
    }
}

fn stateful_pods(
    namespace: &str,
    app: &str,
    spec: &Value,
    nodes: &[usize],
    mut store: impl FnMut(Value) -> Value,
) -> Vec<Value> {
    let (modes, size) = (json!(["ReadWriteOnce"]), json!({"storage": "10Gi"}));
    let template =
        json!({"metadata": {"name": "data"}, "spec": {"accessModes": modes, "resources": {"requests": size}}});
    let own = json!({"spec": {"replicas": nodes.len(), "volumeClaimTemplates": [template]}});
    let set =
        store(running::workload(merged(objects::workload("StatefulSet", namespace, app, spec), &own), nodes.len()));
    let place = |(index, node): (usize, &usize)| {
        let (name, claim, volume) =
            (format!("{app}-{index}"), format!("data-{app}-{index}"), format!("disk-{app}-{index}"));
        let in_zone = json!({"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone(*node)]}]});
        store(json!({
            "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": volume}, "status": {"phase": "Bound"},
            "spec": {
                "accessModes": modes, "capacity": size, "claimRef": {"namespace": namespace, "name": claim},
                "csi": {"driver": "disk.csi.example", "volumeHandle": volume},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
            },
        }));
        store(json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Bound", "capacity": size},
            "metadata": {"namespace": namespace, "name": claim, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": merged(template["spec"].clone(), &json!({"volumeName": volume})),
        }));
        let labels =
            json!({"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": index.to_string()});
        let own = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"hostname": name, "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]},
        });
        running::pod_on(&node_name(*node), merged(replica(&set, index), &own))
    };
    nodes.iter().enumerate().map(place).collect()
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

fn zone(node: usize) -> String {
    format!("zone-{}", node % 3)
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
        ZONE_LABEL: zone(index),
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
    let mut slots: Vec<_> = (0..nodes * (PODS_PER_NODE - DAEMONS.len())).map(|slot| slot % nodes).collect();
    slots.chunks_mut(nodes).for_each(|round| random.shuffle(round));
    slots
}

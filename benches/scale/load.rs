//! Fills a cluster with nodes, workloads and placed pods. No two nodes hold the same mix.

use serde_json::{Value, json};
use testbed::objects::{self, merged, name, namespace, new_namespace, owned_by};

use crate::client::in_parallel;
use crate::cluster::Cluster;
use crate::report::progress;

pub const PODS_PER_NODE: usize = 30;
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const REPLICAS: usize = 60;
const WORKLOADS_PER_NAMESPACE: usize = 50;

pub fn node_name(index: usize) -> String {
    format!("node-{index:05}")
}

pub fn fill(cluster: &Cluster) {
    let Cluster { api, nodes, .. } = cluster;
    let pods = nodes * PODS_PER_NODE;
    let workloads = pods.div_ceil(REPLICAS);
    progress(&format!("loading {nodes} nodes, {workloads} workloads and {pods} pods"));
    in_parallel(*nodes, |index| api.write("POST", "/api/v1/nodes", &node(index)));
    in_parallel(workloads.div_ceil(WORKLOADS_PER_NAMESPACE), |index| {
        api.write("POST", "/api/v1/namespaces", &new_namespace(&format!("team-{index}")));
    });
    let slots = shuffled_slots(*nodes);
    in_parallel(workloads, |workload| {
        let team = format!("team-{}", workload / WORKLOADS_PER_NAMESPACE);
        let app = format!("app-{workload}");
        let replica_set = create_workload(cluster, &team, &app, REPLICAS, &application(workload, &app));
        for (index, &node) in slots.iter().skip(workload * REPLICAS).take(REPLICAS).enumerate() {
            let pod = merged(replica(&replica_set, index), &json!({"spec": {"nodeName": node_name(node)}}));
            api.write("POST", &format!("/api/v1/namespaces/{team}/pods"), &pod);
        }
        if workload % 250 == 249 {
            progress(&format!("{} pods", (workload + 1) * REPLICAS));
        }
    });
}

/// Creates a Deployment and its ReplicaSet, and returns the latter.
pub fn create_workload(cluster: &Cluster, namespace: &str, name: &str, replicas: usize, pod_spec: &Value) -> Value {
    let create = |plural, object| {
        let object = merged(object, &json!({"spec": {"replicas": replicas}}));
        cluster.api.json("POST", &format!("/apis/apps/v1/namespaces/{namespace}/{plural}"), &object)
    };
    let deployment = create("deployments", objects::workload("Deployment", namespace, name, pod_spec));
    let hash = json!({"pod-template-hash": "5d8f7c9b6"});
    let revision = json!({
        "metadata": {"name": format!("{name}-5d8f7c9b6")},
        "spec": {"selector": {"matchLabels": hash}, "template": {"metadata": {"labels": hash}}},
    });
    let replica_set = merged(objects::workload("ReplicaSet", namespace, name, pod_spec), &revision);
    create("replicasets", owned_by(&deployment, replica_set))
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
pub fn application_spec(app: &str, cpu: &str, memory: &str) -> Value {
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

fn node(index: usize) -> Value {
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

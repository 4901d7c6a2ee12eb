//! Fills a cluster with nodes, workloads and placed pods.

use serde_json::Value;
use testbed::objects::{namespace, text};

use crate::client::in_parallel;
use crate::cluster::Cluster;
use crate::fleet::{self, Fleet, PODS_PER_NODE};
use crate::report::progress;

pub fn fill(cluster: &Cluster) {
    let Cluster { api, nodes, .. } = cluster;
    let fleet = Fleet::new(*nodes);
    let workloads = fleet.workloads();
    progress(&format!("loading {nodes} nodes, {workloads} workloads and {} pods", nodes * PODS_PER_NODE));
    in_parallel(*nodes, |index| api.write("POST", "/api/v1/nodes", &fleet::node(index)));
    fleet.namespaces().for_each(|namespace| api.write("POST", "/api/v1/namespaces", &namespace));
    in_parallel(workloads, |workload| {
        for pod in fleet.pods(workload, |object| create_workload(cluster, &object)) {
            api.write("POST", &format!("/api/v1/namespaces/{}/pods", namespace(&pod)), &pod);
        }
        if workload % 250 == 249 {
            progress(&format!("{} of {workloads} workloads", workload + 1));
        }
    });
}

/// Creates a Deployment or a ReplicaSet.
pub fn create_workload(cluster: &Cluster, object: &Value) -> Value {
    let plural = format!("{}s", text(&object["kind"]).to_lowercase());
    cluster.api.json("POST", &format!("/apis/apps/v1/namespaces/{}/{plural}", namespace(object)), object)
}

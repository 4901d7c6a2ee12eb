//! What goes wrong in the demo's cluster. Each team has a namespace, and nodes that a taint keeps for it.

use serde_json::{Value, json};
use testbed::Incident;
use testbed::objects::{merged, name, new_namespace, node, owned_by, pod, pod_spec, reference, running_on, workload};

const ZONE: &str = "topology.kubernetes.io/zone";

/// Zone b has gone silent. Two workloads cannot place their replacements, and a StatefulSet's pod is stuck there.
pub fn zone_outage(team: &str) -> Incident {
    let machine = |name: &str, zone: &str| {
        merged(
            node(name, "4", "16Gi"),
            &json!({"metadata": {"labels": {ZONE: zone, "eks.amazonaws.com/nodegroup": team}}}),
        )
    };
    let silent = json!({
        "spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "{now}"}]},
    });
    let mut objects = vec![machine("pay-a1", "zone-a")];
    objects.extend(["pay-b1", "pay-b2"].map(|name| merged(machine(name, "zone-b"), &silent)));
    let mut pending = Vec::new();
    for (app, cpu, running, waiting) in [("api", "1", 2, 3), ("ledger", "1500m", 1, 1)] {
        let (owners, mut pods) = replicas(team, app, cpu, running + waiting);
        pending.extend(pods.split_off(running));
        objects.extend(owners.into_iter().chain(pods.into_iter().map(|pod| running_on("pay-a1", pod))));
    }
    let database =
        merged(workload("StatefulSet", team, "db", &pod_spec("100m", "1Gi")), &json!({"spec": {"replicas": 1}}));
    let evicted = json!({
        "metadata": {"labels": {"app": "db"}, "deletionTimestamp": "{now}"},
        "status": {"conditions": [{"type": "Ready", "status": "False"}]},
    });
    let stuck = merged(running_on("pay-b1", owned_by(&database, pod(team, "db-0", "100m", "1Gi"))), &evicted);
    objects.extend([database, stuck]);
    side_by_side(Incident { name: "zone-outage".into(), data: json!({"objects": objects, "pending": pending}) }, team)
}

/// Two of four replicas run, and the quota has no room for a third.
pub fn full_quota(team: &str) -> Vec<Value> {
    let (owners, pods) = replicas(team, "indexer", "400m", 4);
    let running = pods.into_iter().take(2).map(|pod| running_on("catalog-1", pod));
    let hard = json!({"requests.cpu": "1"});
    let quota = json!({"spec": {"hard": hard}, "status": {"hard": hard, "used": {"requests.cpu": "800m"}}});
    let mut objects = vec![node("catalog-1", "4", "16Gi")];
    objects.extend(owners.into_iter().chain(running));
    objects.push(merged(reference("v1", "ResourceQuota", team, "compute"), &quota));
    let incident = Incident { name: "full-quota".into(), data: json!({"objects": objects}) };
    side_by_side(incident, team).part("objects").to_vec()
}

/// All is well today. But checkout's next rollout finds no third node, and billing's budget lets no drain finish.
pub fn latent_faults(team: &str) -> Vec<Value> {
    let machine = |name: &str| {
        let labels = json!({"kubernetes.io/hostname": name, "eks.amazonaws.com/nodegroup": team});
        merged(node(name, "4", "16Gi"), &json!({"metadata": {"labels": labels}}))
    };
    let nodes = ["orders-1", "orders-2"];
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "checkout"}}});
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let mut objects = Vec::from(nodes.map(machine));
    for (app, count, rules) in [("checkout", 2, apart), ("billing", 1, json!({}))] {
        let (owners, pods) = replicas(team, app, "500m", count);
        objects.extend(owners.map(|owner| merged(owner, &json!({"spec": {"template": {"spec": rules}}}))));
        objects.extend(
            pods.into_iter().zip(nodes).map(|(pod, node)| running_on(node, merged(pod, &json!({"spec": rules})))),
        );
    }
    let budget = json!({
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "billing"}}},
        "status": {"disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
    });
    objects.push(merged(reference("policy/v1", "PodDisruptionBudget", team, "billing"), &budget));
    let incident = Incident { name: "latent-faults".into(), data: json!({"objects": objects}) };
    side_by_side(incident, team).part("objects").to_vec()
}

/// A Deployment with its ReplicaSet, and the pods that those want.
fn replicas(team: &str, app: &str, cpu: &str, count: usize) -> ([Value; 2], Vec<Value>) {
    let deployment =
        merged(workload("Deployment", team, app, &pod_spec(cpu, "256Mi")), &json!({"spec": {"replicas": count}}));
    let set = owned_by(
        &deployment,
        merged(deployment.clone(), &json!({"kind": "ReplicaSet", "metadata": {"name": format!("{app}-7d4b9")}})),
    );
    let labelled = json!({"metadata": {"labels": {"app": app}}});
    let pods = (0..count)
        .map(|index| owned_by(&set, merged(pod(team, &format!("{}-{index}", name(&set)), cpu, "256Mi"), &labelled)))
        .collect();
    ([deployment, set], pods)
}

/// The incident in its team's namespace, on nodes that a taint keeps for that team.
pub fn side_by_side(mut incident: Incident, team: &str) -> Incident {
    let text = incident.data.to_string().replace(r#""namespace":"default""#, &format!(r#""namespace":"{team}""#));
    incident.data = serde_json::from_str(&text).expect("a namespace keeps JSON valid");
    list_at(&mut incident.data["objects"]).insert(0, new_namespace(team));
    match team {
        // A cluster has one autoscaler, and here it is the shop's. These nodes have their taints already.
        "analytics" => {
            incident.data["afterwards"].take();
            return incident;
        }
        "lab" => list_at(&mut incident.data["pending"]).push(pod(team, "worker", "500m", "64Mi")),
        _ => {}
    }
    let reservation = json!({"key": "team", "value": team, "effect": "NoSchedule"});
    for part in ["objects", "pending"] {
        for object in list_at(&mut incident.data[part]) {
            let list = match object["kind"].as_str() {
                Some("Node") => &mut object["spec"]["taints"],
                Some("Pod") => &mut object["spec"]["tolerations"],
                Some("Deployment" | "ReplicaSet" | "StatefulSet") => {
                    &mut object["spec"]["template"]["spec"]["tolerations"]
                }
                _ => continue,
            };
            list_at(list).push(reservation.clone());
        }
    }
    incident
}

fn list_at(place: &mut Value) -> &mut Vec<Value> {
    if place.is_null() {
        *place = json!([]);
    }
    place.as_array_mut().expect("a list")
}

//! `--what-if` and the API server's own admission must agree on which pods a quota stops.

use serde_json::{Value, json};
use testbed::objects::{merged, new_namespace, node, pod, reference};
use testbed::{ControlPlane, wait_for};

use crate::program::PODFIT;

fn scoped(scope: &str, operator: &str, values: &[&str]) -> Value {
    let expression = json!({"scopeName": scope, "operator": operator, "values": values});
    json!({"hard": {"pods": "0"}, "scopeSelector": {"matchExpressions": [expression]}})
}

#[test]
fn a_quota_stops_the_pods_that_the_api_server_refuses() {
    let plane = ControlPlane::start();
    plane.create(&node("worker", "4", "16Gi"));
    let class = json!({"value": 10, "globalDefault": true});
    plane.create(&merged(reference("scheduling.k8s.io/v1", "PriorityClass", "", "normal"), &class));
    let dry_run = |pod: &Value, namespace: &str| {
        plane.try_request("POST", &format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), Some(pod))
    };
    wait_for("the default class", || {
        dry_run(&pod("default", "web", "1", "1Gi"), "default").ok().filter(|pod| pod["spec"]["priority"] == 10)
    });

    let limits = json!({"cpu": "1", "a.io/gpu": "2", "hugepages-2Mi": "4Mi"});
    let special = json!({"containers": [{"name": "main", "image": "app", "resources": {"limits": limits}}]});
    let term = json!({"weight": 1, "podAffinityTerm": {"topologyKey": "zone", "namespaceSelector": {}}});
    let averse = json!({"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let cases = [
        (scoped("PriorityClass", "In", &["normal"]), json!({}), true),
        (scoped("PriorityClass", "NotIn", &["normal"]), json!({}), false),
        (scoped("CrossNamespacePodAffinity", "Exists", &[]), averse, true),
        (scoped("CrossNamespacePodAffinity", "Exists", &[]), json!({}), false),
        (json!({"hard": {"requests.a.io/gpu": "1"}}), special.clone(), true),
        (json!({"hard": {"limits.a.io/gpu": "1"}}), special.clone(), false),
        (json!({"hard": {"hugepages-2Mi": "2Mi"}}), special, true),
    ];
    for (number, (terms, spec, is_refused)) in cases.into_iter().enumerate() {
        let namespace = format!("team-{number}");
        plane.create(&new_namespace(&namespace));
        let used: Value = terms["hard"].as_object().into_iter().flatten().map(|(entry, _)| (entry, "0")).collect();
        let fields = json!({"spec": terms, "status": {"hard": terms["hard"], "used": used}});
        plane.create(&merged(reference("v1", "ResourceQuota", &namespace, "quota"), &fields));
        let manifest = merged(pod(&namespace, "web", "1", "1Gi"), &json!({"spec": spec}));
        let file = plane.write_file("pod.json", &manifest.to_string()).display().to_string();
        let answer = plane.run(PODFIT, &["explain", "--what-if", &file, "-o", "json"]);
        assert_eq!(answer.contains("ResourceQuotaExceeded"), is_refused, "{terms}: {answer}");
        assert_eq!(dry_run(&manifest, &namespace).is_err(), is_refused, "the server, on {terms}");
    }
}

//! podfit refuses a new pod exactly where the real API server does, also from a snapshot.

use serde_json::{Value, json};
use testbed::{ControlPlane, objects::*, wait_for};

use crate::program::{Desk, PODFIT, list};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// Each is a change to the spec of a pod that meets the level restricted, and one to its container.
fn security_changes() -> Vec<(Value, Value)> {
    let (none, context) = (json!({}), |fields: Value| json!({"securityContext": fields}));
    let of_pod = [
        none.clone(),
        json!({"hostPID": true}),
        json!({"hostNetwork": true}),
        json!({"volumes": [{"name": "v", "hostPath": {"path": "/var"}}]}),
        json!({"volumes": [{"name": "v", "nfs": {"server": "files", "path": "/"}}]}),
        json!({"volumes": [{"name": "v", "emptyDir": {}}, {"name": "w", "configMap": {"name": "c"}}]}),
        json!({"initContainers": [{"name": "init", "image": "init"}]}),
        context(json!({"runAsNonRoot": null})),
        context(json!({"runAsUser": 0})),
        context(json!({"seccompProfile": null})),
        context(json!({"seccompProfile": {"type": "Unconfined"}})),
        context(json!({"appArmorProfile": {"type": "Unconfined"}})),
        context(json!({"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]})),
        context(json!({"sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]})),
        context(json!({"seLinuxOptions": {"type": "spc_t"}})),
        context(json!({"seLinuxOptions": {"level": "s0:c1"}})),
    ];
    let of_container = [
        json!({"ports": [{"containerPort": 80, "hostPort": 80}]}),
        json!({"readinessProbe": {"tcpSocket": {"host": "db", "port": 80}}}),
        json!({"livenessProbe": {"httpGet": {"port": 80}}}),
        context(json!({"privileged": true, "allowPrivilegeEscalation": null})),
        context(json!({"allowPrivilegeEscalation": null})),
        context(json!({"runAsNonRoot": false})),
        context(json!({"capabilities": null})),
        context(json!({"capabilities": {"add": ["NET_BIND_SERVICE"]}})),
        context(json!({"capabilities": {"add": ["CHOWN"]}})),
        context(json!({"capabilities": {"add": ["NET_ADMIN"]}})),
    ];
    let moved = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let windows = json!({"os": {"name": "windows"}, "securityContext": {"seccompProfile": null}});
    let mut changes = vec![(context(Value::Null), context(moved)), (windows, context(Value::Null))];
    changes.extend(of_pod.map(|change| (change, none.clone())));
    changes.extend(of_container.map(|change| (none.clone(), change)));
    changes
}

fn security_pods(plane: &ControlPlane) -> Vec<Value> {
    let mut pods = Vec::new();
    for (namespace, level, version) in
        [("base", "baseline", "latest"), ("strict", "restricted", "latest"), ("pinned", "restricted", "v1.21")]
    {
        make_namespace(plane, namespace, &json!({ENFORCE: level, format!("{ENFORCE}-version"): version}));
        for (of_pod, of_container) in security_changes() {
            let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
            let container = merged(json!({"name": "main", "image": "app", "securityContext": context}), &of_container);
            let context = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
            // Before 1.25 the checks did not know Windows, which podfit does not follow.
            if namespace != "pinned" || of_pod.get("os").is_none() {
                pods.push(new_pod(
                    namespace,
                    merged(json!({"containers": [container], "securityContext": context}), &of_pod),
                ));
            }
        }
    }
    pods
}

fn limit_range_pods(plane: &ControlPlane) -> Vec<Value> {
    let ranges = [
        json!({"type": "Pod", "max": {"cpu": "2"}}),
        json!({"type": "Pod", "min": {"cpu": "1"}}),
        json!({"type": "Pod", "max": {"ephemeral-storage": "4Gi"}}),
        json!({"type": "Pod", "maxLimitRequestRatio": {"cpu": "2"}}),
        json!({"type": "Container", "maxLimitRequestRatio": {"cpu": "1.5"}}),
        json!({"type": "Container", "min": {"cpu": "500m"}, "max": {"cpu": "2"}, "default": {"cpu": "1"}}),
    ];
    let mut dice = fastrand::Rng::with_seed(12);
    let mut container = |name: &str| {
        let amounts = ["0", "400m", "1", "1500m", "2", "3"];
        let mut resources = json!({"limits": {"ephemeral-storage": if dice.bool() { "1Gi" } else { "2Gi" }}});
        let request = dice.usize(..amounts.len());
        for (half, amount) in [("requests", request), ("limits", dice.usize(request..amounts.len()))] {
            if dice.u8(..3) > 0 {
                resources[half]["cpu"] = amounts[amount].into();
            }
        }
        json!({"name": name, "image": "app", "resources": resources})
    };
    let mut pods = Vec::new();
    for (number, limits) in ranges.iter().enumerate() {
        let namespace = format!("range-{number}");
        make_namespace(plane, &namespace, &json!({}));
        plane
            .create(&merged(reference("v1", "LimitRange", &namespace, "caps"), &json!({"spec": {"limits": [limits]}})));
        for _ in 0..6 {
            let sidecar = merged(container("sidecar"), &json!({"restartPolicy": "Always"}));
            pods.push(new_pod(&namespace, json!({"containers": [container("a")]})));
            pods.push(new_pod(&namespace, json!({"containers": [container("a"), container("b")]})));
            pods.push(new_pod(
                &namespace,
                json!({"containers": [container("a")], "initContainers": [sidecar, container("init")]}),
            ));
        }
    }
    pods
}

/// Each webhook has a namespace of its own to guard, and none has a pod.
fn webhook_pods(plane: &ControlPlane) -> Vec<Value> {
    let rule = |change: Value| {
        let usual = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
        json!({"rules": [merged(usual, &change)]})
    };
    let changes = [
        json!({}),
        json!({"failurePolicy": "Ignore"}),
        json!({"objectSelector": {"matchLabels": {"checked": "true"}}}),
        json!({"objectSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}}),
        json!({"matchConditions": [{"name": "never", "expression": "false"}]}),
        rule(json!({"operations": ["UPDATE"]})),
        rule(json!({"resources": ["pods/eviction"]})),
        rule(json!({"resources": ["pods/*"]})),
        rule(
            json!({"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "scope": "Namespaced"}),
        ),
        rule(json!({"apiGroups": ["apps"], "resources": ["*"]})),
    ];
    let spec = json!({"selector": {"app": "guard"}, "ports": [{"port": 443}]});
    plane.create(&merged(reference("v1", "Service", "default", "guard"), &json!({"spec": spec})));
    plane.create(&deployment("default", "guard", 1, &pod_spec("0", "0")));
    let (mut webhooks, mut pods) = (Vec::new(), Vec::new());
    for (number, change) in changes.iter().enumerate() {
        let namespace = format!("guarded-{number}");
        make_namespace(plane, &namespace, &json!({"guard": namespace}));
        let webhook = json!({
            "name": format!("{namespace}.guard.example"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": {"namespace": "default", "name": "guard"}},
            "namespaceSelector": {"matchLabels": {"guard": namespace}},
        });
        webhooks.push(merged(merged(webhook, &rule(json!({}))), change));
        pods.push(new_pod(&namespace, pod_spec("0", "0")));
    }
    let configuration = reference("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "guard");
    plane.create(&merged(configuration, &json!({"webhooks": webhooks})));
    wait_for("the webhook to be asked", || dry_run(plane, &pods[0]).err());
    pods
}

fn make_namespace(plane: &ControlPlane, name: &str, labels: &Value) {
    plane.create(&merged(new_namespace(name), &json!({"metadata": {"labels": labels}})));
}

fn new_pod(namespace: &str, spec: Value) -> Value {
    merged(reference("v1", "Pod", namespace, "new"), &json!({"spec": spec}))
}

fn dry_run(plane: &ControlPlane, pod: &Value) -> Result<(), String> {
    let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", namespace(pod));
    plane.try_request("POST", &path, Some(pod)).map(drop).map_err(|error| format!("{error:?}"))
}

#[test]
fn a_pod_is_refused_where_the_server_refuses_it() {
    // With this routing the server looks for a webhook's endpoints, and dials nothing when there are none.
    let plane = ControlPlane::start_with(&["--enable-aggregator-routing=true", "--allow-privileged"]);
    let mut pods = [security_pods(&plane), limit_range_pods(&plane), webhook_pods(&plane)].concat();
    for (number, pod) in pods.iter_mut().enumerate() {
        pod["metadata"]["name"] = format!("p{number}").into();
    }
    let desk = Desk::new();
    desk.write("snapshot.json", plane.run(PODFIT, &["snapshot"]));
    desk.write("pods.json", list(&pods));
    let diagnoses = desk.run(&["explain", "-f", "snapshot.json", "-f", "pods.json", "-o", "json"]).diagnoses();

    let mut refused = 0;
    for pod in &pods {
        let status = &diagnoses.iter().find(|diagnosis| name(diagnosis) == name(pod)).expect("a diagnosis")["status"];
        let answer = dry_run(&plane, pod);
        assert_eq!(
            status["cause"] == "RejectedAtAdmission",
            answer.is_err(),
            "{pod}\n{answer:?}\n{}",
            status["summary"]
        );
        refused += usize::from(answer.is_err());
    }
    assert!((pods.len() / 4..pods.len() * 3 / 4).contains(&refused), "{refused} of {} were refused", pods.len());
}

//! What nodes offer and containers take: resources and host ports.

use serde_json::{Value, json};

use super::Draft;
use crate::objects::{items, merged};

const CPUS: [&str; 7] = ["0", "250m", "250m", "500m", "0.5", "1", "249500u"];
const MEMORIES: [&str; 7] = ["0", "256Mi", "512Mi", "0.5Gi", "1Gi", "1e9", "268435455500m"];

impl Draft {
    pub(super) fn node_size(&self) -> Value {
        let dice = &self.dice;
        json!({
            "cpu": dice.pick(&["1", "2", "2", "3500m", "4", "1999500u"]),
            "memory": dice.pick(&["2Gi", "3Gi", "4Gi", "4G", "8Gi"]),
            "pods": dice.maybe_pick(98, &["2", "3", "4", "110", "110", "110", "110", "110"]),
            "ephemeral-storage": dice.maybe_pick(90, &["10Gi", "20Gi"]),
            "example.com/gpu": dice.maybe_pick(60, &["0", "1", "2", "4"]),
            "hugepages-2Mi": dice.maybe_pick(60, &["64Mi", "128Mi"]),
            "lab.kubernetes.io/slots": dice.maybe_pick(70, &["1", "2"]),
        })
    }

    /// The fields of a pod's spec that take resources. Each container opens a host port by `port_percent`.
    pub(super) fn containers(&self, port_percent: usize) -> Value {
        let dice = &self.dice;
        let host_network = dice.chance(port_percent / 5);
        // A pod may not clash with itself, so each container has a number of its own.
        let mut numbers = dice.few_of(3, &[80, 443, 53]);
        let mut container = |name: String| {
            let ports =
                dice.maybe(port_percent, || numbers.pop()).flatten().map(|port| [self.port(port, host_network)]);
            json!({"name": name, "image": "registry.example/app:1", "resources": self.resources(), "ports": ports})
        };
        let regular = dice.repeat(1..=dice.pick(&[1, 1, 2]), |index| container(format!("main-{index}")));
        let init = dice.maybe(30, || {
            dice.repeat(1..=3, |index| {
                merged(container(format!("init-{index}")), &json!({"restartPolicy": dice.maybe(50, || "Always")}))
            })
        });
        let mut spec = json!({
            "containers": regular, "initContainers": init,
            "hostNetwork": host_network.then_some(true),
            "runtimeClassName": dice.maybe(10, || "sandboxed"),
        });
        if self.recipe.minor >= 34 && dice.chance(15) {
            self.set_pod_level_resources(&mut spec);
        }
        spec
    }

    fn port(&self, number: u16, host_network: bool) -> Value {
        let dice = &self.dice;
        json!({
            "containerPort": number,
            "hostPort": (!host_network && dice.chance(90)).then_some(number),
            "protocol": dice.maybe_pick(35, &["TCP", "UDP", "SCTP"]),
            "hostIP": dice.maybe_pick(40, &["0.0.0.0", "192.0.2.1", "192.0.2.2", "::"]),
        })
    }

    fn resources(&self) -> Value {
        let dice = &self.dice;
        let memory = dice.maybe_pick(80, &MEMORIES);
        let requests = json!({
            "cpu": dice.maybe_pick(80, &CPUS),
            "memory": memory,
            "ephemeral-storage": dice.maybe_pick(8, &["5Gi", "10Gi"]),
            "lab.kubernetes.io/slots": dice.maybe_pick(3, &["1", "500m"]),
        });
        // These two must equal their limits, and the API server copies a lone limit into the request.
        let limits = json!({
            "example.com/gpu": dice.maybe_pick(7, &["0", "1", "2"]),
            "hugepages-2Mi": memory.and(dice.maybe(5, || "64Mi")),
        });
        match dice.within(0..=9) {
            0 => json!({"limits": merged(limits, &requests)}),
            1 => json!({"requests": requests, "limits": merged(limits, &json!({"cpu": "1", "memory": "1Gi"}))}),
            _ => json!({"requests": requests, "limits": limits}),
        }
    }

    /// A pod's own figure must cover its containers', so theirs are cut down to keep the pod valid.
    fn set_pod_level_resources(&self, spec: &mut Value) {
        let dice = &self.dice;
        for list in ["containers", "initContainers"] {
            for container in spec[list].as_array_mut().into_iter().flatten() {
                container["resources"] =
                    json!({"requests": {"cpu": dice.maybe(50, || "125m"), "memory": dice.maybe(50, || "128Mi")}});
            }
        }
        let amounts = json!({"cpu": dice.maybe_pick(80, &["1", "2"]), "memory": dice.maybe_pick(60, &["1Gi", "2Gi"])});
        spec["resources"] = json!({dice.pick(&["requests", "requests", "limits"]): amounts});
    }

    /// The status of a running pod whose spec, allocation and actual size have drifted apart in a resize.
    pub(super) fn resizing_status(&self, spec: &Value) -> Value {
        let dice = &self.dice;
        let amounts = || json!({"cpu": dice.maybe_pick(80, &CPUS), "memory": dice.maybe_pick(80, &MEMORIES)});
        let statuses = |list: &str| -> Vec<Value> {
            let status = |container: &Value| {
                json!({
                    "name": container["name"], "image": container["image"], "imageID": "", "ready": true, "restartCount": 0,
                    "resources": dice.maybe(85, || json!({"requests": amounts()})),
                    "allocatedResources": dice.maybe(70, amounts),
                })
            };
            items(&spec[list]).iter().map(status).collect()
        };
        let pending = dice
            .maybe_pick(60, &["Infeasible", "Deferred"])
            .map(|reason| [json!({"type": "PodResizePending", "status": "True", "reason": reason})]);
        json!({
            "phase": "Running", "conditions": pending,
            "containerStatuses": statuses("containers"), "initContainerStatuses": statuses("initContainers"),
        })
    }
}

//! Small random clusters that are nearly full. Each has a namespace and nodes that only its own pods select.

use fastrand::Rng;
use serde_json::{Value, json};
use testbed::objects::{merged, node, pod_spec, reference, workload};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";

pub fn priority_classes() -> [Value; 2] {
    [("routine", 100), ("urgent", 10_000)].map(|(name, value)| {
        merged(reference("scheduling.k8s.io/v1", "PriorityClass", "", name), &json!({"value": value}))
    })
}

pub struct Generator<'a> {
    pub scene: &'a str,
    pub dice: &'a mut Rng,
}

impl Generator<'_> {
    pub fn nodes(&mut self) -> Vec<Value> {
        let is_mixed = self.dice.u8(0..3) == 0;
        let nodes = (0..self.dice.usize(2..5)).map(|number| {
            let (pool, cpu) = if is_mixed && number % 3 == 1 { ("small", "2") } else { ("general", "4") };
            let labels =
                json!({"scene": self.scene, "disk": "ssd", "nodepool": pool, ZONE: format!("zone-{}", number % 2)});
            merged(node(&format!("{}-{number}", self.scene), cpu, "16Gi"), &json!({"metadata": {"labels": labels}}))
        });
        let mut objects: Vec<_> = nodes.collect();
        if self.dice.bool() {
            objects.push(self.workload("DaemonSet", "agent", 0, 200));
        }
        objects
    }

    /// Workloads that fill about three quarters of that many cores, some with budgets.
    pub fn residents(&mut self, cores: u32) -> Vec<Value> {
        let (mut objects, mut left) = (Vec::new(), cores * self.dice.u32(600..900));
        for name in ["api", "db", "cache", "mail", "batch"] {
            let (replicas, cpu) = (self.dice.u32(1..4), self.dice.u32(3..18) * 100);
            let Some(rest) = left.checked_sub(replicas * cpu) else { continue };
            left = rest;
            let kind = self.pick(&["Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "Job"]);
            objects.push(self.workload(kind, name, replicas, cpu));
            if kind != "Job" && self.dice.u8(0..5) < 2 {
                let terms = self.pick(&[
                    json!({"maxUnavailable": 1}),
                    json!({"maxUnavailable": 1}),
                    json!({"minAvailable": "50%"}),
                ]);
                let spec = merged(terms, &json!({"selector": {"matchLabels": {"app": name}}}));
                objects.push(merged(
                    reference("policy/v1", "PodDisruptionBudget", self.scene, name),
                    &json!({"spec": spec}),
                ));
            }
        }
        objects
    }

    /// Workloads that are likely to wait.
    pub fn newcomers(&mut self) -> Vec<Value> {
        let count = self.dice.usize(1..3);
        let newcomer = |name| {
            let kind = self.pick(&["Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"]);
            let (replicas, cpu) = match self.dice.u8(0..8) {
                0 => (1, 4500),
                1..4 => (1, self.dice.u32(20..36) * 100),
                _ => (self.dice.u32(2..7), self.dice.u32(6..20) * 100),
            };
            let mut object = self.workload(kind, name, replicas, cpu);
            if kind != "DaemonSet" && self.dice.u8(0..7) == 0 {
                let spec = if kind == "Pod" { &mut object["spec"] } else { &mut object["spec"]["template"]["spec"] };
                spec["nodeSelector"]["disk"] = json!("sdd");
            }
            object
        };
        ["web", "jobs"].into_iter().take(count).map(newcomer).collect()
    }

    /// A quota with little to spare over what is in use, or one that admits no urgent pod.
    pub fn quota(&mut self, used_millicores: u64) -> Option<Value> {
        let urgent =
            json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["urgent"]}]});
        let spec = match self.dice.u8(0..8) {
            0 => json!({"hard": {"requests.cpu": format!("{}m", used_millicores + self.dice.u64(0..20) * 100)}}),
            1 => json!({"hard": {"pods": "0"}, "scopeSelector": urgent}),
            _ => return None,
        };
        Some(merged(reference("v1", "ResourceQuota", self.scene, "team"), &json!({"spec": spec})))
    }

    fn workload(&mut self, kind: &str, name: &str, replicas: u32, millicores: u32) -> Value {
        let selector = json!({"matchLabels": {"app": name}});
        let rule = match self.dice.u8(0..8) {
            _ if kind == "DaemonSet" => json!({}),
            0 => {
                json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOST, "labelSelector": selector}]}}})
            }
            1 => {
                json!({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]})
            }
            2 => json!({"priorityClassName": "routine"}),
            _ => json!({}),
        };
        let spec = merged(
            merged(pod_spec(&format!("{millicores}m"), "256Mi"), &json!({"nodeSelector": {"scene": self.scene}})),
            &rule,
        );
        let own = match kind {
            "Pod" => {
                return merged(
                    reference("v1", "Pod", self.scene, name),
                    &json!({"metadata": {"labels": {"app": name}}, "spec": spec}),
                );
            }
            "Job" => {
                let template = json!({"metadata": {"labels": {"app": name}}, "spec": merged(spec, &json!({"restartPolicy": "Never"}))});
                return merged(
                    reference("batch/v1", "Job", self.scene, name),
                    &json!({"spec": {"parallelism": replicas, "template": template}}),
                );
            }
            "DaemonSet" => json!({}),
            "StatefulSet" => {
                json!({"replicas": replicas, "podManagementPolicy": self.pick(&["OrderedReady", "Parallel"])})
            }
            _ => {
                let rolling = |surge: u32, unavailable: u32| json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
                json!({"replicas": replicas, "strategy": self.pick(&[json!({}), json!({}), rolling(1, 0), rolling(0, 1), json!({"type": "Recreate"})])})
            }
        };
        merged(workload(kind, self.scene, name, &spec), &json!({"spec": own}))
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.dice.usize(..options.len())].clone()
    }
}

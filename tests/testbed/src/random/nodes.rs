//! Nodes, and the rules by which a pod chooses among them: selectors, node affinity and tolerations.

use serde_json::{Value, json};

use super::Draft;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION: &str = "failure-domain.beta.kubernetes.io/region";
pub const ZONES: [&str; 3] = ["east-1-a", "east-1-b", "east-1-c"];
pub const REGIONS: [&str; 3] = ["east-1", "east-1", "west-1"];

const DISKS: [&str; 3] = ["ssd", "hdd", ""];
const TAINT_KEYS: [&str; 3] = ["dedicated", "example.com/spot", "node.kubernetes.io/not-ready"];
const TAINT_VALUES: [&str; 3] = ["batch", "web", ""];
const EFFECTS: [&str; 4] = ["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"];
const CORDON: &str = "node.kubernetes.io/unschedulable";

impl Draft {
    pub(super) fn add_nodes(&mut self) {
        for index in 0..self.recipe.nodes {
            self.objects.push(self.node(&format!("n{index}")));
        }
    }

    fn node(&self, name: &str) -> Value {
        let dice = &self.dice;
        let zone = dice.pick(&ZONES);
        let labels = json!({
            HOSTNAME: if dice.chance(10) { format!("host-{name}") } else { name.into() },
            ZONE: dice.maybe(85, || zone),
            REGION: dice.maybe_pick(60, &REGIONS),
            BETA_ZONE: dice.maybe_pick(20, &ZONES),
            BETA_REGION: dice.maybe_pick(15, &REGIONS),
            "topology.ebs.csi.aws.com/zone": dice.maybe(60, || zone),
            "topology.gke.io/zone": dice.maybe(60, || zone),
            "rack": dice.maybe(85, || format!("r{}", dice.within(0..=self.recipe.nodes / 3))),
            "disk": dice.maybe_pick(75, &DISKS),
            "generation": dice.maybe_pick(80, &["2", "5", "007", "10", "new"]),
        });
        let cordoned = dice.chance(12);
        let mut taints: Vec<_> = (dice.maybe(35, || dice.few_of(2, &TAINT_KEYS)).unwrap_or_default().iter())
            .map(|key| json!({"key": key, "value": dice.pick(&TAINT_VALUES), "effect": dice.pick(&EFFECTS)}))
            .collect();
        taints.extend((cordoned && dice.chance(60)).then(|| json!({"key": CORDON, "effect": "NoSchedule"})));
        let size = self.node_size();
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {"unschedulable": cordoned.then_some(true), "taints": taints},
            "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
        })
    }

    pub(super) fn tolerations(&self) -> Vec<Value> {
        let dice = &self.dice;
        dice.repeat(1..=3, |_| {
            let (key, effect) = (dice.pick(&TAINT_KEYS), dice.maybe_pick(60, &EFFECTS));
            match dice.within(0..=11) {
                0 => json!({"operator": "Exists", "effect": effect}),
                1 | 2 => json!({"key": CORDON, "operator": dice.pick(&["Exists", "Equal"]), "effect": effect}),
                3 => json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}),
                4..=6 => json!({"key": key, "operator": "Exists", "effect": effect}),
                _ => {
                    let (operator, value) = (dice.maybe(50, || "Equal"), dice.pick(&TAINT_VALUES));
                    json!({"key": key, "operator": operator, "value": value, "effect": effect})
                }
            }
        })
    }

    pub(super) fn node_selector(&self) -> Value {
        let dice = &self.dice;
        match dice.within(0..=9) {
            0 => json!({"disk": dice.pick(&["sdd", "SSD"])}),
            1 => json!({"disks": "ssd"}),
            2 | 3 => json!({"disk": dice.pick(&DISKS), ZONE: dice.pick(&ZONES)}),
            4..=6 => json!({ZONE: dice.pick(&ZONES)}),
            _ => json!({"disk": dice.pick(&DISKS)}),
        }
    }

    /// A `NodeSelector`, as pods and volumes use.
    pub(super) fn node_terms(&self) -> Value {
        let dice = &self.dice;
        let by_name = || {
            let name = if dice.chance(8) { "gone".into() } else { self.any_node() };
            json!({"key": "metadata.name", "operator": dice.pick(&["In", "In", "NotIn"]), "values": [name]})
        };
        let terms = dice.repeat(1..=2, |_| {
            json!({
                "matchExpressions": dice.maybe(85, || dice.repeat(1..=2, |_| self.node_requirement())),
                "matchFields": dice.maybe(18, || dice.repeat(1..=2, |_| by_name())),
            })
        });
        json!({"nodeSelectorTerms": terms})
    }

    pub(super) fn node_requirement(&self) -> Value {
        let dice = &self.dice;
        let (key, values) = dice.pick(&[(ZONE, ZONES), ("disk", DISKS), ("rack", ["r0", "r1", "r2"])]);
        match dice.within(0..=9) {
            0..=2 => json!({"key": key, "operator": "In", "values": dice.few_of(2, &values)}),
            3..=5 => json!({"key": key, "operator": "NotIn", "values": dice.few_of(2, &values)}),
            6 => json!({"key": key, "operator": "Exists"}),
            7 => json!({"key": key, "operator": "DoesNotExist"}),
            _ => {
                let bound = dice.pick(&["2", "5", "5", "7", "07", "old"]);
                json!({"key": "generation", "operator": dice.pick(&["Gt", "Lt"]), "values": [bound]})
            }
        }
    }
}

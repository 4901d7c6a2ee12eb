//! The rules that relate pods to each other: affinity, anti-affinity and topology spread.

use serde_json::{Value, json};

use super::nodes::{HOSTNAME, ZONE};
use super::{Draft, NAMESPACES};

const APPS: [&str; 4] = ["web", "db", "cache", "queue"];
const TIERS: [&str; 2] = ["front", "back"];
const TOPOLOGY_KEYS: [&str; 4] = [HOSTNAME, ZONE, "rack", "disk"];

impl Draft {
    pub(super) fn pod_labels(&self) -> Value {
        let dice = &self.dice;
        json!({
            "app": dice.maybe_pick(92, &APPS),
            "tier": dice.maybe_pick(60, &TIERS),
            "revision": dice.maybe_pick(60, &["1", "2"]),
        })
    }

    /// Selectors favour the pod's own labels, as real ones do.
    fn pod_selector(&self, own_labels: &Value) -> Value {
        let dice = &self.dice;
        let expression = |key: &str, operator: &str, values: Option<Vec<&str>>| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        match dice.within(0..=19) {
            0 => Value::Null,
            1 => json!({}),
            2 | 3 => expression("app", "In", Some(dice.few_of(2, &APPS))),
            4 => expression("app", "NotIn", Some(dice.few_of(3, &APPS))),
            5 => expression("tier", dice.pick(&["Exists", "DoesNotExist"]), None),
            6..=10 => json!({"matchLabels": {"app": dice.pick(&APPS), "tier": dice.maybe_pick(40, &TIERS)}}),
            _ => json!({"matchLabels": {"app": own_labels["app"]}}),
        }
    }

    pub(super) fn affinity_terms(&self, own_labels: &Value) -> Value {
        let terms = self.dice.repeat(1..=self.dice.pick(&[1, 2]), |_| self.affinity_term(own_labels, &TOPOLOGY_KEYS));
        json!({"requiredDuringSchedulingIgnoredDuringExecution": terms})
    }

    /// Mostly over small domains, or a large cluster would be closed to every pod.
    pub(super) fn neighbour_anti_affinity(&self, own_labels: &Value) -> Value {
        let keys: &[&str] =
            if self.dice.chance(300 / self.recipe.nodes) { &TOPOLOGY_KEYS } else { &[HOSTNAME, "rack"] };
        json!({"requiredDuringSchedulingIgnoredDuringExecution": [self.affinity_term(own_labels, keys)]})
    }

    fn affinity_term(&self, own_labels: &Value, keys: &[&str]) -> Value {
        let dice = &self.dice;
        let selector = self.pod_selector(own_labels);
        let namespace_selectors = [
            json!({}),
            json!({"matchLabels": {"team": "a"}}),
            json!({"matchLabels": {"team": "nobody"}}),
            json!({"matchLabels": {"kubernetes.io/metadata.name": "green"}}),
            json!({"matchExpressions": [{"key": "team", "operator": "Exists"}]}),
            json!({"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["a"]}]}),
            json!({"matchExpressions": [{"key": "stage", "operator": "DoesNotExist"}]}),
        ];
        let label_keys = dice.pick(&["matchLabelKeys", "mismatchLabelKeys"]);
        json!({
            "topologyKey": dice.pick(keys),
            "namespaces": dice.maybe(20, || dice.few_of(2, &NAMESPACES)),
            "namespaceSelector": dice.maybe_pick(35, &namespace_selectors),
            label_keys: (!selector.is_null() && dice.chance(20)).then_some(["revision"]),
            "labelSelector": selector,
        })
    }

    pub(super) fn spread_constraints(&self, own_labels: &Value) -> Vec<Value> {
        let dice = &self.dice;
        let constraint = |key: &&str| {
            let (selector, required) = (self.pod_selector(own_labels), dice.chance(90));
            json!({
                "topologyKey": key,
                "maxSkew": dice.pick(&[1, 1, 1, 2, 3]),
                "whenUnsatisfiable": if required { "DoNotSchedule" } else { "ScheduleAnyway" },
                "minDomains": dice.maybe_pick(if required { 25 } else { 0 }, &[2, 3, 4]),
                "nodeAffinityPolicy": dice.maybe_pick(50, &["Honor", "Ignore"]),
                "nodeTaintsPolicy": dice.maybe_pick(50, &["Honor", "Ignore"]),
                "matchLabelKeys": (!selector.is_null() && dice.chance(25)).then_some(["revision", "absent"]),
                "labelSelector": selector,
            })
        };
        dice.few_of(2, &TOPOLOGY_KEYS).iter().map(constraint).collect()
    }
}

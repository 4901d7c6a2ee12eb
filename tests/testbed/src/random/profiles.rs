//! Scheduler profiles, and the Services and controllers that their default spread constraints go by.

use serde_json::{Value, json};

use super::pods::owner;
use super::{Draft, NAMESPACES, pruned};
use crate::objects::{merged, reference};

pub const RANDOM_PROFILES: [&str; 3] = ["random-a", "random-b", "random-c"];
pub const FILTER_PLUGINS: [&str; 12] = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
    "DynamicResources",
];
/// Up to 1.31 these repeat the check for a missing claim, which shows only once the four volume plugins are off.
const IN_TREE_LIMITS: [&str; 3] = ["EBSLimits", "GCEPDLimits", "AzureDiskLimits"];
const CONTROLLERS: [(&str, &str); 3] = [("ReplicaSet", "web"), ("ReplicaSet", "cache"), ("StatefulSet", "db")];

impl Draft {
    pub(super) fn add_services_and_controllers(&mut self) {
        for namespace in NAMESPACES {
            for selector in
                [json!({"app": "web"}), json!({"tier": "front"}), json!({"app": "db", "revision": "1"}), json!({})]
            {
                let service = reference("v1", "Service", namespace, &self.new_name("service"));
                let spec = json!({"spec": {"clusterIP": "None", "selector": selector}});
                self.objects.extend(self.dice.maybe(60, || merged(service, &spec)));
            }
            for (kind, app) in CONTROLLERS {
                let selector =
                    json!({"matchExpressions": [{"key": "app", "operator": "In", "values": [app, "queue"]}]});
                let containers = json!([{"name": "main", "image": "registry.example/app:1"}]);
                let template = json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": containers}});
                let spec = json!({"spec": {"selector": selector, "template": template}});
                self.objects.extend(self.dice.maybe(80, || merged(reference("apps/v1", kind, namespace, app), &spec)));
            }
        }
    }

    pub(super) fn any_controller(&self) -> Value {
        let (kind, name) = self.dice.pick(&CONTROLLERS);
        owner(kind, name)
    }

    /// Each has its own plugin with arguments on, and few others, or they would hide it by refusing every node.
    pub(super) fn profiles(&self) -> Vec<Value> {
        let featured = ["NodeAffinity", "NodeResourcesFit", "PodTopologySpread"];
        RANDOM_PROFILES.iter().zip(featured).map(|(name, featured)| pruned(self.profile(name, featured))).collect()
    }

    fn profile(&self, name: &str, featured: &str) -> Value {
        let dice = &self.dice;
        let [mut off, mut back_on, mut filter_off, mut pre_filter_off, mut first] = [(); 5].map(|()| Vec::new());
        let served = FILTER_PLUGINS.into_iter().filter(|plugin| self.has_devices() || *plugin != "DynamicResources");
        for plugin in served {
            let entry = json!({"name": plugin});
            let lists = match dice.within(if plugin == featured { 0..=2 } else { 0..=23 }) {
                0 => vec![],
                1 => vec![&mut first],
                2 => vec![&mut off, &mut back_on],
                3..=12 => vec![&mut off],
                13..=19 => vec![&mut filter_off],
                _ => vec![&mut filter_off, &mut pre_filter_off],
            };
            lists.into_iter().for_each(|list| list.push(entry.clone()));
        }
        off.extend(IN_TREE_LIMITS.map(|plugin| json!({"name": plugin})));
        let added = json!({"nodeSelectorTerms": dice.repeat(1..=2, |_| json!({"matchExpressions": [self.parsable_requirement()]}))});
        let added = (featured == "NodeAffinity" || dice.chance(25)).then_some(added);
        let unselecting = |rule| merged(rule, &json!({"labelSelector": null, "matchLabelKeys": null}));
        let constraints: Vec<_> = self.spread_constraints(&json!({})).into_iter().map(unselecting).collect();
        let ignored = json!({
            "ignoredResources": dice.maybe(60, || dice.few_of(2, &["example.com/gpu", "cpu", "lab.kubernetes.io/slots"])),
            "ignoredResourceGroups": dice.maybe(50, || dice.few_of(2, &["example.com", "lab.kubernetes.io", "example"])),
        });
        json!({
            "schedulerName": name,
            "plugins": {
                "multiPoint": {"disabled": off, "enabled": back_on},
                "preFilter": {"disabled": pre_filter_off},
                "filter": {"disabled": filter_off, "enabled": first},
            },
            "pluginConfig": [
                {"name": "NodeAffinity", "args": {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": added}}},
                {"name": "NodeResourcesFit", "args": ignored},
                {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": constraints}},
            ],
        })
    }

    /// The scheduler does not start with an added affinity that it cannot parse.
    fn parsable_requirement(&self) -> Value {
        let drawn = self.node_requirement();
        if drawn["values"][0] == "old" { merged(drawn, &json!({"values": ["5"]})) } else { drawn }
    }
}

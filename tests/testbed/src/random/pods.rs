//! Whole pods: the neighbours that fill a cluster, and the probes that try to get in.

use serde_json::{Value, json};

use super::{Draft, NAMESPACES, Probe, pruned};
use crate::objects::{merged, reference};

/// Scheduler profiles see a nominated pod only if one of them is responsible for it.
pub const NOMINEE_PROFILE: &str = "nominees";

impl Draft {
    pub(super) fn add_neighbours(&mut self) {
        for _ in 0..self.recipe.nodes * 2 {
            let pod = if self.dice.chance(12) { self.daemon() } else { self.neighbour() };
            self.objects.push(pod);
        }
    }

    fn any_namespace(&self) -> &'static str {
        if self.dice.chance(55) { NAMESPACES[0] } else { self.dice.pick(&NAMESPACES) }
    }

    fn daemon(&mut self) -> Value {
        let pod = reference("v1", "Pod", self.any_namespace(), &self.new_name("daemon"));
        let spec =
            merged(self.containers(15), &json!({"nodeName": self.any_node(), "tolerations": [{"operator": "Exists"}]}));
        merged(
            pod,
            &json!({"metadata": {"labels": self.pod_labels(), "ownerReferences": [owner("DaemonSet", "agent")]}, "spec": spec}),
        )
    }

    fn neighbour(&mut self) -> Value {
        let (namespace, name) = (self.any_namespace(), self.new_name("pod"));
        let volumes = self.dice.chance(40).then(|| self.neighbour_volumes(namespace, &name));
        let (dice, labels) = (&self.dice, self.pod_labels());
        let spec = merged(
            self.containers(25),
            &json!({
                "nodeName": self.any_node(),
                "priorityClassName": dice.maybe(25, || "raised"),
                "volumes": volumes,
                "affinity": {
                    "podAntiAffinity": dice.maybe(12, || self.neighbour_anti_affinity(&labels)),
                    "podAffinity": dice.maybe(4, || self.affinity_terms(&labels)),
                },
            }),
        );
        let state = match dice.within(0..=19) {
            0 => json!({"status": {"phase": dice.pick(&["Succeeded", "Failed"])}}),
            1 | 2 => json!({"metadata": {"deletionTimestamp": "{now}"}}),
            3..=5 => json!({"status": self.resizing_status(&spec)}),
            6 if dice.chance(40) => json!({"spec": {"nodeName": "gone"}}),
            7..=9 if self.for_verdicts() => json!({
                "spec": {"nodeName": null, "schedulerName": NOMINEE_PROFILE},
                "status": {"nominatedNodeName": spec["nodeName"]},
            }),
            _ => json!({}),
        };
        let owners = dice.maybe(60, || [owner("ReplicaSet", &name)]);
        let pod = json!({"metadata": {"labels": labels, "ownerReferences": owners}, "spec": spec});
        merged(merged(reference("v1", "Pod", namespace, &name), &pod), &state)
    }

    pub(super) fn probe(&mut self, index: usize) -> Probe {
        let (namespace, name) = (self.any_namespace(), format!("probe-{index:03}"));
        let often = if self.for_verdicts() { 70 } else { 22 };
        let mut claims = Vec::new();
        let volumes = self.dice.chance(often).then(|| self.probe_volumes(namespace, &name, &mut claims));
        let devices =
            (self.has_devices() && self.dice.chance(often)).then(|| self.device_claims(namespace, &name, &mut claims));
        let (dice, labels) = (&self.dice, self.pod_labels());
        let rules = json!({
            "priorityClassName": dice.maybe(if self.for_verdicts() { 40 } else { 0 }, || "raised"),
            "volumes": volumes,
            "tolerations": dice.maybe(65, || self.tolerations()),
            "nodeSelector": dice.maybe(30, || self.node_selector()),
            "topologySpreadConstraints": dice.maybe(often.min(55), || self.spread_constraints(&labels)),
            "affinity": {
                "nodeAffinity": dice.maybe(often * 2 / 3, || json!({"requiredDuringSchedulingIgnoredDuringExecution": self.node_terms()})),
                "podAffinity": dice.maybe(often / 2, || self.affinity_terms(&labels)),
                "podAntiAffinity": dice.maybe(often * 2 / 3, || self.affinity_terms(&labels)),
            },
        });
        let owners = (self.for_verdicts() && dice.chance(60)).then(|| [self.any_controller()]);
        let metadata = json!({"labels": labels, "ownerReferences": owners});
        let own = json!({"metadata": metadata, "spec": merged(self.containers(often), &rules)});
        let pod = merged(merged(reference("v1", "Pod", namespace, &name), &own), &devices.unwrap_or(json!({})));
        Probe { pod: pruned(pod), claims: claims.into_iter().map(pruned).collect() }
    }
}

/// A controlling owner. A stage fills in the UID of one that exists.
pub fn owner(kind: &str, name: &str) -> Value {
    let api_version = if kind == "Pod" { "v1" } else { "apps/v1" };
    json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": format!("uid-{name}"), "controller": true})
}

//! Whether a DaemonSet runs on a node, as its controller decides it. Each function takes the spec of its template.

use super::NodeInfo;
use crate::k8s::{CORDON_TAINT, NOT_READY_TAINT, PodSpec, Taint, Toleration};

/// By key and effect.
const ALWAYS_TOLERATED: [(&str, &str); 6] = [
    (NOT_READY_TAINT, "NoExecute"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    (CORDON_TAINT, "NoSchedule"),
];
const TOLERATED_ON_HOST_NETWORK: (&str, &str) = ("node.kubernetes.io/network-unavailable", "NoSchedule");

impl PodSpec {
    /// The tolerations that the DaemonSet controller adds to the pods of this template.
    pub fn daemon_tolerations(&self) -> impl Iterator<Item = Toleration> + use<> {
        let tolerated = ALWAYS_TOLERATED.into_iter().chain(self.host_network.then_some(TOLERATED_ON_HOST_NETWORK));
        tolerated.map(|(key, effect)| Toleration {
            key: key.into(),
            operator: "Exists".into(),
            effect: effect.into(),
            ..Toleration::default()
        })
    }
}

impl NodeInfo {
    /// Whether the DaemonSet makes a pod for this node.
    pub fn should_run_daemon(&self, template: &PodSpec) -> bool {
        self.is_selected_by(template) && self.taints_against_daemon(template).next().is_none()
    }

    /// Whether the DaemonSet leaves a pod that is already here. Of the taints, only NoExecute drives one off.
    pub fn keeps_daemon(&self, template: &PodSpec) -> bool {
        self.is_selected_by(template) && self.taints_against_daemon(template).all(|taint| taint.effect != "NoExecute")
    }

    pub fn is_selected_by(&self, template: &PodSpec) -> bool {
        (template.node_name.is_empty() || template.node_name == self.name)
            && template.selects(self.labels(), &self.name)
    }

    pub fn taints_against_daemon<'n>(&'n self, template: &PodSpec) -> impl Iterator<Item = &'n Taint> {
        let is_tolerated =
            |taint: &Taint| template.tolerates(taint) || template.daemon_tolerations().any(|added| added.covers(taint));
        self.taints.iter().map(|(taint, _)| taint).filter(move |taint| !is_tolerated(taint))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::cluster::Origin;

    #[test]
    fn a_taint_keeps_a_new_pod_off_and_only_no_execute_drives_one_away() {
        let no_network = "node.kubernetes.io/network-unavailable";
        for (key, effect, template, runs, stays) in [
            (CORDON_TAINT, "NoSchedule", json!({}), true, true),
            (NOT_READY_TAINT, "NoExecute", json!({}), true, true),
            (NOT_READY_TAINT, "NoSchedule", json!({}), false, true),
            (no_network, "NoSchedule", json!({}), false, true),
            (no_network, "NoSchedule", json!({"hostNetwork": true}), true, true),
            ("gpu", "NoExecute", json!({}), false, false),
            ("gpu", "NoExecute", json!({"tolerations": [{"operator": "Exists"}]}), true, true),
            ("gpu", "PreferNoSchedule", json!({"nodeSelector": {"disk": "ssd"}}), false, false),
            ("gpu", "PreferNoSchedule", json!({"nodeName": "other"}), false, false),
        ] {
            let node = json!({"metadata": {"name": "n"}, "spec": {"taints": [{"key": key, "effect": effect}]}});
            let node = NodeInfo::new(std::sync::Arc::new(from_value(node).unwrap()), Origin::Stored(0), Vec::new());
            let spec = from_value(template.clone()).unwrap();
            assert_eq!((node.should_run_daemon(&spec), node.keeps_daemon(&spec)), (runs, stays), "{key} {template}");
        }
    }
}

//! Nodes that go silent, and what the node lifecycle controller does about them.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::SignedDuration;

use super::{Departure, Fork, NotReplaced, belongs_to_node};
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo},
    k8s::{Condition, Str, Taint},
    limits::GRACE,
};

const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
/// The controller manager's `--unhealthy-zone-threshold`, in per cent, and its `--large-cluster-size-threshold`.
const UNHEALTHY_ZONE: usize = 55;
const LARGE_ZONE: usize = 50;

impl Fork {
    /// The nodes stay. Their pods are marked for deletion, which no kubelet ever confirms.
    pub(super) fn lose(&mut self, nodes: &[Str]) {
        let taints = ["NoSchedule", "NoExecute"]
            .map(|effect| Taint { effect: effect.into(), ..Taint::no_schedule(UNREACHABLE_TAINT) });
        for name in nodes {
            self.change_node(name, |node| {
                node.spec.taints.retain(|taint| taint.key != UNREACHABLE_TAINT);
                node.spec.taints.extend(taints.clone());
                node.status.conditions =
                    vec![Condition { r#type: "Ready".into(), status: "Unknown".into(), ..Condition::default() }];
            });
        }
        let halted = zones_without_evictions(&self.cluster);
        self.history.has_lost_control_plane = stops_control_plane(&self.cluster, nodes);
        let no_control_plane = self.history.has_lost_control_plane.then_some(NotReplaced::NoControlPlane);
        for name in nodes {
            let Some(node) = self.cluster.nodes.named(name).cloned() else { continue };
            for pod in node.pods.iter().filter(|pod| pod.deletion_timestamp.is_none()) {
                if belongs_to_node(&self.cluster, &pod.shared) {
                    self.cluster.place(Arc::new(PodInfo { is_ready: false, ..PodInfo::clone(pod) }));
                    continue;
                }
                let tolerated = tolerates_for_ever(pod, &taints[1]).then_some(NotReplaced::Tolerates);
                let no_evictions = halted.get(&zone_of(&node)).cloned();
                match no_control_plane.clone().or(no_evictions).or(tolerated) {
                    Some(why) => {
                        self.displace(pod, Departure::Lost, false);
                        self.note_not_replaced(pod, why);
                    }
                    None => self.terminate(pod, Departure::Lost),
                }
            }
        }
    }
}

fn tolerates_for_ever(pod: &PodInfo, taint: &Taint) -> bool {
    let mut tolerations = pod.shared.spec.tolerations.iter().filter(|each| each.covers(taint)).peekable();
    tolerations.peek().is_some() && tolerations.all(|each| each.toleration_seconds.is_none())
}

/// How long the pod stays on a silent node before it is evicted, if that is longer than a start may take.
pub fn long_wait_for_eviction(pod: &PodInfo) -> Option<SignedDuration> {
    let taint = Taint { effect: "NoExecute".into(), ..Taint::no_schedule(UNREACHABLE_TAINT) };
    let tolerations = pod.shared.spec.tolerations.iter().filter(|each| each.covers(&taint));
    let seconds = tolerations.filter_map(|each| each.toleration_seconds).min()?;
    Some(SignedDuration::from_secs(seconds)).filter(|wait| *wait > GRACE)
}

/// Whether the loss takes the last API server, or etcd's majority. A managed control plane is on no node.
fn stops_control_plane(cluster: &Cluster, lost: &[Str]) -> bool {
    let mut stops = false;
    for component in ["kube-apiserver", "etcd"] {
        let members: Vec<_> = cluster.nodes.iter().filter(|node| runs(node, component)).collect();
        let left = members.iter().filter(|node| !node.is_silent()).count();
        let needed = if component == "etcd" { members.len() / 2 + 1 } else { 1 };
        stops |= left < needed && members.iter().any(|node| lost.contains(&node.name));
    }
    stops
}

/// kubeadm runs it as a static pod. k3s and RKE have a role for etcd.
fn runs(node: &NodeInfo, component: &str) -> bool {
    let is_it = |pod: &Arc<PodInfo>| {
        pod.shared.is_daemon && pod.shared.labels.get("component").is_some_and(|name| name == component)
    };
    let has_role = component == "etcd" && node.labels().contains_key("node-role.kubernetes.io/etcd");
    has_role || (node.is_control_plane() && node.pods.iter().any(is_it))
}

/// Nodes with no zone are one zone.
fn zone_of(node: &NodeInfo) -> Str {
    node.zone().cloned().unwrap_or_default()
}

/// Where most of a small zone is down, or all nodes are, the controller suspects its own connection.
fn zones_without_evictions(cluster: &Cluster) -> HashMap<Str, NotReplaced> {
    let mut zones = HashMap::<Str, (usize, usize)>::default();
    for node in cluster.nodes.iter().filter(|node| !node.labels().contains_key("node.kubernetes.io/exclude-disruption"))
    {
        let (down, nodes) = zones.entry(zone_of(node)).or_default();
        (*down, *nodes) = (*down + usize::from(node.unreadiness().is_some()), *nodes + 1);
    }
    let is_all_down = zones.values().all(|(down, nodes)| down == nodes);
    zones.retain(|_, (down, nodes)| {
        is_all_down || (*down > 2 && down < nodes && 100 * *down >= UNHEALTHY_ZONE * *nodes && *nodes <= LARGE_ZONE)
    });
    zones.into_iter().map(|(zone, (down, nodes))| (zone, NotReplaced::EvictionsHalted { down, nodes })).collect()
}

//! Nodes that a taint marks as sick, starting or leaving. Several rules come upon them.

use super::autoscalers::START_UP;
use crate::{
    api::Action,
    cluster::{Cluster, NodeInfo},
    diagnosis::{context::AnalysisContext, finding::Recorder, suggestion::Rank, volume_places::uses_local_volume},
    k8s::{KARPENTER_POOL_LABEL, NOT_READY_TAINT, Taint, TaintPurpose, ZONE_LABEL},
    scheduler::Blocker,
    text::{Formatter, Text, text},
};

/// Whether the taint is one that something lifts once the node is set up, by its name or by its NodePool's word.
pub fn is_start_up_taint(cluster: &Cluster, node: &NodeInfo, taint: &Taint) -> bool {
    let pool = node.labels().get(KARPENTER_POOL_LABEL).and_then(|name| cluster.node_pools.named(name));
    let mut of_pool = pool.into_iter().flat_map(|pool| &pool.spec.template.spec.startup_taints);
    taint.purpose() == TaintPurpose::Startup || of_pool.any(|each| each.key == taint.key)
}

/// Whether it has just joined, and has no taint against the pod but those of a node that starts.
pub fn is_starting(cx: &AnalysisContext<'_>, node: &NodeInfo) -> bool {
    let is_young = node.object.metadata.creation_timestamp.is_some_and(|made| cx.now.duration_since(made) < START_UP);
    let mut untolerated = node.taints.iter().map(|(taint, _)| taint).filter(|taint| !cx.pod.spec.tolerates(taint));
    is_young && untolerated.all(|taint| taint.key == NOT_READY_TAINT || is_start_up_taint(cx.cluster, node, taint))
}

/// `node n1 in zone b`.
fn node_in_zone(f: &Formatter<'_>, node: &NodeInfo) -> Text {
    let zone = node.zone().filter(|zone| f.may_name(zone));
    text!(f, "{}{}", f.node(&node.name), zone.map(|zone| text!(f, " in {}", f.domain(ZONE_LABEL, zone))))
}

/// In place of advice to replace the node, if the pod's own data is on it.
pub fn keep_local_volume(cx: &AnalysisContext<'_>, f: &Formatter<'_>, node: &NodeInfo) -> Option<Text> {
    uses_local_volume(cx).then(|| {
        text!(
            f,
            "Bring {} back into service. The pod's data is on its disk, so a new machine would not do.",
            f.node(&node.name)
        )
    })
}

/// Says nothing of any other blocker.
pub fn advise_repair(cx: &AnalysisContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, blocker: &Blocker) {
    let Blocker::Taint(taint, purpose) = blocker else { return };
    if matches!(purpose, TaintPurpose::Deliberate | TaintPurpose::Cordon) || is_starting(cx, node) {
        return;
    }
    out.advise(Action::RepairNode, Rank::Mend, |f| {
        let (keep_data, node) = (keep_local_volume(cx, f, node), node_in_zone(f, node));
        match (purpose, taint.key.rsplit('/').next()) {
            (TaintPurpose::Startup, _) => text!(
                f,
                "Find the agent or controller that has not finished setting up {}. It removes the taint itself.",
                node
            ),
            (TaintPurpose::Removal, _) => keep_data.unwrap_or(text!(f, "Replace {}, which is on its way out.", node)),
            (_, Some("disk-pressure")) => text!(
                f,
                "Free disk space on {}: unused images, logs and emptyDir volumes. The taint then goes by itself.",
                node
            ),
            (_, Some("memory-pressure" | "pid-pressure")) => {
                text!(f, "Find and limit what exhausts {}. The taint then goes by itself.", node)
            }
            _ => keep_data.unwrap_or(text!(
                f,
                "Repair or replace {}. The taint goes by itself once the node is healthy.",
                node
            )),
        }
    });
}

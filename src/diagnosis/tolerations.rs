//! Which tainted nodes a pod was meant for, and tolerations that were written for a taint and just miss it.

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{NodeInfo, platforms},
    diagnosis::{context::AnalysisContext, similar},
    k8s::{PodSpec, Taint, TaintPurpose, Toleration},
    limits::{NODES_EXAMINED, TERMS_EXAMINED},
    simulation::Edit,
};

/// Of a taint that the pod does not tolerate: the tolerations in which only the effect, the value or a typo is wrong.
pub fn aimed_at<'s>(spec: &'s PodSpec, taint: &Taint) -> impl Iterator<Item = &'s Toleration> {
    let is_aimed = |each: &&Toleration| each.key == taint.key || similar::closest(&each.key, [&taint.key]).is_some();
    spec.tolerations.iter().take(TERMS_EXAMINED).filter(is_aimed)
}

/// Corrects a toleration that was written for the taint, or adds one. Never for a system node's taint.
pub fn tolerate(spec: &PodSpec, taint: &Taint) -> Option<Edit> {
    // One with quite another value may be there for another pool.
    let is_typo = |each: &&Toleration| {
        each.value.is_empty() || each.value == taint.value || similar::closest(&each.value, [&taint.value]).is_some()
    };
    let replaces = aimed_at(spec, taint).find(is_typo).cloned();
    (!taint.is_off_limits()).then(|| Edit::Tolerate { taint: taint.clone(), replaces })
}

pub fn untolerated_on<'s>(cx: &AnalysisContext<'_>, node: &'s NodeInfo) -> Vec<&'s Taint> {
    let deliberate = node.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
    deliberate.map(|(taint, _)| taint).filter(|taint| !cx.pod.spec.tolerates(taint)).collect()
}

/// The tainted node that the pod was most likely meant for: a machine, not the system's, that a toleration aims at.
pub fn meant_node<'a>(cx: &AnalysisContext<'a>) -> Option<&'a NodeInfo> {
    let tainted = cx.results.nodes_where(|row| row.hardest == Cause::UntoleratedTaint);
    tainted.unique_by(|node| &node.object.spec.taints).take(NODES_EXAMINED).min_by_key(|node| {
        let taints = untolerated_on(cx, node);
        let is_aimed_at = taints.iter().any(|taint| aimed_at(&cx.pod.spec, taint).next().is_some());
        (platforms::is_virtual(&node.object), taints.iter().any(|taint| taint.is_off_limits()), !is_aimed_at)
    })
}

//! Tolerations that just miss, and the conditions behind health taints.

use crate::{
    api::Cause,
    cluster::NodeInfo,
    diagnosis::{AnalysisContext, finding::Finding, similar},
    k8s::{Taint, TaintPurpose, Toleration},
    scheduler::Blocker,
};

const NODES_EXAMINED: usize = 50;

fn untolerated_on<'s>(cx: &AnalysisContext<'_>, node: &'s NodeInfo) -> Vec<&'s Taint> {
    let deliberate = node.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
    deliberate.map(|(taint, _)| taint).filter(|taint| !cx.pod.spec.tolerates(taint)).collect()
}

/// The tainted node that the pod was most likely meant for: one that a toleration aims at, and not a system node.
fn meant_node<'a>(cx: &AnalysisContext<'a>) -> Option<&'a NodeInfo> {
    let tainted = cx.results.nodes_where(|row| row.hardest == Cause::UntoleratedTaint);
    let kinds = itertools::Itertools::unique_by(tainted, |node| untolerated_on(cx, node)).take(NODES_EXAMINED);
    kinds.min_by_key(|node| {
        let taints = untolerated_on(cx, node);
        let is_aimed_at = taints.iter().any(|taint| cx.pod.spec.tolerations.iter().any(|each| misses(each, taint)));
        (taints.iter().any(|taint| taint.is_off_limits()), !is_aimed_at)
    })
}

pub fn untolerated(cx: &AnalysisContext<'_>, closest: &NodeInfo) -> Finding {
    let node = meant_node(cx).unwrap_or(closest);
    let taints = untolerated_on(cx, node).into_iter().cloned().collect();
    Finding::Untolerated { taints, place: node.into(), nodes: cx.results.count(Cause::UntoleratedTaint) }
}

/// Whether a toleration that does not cover the taint was written for it: only its effect, or a typo, is wrong.
pub fn misses(toleration: &Toleration, taint: &Taint) -> bool {
    toleration.key == taint.key || similar::closest(&toleration.key, [&taint.key]).is_some()
}

pub fn follow(cx: &AnalysisContext<'_>, findings: &mut Vec<Finding>) {
    let is_cause = cx.results.rows.first().is_some_and(|row| row.hardest == Cause::UntoleratedTaint);
    for taint in meant_node(cx).filter(|_| is_cause).into_iter().flat_map(|node| untolerated_on(cx, node)) {
        let near = cx.pod.spec.tolerations.iter().find(|toleration| misses(toleration, taint));
        findings.extend(near.map(|near| Finding::TolerationMisses { toleration: near.clone(), taint: taint.clone() }));
    }
    let Some(node) = cx.closest else { return };
    for blocker in &cx.blockers {
        if let Blocker::Taint(taint, _) = blocker
            && let Some(condition) = node.object.condition_behind(taint)
        {
            findings.push(Finding::NodeCondition { node: node.name.clone(), condition: condition.clone() });
        }
    }
}

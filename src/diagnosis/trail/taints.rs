//! Tolerations that just miss, and the conditions behind health taints.

use crate::{
    api::Cause,
    cluster::Site,
    diagnosis::{Case, finding::Finding, similar},
    filters::Blocker,
    objects::{Taint, TaintPurpose, Toleration},
};

const NODES_EXAMINED: usize = 50;

fn untolerated_on<'s>(case: &Case<'_>, site: &'s Site) -> Vec<&'s Taint> {
    let deliberate = site.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
    deliberate.map(|(taint, _)| taint).filter(|taint| !case.pod.spec.tolerates(taint)).collect()
}

/// The tainted node that the pod was most likely meant for: one that a toleration aims at, and not a system node.
fn meant_node<'a>(case: &Case<'a>) -> Option<&'a Site> {
    let tainted = case.survey.sites_where(|row| row.hardest == Cause::UntoleratedTaint);
    let kinds = itertools::Itertools::unique_by(tainted, |site| untolerated_on(case, site)).take(NODES_EXAMINED);
    kinds.min_by_key(|site| {
        let taints = untolerated_on(case, site);
        let is_aimed_at = taints.iter().any(|taint| case.pod.spec.tolerations.iter().any(|each| misses(each, taint)));
        (taints.iter().any(|taint| taint.is_off_limits()), !is_aimed_at)
    })
}

pub fn untolerated(case: &Case<'_>, closest: &Site) -> Finding {
    let site = meant_node(case).unwrap_or(closest);
    let taints = untolerated_on(case, site).into_iter().cloned().collect();
    Finding::Untolerated { taints, place: site.into(), nodes: case.survey.count(Cause::UntoleratedTaint) }
}

/// Whether a toleration that does not cover the taint was written for it: only its effect, or a slip, is wrong.
pub fn misses(toleration: &Toleration, taint: &Taint) -> bool {
    toleration.key == taint.key || similar::closest(&toleration.key, [&taint.key]).is_some()
}

pub fn follow(case: &Case<'_>, findings: &mut Vec<Finding>) {
    let is_cause = case.survey.rows.first().is_some_and(|row| row.hardest == Cause::UntoleratedTaint);
    for taint in meant_node(case).filter(|_| is_cause).into_iter().flat_map(|site| untolerated_on(case, site)) {
        let near = case.pod.spec.tolerations.iter().find(|toleration| misses(toleration, taint));
        findings.extend(near.map(|near| Finding::TolerationMisses { toleration: near.clone(), taint: taint.clone() }));
    }
    let Some(site) = case.closest else { return };
    for blocker in &case.blockers {
        if let Blocker::Taint(taint, _) = blocker
            && let Some(condition) = site.node.condition_behind(taint)
        {
            findings.push(Finding::NodeCondition { node: site.name.clone(), condition: condition.clone() });
        }
    }
}

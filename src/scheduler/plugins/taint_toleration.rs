//! TaintToleration: every NoSchedule and NoExecute taint must be tolerated.

use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{PodSpec, Taint, Toleration},
    scheduler::{
        Blocker,
        budget::{Budget, MOST_BLOCKERS, PodRule},
    },
};

/// Sorted by key, so that a taint meets only the tolerations for its key and those for any. `None` if past the budget.
pub struct Tolerations(Option<Vec<Toleration>>);

impl Tolerations {
    pub fn pre_filter(cluster: &Cluster, spec: &PodSpec, budget: &Budget) -> Self {
        let mut sorted = spec.tolerations.clone();
        sorted.sort_by(|a, b| a.key.cmp(&b.key));
        let most_of_one_key = sorted.chunk_by(|a, b| a.key == b.key).map(<[_]>::len).max().unwrap_or(0);
        Self(budget.affords(PodRule::Tolerations, most_of_one_key, || cluster.nodes.len()).then_some(sorted))
    }

    pub fn cover(&self, taint: &Taint) -> bool {
        let Some(sorted) = &self.0 else { return true };
        ["", &taint.key].into_iter().any(|key| {
            let from_key = &sorted[sorted.partition_point(|each| each.key.as_str() < key)..];
            from_key.iter().take_while(|each| each.key == key).any(|each| each.covers(taint))
        })
    }

    #[inline]
    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        for (taint, purpose) in node.taints.iter().filter(|(taint, _)| !self.cover(taint)).take(MOST_BLOCKERS) {
            blockers.push(Blocker::Taint(taint.clone(), *purpose));
        }
    }
}

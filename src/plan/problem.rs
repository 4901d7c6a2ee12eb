//! A workload that fails or lacks pods, and why.

use std::sync::Arc;

use super::failures::{Facts, Failing, RULES};
use crate::{
    cluster::{Cluster, Owner, WorkloadId},
    findings::{Findings, Recorder},
    k8s::Pod,
    proof::{Failure, Impact},
    text::{Formatter, Readers, Text, separated},
};

pub struct Problem {
    pub impact: Impact,
    pub workload: WorkloadId,
    /// How many pods have no place, or are not made.
    pub missing: usize,
    /// Whether a change brings it about.
    pub is_new: bool,
    pub found: Findings<Facts>,
}

impl Problem {
    pub fn of(cx: &Failing<'_>) -> Self {
        let (impact, unplaced) = (cx.impact, cx.failure.unplaced());
        let readers = match unplaced {
            Some((pod, ..)) => Readers::of(pod),
            None => Readers::of_namespace(&impact.owner.key.namespace),
        };
        let mut out = Recorder { readers, found: Findings::with(Facts::default()) };
        out.run(RULES, cx);
        let (workload, missing) = match (cx.failure, unplaced) {
            (_, Some((pod, pods, _))) => (cx.cluster.workload_id(pod), pods),
            (Failure::NotReplaced(pod, _) | Failure::NotStarted(pod, _), _) => {
                (cx.cluster.workload_id_of_placed(&pod.shared), impact.before.saturating_sub(impact.after).max(1))
            }
            _ => (WorkloadId::Owned(impact.owner.clone()), 0),
        };
        Self { impact: impact.clone(), workload, missing, is_new: cx.is_new, found: out.finish() }
    }

    pub fn owner(&self) -> &Owner {
        &self.impact.owner
    }

    /// Its pod that has no place, and the cluster in which it has none.
    pub fn unplaced(&self) -> Option<(&Arc<Pod>, &Cluster)> {
        let (failure, cluster) = self.impact.failure.as_ref()?;
        Some((failure.unplaced()?.0, cluster))
    }

    pub fn message(&self, f: &Formatter<'_>) -> Text {
        separated(self.found.all.iter().map(|finding| finding.message.to(f).clone()), " ")
    }
}

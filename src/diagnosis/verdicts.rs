//! The verdicts on one workload's unscheduled pods. `explain`, `status` and the controller all get theirs here, and
//! differ only in where the analyses come from.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{Analysis, Report, Verdict};
use crate::{
    api::{Cause, SchedulingDiagnosis},
    cluster::Cluster,
    k8s::Pod,
    text::Audience,
};

pub struct Verdicts<'a> {
    /// In the order given, without those that got no analysis.
    pub pods: Vec<Judged<'a>>,
    affected: BTreeMap<Cause, usize>,
    cluster: &'a Cluster,
    now: Timestamp,
}

pub struct Judged<'a> {
    pub pod: &'a Pod,
    pub analysis: Arc<Analysis>,
    pub verdict: Verdict,
}

impl<'a> Verdicts<'a> {
    /// `analyse` also says whether the scheduler has had its time to place the pod.
    pub fn of(
        cluster: &'a Cluster,
        now: Timestamp,
        pods: &[&'a Pod],
        mut analyse: impl FnMut(&Pod) -> Option<(Arc<Analysis>, bool)>,
    ) -> Self {
        let mut verdicts = Self { pods: Vec::new(), affected: BTreeMap::new(), cluster, now };
        for pod in pods {
            let Some((analysis, has_settled)) = analyse(pod) else { continue };
            let verdict = analysis.verdict(cluster, pod, now, has_settled);
            *verdicts.affected.entry(verdict.state.cause).or_default() += 1;
            verdicts.pods.push(Judged { pod, analysis, verdict });
        }
        verdicts
    }

    /// How many of the pods have this cause.
    pub fn affected_by(&self, cause: Cause) -> usize {
        self.affected.get(&cause).copied().unwrap_or_default()
    }

    pub fn diagnosis(&self, judged: &Judged, audience: Audience) -> SchedulingDiagnosis {
        judged.report(self.cluster, audience).diagnosis(self.affected_by(judged.cause()), self.now)
    }
}

impl Judged<'_> {
    pub fn cause(&self) -> Cause {
        self.verdict.state.cause
    }

    pub fn report<'r>(&'r self, cluster: &'r Cluster, audience: Audience) -> Report<'r> {
        Report { cluster, pod: self.pod, analysis: &self.analysis, verdict: &self.verdict, audience }
    }
}

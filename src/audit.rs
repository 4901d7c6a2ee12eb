//! What runs today, and would not come back. Pure.
//!
//! Each [`Check`] is a list of scenarios for the proof, and a risk is a workload that fails in one. The forecast's rules
//! say why, and a plan's actions mend it. There is no rule or simulation here.

mod checks;
mod remedies;
mod report;
mod subjects;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use self::{checks::Checks, subjects::Subjects};
use crate::{
    api::{Check, WorkloadRisk},
    cluster::{Cluster, Owner},
    explainer::Selection,
    k8s::Kind,
    limits::RISKS_WITH_REMEDIES,
    plan::{in_words, unread_for_admission},
    simulation::Strategy,
    text::{Audience, Formatter, Text},
};

pub struct Auditor<'a> {
    pub now: Timestamp,
    pub strategy: Strategy,
    pub checks: &'a [Check],
    pub selection: &'a Selection,
    /// Who reads what is said of each workload, and who reads the rest.
    pub audience_of: &'a dyn Fn(&Owner) -> Audience,
    pub audience: Audience,
}

pub struct Audit {
    /// Those that would be down come first.
    pub workloads: Vec<AtRisk>,
    pub checks: Vec<Tally>,
    /// For each zone, how many workloads its loss would leave short of pods.
    pub zones: Vec<(Text, usize)>,
    /// The workloads of operators that podfit does not know, which get no check.
    pub unchecked: usize,
    /// The kinds that could refuse a new pod, and were not read.
    pub unread: Vec<Kind>,
}

pub struct AtRisk {
    pub resource: WorkloadRisk,
    /// Whether some risk other than `tied_by_disk` leaves it with no ready pod.
    pub would_be_down: bool,
    /// The check that it fails only as a single pod that a disk ties to the lost node.
    pub tied_by_disk: Option<Check>,
}

/// How one check went.
pub struct Tally {
    pub check: Check,
    /// `None` if it does not apply to this cluster.
    pub checked: Option<usize>,
    pub at_risk: usize,
    pub accepted: usize,
    /// Why it could not be made, for some workloads or for all.
    pub not_made: Vec<Text>,
}

impl Auditor<'_> {
    pub fn audit(&self, cluster: &Cluster) -> Audit {
        let mut checks = Checks::of(cluster, self.now, self.strategy);
        let subjects = Subjects::of(cluster, &checks.ready, self.selection);
        let everyone = Subjects::of(cluster, &checks.ready, &Selection::default());
        let outcome = checks.run(&subjects, &everyone, self.checks);
        let f = Formatter::new(self.selection.namespace.as_deref().unwrap_or_default(), self.audience);

        let (mut by_workload, mut tallies) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for check in Check::ALL.into_iter().filter(|check| self.checks.contains(check)) {
            let failed = outcome.risks.iter().filter(|risk| risk.check == check);
            let (accepted, open): (Vec<_>, Vec<_>) =
                failed.partition(|risk| subjects.accepts(&risk.impact.owner, check));
            let unknowns = Vec::from_iter(outcome.unknowns.get(&check).into_iter().flatten().cloned());
            let checked = subjects.of_check(check).filter(|owner| !outcome.is_told_earlier(owner, check)).count();
            tallies.push(Tally {
                check,
                checked: (check != Check::ZoneLoss || !outcome.zones.is_empty()).then_some(checked),
                at_risk: open.len(),
                accepted: accepted.len(),
                not_made: in_words(&f, &unknowns).into_iter().map(|(_, reason)| reason).collect(),
            });
            open.into_iter().for_each(|risk| by_workload.entry(&risk.impact.owner).or_default().push(risk));
        }

        let mut workloads = Vec::new();
        for (turn, (owner, risks)) in by_workload.into_iter().enumerate() {
            let report = report::Report {
                checks: &checks,
                audience: (self.audience_of)(owner),
                may_simulate: turn < RISKS_WITH_REMEDIES,
            };
            workloads.extend(report.at_risk(owner, &risks));
        }
        workloads.sort_by_key(|each| !each.would_be_down);
        let zones = outcome.zones.iter().map(|(zone, short)| (f.word(zone), *short)).collect();
        let pods = subjects.of_check(Check::Restart).filter_map(|owner| checks.ready.pods_of(owner).first());
        let unread = pods.flat_map(|pod| unread_for_admission(cluster, &pod.shared.namespace, &pod.shared.spec));
        let unread = Vec::from_iter(BTreeSet::from_iter(unread));
        Audit { workloads, checks: tallies, zones, unchecked: subjects.unchecked, unread }
    }
}

impl Audit {
    /// Whether a gate must refuse.
    pub fn fails(&self) -> bool {
        !self.workloads.is_empty() || self.checks.iter().any(|tally| !tally.not_made.is_empty())
    }
}

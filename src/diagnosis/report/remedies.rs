//! The remedies that one pod is offered, in their final order.

use super::Report;
use crate::{
    api::{self, Action},
    diagnosis::{
        finding::Property,
        remedies::{Printer, Remedy, Simulated, ranked},
    },
    simulation::Edit,
    text::{Formatter, Text},
};

impl Report<'_> {
    pub(super) fn ranked_remedies(&self) -> Vec<Remedy<'_>> {
        let (forecast, analysis) = (&self.verdict.forecast, self.analysis);
        let simulated = analysis.found.remedies.iter().map(Remedy::Simulated);
        let shared = simulated.chain(analysis.findings.advice().map(Remedy::Advice));
        let own: Vec<_> = self.verdict.findings.advice().chain(forecast.advice()).map(Remedy::Advice).collect();
        let is_open = |action| forecast.allows(action) && own.iter().all(|advice| advice.action() != action);
        let vetoes: Vec<_> = analysis.findings.vetoes().chain(self.verdict.findings.vetoes()).collect();
        ranked(own.iter().copied().chain(shared.filter(|remedy| is_open(remedy.action()))).collect(), &vetoes)
    }

    /// How many nodes place all the workload's pods, if nodes alone do.
    pub fn new_nodes(&self) -> Option<usize> {
        let mut whole = self.analysis.found.remedies.iter().filter(|remedy| remedy.proof.is_whole());
        whole.find(|remedy| remedy.action == Action::AddNode).map(Simulated::new_nodes)
    }

    pub(super) fn description(&self, f: &Formatter<'_>, remedy: Remedy<'_>) -> Text {
        match remedy {
            Remedy::Simulated(remedy) => {
                let Simulated { operations, proof, .. } = remedy.for_pod(self.cluster, self.pod);
                self.printer(f).description(&operations, &proof)
            }
            Remedy::Advice(advice) => advice.description.to(f).clone(),
        }
    }

    pub(super) fn remedy(&self, f: &Formatter<'_>, remedy: Remedy<'_>) -> api::Remedy {
        match remedy {
            Remedy::Simulated(remedy) => {
                let Simulated { action, operations, proof, .. } = remedy.for_pod(self.cluster, self.pod);
                self.printer(f).remedy(action, &operations, &proof, self.scheduler_will_follow(remedy))
            }
            Remedy::Advice(advice) => advice.to(f),
        }
    }

    fn printer<'f>(&'f self, f: &'f Formatter<'f>) -> Printer<'f> {
        Printer { cluster: self.cluster, f, pod: Some(self.pod), is_for_manifests: self.pod.is_hypothetical() }
    }

    /// A simulation speaks only for a scheduler that runs, and that has shown no rule of its own.
    fn scheduler_will_follow(&self, remedy: &Simulated) -> bool {
        let mut edits = remedy.operations.iter().flat_map(|operation| operation.edits());
        let changes_scheduler = edits.any(|edit| matches!(edit, Edit::Scheduler(_)));
        let is_silent = self.verdict.findings.has(Property::SchedulerSilent) && !changes_scheduler;
        self.analysis.is_provable && !is_silent && !self.scheduler_departs()
    }

    /// Whether the scheduler may have a rule for this pod that podfit does not know.
    pub fn scheduler_departs(&self) -> bool {
        [&self.analysis.findings, &self.verdict.findings].iter().any(|found| found.has(Property::SchedulerDeparts))
    }
}

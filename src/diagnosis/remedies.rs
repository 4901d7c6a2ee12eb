//! What to change. The search drafts a few lists of operations for the pod's workload, and keeps each with what a
//! simulation of it shows. Descriptions, costs, steps and commands only print those operations.

mod buying;
mod commands;
mod competitors;
mod costs;
mod descriptions;
mod draft;
mod enlarging;
mod lowering;
mod manager;
mod options;
mod patch;
mod printer;
mod proof;
mod requests;
mod room;
mod search;
mod steps;
mod subject;

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use self::search::Search;
pub use self::{manager::Manager, options::PlanOptions, printer::Printer};
use super::{
    AnalysisContext,
    finding::Findings,
    suggestion::{Advice, Rank, Suggestion, Veto},
};
use crate::{
    api::{Action, Cause},
    cluster::{Cluster, EquivalenceClass, WorkloadId},
    k8s::{Kind, Pod},
    proof::{Doubt, Proof},
    simulation::{Operation, template_owner},
};

/// More than this is a list to study, and nobody studies at night.
const MAX_REMEDIES: usize = 4;

#[derive(Clone, Debug)]
pub struct Simulated {
    pub action: Action,
    pub rank: Rank,
    pub operations: Vec<Operation>,
    pub proof: Proof,
}

/// What the search found for one workload.
#[derive(Debug, Default)]
pub struct Found {
    pub remedies: Vec<Simulated>,
    /// Whether it ran out of steps before it had tried everything.
    pub is_cut_short: bool,
}

/// Searches that the like pods of one workload share, though their claims or nodes differ. It holds for one state of
/// the cluster.
#[derive(Default)]
pub struct Proofs(HashMap<(WorkloadId, EquivalenceClass, Cause), Searched>);

/// What a search was given, and what it found.
type Searched = (Vec<Suggestion>, Arc<Found>);

#[derive(Clone, Copy)]
pub enum Remedy<'a> {
    Simulated(&'a Simulated),
    Advice(&'a Advice),
}

pub(super) fn find(cx: &AnalysisContext<'_>, cause: Cause, findings: &Findings, proofs: &mut Proofs) -> Arc<Found> {
    let key = (cx.cluster.workload_id(cx.pod), EquivalenceClass::of(cx.pod), cause);
    let suggestions = findings.suggestions.clone();
    if let Some((_, found)) = proofs.0.get(&key).filter(|(known, _)| *known == suggestions) {
        return Arc::clone(found);
    }
    let found = Arc::new(Search::new(cx, cause, &suggestions).map(Search::run).unwrap_or_default());
    proofs.0.insert(key, (suggestions, Arc::clone(&found)));
    found
}

/// The best remedy of each kind, best first. Rank goes by kind and not by the mark, so advice to mend what is broken
/// comes before a verified new node.
pub fn ranked<'a>(all: Vec<Remedy<'a>>, vetoes: &[&Veto]) -> Vec<Remedy<'a>> {
    let is_proven = |action| {
        all.iter().any(|each| matches!(each, Remedy::Simulated(each) if each.action == action && each.proof.is_whole()))
    };
    let is_covered = |remedy: &Remedy<'_>| match remedy {
        Remedy::Advice(advice) => advice.rank > Rank::Mend && is_proven(advice.action),
        Remedy::Simulated(_) => false,
    };
    let allowed = all.iter().filter(|remedy| !vetoes.contains(&&Veto::Action(remedy.action())) && !is_covered(remedy));
    allowed.copied().sorted_by_key(Remedy::standing).unique_by(Remedy::action).take(MAX_REMEDIES).collect()
}

impl Remedy<'_> {
    pub fn action(&self) -> Action {
        match self {
            Self::Simulated(remedy) => remedy.action,
            Self::Advice(advice) => advice.action,
        }
    }

    /// The least comes first.
    fn standing(&self) -> (bool, Rank, bool, i64) {
        match self {
            Self::Simulated(remedy) => remedy.standing(),
            Self::Advice(advice) => (false, advice.rank, true, i64::MAX),
        }
    }
}

impl Simulated {
    /// Like Jobs share a search, whose edits are then made to the pod's own Job.
    pub fn for_pod(&self, cluster: &Cluster, pod: &Pod) -> Self {
        let mut remedy = self.clone();
        for operation in &mut remedy.operations {
            if let Operation::EditTemplate { owner, example, .. } = operation
                && owner.known_kind() == Some(Kind::Job)
                && example.spec.node_name.is_empty()
                && let Some(own) = template_owner(cluster, pod)
            {
                *owner = own;
            }
        }
        remedy
    }

    /// How many nodes it adds.
    pub fn new_nodes(&self) -> usize {
        self.operations.iter().map(Operation::new_nodes).sum()
    }

    fn standing(&self) -> (bool, Rank, bool, i64) {
        let rank = if self.proof.does_harm() { self.rank.max(Rank::DisturbOthers) } else { self.rank };
        let left = (self.proof.waiting - self.proof.places.unwrap_or(0)) as i64;
        let burden = self.operations.iter().map(costs::burden).sum::<i64>();
        // The room that it frees would most likely go to one of the many other pods that wait.
        let is_contested = self.proof.doubts.contains(&Doubt::OthersLeftOut) && self.new_nodes() == 0;
        (self.proof.is_partial() || is_contested, rank, !self.proof.is_sound(), (left << 32).saturating_add(burden))
    }
}

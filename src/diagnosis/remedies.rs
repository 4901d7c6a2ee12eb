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
    cluster::{EquivalenceClass, WorkloadId},
    limits::LIKE_PODS_SEARCHED,
    proof::Proof,
    simulation::Operation,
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
pub struct Proofs {
    searches: HashMap<(WorkloadId, EquivalenceClass, Cause), Searched>,
    /// How many pods of each class those have simulated.
    like_pods: HashMap<EquivalenceClass, usize>,
}

/// What a search was given, and what it found.
type Searched = (Vec<Suggestion>, Arc<Found>);

#[derive(Clone, Copy)]
pub enum Remedy<'a> {
    Simulated(&'a Simulated),
    Advice(&'a Advice),
}

pub(super) fn find(cx: &AnalysisContext<'_>, cause: Cause, findings: &Findings, proofs: &mut Proofs) -> Arc<Found> {
    let class = EquivalenceClass::of(cx.pod);
    let key = (cx.cluster.workload_id(cx.pod), class, cause);
    let suggestions = findings.suggestions.clone();
    if let Some((_, found)) = proofs.searches.get(&key).filter(|(known, _)| *known == suggestions) {
        return Arc::clone(found);
    }
    let like_pods = proofs.like_pods.entry(class).or_default();
    if *like_pods >= LIKE_PODS_SEARCHED {
        return Arc::new(Found { remedies: Vec::new(), is_cut_short: true });
    }
    *like_pods += cx.cluster.waiting.alike(class).count();
    let found = Arc::new(Search::new(cx, cause, &suggestions).map(Search::run).unwrap_or_default());
    proofs.searches.insert(key, (suggestions, Arc::clone(&found)));
    found
}

/// The best remedy of each kind, best first. Rank goes by kind and not by the mark, so advice to mend what is broken
/// comes before a verified new node.
pub fn ranked<'a>(all: Vec<Remedy<'a>>, vetoes: &[&Veto]) -> Vec<Remedy<'a>> {
    let is_proven = |action| {
        all.iter().any(|each| matches!(each, Remedy::Simulated(each) if each.action == action && each.proof.is_whole()))
    };
    let is_covered = |remedy: &Remedy<'_>| matches!(remedy, Remedy::Advice(advice) if advice.rank > Rank::Mend && is_proven(advice.action));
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
    /// How many nodes it adds.
    pub fn new_nodes(&self) -> usize {
        self.operations
            .iter()
            .map(|operation| if let Operation::AddNodes { count, .. } = operation { *count } else { 0 })
            .sum()
    }

    fn standing(&self) -> (bool, Rank, bool, i64) {
        let rank = if self.proof.does_harm() { self.rank.max(Rank::DisturbOthers) } else { self.rank };
        let left = (self.proof.waiting - self.proof.places.unwrap_or(0)) as i64;
        let burden = self.operations.iter().map(costs::burden).sum::<i64>();
        (self.proof.is_partial(), rank, !self.proof.is_sound(), (left << 32).saturating_add(burden))
    }
}

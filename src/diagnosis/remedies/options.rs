//! What a plan may do for one workload, beside adding copies of nodes.

use super::search::Search;
use crate::{
    api::{Action, Cause},
    diagnosis::{
        AnalysisContext,
        finding::Findings,
        suggestion::{Rank, Suggestion, Veto},
    },
    k8s::Str,
    simulation::{Machine, Operation, has_accelerators},
};

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    /// Corrects a mistake, which no node should be bought around.
    pub correction: Option<(Action, Vec<Operation>)>,
    /// For a pod that no copy of a node could take: larger ones, or else the node that it is tied to, resized.
    pub larger: Vec<Machine>,
    pub resizes: Vec<Operation>,
    /// Evictions that place all the workload's pods and harm nobody.
    pub moves: Vec<Operation>,
    pub is_blocked_by_own_rollout: bool,
    /// The nodes that must not be copied for it, and whether any may.
    pub not_to_copy: Vec<Str>,
    pub may_add_nodes: bool,
}

impl PlanOptions {
    pub fn of(cx: &AnalysisContext<'_>, cause: Cause, findings: &Findings, may_move: bool) -> Self {
        let Some(search) = Search::new(cx, cause, &findings.suggestions) else { return Self::default() };
        let mut drafts = findings.suggestions.iter().filter_map(|suggestion| match suggestion {
            Suggestion::Prerequisite(_) => Some(search.draft(Action::CheckScheduler, Rank::CorrectMistake)),
            _ => search.first_draft(suggestion),
        });
        let correction = drafts.find(|draft| {
            draft.rank == Rank::CorrectMistake
                && search.allows(draft.action)
                && search.subject.edited(&draft.edits).is_some()
        });

        let is_about_room = matches!(cause, Cause::NodesFull | Cause::RequestTooLarge) && correction.is_none();
        let may_enlarge = is_about_room && search.allows(Action::UseLargerNodes) && !search.fits_a_new_node();
        let larger = if may_enlarge { search.larger_machines() } else { Vec::new() };
        let may_evict = may_move && cause.blocks_suitable_nodes() && search.allows(Action::FreeCapacity);
        let moves = if may_evict { harmless_moves(&search) } else { Vec::new() };
        let is_rollout = |suggestion: &Suggestion| matches!(suggestion, Suggestion::StopOldPodFirst { .. });
        let not_to_copy =
            search.vetoes.iter().filter_map(|veto| if let Veto::Copy(nodes) = veto { Some(nodes) } else { None });
        Self {
            correction: correction.map(|draft| (draft.action, draft.operations(&search.subject))),
            resizes: if may_enlarge && larger.is_empty() { search.resizes() } else { Vec::new() },
            larger,
            moves,
            is_blocked_by_own_rollout: findings.suggestions.iter().any(is_rollout),
            not_to_copy: not_to_copy.flatten().cloned().collect(),
            may_add_nodes: search.allows(Action::AddNode),
        }
    }
}

fn harmless_moves(search: &Search<'_, '_>) -> Vec<Operation> {
    let Some(remedy) = search.moving() else { return Vec::new() };
    let worst_rank = if has_accelerators(search.cx.filters.requests()) { Rank::MoveCostly } else { Rank::MoveCheap };
    let is_harmless = remedy.proof.is_whole() && remedy.proof.is_sound() && remedy.rank <= worst_rank;
    if is_harmless { remedy.operations } else { Vec::new() }
}

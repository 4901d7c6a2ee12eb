//! What a plan may do for one workload, beside adding copies of nodes.

use itertools::Itertools;

use super::search::Search;
use crate::{
    api::{Action, Cause},
    diagnosis::{
        AnalysisContext,
        finding::Findings,
        suggestion::{Rank, Suggestion, Veto},
    },
    k8s::Str,
    simulation::{Machine, Operation},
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
        let openings = findings.suggestions.iter().filter_map(|suggestion| match suggestion {
            Suggestion::Prerequisite(_) => Some(search.draft(Action::CheckScheduler, Rank::CorrectMistake)),
            _ => search.opening(suggestion),
        });
        let mut openings = openings.filter(|draft| draft.rank == Rank::CorrectMistake && search.allows(draft.action));
        let correction = openings.find(|draft| search.subject.edited(&draft.edits).is_some());

        let is_about_room = matches!(cause, Cause::NodesFull | Cause::RequestTooLarge) && correction.is_none();
        let copy_would_do = || search.machines().iter().any(|machine| cx.filters.fits(&machine.template()));
        let may_enlarge = is_about_room && search.allows(Action::UseLargerNodes) && !copy_would_do();
        let larger = if may_enlarge { search.larger_machines() } else { Vec::new() };
        let moved = (may_move && cause.blocks_suitable_nodes() && search.allows(Action::FreeCapacity))
            .then(|| search.moving())
            .flatten();
        let is_cheap = |rank| {
            rank <= Rank::MoveCheap
                || (rank <= Rank::MoveCostly && crate::simulation::has_accelerators(cx.filters.requests()))
        };
        let not_to_copy =
            search.vetoes.iter().filter_map(|veto| if let Veto::Copy(nodes) = veto { Some(nodes) } else { None });
        Self {
            correction: correction.map(|draft| (draft.action, draft.operations(&search.subject))),
            resizes: if may_enlarge && larger.is_empty() { search.resizes() } else { Vec::new() },
            larger,
            moves: moved
                .filter(|each| each.proof.is_whole() && each.proof.is_sound() && is_cheap(each.rank))
                .map(|each| each.operations)
                .unwrap_or_default(),
            is_blocked_by_own_rollout: findings
                .suggestions
                .iter()
                .any(|it| matches!(it, Suggestion::StopOldPodFirst { .. })),
            not_to_copy: not_to_copy.flatten().cloned().collect_vec(),
            may_add_nodes: search.allows(Action::AddNode),
        }
    }
}

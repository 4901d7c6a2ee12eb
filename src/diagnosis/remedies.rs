//! What to change. Each remedy opens with a step that mends the cause, and is then completed until the pod fits on an
//! overlay of the model. The search is bounded: a few openings, each on a few nodes.

mod candidate;
mod capacity;
mod change;
mod commands;
pub mod patch;
mod requests;
pub mod wording;

use itertools::Itertools;

use self::candidate::Candidate;
pub use self::change::{Change, Size};
use super::{
    AnalysisContext,
    autoscalers::ScaleUpOptions,
    filter_results::{NodeRef, NodeResult},
    finding::Findings,
    suggestion::{Advice, Rank, Suggestion, Veto},
};
pub use crate::simulation::Edit;
use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    k8s::{SYSTEM_CRITICAL_PRIORITY, Str},
    scheduler::{Blocker, Reason},
};

const NODES_TRIED: usize = 4;
const CLASSES_TRIED: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// After the changes the pod fits on the node, or on a new one like it.
    Replayed {
        action: Action,
        place: NodeRef,
        changes: Vec<Change>,
    },
    Advice(Advice),
}

impl Remedy {
    pub fn action(&self) -> Action {
        match self {
            Self::Replayed { action, .. } => *action,
            Self::Advice(advice) => advice.action,
        }
    }

    /// How much a careful operator would mind it.
    pub fn penalty(&self) -> u32 {
        match self {
            Self::Replayed { changes, .. } => changes.iter().map(Change::penalty).sum(),
            Self::Advice(advice) => match advice.rank {
                Rank::Wait => 0,
                Rank::CorrectMistake | Rank::Mend => 10,
                Rank::MoveCheap | Rank::Spend => 40,
                _ => 50,
            },
        }
    }
}

/// The best remedy of each kind, best first.
pub(super) fn find<'a>(
    cx: &'a AnalysisContext<'a>,
    cause: Cause,
    findings: &'a Findings,
    scale_up: &ScaleUpOptions,
) -> Vec<Remedy> {
    let search = Search { cx, cause, findings };
    let model = scale_up.model.as_ref().and_then(|place| cx.cluster.nodes.named(&place.node));
    let mut found =
        Vec::from_iter(model.and_then(|node| search.candidate(node)?.on_new_node().finish(Action::AddNode)));
    found.extend(search.corrections());
    match cause {
        Cause::NodesFull | Cause::RequestTooLarge => found.extend(search.for_resources()),
        Cause::NoMatchingNode => found.extend(search.mending(Action::RelaxConstraint, |_| true)),
        Cause::VolumeTopologyConflict | Cause::ResourceNotOffered => found.extend(search.outside_selector()),
        Cause::UntoleratedTaint => found.extend(search.mending(Action::AddToleration, |row| row.hardest == cause)),
        Cause::NodesCordoned => found.extend(search.mending(Action::Uncordon, |row| row.hardest == cause)),
        Cause::HostPortConflict
        | Cause::PodAntiAffinityConflict
        | Cause::TopologySpreadUnmet
        | Cause::PodAffinityUnmet => {
            found.extend(search.mending(Action::RelaxConstraint, |row| row.hardest == cause));
            found.extend(search.beside_repeller());
        }
        _ => {}
    }
    if cause.blocks_suitable_nodes() {
        let nodes = search.nodes(|row| row.hardest == cause);
        found.extend(nodes.filter_map(|node| capacity::free(search.candidate(node)?)?.finish(Action::FreeCapacity)));
    }
    let is_replayed = |action| found.iter().any(|remedy: &Remedy| remedy.action() == action);
    let advice: Vec<_> = findings.advice().filter(|advice| !is_replayed(advice.action)).cloned().collect();
    found.extend(advice.into_iter().map(Remedy::Advice));
    found.retain(|remedy| !findings.vetoes().contains(&Veto::Action(remedy.action())));
    found.sort_by_key(Remedy::penalty);
    found.into_iter().unique_by(Remedy::action).collect()
}

struct Search<'s> {
    cx: &'s AnalysisContext<'s>,
    cause: Cause,
    findings: &'s Findings,
}

impl<'s> Search<'s> {
    /// The closest node, then the closest of each other pool and set of blockers.
    fn nodes(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'s NodeInfo> {
        self.cx.results.distinct(wanted).take(NODES_TRIED)
    }

    fn candidate(&self, node: &NodeInfo) -> Option<Candidate<'s>> {
        self.findings.suggestions.iter().try_fold(Candidate::new(self.cx, node), |candidate, each| match each {
            Suggestion::Prerequisite(edit) => candidate.edit(edit.clone()),
            _ => Some(candidate),
        })
    }

    /// Completes an opening on the node as it is and, unless that is cheap, on a new one like it.
    fn complete(&self, action: Action, candidate: Option<Candidate<'s>>) -> Vec<Remedy> {
        let Some(candidate) = candidate else { return Vec::new() };
        let mends_cause = |remedy: &Remedy| match remedy {
            Remedy::Replayed { changes, .. } => changes.iter().any(|change| change.action() == action),
            Remedy::Advice(_) => false,
        };
        let here = candidate.clone().finish(action).filter(mends_cause);
        let is_simple = matches!(&here, Some(Remedy::Replayed { changes, .. }) if changes.len() == 1 && self.cause != Cause::RequestTooLarge);
        let fresh = (!is_simple).then(|| candidate.on_new_node().finish(action)).flatten().filter(mends_cause);
        here.into_iter().chain(fresh).collect()
    }

    /// Clears each blocker of some nodes in the usual way.
    fn mending(&self, action: Action, wanted: impl Fn(&NodeResult) -> bool) -> Vec<Remedy> {
        let has_system_taint = |node: &NodeInfo| {
            node.taints.iter().any(|(taint, _)| taint.is_off_limits() && !self.cx.pod.spec.tolerates(taint))
        };
        let nodes = self.nodes(|row| wanted(row) && !has_system_taint(self.cx.results.node(row)));
        nodes.flat_map(|node| self.complete(action, self.candidate(node))).collect()
    }

    /// The fixes that the findings already spell out.
    fn corrections(&self) -> Vec<Remedy> {
        let cluster = self.cx.cluster;
        let open = |action, changes: Vec<Change>, named: &[Str]| {
            let closest = self.nodes(|_| true).take(if named.is_empty() { 2 } else { 0 });
            let nodes = named.iter().filter_map(|name| cluster.nodes.named(name)).chain(closest);
            let opened = nodes.map(|node| changes.iter().cloned().try_fold(self.candidate(node)?, Candidate::with));
            opened.flat_map(|candidate| self.complete(action, candidate)).collect_vec()
        };
        let each = self.findings.suggestions.iter().flat_map(|suggestion| match suggestion.clone() {
            Suggestion::Edits { action, edits, nodes, .. } => {
                open(action, edits.into_iter().map(Change::Pod).collect(), &nodes)
            }
            Suggestion::RuntimeClassSelector { class: name, from, to, nodes } => {
                open(Action::FixSelector, vec![Change::RuntimeClass { name, from, to }], &nodes)
            }
            Suggestion::StopOldPodFirst { deployment, old } => cluster.placed.get(&old).map_or(Vec::new(), |old| {
                open(
                    Action::ChangeRollout,
                    vec![Change::Rollout { deployment, old: old.clone() }],
                    std::slice::from_ref(&old.node),
                )
            }),
            Suggestion::Uncordon { node } => open(Action::Uncordon, Vec::new(), &[node]),
            Suggestion::RelaxFor { node } => open(Action::RelaxConstraint, Vec::new(), &[node]),
            Suggestion::Advice(_) | Suggestion::Prerequisite(_) | Suggestion::Veto(_) => Vec::new(),
        });
        each.collect()
    }

    fn for_resources(&self) -> Vec<Remedy> {
        let mut found = self.mending(Action::LowerRequests, |row| row.hardest == self.cause);
        for node in self.nodes(|row| row.hardest == self.cause).take(2) {
            let larger = |is_new| capacity::enlarge(self.candidate(node)?, is_new)?.finish(Action::UseLargerNodes);
            found.extend(
                (self.cause == Cause::RequestTooLarge).then(|| larger(true)).flatten().or_else(|| larger(false)),
            );
        }
        found.extend(self.outside_selector());
        found.extend(self.raising_priority().filter(|_| self.cause == Cause::NodesFull));
        found
    }

    fn outside_selector(&self) -> impl Iterator<Item = Remedy> {
        let outside = self.nodes(|row| row.reasons.are_only(&[Reason::SelectorMismatch]));
        outside.filter_map(|node| self.candidate(node)?.finish(Action::RelaxConstraint))
    }

    /// A rule that closes a whole zone can be lifted only on the node of the pod that has it.
    fn beside_repeller(&self) -> Option<Remedy> {
        self.cx.blockers.iter().find_map(|blocker| {
            let Blocker::Repelled { holder, .. } = blocker else { return None };
            let node = self.cx.cluster.nodes.named(&holder.node)?;
            self.complete(Action::RelaxConstraint, self.candidate(node)).into_iter().next()
        })
    }

    /// The lowest class that would let the pod preempt.
    fn raising_priority(&self) -> Option<Remedy> {
        let (cx, spec) = (self.cx, &self.cx.pod.spec);
        let is_higher = |value| value > spec.priority() && value < SYSTEM_CRITICAL_PRIORITY;
        let classes = cx
            .cluster
            .priority_classes
            .iter()
            .filter(|class| is_higher(class.value) && class.preemption_policy != "Never");
        classes
            .k_smallest_by_key(CLASSES_TRIED, |class| class.value)
            .find_map(|class| self.candidate(cx.closest?)?.preempting(class))
    }
}

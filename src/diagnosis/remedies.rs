//! What to change. Each remedy opens with a step that mends the cause, and is then completed until the pod fits on an
//! overlay of the model. The search is bounded: a few openings, each on a few nodes.

mod advice;
mod candidate;
mod capacity;
mod change;
pub mod patch;
mod requests;

use foldhash::HashSet;
use itertools::Itertools;

use self::candidate::Candidate;
pub use self::{
    advice::{Advice, for_verdict, while_resolving},
    change::{Change, Size},
};
use super::{
    AnalysisContext,
    autoscalers::ScaleUpOptions,
    filter_results::{NodeRef, NodeResult},
    finding::Finding,
};
pub use crate::simulation::Edit;
use crate::{
    api::{Action, Cause},
    cluster::{CPU, NodeInfo},
    k8s::{DEFAULT_SCHEDULER, SYSTEM_CRITICAL_PRIORITY, TaintPurpose},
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
            Self::Advice(advice) => advice.action(),
        }
    }

    /// How much a careful operator would mind it.
    pub fn penalty(&self) -> u32 {
        match self {
            Self::Replayed { changes, .. } => changes.iter().map(Change::penalty).sum(),
            Self::Advice(advice) => advice.penalty(),
        }
    }
}

/// The best remedy of each kind, best first.
pub(super) fn find<'a>(
    cx: &'a AnalysisContext<'a>,
    cause: Cause,
    lead: &Finding,
    findings: &'a [Finding],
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
            found.extend(search.for_empty_domain());
        }
        _ => {}
    }
    if (Cause::NodesFull..Cause::RequestTooLarge).contains(&cause) {
        let nodes = search.nodes(|row| row.hardest == cause);
        found.extend(nodes.filter_map(|node| capacity::free(search.candidate(node)?)?.finish(Action::FreeCapacity)));
        found.extend(search.for_room_elsewhere());
    }
    let is_replayed = |action| found.iter().any(|remedy: &Remedy| remedy.action() == action);
    let advice: Vec<_> =
        advice::for_analysis(cx, lead, findings).filter(|advice| !is_replayed(advice.action())).collect();
    found.extend(advice.into_iter().map(Remedy::Advice));
    found.sort_by_key(Remedy::penalty);
    found.into_iter().unique_by(Remedy::action).collect()
}

struct Search<'s> {
    cx: &'s AnalysisContext<'s>,
    cause: Cause,
    findings: &'s [Finding],
}

impl<'s> Search<'s> {
    /// The closest node, then the closest of each other pool and set of blockers.
    fn nodes(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'s NodeInfo> {
        let results = self.cx.results;
        let rows = results.rows.iter().filter(move |row| wanted(row));
        let mut seen = HashSet::default();
        let kinds = rows
            .enumerate()
            .filter(move |(rank, row)| seen.insert((row.node_type.pool, row.reasons, row.hardest, *rank.min(&2))));
        kinds.map(move |(_, row)| results.node(row)).take(NODES_TRIED)
    }

    /// Every candidate starts by correcting a mistyped scheduler name, without which nothing would place the pod.
    fn candidate(&self, node: &NodeInfo) -> Option<Candidate<'s>> {
        let candidate = Candidate::new(self.cx, node);
        match self.findings.iter().find(|finding| matches!(finding, Finding::SimilarScheduler { .. })) {
            Some(Finding::SimilarScheduler { meant, .. }) if meant == DEFAULT_SCHEDULER => {
                candidate.edit(Edit::Scheduler(meant.clone()))
            }
            _ => Some(candidate),
        }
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
        let cx = self.cx;
        let mut found = Vec::new();
        let mut open = |action, changes: Vec<Change>, wanted: &dyn Fn(&NodeResult) -> bool| {
            for node in self.nodes(wanted).take(2).filter(|_| !changes.is_empty()) {
                let candidate = self
                    .candidate(node)
                    .and_then(|candidate| changes.iter().cloned().try_fold(candidate, Candidate::with));
                found.extend(self.complete(action, candidate));
            }
        };
        let edits = |pick: &dyn Fn(&Finding) -> Option<Change>| self.findings.iter().filter_map(pick).collect_vec();
        let any = |_: &NodeResult| true;

        let meant = self
            .findings
            .iter()
            .filter_map(|finding| if let Finding::NearMiss { meant, .. } = finding { Some(meant) } else { None });
        let is_meant = |row: &NodeResult| meant.clone().all(|wanted| wanted.matches(cx.results.node(row).labels()));
        open(Action::FixSelector, edits(&|finding| change::selector_correction(cx, finding)), &is_meant);
        open(Action::LowerRequests, edits(&|finding| requests::unit_correction(cx, finding)), &any);
        open(Action::FixStorage, edits(&change::claim_correction), &any);
        open(Action::RelaxConstraint, edits(&|finding| change::scope_correction(cx, finding)), &any);
        if self.cause == Cause::SchedulingGated && !advice::is_queued(cx.pod) {
            open(Action::LiftGate, vec![Change::Pod(Edit::LiftGates)], &any);
        }
        for finding in self.findings {
            match finding {
                Finding::RolloutBlocked { deployment, old, .. } => {
                    let change = Change::Rollout { deployment: deployment.clone(), old: old.clone() };
                    open(Action::ChangeRollout, vec![change], &|row| cx.results.node(row).name == old.node);
                }
                Finding::SimilarCompanion { pod, term, typed, meant } => {
                    let key = &cx.pod.spec.affinity.pod_affinity.required[*term].topology_key;
                    let domain = cx.cluster.nodes.named(&pod.node).and_then(|node| node.labels().get(key));
                    let edit = Edit::Relabel { term: *term, from: typed.clone(), to: meant.clone() };
                    let is_beside = |row: &NodeResult| cx.results.node(row).labels().get(key) == domain;
                    open(Action::FixSelector, vec![Change::Pod(edit)], &is_beside);
                }
                Finding::TolerationMisses { taint, .. } => {
                    let is_tainted = |row: &NodeResult| {
                        row.hardest == self.cause && cx.results.node(row).object.spec.taints.contains(taint)
                    };
                    open(
                        Action::AddToleration,
                        Vec::from_iter(change::tolerate(&cx.pod.spec, taint).map(Change::Pod)),
                        &is_tainted,
                    );
                }
                _ => {}
            }
        }
        if self.cause == Cause::None {
            let candidate = cx.closest.and_then(|node| self.candidate(node));
            found.extend(self.complete(Action::CheckScheduler, candidate));
        }
        found
    }

    fn for_resources(&self) -> Vec<Remedy> {
        let mut found = self.mending(Action::LowerRequests, |row| row.hardest == self.cause);
        // No machine has 250M cores.
        let is_absurd = |finding: &Finding| matches!(finding, Finding::UnitSlip { resource, .. } if resource.is(CPU));
        for node in
            self.nodes(|row| row.hardest == self.cause).take(if self.findings.iter().any(is_absurd) { 0 } else { 2 })
        {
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

    fn for_room_elsewhere(&self) -> impl Iterator<Item = Remedy> {
        self.findings.iter().filter_map(|finding| {
            let Finding::RoomElsewhere { node, blocker, .. } = finding else { return None };
            let action = if blocker.reason() == Reason::Cordoned { Action::Uncordon } else { Action::RelaxConstraint };
            self.complete(action, self.candidate(self.cx.cluster.nodes.named(node)?)).into_iter().next()
        })
    }

    /// A rule that closes a whole zone can be lifted only on the node of the pod that has it.
    fn beside_repeller(&self) -> Option<Remedy> {
        self.cx.blockers.iter().find_map(|blocker| {
            let Blocker::Repelled { holder, .. } = blocker else { return None };
            let node = self.cx.cluster.nodes.named(&holder.node)?;
            self.complete(Action::RelaxConstraint, self.candidate(node)).into_iter().next()
        })
    }

    /// Spread is best mended by making the domain that holds the minimum down usable.
    fn for_empty_domain(&self) -> Option<Remedy> {
        self.findings.iter().find_map(|finding| {
            let Finding::EmptyDomainUnusable {
                node,
                blocker: Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon),
                ..
            } = finding
            else {
                return None;
            };
            self.candidate(self.cx.cluster.nodes.named(node)?)?.finish(Action::Uncordon)
        })
    }

    /// The lowest class that would let the pod preempt.
    fn raising_priority(&self) -> Option<Remedy> {
        let (cx, spec) = (self.cx, &self.cx.pod.spec);
        if self.findings.iter().any(|finding| matches!(finding, Finding::PreemptionPossible(_))) {
            return None;
        }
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

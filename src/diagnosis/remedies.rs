//! What to change. Each remedy opens with a step that mends the cause, and is then completed until the pod fits on an
//! overlay of the model. The search is bounded: a few openings, each on a few nodes.

mod advice;
mod capacity;
mod change;
mod edit;
pub mod patch;
mod plan;
mod requests;

use foldhash::HashSet;
use itertools::Itertools;

use self::plan::Plan;
pub use self::{
    advice::{Advice, for_verdict, while_resolving},
    change::{Change, Size},
    edit::Edit,
};
use super::{
    Case,
    autoscaler::Prospects,
    finding::Finding,
    survey::{Place, Row},
};
use crate::{
    api::{Action, Cause},
    cluster::{CPU, Site},
    filters::{Blocker, Reason},
    objects::{DEFAULT_SCHEDULER, SYSTEM_CRITICAL_PRIORITY, TaintPurpose},
};

const NODES_TRIED: usize = 4;
const CLASSES_TRIED: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// After the changes the pod fits on the node, or on a new one like it.
    Replayed {
        action: Action,
        place: Place,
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
    case: &'a Case<'a>,
    cause: Cause,
    lead: &Finding,
    findings: &'a [Finding],
    prospects: &Prospects,
) -> Vec<Remedy> {
    let search = Search { case, cause, findings };
    let model = prospects.model.as_ref().and_then(|place| case.cluster.sites.named(&place.node));
    let mut found = Vec::from_iter(model.and_then(|site| search.plan(site)?.on_new_node().finish(Action::AddNode)));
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
        let sites = search.sites(|row| row.hardest == cause);
        found.extend(sites.filter_map(|site| capacity::free(search.plan(site)?)?.finish(Action::FreeCapacity)));
        found.extend(search.for_room_elsewhere());
    }
    let is_replayed = |action| found.iter().any(|remedy: &Remedy| remedy.action() == action);
    let advice: Vec<_> =
        advice::for_analysis(case, lead, findings).filter(|advice| !is_replayed(advice.action())).collect();
    found.extend(advice.into_iter().map(Remedy::Advice));
    found.sort_by_key(Remedy::penalty);
    found.into_iter().unique_by(Remedy::action).collect()
}

struct Search<'s> {
    case: &'s Case<'s>,
    cause: Cause,
    findings: &'s [Finding],
}

impl<'s> Search<'s> {
    /// The closest node, then the closest of each other pool and set of blockers.
    fn sites(&self, wanted: impl Fn(&Row) -> bool) -> impl Iterator<Item = &'s Site> {
        let survey = self.case.survey;
        let rows = survey.rows.iter().filter(move |row| wanted(row));
        let mut seen = HashSet::default();
        let kinds = rows
            .enumerate()
            .filter(move |(rank, row)| seen.insert((row.make.pool, row.reasons, row.hardest, *rank.min(&2))));
        kinds.map(move |(_, row)| survey.site(row)).take(NODES_TRIED)
    }

    /// Every plan starts by correcting a mistyped scheduler name, without which nothing would place the pod.
    fn plan(&self, site: &Site) -> Option<Plan<'s>> {
        let plan = Plan::new(self.case, site);
        match self.findings.iter().find(|finding| matches!(finding, Finding::SimilarScheduler { .. })) {
            Some(Finding::SimilarScheduler { meant, .. }) if meant == DEFAULT_SCHEDULER => {
                plan.edit(Edit::Scheduler(meant.clone()))
            }
            _ => Some(plan),
        }
    }

    /// Completes an opening on the node as it is and, unless that is cheap, on a new one like it.
    fn complete(&self, action: Action, plan: Option<Plan<'s>>) -> Vec<Remedy> {
        let Some(plan) = plan else { return Vec::new() };
        let mends_cause = |remedy: &Remedy| match remedy {
            Remedy::Replayed { changes, .. } => changes.iter().any(|change| change.action() == action),
            Remedy::Advice(_) => false,
        };
        let here = plan.clone().finish(action).filter(mends_cause);
        let is_simple = matches!(&here, Some(Remedy::Replayed { changes, .. }) if changes.len() == 1 && self.cause != Cause::RequestTooLarge);
        let fresh = (!is_simple).then(|| plan.on_new_node().finish(action)).flatten().filter(mends_cause);
        here.into_iter().chain(fresh).collect()
    }

    /// Clears each blocker of some nodes in the usual way.
    fn mending(&self, action: Action, wanted: impl Fn(&Row) -> bool) -> Vec<Remedy> {
        let has_system_taint = |site: &Site| {
            site.taints.iter().any(|(taint, _)| taint.is_off_limits() && !self.case.pod.spec.tolerates(taint))
        };
        let sites = self.sites(|row| wanted(row) && !has_system_taint(self.case.survey.site(row)));
        sites.flat_map(|site| self.complete(action, self.plan(site))).collect()
    }

    /// The fixes that the findings already spell out.
    fn corrections(&self) -> Vec<Remedy> {
        let case = self.case;
        let mut found = Vec::new();
        let mut open = |action, changes: Vec<Change>, wanted: &dyn Fn(&Row) -> bool| {
            for site in self.sites(wanted).take(2).filter(|_| !changes.is_empty()) {
                let plan = self.plan(site).and_then(|plan| changes.iter().cloned().try_fold(plan, Plan::with));
                found.extend(self.complete(action, plan));
            }
        };
        let edits = |pick: &dyn Fn(&Finding) -> Option<Change>| self.findings.iter().filter_map(pick).collect_vec();
        let any = |_: &Row| true;

        let meant = self
            .findings
            .iter()
            .filter_map(|finding| if let Finding::NearMiss { meant, .. } = finding { Some(meant) } else { None });
        let is_meant = |row: &Row| meant.clone().all(|wanted| wanted.matches(case.survey.site(row).labels()));
        open(Action::FixSelector, edits(&|finding| change::selector_correction(case, finding)), &is_meant);
        open(Action::LowerRequests, edits(&|finding| requests::unit_correction(case, finding)), &any);
        open(Action::FixStorage, edits(&change::claim_correction), &any);
        open(Action::RelaxConstraint, edits(&|finding| change::scope_correction(case, finding)), &any);
        if self.cause == Cause::SchedulingGated && !advice::is_queued(case.pod) {
            open(Action::LiftGate, vec![Change::Pod(Edit::LiftGates)], &any);
        }
        for finding in self.findings {
            match finding {
                Finding::RolloutBlocked { deployment, old, .. } => {
                    let change = Change::Rollout { deployment: deployment.clone(), old: old.clone() };
                    open(Action::ChangeRollout, vec![change], &|row| case.survey.site(row).name == old.node);
                }
                Finding::SimilarCompanion { pod, term, typed, meant } => {
                    let key = &case.pod.spec.affinity.pod_affinity.required[*term].topology_key;
                    let domain = case.cluster.sites.named(&pod.node).and_then(|site| site.labels().get(key));
                    let edit = Edit::Relabel { term: *term, from: typed.clone(), to: meant.clone() };
                    let is_beside = |row: &Row| case.survey.site(row).labels().get(key) == domain;
                    open(Action::FixSelector, vec![Change::Pod(edit)], &is_beside);
                }
                Finding::TolerationMisses { taint, .. } => {
                    let is_tainted =
                        |row: &Row| row.hardest == self.cause && case.survey.site(row).node.spec.taints.contains(taint);
                    open(
                        Action::AddToleration,
                        Vec::from_iter(Edit::tolerate(&case.pod.spec, taint).map(Change::Pod)),
                        &is_tainted,
                    );
                }
                _ => {}
            }
        }
        if self.cause == Cause::None {
            let plan = case.closest.and_then(|site| self.plan(site));
            found.extend(self.complete(Action::CheckScheduler, plan));
        }
        found
    }

    fn for_resources(&self) -> Vec<Remedy> {
        let mut found = self.mending(Action::LowerRequests, |row| row.hardest == self.cause);
        // No machine has 250M cores.
        let is_absurd = |finding: &Finding| matches!(finding, Finding::UnitSlip { resource, .. } if resource.is(CPU));
        for site in
            self.sites(|row| row.hardest == self.cause).take(if self.findings.iter().any(is_absurd) { 0 } else { 2 })
        {
            let larger = |is_new| capacity::enlarge(self.plan(site)?, is_new)?.finish(Action::UseLargerNodes);
            found.extend(
                (self.cause == Cause::RequestTooLarge).then(|| larger(true)).flatten().or_else(|| larger(false)),
            );
        }
        found.extend(self.outside_selector());
        found.extend(self.raising_priority().filter(|_| self.cause == Cause::NodesFull));
        found
    }

    fn outside_selector(&self) -> impl Iterator<Item = Remedy> {
        let outside = self.sites(|row| row.reasons.are_only(&[Reason::SelectorMismatch]));
        outside.filter_map(|site| self.plan(site)?.finish(Action::RelaxConstraint))
    }

    fn for_room_elsewhere(&self) -> impl Iterator<Item = Remedy> {
        self.findings.iter().filter_map(|finding| {
            let Finding::RoomElsewhere { node, blocker, .. } = finding else { return None };
            let action = if blocker.reason() == Reason::Cordoned { Action::Uncordon } else { Action::RelaxConstraint };
            self.complete(action, self.plan(self.case.cluster.sites.named(node)?)).into_iter().next()
        })
    }

    /// A rule that closes a whole zone can be lifted only on the node of the pod that has it.
    fn beside_repeller(&self) -> Option<Remedy> {
        self.case.blockers.iter().find_map(|blocker| {
            let Blocker::Repelled { holder, .. } = blocker else { return None };
            let site = self.case.cluster.sites.named(&holder.node)?;
            self.complete(Action::RelaxConstraint, self.plan(site)).into_iter().next()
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
            self.plan(self.case.cluster.sites.named(node)?)?.finish(Action::Uncordon)
        })
    }

    /// The lowest class that would let the pod preempt.
    fn raising_priority(&self) -> Option<Remedy> {
        let (case, spec) = (self.case, &self.case.pod.spec);
        if self.findings.iter().any(|finding| matches!(finding, Finding::PreemptionPossible(_))) {
            return None;
        }
        let is_higher = |value| value > spec.rank() && value < SYSTEM_CRITICAL_PRIORITY;
        let classes = case
            .cluster
            .priority_classes
            .iter()
            .filter(|class| is_higher(class.value) && class.preemption_policy != "Never");
        classes
            .k_smallest_by_key(CLASSES_TRIED, |class| class.value)
            .find_map(|class| self.plan(case.closest?)?.preempting(class))
    }
}

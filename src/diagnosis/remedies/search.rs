//! The search for one workload's remedies: a few drafts of each kind, each simulated. It knows no rule.

use std::cell::OnceCell;

use itertools::Itertools;

use super::{
    Found, Simulated,
    competitors::Competitors,
    draft::{Draft, action_of},
    proof::prove,
    subject::Subject,
};
use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    diagnosis::{
        AnalysisContext,
        filter_results::NodeResult,
        suggestion::{Rank, Suggestion, Veto},
    },
    k8s::{Kind, Pod, SYSTEM_CRITICAL_PRIORITY, Str},
    proof::Doubt,
    scheduler::{Blocker, Reason, Steps},
    simulation::{Edit, Machine, Operation, Scenario, budgets_over, has_accelerators, machines, template_owner},
};

const NODES_TRIED: usize = 4;
const CLASSES_TRIED: usize = 4;

pub struct Search<'a, 'c> {
    pub cx: &'a AnalysisContext<'c>,
    pub cause: Cause,
    pub subject: Subject,
    pub competitors: Competitors,
    /// For all but adding nodes.
    pub steps: Steps,
    pub vetoes: Vec<&'a Veto>,
    suggestions: &'a [Suggestion],
    machines: OnceCell<Vec<Machine>>,
    scenario: OnceCell<Scenario>,
}

impl<'a, 'c> Search<'a, 'c> {
    pub fn new(cx: &'a AnalysisContext<'c>, cause: Cause, suggestions: &'a [Suggestion]) -> Option<Self> {
        let mut subject = Subject::of(cx.cluster, cx.pod)?;
        let competitors = Competitors::choose(cx, &mut subject);

        Some(Self {
            cx,
            cause,
            subject,
            steps: competitors.steps_for_the_rest(),
            competitors,
            vetoes: suggestions.iter().filter_map(Suggestion::as_veto).collect(),
            suggestions,
            machines: OnceCell::new(),
            scenario: OnceCell::new(),
        })
    }

    pub fn run(self) -> Found {
        let purchase = self.adding_nodes();
        let mut remedies = Vec::from_iter(purchase.clone());
        remedies.extend(self.suggestions.iter().filter_map(|suggestion| self.suggested(suggestion)));
        remedies.extend(self.against_cause(purchase.filter(|it| it.proof.is_whole())).into_iter().flatten());
        if self.cause.blocks_suitable_nodes() {
            remedies.extend(self.freeing_capacity());
        }
        Found { remedies, is_cut_short: self.steps.are_spent() }
    }

    /// `purchase` is of nodes that place all the pods.
    fn against_cause(&self, purchase: Option<Simulated>) -> Vec<Option<Simulated>> {
        let is_cause = |row: &NodeResult| row.hardest == self.cause;
        let relaxing = self.draft(Action::RelaxConstraint, Rank::GiveUp);
        let outside_selector =
            || self.on_nodes_as_they_are(&relaxing, |row| row.reasons.are_only(&[Reason::SelectorMismatch]));
        match self.cause {
            Cause::NodesFull | Cause::RequestTooLarge => {
                let larger = match &purchase {
                    Some(purchase) => self.instead_of_labelling(purchase),
                    None => self.using_larger_nodes(),
                };
                vec![larger, self.lowering_requests(purchase.is_some()), outside_selector(), self.raising_priority()]
            }
            Cause::NoMatchingNode => vec![self.best_on(&relaxing, self.nodes(|_| true))],
            Cause::VolumeTopologyConflict | Cause::ResourceNotOffered => vec![outside_selector()],
            Cause::UntoleratedTaint => {
                vec![self.best_on(&self.draft(Action::AddToleration, Rank::GiveUp), self.nodes(is_cause))]
            }
            Cause::NodesCordoned => vec![self.uncordoning(self.cx.results.nodes_where(is_cause))],
            Cause::HostPortConflict
            | Cause::PodAntiAffinityConflict
            | Cause::TopologySpreadUnmet
            | Cause::PodAffinityUnmet => {
                vec![self.best_on(&relaxing, self.nodes(is_cause).chain(self.repellers_node()))]
            }
            _ => Vec::new(),
        }
    }

    pub fn scenario(&self) -> &Scenario {
        self.scenario.get_or_init(|| Scenario::at_rest(&self.subject.cluster, &self.competitors.steps_for_nodes()))
    }

    /// With the edits that every remedy needs.
    pub fn draft(&self, action: Action, rank: Rank) -> Draft {
        let mut draft = Draft::new(action, rank);
        for suggestion in self.suggestions {
            if let Suggestion::Prerequisite(edit) = suggestion {
                draft.edits.push(edit.clone());
            }
        }
        draft
    }

    pub fn nodes(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'a NodeInfo> {
        self.cx.results.distinct(wanted).take(NODES_TRIED)
    }

    /// The kinds of node that may be copied or enlarged, closest first.
    pub fn machines(&self) -> &[Machine] {
        let pods = || self.subject.peers.iter().take(16).map(|pod| &**pod).collect_vec();
        self.machines.get_or_init(|| self.machines_for(&pods()))
    }

    pub fn machines_for(&self, pods: &[&Pod]) -> Vec<Machine> {
        let nodes = self.cx.results.rows.iter().map(|row| (row.position, row.machine_type));
        machines(self.cx.cluster, nodes, |node| self.may_copy(node), pods)
    }

    /// Whether the pod, as it is, fits on a copy of some node.
    pub fn fits_a_new_node(&self) -> bool {
        self.machines().iter().any(|machine| self.cx.filters.fits(&machine.template()))
    }

    pub fn may_copy(&self, node: &NodeInfo) -> bool {
        !self.vetoes.iter().any(|veto| matches!(veto, Veto::Copy(nodes) if nodes.binary_search(&node.name).is_ok()))
    }

    pub fn allows(&self, action: Action) -> bool {
        !self.vetoes.contains(&&Veto::Action(action)) && !self.vetoes.contains(&&Veto::Simulated(action))
    }

    /// Also lets a Deployment stop an old pod first, if its rollout would otherwise hang.
    pub fn prove(&self, draft: &Draft) -> Option<Simulated> {
        let operations = draft.operations(&self.subject);
        let plain = self.simulate(draft, operations.clone(), &self.steps);
        if plain.as_ref().is_some_and(|remedy| remedy.proof.is_whole()) {
            return plain;
        }
        let Some(allowing) = operations.iter().find_map(|operation| self.allowing_unavailable(operation)) else {
            return plain;
        };
        let eased = self.simulate(draft, [allowing].into_iter().chain(operations).collect(), &self.steps);
        best(plain.into_iter().chain(eased))
    }

    /// A higher `maxUnavailable` for the Deployment that the operation edits, if it lets too few old pods stop.
    fn allowing_unavailable(&self, operation: &Operation) -> Option<Operation> {
        let Operation::EditTemplate { owner, .. } = operation else { return None };
        if owner.known_kind() != Some(Kind::Deployment) {
            return None;
        }
        let cluster = &self.subject.cluster;
        let deployment = cluster.workload(owner).filter(|each| !each.recreates())?;
        let is_own = template_owner(cluster, &self.subject.pod).as_ref() == Some(owner);
        let pods = 1 + if is_own { self.subject.peers.len() } else { 0 };
        (deployment.pods_allowed_to_leave() < pods)
            .then(|| Operation::AllowUnavailable { deployment: owner.clone(), pods })
    }

    pub fn simulate(&self, draft: &Draft, mut operations: Vec<Operation>, steps: &Steps) -> Option<Simulated> {
        if !self.allows(draft.action) || !draft.edits.iter().all(|edit| self.allows(action_of(edit))) {
            return None;
        }
        let mut proof = prove(&self.subject, self.scenario(), &operations, &self.vetoes, steps)?;
        // A count of nodes is worth giving as an estimate. Anything else that was not simulated is left out.
        if proof.places.is_none() && draft.rank != Rank::Spend {
            return None;
        }
        let (Subject { cluster, pod, peers, .. }, crowd) = (&self.subject, &self.competitors.left_out);
        if crowd.contends(cluster, &operations, &proof) {
            if self.competitors.are_all_left_out
                && let Some(more_nodes) = crowd.with_room(cluster, pod, peers.len(), &operations)
            {
                operations = more_nodes;
            } else {
                proof.doubt(Doubt::OthersLeftOut);
            }
        }
        if !proof.displaced.is_empty() && self.waits_for_requeue(draft, &operations) {
            proof.doubt(Doubt::SlowRetry);
        }
        let buys_accelerators = operations.iter().any(|operation| match operation {
            Operation::AddNodes { like: node, .. } | Operation::ResizeNode { node, .. } => {
                has_accelerators(&node.allocatable)
            }
            _ => false,
        });
        let rank = if buys_accelerators && draft.rank == Rank::Spend { Rank::SpendOnAccelerators } else { draft.rank };
        Some(Simulated { action: draft.action, rank, operations, proof })
    }

    /// The scheduler's queue wakes a pod when it is new, when a node changes, or when a pod leaves that its own rule
    /// selects. It does not when one leaves whose rule kept it out.
    fn waits_for_requeue(&self, draft: &Draft, operations: &[Operation]) -> bool {
        let has = |is_it: fn(&Blocker) -> bool| self.cx.blockers.iter().any(is_it);
        let was_repelled = draft.repelling.is_some() || has(|blocker| matches!(blocker, Blocker::Repelled { .. }));
        let keeps_own_rule = draft.edits.is_empty() && has(|blocker| matches!(blocker, Blocker::AntiAffinity { .. }));
        let wakes_it =
            |operation: &Operation| operation.changes_machines() || matches!(operation, Operation::DeleteWaiting(_));
        was_repelled && !keeps_own_rule && !operations.iter().any(wakes_it)
    }

    fn suggested(&self, suggestion: &Suggestion) -> Option<Simulated> {
        let cluster = self.cx.cluster;
        let named = |names: &[Str]| names.iter().filter_map(|name| cluster.nodes.named(name)).take(2).collect_vec();
        match suggestion {
            Suggestion::Edits { action, rank, edits, nodes } => {
                let nodes = if nodes.is_empty() { self.nodes(|_| true).take(2).collect() } else { named(nodes) };
                self.best_on(&self.draft(*action, *rank).with_edits(edits.clone()), nodes.into_iter())
            }
            Suggestion::RuntimeClassSelector { .. } => self.with_nodes_if_needed(&self.first_draft(suggestion)?),
            Suggestion::StopOldPodFirst { .. } => self.prove(&self.first_draft(suggestion)?),
            Suggestion::Uncordon { node } => self.uncordoning(cluster.nodes.named(node).into_iter()),
            Suggestion::RelaxFor { node } => {
                self.best_on(&self.draft(Action::RelaxConstraint, Rank::GiveUp), cluster.nodes.named(node).into_iter())
            }
            Suggestion::Prerequisite(_) | Suggestion::Veto(_) => None,
        }
    }

    /// What a suggestion changes, before anything is added to complete it.
    pub fn first_draft(&self, suggestion: &Suggestion) -> Option<Draft> {
        let Subject { cluster, pod, peers, keys, .. } = &self.subject;
        match suggestion {
            Suggestion::Edits { action, rank, edits, .. } => Some(self.draft(*action, *rank).with_edits(edits.clone())),
            Suggestion::RuntimeClassSelector { class, from, to, .. } => {
                let correction =
                    Operation::EditRuntimeClass { name: class.clone(), from: from.clone(), to: to.clone() };
                let renewal = match pod.metadata.controller() {
                    Some(_) => Operation::DeleteWaiting(keys.iter().cloned().collect()),
                    None => Operation::Recreate {
                        pods: peers.clone(),
                        edits: vec![Edit::Reselect { from: from.clone(), to: to.clone() }],
                    },
                };
                Some(Draft::new(Action::FixSelector, Rank::CorrectMistake).after([correction, renewal]))
            }
            Suggestion::StopOldPodFirst { .. } => {
                let allowing = Operation::AllowUnavailable { deployment: template_owner(cluster, pod)?, pods: 1 };
                Some(self.draft(Action::ChangeRollout, Rank::MoveCheap).after([allowing]))
            }
            _ => None,
        }
    }

    /// Completes the draft for each node, and takes the first that does all there is to do, or else the best.
    pub fn best_on(&self, draft: &Draft, nodes: impl Iterator<Item = &'a NodeInfo>) -> Option<Simulated> {
        let nodes = nodes.collect_vec();
        let as_it_is = nodes.iter().map(|node| (NodeInfo::clone(node), false));
        // Requests are cut only where no number of nodes would help, and then to what an empty one has.
        let empty = nodes.iter().filter(|node| self.may_copy(node)).map(|node| node.template_node());
        let with_cuts = empty.chain(nodes.iter().copied().cloned()).map(|node| (node, true));
        let attempts = as_it_is.chain(with_cuts);
        let drafts = attempts.filter_map(|(node, may_cut)| draft.clone().completed(&self.subject, &node, may_cut));
        self.first_whole(drafts.filter(Draft::does_its_action), |draft| self.with_nodes_if_needed(draft))
    }

    fn on_nodes_as_they_are(&self, draft: &Draft, wanted: impl Fn(&NodeResult) -> bool) -> Option<Simulated> {
        let drafts = self.nodes(wanted).filter_map(|node| draft.clone().completed(&self.subject, node, false));
        self.first_whole(drafts, |draft| self.prove(draft))
    }

    pub fn first_whole(
        &self,
        drafts: impl Iterator<Item = Draft>,
        prove: impl Fn(&Draft) -> Option<Simulated>,
    ) -> Option<Simulated> {
        let mut tried = Vec::new();
        let mut found = Vec::new();
        for draft in drafts.take_while(|_| !self.steps.are_spent()) {
            if !tried.contains(&draft) {
                found.extend(prove(&draft));
                tried.push(draft);
            }
            if found.last().is_some_and(|remedy| remedy.proof.is_whole()) {
                break;
            }
        }
        best(found)
    }

    /// As few of the cordoned nodes as place all the pods.
    fn uncordoning(&self, nodes: impl Iterator<Item = &'a NodeInfo>) -> Option<Simulated> {
        let mut draft = self.draft(Action::Uncordon, Rank::Mend);
        let drafts = nodes.filter(|node| node.is_cordoned).take(2 * NODES_TRIED).map(|node| {
            draft.first.push(Operation::Uncordon(node.name.clone()));
            if self.is_being_drained(node) {
                draft.rank = Rank::GiveUp;
            }
            draft.clone().completed(&self.subject, &node.uncordoned(), false).unwrap_or_else(|| draft.clone())
        });
        self.first_whole(drafts, |draft| self.prove(draft))
    }

    /// A drain leaves only the pods that a budget holds, or that are on their way out.
    fn is_being_drained(&self, node: &NodeInfo) -> bool {
        let mut ordinary = node.pods.iter().filter(|pod| !pod.shared.is_daemon);
        node.terminating > 0 || ordinary.all(|pod| budgets_over(self.cx.cluster, &pod.shared).next().is_some())
    }

    /// A rule that closes a whole zone can be lifted only on the node of the pod that has it.
    fn repellers_node(&self) -> Option<&'a NodeInfo> {
        self.cx.blockers.iter().find_map(|blocker| match blocker {
            Blocker::Repelled { holder, .. } => self.cx.cluster.nodes.named(&holder.node),
            _ => None,
        })
    }

    /// The lowest class that would let the pods preempt.
    fn raising_priority(&self) -> Option<Simulated> {
        if self.cause != Cause::NodesFull {
            return None;
        }
        let is_higher = |value| value > self.subject.pod.spec.priority() && value < SYSTEM_CRITICAL_PRIORITY;
        let classes = self.cx.cluster.priority_classes.iter();
        let preempting = classes.filter(|class| is_higher(class.value) && class.preemption_policy != "Never");
        preempting.k_smallest_by_key(CLASSES_TRIED, |class| class.value).find_map(|class| {
            let edit = Edit::Priority { class: class.metadata.name.clone() };
            self.prove(&self.draft(Action::RaisePriority, Rank::DisturbOthers).with_edits([edit]))
        })
    }
}

pub fn best(remedies: impl IntoIterator<Item = Simulated>) -> Option<Simulated> {
    remedies.into_iter().min_by_key(Simulated::standing)
}

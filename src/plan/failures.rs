//! The rules that say why a workload fails in a forecast, and what would prevent it.

mod all_at_once;
mod blocked_eviction;
mod course;
mod not_replaced;
mod not_started;
mod unplaced;

use jiff::Timestamp;

pub use self::blocked_eviction::why_blocked;
use crate::{
    api::{Action, Cause, WorkloadCause},
    cluster::{Cluster, Owner},
    diagnosis::{Manager, PlanOptions},
    findings::{self, Code, Finding, Recorded, Subject},
    k8s::Meta,
    proof::{Failure, Impact},
    simulation::Scenario,
    text::{Audience, Formatter, Text, Words, text},
};

/// In the order of their sentences. The first to state a cause decides it.
pub const RULES: &[Rule] = &[
    course::ROLLOUT,
    blocked_eviction::RULE,
    unplaced::RULE,
    not_replaced::RULE,
    not_started::RULE,
    all_at_once::RULE,
    course::BAD_COURSE,
];

const UNNAME_NODE: &str = "Take nodeName out of its template, and select nodes by a label that several have.";

type Rule = findings::Rule<Failing<'static>>;
type Recorder<'a> = findings::Recorder<'a, Facts>;

#[derive(Clone, Copy)]
pub struct Failing<'a> {
    /// The cluster now, and as it is when the workload fails.
    pub base: &'a Cluster,
    pub cluster: &'a Cluster,
    pub scenario: &'a Scenario,
    pub impact: &'a Impact,
    pub failure: &'a Failure,
    pub now: Timestamp,
    pub audience: Audience,
    /// Whether a change brings it about, and whether other pods may be moved for it.
    pub is_new: bool,
    pub may_move: bool,
}

#[derive(Clone, Default)]
pub struct Facts {
    stated: Option<WorkloadCause>,
    /// Why its pod has no place. A drain may hang for that reason, and then the cause is another.
    pub why_unplaced: Option<(Cause, Words)>,
    /// The other findings of that pod's diagnosis.
    pub evidence: Vec<Finding>,
    /// `None` if no action is to be taken for it.
    pub options: Option<PlanOptions>,
    /// Whether `explain` would have more to advise than these rules have.
    pub is_for_explain: bool,
    pub scheduler_departs: bool,
}

impl Subject for Failing<'static> {
    type Context<'a> = Failing<'a>;
    type Facts = Facts;
}

impl<'a> Failing<'a> {
    /// `None` for a workload that does not fail.
    pub fn of(
        base: &'a Cluster,
        scenario: &'a Scenario,
        impact: &'a Impact,
        now: Timestamp,
        audience: Audience,
    ) -> Option<Self> {
        let (failure, cluster) = impact.failure.as_ref()?;
        Some(Self { base, cluster, scenario, impact, failure, now, audience, is_new: true, may_move: false })
    }

    fn owner(&self) -> &'a Owner {
        &self.impact.owner
    }

    /// Whether its template has a `nodeName`, which passes the scheduler by.
    fn names_its_node(&self) -> bool {
        let template = self.cluster.workload(self.owner()).and_then(|workload| workload.template());
        template.is_some_and(|template| !template.spec.node_name.is_empty())
    }

    /// Where its manifest is changed, if something manages it.
    fn where_to_edit(&self, f: &Formatter<'_>) -> Option<Text> {
        where_to_edit(f, &self.base.workload(self.owner())?.metadata)
    }
}

impl Facts {
    pub fn cause(&self) -> WorkloadCause {
        self.stated.unwrap_or(WorkloadCause::Pod(Cause::Undetermined))
    }
}

impl Recorder<'_> {
    fn cause(&mut self, cause: WorkloadCause, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Recorded<'_> {
        self.found.facts.stated.get_or_insert(cause);
        self.add(code, message)
    }

    fn prevent(&mut self, action: Action, description: impl Fn(&Formatter<'_>) -> Text) {
        self.advise(action, findings::Rank::Mend, description);
    }
}

fn where_to_edit(f: &Formatter<'_>, meta: &Meta) -> Option<Text> {
    Some(text!(f, " Make the change in {}.", Manager::of(meta)?.source(f)))
}

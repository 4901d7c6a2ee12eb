//! New nodes, as a remedy of their own or to complete another.

use super::{
    Simulated,
    draft::Draft,
    search::{Search, best},
};
use crate::{
    api::{Action, Cause},
    diagnosis::suggestion::Rank,
    k8s::Pod,
    proof::{Effort, Provisioning, Trial},
    scheduler::Steps,
    simulation::{Fork, Machine, Operation},
};

impl Search<'_, '_> {
    pub fn adding_nodes(&self) -> Option<Simulated> {
        let may_help = (self.cause.is_about_nodes() || self.cause == Cause::GangDoesNotFit)
            && self.cx.filters.rejections.is_empty();
        if !may_help || !self.allows(Action::AddNode) {
            return None;
        }
        self.buying(Action::AddNode, self.machines())
    }

    pub fn buying(&self, action: Action, machines: &[Machine]) -> Option<Simulated> {
        let draft = self.draft(action, Rank::Spend);
        let search = self.competitors.steps_for_nodes();
        let operations = self.after_nodes(&draft, machines, &search, &self.competitors.steps_for_the_rest())?;
        let is_worth_proving = !(search.are_spent() && self.competitors.share_steps());
        if is_worth_proving
            && let Some(proved) = self.simulate(&draft, operations.clone(), &self.competitors.steps_for_nodes())
        {
            return Some(proved);
        }
        // A search that was cut short may have too few. That makes an estimate, and no sign that nodes cannot help.
        if search.are_spent() { self.simulate(&draft, operations, &search) } else { None }
    }

    pub fn with_nodes_if_needed(&self, draft: &Draft) -> Option<Simulated> {
        let alone = self.prove(draft);
        if alone.as_ref().is_some_and(|remedy| !remedy.proof.is_partial()) || !self.allows(Action::AddNode) {
            return alone;
        }
        // An edit may make other labels matter, and so tell other kinds of node apart.
        let edited = self.subject.edited(&draft.edits)?;
        let machines = self.machines_for(&[&edited]);
        let operations = self.after_nodes(draft, &machines, &self.steps, &self.steps);
        let with_nodes = operations.and_then(|operations| self.simulate(draft, operations, &self.steps));
        // Where nodes alone would do, giving something up as well is no use.
        if with_nodes.is_some() && draft.rank >= Rank::GiveUp && self.fits_a_new_node() {
            return alone;
        }
        best(alone.into_iter().chain(with_nodes))
    }

    /// The draft's operations, after the cheapest of `machines` that place all its pods.
    fn after_nodes(
        &self,
        draft: &Draft,
        machines: &[Machine],
        steps: &Steps,
        steps_to_save: &Steps,
    ) -> Option<Vec<Operation>> {
        let after = &draft.operations(&self.subject);
        let is_wanted = &|fork: &Fork, pod: &Pod| self.subject.wants(&fork.cluster, pod);
        let trial = Trial { scenarios: std::slice::from_ref(self.scenario()), is_wanted, effort: Effort::REMEDY };
        let nodes = Provisioning { trial, machines, before: &[], after, steps, steps_to_save }.cheapest();
        (!nodes.is_empty()).then(|| [&nodes[..], after].concat())
    }
}

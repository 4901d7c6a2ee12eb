//! Operations as a remedy in the resource.

use crate::{
    api::{self, Action},
    cluster::Cluster,
    k8s::Pod,
    proof::Proof,
    simulation::{Edit, Operation},
    text::Formatter,
};

pub struct Printer<'a> {
    pub cluster: &'a Cluster,
    pub f: &'a Formatter<'a>,
    /// The pod whose diagnosis it is. A plan has none.
    pub pod: Option<&'a Pod>,
    /// The pods that wait are of manifests, and are changed there.
    pub is_for_manifests: bool,
}

impl Printer<'_> {
    /// `is_followed` if the real scheduler can be expected to do as the simulated one.
    pub fn remedy(&self, action: Action, operations: &[Operation], proof: &Proof, is_followed: bool) -> api::Remedy {
        let in_words = api::Remedy {
            action: action.to_string(),
            description: self.description(operations, proof).into(),
            cost: self.cost(operations, proof).into(),
            places: proof.places.map(|places| places as i64),
            ..api::Remedy::default()
        };
        if !operations.iter().all(|operation| self.may_spell_out(operation)) {
            return in_words;
        }
        let Some(steps) = self.steps(operations, proof) else { return in_words };
        // What harms someone is not handed over ready to paste.
        let command = if proof.does_harm() { None } else { self.command(operations, proof) };
        let verified = is_followed && proof.is_sound();
        api::Remedy { command: command.unwrap_or_default(), verified, steps, ..in_words }
    }

    /// Whether the audience may see all that a step or a command would name.
    fn may_spell_out(&self, operation: &Operation) -> bool {
        let f = self.f;
        match operation {
            Operation::AddNodes { like: node, .. } | Operation::ResizeNode { node, .. } => f.may_name(&node.name),
            Operation::Uncordon(node) => f.may_name(node),
            Operation::Evict { pods, cordon } => {
                cordon.iter().all(|node| f.may_name(node))
                    && pods.iter().all(|pod| f.may_see_into(&pod.shared.namespace))
            }
            Operation::EditTemplate { owner, edits, .. } => {
                f.may_see_into(&owner.key.namespace) && edits.iter().all(|edit| self.may_show(edit))
            }
            Operation::AllowUnavailable { deployment, .. } => f.may_see_into(&deployment.key.namespace),
            Operation::Recreate { edits, .. } => edits.iter().all(|edit| self.may_show(edit)),
            Operation::DeleteWaiting(_) | Operation::LiftGates(_) => true,
            Operation::RaiseQuota { quota, .. } => f.may_see_into(&quota.namespace),
            Operation::EditRuntimeClass { to, .. } => f.may_name_requirement(to),
        }
    }

    pub(super) fn may_show(&self, edit: &Edit) -> bool {
        match edit {
            Edit::Tolerate { taint, .. } => self.f.may_name_taint(taint),
            Edit::Reselect { to, .. } => self.f.may_name_requirement(to),
            Edit::Retopologize { to, .. } => self.f.may_name(to),
            Edit::WidenAffinity { namespace, .. } => self.f.may_see_into(namespace),
            Edit::Requests { .. }
            | Edit::Unselect(_)
            | Edit::SoftenSpread { .. }
            | Edit::HonorTaints { .. }
            | Edit::LowerMinDomains { .. }
            | Edit::SoftenAffinity { .. }
            | Edit::Relabel { .. }
            | Edit::DropHostPort(_)
            | Edit::Priority { .. }
            | Edit::LiftGates
            | Edit::Scheduler(_)
            | Edit::Claim { .. } => true,
        }
    }

    pub(super) fn is_of_manifest(&self, example: &Pod) -> bool {
        self.is_for_manifests && example.is_hypothetical() && example.spec.node_name.is_empty()
    }

    /// Whether `example` is of the workload that the diagnosis is about.
    pub(super) fn is_own(&self, example: &Pod) -> bool {
        self.pod.is_some_and(|pod| {
            example.spec.node_name.is_empty() && pod.metadata.namespace == example.metadata.namespace
        })
    }
}

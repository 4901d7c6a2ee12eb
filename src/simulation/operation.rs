//! What a remedy or a plan does to a cluster. A fork carries these out, and steps, commands and descriptions only print
//! them, so nothing is pasted that was not simulated.

use std::sync::Arc;

use super::{Departure, Edit, EvictionBlocked, Fork, controllers::current_model, new_pods::recreated};
use crate::{
    cluster::{NodeInfo, Owner, PodInfo, Refusal, Resource},
    k8s::{IntOrPercent, Key, Kind, Object, Pod, Requirement, Str, Workload},
    scheduler::Steps,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// `sizes` override what the copies allocate.
    AddNodes {
        like: Arc<NodeInfo>,
        count: usize,
        sizes: Vec<Size>,
    },
    /// As if in place.
    ResizeNode {
        node: Arc<NodeInfo>,
        sizes: Vec<Size>,
    },
    Uncordon(Str),
    /// Evicts the pods one by one, each once the last one's replacement is ready. `cordon` is closed meanwhile.
    Evict {
        pods: Vec<Arc<PodInfo>>,
        cordon: Option<Str>,
    },
    /// Changes a workload's template, of which `example` is a pod. A Job is deleted and created again for that.
    EditTemplate {
        owner: Owner,
        example: Arc<Pod>,
        edits: Vec<Edit>,
    },
    /// Sets a Deployment's `maxUnavailable`.
    AllowUnavailable {
        deployment: Owner,
        pods: usize,
    },
    /// Replaces waiting pods that have no template by changed copies.
    Recreate {
        pods: Vec<Arc<Pod>>,
        edits: Vec<Edit>,
    },
    /// Deletes pods that still wait, for their controller to make again.
    DeleteWaiting(Vec<Key>),
    LiftGates(Vec<Arc<Pod>>),
    EditRuntimeClass {
        name: Str,
        from: Requirement,
        to: Requirement,
    },
}

/// What a node must allocate, and what that is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub resource: Resource,
    pub allocatable: i64,
    pub requested: i64,
    pub daemons: i64,
    pub neighbours: i64,
    /// What such a node keeps for the system: its capacity less its allocatable.
    pub reserve: i64,
}

/// Why operations cannot be carried out to their end.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// An edit finds nothing to change.
    Inapplicable,
    Refused(Refusal),
    EvictionBlocked(EvictionBlocked),
    OutOfSteps,
}

impl Operation {
    /// Whether it is left to the user, and so has no command.
    pub fn changes_machines(&self) -> bool {
        matches!(self, Self::AddNodes { .. } | Self::ResizeNode { .. })
    }

    /// What it changes in a pod's spec.
    pub fn edits(&self) -> &[Edit] {
        match self {
            Self::EditTemplate { edits, .. } | Self::Recreate { edits, .. } => edits,
            _ => &[],
        }
    }
}

impl Fork {
    /// Carries out the operations, and settles. Half of the orders also settle between them, as for a slow operator.
    pub fn run(&mut self, operations: &[Operation], steps: &Steps) -> Result<(), Failure> {
        for (position, operation) in operations.iter().enumerate() {
            self.apply(operation, steps)?;
            let opens_with_next =
                operation.changes_machines() && operations.get(position + 1).is_some_and(Operation::changes_machines);
            if !opens_with_next && !self.order.is_recreated_first && position + 1 < operations.len() {
                self.settle(steps);
            }
        }
        self.settle(steps);
        if steps.are_spent() { Err(Failure::OutOfSteps) } else { Ok(()) }
    }

    fn apply(&mut self, operation: &Operation, steps: &Steps) -> Result<(), Failure> {
        match operation {
            Operation::AddNodes { like, count, sizes } => {
                if steps.spend(count.saturating_mul(100 + 20 * like.pods.len().min(8))) {
                    self.add_nodes(like, *count, sizes);
                }
            }
            Operation::ResizeNode { node, sizes } => self.resize_node(&node.name, sizes),
            Operation::Uncordon(node) => self.set_cordon(node, false),
            Operation::Evict { pods, cordon } => {
                cordon.iter().for_each(|node| self.set_cordon(node, true));
                pods.iter().try_for_each(|pod| self.evict_and_await(pod, steps))?;
                cordon.iter().for_each(|node| self.set_cordon(node, false));
            }
            Operation::EditTemplate { owner, example, edits } => self.edit_template(owner, example, edits)?,
            Operation::AllowUnavailable { deployment, pods } => {
                self.change_workload(deployment, |workload| {
                    workload.spec.strategy.rolling_update.max_unavailable = Some(IntOrPercent::Int(*pods as u32));
                });
                let known = self.controllers.get(deployment).map(|controller| Pod::clone(&controller.model));
                let model = known.or_else(|| current_model(&self.cluster, deployment)).ok_or(Failure::Inapplicable)?;
                self.start_controller(deployment, model);
            }
            Operation::Recreate { pods, edits } => pods.iter().try_for_each(|pod| self.recreate(pod, edits))?,
            Operation::DeleteWaiting(pods) => pods.iter().for_each(|pod| self.replace_waiting(pod)),
            Operation::LiftGates(pods) => {
                for mut pod in pods.iter().map(|pod| Pod::clone(pod)) {
                    pod.spec.scheduling_gates.clear();
                    self.queue.note_new_pod(&pod);
                    self.cluster.apply(Object::Pod(Box::new(pod)));
                }
            }
            Operation::EditRuntimeClass { name, from, to } => self.edit_runtime_class(name, from, to)?,
        }
        Ok(())
    }

    fn evict_and_await(&mut self, pod: &Arc<PodInfo>, steps: &Steps) -> Result<(), Failure> {
        let workload = self.cluster.workload_id(&pod.to_pod());
        let before = self.history.placed_of(&workload);
        if !self.is_still_there(pod) {
            return Err(Failure::Inapplicable);
        }
        self.evict(pod).map_err(Failure::EvictionBlocked)?;
        self.settle(steps);
        self.history.has_stalled |= self.history.placed_of(&workload) == before;
        Ok(())
    }

    fn edit_template(&mut self, owner: &Owner, example: &Pod, edits: &[Edit]) -> Result<(), Failure> {
        // Only its later Jobs would show the change.
        if owner.known_kind() == Some(Kind::CronJob) {
            return Ok(());
        }
        let mut model = edited(example, edits)?;
        self.cluster.admit(&mut model.clone()).map_err(Failure::Refused)?;
        self.change_workload(owner, |workload| {
            let template = workload.spec.template.iter_mut().map(|template| &mut template.spec);
            template.for_each(|spec| edits.iter().for_each(|edit| _ = edit.apply(spec)));
            workload.status.succeeded = 0;
        });
        model.spec.scheduling_gates.clear();
        self.roll_out(owner, model);
        if owner.kind == "Job" {
            self.remove_members(owner, Departure::Replaced);
        }
        Ok(())
    }

    /// The command has the server try the new pod while the old one still counts in the quotas.
    fn recreate(&mut self, pod: &Pod, edits: &[Edit]) -> Result<(), Failure> {
        let (new, key) = (edited(pod, edits)?, pod.metadata.key());
        if !self.cluster.waiting.contains_key(&key) {
            return Ok(());
        }
        let mut trial = new.clone();
        trial.metadata.name = Str::default();
        self.cluster.admit_new(&mut trial).map_err(Failure::Refused)?;
        self.delete_waiting(&key);
        self.create(new, &[]).map_err(Failure::Refused)
    }

    fn edit_runtime_class(&mut self, name: &Str, from: &Requirement, to: &Requirement) -> Result<(), Failure> {
        let mut class = self.cluster.runtime_classes.named(name).ok_or(Failure::Inapplicable)?.clone();
        class.scheduling.node_selector.remove(&from.key);
        class.scheduling.node_selector.extend(to.values.first().map(|value| (to.key.clone(), value.clone())));
        self.cluster.apply(Object::RuntimeClass(Box::new(class)));
        self.retired_selectors.push((name.clone(), from.clone()));
        Ok(())
    }

    pub(super) fn change_workload(&mut self, owner: &Owner, change: impl FnOnce(&mut Workload)) {
        let Some((kind, mut workload)) = owner.known_kind().zip(self.cluster.workload(owner).cloned()) else { return };
        change(&mut workload);
        self.cluster.apply(as_object(kind, workload));
    }
}

pub(super) fn as_object(kind: Kind, workload: Workload) -> Object {
    let object: fn(_) -> _ = match kind {
        Kind::Deployment => Object::Deployment,
        Kind::StatefulSet => Object::StatefulSet,
        Kind::DaemonSet => Object::DaemonSet,
        Kind::ReplicaSet => Object::ReplicaSet,
        Kind::CronJob => Object::CronJob,
        _ => Object::Job,
    };
    object(Box::new(workload))
}

fn edited(pod: &Pod, edits: &[Edit]) -> Result<Pod, Failure> {
    let mut new = recreated(pod);
    if edits.iter().all(|edit| edit.apply(&mut new.spec)) { Ok(new) } else { Err(Failure::Inapplicable) }
}

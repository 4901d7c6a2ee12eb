//! What a remedy or a plan does to a cluster. A fork carries these out, and steps, commands and descriptions only print
//! them, so nothing is pasted that was not simulated.

use std::sync::Arc;

use super::{Departure, Edit, EvictionBlocked, Fork, controllers::current_model, new_pods::recreated};
use crate::{
    cluster::{Cluster, NodeInfo, Owner, PodInfo, Refusal, Resource},
    k8s::{IntOrPercent, Key, Kind, Object, Pod, Quantity, Requirement, Str, Workload},
    scheduler::Steps,
};

const JOINING_BATCHES: usize = 8;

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
    RaiseQuota {
        quota: Key,
        /// The new value of each entry.
        hard: Vec<(Str, Quantity)>,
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
pub enum Impossible {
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

    pub fn new_nodes(&self) -> usize {
        if let Self::AddNodes { count, .. } = self { *count } else { 0 }
    }

    /// Whether the pods and nodes that it names exist, and are not only those of a simulation.
    pub fn is_possible_in(&self, cluster: &Cluster) -> bool {
        match self {
            Self::AddNodes { like: node, .. } | Self::ResizeNode { node, .. } => {
                cluster.nodes.named(&node.name).is_some()
            }
            Self::Uncordon(node) => cluster.nodes.named(node).is_some_and(|node| node.is_cordoned),
            Self::Evict { pods, .. } => pods.iter().all(|pod| cluster.placed.get(&pod.key()) == Some(pod)),
            Self::DeleteWaiting(pods) => pods.iter().all(|pod| cluster.waiting.contains_key(pod)),
            _ => true,
        }
    }

    /// The workload or bare pod whose manifest it edits.
    pub fn workload(&self) -> Option<Owner> {
        match self {
            Self::EditTemplate { owner, .. } | Self::AllowUnavailable { deployment: owner, .. } => Some(owner.clone()),
            Self::Recreate { pods, .. } | Self::LiftGates(pods) => {
                Some(Owner::of_kind(Kind::Pod, pods.first()?.metadata.key()))
            }
            Self::DeleteWaiting(pods) => Some(Owner::of_kind(Kind::Pod, pods.first()?.clone())),
            _ => None,
        }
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
    /// Carries out the operations, and settles. It may also settle between them, as for a slow operator.
    pub fn run(&mut self, operations: &[Operation], steps: &Steps) -> Result<(), Impossible> {
        for together in operations.chunk_by(|a, b| a.changes_machines() && b.changes_machines()) {
            for batch in self.in_joining_order(together) {
                self.apply_all(batch.iter(), steps)?;
                if together[0].changes_machines() || self.course.pick(2) == 0 {
                    self.settle(steps);
                }
            }
        }
        self.settle(steps);
        if steps.are_spent() { Err(Impossible::OutOfSteps) } else { Ok(()) }
    }

    pub(super) fn apply_all<'a>(
        &mut self,
        mut operations: impl Iterator<Item = &'a Operation>,
        steps: &Steps,
    ) -> Result<(), Impossible> {
        operations.try_for_each(|operation| self.apply(operation, steps))
    }

    /// New nodes join together in the likeliest course. In the others they join singly, or if many in a few batches.
    fn in_joining_order(&mut self, operations: &[Operation]) -> Vec<Vec<Operation>> {
        if self.course.is_likeliest() {
            return vec![operations.to_vec()];
        }
        let mut singles = Vec::new();
        for operation in operations {
            match operation {
                Operation::AddNodes { like, count, sizes } => {
                    let one = Operation::AddNodes { like: Arc::clone(like), count: 1, sizes: sizes.clone() };
                    singles.extend(std::iter::repeat_n(one, *count));
                }
                other => singles.push(other.clone()),
            }
        }
        self.course.shuffle(&mut singles);
        singles.chunks(singles.len().div_ceil(JOINING_BATCHES).max(1)).map(<[_]>::to_vec).collect()
    }

    fn apply(&mut self, operation: &Operation, steps: &Steps) -> Result<(), Impossible> {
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
                self.history.close_bindings();
            }
            Operation::EditTemplate { owner, example, edits } => self.edit_template(owner, example, edits)?,
            Operation::AllowUnavailable { deployment, pods } => {
                self.change_workload(deployment, |workload| {
                    workload.spec.strategy.rolling_update.max_unavailable = Some(IntOrPercent::Int(*pods as u32));
                });
                let known = self.controllers.get(deployment).map(|controller| Pod::clone(&controller.model));
                let model =
                    known.or_else(|| current_model(&self.cluster, deployment)).ok_or(Impossible::Inapplicable)?;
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
            Operation::RaiseQuota { quota, hard } => {
                let mut raised = self.cluster.quotas.get(quota).ok_or(Impossible::Inapplicable)?.clone();
                raised.spec.hard.extend(hard.iter().cloned());
                self.cluster.apply(Object::ResourceQuota(Box::new(raised)));
            }
        }
        Ok(())
    }

    fn evict_and_await(&mut self, pod: &Arc<PodInfo>, steps: &Steps) -> Result<(), Impossible> {
        let workload = self.cluster.workload_id(&pod.to_pod());
        let before = self.history.placed_of(&workload);
        if !self.is_still_there(pod) {
            return Err(Impossible::Inapplicable);
        }
        self.budgets.check_eviction(&self.cluster, pod).map_err(Impossible::EvictionBlocked)?;
        self.terminate(pod, Departure::Evicted);
        self.settle(steps);
        self.history.has_stalled |= self.history.placed_of(&workload) == before;
        Ok(())
    }

    fn edit_template(&mut self, owner: &Owner, example: &Pod, edits: &[Edit]) -> Result<(), Impossible> {
        // A custom resource is edited by way of the ReplicaSet that it made.
        let custom = super::owner_of(&self.cluster, example);
        let owner =
            if self.controllers.contains_key(&custom) && custom.known_kind().is_none() { &custom } else { owner };
        let mut model = edited(example, edits)?;
        self.cluster.admit(&mut model.clone()).map_err(Impossible::Refused)?;
        self.change_workload(owner, |workload| {
            let maker =
                workload.spec.job_template.as_mut().map_or(&mut workload.spec.template, |job| &mut job.spec.template);
            if let Some(template) = maker {
                edits.iter().for_each(|edit| _ = edit.apply(&mut template.spec));
            }
            workload.status.succeeded = 0;
        });
        // Only its later Jobs show the change.
        if owner.known_kind() == Some(Kind::CronJob) && !self.controllers.contains_key(owner) {
            return Ok(());
        }
        model.spec.scheduling_gates.clear();
        self.roll_out(owner, model);
        if matches!(owner.known_kind(), Some(Kind::Job | Kind::CronJob)) {
            self.remove_members(owner, Departure::Replaced);
        }
        Ok(())
    }

    /// The command has the server try the new pod while the old one still counts in the quotas.
    fn recreate(&mut self, pod: &Pod, edits: &[Edit]) -> Result<(), Impossible> {
        let (new, key) = (edited(pod, edits)?, pod.metadata.key());
        if !self.cluster.waiting.contains_key(&key) {
            return Ok(());
        }
        let mut trial = new.clone();
        trial.metadata.name = Str::default();
        self.cluster.admit_new(&mut trial).map_err(Impossible::Refused)?;
        self.delete_waiting(&key);
        self.create(new, &[]).map_err(Impossible::Refused)
    }

    fn edit_runtime_class(&mut self, name: &Str, from: &Requirement, to: &Requirement) -> Result<(), Impossible> {
        let mut class = self.cluster.runtime_classes.named(name).ok_or(Impossible::Inapplicable)?.clone();
        class.scheduling.node_selector.remove(&from.key);
        class.scheduling.node_selector.extend(to.values.first().map(|value| (to.key.clone(), value.clone())));
        self.cluster.apply(Object::RuntimeClass(Box::new(class)));
        self.retired_selectors.push((name.clone(), from.clone()));
        Ok(())
    }

    pub fn change_workload(&mut self, owner: &Owner, change: impl FnOnce(&mut Workload)) {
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

fn edited(pod: &Pod, edits: &[Edit]) -> Result<Pod, Impossible> {
    let mut new = recreated(pod);
    if edits.iter().all(|edit| edit.apply(&mut new.spec)) { Ok(new) } else { Err(Impossible::Inapplicable) }
}

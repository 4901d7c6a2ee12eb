//! A copy of the cluster that lives: after each change it runs until nothing moves.

use std::{collections::BTreeMap, sync::Arc};

use imbl::OrdMap;

use super::{budgets::Budgets, claims, history::History, order::Order, queue::Queue};
use crate::{
    cluster::{Cluster, Owner, PodInfo, Refusal},
    k8s::{Key, Kind, Object, PersistentVolumeClaim, Pod, Quantity, Requirement, Str, Workload},
    scheduler::Steps,
};

/// Cheap to make and to clone. Drop it to revert.
#[derive(Clone)]
pub struct Fork {
    /// Consistent between calls, so it can be analysed like any other.
    pub cluster: Cluster,
    pub history: History,
    pub(super) order: Order,
    pub(super) queue: Queue,
    pub(super) budgets: Budgets,
    pub(super) disruptions: Disruptions,
    /// Of the workloads that a change has set in motion. The rest are taken to be at rest.
    pub(super) controllers: BTreeMap<Owner, Controller>,
    /// The pods made here, numbered in the order of their making.
    pub(super) made: OrdMap<Key, usize>,
    /// By RuntimeClass: a selector that it no longer gives, and that a copy of a stored pod would still have.
    pub(super) retired_selectors: Vec<(Str, Requirement)>,
    serial: usize,
}

#[derive(Clone)]
pub struct Controller {
    pub workload: Arc<Workload>,
    /// What a pod of the current template looks like.
    pub model: Arc<Pod>,
    pub last_made: Option<Arc<Pod>>,
    /// The pod that admission last refused.
    pub refused: Option<Arc<Pod>>,
}

#[derive(Clone, Default)]
pub struct Disruptions {
    /// What a `kubectl drain` has yet to evict. It keeps trying.
    pub draining: Vec<Arc<PodInfo>>,
    pub terminating: Vec<Arc<PodInfo>>,
    /// Replacements that are due, and that admission may have refused so far.
    pub successors: Vec<Pod>,
}

impl Fork {
    /// In the likeliest order. [`super::Trials`] has them all.
    pub fn new(base: &Cluster) -> Self {
        Self {
            cluster: base.clone(),
            history: History::default(),
            order: Order::default(),
            queue: Queue::default(),
            budgets: Budgets::default(),
            disruptions: Disruptions::default(),
            controllers: BTreeMap::new(),
            made: OrdMap::new(),
            retired_selectors: Vec::new(),
            serial: 0,
        }
    }

    pub(super) fn in_order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Leaves a waiting pod where it is, for a reason that no filter knows.
    pub fn hold(&mut self, pod: Key) {
        self.queue.held.insert(pod);
    }

    /// Whether the scheduler looks at this waiting pod at all.
    pub fn is_tried(&self, pod: &Pod) -> bool {
        super::queue::is_tried(&self.queue.held, pod)
    }

    /// Runs the controllers and the scheduler until nothing moves, or the steps are spent.
    pub fn settle(&mut self, steps: &Steps) {
        while steps.spend(1) {
            // A replacement is made while its predecessor still holds its room, and so looks elsewhere first.
            let has_acted = self.evict_drained() | self.run_controllers(steps) | self.create_successors();
            let has_placed = self.schedule(steps);
            let has_freed = self.finish_terminations();
            if has_freed && !self.order.is_recreated_first {
                self.schedule(steps);
            }
            if !(has_acted || has_placed || has_freed) {
                break;
            }
        }
    }

    /// Passes a pod through admission into the scheduler's queue, with the claims that controllers make for it.
    pub fn create(&mut self, mut pod: Pod, claim_templates: &[PersistentVolumeClaim]) -> Result<(), Refusal> {
        for (_, selector) in self.retired_selectors.iter().filter(|(class, _)| *class == pod.spec.runtime_class_name) {
            pod.spec.node_selector.remove(&selector.key);
        }
        self.cluster.admit_new(&mut pod)?;
        self.cluster.update_quotas(&pod.metadata.namespace, &pod.spec, Quantity::plus);
        claims::create(&mut self.cluster, &mut pod, claim_templates);
        let number = self.next_serial();
        self.made.insert(pod.metadata.key(), number);
        self.queue.note_new_pod(&pod);
        self.cluster.apply(Object::Pod(Box::new(pod)));
        Ok(())
    }

    /// A pod without a node goes at once.
    pub(super) fn delete_waiting(&mut self, key: &Key) -> Option<Pod> {
        let pod = Pod::clone(self.cluster.waiting.get(key)?);
        self.cluster.update_quotas(&key.namespace, &pod.spec, Quantity::minus);
        self.cluster.remove(Kind::Pod, key);
        Some(pod)
    }

    /// Whether it can matter when the pods that were made here came, and which nodes they took.
    pub(super) fn depends_on_new_pods(&self, operations: usize) -> bool {
        match self.made.len() {
            0 => false,
            1 => operations > 1 || self.history.has_had_a_line || !self.history.displaced.is_empty(),
            _ => true,
        }
    }

    pub(super) fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}

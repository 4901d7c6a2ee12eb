//! A copy of the cluster that lives: after each change it runs until nothing moves.

use std::{collections::BTreeMap, sync::Arc};

use imbl::{OrdMap, Vector};

use super::{
    Autoscaler, BlockedEviction, Course, NotStarted, budgets::Budgets, claims, history::History, queue::Queue,
    templates,
};
use crate::{
    cluster::{Cluster, Owner, PodIndex, PodInfo, Refusal},
    k8s::{Key, Kind, Object, PersistentVolumeClaim, Pod, Quantity, Requirement, Str, Workload},
    scheduler::Steps,
};

/// Cheap to make and to clone. Drop it to revert.
#[derive(Clone)]
pub struct Fork {
    /// Consistent between calls, so it can be analysed like any other.
    pub cluster: Cluster,
    pub history: History,
    /// Where the drains of an upgrade hung.
    pub hangs: Vector<Hang>,
    /// The hooks and CronJobs, each with the fork on which it ran alone.
    pub runs: Vector<(Owner, Arc<Fork>)>,
    pub course: Course,
    /// Without one, no node comes by itself.
    pub autoscaler: Option<Autoscaler>,
    /// The pods that were placed before the simulation.
    pub(super) original_pods: PodIndex,
    pub(super) queue: Queue,
    pub(super) budgets: Budgets,
    pub(super) under_way: UnderWay,
    /// Of the workloads that a change has set in motion. The rest are taken to be at rest.
    pub(super) controllers: BTreeMap<Owner, Controller>,
    /// By workload: what must pass the quotas before it makes any pod.
    pub(super) uncounted: OrdMap<Owner, Vec<NewObject>>,
    /// The pods made here that still wait, numbered in the order of their making.
    pub(super) made: OrdMap<Key, usize>,
    /// By RuntimeClass: a selector that it no longer gives, and that a copy of a stored pod would still have.
    pub(super) retired_selectors: Vec<(Str, Requirement)>,
    pub(super) serial: usize,
}

#[derive(Clone)]
pub struct Controller {
    pub workload: Arc<Workload>,
    /// What a pod of the current template looks like.
    pub model: Arc<Pod>,
    pub last_made: Option<Arc<Pod>>,
    /// The pod that admission last refused.
    pub refused: Option<(Arc<Pod>, Refusal)>,
}

/// A new workload, or the ReplicaSet of a rollout.
#[derive(Clone, Copy)]
pub struct NewObject {
    pub kind: Kind,
    /// An old one is deleted soon after, so it needs room and then takes none.
    pub replaces_another: bool,
}

#[derive(Clone)]
pub struct Hang {
    pub evictions: Vec<BlockedEviction>,
    pub fork: Arc<Fork>,
}

/// What has begun. What is still here once the fork has settled never ends.
#[derive(Clone, Default)]
pub struct UnderWay {
    /// What a `kubectl drain` has yet to see go. It keeps trying.
    pub draining: Vec<Arc<PodInfo>>,
    pub terminating: Vec<Arc<PodInfo>>,
    /// Pods that were terminating before the simulation, so that their controllers have acted already.
    pub leaving: Vec<Arc<PodInfo>>,
    /// Pods that are due, each with admission's last refusal.
    pub successors: Vec<(Arc<Pod>, Option<Refusal>)>,
    /// Pods that have gone, and whose successors come in a later wave.
    pub later: Vec<Arc<PodInfo>>,
    /// Claims of a release that admission has refused so far.
    pub claims: Vec<PersistentVolumeClaim>,
    pub not_started: Vec<(Arc<PodInfo>, NotStarted)>,
}

/// A pod that has no node. One that admission refuses stands for all those behind it.
pub struct Unplaced<'a> {
    pub pod: &'a Arc<Pod>,
    pub pods: usize,
    pub refusal: Option<&'a Refusal>,
}

impl Fork {
    /// In the likeliest course.
    pub fn new(base: &Cluster) -> Self {
        Self {
            cluster: base.clone(),
            history: History::default(),
            hangs: Vector::new(),
            runs: Vector::new(),
            course: Course::default(),
            autoscaler: None,
            original_pods: base.placed.clone(),
            queue: Queue::default(),
            budgets: Budgets::default(),
            under_way: UnderWay::default(),
            controllers: BTreeMap::new(),
            uncounted: OrdMap::new(),
            made: OrdMap::new(),
            retired_selectors: Vec::new(),
            serial: 0,
        }
    }

    /// Leaves a waiting pod where it is, for a reason that no filter knows.
    pub fn hold(&mut self, pod: Key) {
        self.queue.held.insert(pod);
    }

    /// Whether the scheduler looks at this waiting pod at all.
    pub fn is_tried(&self, pod: &Pod) -> bool {
        super::queue::is_tried(&self.queue.held, pod)
    }

    /// Runs the controllers, the scheduler, the kubelets and the autoscaler until nothing moves, or the steps are spent.
    pub fn settle(&mut self, steps: &Steps) {
        while steps.spend(1) {
            // A replacement is made while its predecessor still holds its room, and so looks elsewhere first.
            let has_acted = self.evict_drained() | self.run_controllers(steps) | self.create_successors();
            let has_placed = self.schedule(steps);
            let has_freed = self.finish_terminations();
            if has_freed && !self.course.delays() {
                self.schedule(steps);
            }
            let has_started = self.start_pods();
            let is_moving = has_acted | has_placed | has_freed | has_started | self.course.take_delayed();
            if !is_moving && !self.scale_up(steps) {
                break;
            }
        }
    }

    /// Once the fork has settled: the pods that wait for a node, and those that admission refuses.
    pub fn unplaced(&self) -> Vec<Unplaced<'_>> {
        let mut all = Vec::from_iter(self.cluster.waiting.values().map(|pod| Unplaced { pod, pods: 1, refusal: None }));
        for (pod, refusal) in &self.under_way.successors {
            all.push(Unplaced { pod, pods: 1, refusal: refusal.as_ref() });
        }
        for (owner, controller) in &self.controllers {
            let Some((pod, refusal)) = &controller.refused else { continue };
            let Some(progress) = self.progress(owner) else { continue };
            let pods = progress.wanted.saturating_sub(progress.updated + progress.waiting).max(1);
            all.push(Unplaced { pod, pods, refusal: Some(refusal) });
        }
        all
    }

    /// This fork, and the earlier or separate ones in which pods may have waited: a hook's, a CronJob's, a hung drain's.
    pub fn and_side_forks(&self) -> impl Iterator<Item = &Self> {
        let runs = self.runs.iter().map(|(_, fork)| &**fork);
        std::iter::once(self).chain(runs).chain(self.hangs.iter().map(|hang| &*hang.fork))
    }

    /// Passes a pod through admission into the scheduler's queue, with the claims that controllers make for it.
    pub fn create(&mut self, mut pod: Pod, claim_templates: &[PersistentVolumeClaim]) -> Result<(), Refusal> {
        for (_, selector) in self.retired_selectors.iter().filter(|(class, _)| *class == pod.spec.runtime_class_name) {
            pod.spec.node_selector.remove(&selector.key);
        }
        templates::tolerate_extended_resources(&self.cluster, &mut pod);
        self.cluster.admit_new(&mut pod)?;
        claims::create_mounted(&mut self.cluster, &pod, &self.under_way.claims)?;
        claims::create(&mut self.cluster, &mut pod, claim_templates)?;
        self.cluster.update_quotas(&pod.metadata.namespace, &pod.spec, Quantity::plus);
        let number = self.next_serial();
        self.made.insert(pod.metadata.key(), number);
        self.queue.note_new_pod(&pod);
        self.history.note_new_pod(&self.cluster, &pod);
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

    pub(super) fn next_serial(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }
}

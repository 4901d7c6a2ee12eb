//! The store of unscheduled pods that the `Controller` reconciles, and which of them belong together.

use std::collections::BTreeMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use imbl::{OrdMap, OrdSet};
use kube::{
    api::{ObjectMeta, PartialObjectMeta, PartialObjectMetaExt},
    runtime::{
        reflector::{Store, store::Writer},
        watcher::Event,
    },
};

use crate::{
    cluster::{Cluster, WorkloadId},
    k8s::{Key, Str},
};

/// The model holds the rest of the pod.
pub type PodName = PartialObjectMeta<k8s_openapi::api::core::v1::Pod>;

pub struct Unscheduled {
    pub workloads: OrdMap<WorkloadId, OrdSet<Key>>,
    /// Each pod's workload and UID.
    pods: BTreeMap<Key, (WorkloadId, Str)>,
    store: Writer<PodName>,
    triggers: UnboundedSender<PodName>,
}

impl Unscheduled {
    /// Also returns the pods that are to be reconciled, as they come.
    pub fn new() -> (Self, UnboundedReceiver<PodName>) {
        let (triggers, triggered) = unbounded();
        let mut store = Writer::default();
        // The reconciler itself waits until the model is complete.
        store.apply_watcher_event(&Event::InitDone);
        (Self { workloads: OrdMap::new(), pods: BTreeMap::new(), store, triggers }, triggered)
    }

    pub fn store(&self) -> Store<PodName> {
        self.store.as_reader()
    }

    /// Follows the model for one pod. Returns the workload that it was in, and the UID that it had.
    pub fn update(&mut self, cluster: &Cluster, key: &Key) -> Option<(WorkloadId, Str)> {
        let before = self.pods.remove(key);
        if let Some((left, _)) = &before
            && let Some(siblings) = self.workloads.get_mut(left)
        {
            siblings.remove(key);
            if siblings.is_empty() {
                self.workloads.remove(left);
            }
        }
        if let Some(pod) = cluster.waiting.get(key) {
            let id = cluster.workload_id(pod);
            self.workloads.entry(id.clone()).or_default().insert(key.clone());
            self.store.apply_watcher_event(&Event::Apply(name_of(key)));
            self.trigger(&id);
            self.pods.insert(key.clone(), (id, pod.metadata.uid.clone()));
        } else {
            self.store.apply_watcher_event(&Event::Delete(name_of(key)));
        }
        before.inspect(|(left, _)| self.trigger(left))
    }

    /// A workload's pods share their analyses and their cap, so they are reconciled together, under the first one's
    /// name. The `Controller`'s queue thus holds a flood of replicas once.
    pub fn trigger(&self, id: &WorkloadId) {
        if let Some(first) = self.first_of(id) {
            // Fails only while the controller stops.
            self.triggers.unbounded_send(name_of(first)).ok();
        }
    }

    /// The pod's workload, if it is the first of its pods.
    pub fn workload_led_by(&self, key: &Key) -> Option<WorkloadId> {
        let (id, _) = self.pods.get(key)?;
        (self.first_of(id) == Some(key)).then(|| id.clone())
    }

    fn first_of(&self, id: &WorkloadId) -> Option<&Key> {
        self.workloads.get(id)?.get_min()
    }
}

fn name_of(key: &Key) -> PodName {
    let (name, namespace) = (Some(key.name.to_string()), Some(key.namespace.to_string()));
    ObjectMeta { name, namespace, ..ObjectMeta::default() }.into_request_partial()
}

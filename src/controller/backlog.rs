//! Every waiting pod and stored diagnosis, by workload.

use std::{collections::BTreeMap, time::Duration};

use super::{
    emitted_event::EmittedEvent,
    pending_pod::PendingPod,
    stored::Stored,
    workload_state::{Entry, WorkloadState},
};
use crate::{
    cluster::{Cluster, Owner},
    k8s::{Key, Kind},
};

/// Trees, unlike hash tables, give their memory back as a backlog clears.
#[derive(Default)]
pub struct Backlog {
    pub groups: BTreeMap<Owner, Box<WorkloadState>>,
    homes: BTreeMap<Key, Owner>,
    diagnoses: usize,
}

impl Backlog {
    pub fn diagnoses(&self) -> usize {
        self.diagnoses
    }

    pub fn entry(&mut self, key: &Key) -> Option<&mut Entry> {
        Some(self.groups.get_mut(self.homes.get(key)?)?.entries.get_mut(key)?)
    }

    pub fn stored_keys(&self) -> impl Iterator<Item = &Key> {
        let entries = self.groups.values().flat_map(|group| &group.entries);
        entries.filter(|(_, entry)| entry.stored.is_some()).map(|(key, _)| key)
    }

    /// Follows the model for one pod. Returns the workloads that it has left and joined.
    pub fn update_pod(&mut self, cluster: &Cluster, key: &Key, min_pending: Duration) -> Vec<Owner> {
        let (left, mut entry) = self.take(key);
        let pod = cluster.waiting.get(key);
        entry.pending = pod.map(|pod| {
            let known = entry.pending.take().filter(|pending| pending.pod.metadata.uid == pod.metadata.uid);
            let mut pending = known.unwrap_or_else(|| PendingPod::new(pod.clone(), min_pending));
            pending.update(pod.clone());
            pending.note_event(EmittedEvent::on_record(cluster, pod));
            pending
        });
        let joined = pod.map(|pod| cluster.workload_of(pod)).or_else(|| left.clone());
        self.put(key, entry, left, joined)
    }

    /// Returns the workload concerned.
    pub fn set_stored(&mut self, key: &Key, stored: Option<Stored>) -> Vec<Owner> {
        let (left, mut entry) = self.take(key);
        self.diagnoses = self.diagnoses + usize::from(stored.is_some()) - usize::from(entry.stored.is_some());
        entry.stored = stored;
        let joined = left.clone().unwrap_or_else(|| Owner::of_kind(Kind::Pod, key.clone()));
        self.put(key, entry, left, Some(joined))
    }

    /// The pods whose top owner has changed, as when a Job was read after its pod.
    pub fn misfiled(&self, cluster: &Cluster) -> Vec<Key> {
        let pending_pods =
            self.groups.iter().flat_map(|(owner, group)| group.pending_pods().map(move |pending| (owner, pending)));
        let misfiled = pending_pods.filter(|(owner, pending)| cluster.workload_of(&pending.pod) != **owner);
        misfiled.map(|(_, pending)| pending.pod.metadata.key()).collect()
    }

    pub fn forget_evaluations(&mut self) {
        let entries = self.groups.values_mut().flat_map(|group| group.entries.values_mut());
        entries.filter_map(|entry| entry.pending.as_mut()).for_each(PendingPod::forget_evaluation);
    }

    fn take(&mut self, key: &Key) -> (Option<Owner>, Box<Entry>) {
        let home = self.homes.remove(key);
        let entry = home.as_ref().and_then(|home| self.groups.get_mut(home)?.entries.remove(key));
        (home, entry.unwrap_or_default())
    }

    fn put(&mut self, key: &Key, entry: Box<Entry>, left: Option<Owner>, joined: Option<Owner>) -> Vec<Owner> {
        let joined = joined.filter(|_| entry.pending.is_some() || entry.stored.is_some());
        if let Some(home) = &joined {
            self.homes.insert(key.clone(), home.clone());
            self.groups.entry(home.clone()).or_default().entries.insert(key.clone(), entry);
        }
        let left = left.filter(|left| Some(left) != joined.as_ref());
        if let Some(left) = &left
            && self.groups.get(left).is_some_and(|group| group.entries.is_empty())
        {
            self.groups.remove(left);
        }
        left.into_iter().chain(joined).collect()
    }
}

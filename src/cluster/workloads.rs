//! The workload objects of one kind. Nearly all are at rest, so the others are listed apart.

use std::ops::Deref;

use imbl::OrdSet;

use super::store::{AnyStore, Store};
use crate::k8s::{Key, Kind, Workload};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkloadStore {
    all: Store<Workload>,
    unsettled: OrdSet<Key>,
}

impl Deref for WorkloadStore {
    type Target = Store<Workload>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl WorkloadStore {
    /// Those that want more pods than they have ready, report a failure, or are suspended. Also every DaemonSet and
    /// CronJob, whose status does not show that what they make is refused.
    pub fn unsettled(&self) -> impl Iterator<Item = &Workload> {
        self.unsettled.iter().filter_map(|key| self.all.get(key))
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, kind: Kind, key: Key, workload: Box<Workload>) -> bool {
        let is_unsettled = matches!(kind, Kind::DaemonSet | Kind::CronJob)
            || workload.lacks_pods(kind)
            || workload.lacks_ready_pods(kind)
            || workload.replica_set_failure().is_some()
            || workload.replica_failure().is_some()
            || workload.spec.suspend;
        if is_unsettled {
            self.unsettled.insert(key.clone());
        } else {
            self.unsettled.remove(&key);
        }
        self.all.put(key, workload)
    }
}

impl AnyStore for WorkloadStore {
    fn remove(&mut self, key: &Key) -> bool {
        self.unsettled.remove(key);
        self.all.remove(key)
    }

    fn keys(&self) -> Vec<Key> {
        self.all.keys()
    }
}

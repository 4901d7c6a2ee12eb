//! Pods in the phase `Failed` that tell why their workload lacks a pod. They take no room.

use std::sync::Arc;

use imbl::OrdMap;
use jiff::Timestamp;

use super::{SharedPodInfo, Version};
use crate::k8s::{Key, Pod, PodFailure, Str, Terminated};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FailedPods(OrdMap<Key, FailedPod>);

#[derive(Clone, Debug, PartialEq)]
pub struct FailedPod {
    pub failure: PodFailure,
    pub node: Str,
    pub uid: Str,
    pub shared: Arc<SharedPodInfo>,
    pub reason: Str,
    pub message: Str,
    pub created: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The container that failed first.
    pub exit: Option<Box<(Str, Terminated)>>,
}

impl FailedPods {
    pub fn get(&self, key: &Key) -> Option<&FailedPod> {
        self.0.get(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &FailedPod)> {
        self.0.iter()
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, key: Key, pod: &Pod, failure: PodFailure, version: Version) -> bool {
        // A ReplicaSet makes thousands in an hour. They are neighbours by name, and share their spec.
        let shared = SharedPodInfo::of(pod, version);
        let neighbours = [self.0.get_prev(&key), self.0.get_next(&key)].into_iter().flatten();
        let known = neighbours.map(|(_, other)| &other.shared).find(|other| ***other == shared).cloned();
        let exit = pod.status.first_failure();
        let last_change = pod.status.conditions.iter().filter_map(|condition| condition.last_transition_time).max();
        let failed = FailedPod {
            failure,
            node: pod.spec.node_name.clone(),
            uid: pod.metadata.uid.clone(),
            shared: known.unwrap_or_else(|| Arc::new(shared)),
            reason: pod.status.reason.clone(),
            message: pod.status.message.clone(),
            created: pod.metadata.creation_timestamp,
            ended: exit.and_then(|(_, end)| end.finished_at).or(last_change).or(pod.metadata.creation_timestamp),
            exit: exit.map(|(container, end)| Box::new((container.clone(), end.clone()))),
        };
        self.0.insert(key, failed.clone()) != Some(failed)
    }

    pub(super) fn remove(&mut self, key: &Key) -> bool {
        self.0.contains_key(key) && self.0.remove(key).is_some()
    }
}

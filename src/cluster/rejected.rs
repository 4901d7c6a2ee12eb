//! Pods that a kubelet refused to admit. They are `Failed` and take no room, but tell why their workload lacks a pod.

use std::sync::Arc;

use imbl::OrdMap;
use jiff::Timestamp;

use super::{SharedPodInfo, Version};
use crate::k8s::{Key, Pod, Str};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RejectedPods(OrdMap<Key, RejectedPod>);

#[derive(Clone, Debug, PartialEq)]
pub struct RejectedPod {
    pub node: Str,
    pub uid: Str,
    pub shared: Arc<SharedPodInfo>,
    pub reason: Str,
    pub message: Str,
    pub created: Option<Timestamp>,
}

impl RejectedPods {
    pub fn iter(&self) -> impl Iterator<Item = (&Key, &RejectedPod)> {
        self.0.iter()
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, key: Key, pod: &Pod, version: Version) -> bool {
        // A ReplicaSet makes thousands in an hour. They are neighbours by name, and share their spec.
        let shared = SharedPodInfo::of(pod, version);
        let neighbours = [self.0.get_prev(&key), self.0.get_next(&key)].into_iter().flatten();
        let known = neighbours.map(|(_, other)| &other.shared).find(|other| ***other == shared).cloned();
        let rejected = RejectedPod {
            node: pod.spec.node_name.clone(),
            uid: pod.metadata.uid.clone(),
            shared: known.unwrap_or_else(|| Arc::new(shared)),
            reason: pod.status.reason.clone(),
            message: pod.status.message.clone(),
            created: pod.metadata.creation_timestamp,
        };
        self.0.insert(key, rejected.clone()) != Some(rejected)
    }

    pub(super) fn remove(&mut self, key: &Key) -> bool {
        self.0.contains_key(key) && self.0.remove(key).is_some()
    }
}

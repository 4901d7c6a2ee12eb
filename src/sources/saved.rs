//! Builds the model from files, which do not say what they left out, when they were made, or by which version.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Entry, LoadedCluster, snapshot::Header};
use crate::{
    cluster::{Access, Cluster, SharedPodInfo, Version},
    k8s::{Object, Str},
};

#[derive(Default)]
pub struct Saved {
    cluster: Cluster,
    newest: Timestamp,
    snapshot: Option<Header>,
    newest_kubelet: Option<Version>,
    /// At most two: it only matters whether there is more than one.
    pod_namespaces: BTreeSet<Str>,
    /// The few pods that count differently from version to version. They wait until the version is known.
    deferred: Vec<Object>,
}

impl Saved {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Object(object) => self.add_object(object),
            Entry::Time(time) => self.newest = self.newest.max(time),
            Entry::Listed(kind) => drop(self.cluster.coverage.set(kind, Access::Whole)),
            Entry::Snapshot(header, kinds) => {
                self.snapshot = Some(header);
                for (kind, access) in kinds {
                    self.cluster.coverage.set(kind, access);
                }
            }
        }
    }

    fn add_object(&mut self, object: Object) {
        // A snapshot ends by saying how much of each kind it really has.
        self.cluster.coverage.set(object.kind(), Access::Whole);
        match &object {
            Object::Node(node) => {
                self.newest_kubelet = self.newest_kubelet.max(node.status.node_info.kubelet_version.parse().ok());
            }
            Object::Pod(pod) => {
                if self.pod_namespaces.len() < 2 && !(pod.is_hypothetical() && pod.spec.node_name.is_empty()) {
                    self.pod_namespaces.insert(pod.metadata.namespace.clone());
                }
                if !pod.spec.node_name.is_empty() && SharedPodInfo::depends_on_version(pod) {
                    return self.deferred.push(object);
                }
            }
            _ => {}
        }
        self.cluster.apply(object);
    }

    pub fn finish(self) -> LoadedCluster {
        let Self { mut cluster, newest, snapshot, .. } = self;
        let recorded = snapshot.as_ref().and_then(|header| header.kubernetes.parse().ok());
        // No kubelet may be newer than its API server.
        cluster.version = recorded.or(self.newest_kubelet).unwrap_or_default();
        cluster.coverage.may_lack_neighbours = snapshot.is_none() && self.pod_namespaces.len() < 2;
        cluster.coverage.is_format_1 = snapshot.as_ref().is_some_and(Header::is_format_1);
        let now = snapshot.map_or(newest, |header| header.taken_at.max(newest));
        cluster.now = now;
        for pod in self.deferred {
            cluster.apply(pod);
        }
        LoadedCluster { cluster, now }
    }
}

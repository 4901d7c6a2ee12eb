//! Builds the model from files, which do not say what they left out, when they were made, or by which version.

use std::collections::BTreeSet;

use super::{Entry, LoadedCluster, decode::clock::Clock, snapshot::Header};
use crate::{
    cluster::{Access, Cluster, SharedPodInfo, Version},
    k8s::{Object, Str},
    text::counted,
};

#[derive(Default)]
pub struct Saved {
    /// The program that saved the files is known to leave some out.
    pub leaves_out_namespaces: bool,
    cluster: Cluster,
    clock: Clock,
    /// The container logs that were passed over, which show the output of `kubectl cluster-info dump`.
    logs: usize,
    snapshot: Option<Header>,
    newest_kubelet: Option<Version>,
    /// At most three: it only matters whether there are as few as a partial input has.
    pod_namespaces: BTreeSet<Str>,
    /// The few pods that count differently from version to version. They wait until the version is known.
    deferred: Vec<Object>,
}

impl Saved {
    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Object(object) => self.add_object(object),
            Entry::Time(moment) => self.clock.add(moment),
            Entry::Logs(count) => self.logs += count,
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
                if self.pod_namespaces.len() < 3 && !(pod.is_hypothetical() && pod.spec.node_name.is_empty()) {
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

    /// What the input is known to lack, or was passed over in it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.logs > 0 {
            warnings.push(format!("passed over {} in the dump", counted(self.logs, "container log")));
        }
        warnings.extend(self.snapshot.as_ref().and_then(Header::warning));
        warnings
    }

    pub fn finish(self) -> LoadedCluster {
        let Self { mut cluster, clock, snapshot, .. } = self;
        let recorded = snapshot.as_ref().and_then(|header| header.kubernetes.parse().ok());
        // No kubelet may be newer than its API server.
        cluster.version = recorded.or(self.newest_kubelet).unwrap_or_default();
        // Without `--all-namespaces`, a dump has kube-system and one other namespace.
        let partial = if self.logs > 0 { 2 } else { 1 };
        cluster.coverage.may_lack_neighbours =
            self.leaves_out_namespaces || (snapshot.is_none() && self.pod_namespaces.len() <= partial);
        cluster.coverage.unread_fields = snapshot.as_ref().map(Header::unread_fields).unwrap_or_default();
        let now = clock.now(snapshot.map(|header| header.taken_at));
        cluster.now = now;
        for pod in self.deferred {
            cluster.apply(pod);
        }
        LoadedCluster { cluster, now }
    }
}

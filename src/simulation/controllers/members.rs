//! The pods of one workload, as its controller sees them.

use std::sync::Arc;

use crate::{
    cluster::{Cluster, Owner, PodInfo},
    k8s::{Key, Labels, OwnerReference, Pod, Str, ordinal},
    simulation::new_pods::{REVISION_LABELS, pinned_node},
};

#[derive(Clone)]
pub struct Member {
    pod: State,
    /// Whether it is of the current template.
    pub is_current: bool,
}

#[derive(Clone)]
enum State {
    Placed(Arc<PodInfo>),
    Waiting(Arc<Pod>),
}

/// By name. `model` is a pod of the current template.
pub fn of<'a>(cluster: &'a Cluster, owner: &'a Owner, model: &Pod) -> Vec<Member> {
    let namespace = &owner.key.namespace;
    // A StatefulSet's pods each come in a group of their own, and all get one answer.
    let mut last: Option<(&OwnerReference, bool)> = None;
    let mut is_member = |labels: &Labels, controller: Option<&'a OwnerReference>| {
        let Some(controller) = controller else { return false };
        if last.is_none_or(|(known, _)| known != controller) {
            let owners = cluster.owners(namespace, labels, Some(controller));
            last = Some((controller, owners.iter().any(|each| each.key == owner.key && each.kind == owner.kind)));
        }
        last.is_some_and(|(_, is_member)| is_member)
    };
    let current_controller = model.metadata.controller().map(|current| &current.name);
    let current_revision = revision_in(&model.metadata.labels);
    let is_current = |labels: &Labels, controller: Option<&OwnerReference>| {
        controller.map(|own| &own.name) == current_controller && revision_in(labels) == current_revision
    };
    let mut members = Vec::new();
    for (shared, pods) in cluster.placed.named_after(namespace, &owner.key.name) {
        if is_member(&shared.labels, shared.owner.as_ref()) {
            let is_current = is_current(&shared.labels, shared.owner.as_ref());
            members.extend(pods.iter().map(|pod| Member { pod: State::Placed(Arc::clone(pod)), is_current }));
        }
    }
    for pod in cluster.waiting.named_after(&owner.key) {
        if is_member(&pod.metadata.labels, pod.metadata.controller()) {
            let is_current = is_current(&pod.metadata.labels, pod.metadata.controller());
            members.push(Member { pod: State::Waiting(Arc::clone(pod)), is_current });
        }
    }
    members.sort_by(|a, b| a.name().cmp(b.name()));
    members
}

fn revision_in(labels: &Labels) -> [Option<&Str>; 2] {
    REVISION_LABELS.map(|label| labels.iter().find(|(key, _)| *key == label).map(|(_, value)| value))
}

impl Member {
    pub fn placed(&self) -> Option<&Arc<PodInfo>> {
        if let State::Placed(pod) = &self.pod { Some(pod) } else { None }
    }

    pub fn waiting(&self) -> Option<&Arc<Pod>> {
        if let State::Waiting(pod) = &self.pod { Some(pod) } else { None }
    }

    pub fn key(&self) -> Key {
        match &self.pod {
            State::Placed(pod) => pod.key(),
            State::Waiting(pod) => pod.metadata.key(),
        }
    }

    pub fn to_pod(&self) -> Pod {
        match &self.pod {
            State::Placed(pod) => pod.to_pod(),
            State::Waiting(pod) => Pod::clone(pod),
        }
    }

    /// The node that it is on, or for a DaemonSet's pod is meant for.
    pub fn node(&self) -> Option<&Str> {
        match &self.pod {
            State::Placed(pod) => Some(&pod.node),
            State::Waiting(pod) => pinned_node(pod),
        }
    }

    /// Of a StatefulSet's pod.
    pub fn ordinal(&self) -> Option<usize> {
        ordinal(self.name()).map(|ordinal| ordinal as usize)
    }

    pub fn is_ready(&self) -> bool {
        self.placed().is_some_and(|pod| pod.is_ready) && !self.is_terminating()
    }

    pub fn is_terminating(&self) -> bool {
        self.placed().is_some_and(|pod| pod.deletion_timestamp.is_some())
    }

    fn name(&self) -> &Str {
        match &self.pod {
            State::Placed(pod) => &pod.name,
            State::Waiting(pod) => &pod.metadata.name,
        }
    }
}

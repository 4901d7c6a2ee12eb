//! Unscheduled pods: the only ones that are kept whole.

use std::{
    hash::{Hash, Hasher},
    ops::Deref,
    sync::Arc,
};

use fnv::FnvHasher;
use imbl::{OrdMap, OrdSet};
use itertools::Itertools;

use crate::k8s::{Key, Pod, Str};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaitingPods {
    pods: OrdMap<Key, Arc<Pod>>,
    alike: OrdMap<EquivalenceClass, OrdSet<Key>>,
    /// The key of each pod's controller, with the pod's name.
    controlled: OrdSet<(Key, Str)>,
    nominated: OrdSet<Key>,
}

/// A hash of a pod's namespace and of what it asks of a node. It leaves out what tells replicas apart: labels, owners,
/// the names of claims, and the node of a DaemonSet's pod. It goes into the names of resources, so it has no seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EquivalenceClass(pub u64);

impl EquivalenceClass {
    pub fn of(pod: &Pod) -> Self {
        let (spec, mut hasher) = (&pod.spec, FnvHasher::default());
        (&pod.metadata.namespace, spec.scheduler(), &spec.scheduling_gates, spec.priority()).hash(&mut hasher);
        (&spec.preemption_policy, &spec.resources, &spec.overhead, spec.host_network).hash(&mut hasher);
        (&spec.node_selector, &spec.tolerations, &spec.topology_spread_constraints).hash(&mut hasher);
        (&spec.affinity.pod_affinity, &spec.affinity.pod_anti_affinity, spec.init_containers.len()).hash(&mut hasher);
        (!pod.is_daemon()).then_some(&spec.affinity.node_affinity).hash(&mut hasher);
        (spec.volumes.iter().filter(|volume| volume.affects_scheduling()).count()).hash(&mut hasher);
        (spec.resource_claims.len(), spec.is_placeholder()).hash(&mut hasher);
        for container in spec.all_containers() {
            (&container.resources.requests, container.is_sidecar()).hash(&mut hasher);
            container.ports.iter().filter(|port| port.host_port > 0).for_each(|port| port.hash(&mut hasher));
        }
        Self(hasher.finish())
    }
}

impl Deref for WaitingPods {
    type Target = OrdMap<Key, Arc<Pod>>;

    fn deref(&self) -> &Self::Target {
        &self.pods
    }
}

impl WaitingPods {
    /// By name.
    pub fn within<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Arc<Pod>> {
        let from_first = self.pods.range(Key::new(&namespace.into(), &"".into())..);
        from_first.take_while(move |(key, _)| key.namespace == namespace).map(|(_, pod)| pod)
    }

    /// The pods whose controller has this name, or is named after it. Those of the first sort come first.
    pub fn named_after<'a>(&'a self, controller: &'a Key) -> impl Iterator<Item = &'a Arc<Pod>> {
        let is_named_after =
            |other: &Key| other.namespace == controller.namespace && other.name.starts_with(controller.name.as_str());
        let from_first = self.controlled.range((controller.clone(), Str::default())..);
        let entries = from_first.take_while(move |(other, _)| is_named_after(other));
        entries.filter_map(|(_, name)| self.pods.get(&Key::new(&controller.namespace, name)))
    }

    /// The keys of the pods' controllers, each once.
    pub fn controllers(&self) -> impl Iterator<Item = &Key> {
        self.controlled.iter().map(|(controller, _)| controller).dedup()
    }

    /// The pods that a preemption has promised a node.
    pub fn nominated(&self) -> impl Iterator<Item = &Key> {
        self.nominated.iter()
    }

    /// With only these of its pods, and those that have been promised a node.
    pub fn only<'a>(&'a self, keys: impl Iterator<Item = &'a Key>) -> Self {
        let mut kept = Self::default();
        for (key, pod) in keys.chain(&self.nominated).filter_map(|key| self.pods.get_key_value(key)) {
            kept.insert(key.clone(), Arc::clone(pod));
        }
        kept
    }

    /// How many classes there are.
    pub fn kinds(&self) -> usize {
        self.alike.len()
    }

    /// Each class, with its pods.
    pub fn groups(&self) -> impl Iterator<Item = (EquivalenceClass, &OrdSet<Key>)> {
        self.alike.iter().map(|(class, pods)| (*class, pods))
    }

    pub fn alike(&self, class: EquivalenceClass) -> impl Iterator<Item = &Arc<Pod>> {
        self.alike.get(&class).into_iter().flatten().filter_map(|key| self.pods.get(key))
    }

    /// Returns whether it has been promised a node.
    pub(super) fn insert(&mut self, key: Key, pod: Arc<Pod>) -> bool {
        let is_nominated = !pod.status.nominated_node_name.is_empty() && pod.spec.scheduling_gates.is_empty();
        if is_nominated {
            self.nominated.insert(key.clone());
        }
        self.alike.entry(EquivalenceClass::of(&pod)).or_default().insert(key.clone());
        self.controlled.extend(with_controller(&pod));
        self.pods.insert(key, pod);
        is_nominated
    }

    /// Returns whether it had been promised a node, or `None` if it was not waiting.
    pub(super) fn remove(&mut self, key: &Key) -> Option<bool> {
        // Removing a key that is absent would still copy its branch of a shared tree.
        let pod = Arc::clone(self.pods.get(key)?);
        let class = EquivalenceClass::of(&pod);
        self.pods.remove(key);
        if let Some(entry) = with_controller(&pod) {
            self.controlled.remove(&entry);
        }
        let alike = self.alike.get_mut(&class)?;
        alike.remove(key);
        if alike.is_empty() {
            self.alike.remove(&class);
        }
        Some(self.nominated.remove(key).is_some())
    }
}

fn with_controller(pod: &Pod) -> Option<(Key, Str)> {
    let meta = &pod.metadata;
    Some((Key::new(&meta.namespace, &meta.controller()?.name), meta.name.clone()))
}

//! Placed pods by namespace, with replicas grouped so that a selector is tried once per workload and not once per pod.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use imbl::{OrdMap, OrdSet};

use super::pod_info::{ByName, PodInfo, SharedPodInfo};
use crate::k8s::{Key, Str};

/// Pods that are alike but for their names and nodes.
pub type Replicas<'a> = (&'a SharedPodInfo, &'a [Arc<PodInfo>]);

#[derive(Clone, Debug, Default)]
pub struct PodIndex {
    namespaces: OrdMap<Str, NamespacePods>,
    /// The pods with required anti-affinity, which every incoming pod must be tried against.
    repelling: Groups,
    /// The pods that run an autoscaler.
    autoscalers: Groups,
    unreadable: Groups,
    /// The pods that do not run, or are terminating.
    unsettled: OrdSet<Key>,
}

#[derive(Clone, Debug, Default)]
struct NamespacePods {
    by_name: OrdSet<ByName>,
    groups: Groups,
    interned: Arc<HashSet<Arc<SharedPodInfo>>>,
}

/// Copied when a fork first changes it, and each list of members likewise.
type Groups = Arc<HashMap<ByAddress, Arc<Vec<Arc<PodInfo>>>>>;

/// Equal parts are interned, so their address tells them apart without reading them.
#[derive(Clone, Debug)]
struct ByAddress(Arc<SharedPodInfo>);

impl PodIndex {
    pub fn get(&self, key: &Key) -> Option<&Arc<PodInfo>> {
        Some(&self.namespaces.get(&key.namespace)?.by_name.get(key.name.as_str())?.0)
    }

    /// By namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<PodInfo>> {
        self.namespaces.values().flat_map(|pods| &pods.by_name).map(|entry| &entry.0)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Str> {
        self.namespaces.keys()
    }

    /// In no particular order.
    pub fn replicas_in(&self, namespace: &str) -> impl Iterator<Item = Replicas<'_>> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|pods| each(&pods.groups))
    }

    pub fn repelling(&self) -> impl Iterator<Item = Replicas<'_>> {
        each(&self.repelling)
    }

    pub fn autoscalers(&self) -> impl Iterator<Item = Replicas<'_>> {
        each(&self.autoscalers)
    }

    /// A pod on this node that could not be decoded, so that the node's free room is unknown.
    pub fn unreadable_on(&self, node: &str) -> Option<&Arc<PodInfo>> {
        each(&self.unreadable).flat_map(|(_, pods)| pods).filter(|pod| pod.node == node).min_by_key(|pod| pod.key())
    }

    /// The pods that do not run, or are terminating, by namespace and name.
    pub fn unsettled(&self) -> impl Iterator<Item = &Arc<PodInfo>> {
        self.unsettled.iter().filter_map(|key| self.get(key))
    }

    pub fn unsettled_in<'a>(&'a self, namespace: &'a Str) -> impl Iterator<Item = &'a Arc<PodInfo>> {
        let from_first = self.unsettled.range(Key::new(namespace, &Str::default())..);
        from_first.take_while(move |key| key.namespace == *namespace).filter_map(|key| self.get(key))
    }

    /// The copy that placed replicas already share, if there is one.
    pub fn intern(&self, shared: SharedPodInfo) -> Arc<SharedPodInfo> {
        let known = self.namespaces.get(&shared.namespace).and_then(|pods| pods.interned.get(&shared));
        known.cloned().unwrap_or_else(|| Arc::new(shared))
    }

    pub(super) fn insert(&mut self, pod: &Arc<PodInfo>) {
        if is_unsettled(pod) {
            self.unsettled.insert(pod.key());
        }
        let (pods, key) = (self.namespaces.entry(pod.shared.namespace.clone()).or_default(), ByAddress::of(pod));
        pods.by_name.insert(ByName(Arc::clone(pod)));
        if !pods.groups.contains_key(&key) {
            Arc::make_mut(&mut pods.interned).insert(Arc::clone(&pod.shared));
        }
        for groups in self.groups_of(&pod.shared) {
            Arc::make_mut(Arc::make_mut(groups).entry(key.clone()).or_default()).push(Arc::clone(pod));
        }
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<PodInfo>> {
        let pod = Arc::clone(self.get(key)?);
        let group = ByAddress::of(&pod);
        if is_unsettled(&pod) {
            self.unsettled.remove(key);
        }
        for groups in self.groups_of(&pod.shared).map(Arc::make_mut) {
            let Some(members) = groups.get_mut(&group).map(Arc::make_mut) else { continue };
            members.retain(|member| !Arc::ptr_eq(member, &pod));
            if members.is_empty() {
                groups.remove(&group);
            }
        }
        let pods = self.namespaces.get_mut(&key.namespace)?;
        pods.by_name.remove(key.name.as_str());
        if pods.by_name.is_empty() {
            self.namespaces.remove(&key.namespace);
        } else if !pods.groups.contains_key(&group) {
            Arc::make_mut(&mut pods.interned).remove(&pod.shared);
            pods.give_back_room();
        }
        Some(pod)
    }

    fn groups_of(&mut self, shared: &SharedPodInfo) -> impl Iterator<Item = &mut Groups> {
        let repels = !shared.spec.affinity.pod_anti_affinity.required.is_empty();
        let scales = shared.spec.autoscaler_flags().is_some() || shared.spec.runs_karpenter();
        let own = self.namespaces.get_mut(&shared.namespace).map(|pods| &mut pods.groups);
        let unreadable = shared.is_unreadable.then_some(&mut self.unreadable);
        [own, unreadable, repels.then_some(&mut self.repelling), scales.then_some(&mut self.autoscalers)]
            .into_iter()
            .flatten()
    }
}

impl NamespacePods {
    /// A burst of pods leaves large tables behind.
    fn give_back_room(&mut self) {
        let size = self.groups.len();
        if self.groups.capacity() > 8 * size {
            Arc::make_mut(&mut self.groups).shrink_to(2 * size);
            Arc::make_mut(&mut self.interned).shrink_to(2 * size);
        }
    }
}

fn is_unsettled(pod: &PodInfo) -> bool {
    pod.detail.is_some() || pod.deletion_timestamp.is_some()
}

fn each(groups: &Groups) -> impl Iterator<Item = Replicas<'_>> {
    groups.iter().map(|(shared, members)| (&*shared.0, members.as_slice()))
}

impl ByAddress {
    fn of(pod: &PodInfo) -> Self {
        Self(Arc::clone(&pod.shared))
    }
}

impl Hash for ByAddress {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl PartialEq for ByAddress {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for ByAddress {}

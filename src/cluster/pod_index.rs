//! Placed pods by namespace, with replicas grouped so that a selector is tried once per workload and not once per pod.

use std::sync::Arc;

use foldhash::HashSet;
use imbl::{OrdMap, OrdSet};

use super::pod_info::{ByName, PodInfo, SharedPodInfo};
use crate::k8s::{Key, PodAffinityTerm, Str};

/// Pods that are alike but for their names and nodes.
pub type Replicas<'a> = (&'a SharedPodInfo, &'a [Arc<PodInfo>]);

#[derive(Clone, Debug, Default)]
pub struct PodIndex {
    namespaces: OrdMap<Str, NamespacePods>,
    /// The pods whose required anti-affinity reaches beyond their namespace.
    repelling_widely: Groups,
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
    /// The pods whose affinity or preferences count in the scores of other pods.
    preferring: Groups,
    /// Those whose required anti-affinity is about this namespace alone.
    repelling: Groups,
    interned: Arc<HashSet<Arc<SharedPodInfo>>>,
}

type Groups = OrdMap<GroupKey, Group>;

#[derive(Clone, Debug)]
struct Group {
    /// Each pod has it too. A selector that is tried on every group then need not visit the pods.
    shared: Arc<SharedPodInfo>,
    /// At least one. The list is copied when a fork first changes it.
    pods: Arc<Vec<Arc<PodInfo>>>,
}

/// The name of the pods' controller, and the address of what they share. That is interned, so its address tells it apart.
type GroupKey = (Str, usize);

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

    /// How many groups of replicas there are in all namespaces.
    pub fn groups(&self) -> usize {
        self.namespaces.values().map(|pods| pods.groups.len()).sum()
    }

    /// The pods whose controller has this name, whatever its kind.
    pub fn controlled_by(&self, namespace: &str, name: &Str) -> impl Iterator<Item = Replicas<'_>> + use<'_> {
        let (groups, name) = (self.starting_at(namespace, name), name.clone());
        groups.take_while(move |((controller, _), _)| *controller == name).map(|(_, group)| group.replicas())
    }

    /// Also those of the controllers that are named after it, as a Deployment's ReplicaSets and a CronJob's Jobs are.
    pub fn named_after(&self, namespace: &str, name: &Str) -> impl Iterator<Item = Replicas<'_>> + use<'_> {
        let (groups, name) = (self.starting_at(namespace, name), name.clone());
        let named = groups.take_while(move |((controller, _), _)| controller.starts_with(name.as_str()));
        named.map(|(_, group)| group.replicas())
    }

    pub fn preferring_in(&self, namespace: &str) -> impl Iterator<Item = Replicas<'_>> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|pods| each(&pods.preferring))
    }

    /// The pods whose required anti-affinity may select a pod of this namespace.
    pub fn repelling(&self, namespace: &str) -> impl Iterator<Item = Replicas<'_>> + use<'_> {
        let at_home = self.namespaces.get(namespace).into_iter().flat_map(|pods| each(&pods.repelling));
        at_home.chain(each(&self.repelling_widely))
    }

    pub fn autoscalers(&self) -> impl Iterator<Item = Replicas<'_>> {
        each(&self.autoscalers)
    }

    /// A pod on this node that could not be decoded, so that the node's free room is unknown.
    pub fn unreadable_on(&self, node: &str) -> Option<&Arc<PodInfo>> {
        // This is asked of every node, and there is hardly ever one.
        let unreadable = Some(&self.unreadable).filter(|groups| !groups.is_empty())?;
        each(unreadable).flat_map(|(_, pods)| pods).filter(|pod| pod.node == node).min_by_key(|pod| pod.key())
    }

    /// The pods that do not run, or are terminating, by namespace and name.
    pub fn unsettled(&self) -> impl Iterator<Item = &Arc<PodInfo>> {
        self.unsettled.iter().filter_map(|key| self.get(key))
    }

    pub fn unsettled_in<'a>(&'a self, namespace: &'a Str) -> impl Iterator<Item = &'a Arc<PodInfo>> {
        let from_first = self.unsettled.range(Key::new(namespace, &Str::default())..);
        from_first.take_while(move |key| key.namespace == *namespace).filter_map(|key| self.get(key))
    }

    /// The copy that placed replicas already share, or else a new one.
    pub fn intern(&self, shared: SharedPodInfo) -> Arc<SharedPodInfo> {
        self.copy_of(&shared).unwrap_or_else(|| Arc::new(shared))
    }

    pub fn copy_of(&self, shared: &SharedPodInfo) -> Option<Arc<SharedPodInfo>> {
        self.namespaces.get(&shared.namespace)?.interned.get(shared).cloned()
    }

    pub(super) fn insert(&mut self, pod: &Arc<PodInfo>) {
        if is_unsettled(pod) {
            self.unsettled.insert(pod.key());
        }
        let (pods, key) = (self.namespaces.entry(pod.shared.namespace.clone()).or_default(), key_of(pod));
        pods.by_name.insert(ByName(Arc::clone(pod)));
        if !pods.groups.contains_key(&key) {
            Arc::make_mut(&mut pods.interned).insert(Arc::clone(&pod.shared));
        }
        for groups in self.groups_of(&pod.shared) {
            let empty = || Group { shared: Arc::clone(&pod.shared), pods: Arc::default() };
            Arc::make_mut(&mut groups.entry(key.clone()).or_insert_with(empty).pods).push(Arc::clone(pod));
        }
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<PodInfo>> {
        let pod = Arc::clone(self.get(key)?);
        let group = key_of(&pod);
        if is_unsettled(&pod) {
            self.unsettled.remove(key);
        }
        for groups in self.groups_of(&pod.shared) {
            let Some(members) = groups.get_mut(&group).map(|group| Arc::make_mut(&mut group.pods)) else { continue };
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

    fn starting_at(&self, namespace: &str, controller: &Str) -> impl Iterator<Item = (&GroupKey, &Group)> + use<'_> {
        let groups = self.namespaces.get(namespace).map(|pods| pods.groups.range((controller.clone(), 0)..));
        groups.into_iter().flatten()
    }

    fn groups_of(&mut self, shared: &SharedPodInfo) -> impl Iterator<Item = &mut Groups> {
        let (attraction, aversion) = (&shared.spec.affinity.pod_affinity, &shared.spec.affinity.pod_anti_affinity);
        let is_wide = |term: &PodAffinityTerm| term.namespace_selector.is_some() || !term.namespaces.is_empty();
        let repels_widely = aversion.required.iter().any(is_wide);
        let repels_at_home = !aversion.required.is_empty() && !repels_widely;
        let prefers = *attraction != Default::default() || !aversion.preferred.is_empty();
        let scales = shared.spec.autoscaler_flags().is_some() || shared.spec.runs_karpenter();
        let home = self.namespaces.get_mut(&shared.namespace).into_iter().flat_map(move |pods| {
            [(true, &mut pods.groups), (prefers, &mut pods.preferring), (repels_at_home, &mut pods.repelling)]
        });
        let everywhere = [
            (shared.is_unreadable, &mut self.unreadable),
            (repels_widely, &mut self.repelling_widely),
            (scales, &mut self.autoscalers),
        ];
        home.chain(everywhere).filter_map(|(belongs, groups)| belongs.then_some(groups))
    }
}

impl Group {
    fn replicas(&self) -> Replicas<'_> {
        (&self.shared, &self.pods)
    }
}

impl NamespacePods {
    /// A burst of pods leaves a large table behind.
    fn give_back_room(&mut self) {
        let size = self.interned.len();
        if self.interned.capacity() > 8 * size {
            Arc::make_mut(&mut self.interned).shrink_to(2 * size);
        }
    }
}

fn is_unsettled(pod: &PodInfo) -> bool {
    pod.detail.is_some() || pod.deletion_timestamp.is_some()
}

fn each(groups: &Groups) -> impl Iterator<Item = Replicas<'_>> {
    groups.values().map(Group::replicas)
}

fn key_of(pod: &PodInfo) -> GroupKey {
    let controller = pod.shared.owner.as_ref().map(|owner| owner.name.clone());
    (controller.unwrap_or_default(), Arc::as_ptr(&pod.shared).addr())
}

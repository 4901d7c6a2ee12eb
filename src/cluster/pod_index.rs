//! Placed pods by namespace, grouped by shared so that a selector is tried once per workload and not once per pod.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Version,
    pod_info::{ByName, PodInfo, SharedPodInfo},
};
use crate::k8s::{Key, Pod, Str};

/// The pods that share one shared.
pub type Cohort<'a> = (&'a SharedPodInfo, &'a [Arc<PodInfo>]);
type Cohorts = HashMap<Arc<SharedPodInfo>, Vec<Arc<PodInfo>>>;

#[derive(Debug, Default)]
pub struct PodIndex {
    namespaces: BTreeMap<Str, NamespacePods>,
    /// The cohorts with required anti-affinity, which every incoming pod must be tried against.
    repelling: Cohorts,
    /// The cohorts that run an autoscaler.
    autoscalers: Cohorts,
}

#[derive(Debug, Default)]
struct NamespacePods {
    by_name: HashSet<ByName>,
    cohorts: Cohorts,
}

impl PodIndex {
    pub fn get(&self, key: &Key) -> Option<&Arc<PodInfo>> {
        Some(&self.namespaces.get(&key.namespace)?.by_name.get(key.name.as_str())?.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<PodInfo>> {
        self.namespaces.values().flat_map(|pods| &pods.by_name).map(|entry| &entry.0)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Str> {
        self.namespaces.keys()
    }

    /// In no particular order.
    pub fn cohorts_in(&self, namespace: &str) -> impl Iterator<Item = Cohort<'_>> + use<'_> {
        self.namespaces.get(namespace).into_iter().flat_map(|pods| each(&pods.cohorts))
    }

    pub fn repelling(&self) -> impl Iterator<Item = Cohort<'_>> {
        each(&self.repelling)
    }

    pub fn autoscalers(&self) -> impl Iterator<Item = Cohort<'_>> {
        each(&self.autoscalers)
    }

    /// Shrinks a pod, reusing the shared of its replicas.
    pub(super) fn shrink(&self, pod: &Pod, version: Version) -> PodInfo {
        let shared = SharedPodInfo::of(pod, version);
        let known = self.namespaces.get(&shared.namespace).and_then(|pods| pods.cohorts.get_key_value(&shared));
        PodInfo::new(pod, known.map_or_else(|| Arc::new(shared), |(shared, _)| Arc::clone(shared)))
    }

    pub(super) fn insert(&mut self, pod: &Arc<PodInfo>) {
        self.namespaces.entry(pod.shared.namespace.clone()).or_default().by_name.insert(ByName(Arc::clone(pod)));
        for cohorts in self.cohorts_of(&pod.shared) {
            cohorts.entry(Arc::clone(&pod.shared)).or_default().push(Arc::clone(pod));
        }
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<PodInfo>> {
        let ByName(pod) = self.namespaces.get_mut(&key.namespace)?.by_name.take(key.name.as_str())?;
        for cohorts in self.cohorts_of(&pod.shared) {
            let Some(members) = cohorts.get_mut(&pod.shared) else { continue };
            members.retain(|member| !Arc::ptr_eq(member, &pod));
            if members.is_empty() {
                cohorts.remove(&pod.shared);
            }
        }
        if self.namespaces.get(&key.namespace).is_some_and(|pods| pods.by_name.is_empty()) {
            self.namespaces.remove(&key.namespace);
        }
        Some(pod)
    }

    /// Gives back the room that a burst of pods left behind.
    pub(super) fn shrink_to_fit(&mut self) {
        for pods in self.namespaces.values_mut() {
            pods.by_name.shrink_to(pods.by_name.len() * 2);
            pods.cohorts.shrink_to(pods.cohorts.len() * 2);
        }
    }

    fn cohorts_of(&mut self, shared: &SharedPodInfo) -> impl Iterator<Item = &mut Cohorts> {
        let repels = !shared.spec.affinity.pod_anti_affinity.required.is_empty();
        let scales = shared.spec.autoscaler_flags().is_some() || shared.spec.runs_karpenter();
        let own = self.namespaces.get_mut(&shared.namespace).map(|pods| &mut pods.cohorts);
        [own, repels.then_some(&mut self.repelling), scales.then_some(&mut self.autoscalers)].into_iter().flatten()
    }
}

fn each(cohorts: &Cohorts) -> impl Iterator<Item = Cohort<'_>> {
    cohorts.iter().map(|(shared, members)| (&**shared, members.as_slice()))
}

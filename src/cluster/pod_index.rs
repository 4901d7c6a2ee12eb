//! Placed pods by namespace, grouped by profile so that a selector is tried once per workload and not once per pod.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{
    Version,
    placed::{ByName, Placed, Profile},
};
use crate::objects::{Key, Pod, Str};

/// The pods that share one profile.
pub type Cohort<'a> = (&'a Profile, &'a [Arc<Placed>]);
type Cohorts = HashMap<Arc<Profile>, Vec<Arc<Placed>>>;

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
    pub fn get(&self, key: &Key) -> Option<&Arc<Placed>> {
        Some(&self.namespaces.get(&key.namespace)?.by_name.get(key.name.as_str())?.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Placed>> {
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

    /// Shrinks a pod, reusing the profile of its replicas.
    pub(super) fn shrink(&self, pod: &Pod, version: Version) -> Placed {
        let profile = Profile::of(pod, version);
        let shared = self.namespaces.get(&profile.namespace).and_then(|pods| pods.cohorts.get_key_value(&profile));
        Placed::new(pod, shared.map_or_else(|| Arc::new(profile), |(shared, _)| Arc::clone(shared)))
    }

    pub(super) fn insert(&mut self, pod: &Arc<Placed>) {
        self.namespaces.entry(pod.profile.namespace.clone()).or_default().by_name.insert(ByName(Arc::clone(pod)));
        for cohorts in self.cohorts_of(&pod.profile) {
            cohorts.entry(Arc::clone(&pod.profile)).or_default().push(Arc::clone(pod));
        }
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<Placed>> {
        let ByName(pod) = self.namespaces.get_mut(&key.namespace)?.by_name.take(key.name.as_str())?;
        for cohorts in self.cohorts_of(&pod.profile) {
            let Some(members) = cohorts.get_mut(&pod.profile) else { continue };
            members.retain(|member| !Arc::ptr_eq(member, &pod));
            if members.is_empty() {
                cohorts.remove(&pod.profile);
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

    fn cohorts_of(&mut self, profile: &Profile) -> impl Iterator<Item = &mut Cohorts> {
        let repels = !profile.spec.affinity.pod_anti_affinity.required.is_empty();
        let scales = profile.spec.autoscaler_flags().is_some() || profile.spec.runs_karpenter();
        let own = self.namespaces.get_mut(&profile.namespace).map(|pods| &mut pods.cohorts);
        [own, repels.then_some(&mut self.repelling), scales.then_some(&mut self.autoscalers)].into_iter().flatten()
    }
}

fn each(cohorts: &Cohorts) -> impl Iterator<Item = Cohort<'_>> {
    cohorts.iter().map(|(profile, members)| (&**profile, members.as_slice()))
}

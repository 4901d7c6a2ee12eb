//! Every waiting pod, by workload.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    caps::Caps,
    pending_pod::PendingPod,
    view::{Decisions, View},
    workload_pods::{Progress, WorkloadPods},
};
use crate::{
    cluster::{Cluster, WorkloadId},
    controller::{draft::Wanted, output::Output, state::Revision, stored::Stored},
    k8s::Key,
};

const LONGEST_REST: Duration = Duration::from_secs(1);

/// Trees, unlike hash tables, give their memory back as a backlog clears.
#[derive(Default)]
pub struct Backlog {
    pub caps: Caps,
    workloads: BTreeMap<WorkloadId, Box<Entry>>,
    homes: BTreeMap<Key, WorkloadId>,
}

#[derive(Default)]
struct Entry {
    workload: WorkloadPods,
    /// Each pass goes over all of its pods, so the pods of a flood are taken in batches.
    rested_at: Option<Instant>,
}

pub struct Pass {
    pub progress: Progress,
    pub has_new_state: bool,
    pub wake_at: Option<Instant>,
}

impl Backlog {
    pub fn ids(&self) -> Vec<WorkloadId> {
        self.workloads.keys().cloned().collect()
    }

    pub fn workload(&self, id: &WorkloadId) -> Option<&WorkloadPods> {
        self.workloads.get(id).map(|entry| &entry.workload)
    }

    pub fn pod(&self, key: &Key) -> Option<&PendingPod> {
        Some(self.workload(self.homes.get(key)?)?.pods.get(key)?)
    }

    pub fn rested_at(&self, id: &WorkloadId) -> Instant {
        self.workloads.get(id).and_then(|entry| entry.rested_at).unwrap_or_else(Instant::now)
    }

    /// Those that wait, and those that did.
    pub fn all_pods(&self, cluster: &Cluster) -> BTreeSet<Key> {
        cluster.waiting.keys().chain(self.homes.keys()).cloned().collect()
    }

    /// The pods whose top owner has changed, as when a Job was read after its pod.
    pub fn misfiled<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = Key> {
        self.homes
            .iter()
            .filter(|(key, home)| cluster.waiting.get(*key).is_some_and(|pod| cluster.workload_id(pod) != **home))
            .map(|(key, _)| key.clone())
    }

    /// Follows the model for one pod. Returns the workloads that it has left and joined.
    pub fn update_pod(&mut self, view: &View, key: &Key, decisions: &mut Decisions) -> Vec<WorkloadId> {
        let (pod, left) = (view.cluster.waiting.get(key), self.homes.remove(key));
        let mut known = left.as_ref().and_then(|left| self.workloads.get_mut(left)?.workload.pods.remove(key));
        if let Some(gone) = known.take_if(|known| pod.is_none_or(|pod| pod.metadata.uid != known.pod.metadata.uid)) {
            self.caps.held -= usize::from(gone.has_diagnosis);
            gone.retract(decisions);
        }
        let joined = pod.map(|pod| {
            let mut pending = known.unwrap_or_else(|| Box::new(PendingPod::new(view, pod.clone())));
            (pending.pod, pending.is_outdated) = (pod.clone(), true);
            let id = view.cluster.workload_id(pod);
            self.workloads.entry(id.clone()).or_default().workload.pods.insert(key.clone(), pending);
            self.homes.insert(key.clone(), id.clone());
            id
        });
        if left == joined {
            return joined.into_iter().collect();
        }
        let changed: Vec<_> = left.into_iter().chain(joined).collect();
        for id in &changed {
            self.workloads.entry(id.clone()).or_default().workload.note_membership(view);
        }
        changed
    }

    /// Finds the pod of a diagnosis that the outbox asks about. Returns its workload.
    pub fn inherit(&mut self, key: &Key, stored: Option<Stored>, decisions: &mut Decisions) -> Option<WorkloadId> {
        let home = self.homes.get(key);
        let pending = home.and_then(|home| self.workloads.get_mut(home)?.workload.pods.get_mut(key));
        let is_about =
            |pending: &PendingPod| stored.as_ref().is_some_and(|old| old.pod_uid == pending.pod.metadata.uid);
        let Some(pending) = pending.filter(|pending| pending.is_drafted() || is_about(pending)) else {
            decisions.writes.push((Output::SchedulingDiagnosis.at(key), Wanted::Absent));
            return None;
        };
        self.caps.held += usize::from(!pending.has_diagnosis);
        pending.inherit(stored.as_ref());
        home.cloned()
    }

    pub fn attend_to(&mut self, view: &View, id: &WorkloadId, oldest: Revision, decisions: &mut Decisions) -> Pass {
        let Entry { workload, rested_at } = &mut **self.workloads.entry(id.clone()).or_default();
        let is_due = workload.is_due(view);
        let (progress, has_new_state) = if is_due { workload.judge(view, oldest) } else { (Progress::Done, false) };
        let began = Instant::now();
        // A namespace that is terminating refuses every new object.
        let namespace = view.cluster.namespaces.named(id.namespace());
        let is_open = namespace.is_none_or(|namespace| !namespace.metadata.is_terminating());
        workload.decide(view, is_open, &mut self.caps, decisions);
        decisions.pods.push((id.clone(), workload.counts(view)));
        let wake_at = workload.wake_at(view);
        *rested_at = Some(began + LONGEST_REST.min(began.elapsed() * 10));
        if workload.pods.is_empty() {
            self.workloads.remove(id);
        }
        Pass { progress, has_new_state, wake_at }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        controller::{metrics::Metrics, options::Options},
        diagnosis::Analysis,
        k8s::{Kind, Object},
    };

    #[test]
    fn a_panic_costs_one_diagnosis_and_is_counted() {
        let mut cluster = Cluster { now: "2026-03-09T09:00:00Z".parse().unwrap(), ..Cluster::default() };
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "report", "controller": true});
        for name in ["cursed", "sound"] {
            let metadata = json!({
                "namespace": "shop", "name": name, "creationTimestamp": "2026-03-09T08:00:00Z", "ownerReferences": [owner],
            });
            let pod = json!({"metadata": metadata, "spec": {"nodeSelector": {"pool": name}}});
            cluster.apply(Object::decode(Kind::Pod, pod).unwrap());
        }
        let (options, metrics) = (Options::with(&[]), Metrics::new());
        let mut view = View::new(&cluster, 0, &options, &metrics);
        view.analysis_of = |cluster, pod, _| {
            assert_ne!(pod.metadata.name, "cursed");
            Analysis::of(cluster, pod, cluster.now, false)
        };
        let (mut backlog, mut decisions) = (Backlog::default(), Decisions::default());
        for key in backlog.all_pods(&cluster) {
            backlog.update_pod(&view, &key, &mut decisions);
        }
        let [id] = backlog.ids().try_into().unwrap();
        while backlog.attend_to(&view, &id, 0, &mut decisions).progress == Progress::Paused {}

        let written: Vec<_> = decisions.writes.iter().map(|(target, _)| (target.output, &*target.key.name)).collect();
        assert_eq!(written, [(Output::SchedulingDiagnosis, "sound"), (Output::Event, "sound")]);
        assert_eq!(metrics.panics().get(), 1);
    }
}

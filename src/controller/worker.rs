//! What the thread that analyses remembers between its jobs. Each works on a copy of the model, so a costly pod delays
//! only other analyses.

mod cache;
mod candidate;
mod caps;
mod history;
mod pending_pod;
mod survey;
mod workload_pods;

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use self::{
    cache::LikeJobs,
    caps::Caps,
    survey::{Step, Survey},
    workload_pods::WorkloadPods,
};
use super::view::View;
use crate::cluster::{Reach, WorkloadId};

#[derive(Default)]
pub struct Worker {
    term: u64,
    /// A tree, unlike a hash table, gives its memory back as a backlog clears.
    workloads: BTreeMap<WorkloadId, Box<WorkloadPods>>,
    like_jobs: LikeJobs,
    caps: Caps,
    survey: Survey,
}

impl Worker {
    /// Forgets all that it concluded before the Lease was last lost.
    pub fn in_term(&mut self, term: u64) -> &mut Self {
        if self.term != term {
            *self = Self { term, ..Self::default() };
        }
        self
    }

    /// Says what the diagnoses and events of a workload's unscheduled pods should be. Returns when to ask again.
    pub fn reconcile(&mut self, view: &View, id: &WorkloadId) -> Option<Instant> {
        let workload = self.workloads.entry(id.clone()).or_default();
        let pass = workload.reconcile(view, id, &mut self.caps, &mut self.like_jobs);
        self.survey.follow(id, pass.has_news);
        view.with_state(|state| {
            state.news_for_workloads.notify_one();
            if self.caps.take_need_to_share() {
                state.reconsider(Reach::Churn);
            }
        });
        pass.due_again_at
    }

    /// The same with new analyses, if the model has changed. Returns how long that took.
    pub fn review(&mut self, view: &View, id: &WorkloadId) -> Duration {
        self.workloads.entry(id.clone()).or_default().prepare_review(view);
        if self.reconcile(view, id).is_some() {
            // The `Controller` keeps the timers.
            view.with_state(|state| state.unscheduled.trigger(id));
        }
        view.now.elapsed()
    }

    /// Forgets the workloads that are gone, and moves the pods whose top owner has changed, as when a Job was read
    /// after its pod. Returns the workloads that remain.
    pub fn regroup(&mut self, view: &View) -> Vec<WorkloadId> {
        self.like_jobs = LikeJobs::default();
        self.workloads.retain(|id, _| view.unscheduled.contains_key(id));
        self.caps.unmet = self.workloads.values().map(|workload| workload.unmet).sum();
        for (id, keys) in &view.unscheduled {
            for pod in keys.iter().filter_map(|key| view.cluster.waiting.get(key)) {
                if view.cluster.workload_id(pod) != *id {
                    view.with_state(|state| state.follow_pod(&pod.metadata.key()));
                }
            }
        }
        view.unscheduled.keys().cloned().collect()
    }

    pub fn survey(&mut self, view: &View) -> Step {
        self.survey.step(view, &self.workloads)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use itertools::Itertools;
    use jiff::Timestamp;
    use parking_lot::Mutex;
    use serde_json::json;

    use super::*;
    use crate::{
        controller::{metrics::Metrics, options::Options, output::Output, state::State, stored::Stored},
        diagnosis::Analysis,
        k8s::{Key, Kind, Object},
    };

    #[test]
    fn a_panic_costs_one_diagnosis_and_is_counted() {
        let (options, metrics) = (Options::with(&[]), Metrics::new());
        let mut state = State::synced(&options);
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "report", "controller": true});
        for name in ["cursed", "sound"] {
            let metadata = json!({
                "namespace": "shop", "name": name, "creationTimestamp": "2026-03-09T08:00:00Z", "ownerReferences": [owner],
            });
            let pod = json!({"metadata": metadata, "spec": {"nodeSelector": {"pool": name}}});
            state.apply(Object::decode(Kind::Pod, pod).unwrap());
        }
        let (state, mut worker) = (Mutex::new(state), Worker::default());
        let mut pass = || {
            let mut view = View::of(&state, &options, &metrics).unwrap();
            view.analysis_of = |cluster, pod, _| {
                assert_ne!(pod.metadata.name, "cursed");
                Analysis::of(cluster, pod, cluster.now, false)
            };
            let [id] = worker.regroup(&view).try_into().unwrap();
            worker.reconcile(&view, &id)
        };
        while pass().is_some() {}

        let writes = std::iter::from_fn(|| state.lock().next_write().ok());
        let written: Vec<_> = writes.map(|write| (write.target.output, write.target.key.name)).collect();
        assert_eq!(written, [(Output::SchedulingDiagnosis, "sound".into()), (Output::Event, "sound".into())]);
        assert_eq!(metrics.panics().get(), 1);
    }

    #[test]
    fn like_jobs_share_an_analysis_that_has_counted_them() {
        let (options, metrics) = (Options::with(&[]), Metrics::new());
        let (state, mut worker) = (Mutex::new(State::synced(&options)), Worker::default());
        let mut analyses_after = |jobs: &[&str]| {
            for name in jobs {
                let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": true});
                let metadata = json!({
                    "namespace": "ci", "name": name, "creationTimestamp": "2026-03-09T08:00:00Z", "ownerReferences": [owner],
                });
                state.lock().apply(Object::decode(Kind::Pod, json!({"metadata": metadata})).unwrap());
            }
            let view = View::of(&state, &options, &metrics).unwrap();
            view.unscheduled.keys().for_each(|id| _ = worker.reconcile(&view, id));
            let pods = worker.workloads.values().flat_map(|workload| workload.pods.values());
            pods.map(|pending| Arc::as_ptr(pending.analysis.as_ref().unwrap())).unique().count()
        };
        assert_eq!(analyses_after(&["a", "b", "c"]), 1);
        assert_eq!(analyses_after(&["d", "e"]), 2);
    }

    #[test]
    fn a_stored_diagnosis_outlasts_a_restart_while_its_pod_awaits_the_first_verdict() {
        let (options, metrics) = (Options::with(&["--min-pending=0s"]), Metrics::new());
        let mut state = State::synced(&options);
        let stored = Output::WorkloadDiagnosis.at(&Key::new(&"shop".into(), &"pod-web".into()));
        state.put_stored(&stored, Stored::read(stored.output, r#"{"metadata": {"uid": "1", "resourceVersion": "1"}}"#));
        let pod = json!({"metadata": {"namespace": "shop", "name": "web", "creationTimestamp": Timestamp::now()}});
        state.apply(Object::decode(Kind::Pod, pod).unwrap());

        let (state, mut worker) = (Mutex::new(state), Worker::default());
        let view = View::of(&state, &options, &metrics).unwrap();
        view.unscheduled.keys().for_each(|id| _ = worker.reconcile(&view, id));
        worker.survey(&view);
        assert!(state.lock().outbox.inherited(&stored).is_some());
    }
}

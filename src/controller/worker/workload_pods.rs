//! One workload's waiting pods. Each gets an event, and a few of each cause get a diagnosis.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use itertools::Itertools;
use tokio::time::Instant;

use super::{
    cache::{Cache, LikeJobs},
    caps::{Caps, Demand},
    pending_pod::{PendingPod, want},
};
use crate::{
    api::Cause,
    cluster::WorkloadId,
    controller::{
        draft::{Priority, Wanted},
        metrics::PodCounts,
        output::Output,
        view::View,
    },
    diagnosis::{Judged, Verdicts},
    k8s::{Key, Pod},
    workloads::successors,
};

const LONGEST_REST: Duration = Duration::from_secs(1);
const POSTPONEMENT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct WorkloadPods {
    pub pods: BTreeMap<Key, PendingPod>,
    cache: Cache,
    /// How many of its first diagnoses found no room.
    pub unmet: usize,
    /// Each pass goes over all of its pods, so the pods of a flood are taken in batches.
    rested_at: Option<Instant>,
}

pub struct Pass {
    /// A pod has come or gone, or has a new state.
    pub has_news: bool,
    pub due_again_at: Option<Instant>,
}

/// The pods that get a diagnosis, and for each cause the one that stands for those that get none.
struct Chosen {
    pods: BTreeSet<Key>,
    examples: BTreeMap<Cause, Key>,
}

impl WorkloadPods {
    pub fn reconcile(&mut self, view: &View, id: &WorkloadId, caps: &mut Caps, like_jobs: &mut LikeJobs) -> Pass {
        if self.rested_at.is_some_and(|time| time > view.now) {
            return Pass { has_news: false, due_again_at: self.rested_at };
        }
        let keys = view.unscheduled.get(id).into_iter().flatten();
        let pods: Vec<&Pod> = keys.filter_map(|key| view.cluster.waiting.get(key)).map(|pod| &**pod).collect();
        let mut has_news = self.follow_members(view, &pods);
        self.postpone_successors(view, &pods);
        // Most pods are placed before they are due, and cost nothing. Once one is due, its siblings count as affected.
        let is_due = self.pods.values().any(|pending| pending.is_due(view));
        self.cache.begin_pass(view);
        let verdicts = self.judge(view, if is_due { &pods } else { &[] }, like_jobs);
        for judged in &verdicts.pods {
            if let Some(pending) = self.pods.get_mut(&judged.pod.metadata.key()) {
                has_news |= pending.state != Some(judged.verdict.state);
                pending.state = Some(judged.verdict.state);
            }
        }
        self.decide(view, id, &pods, &verdicts, caps);
        self.count(view, id, &verdicts);
        let rest = LONGEST_REST.min(view.now.elapsed() * 9);
        self.rested_at = (!self.is_being_judged()).then(|| Instant::now() + rest);

        let of_pods = self.pods.values().flat_map(|pending| [Some(pending.due_at), pending.settles_at]);
        let timers = of_pods.flatten().filter(|time| *time > view.now);
        let for_analyses = if self.cache.is_unfinished { Some(view.now) } else { self.cache.expires_at };
        Pass { has_news, due_again_at: timers.chain(for_analyses).min() }
    }

    /// The sweep keeps a pace of its own.
    pub fn prepare_review(&mut self, view: &View) {
        self.cache.expire_if_behind(view);
        self.rested_at = None;
    }

    /// Some of its pods have yet to get their first analysis.
    pub fn is_being_judged(&self) -> bool {
        self.pods.is_empty() || (self.cache.is_unfinished && self.pods.values().any(|pending| pending.state.is_none()))
    }

    /// Returns whether any has come or gone.
    fn follow_members(&mut self, view: &View, pods: &[&Pod]) -> bool {
        let mut known = std::mem::take(&mut self.pods);
        let mut has_changed = false;
        for pod in pods {
            let same = known.remove(&pod.metadata.key()).filter(|pending| pending.uid == pod.metadata.uid);
            has_changed |= same.is_none();
            let mut pending = same.unwrap_or_else(|| PendingPod::new(view, pod));
            pending.follow(pod);
            self.pods.insert(pod.metadata.key(), pending);
        }
        has_changed |= !known.is_empty();
        if has_changed {
            self.cache.note_new_members();
        }
        has_changed
    }

    /// A pod that waits for the one which it replaces is no news, for as long as that has time to stop.
    fn postpone_successors(&mut self, view: &View, pods: &[&Pod]) {
        let settle = view.options.settle.try_into().unwrap_or_default();
        for key in view.guarded(|| successors(&view.cluster, pods, view.cluster.now, settle)).unwrap_or_default() {
            if let Some(pending) = self.pods.get_mut(&key).filter(|pending| pending.state.is_none()) {
                pending.due_at = pending.due_at.max(view.now + POSTPONEMENT);
            }
        }
    }

    fn judge<'a>(&mut self, view: &'a View, pods: &[&'a Pod], like_jobs: &mut LikeJobs) -> Verdicts<'a> {
        let mut analyse = |pod: &Pod| {
            self.pods.get_mut(&pod.metadata.key())?.note_analysis(view, self.cache.analysis_of(view, pod, like_jobs))
        };
        let mut judge = |pods: &[&'a Pod]| Verdicts::of(&view.cluster, view.cluster.now, pods, &mut analyse);
        view.guarded(|| judge(pods)).unwrap_or_else(|| judge(&[]))
    }

    fn decide(&mut self, view: &View, id: &WorkloadId, pods: &[&Pod], verdicts: &Verdicts, caps: &mut Caps) {
        let is_open = view.takes_objects(id.namespace());
        let mut due = BTreeMap::new();
        for judged in &verdicts.pods {
            // A pod that fits and may yet be placed has no cause.
            if is_open && judged.cause() != Cause::None && self.is_due(view, judged.pod) {
                due.insert(judged.pod.metadata.key(), judged);
            }
        }

        let holders: BTreeSet<Key> = view.with_state(|state| {
            caps.held = state.outbox.kept(Output::SchedulingDiagnosis);
            self.pods.keys().filter(|key| state.outbox.keeps(&Output::SchedulingDiagnosis.at(key))).cloned().collect()
        });
        let chosen = self.choose(view, &holders, &due, caps);
        for pod in pods.iter().filter(|pod| holders.contains(&pod.metadata.key())) {
            if !chosen.pods.contains(&pod.metadata.key()) {
                want(view, Output::SchedulingDiagnosis, pod, Wanted::Absent);
            } else if !due.contains_key(&pod.metadata.key()) {
                want(view, Output::SchedulingDiagnosis, pod, Wanted::Undecided);
            }
        }
        for (key, judged) in &due {
            let Some(pending) = self.pods.get_mut(key) else { continue };
            let example = chosen.examples.get(&judged.cause());
            if chosen.pods.contains(key) {
                let priority = if example == Some(key) { Priority::First } else { Priority::Routine };
                pending.write_diagnosis(view, verdicts, judged, priority);
                pending.announce(view, judged, None, Priority::Routine);
            } else {
                pending.announce(view, judged, example, Priority::Bulk);
            }
        }
    }

    /// One of each cause goes first, and a pod that holds a diagnosis before one that has none.
    fn choose(
        &mut self,
        view: &View,
        holders: &BTreeSet<Key>,
        due: &BTreeMap<Key, &Judged>,
        caps: &mut Caps,
    ) -> Chosen {
        let newcomers = due.keys().filter(|key| !holders.contains(key));
        let (mut examples, mut firsts, mut repeats) = (BTreeMap::new(), Vec::new(), Vec::new());
        for key in holders.iter().filter(|key| !self.has_failed(view, key)).chain(newcomers) {
            // A diagnosis that has not been judged again may be the only one of its cause.
            let cause = due.get(key).map(|judged| judged.cause());
            let is_first = cause.is_none_or(|cause| examples.entry(cause).or_insert_with(|| key.clone()) == key);
            if is_first { firsts.push(key) } else { repeats.push(key) }
        }
        let own_cap = view.options.max_per_workload;
        let all = (firsts.len() + repeats.len()).min(own_cap);
        let demand = Demand { firsts: firsts.len().min(own_cap), all, held: holders.len(), unmet: self.unmet };
        let allowed = caps.allot(view.options.max_diagnoses as usize, &demand);
        let pods: BTreeSet<_> = firsts.into_iter().chain(repeats).take(allowed).cloned().collect();
        self.unmet = demand.firsts.saturating_sub(allowed);
        examples.retain(|_, key| pods.contains(key));
        Chosen { pods, examples }
    }

    /// Its analysis has panicked, so whatever was said of it may have become wrong.
    fn has_failed(&self, view: &View, key: &Key) -> bool {
        let lacks_analysis = |pending: &PendingPod| pending.is_due(view) && pending.analysis.is_none();
        !self.cache.is_unfinished && self.pods.get(key).is_some_and(lacks_analysis)
    }

    fn is_due(&self, view: &View, pod: &Pod) -> bool {
        self.pods.get(&pod.metadata.key()).is_some_and(|pending| pending.is_due(view))
    }

    fn count(&self, view: &View, id: &WorkloadId, verdicts: &Verdicts) {
        let is_counted = |judged: &&Judged| self.is_due(view, judged.pod) && !view.cluster.waits_on_purpose(judged.pod);
        let counted: Vec<_> = verdicts.pods.iter().filter(is_counted).collect();
        let by_state = counted.iter().map(|judged| (judged.cause(), judged.verdict.state.outlook)).counts();
        let oldest = counted.iter().filter_map(|judged| judged.pod.metadata.creation_timestamp).min();
        let counts = PodCounts { by_state: by_state.into_iter().collect(), oldest };
        view.with_state(|state| {
            if state.unscheduled.workloads.contains_key(id) {
                state.census.pods.insert(id.clone(), counts);
            }
        });
    }
}

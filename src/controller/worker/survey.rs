//! Keeps the `WorkloadDiagnosis` of each workload that may lack pods.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use itertools::Itertools;
use jiff::Timestamp;
use tokio::time::Instant;
use tracing::info_span;

use super::{history::History, pending_pod::PendingPod, workload_pods::WorkloadPods};
use crate::{
    api::WorkloadDiagnosis,
    cluster::WorkloadId,
    controller::{
        draft::{Draft, Priority, Wanted},
        output::{Output, Target},
        state::Revision,
        view::View,
    },
    diagnosis::Proofs,
    k8s::Pod,
    workloads::{Outcome, Workloads},
};

const TIME_SLICE: Duration = Duration::from_millis(100);

type Backlog = BTreeMap<WorkloadId, Box<WorkloadPods>>;

#[derive(Default)]
pub struct Survey {
    candidates: BTreeMap<WorkloadId, Candidate>,
    /// Of the last step. `None` before the first.
    revision: Option<Revision>,
}

#[derive(Default)]
pub struct Step {
    pub took: Duration,
    pub was_urgent: bool,
    pub next_at: Option<Instant>,
}

/// A workload that may lack pods.
#[derive(Default)]
struct Candidate {
    /// When it is likely to have news.
    urgent_at: Option<Instant>,
    /// Since when the cluster around it has changed.
    stale_since: Option<Instant>,
    /// A diagnosis that an earlier leader has left may yet turn out to be its own.
    may_inherit: bool,
    written: Option<Target>,
    awaits_room: bool,
    history: Option<History>,
}

impl Survey {
    /// The workload's waiting pods have been judged.
    pub fn follow(&mut self, id: &WorkloadId, is_urgent: bool) {
        match self.candidates.get_mut(id) {
            Some(candidate) if is_urgent => candidate.hurry(Instant::now()),
            Some(candidate) => _ = candidate.stale_since.get_or_insert_with(Instant::now),
            None => {}
        }
    }

    /// Goes over all workloads once, to find those that may lack pods, and diagnoses as many as there is time for.
    pub fn step(&mut self, view: &View, backlog: &Backlog) -> Step {
        let settle = view.options.settle.try_into().unwrap_or_default();
        let Some(mut workloads) = view.guarded(|| Workloads::of(&view.cluster, view.cluster.now, settle)) else {
            return Step::default();
        };
        let pods = backlog.values().flat_map(|workload| &workload.pods);
        workloads.settling =
            pods.filter(|(_, pending)| pending.is_settling(view)).map(|(key, _)| key.clone()).collect();
        self.take_stock(view, &workloads);
        let slice_ends = Instant::now() + TIME_SLICE.max(view.now.elapsed());
        let (urgent, stale) = self.due(view.now);
        for id in urgent.iter().chain(&stale).take_while(|_| Instant::now() < slice_ends) {
            if let Some(candidate) = self.candidates.get_mut(id) {
                candidate.diagnose(view, &workloads, id, backlog);
            }
        }
        self.share_room(view);
        let times = self.candidates.values().flat_map(|candidate| [candidate.urgent_at, candidate.stale_since]);
        Step { took: view.now.elapsed(), was_urgent: !urgent.is_empty(), next_at: times.flatten().min() }
    }

    fn take_stock(&mut self, view: &View, workloads: &Workloads) {
        let (mut earlier, last_revision) = (std::mem::take(&mut self.candidates), self.revision.replace(view.revision));
        for id in workloads.ids() {
            let new = || Candidate {
                urgent_at: Some(view.now),
                may_inherit: last_revision.is_none(),
                ..Candidate::default()
            };
            let mut candidate = earlier.remove(id).unwrap_or_else(new);
            // One with waiting pods is followed once those have been judged.
            if last_revision != Some(view.revision) && !view.unscheduled.contains_key(id) {
                candidate.stale_since.get_or_insert(view.now);
            }
            self.candidates.insert(id.clone(), candidate);
        }
        earlier.iter_mut().for_each(|(id, candidate)| candidate.clear(view, id));
    }

    /// The urgent ones, with namespaces taking turns, and then the others. Each with the longest wait first.
    fn due(&self, now: Instant) -> (Vec<WorkloadId>, Vec<WorkloadId>) {
        let (mut urgent, mut stale) = (Vec::new(), Vec::new());
        for (id, candidate) in &self.candidates {
            match candidate.urgent_at.filter(|time| *time <= now) {
                Some(time) => urgent.push((time, id)),
                None => stale.extend(candidate.stale_since.map(|time| (time, id))),
            }
        }
        let (mut taken, mut turns) = (BTreeMap::new(), Vec::new());
        for (time, id) in urgent.into_iter().sorted() {
            let turn = *taken.entry(id.namespace()).and_modify(|count| *count += 1).or_insert(0);
            turns.push((turn, time, id));
        }
        let urgent = turns.into_iter().sorted().map(|(.., id)| id.clone());
        (urgent.collect(), stale.into_iter().sorted().map(|(_, id)| id.clone()).collect())
    }

    fn share_room(&mut self, view: &View) {
        let free = view.with_state(|state| {
            if !self.candidates.values().any(|candidate| candidate.may_inherit) {
                state.outbox.drop_inherited(Output::WorkloadDiagnosis);
            }
            state.outbox.room(Output::WorkloadDiagnosis)
        });
        let waiting = self.candidates.values_mut().filter(|candidate| candidate.awaits_room);
        waiting.take(free).for_each(|candidate| candidate.hurry(view.now));
    }
}

impl Candidate {
    fn diagnose(&mut self, view: &View, workloads: &Workloads, id: &WorkloadId, backlog: &Backlog) {
        (self.urgent_at, self.stale_since, self.awaits_room) = (None, None, false);
        // The reconciler has a workload followed again, once it has judged the pods that wait.
        let waiting = backlog.get(id).filter(|_| view.unscheduled.contains_key(id));
        let pods = || waiting.into_iter().flat_map(|workload| workload.pods.values());
        if view.unscheduled.contains_key(id) && waiting.is_none_or(|workload| workload.is_being_judged()) {
            return;
        }
        let may_inherit = std::mem::take(&mut self.may_inherit);
        // Most pods are placed before they are due, and cost nothing.
        if waiting.is_some() && pods().all(|pending| pending.due_at > view.now) && self.history.is_none() {
            return;
        }
        let _span = info_span!("workload", namespace = %id.namespace()).entered();
        let mut proofs = Proofs::default();
        let mut analysis_of = |pod: &Pod| {
            let known = pending_pod(view, backlog, pod).and_then(|pending| pending.analysis.as_ref());
            known.map_or_else(|| view.analyse(pod, &mut proofs), Arc::clone)
        };
        let outcome = view.guarded(|| workloads.diagnose(id, view.options.diagnosis_audience(), &mut analysis_of));
        let Outcome { diagnosis, changes_at, incident } = outcome.unwrap_or_default();
        self.revisit(view, changes_at);
        let Some((diagnosis, status)) = diagnosis.as_ref().and_then(|found| Some((found, found.status.as_ref()?)))
        else {
            // As for a pod's own diagnosis: what was said stays until the pod is placed, or the scheduler blamed.
            if pods().any(|pending| pending.is_settling(view)) {
                self.may_inherit = may_inherit;
            } else {
                self.clear(view, id);
            }
            return;
        };
        let target = Output::WorkloadDiagnosis.of(&diagnosis.metadata);
        let is_inherited = view.with_state(|state| state.outbox.inherited(&target).is_some());
        let since = status.since.as_ref().map(|since| since.0);
        let due_at = since.and_then(|since| since.checked_add(view.options.min_pending).ok());
        // A beginning that lies ahead comes of a skewed clock.
        let is_young = since <= Some(view.cluster.now) && due_at > Some(view.cluster.now);
        if is_young && !is_inherited && self.history.is_none() {
            return self.revisit(view, due_at);
        }
        self.history = History::after(self.history.take(), view, id, diagnosis, incident, is_inherited);
        self.write(view, target, diagnosis);
    }

    fn write(&mut self, view: &View, target: Target, diagnosis: &WorkloadDiagnosis) {
        let wanted = Draft::of(target.output, diagnosis, Priority::First).map_or(Wanted::Absent, Wanted::Diagnosis);
        view.with_state(|state| {
            if let Some(renamed) = self.written.replace(target.clone()).filter(|old| *old != target) {
                state.outbox.want(&renamed, Wanted::Absent);
            }
            self.awaits_room = !state.outbox.want(&target, wanted);
        });
    }

    fn clear(&mut self, view: &View, id: &WorkloadId) {
        if let Some(history) = self.history.take() {
            history.end(view, id);
        }
        if let Some(target) = self.written.take() {
            view.with_state(|state| state.outbox.want(&target, Wanted::Absent));
        }
    }

    fn revisit(&mut self, view: &View, time: Option<Timestamp>) {
        let wait = time.and_then(|time| Duration::try_from(time.duration_since(view.cluster.now)).ok());
        // A sweep comes by before a longer wait is over.
        if let Some(wait) = wait.filter(|wait| *wait < Duration::from_mins(5)) {
            self.hurry(view.now + wait);
        }
    }

    fn hurry(&mut self, time: Instant) {
        self.urgent_at = Some(self.urgent_at.map_or(time, |known| known.min(time)));
    }
}

fn pending_pod<'a>(view: &View, backlog: &'a Backlog, pod: &Pod) -> Option<&'a PendingPod> {
    let pending = backlog.get(&view.cluster.workload_id(pod))?.pods.get(&pod.metadata.key())?;
    (pending.uid == pod.metadata.uid).then_some(pending)
}

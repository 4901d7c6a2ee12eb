//! Keeps the `WorkloadDiagnosis` of each workload that may lack pods, under `--max-workload-diagnoses`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::info_span;

use super::{
    agenda::Agenda,
    backlog::Backlog,
    history::History,
    pace::{Pace, Share},
    pending_pod::PendingPod,
    view::{Decisions, View},
};
use crate::{
    api::{Cause, WorkloadDiagnosis},
    cluster::WorkloadId,
    controller::{
        draft::{Draft, Priority, Wanted},
        output::{Output, Target},
        state::Revision,
    },
    diagnosis::Proofs,
    k8s::{Key, Pod},
    workloads::{Outcome, Workloads},
};

/// Each step goes over all workloads once, to find those that may lack pods.
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
const TIME_SLICE: Duration = Duration::from_millis(100);
/// What is said of a pod that fits. Only its own timer knows for how long it has.
const BLAMES: [Cause; 4] =
    [Cause::SchedulerNotResponding, Cause::SchedulerError, Cause::ExternalConstraint, Cause::SchedulerDisagrees];

#[derive(Default)]
pub struct Survey {
    candidates: BTreeSet<WorkloadId>,
    urgent: Agenda,
    routine: Agenda,
    revision: Revision,
    has_changed: bool,
    /// The diagnoses that take up room under the cap.
    written: BTreeMap<WorkloadId, Key>,
    awaiting_room: BTreeSet<WorkloadId>,
    /// Stored diagnoses that no workload has claimed. They are deleted once none is left `unasked`.
    unclaimed: BTreeSet<Key>,
    unasked: BTreeSet<WorkloadId>,
    has_new_unclaimed: bool,
    history: History,
    pace: Pace,
}

impl Survey {
    pub fn next_at(&self) -> Option<Instant> {
        let at_once = (self.has_changed || self.has_new_unclaimed).then_some(self.pace.rested_at);
        let earliest = [at_once, self.urgent.next_at(), self.routine.next_at()].into_iter().flatten().min();
        earliest.map(|time| time.max(self.pace.rested_at))
    }

    pub fn inherit(&mut self, key: Key) {
        self.unclaimed.insert(key);
        self.has_new_unclaimed = true;
    }

    /// The workload's waiting pods have been judged.
    pub fn follow(&mut self, id: WorkloadId, is_urgent: bool) {
        if is_urgent { &mut self.urgent } else { &mut self.routine }.add(Instant::now(), id);
    }

    pub fn step(&mut self, view: &View, backlog: &Backlog, decisions: &mut Decisions) {
        self.has_changed |= std::mem::replace(&mut self.revision, view.revision) != view.revision;
        if self.next_at().is_none_or(|time| time > Instant::now()) {
            return;
        }
        let (began, mut share) = (Instant::now(), Share::Tenth);
        let settle = view.options.settle.try_into().unwrap_or_default();
        if let Some(workloads) = view.guarded(|| Workloads::of(view.cluster, view.cluster.now, settle)) {
            self.take_stock(view, workloads.ids().cloned().collect(), backlog, decisions);
            let slice_ends = Instant::now() + TIME_SLICE.max(began.elapsed());
            while Instant::now() < slice_ends
                && let Some(id) =
                    self.urgent.take_due().inspect(|_| share = Share::Quarter).or_else(|| self.routine.take_due())
            {
                if self.candidates.contains(&id) {
                    self.diagnose(view, &workloads, id, backlog, decisions);
                }
            }
            self.share_room(view, decisions);
        }
        self.pace.note(began, share);
        self.pace.rested_at = self.pace.rested_at.max(began + SHORTEST_PERIOD);
    }

    fn take_stock(&mut self, view: &View, ids: BTreeSet<WorkloadId>, backlog: &Backlog, decisions: &mut Decisions) {
        let earlier = std::mem::take(&mut self.candidates);
        earlier.difference(&ids).for_each(|id| self.clear(view, id, decisions));
        for id in &ids {
            if !earlier.contains(id) {
                self.follow(id.clone(), true);
            // The sweep reports a workload with waiting pods, once it has judged those.
            } else if self.has_new_unclaimed || (self.has_changed && backlog.workload(id).is_none()) {
                self.follow(id.clone(), false);
            }
        }
        if self.has_new_unclaimed {
            self.unasked = ids.clone();
        }
        (self.candidates, self.has_changed, self.has_new_unclaimed) = (ids, false, false);
    }

    fn diagnose(
        &mut self,
        view: &View,
        workloads: &Workloads,
        id: WorkloadId,
        backlog: &Backlog,
        decisions: &mut Decisions,
    ) {
        let pods = || backlog.workload(&id).into_iter().flat_map(|workload| workload.pods.values());
        let due = || pods().filter(|pending| pending.due_at() <= view.now);
        if due().any(|pending| pending.analysis().is_none() && !pending.has_failed) {
            return;
        }
        self.unasked.remove(&id);
        // Most pods are placed before they are due, and cost nothing.
        if pods().next().is_some() && due().next().is_none() && !self.history.is_waiting(&id) {
            return;
        }
        let _span = info_span!("workload", namespace = %id.namespace()).entered();
        let mut proofs = Proofs::default();
        let mut analysis_of = |pod: &Pod| {
            let known = backlog.pod(&pod.metadata.key()).and_then(PendingPod::analysis);
            known.map_or_else(|| view.analyse(pod, &mut proofs), Arc::clone)
        };
        let outcome = view.guarded(|| workloads.diagnose(&id, view.options.diagnosis_audience(), &mut analysis_of));
        let Some(Outcome { diagnosis, changes_at, incident }) = outcome else {
            return self.clear(view, &id, decisions);
        };
        self.revisit(view, &id, changes_at);
        let Some((diagnosis, status)) = diagnosis.as_ref().and_then(|found| Some((found, found.status.as_ref()?)))
        else {
            return self.clear(view, &id, decisions);
        };
        let key = key_of(diagnosis);
        let is_inherited = self.unclaimed.remove(&key);
        if is_inherited {
            self.written.entry(id.clone()).or_insert_with(|| key.clone());
        }
        let is_new = !is_inherited && !self.history.is_waiting(&id);
        let due_at = status.since.as_ref().and_then(|since| since.0.checked_add(view.options.min_pending).ok());
        // A time further ahead than that comes of a skewed clock.
        let has_begun = status.since.as_ref().is_some_and(|since| since.0 <= view.cluster.now);
        if is_new && has_begun && due_at.is_some_and(|time| time > view.cluster.now) {
            return self.revisit(view, &id, due_at);
        }
        let is_blame = BLAMES.iter().any(|cause| status.cause == <&str>::from(cause));
        if is_blame && pods().any(|pending| pending.settles_at(view).is_some()) {
            return;
        }
        self.history.note(view, &id, diagnosis, incident, is_inherited, decisions);
        self.write(view, id, diagnosis, decisions);
    }

    fn write(&mut self, view: &View, id: WorkloadId, diagnosis: &WorkloadDiagnosis, decisions: &mut Decisions) {
        let (key, cap) = (key_of(diagnosis), view.options.max_workload_diagnoses as usize);
        let old = self.written.remove(&id);
        let taken = self.written.len() + if old.is_some() { 0 } else { self.unclaimed.len() };
        let draft = Draft::of(Output::WorkloadDiagnosis, diagnosis, Priority::First).filter(|_| taken < cap);
        decisions.writes.extend(old.filter(|old| *old != key || draft.is_none()).map(|old| absent(&old)));
        match draft {
            Some(draft) => {
                decisions.writes.push((Output::WorkloadDiagnosis.at(&key), Wanted::Diagnosis(draft)));
                self.awaiting_room.remove(&id);
                self.written.insert(id, key);
            }
            None => _ = self.awaiting_room.insert(id),
        }
    }

    fn clear(&mut self, view: &View, id: &WorkloadId, decisions: &mut Decisions) {
        self.unasked.remove(id);
        self.awaiting_room.remove(id);
        self.history.end(view, id, decisions);
        decisions.writes.extend(self.written.remove(id).as_ref().map(absent));
    }

    fn share_room(&mut self, view: &View, decisions: &mut Decisions) {
        if self.unasked.is_empty() {
            let is_orphan = |key: &&Key| !self.written.values().any(|written| written == *key);
            decisions.writes.extend(std::mem::take(&mut self.unclaimed).iter().filter(is_orphan).map(absent));
        }
        let free =
            (view.options.max_workload_diagnoses as usize).saturating_sub(self.written.len() + self.unclaimed.len());
        for id in std::iter::from_fn(|| self.awaiting_room.pop_first()).take(free) {
            self.urgent.add(view.now, id);
        }
    }

    fn revisit(&mut self, view: &View, id: &WorkloadId, time: Option<Timestamp>) {
        let wait = time.and_then(|time| Duration::try_from(time.duration_since(view.cluster.now)).ok());
        // A sweep comes by before a longer wait is over.
        if let Some(wait) = wait.filter(|wait| *wait < Duration::from_mins(5)) {
            self.urgent.add(view.now + wait, id.clone());
        }
    }
}

fn key_of(diagnosis: &WorkloadDiagnosis) -> Key {
    let text = |field: &Option<String>| field.as_deref().unwrap_or_default().into();
    Key { namespace: text(&diagnosis.metadata.namespace), name: text(&diagnosis.metadata.name) }
}

fn absent(key: &Key) -> (Target, Wanted) {
    (Output::WorkloadDiagnosis.at(key), Wanted::Absent)
}

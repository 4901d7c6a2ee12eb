//! Finds the workloads that may lack pods, and decides whose turn it is to be diagnosed.

use std::{collections::BTreeMap, time::Duration};

use itertools::Itertools;
use tokio::time::Instant;

use super::candidate::{Backlog, Candidate};
use crate::{
    cluster::WorkloadId,
    controller::{output::Output, state::Revision, view::View},
    workloads::Workloads,
};

const TIME_SLICE: Duration = Duration::from_millis(100);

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
        self.refresh_candidates(view, &workloads);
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

    fn refresh_candidates(&mut self, view: &View, workloads: &Workloads) {
        let mut earlier = std::mem::take(&mut self.candidates);
        let last_revision = self.revision.replace(view.revision);
        for id in workloads.ids() {
            let mut candidate = earlier.remove(id).unwrap_or_else(|| Candidate::new(view.now, last_revision.is_none()));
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
            match (candidate.urgent_at, candidate.stale_since) {
                (Some(time), _) if time <= now => urgent.push((time, id)),
                (_, Some(time)) => stale.push((time, id)),
                _ => {}
            }
        }
        let (mut taken, mut turns) = (BTreeMap::new(), Vec::new());
        for (time, id) in urgent.into_iter().sorted() {
            let turn = taken.entry(id.namespace()).or_insert(0);
            *turn += 1;
            turns.push((*turn, time, id));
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

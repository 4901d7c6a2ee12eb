//! Which write a workload needs next, within the caps and the backoffs.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use tokio::time::Instant;

use super::{
    backoff::Backoff,
    emitted_event::EmittedEvent,
    limiter::Priority,
    pending_pod::View,
    workload_state::{Entry, WorkloadState},
};
use crate::{api::Cause, cluster::Owner, k8s::Key};

/// By default the API server keeps an event for an hour. One that is missing after this long was sent, and has expired.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_mins(55);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Verb {
    Delete,
    Create,
    Update,
    Announce,
}

impl Verb {
    /// The object and the API's verb.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Delete => ("diagnosis", "delete"),
            Self::Create => ("diagnosis", "create"),
            Self::Update => ("diagnosis", "update"),
            Self::Announce => ("event", "create"),
        }
    }
}

/// The least is the one to do first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    failures: u32,
    pub priority: Priority,
    pub verb: Verb,
    pub key: Key,
}

/// What `--max-diagnoses` leaves. Either is below zero when the cap is exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    pub free: i64,
    /// What is left once every workload that lacks a first diagnosis has it.
    pub spare: i64,
}

#[derive(Default)]
pub struct WritePlan {
    pub next: Option<Task>,
    /// When time alone will change the plan.
    pub wake_at: Option<Instant>,
    /// Whether the workload lacks a first diagnosis of some cause.
    pub claims_room: bool,
    pub census: Census,
}

/// A workload's pods, counted.
#[derive(Default)]
pub struct Census {
    causes: BTreeMap<Cause, Tally>,
    diagnoses: usize,
    /// Some pods await their evaluation, so the counts are about to change.
    is_partial: bool,
}

#[derive(Default)]
struct Tally {
    pods: usize,
    /// The pod whose diagnosis stands for those that have none.
    example: Option<Key>,
}

impl Census {
    fn of(group: &WorkloadState, view: &View) -> Self {
        let mut census = Self::default();
        for (key, entry) in &group.entries {
            census.diagnoses += usize::from(entry.stored.is_some());
            let Some(pending) = &entry.pending else { continue };
            census.is_partial |= pending.needs_judging(view);
            let Some(cause) = pending.cause() else { continue };
            let tally = census.causes.entry(cause).or_default();
            tally.pods += 1;
            if tally.example.is_none() && entry.own_diagnosis().is_some() {
                tally.example = Some(key.clone());
            }
        }
        census
    }

    pub fn affected_pods(&self, cause: Cause) -> usize {
        self.causes.get(&cause).map_or(0, |tally| tally.pods)
    }

    pub fn example(&self, cause: Cause) -> Option<&Key> {
        self.causes.get(&cause)?.example.as_ref()
    }
}

struct Planner<'a> {
    view: &'a View<'a>,
    room: Room,
    /// A namespace that is terminating refuses every new object.
    takes_new_objects: bool,
    diagnosis_retry: &'a Backoff,
    event_retry: &'a Backoff,
    plan: WritePlan,
}

impl WritePlan {
    pub fn of(owner: &Owner, group: &mut WorkloadState, view: &View, room: Room) -> Self {
        let namespace = view.cluster.namespaces.named(&owner.key.namespace);
        let mut planner = Planner {
            view,
            room,
            takes_new_objects: namespace.is_none_or(|namespace| !namespace.metadata.is_terminating()),
            plan: Self { census: Census::of(group, view), ..Self::default() },
            diagnosis_retry: &group.diagnosis_retry,
            event_retry: &group.event_retry,
        };
        for (key, entry) in &mut group.entries {
            let needs = [planner.diagnosis_need(key, entry), planner.event_need(entry)];
            for (priority, verb) in needs.into_iter().flatten() {
                planner.offer(key, entry.failures, priority, verb);
            }
        }
        planner.plan
    }
}

impl Planner<'_> {
    fn diagnosis_need(&mut self, key: &Key, entry: &mut Entry) -> Option<(Priority, Verb)> {
        let is_obsolete = entry.stored.is_some() && entry.own_diagnosis().is_none();
        let cause = self.due_cause(entry);
        let (Some(cause), Some(pending)) = (cause, &mut entry.pending) else {
            return is_obsolete.then_some((Priority::Correction, Verb::Delete));
        };
        let Some(stored) = &entry.stored else { return self.creation(cause) };
        if self.must_give_way(key, cause) {
            return Some((Priority::Correction, Verb::Delete));
        }
        let wanted = pending.digest(self.view, self.plan.census.affected_pods(cause))?;
        if wanted.news != stored.digest.news {
            return Some((Priority::Correction, Verb::Update));
        }
        if pending.emitted.is_none()
            && stored.transition.is_some_and(|time| self.view.clock.duration_since(time) > EVENT_LIFETIME)
        {
            pending.emitted = Some(EmittedEvent { serial: 0, state: pending.evaluation.as_ref()?.state.clone() });
        }
        let has_drifted = wanted != stored.digest || stored.transition.is_none();
        let may_follow =
            has_drifted && !self.plan.census.is_partial && self.has_passed(pending.drift.holds_until(self.view.now));
        may_follow.then_some((Priority::Bulk, Verb::Update))
    }

    fn creation(&mut self, cause: Cause) -> Option<(Priority, Verb)> {
        if !self.takes_new_objects || self.plan.census.diagnoses >= self.view.options.max_per_workload {
            return None;
        }
        if self.plan.census.example(cause).is_some() {
            return (self.room.spare > 0).then_some((Priority::Routine, Verb::Create));
        }
        self.plan.claims_room = true;
        (self.room.free > 0).then_some((Priority::First, Verb::Create))
    }

    /// At a cap, a diagnosis that only repeats a sibling's makes way for another workload's first.
    fn must_give_way(&self, key: &Key, cause: Cause) -> bool {
        let census = &self.plan.census;
        let exceeds_own_cap = census.diagnoses > self.view.options.max_per_workload;
        if census.example(cause) != Some(key) {
            return exceeds_own_cap || self.room.spare < 0;
        }
        let has_no_repeats = census.diagnoses <= census.causes.values().filter(|tally| tally.example.is_some()).count();
        has_no_repeats && (exceeds_own_cap || self.room.free < 0)
    }

    fn event_need(&mut self, entry: &Entry) -> Option<(Priority, Verb)> {
        let pending = entry.pending.as_ref()?;
        let is_news = pending.emitted.as_ref().map(|last| &last.state) != Some(&pending.evaluation.as_ref()?.state);
        let priority = if entry.stored.is_some() { Priority::Routine } else { Priority::Bulk };
        (is_news && self.takes_new_objects && self.due_cause(entry).is_some()).then_some((priority, Verb::Announce))
    }

    /// The pod's cause, if it is time to tell it.
    fn due_cause(&mut self, entry: &Entry) -> Option<Cause> {
        let pending = entry.pending.as_ref()?;
        if !self.has_passed(Some(pending.due_at())) {
            return None;
        }
        self.has_passed(pending.settles_at(self.view.options));
        pending.cause().filter(|_| !pending.needs_judging(self.view))
    }

    fn offer(&mut self, key: &Key, failures: u32, priority: Priority, verb: Verb) {
        let retry = if verb == Verb::Announce { self.event_retry } else { self.diagnosis_retry };
        let is_better = |best: &Task| (failures, priority, verb) < (best.failures, best.priority, best.verb);
        if self.has_passed(retry.holds_until(self.view.now)) && self.plan.next.as_ref().is_none_or(is_better) {
            self.plan.next = Some(Task { failures, priority, verb, key: key.clone() });
        }
    }

    /// If the time lies ahead, the workload is woken then.
    fn has_passed(&mut self, time: Option<Instant>) -> bool {
        let Some(ahead) = time.filter(|time| *time > self.view.now) else { return true };
        self.plan.wake_at = Some(self.plan.wake_at.map_or(ahead, |earliest| earliest.min(ahead)));
        false
    }
}

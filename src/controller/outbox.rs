//! What should be in the cluster beside what is, and the writes that would make them agree.
//!
//! Each change looks at one object only. The verb is chosen as the write is sent, by what is stored then.

mod lanes;
mod slot;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use foldhash::HashMap;
use futures::channel::mpsc::UnboundedSender;
use kube::runtime::scheduler::ScheduleRequest;
use tokio::{sync::Notify, time::Instant};

pub use self::slot::{Content, Write};
use self::{
    lanes::Lanes,
    slot::{Need, Slot},
};
use super::{
    backoff::Backoff,
    draft::Wanted,
    failure::Failure,
    options::Options,
    output::{Output, Target},
    stored::{ResourceVersion, Stored},
};
use crate::k8s::Key;

pub struct Outbox {
    /// A tree, unlike a hash table, gives its memory back as a backlog clears.
    slots: BTreeMap<Target, Box<Slot>>,
    lanes: Lanes,
    totals: HashMap<Output, Totals>,
    /// The diagnoses that the worker has not spoken of, or must word again.
    undecided: BTreeSet<Target>,
    postpone: UnboundedSender<ScheduleRequest<Target>>,
    pub has_work: Arc<Notify>,
}

#[derive(Default)]
struct Totals {
    cap: usize,
    stored: usize,
    creating: usize,
    /// The worker keeps to the cap, but a deletion that makes room may still be under way.
    awaiting_room: BTreeSet<Target>,
    /// How far the watch has come.
    watched_version: ResourceVersion,
}

impl Outbox {
    /// What is sent to `postpone` must come back to [`Self::review`] at its time.
    pub fn new(options: &Options, postpone: UnboundedSender<ScheduleRequest<Target>>) -> Self {
        let caps = [options.max_diagnoses, options.max_workload_diagnoses];
        let totals = caps.map(|cap| Totals { cap: cap as usize, ..Totals::default() });
        Self {
            slots: BTreeMap::new(),
            lanes: Lanes::default(),
            totals: Output::DIAGNOSES.into_iter().zip(totals).collect(),
            undecided: BTreeSet::new(),
            postpone,
            has_work: Arc::default(),
        }
    }

    pub fn want(&mut self, target: &Target, wanted: Wanted) {
        self.slots.entry(target.clone()).or_default().wanted = wanted;
        self.review(target);
    }

    /// For a replica that no longer leads.
    pub fn forget_wanted(&mut self) {
        for target in self.slots.keys().cloned().collect::<Vec<_>>() {
            self.want(&target, Wanted::Undecided);
        }
    }

    pub fn has_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    pub fn take_undecided(&mut self) -> Vec<(Target, Option<Stored>)> {
        let undecided = std::mem::take(&mut self.undecided);
        undecided.into_iter().map(|target| (target.clone(), self.stored(&target).cloned())).collect()
    }

    pub fn count(&self, output: Output) -> usize {
        self.totals.get(&output).map_or(0, |totals| totals.stored)
    }

    pub fn stored_keys(&self, output: Output) -> impl Iterator<Item = &Key> {
        let stored = self.slots.iter().filter(move |(target, slot)| target.output == output && slot.stored.is_some());
        stored.map(|(target, _)| &target.key)
    }

    fn stored(&self, target: &Target) -> Option<&Stored> {
        self.slots.get(target)?.stored.as_ref()
    }

    pub fn set_stored(&mut self, target: &Target, stored: Option<Stored>) {
        let totals = self.totals.entry(target.output).or_default();
        totals.stored += usize::from(stored.is_some());
        let old = std::mem::replace(&mut self.slots.entry(target.clone()).or_default().stored, stored);
        totals.stored -= usize::from(old.is_some());
        self.review(target);
        self.share_room(target.output);
    }

    /// Notes how far a watch has come. Returns whether the answer to one of podfit's own writes has overtaken it.
    pub fn is_old_news(&mut self, target: &Target, version: ResourceVersion) -> bool {
        self.totals.entry(target.output).or_default().watched_version = version;
        self.stored(target).is_some_and(|known| version <= known.version)
    }

    /// Versions start over when etcd is restored.
    pub fn begin_list(&mut self, output: Output) {
        self.totals.entry(output).or_default().watched_version = 0;
    }

    /// Puts the object in line for a write, or takes it out.
    pub fn review(&mut self, target: &Target) {
        let Some(slot) = self.slots.get_mut(target).filter(|_| !self.lanes.is_sending(target)) else { return };
        self.undecided.remove(target);
        match slot.need() {
            Need::Write(priority) => {
                self.has_work.notify_one();
                return self.lanes.join(target, priority);
            }
            // Fails only while the controller stops.
            Need::Later(run_at) => {
                _ = self.postpone.unbounded_send(ScheduleRequest { message: target.clone(), run_at })
            }
            Need::Decision => _ = self.undecided.insert(target.clone()),
            Need::Nothing if slot.stored.is_none() => _ = self.slots.remove(target),
            Need::Nothing => {}
        }
        self.lanes.leave(target);
    }

    /// The write whose turn it is, or else when to ask again. Each must be followed by [`Self::finish`].
    pub fn next_write(&mut self, is_open: impl Fn(Output) -> bool) -> Result<Write, Option<Instant>> {
        loop {
            let (target, priority) = self.lanes.next(Instant::now(), &is_open)?;
            let totals = self.totals.entry(target.output).or_default();
            match self.slots.get(&target).and_then(|slot| slot.compose(&target, priority)) {
                Some(write) if write.is_new_diagnosis() && totals.stored + totals.creating >= totals.cap => {
                    totals.awaiting_room.insert(target.clone());
                }
                Some(write) => {
                    totals.creating += usize::from(write.is_new_diagnosis());
                    self.lanes.begin(&target);
                    return Ok(write);
                }
                None => {}
            }
            self.lanes.leave(&target);
        }
    }

    /// Records the effect at once, since the watch may take a while to show it. A success holds the object as it
    /// is stored now, or `None` if it is gone.
    pub fn finish(&mut self, write: &Write, outcome: Result<Option<&str>, &Failure>) {
        let target = &write.target;
        self.totals.entry(target.output).or_default().creating -= usize::from(write.is_new_diagnosis());
        match (&write.content, outcome) {
            (_, Err(_)) => {}
            (Content::Diagnosis { digest, slows_drift, .. }, Ok(Some(answer))) => {
                // An older CRD or a webhook may have changed what was sent. Sending it again would not help.
                let stored = Stored::as_sent(target.output, answer, *digest);
                self.record(target, stored, *slows_drift);
            }
            (Content::Deletion { .. }, Ok(Some(answer))) => match Stored::read(target.output, answer) {
                held if held.is_terminating => self.record(target, held, false),
                _ => self.set_stored(target, None),
            },
            (Content::Diagnosis { .. } | Content::Deletion { .. }, _) => self.set_stored(target, None),
            (Content::Event { event, pod_uid, .. }, _) => {
                self.slots.get_mut(target).into_iter().for_each(|slot| slot.note_sent(event, pod_uid));
            }
        }
        self.lanes.finish(target, outcome.err());
        self.review(target);
        self.share_room(target.output);
        self.has_work.notify_one();
    }

    fn record(&mut self, target: &Target, stored: Stored, slows_drift: bool) {
        let is_known = self.stored(target).is_some_and(|known| known.version == stored.version);
        // If the watch has gone past this version, it knows better.
        if is_known || self.totals.get(&target.output).is_some_and(|totals| stored.version > totals.watched_version) {
            self.set_stored(target, Some(stored));
        }
        if let Some(slot) = self.slots.get_mut(target).filter(|_| slows_drift) {
            slot.drift.get_or_insert_with(|| Box::new(Backoff::drift())).begin(Duration::ZERO);
        }
    }

    fn share_room(&mut self, output: Output) {
        let totals = self.totals.entry(output).or_default();
        if totals.stored + totals.creating < totals.cap {
            std::mem::take(&mut totals.awaiting_room).iter().for_each(|target| self.review(target));
        }
    }
}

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
use jiff::{SignedDuration, Timestamp};
use kube::runtime::scheduler::ScheduleRequest;
use tokio::{sync::Notify, time::Instant};

pub use self::slot::{Content, Write};
use self::{
    lanes::Lanes,
    slot::{Need, Slot},
};
use super::{
    draft::{Draft, Wanted},
    options::Options,
    output::{Output, Target},
    stored::{ResourceVersion, Stored},
};
use crate::{
    k8s::Key,
    sources::client::{Backoff, Failure},
};

/// By default the API server keeps an event for an hour. One that is missing after this long was sent, and has expired.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_mins(55);

pub struct Outbox {
    /// A tree, unlike a hash table, gives its memory back as a backlog clears.
    slots: BTreeMap<Target, Box<Slot>>,
    lanes: Lanes,
    totals: HashMap<Output, Totals>,
    postpone: UnboundedSender<ScheduleRequest<Target>>,
    pub has_work: Arc<Notify>,
}

#[derive(Default)]
struct Totals {
    cap: usize,
    /// Those that are wanted, or are stored and may be.
    kept: usize,
    stored: usize,
    creating: usize,
    /// No more than the cap are kept, but a deletion that makes room may still be under way.
    awaiting_room: BTreeSet<Target>,
    /// How far the watch has come.
    watched_version: ResourceVersion,
}

impl Totals {
    fn is_full(&self) -> bool {
        self.stored + self.creating >= self.cap
    }
}

impl Outbox {
    /// What is sent to `postpone` must come back to [`Self::review`] at its time.
    pub fn new(options: &Options, postpone: UnboundedSender<ScheduleRequest<Target>>) -> Self {
        let caps = [options.max_diagnoses, options.max_workload_diagnoses, options.max_workload_diagnoses];
        let totals = caps.map(|cap| Totals { cap: cap as usize, ..Totals::default() });
        Self {
            slots: BTreeMap::new(),
            lanes: Lanes::default(),
            totals: Output::STORED.into_iter().zip(totals).collect(),
            postpone,
            has_work: Arc::default(),
        }
    }

    /// Returns `false` for a diagnosis that the cap has no room for, which is then absent.
    pub fn want(&mut self, target: &Target, wanted: Wanted) -> bool {
        let others = self.kept(target.output) - usize::from(self.keeps(target));
        let has_room = !matches!(wanted, Wanted::Diagnosis(_)) || others < self.cap(target.output);
        self.change(target, |slot| slot.wanted = if has_room { wanted } else { Wanted::Absent });
        has_room
    }

    /// For a replica that no longer leads.
    pub fn forget_wanted(&mut self) {
        for target in self.slots.keys().cloned().collect::<Vec<_>>() {
            self.want(&target, Wanted::Undecided);
        }
    }

    /// What is stored, if the worker has not spoken of it.
    pub fn inherited(&self, target: &Target) -> Option<&Stored> {
        self.slots.get(target)?.inherited()
    }

    pub fn all_inherited(&self, output: Output) -> Vec<Target> {
        self.stored_keys(output).map(|key| output.at(key)).filter(|target| self.inherited(target).is_some()).collect()
    }

    pub fn drop_inherited(&mut self, output: Output) {
        for target in self.all_inherited(output) {
            self.want(&target, Wanted::Absent);
        }
    }

    /// Whether an earlier leader has told the same so long ago that the event has expired.
    pub fn has_expired_event(&self, target: &Target, draft: &Draft) -> bool {
        let is_old = |date| Timestamp::now().duration_since(date) > EVENT_LIFETIME;
        self.inherited(target).is_some_and(|old| old.digest.news == draft.digest.news && old.date.is_some_and(is_old))
    }

    pub fn keeps(&self, target: &Target) -> bool {
        self.slots.get(target).is_some_and(|slot| slot.is_kept())
    }

    pub fn kept(&self, output: Output) -> usize {
        self.totals.get(&output).map_or(0, |totals| totals.kept)
    }

    pub fn room(&self, output: Output) -> usize {
        self.cap(output).saturating_sub(self.kept(output))
    }

    fn cap(&self, output: Output) -> usize {
        self.totals.get(&output).map_or(0, |totals| totals.cap)
    }

    pub fn count(&self, output: Output) -> usize {
        self.totals.get(&output).map_or(0, |totals| totals.stored)
    }

    pub fn stored_keys(&self, output: Output) -> impl Iterator<Item = &Key> {
        let stored = self.slots.iter().filter(move |(target, slot)| target.output == output && slot.stored.is_some());
        stored.map(|(target, _)| &target.key)
    }

    pub fn stored(&self, target: &Target) -> Option<&Stored> {
        self.slots.get(target)?.stored.as_ref()
    }

    pub fn set_stored(&mut self, target: &Target, stored: Option<Stored>) {
        self.change(target, |slot| slot.stored = stored);
        self.share_room(target.output);
    }

    fn change(&mut self, target: &Target, change: impl FnOnce(&mut Slot)) {
        let slot = self.slots.entry(target.clone()).or_default();
        let totals = self.totals.entry(target.output).or_default();
        totals.kept -= usize::from(slot.is_kept());
        totals.stored -= usize::from(slot.stored.is_some());
        change(slot);
        totals.kept += usize::from(slot.is_kept());
        totals.stored += usize::from(slot.stored.is_some());
        self.review(target);
    }

    /// Notes how far a watch has come. Returns whether the answer to one of podfit's own writes has overtaken it.
    pub fn is_overtaken(&mut self, target: &Target, version: ResourceVersion) -> bool {
        self.totals.entry(target.output).or_default().watched_version = version;
        self.stored(target).is_some_and(|known| version <= known.version)
    }

    /// Versions start over when etcd is restored.
    pub fn begin_list(&mut self, output: Output) {
        self.totals.entry(output).or_default().watched_version = 0;
    }

    /// Puts the object in line for a write, or takes it out.
    pub fn review(&mut self, target: &Target) {
        if self.lanes.is_sending(target) {
            return;
        }
        let Some(slot) = self.slots.get(target) else { return };
        match slot.need() {
            Need::Write(priority) => {
                self.has_work.notify_one();
                return self.lanes.join(target, priority);
            }
            // Fails only while the controller stops.
            Need::Later(run_at) => {
                _ = self.postpone.unbounded_send(ScheduleRequest { message: target.clone(), run_at })
            }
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
                Some(write) if write.is_new_diagnosis() && totals.is_full() => {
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
            (Content::Event { draft, .. }, _) => self.change(target, |slot| slot.note_sent(draft)),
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
        if slows_drift && let Some(slot) = self.slots.get_mut(target) {
            slot.drift.get_or_insert_with(|| Box::new(Backoff::drift())).begin(Duration::ZERO);
        }
    }

    fn share_room(&mut self, output: Output) {
        let totals = self.totals.entry(output).or_default();
        if !totals.is_full() {
            for target in std::mem::take(&mut totals.awaiting_room) {
                self.review(&target);
            }
        }
    }
}

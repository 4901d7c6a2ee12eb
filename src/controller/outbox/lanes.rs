//! Whose write goes next. Each namespace has a lane for each kind of object, and lanes take turns.
//!
//! A webhook or a quota stops one lane. That lane then sends one write at a time, with backoff, and the others go on.

use std::collections::{BTreeMap, BTreeSet};

use tokio::time::Instant;

use crate::{
    controller::{
        draft::Priority,
        output::{Output, Target},
    },
    k8s::{Key, Str},
    sources::client::{Backoff, Failure},
};

/// Keeps a server that has stopped answering from being sent ever more. For each kind of object.
const MAX_IN_FLIGHT: usize = 64;
const MAX_IN_FLIGHT_PER_LANE: usize = 8;

#[derive(Default)]
pub struct Lanes {
    lanes: BTreeMap<(Output, Str), Lane>,
    in_flight: BTreeMap<Output, usize>,
    /// Orders arrivals and turns.
    clock: u64,
}

struct Lane {
    line: BTreeMap<Place, Str>,
    places: BTreeMap<Str, Place>,
    sending: BTreeSet<Str>,
    /// The names whose last write failed.
    failed: BTreeSet<Str>,
    /// The last failure was of a first attempt, so the fault may not be that object's own.
    is_suspect: bool,
    backoff: Backoff,
    last_turn: u64,
}

/// Retries go last, so that one object that is always refused blocks no other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    is_retry: bool,
    priority: Priority,
    arrival: u64,
}

/// The first write of a lane. The least goes next, compared field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn<'a> {
    can_wait: bool,
    last_turn: u64,
    priority: Priority,
    output: Output,
    namespace: &'a Str,
    name: &'a Str,
}

impl Lanes {
    /// Joining again changes the priority, and keeps the order of arrival.
    pub fn join(&mut self, target: &Target, priority: Priority) {
        self.clock += 1;
        let lane = self.lanes.entry(lane_of(target)).or_insert_with(Lane::new);
        let name = &target.key.name;
        let arrival = lane.dequeue(name).map_or(self.clock, |place| place.arrival);
        let place = Place { is_retry: lane.failed.contains(name), priority, arrival };
        lane.places.insert(name.clone(), place);
        lane.line.insert(place, name.clone());
    }

    pub fn leave(&mut self, target: &Target) {
        let Some(lane) = self.lanes.get_mut(&lane_of(target)) else { return };
        lane.dequeue(&target.key.name);
        lane.failed.remove(&target.key.name);
        if lane.line.is_empty() && lane.sending.is_empty() {
            self.lanes.remove(&lane_of(target));
        }
    }

    pub fn is_sending(&self, target: &Target) -> bool {
        self.lanes.get(&lane_of(target)).is_some_and(|lane| lane.sending.contains(&target.key.name))
    }

    /// Whose turn it is, or else when a backoff ends.
    pub fn next(&self, now: Instant, is_open: impl Fn(Output) -> bool) -> Result<(Target, Priority), Option<Instant>> {
        let mut next_turn: Option<Turn<'_>> = None;
        let mut backoff_ends: Option<Instant> = None;
        for ((output, namespace), lane) in &self.lanes {
            let Some((place, name)) = lane.line.first_key_value() else { continue };
            if !is_open(*output) {
                continue;
            }
            let is_doubtful = place.is_retry || lane.is_suspect;
            if is_doubtful && let Some(end) = lane.backoff.holds_until(now) {
                backoff_ends = Some(end.min(backoff_ends.unwrap_or(end)));
                continue;
            }
            // However many lanes hang, half of the room is left to those that work.
            let (own, all) = if is_doubtful { (1, MAX_IN_FLIGHT / 2) } else { (MAX_IN_FLIGHT_PER_LANE, MAX_IN_FLIGHT) };
            let in_flight = self.in_flight.get(output).copied().unwrap_or_default();
            if lane.sending.len() < own && in_flight < all {
                let can_wait = is_doubtful || place.priority == Priority::Bulk || *output == Output::WorkloadRisk;
                let turn = Turn {
                    can_wait,
                    last_turn: lane.last_turn,
                    priority: place.priority,
                    output: *output,
                    namespace,
                    name,
                };
                next_turn = Some(turn.min(next_turn.unwrap_or(turn)));
            }
        }
        let turn = next_turn.ok_or(backoff_ends)?;
        Ok((turn.output.at(&Key::new(turn.namespace, turn.name)), turn.priority))
    }

    pub fn begin(&mut self, target: &Target) {
        let Some(lane) = self.lanes.get_mut(&lane_of(target)) else { return };
        self.clock += 1;
        lane.last_turn = self.clock;
        lane.dequeue(&target.key.name);
        lane.sending.insert(target.key.name.clone());
        *self.in_flight.entry(target.output).or_default() += 1;
    }

    /// Must be followed by [`Self::join`] or [`Self::leave`].
    pub fn finish(&mut self, target: &Target, failure: Option<&Failure>) {
        let Some(lane) = self.lanes.get_mut(&lane_of(target)) else { return };
        let name = &target.key.name;
        lane.sending.remove(name);
        self.in_flight.entry(target.output).and_modify(|count| *count -= 1);
        match failure {
            // A conflict only means that the watch is a step behind.
            Some(failure) => {
                lane.is_suspect |= lane.failed.insert(name.clone()) && failure.code != Some(409);
                lane.backoff.begin(failure.retry_after);
            }
            None => {
                lane.failed.remove(name);
                lane.is_suspect = false;
                lane.backoff.reset();
            }
        }
    }
}

impl Lane {
    fn new() -> Self {
        Self {
            line: BTreeMap::new(),
            places: BTreeMap::new(),
            sending: BTreeSet::new(),
            failed: BTreeSet::new(),
            is_suspect: false,
            backoff: Backoff::eager(),
            last_turn: 0,
        }
    }

    fn dequeue(&mut self, name: &Str) -> Option<Place> {
        let place = self.places.remove(name)?;
        self.line.remove(&place);
        Some(place)
    }
}

fn lane_of(target: &Target) -> (Output, Str) {
    (target.output, target.key.namespace.clone())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn target(path: &str) -> Target {
        let (namespace, name) = path.split_once('/').unwrap();
        Output::SchedulingDiagnosis.at(&Key::new(&namespace.into(), &name.into()))
    }

    /// Sends all that may be sent, and gets no answer.
    fn send_all(lanes: &mut Lanes, now: Instant) -> Vec<String> {
        let send = || lanes.next(now, |_| true).ok().map(|(next, _)| (lanes.begin(&next), next.key.to_string()).1);
        std::iter::from_fn(send).collect()
    }

    #[test]
    fn namespaces_take_turns_and_within_each_the_most_urgent_goes_first() {
        let mut lanes = Lanes::default();
        for path in ["a/drift", "a/gone", "a/promoted", "c/drift"] {
            lanes.join(&target(path), Priority::Bulk);
        }
        lanes.join(&target("a/promoted"), Priority::Correction);
        lanes.join(&target("a/new"), Priority::First);
        lanes.join(&target("b/second"), Priority::Routine);
        lanes.leave(&target("a/gone"));
        assert_eq!(send_all(&mut lanes, Instant::now()), ["a/new", "b/second", "a/promoted", "c/drift", "a/drift"]);
    }

    #[test]
    fn a_lane_that_hangs_holds_few_writes_and_then_one() {
        let (mut lanes, now) = (Lanes::default(), Instant::now());
        (0..100).for_each(|index| lanes.join(&target(&format!("stuck/{index}")), Priority::First));
        let hanging = send_all(&mut lanes, now);
        assert_eq!(hanging.len(), MAX_IN_FLIGHT_PER_LANE);
        for path in &hanging {
            lanes.finish(&target(path), Some(&Failure::timeout(Duration::ZERO)));
            lanes.join(&target(path), Priority::First);
        }
        lanes.join(&target("other/web"), Priority::Bulk);
        assert_eq!(send_all(&mut lanes, now), ["other/web"]);
        assert_eq!(send_all(&mut lanes, now + Duration::from_hours(1)), ["stuck/8"]);
    }
}

//! Shares `--write-qps` among workloads: the most urgent write goes first, and equals take turns.
//!
//! A workload asks, and is queued for a reconcile when its turn has come. Nothing waits here but its name, so what is
//! written is decided at the last moment.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::sleep,
};

use super::Context;
use crate::cluster::Owner;

/// Keeps a server that has stopped answering from being sent ever more.
const MAX_IN_FLIGHT: usize = 16;

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A workload's first diagnosis of a cause.
    First,
    /// A stored diagnosis has become wrong.
    Correction,
    /// A further diagnosis, or the event that goes with one.
    Routine,
    /// Drifting numbers, and the events of pods past a cap.
    Bulk,
}

/// The right to one write.
pub type Turn = OwnedSemaphorePermit;

#[derive(Default)]
pub struct Limiter {
    line: BTreeMap<(Priority, u64), Owner>,
    places: HashMap<Owner, (Priority, u64)>,
    arrivals: u64,
    granted: HashMap<Owner, Turn>,
    has_company: Arc<Notify>,
}

impl Limiter {
    /// Asking again changes the priority, and keeps the order of arrival.
    pub fn ask(&mut self, owner: &Owner, priority: Priority) {
        self.arrivals += 1;
        let place = (priority, self.leave_line(owner).unwrap_or(self.arrivals));
        self.places.insert(owner.clone(), place);
        self.line.insert(place, owner.clone());
        self.has_company.notify_one();
    }

    pub fn take_turn(&mut self, owner: &Owner) -> Option<Turn> {
        self.granted.remove(owner)
    }

    pub fn withdraw(&mut self, owner: &Owner) {
        self.leave_line(owner);
        self.granted.remove(owner);
    }

    fn leave_line(&mut self, owner: &Owner) -> Option<u64> {
        let place = self.places.remove(owner)?;
        self.line.remove(&place);
        Some(place.1)
    }

    fn grant(&mut self, turn: Turn) -> Option<Owner> {
        let (_, owner) = self.line.pop_first()?;
        self.places.remove(&owner);
        self.granted.insert(owner.clone(), turn);
        Some(owner)
    }
}

/// Spaces turns evenly. A token bucket's burst would exceed the rate just when the cluster is in trouble.
pub async fn grant_turns(context: Arc<Context>) {
    let spacing = Duration::from_secs(1) / context.options.write_qps.get();
    let has_company = Arc::clone(&context.state.lock().limiter.has_company);
    let in_flight = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
    while let Ok(turn) = Arc::clone(&in_flight).acquire_owned().await {
        let next = context.state.lock().limiter.grant(turn);
        match next {
            Some(owner) => {
                context.state.lock().attend_to(&owner);
                sleep(spacing).await;
            }
            None => has_company.notified().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::{Key, Kind};

    #[test]
    fn the_most_urgent_goes_first_and_equals_take_turns() {
        let owner = |name: &str| Owner::of_kind(Kind::Job, Key::new(&"default".into(), &name.into()));
        let turn = || Arc::new(Semaphore::new(1)).try_acquire_owned().unwrap();
        let mut limiter = Limiter::default();
        for name in ["flood", "other", "gone", "promoted", "flood"] {
            limiter.ask(&owner(name), Priority::Bulk);
        }
        limiter.ask(&owner("new"), Priority::First);
        limiter.ask(&owner("promoted"), Priority::Correction);
        limiter.withdraw(&owner("gone"));

        let mut served = Vec::new();
        for _ in 0..5 {
            let next = limiter.grant(turn()).unwrap();
            assert!(limiter.take_turn(&next).is_some());
            served.push(next.key.name.to_string());
            if next == owner("flood") {
                limiter.ask(&next, Priority::Bulk);
            }
        }
        assert_eq!(served, ["new", "promoted", "flood", "other", "flood"]);
    }
}

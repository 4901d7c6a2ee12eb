//! Goes through every workload after a change that may reach them all.
//!
//! A busy cluster changes faster than its backlog can be judged. Sweeps then follow one another at their share of a
//! core, and each takes in all that changed since the last.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    pace::{Pace, Share},
    workload_pods::Progress,
};
use crate::{
    cluster::{Reach, WorkloadId},
    controller::state::Revision,
};

/// Keeps a small backlog from being judged again for every single change.
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
/// Time alone makes an autoscaler's status stale, or a scale-up overdue.
const LONGEST_PERIOD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Sweep {
    remaining: Vec<WorkloadId>,
    reach: Reach,
    revision: Revision,
    began: Option<Instant>,
    pace: Pace,
}

impl Sweep {
    /// `is_wanted` says whether a change awaits the next sweep.
    pub fn next_at(&self, is_wanted: bool) -> Instant {
        let period = if is_wanted { SHORTEST_PERIOD } else { LONGEST_PERIOD };
        let next_start = self.began.filter(|_| self.remaining.is_empty()).map(|began| began + period);
        self.pace.rested_at.max(next_start.unwrap_or(self.pace.rested_at))
    }

    pub fn may_begin(&self) -> bool {
        self.remaining.is_empty() && self.next_at(true) <= Instant::now()
    }

    pub fn is_overdue(&self) -> bool {
        self.remaining.is_empty() && self.next_at(false) <= Instant::now()
    }

    /// A change that waits behind this sweep lends it its share.
    pub fn hurry(&mut self, waiting: Option<Reach>) {
        self.reach = self.reach.max(waiting.unwrap_or_default());
    }

    pub fn begin(&mut self, reach: Reach, revision: Revision, workloads: Vec<WorkloadId>, began: Instant) {
        (self.remaining, self.reach, self.revision, self.began) = (workloads, reach, revision, Some(began));
        self.pace.note(began, self.share());
    }

    pub fn take_due(&mut self) -> Option<(WorkloadId, Revision)> {
        Some((self.remaining.pop_if(|_| self.pace.rested_at <= Instant::now())?, self.revision))
    }

    pub fn note(&mut self, id: WorkloadId, progress: Progress, began: Instant) {
        // A workload that needs many steps lets the others go first.
        if progress == Progress::Paused {
            self.remaining.insert(0, id);
        }
        self.pace.note(began, self.share());
    }

    fn share(&self) -> Share {
        if self.reach == Reach::Structure { Share::Quarter } else { Share::Tenth }
    }
}

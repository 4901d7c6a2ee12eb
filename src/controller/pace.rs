//! Keeps recurring work within a share of one core.

use std::time::Duration;

use tokio::time::Instant;

/// Rest that was not needed is saved up to this much, so that a little work is done in one go.
const SAVED_REST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Share {
    /// For what often changes a cause.
    Quarter = 4,
    Tenth = 10,
}

#[derive(Default)]
pub struct Pace(Option<Instant>);

impl Pace {
    /// Accounts for work that has just ended, and returns when all work so far has been made up for.
    pub fn rested_at(&mut self, took: Duration, share: Share) -> Instant {
        let earliest = Instant::now().checked_sub(took + SAVED_REST).unwrap_or_else(Instant::now);
        let start = self.0.unwrap_or(earliest).max(earliest);
        *self.0.insert(start + took * share as u32)
    }
}

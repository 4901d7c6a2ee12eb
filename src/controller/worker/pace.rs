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

pub struct Pace {
    /// When the work so far has been made up for.
    pub rested_at: Instant,
}

impl Default for Pace {
    fn default() -> Self {
        Self { rested_at: Instant::now() }
    }
}

impl Pace {
    /// Accounts for work that has just ended.
    pub fn note(&mut self, began: Instant, share: Share) {
        let start = self.rested_at.max(began.checked_sub(SAVED_REST).unwrap_or(began));
        self.rested_at = start + began.elapsed() * share as u32;
    }
}

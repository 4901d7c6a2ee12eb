//! kube-runtime's backoff, with podfit's lengths and a memory of when the current wait ends.

use std::time::Duration;

use backon::ExponentialBuilder;
use kube::runtime::{
    utils::{Backoff as _, ResetTimerBackoff},
    watcher::ExponentialBackoff,
};
use tokio::time::Instant;

/// After this long without a wait, the next is the shortest again.
const CALM: Duration = Duration::from_secs(180);

pub struct Backoff {
    lengths: ResetTimerBackoff<ExponentialBackoff>,
    end: Option<Instant>,
}

impl Backoff {
    /// For what all else waits on, so that it recovers soon after an outage. Jitter makes a wait up to twice as long.
    pub fn eager() -> Self {
        Self::of(doubling(Duration::from_millis(500), Duration::from_secs(2)).with_jitter())
    }

    /// For what may fail for good, such as the list of an API that is not installed.
    pub fn patient() -> Self {
        Self::of(doubling(Duration::from_millis(500), Duration::from_secs(20)).with_jitter())
    }

    /// Between updates in which only numbers move.
    pub fn drift() -> Self {
        Self::of(doubling(Duration::from_secs(1), Duration::from_secs(60)))
    }

    fn of(lengths: ExponentialBuilder) -> Self {
        Self { lengths: ResetTimerBackoff::new(lengths.into(), CALM), end: None }
    }

    /// Begins the next wait, on top of what the server has asked for, and returns its end.
    pub fn begin(&mut self, retry_after: Duration) -> Instant {
        *self.end.insert(Instant::now() + retry_after + self.lengths.next().unwrap_or(CALM))
    }

    /// The end of the wait, while it lasts.
    pub fn holds_until(&self, now: Instant) -> Option<Instant> {
        self.end.filter(|end| *end > now)
    }

    pub fn reset(&mut self) {
        self.lengths.reset();
        self.end = None;
    }
}

fn doubling(shortest: Duration, longest: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(shortest).with_max_delay(longest).without_max_times()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_long_outage_leaves_short_and_uneven_waits() {
        let mut backoff = Backoff::eager();
        let waits: Vec<_> = backoff.lengths.by_ref().skip(2).take(50).collect();
        assert!(waits.iter().all(|wait| (2..=4).contains(&wait.as_secs())) && !waits.iter().all_equal(), "{waits:?}");
        assert!(Instant::now() + Duration::from_secs(30) < backoff.begin(Duration::from_secs(30)));
    }

    #[test]
    fn drift_doubles_up_to_a_minute() {
        let waits: Vec<_> = Backoff::drift().lengths.take(8).map(|wait| wait.as_secs()).collect();
        assert_eq!(waits, [1, 2, 4, 8, 16, 32, 60, 60]);
    }
}

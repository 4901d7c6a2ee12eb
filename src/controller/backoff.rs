//! A wait that doubles each time.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Debug)]
pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    /// When the last wait began, and how long it is.
    last: Option<(Instant, Duration)>,
}

impl Backoff {
    pub const RETRY: Self = Self::new(Duration::from_millis(500), Duration::from_secs(30));
    pub const DRIFT: Self = Self::new(Duration::from_secs(1), Duration::from_secs(60));

    const fn new(shortest: Duration, longest: Duration) -> Self {
        Self { shortest, longest, last: None }
    }

    /// Begins the next wait, and returns its end. After a long calm that is the shortest again.
    pub fn begin(&mut self, now: Instant) -> Instant {
        let recent = self.last.filter(|(began, _)| now < *began + 3 * self.longest);
        let length = recent.map_or(self.shortest, |(_, length)| (2 * length).min(self.longest));
        self.last = Some((now, length));
        now + length
    }

    /// The end of the wait, while it lasts.
    pub fn holds_until(&self, now: Instant) -> Option<Instant> {
        self.last.map(|(began, length)| began + length).filter(|end| *end > now)
    }

    pub fn has_begun(&self) -> bool {
        self.last.is_some()
    }

    pub fn reset(&mut self) {
        self.last = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest_and_start_over_after_a_calm() {
        let (mut backoff, mut now) = (Backoff::DRIFT, Instant::now());
        let mut wait_after = |calm| {
            let began = now + Duration::from_secs(calm);
            now = backoff.begin(began);
            (now - began).as_secs()
        };
        assert_eq!([0; 8].map(&mut wait_after), [1, 2, 4, 8, 16, 32, 60, 60]);
        assert_eq!([30, 600].map(&mut wait_after), [60, 1]);
    }
}

//! Waiting for something that another process does.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a busy machine: only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The probe's first answer, or `None` once the time is up.
pub fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return Some(answer);
        }
        if start.elapsed() > limit {
            return None;
        }
        // Quick answers are seen at once, and slow ones do not keep the server busy.
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}

/// The probe's first answer. Panics, naming `what`, if there is none within [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(PATIENCE, probe) {
        Some(answer) => answer,
        None => panic!("gave up waiting for {what}"),
    }
}

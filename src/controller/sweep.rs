//! Judges every waiting pod again after a change that may reach them all, within a share of one core.
//!
//! A busy cluster changes faster than its backlog can be judged. Sweeps then follow one another at that share, and
//! each takes in all that changed since the last.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    task::yield_now,
    time::{Instant, sleep, sleep_until},
};
use tracing::info;

use super::{Context, failure::Failure, reconcile, state::State, workload_state::Progress};
use crate::{cluster::Reach, sources::client::server_version};

/// Keeps a small backlog from being judged again for every single change.
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
/// Rest that was not needed is saved up to this much, so that a small backlog is swept in one go.
const SAVED_REST: Duration = Duration::from_secs(1);
/// Time alone makes an autoscaler's status stale, or a scale-up overdue.
const LONGEST_PERIOD: Duration = Duration::from_secs(60);
const HOUSEKEEPING_PERIOD: Duration = Duration::from_secs(30);

pub async fn run(context: Arc<Context>) {
    let is_due = Arc::clone(&context.state.lock().sweep_is_due);
    let mut pacer = Pacer { context: &context, reach: Reach::Nobody, rested_at: Instant::now() };
    loop {
        if tokio::time::timeout(LONGEST_PERIOD, is_due.notified()).await.is_err() {
            context.state.lock().reconsider(Reach::Churn);
        }
        let Some(reach) = context.state.lock().sweep.take() else { continue };
        let began = Instant::now();
        pacer.reach = reach;
        sweep(&mut pacer).await;
        sleep_until(began + SHORTEST_PERIOD).await;
    }
}

async fn sweep(pacer: &mut Pacer<'_>) {
    let context = pacer.context;
    let begin = |state: &mut State| {
        state.refile_pods();
        (state.revision, state.backlog.groups.keys().cloned().collect::<Vec<_>>())
    };
    // Regaining the right to write starts a sweep of its own.
    let Some((revision, owners)) = pacer.step(begin).await else { return };
    for owner in owners {
        loop {
            match pacer.step(|state| reconcile::review(context, state, &owner, revision)).await {
                Some(Progress::Done) => break,
                Some(Progress::Paused) => {}
                None => return,
            }
        }
    }
}

struct Pacer<'a> {
    context: &'a Context,
    reach: Reach,
    /// When the work so far has been made up for.
    rested_at: Instant,
}

impl Pacer<'_> {
    /// Works, then rests in proportion. `None` if this replica may not write.
    async fn step<T>(&mut self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        let began = Instant::now();
        let (outcome, next) = {
            let mut state = self.context.state.lock();
            (state.may_write().then(|| work(&mut state))?, state.sweep)
        };
        // A quarter of a core for what often changes a cause, also while it waits behind this sweep. Else a tenth.
        let stretch = if next.max(Some(self.reach)) == Some(Reach::Structure) { 4 } else { 10 };
        self.rested_at = self.rested_at.max(began.checked_sub(SAVED_REST).unwrap_or(began)) + began.elapsed() * stretch;
        if self.rested_at > Instant::now() {
            sleep_until(self.rested_at).await;
        } else {
            yield_now().await;
        }
        Some(outcome)
    }
}

/// Lets go of what is no longer needed, and notices an upgrade of the control plane.
pub async fn keep_house(context: Arc<Context>) {
    loop {
        sleep(HOUSEKEEPING_PERIOD).await;
        let version = Failure::within(HOUSEKEEPING_PERIOD, server_version(&context.client)).await;
        let mut state = context.state.lock();
        if state.is_synced() {
            state.cluster.tidy(Timestamp::now());
        }
        if let Some(version) = version.ok().filter(|version| *version != state.cluster.version) {
            info!(kubernetes = %version, "the server's version has changed");
            state.cluster.version = version;
            state.reconsider(Reach::Structure);
        }
    }
}

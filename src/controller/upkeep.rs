//! Waits for the API server at the start, notices its upgrades, and lets go of what the model no longer needs.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::{sleep, sleep_until};
use tracing::warn;

use super::{context::Context, metrics::Operation};
use crate::{
    cluster::Version,
    sources::client::{Backoff, Failure, server_version},
};

const PERIOD: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(15);

pub async fn run(context: Arc<Context>) {
    let version = first_answer(&context).await;
    context.state.lock().set_version(version);
    context.server_is_back.notify_waiters();
    loop {
        sleep(PERIOD).await;
        let version = ask_version(&context).await;
        let mut state = context.state.lock();
        if state.is_synced() {
            state.cluster.tidy(Timestamp::now());
        }
        if let Ok(version) = version {
            state.set_version(version);
        }
    }
}

/// A controller that ended instead would sit out the kubelet's backoff, of up to five minutes.
async fn first_answer(context: &Context) -> Version {
    let (mut backoff, mut last_reason) = (Backoff::eager(), None);
    loop {
        let failure = match ask_version(context).await {
            Ok(version) => return version,
            Err(failure) => failure,
        };
        context.metrics.errors(Operation::Watch, failure.reason()).inc();
        if last_reason.replace(failure.reason()) != Some(failure.reason()) {
            warn!(reason = failure.message, "waiting for the API server at {}", context.link.route);
        }
        context.link.reconnect_after(&failure).await;
        sleep_until(backoff.begin(failure.retry_after)).await;
    }
}

async fn ask_version(context: &Context) -> Result<Version, Failure> {
    Failure::within(TIMEOUT, server_version(&context.link.client())).await
}

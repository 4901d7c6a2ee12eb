//! Leader election on a Lease.
//!
//! Every update is a compare-and-swap. No replica trusts another's clock: a Lease has expired once it has been seen
//! unchanged for its duration, and the leader stops writing before anyone can have seen that.
//!
//! With the default duration of 15 s, the leader renews every 2 s in a single request, waits 6 s for the answer, and may
//! write for 12 s from sending it. That outlasts whatever client-go's defaults do.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, api::PostParams};
use tokio::time::{Instant, sleep_until};
use tracing::{info, warn};

use super::{context::Context, metrics::Operation};
use crate::sources::client::Failure;

const NAME: &str = "podfit";

#[derive(Clone)]
pub struct Election {
    context: Arc<Context>,
    identity: String,
    duration: Duration,
    /// The Lease as this replica last wrote it, while nothing suggests that it has changed.
    held: Option<Lease>,
    /// The Lease as it last changed, and when that was seen.
    observed: Option<(LeaseSpec, Instant)>,
}

impl Election {
    pub fn new(context: &Arc<Context>) -> Self {
        // A restarted container keeps its host name, and is still a new candidate.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.to_owned());
        let identity = format!("{host}_{:016x}", RandomState::new().hash_one(NAME));
        let duration = context.options.lease_duration;
        Self { context: Arc::clone(context), identity, duration, held: None, observed: None }
    }

    pub async fn campaign(mut self) {
        let (mut is_failing, mut was_leader) = (false, false);
        loop {
            let began = Instant::now();
            let outcome = self.acquire_or_renew().await;
            let is_leader = self.context.state.lock().is_leader();
            let mut next = began + period(self.duration, is_leader);
            if let Err(failure) = &outcome {
                self.context.metrics.errors(Operation::Lease, failure.reason()).inc();
                if !is_failing {
                    warn!(reason = failure.message, "cannot get, create or update the Lease {NAME}");
                }
                self.context.link.reconnect_after(failure).await;
                next = next.max(Instant::now() + failure.retry_after);
            }
            if was_leader && !is_leader {
                warn!("no longer leading");
            }
            (is_failing, was_leader) = (outcome.is_err(), is_leader);
            sleep_until(next).await;
        }
    }

    /// Lets a standby take over without waiting for the Lease to expire.
    pub async fn resign(&mut self) {
        self.held = None;
        self.context.state.lock().stand_by();
        if let Err(failure) = self.release().await {
            warn!(reason = failure.message, "cannot release the Lease, which will expire instead");
        }
    }

    async fn acquire_or_renew(&mut self) -> Result<(), Failure> {
        // A replica that could not write leaves the Lease to one that can. It goes on looking, so that it need not
        // wait out a dead holder's time after a long list.
        let (is_synced, is_stalled, is_leader, has_server) = {
            let state = self.context.state.lock();
            (state.is_synced(), state.watches.stalled_for() >= self.duration, state.is_leader(), state.knows_version())
        };
        if is_stalled && is_leader {
            warn!("giving up the Lease, as the watches have failed for {:?}", self.duration);
            self.resign().await;
            return Ok(());
        }
        if !has_server {
            return Ok(());
        }
        let mut lease = match self.held.take() {
            Some(lease) => lease,
            None => self.read().await?,
        };
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        if !self.is_holder(spec) || is_stalled {
            self.context.state.lock().stand_by();
            if !self.is_vacant(spec) || !is_synced {
                return Ok(());
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.lease_duration_seconds = self.duration.as_secs().try_into().ok();
        spec.renew_time = now;
        let sent = Instant::now();
        match self.save(lease).await {
            Ok(saved) => {
                self.held = Some(saved);
                self.context.state.lock().lead_until(sent + right_to_write(self.duration));
                Ok(())
            }
            // The next attempt reads who has changed it.
            Err(Failure { code: Some(409), .. }) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    async fn release(&self) -> Result<(), Failure> {
        let mut lease = self.read().await?;
        let Some(spec) = lease.spec.as_mut().filter(|spec| self.is_holder(spec)) else { return Ok(()) };
        spec.holder_identity = None;
        self.save(lease).await?;
        info!("released the Lease");
        Ok(())
    }

    fn is_holder(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    fn is_vacant(&mut self, spec: &LeaseSpec) -> bool {
        self.observed.take_if(|(last, _)| last != spec);
        let (_, since) = self.observed.get_or_insert_with(|| (spec.clone(), Instant::now()));
        let promised = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok()).map(Duration::from_secs);
        spec.holder_identity.as_ref().is_none_or(String::is_empty)
            || since.elapsed() >= promised.unwrap_or(self.duration)
    }

    async fn read(&self) -> Result<Lease, Failure> {
        Ok(self.in_time(self.leases().get_opt(NAME)).await?.unwrap_or_default())
    }

    async fn save(&self, mut lease: Lease) -> Result<Lease, Failure> {
        let post = PostParams::default();
        if lease.metadata.resource_version.is_some() {
            return self.in_time(self.leases().replace(NAME, &post, &lease)).await;
        }
        lease.metadata.name = Some(NAME.to_owned());
        self.in_time(self.leases().create(&post, &lease)).await
    }

    fn leases(&self) -> Api<Lease> {
        Api::default_namespaced(self.context.link.client())
    }

    async fn in_time<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        Failure::within(request_timeout(self.duration), request).await
    }
}

fn period(lease: Duration, is_leader: bool) -> Duration {
    lease / 15 * if is_leader { 2 } else { 1 }
}

fn request_timeout(lease: Duration) -> Duration {
    lease * 2 / 5
}

/// From the sending of a renewal.
fn right_to_write(lease: Duration) -> Duration {
    lease * 4 / 5
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controller::options::Options;

    #[test]
    fn by_default_a_leader_outlasts_answers_of_five_seconds_and_stops_before_it_can_be_replaced() {
        let (lease, answer) = (Options::with(&[]).lease_duration, Duration::from_secs(5));
        let next_renewal_answered = period(lease, true).max(answer) + answer;
        assert!(answer < request_timeout(lease) && next_renewal_answered < right_to_write(lease));
        assert!(right_to_write(lease) < lease && lease + period(lease, false) * 2 < Duration::from_secs(20));
    }
}

//! Leader election on a Lease.
//!
//! Every update is a compare-and-swap. No replica trusts another's clock: a Lease has expired once it has been seen
//! unchanged for its duration, and the leader stops writing well before anyone can have seen that.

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
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::{Context, failure::Failure, metrics::Operation, state::Leadership};

const NAME: &str = "podfit";
const DURATION_SECONDS: u8 = 15;
/// How long a renewal entitles the leader to write, from when it was sent.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEWAL_PERIOD: Duration = Duration::from_secs(2);
const STANDBY_PERIOD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Election {
    context: Arc<Context>,
    leases: Api<Lease>,
    identity: String,
    /// The Lease as it last changed, and when that was seen.
    observed: Option<(LeaseSpec, Instant)>,
}

impl Election {
    pub fn new(context: &Arc<Context>) -> Self {
        // A restarted container keeps its host name, and is still a new candidate.
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.to_owned());
        Self {
            context: Arc::clone(context),
            leases: Api::default_namespaced(context.client.clone()),
            identity: format!("{host}_{:016x}", RandomState::new().hash_one(NAME)),
            observed: None,
        }
    }

    pub async fn campaign(mut self) {
        let mut is_failing = false;
        loop {
            let began = Instant::now();
            let outcome = self.try_to_hold().await;
            if let Err(failure) = &outcome {
                self.context.metrics.errors(Operation::Lease, failure.reason()).inc();
                if !is_failing {
                    warn!(reason = failure.message, "cannot get, create or update the Lease {NAME}");
                }
            }
            is_failing = outcome.is_err();
            self.conclude(outcome.ok(), began);
            sleep(if self.context.state.lock().is_leader() { RENEWAL_PERIOD } else { STANDBY_PERIOD }).await;
        }
    }

    /// `holds` is `None` if the attempt failed, which leaves the leadership to run out.
    fn conclude(&self, holds: Option<bool>, began: Instant) {
        let mut state = self.context.state.lock();
        if holds == Some(true) {
            state.lead_until(began + RENEW_DEADLINE);
        } else if matches!(state.leadership, Leadership::Until(_)) && (holds == Some(false) || !state.is_leader()) {
            warn!("no longer leading");
            state.leadership = Leadership::Standby;
        }
    }

    async fn try_to_hold(&mut self) -> Result<bool, Failure> {
        let mut lease = Failure::within(TIMEOUT, self.leases.get_opt(NAME)).await?.unwrap_or_default();
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));
        if !self.is_holder(spec) {
            // A replica that could not write yet leaves the Lease to one that can.
            if !self.is_vacant(spec) || !self.context.state.lock().is_synced() {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.lease_duration_seconds = Some(DURATION_SECONDS.into());
        spec.renew_time = now;
        match self.save(lease).await {
            Err(Failure { code: Some(409), .. }) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Lets a standby take over without waiting for the Lease to expire.
    pub async fn resign(self) {
        let Ok(Some(mut lease)) = Failure::within(TIMEOUT, self.leases.get_opt(NAME)).await else { return };
        let Some(spec) = lease.spec.as_mut().filter(|spec| self.is_holder(spec)) else { return };
        spec.holder_identity = None;
        match self.save(lease).await {
            Ok(_) => info!("released the Lease"),
            Err(failure) => warn!(reason = failure.message, "cannot release the Lease, which will expire instead"),
        }
    }

    fn is_holder(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    fn is_vacant(&mut self, spec: &LeaseSpec) -> bool {
        self.observed.take_if(|(last, _)| last != spec);
        let (_, since) = self.observed.get_or_insert_with(|| (spec.clone(), Instant::now()));
        let is_released = spec.holder_identity.as_ref().is_none_or(String::is_empty);
        is_released || since.elapsed() >= Duration::from_secs(DURATION_SECONDS.into())
    }

    async fn save(&self, mut lease: Lease) -> Result<Lease, Failure> {
        let post = PostParams::default();
        if lease.metadata.resource_version.is_some() {
            return Failure::within(TIMEOUT, self.leases.replace(NAME, &post, &lease)).await;
        }
        lease.metadata.name = Some(NAME.to_owned());
        Failure::within(TIMEOUT, self.leases.create(&post, &lease)).await
    }
}

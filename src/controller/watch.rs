//! Follows one source for good, through expiry, outages, withdrawn rights and APIs that come and go.
//!
//! kube-runtime's `watcher` is left out, as it holds each page of a list whole. On the scale benchmark's 150,000 pods
//! it took 65 s in its default pages of 500, and 29 s and 206 MiB in pages of 10,000, while keeping no pod at all.
//! Reading a page as it arrives, podfit takes about as long as the latter for every kind together, and holds
//! its whole model in less memory.

mod health;
mod intake;

use std::{pin::pin, sync::Arc, time::Duration};

use futures::TryStreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::debug;

use self::{health::Health, intake::Intake};
use super::{backoff::Backoff, context::Context, failure::Failure, watch_status::Source};
use crate::{
    cluster::Access,
    k8s::Kind,
    sources::client::{List, Listing},
};

/// The server gives up on a page after a minute, but a lost connection says nothing.
const PAGE_TIMEOUT: Duration = Duration::from_secs(75);
/// How late a slow server may be in ending a watch.
const GRACE: Duration = Duration::from_secs(10);
/// The server does not cache events, so each new watch on them has etcd go through its history.
const EVENT_WATCH_TIMEOUT: Duration = Duration::from_secs(290);
/// A watch that the server cannot serve still opens, and then complains. This long without that means it works.
const QUIET_START: Duration = Duration::from_secs(1);

struct Watch<'a> {
    context: &'a Context,
    source: Source,
    health: Health<'a>,
    intake: Intake<'a>,
    /// Apart from the backoff of failures, so that the list after an outage is not put off.
    relisting: Backoff,
}

pub async fn follow(context: Arc<Context>, source: Source) {
    let context = &*context;
    // How a pod is read depends on the server's version.
    let first_answer = context.server_is_back.notified();
    if !context.state.lock().knows_version() {
        first_answer.await;
    }
    let (health, intake) = (Health::new(context, source), Intake::new(context, source));
    let mut watch = Watch { context, source, health, intake, relisting: Backoff::patient() };
    loop {
        let version = watch.wait_until_served().await;
        watch.list_and_watch(version).await;
    }
}

impl Watch<'_> {
    /// One for each version of the API, best first.
    fn listings(&self) -> Vec<Listing> {
        self.source.listings(&self.context.link.client(), &self.context.options.autoscaler_status)
    }

    /// Returns the position of the listing that works.
    async fn wait_until_served(&mut self) -> usize {
        loop {
            match self.probe().await {
                Ok(version) => return version,
                Err(failure) => self.health.back_off(&failure).await,
            }
        }
    }

    async fn probe(&self) -> Result<usize, Failure> {
        let mut outcome = Err(Failure::timeout(Duration::ZERO));
        for (version, listing) in self.listings().into_iter().enumerate() {
            outcome = Failure::within(self.longest_silence().min(PAGE_TIMEOUT), self.try_out(listing))
                .await
                .map(|()| version);
            if !outcome.as_ref().is_err_and(|failure| failure.access == Access::NotServed) {
                break;
            }
        }
        outcome
    }

    async fn try_out(&self, Listing { api, fields }: Listing) -> kube::Result<()> {
        let one =
            api.list(&ListParams { field_selector: fields.clone(), limit: Some(1), ..ListParams::default() }).await?;
        if !self.health.is_forbidden() {
            return Ok(());
        }
        // A role may allow the list and not the watch. The kind would then come and go for ever.
        let params = WatchParams { field_selector: fields, ..WatchParams::default() };
        let mut events = pin!(api.watch(&params, &one.metadata.resource_version.unwrap_or_default()).await?);
        match timeout(QUIET_START, events.try_next()).await.unwrap_or(Ok(None))? {
            Some(WatchEvent::Error(status)) => Err(kube::Error::Api(status)),
            _ => Ok(()),
        }
    }

    /// Returns when only a new list can help.
    async fn list_and_watch(&mut self, version: usize) {
        let mut position = match self.list(&self.listings().swap_remove(version)).await {
            Ok(position) => position,
            Err(failure) => return self.health.back_off(&failure).await,
        };
        loop {
            let Err(failure) = self.watch(&self.listings().swap_remove(version), &mut position).await else { continue };
            if failure.code == Some(410) {
                debug!(resource = %self.source, "the watch has expired");
                self.intake.begin_list();
                return sleep_until(self.relisting.begin(Duration::ZERO)).await;
            }
            self.health.back_off(&failure).await;
            // Resuming spares the server a list of every pod after each dropped connection.
            if self.wait_until_served().await != version || !self.health.is_listed() {
                return;
            }
        }
    }

    /// Returns the resource version to watch from.
    async fn list(&mut self, listing: &Listing) -> Result<String, Failure> {
        self.intake.begin_list();
        let mut list = List::new(listing, self.context.link.connection.chunk_size);
        while let Some(raw) = Failure::within(PAGE_TIMEOUT, list.next()).await? {
            self.intake.put(&raw);
        }
        self.health.conclude(Access::Whole);
        Ok(list.resource_version())
    }

    /// Returns when the server ends the watch or the client is replaced, with `position` at the last event.
    async fn watch(&mut self, listing: &Listing, position: &mut String) -> Result<(), Failure> {
        let (began, longest_silence) = (Instant::now(), self.longest_silence());
        let seconds = Some(self.timeout().as_secs() as u32);
        let params = WatchParams { field_selector: listing.fields.clone(), timeout: seconds, ..WatchParams::default() };
        let opening = listing.api.watch(&params, position);
        let mut events = pin!(Failure::within(longest_silence.min(PAGE_TIMEOUT), opening).await?);
        let mut replaced = pin!(self.context.link.replaced());
        loop {
            let patience = if self.health.is_troubled() { QUIET_START } else { longest_silence };
            let next = tokio::select! {
                next = timeout(patience, events.try_next()) => next,
                () = &mut replaced => break,
            };
            match next {
                Ok(event) => match event? {
                    Some(event) => *position = self.intake.take(event)?,
                    None => break,
                },
                Err(_) if self.health.is_troubled() => {}
                Err(_) => return Err(Failure::timeout(longest_silence)),
            }
            self.health.recover();
        }
        if began.elapsed() >= QUIET_START {
            self.relisting.reset();
        }
        // A proxy that ends every watch at once must not cause a busy loop.
        sleep_until(began + QUIET_START).await;
        Ok(())
    }

    /// A watch that the server ends in time shows that its connection lives, though nothing has changed.
    fn timeout(&self) -> Duration {
        if self.source == Source::Model(Kind::Event) { EVENT_WATCH_TIMEOUT } else { self.context.options.watch_timeout }
    }

    fn longest_silence(&self) -> Duration {
        self.timeout() + GRACE
    }
}

//! Follows one source for good, through expiry, outages, withdrawn rights and APIs that come and go.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::TryStreamExt;
use kube::{
    Resource,
    api::{ListParams, WatchEvent, WatchParams},
};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::{debug, info, warn};

use super::{
    Context,
    backoff::Backoff,
    failure::{Failure, Reason},
    metrics::Operation,
    stored::{Stored, version_of},
    watch_status::{Listed, Source},
};
use crate::{
    cluster::Access,
    sources::client::{List, Listing, Raw},
};

/// The server gives up on a page after a minute, but a lost connection says nothing.
const PAGE_TIMEOUT: Duration = Duration::from_secs(75);
/// The server ends a watch after 290 seconds, so a longer silence means a lost connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// A watch that the server cannot serve still opens, and then complains. This long without that means it works.
const QUIET_START: Duration = Duration::from_secs(1);
/// A server that has just started refuses what it is about to allow, so one failure settles nothing.
const FAILURES_TO_BELIEVE: u32 = 3;

struct Watch {
    context: Arc<Context>,
    source: Source,
    /// One for each version of the API, best first.
    listings: Vec<Listing>,
    backoff: Backoff,
    /// What the model has been told.
    access: Option<Access>,
    /// What the last failures point to, and how many in a row did.
    trouble: Option<(Access, u32)>,
    has_met_undecodable: bool,
}

pub async fn follow(context: Arc<Context>, source: Source) {
    let listings = source.listings(&context.client, &context.options.autoscaler_status);
    let mut watch = Watch {
        context,
        source,
        listings,
        backoff: Backoff::RETRY,
        access: None,
        trouble: None,
        has_met_undecodable: false,
    };
    loop {
        let version = watch.wait_until_served().await;
        watch.list_and_watch(version).await;
    }
}

impl Watch {
    /// Returns the position of the listing that works.
    async fn wait_until_served(&mut self) -> usize {
        loop {
            match self.probe().await {
                Ok(version) => return version,
                Err(failure) => self.back_off(&failure).await,
            }
        }
    }

    async fn probe(&self) -> Result<usize, Failure> {
        let mut outcome = Err(Failure::timeout());
        for (version, Listing { api, fields }) in self.listings.iter().enumerate() {
            let one = ListParams { field_selector: fields.clone(), limit: Some(1), ..ListParams::default() };
            outcome = Failure::within(PAGE_TIMEOUT, api.list(&one)).await.map(|_| version);
            if !outcome.as_ref().is_err_and(|failure| failure.access == Access::NotServed) {
                break;
            }
        }
        outcome
    }

    /// Returns when only a new list can help.
    async fn list_and_watch(&mut self, version: usize) {
        let listing = self.listings[version].clone();
        let mut position = match self.list(&listing).await {
            Ok(position) => position,
            Err(failure) => return self.back_off(&failure).await,
        };
        loop {
            let Err(failure) = self.watch(&listing, &mut position).await else { continue };
            if failure.code == Some(410) {
                debug!(resource = %self.source, "the watch has expired");
                self.begin_list();
                return sleep_until(self.backoff.begin(Instant::now())).await;
            }
            self.back_off(&failure).await;
            // Resuming spares the server a list of every pod after each dropped connection.
            if self.wait_until_served().await != version || self.access != Some(Access::Whole) {
                return;
            }
        }
    }

    /// Returns the resource version to watch from.
    async fn list(&mut self, listing: &Listing) -> Result<String, Failure> {
        self.begin_list();
        let mut list = List::new(listing, 10_000);
        while let Some(raw) = Failure::within(PAGE_TIMEOUT, list.next()).await? {
            self.put(&raw);
        }
        let mut state = self.context.state.lock();
        let listed = state.watches.of(self.source).listed.take().unwrap_or_default();
        state.conclude_list(self.source, &listed, Access::Whole);
        self.access = Some(Access::Whole);
        Ok(list.resource_version())
    }

    /// Returns when the server ends the watch, with `position` at its last event.
    async fn watch(&mut self, listing: &Listing, position: &mut String) -> Result<(), Failure> {
        let began = Instant::now();
        let params = WatchParams { field_selector: listing.fields.clone(), ..WatchParams::default() };
        let mut events = pin!(Failure::within(PAGE_TIMEOUT, listing.api.watch(&params, position)).await?);
        loop {
            let patience = if self.trouble.is_some() { QUIET_START } else { LONGEST_SILENCE };
            match timeout(patience, events.try_next()).await {
                Ok(event) => match event? {
                    Some(event) => *position = self.take(event)?,
                    None => break,
                },
                Err(_) if self.trouble.is_none() => break,
                Err(_) => {}
            }
            self.recover();
        }
        // A proxy that ends every watch at once must not cause a busy loop.
        sleep_until(began + QUIET_START).await;
        Ok(())
    }

    /// Returns the event's resource version.
    fn take(&mut self, event: WatchEvent<Raw>) -> kube::Result<String> {
        let (raw, is_deleted) = match event {
            WatchEvent::Added(raw) | WatchEvent::Modified(raw) => (raw, false),
            WatchEvent::Deleted(raw) => (raw, true),
            WatchEvent::Bookmark(bookmark) => return Ok(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
        };
        match self.source {
            Source::Diagnoses if self.is_old_news(&raw) => {}
            source if is_deleted => self.context.state.lock().remove(source, &raw.key()),
            _ => self.put(&raw),
        }
        Ok(raw.meta().resource_version.clone().unwrap_or_default())
    }

    fn begin_list(&self) {
        let mut state = self.context.state.lock();
        state.update_watch(self.source, |watch_status| watch_status.listed = Some(Listed::default()));
        if self.source == Source::Diagnoses {
            // Versions start over when etcd is restored.
            state.watched_version = 0;
        }
    }

    /// Whether the answer to one of podfit's own writes has overtaken the watch.
    fn is_old_news(&self, diagnosis: &Raw) -> bool {
        let (mut state, version) = (self.context.state.lock(), version_of(diagnosis.meta()));
        state.watched_version = version;
        state.stored_version(&diagnosis.key()).is_some_and(|known| version <= known)
    }

    fn put(&mut self, raw: &Raw) {
        let mut state = self.context.state.lock();
        let key = match self.source {
            Source::Diagnoses => {
                state.set_stored(&raw.key(), Some(Stored::read(raw)));
                raw.key()
            }
            Source::Model(kind) => match raw.decode(kind) {
                Ok(object) => {
                    let key = object.meta().key();
                    state.apply(object);
                    key
                }
                Err(error) => {
                    self.context.metrics.errors(Operation::Decode, Reason::Invalid).inc();
                    if std::mem::replace(&mut self.has_met_undecodable, true) {
                        debug!(resource = %self.source, object = %raw.key(), %error, "skipping an unreadable object");
                    } else {
                        warn!(resource = %self.source, object = %raw.key(), %error, "skipping an unreadable object");
                    }
                    return state.remove(self.source, &raw.key());
                }
            },
        };
        if let Some(listed) = &mut state.watches.of(self.source).listed {
            listed.insert(&key);
        }
    }

    fn recover(&mut self) {
        let Some((trouble, _)) = self.trouble.take() else { return };
        info!(resource = %self.source, "watching");
        self.backoff.reset();
        self.context.state.lock().update_watch(self.source, |watch_status| watch_status.failing_since = None);
        if trouble == Access::Failing {
            self.context.server_is_back.notify_waiters();
        }
    }

    async fn back_off(&mut self, failure: &Failure) {
        self.note(failure);
        let retry = sleep_until(self.backoff.begin(Instant::now()));
        tokio::select! {
            () = retry => {}
            () = self.context.server_is_back.notified(), if failure.access == Access::Failing => {}
        }
    }

    fn note(&mut self, failure: &Failure) {
        let (source, access) = (self.source, &failure.access);
        let earlier = self.trouble.take().filter(|(last, _)| last == access).map_or(0, |(_, count)| count);
        self.trouble = Some((access.clone(), earlier.saturating_add(1)));
        let is_absent_option = *access == Access::NotServed && !source.is_required();
        if !is_absent_option {
            self.context.metrics.errors(Operation::Watch, failure.reason()).inc();
            // An outage hits every watch, and the required ones are enough to tell of it.
            if earlier == 0 && (source.is_required() || *access != Access::Failing) {
                warn!(reason = failure.message, "{}", complaint(source, access));
            }
        }

        let is_believed = earlier + 1 >= FAILURES_TO_BELIEVE || (self.access.is_none() && *access != Access::Failing);
        // Through an outage, an old view is better than none.
        let keeps_old_view = *access == Access::Failing && self.access.is_some();
        let mut state = self.context.state.lock();
        if is_believed && !keeps_old_view && !source.is_required() {
            state.conclude_list(source, &Listed::default(), access.clone());
            self.access = Some(access.clone());
        }
        // What is known to be absent or forbidden is not held, and so cannot be stale.
        let is_stale = !matches!(self.access, Some(Access::NotServed | Access::Forbidden));
        state.update_watch(source, |watch_status| {
            watch_status.failing_since = is_stale.then(|| watch_status.failing_since.unwrap_or_else(Instant::now))
        });
    }
}

fn complaint(source: Source, access: &Access) -> String {
    let cost = if source.is_required() { "Nothing is written" } else { "Answers that depend on them are Undetermined" };
    match access {
        Access::NotServed if source == Source::Diagnoses => {
            format!("{source} is not installed. Install the chart, or run: podfit crd | kubectl apply -f -")
        }
        Access::Forbidden => format!("may not read {source}. {cost} until podfit's role allows list and watch"),
        _ => format!("cannot read {source}. {cost} until the API server answers"),
    }
}

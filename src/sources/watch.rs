//! Follows one kind with kube-runtime's `watcher`, for the controller and for `status --wait`.

mod transport;

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Client,
    runtime::watcher::{Config, Event, InitialListStrategy, watcher},
};
use tokio::time::sleep_until;
use tracing::debug;

use self::transport::Transport;
use super::client::{Backoff, Failure, Link, Listing, Raw};

/// The server does not cache events, so each new watch on them has etcd go through its history.
pub const EVENT_WATCH_TIMEOUT: Duration = Duration::from_secs(290);
/// `watcher` holds a page several times over, which calls for small ones. But etcd's cost is mostly per page.
const PAGE_SIZE: u32 = 1000;

/// Takes what a watch delivers, and decides what its failures mean.
pub trait Observer {
    fn take(&mut self, event: Event<Raw>);
    /// Whether it still holds what was listed.
    fn is_listed(&self) -> bool;
    /// Whether it wants to hear that the watch works, though nothing changes.
    fn is_troubled(&self) -> bool;
    /// The watch works.
    fn recover(&mut self);
    /// Whether the failure rules out this version of the kind.
    fn gives_up(&self, failure: &Failure) -> bool;
    /// Ends when it is time to try again.
    fn back_off(&mut self, failure: &Failure) -> impl Future<Output = ()> + Send;
}

pub struct Watch<O> {
    pub observer: O,
    transport: Arc<Transport>,
    config: Config,
    /// Apart from the backoff of failures, so that the list after an outage is not put off.
    relisting: Backoff,
}

/// Why a `watcher` is dropped.
enum End {
    GivenUp(Failure),
    CannotStream,
    /// The kind is back in reach, and the observer has let go of what was listed.
    NeedsList,
}

impl<O: Observer> Watch<O> {
    /// The server is asked to end each watch after `timeout`. That shows that its connection lives.
    pub fn new(link: &Arc<Link>, timeout: Duration, lists: InitialListStrategy, observer: O) -> Self {
        let page_size = Some(link.connection.chunk_size.unwrap_or(PAGE_SIZE)).filter(|size| *size > 0);
        let config = Config { page_size, initial_list_strategy: lists, ..Config::default() };
        Self {
            observer,
            transport: Transport::new(Arc::clone(link), timeout),
            config: config.timeout(timeout.as_secs() as u32),
            relisting: Backoff::eager(),
        }
    }

    /// The client for this watch's listings.
    pub fn client(&self) -> Client {
        self.transport.client()
    }

    /// Follows the first listing that the observer does not give up. If it gives up all, returns why.
    pub async fn run(&mut self, listings: &[Listing]) -> Vec<Failure> {
        let mut failures = Vec::new();
        let mut lists = self.config.initial_list_strategy.clone();
        while let Some(listing) = listings.get(failures.len()) {
            let end = self.run_watcher(listing, lists).await;
            lists = self.config.initial_list_strategy.clone();
            match end {
                End::CannotStream => {
                    debug!(resource = listing.api.resource_url(), "the server streams no list, so it is read in pages");
                    lists = InitialListStrategy::ListWatch;
                }
                End::GivenUp(failure) => failures.push(failure),
                End::NeedsList => failures.clear(),
            }
        }
        failures
    }

    async fn run_watcher(&mut self, listing: &Listing, lists: InitialListStrategy) -> End {
        let streams = lists == InitialListStrategy::StreamingList;
        let config =
            Config { field_selector: listing.fields.clone(), initial_list_strategy: lists, ..self.config.clone() };
        let mut events = pin!(watcher(listing.api.clone(), config));
        let (mut has_listed, mut is_listing) = (false, false);
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => Some(event.map_err(Failure::from)),
                () = self.transport.watch_stays_open(), if self.observer.is_troubled() => None,
            };
            match event {
                // The last one ended without the bookmark that says that it is whole.
                Some(Ok(Event::Init)) if streams && is_listing => return End::CannotStream,
                Some(Ok(event @ (Event::Init | Event::InitApply(_)))) => {
                    is_listing = true;
                    self.observer.take(event);
                }
                Some(Ok(Event::InitDone)) => {
                    (has_listed, is_listing) = (true, false);
                    self.observer.take(Event::InitDone);
                    // After pages, it remains to be seen whether a watch is allowed too.
                    if streams {
                        self.observer.recover();
                    }
                }
                Some(Err(failure)) if self.observer.gives_up(&failure) => return End::GivenUp(failure),
                // The version does not tell: it also takes a feature gate, and a recent etcd.
                Some(Err(Failure { code: Some(400 | 422 | 500), .. })) if streams && !has_listed => {
                    return End::CannotStream;
                }
                Some(Err(Failure { code: Some(410), .. })) => {
                    debug!(resource = listing.api.resource_url(), "the watch has expired");
                    self.observer.take(Event::Init);
                    sleep_until(self.relisting.begin(Duration::ZERO)).await;
                }
                Some(Err(failure)) => self.observer.back_off(&failure).await,
                _ if !self.observer.is_listed() => return End::NeedsList,
                Some(Ok(change)) => {
                    self.observer.recover();
                    self.observer.take(change);
                }
                None => self.observer.recover(),
            }
        }
    }
}

//! Follows one source for good with kube-runtime's `watcher`, through outages, withdrawn rights and APIs that come
//! and go.

mod health;
mod intake;
mod transport;

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::runtime::watcher::{Config, Event, InitialListStrategy, watcher};
use tokio::time::sleep_until;
use tracing::debug;

use self::{health::Health, intake::Intake, transport::Transport};
use super::{backoff::Backoff, context::Context, failure::Failure, watch_status::Source};
use crate::{cluster::Access, k8s::Kind, sources::client::Listing};

/// The server does not cache events, so each new watch on them has etcd go through its history.
const EVENT_WATCH_TIMEOUT: Duration = Duration::from_secs(290);
/// `watcher` holds a page several times over, which calls for small ones. But etcd's cost is mostly per page.
const PAGE_SIZE: u32 = 2000;

struct Watch<'a> {
    source: Source,
    transport: Arc<Transport>,
    health: Health<'a>,
    intake: Intake<'a>,
    /// Apart from the backoff of failures, so that the list after an outage is not put off.
    relisting: Backoff,
}

/// Why a `watcher` is given up.
enum End {
    NotServed(Failure),
    CannotStream,
    /// The source is back in reach, and the model has let go of what was listed.
    NeedsList,
}

pub async fn follow(context: Arc<Context>, source: Source) {
    // How a pod is read depends on the server's version.
    let first_answer = context.server_is_back.notified();
    if !context.state.lock().knows_version() {
        first_answer.await;
    }
    let options = &context.options;
    // A watch that the server ends in time shows that its connection lives, though nothing has changed.
    let timeout = if source == Source::Model(Kind::Event) { EVENT_WATCH_TIMEOUT } else { options.watch_timeout };
    let page_size = Some(context.link.connection.chunk_size.unwrap_or(PAGE_SIZE)).filter(|size| *size > 0);
    let paged = Config { page_size, ..Config::default() }.timeout(timeout.as_secs() as u32);
    let best = if options.no_streaming_lists { paged } else { paged.streaming_lists() };

    let transport = Transport::new(Arc::clone(&context), timeout);
    let versions = source.listings(&transport.client(), &options.autoscaler_status);
    let (health, intake) = (Health::new(&context, source), Intake::new(&context, source));
    let mut watch = Watch { source, transport, health, intake, relisting: Backoff::eager() };
    loop {
        if let End::NotServed(failure) = watch.run_first_served(&versions, &best).await {
            watch.health.back_off(&failure).await;
        }
    }
}

impl Watch<'_> {
    async fn run_first_served(&mut self, versions: &[Listing], config: &Config) -> End {
        let paged = Config { initial_list_strategy: InitialListStrategy::ListWatch, ..config.clone() };
        let mut end = End::NeedsList;
        for listing in versions {
            end = self.run(listing, config).await;
            if matches!(end, End::CannotStream) {
                debug!(resource = %self.source, "the server streams no list, so it is read in pages");
                end = self.run(listing, &paged).await;
            }
            if !matches!(end, End::NotServed(_)) {
                break;
            }
        }
        end
    }

    async fn run(&mut self, listing: &Listing, config: &Config) -> End {
        let streams = config.initial_list_strategy == InitialListStrategy::StreamingList;
        let config = Config { field_selector: listing.fields.clone(), ..config.clone() };
        let mut events = pin!(watcher(listing.api.clone(), config));
        let (mut has_listed, mut is_listing) = (false, false);
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => Some(event.map_err(Failure::from)),
                () = self.transport.watch_stays_open(), if self.health.is_troubled() => None,
            };
            match event {
                // The last one ended without the bookmark that says that it is whole.
                Some(Ok(Event::Init)) if streams && is_listing => return End::CannotStream,
                Some(Ok(Event::Init)) => {
                    is_listing = true;
                    self.intake.begin_list();
                }
                Some(Ok(Event::InitApply(object))) => self.intake.put_listed(&object),
                Some(Ok(Event::InitDone)) => {
                    (has_listed, is_listing) = (true, false);
                    self.health.conclude(Access::Whole);
                    // After pages, it remains to be seen whether a watch is allowed too.
                    if streams {
                        self.health.recover();
                    }
                }
                Some(Err(failure)) if failure.access == Access::NotServed => return End::NotServed(failure),
                // The version does not tell: it also takes a feature gate, and a recent etcd.
                Some(Err(Failure { code: Some(400 | 422 | 500), .. })) if streams && !has_listed => {
                    return End::CannotStream;
                }
                Some(Err(Failure { code: Some(410), .. })) => {
                    debug!(resource = %self.source, "the watch has expired");
                    self.intake.begin_list();
                    sleep_until(self.relisting.begin(Duration::ZERO)).await;
                }
                Some(Err(failure)) => self.health.back_off(&failure).await,
                _ if !self.health.is_listed() => return End::NeedsList,
                Some(Ok(Event::Apply(object))) => {
                    self.health.recover();
                    self.intake.update(&object);
                }
                Some(Ok(Event::Delete(object))) => {
                    self.health.recover();
                    self.intake.delete(&object);
                }
                None => self.health.recover(),
            }
        }
    }
}

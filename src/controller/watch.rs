//! Follows one source for good, through outages, withdrawn rights and APIs that come and go.

mod health;
mod intake;

use std::sync::Arc;

use kube::runtime::watcher::{Event, InitialListStrategy};

use self::{health::Health, intake::Intake};
use super::{context::Context, watch_status::Source};
use crate::{
    cluster::Access,
    k8s::Kind,
    sources::{
        client::{Failure, Raw},
        watch::{EVENT_WATCH_TIMEOUT, Observer, Watch},
    },
};

struct Follower<'a> {
    health: Health<'a>,
    intake: Intake<'a>,
}

pub async fn follow(context: Arc<Context>, source: Source) {
    // How a pod is read depends on the server's version.
    let first_answer = context.server_is_back.notified();
    if !context.state.lock().knows_version() {
        first_answer.await;
    }
    let options = &context.options;
    let timeout = if source == Source::Model(Kind::Event) { EVENT_WATCH_TIMEOUT } else { options.watch_timeout };
    let lists =
        if options.no_streaming_lists { InitialListStrategy::ListWatch } else { InitialListStrategy::StreamingList };
    let follower = Follower { health: Health::new(&context, source), intake: Intake::new(&context, source) };
    let mut watch = Watch::new(&context.link, timeout, lists, follower);
    let versions = source.listings(&watch.client(), &options.autoscaler_status);
    while let Some(not_served) = watch.run(&versions).await.pop() {
        watch.observer.health.back_off(&not_served).await;
    }
}

impl Observer for Follower<'_> {
    fn take(&mut self, event: Event<Raw>) {
        match event {
            Event::Init => self.intake.begin_list(),
            Event::InitApply(object) => self.intake.put_listed(&object),
            Event::InitDone => self.health.conclude(Access::Whole),
            Event::Apply(object) => self.intake.update(&object),
            Event::Delete(object) => self.intake.delete(&object),
        }
    }

    fn is_listed(&self) -> bool {
        self.health.is_listed()
    }

    fn is_troubled(&self) -> bool {
        self.health.is_troubled()
    }

    fn recover(&mut self) {
        self.health.recover();
    }

    fn gives_up(&self, failure: &Failure) -> bool {
        failure.access == Access::NotServed
    }

    async fn back_off(&mut self, failure: &Failure) {
        self.health.back_off(failure).await;
    }
}

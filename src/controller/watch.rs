//! Follows one source for good, through outages, withdrawn rights and APIs that come and go.

mod follower;
mod intake;

use std::sync::Arc;

use kube::runtime::watcher::InitialListStrategy;

use self::follower::Follower;
use super::{context::Context, watch_status::Source};
use crate::{
    k8s::Kind,
    sources::watch::{EVENT_WATCH_TIMEOUT, Observer, Watch},
};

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
    let mut watch = Watch::new(&context.link, timeout, lists, Follower::new(&context, source));
    let versions = source.listings(&watch.client(), &options.autoscaler_status);
    while let Some(not_served) = watch.run(&versions).await.pop() {
        watch.observer.back_off(&not_served).await;
    }
}

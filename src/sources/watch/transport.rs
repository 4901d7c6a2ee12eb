//! Carries a `watcher`'s requests over the link, and adds what `watcher` lacks: it sets no time limit on a list, does
//! not tell of a silent or a reopened watch, and cannot change its client without listing again.

use std::{future::pending, sync::Arc, time::Duration};

use axum::body::{Bytes, HttpBody};
use futures::{StreamExt, stream};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, StreamBody};
use kube::{Client, client::Body};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};
use tower::{BoxError, service_fn};

use crate::sources::client::{Link, NoAnswer};

/// The server gives up on a page after a minute, but a lost connection says nothing.
const PAGE_TIMEOUT: Duration = Duration::from_secs(75);
/// How late a slow server may be in ending a watch. After 5 s, `watcher` would open another without a word.
const GRACE: Duration = Duration::from_millis(4500);
/// A watch that the server cannot serve still opens, and then complains. This long without that means it works.
const QUIET_START: Duration = Duration::from_secs(1);

pub struct Transport {
    link: Arc<Link>,
    watch_timeout: Duration,
    next_watch_at: Mutex<Instant>,
    watch_has_opened: Notify,
}

#[derive(Clone, Copy, PartialEq)]
enum Asked {
    Page,
    StreamingList,
    Watch,
}

impl Transport {
    pub fn new(link: Arc<Link>, watch_timeout: Duration) -> Arc<Self> {
        Arc::new(Self { link, watch_timeout, next_watch_at: Instant::now().into(), watch_has_opened: Notify::new() })
    }

    pub fn client(self: &Arc<Self>) -> Client {
        let transport = Arc::clone(self);
        Client::new(service_fn(move |request| Arc::clone(&transport).send(request)), "")
    }

    pub async fn watch_stays_open(&self) {
        self.watch_has_opened.notified().await;
        sleep(QUIET_START).await;
    }

    async fn send(
        self: Arc<Self>,
        mut request: Request<Body>,
    ) -> Result<Response<impl HttpBody<Data = Bytes, Error = BoxError>>, BoxError> {
        let asked = Asked::of(request.uri());
        let limit = if asked == Asked::Page { PAGE_TIMEOUT } else { self.watch_timeout + GRACE };
        if asked == Asked::StreamingList {
            *request.uri_mut() = as_client_go_asks(request.uri(), self.watch_timeout).parse()?;
        } else if asked == Asked::Watch {
            // A proxy that ends every watch at once must not cause a busy loop.
            let start = *self.next_watch_at.lock();
            sleep_until(start).await;
            *self.next_watch_at.lock() = Instant::now() + QUIET_START;
        }
        let answer = timeout(limit.min(PAGE_TIMEOUT), self.link.client().send(request)).await;
        let response = answer.map_err(|_| NoAnswer(limit.min(PAGE_TIMEOUT)))??;
        if asked == Asked::Watch && response.status().is_success() {
            self.watch_has_opened.notify_waiters();
        }

        let (head, body) = response.into_parts();
        let frames = stream::try_unfold(body, move |mut body| async move {
            match timeout(limit, body.frame()).await {
                Ok(frame) => Ok(frame.transpose()?.map(|frame| (frame, body))),
                // The server was not asked to end this one so soon, so its silence is no fault.
                Err(_) if asked == Asked::StreamingList => Ok(None),
                Err(_) => Err(BoxError::from(NoAnswer(limit))),
            }
        });
        // `watcher` then resumes where it was, on a new connection.
        let link_is_replaced =
            async move { if asked == Asked::Page { pending().await } else { self.link.replaced().await } };
        Ok(Response::from_parts(head, StreamBody::new(frames.take_until(link_is_replaced))))
    }
}

impl Asked {
    fn of(uri: &Uri) -> Self {
        let has = |parameter| uri.query().unwrap_or_default().split('&').any(|given| given == parameter);
        match (has("watch=true"), has("sendInitialEvents=true")) {
            (false, _) => Self::Page,
            (true, true) => Self::StreamingList,
            (true, false) => Self::Watch,
        }
    }
}

/// `watcher` would give a streaming list no longer than a watch, which is too short for a large cluster's pods. It
/// would also take one of any age, so that an API server that lags could turn the model back.
fn as_client_go_asks(uri: &Uri, watch_timeout: Duration) -> String {
    let short = format!("&timeoutSeconds={}&", watch_timeout.as_secs());
    uri.to_string().replace(&short, "&timeoutSeconds=290&").replace("&resourceVersion=0", "")
}

#[cfg(test)]
mod tests {
    use kube::api::WatchParams;

    use super::*;

    #[test]
    fn a_streaming_list_gets_its_time_and_the_newest_state() {
        let params = WatchParams::streaming_lists().timeout(25).fields("status.phase!=Succeeded");
        let request = kube::core::Request::new("/api/v1/pods").watch(&params, "0").unwrap();
        let asked = as_client_go_asks(request.uri(), Duration::from_secs(25));
        assert!(Asked::of(&asked.parse().unwrap()) == Asked::StreamingList, "{asked}");
        assert!(asked.contains("timeoutSeconds=290") && !asked.contains("resourceVersion="), "{asked}");
    }
}

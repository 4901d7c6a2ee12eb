//! Sends the outbox's writes, at `--write-qps`.
//!
//! Each is safe to repeat and to lose the answer of: a creation has a fixed name, an update names the version that it
//! replaces, and a deletion the object that it means.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use futures::{Stream, StreamExt, future::OptionFuture, stream::FuturesUnordered};
use kube::{
    Resource,
    api::{DeleteParams, PostParams, Preconditions},
    core::Request,
    runtime::scheduler::{ScheduleRequest, scheduler},
};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, debug, info_span, warn};

use super::{
    context::Context,
    metrics::Operation,
    outbox::{Content, Write},
    output::{Output, Target, Verb},
};
use crate::sources::client::{Failure, Raw, Reason};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A failure is worth a warning if none like it has happened for this long.
const FORGOTTEN_AFTER: Duration = Duration::from_mins(10);

/// Spaces writes evenly. A token bucket's burst would exceed the rate just when the cluster is in trouble.
pub async fn run(context: Arc<Context>) {
    let spacing = Duration::from_secs(1) / context.options.write_qps.get();
    let has_work = Arc::clone(&context.state.lock().outbox.has_work);
    let mut in_flight = FuturesUnordered::new();
    let mut last_failures = HashMap::default();
    let mut next_turn = Instant::now();
    loop {
        let next = if next_turn <= Instant::now() { context.state.lock().next_write() } else { Err(Some(next_turn)) };
        let wake_at = match next {
            Ok(write) => {
                let verb: &str = write.verb.into();
                let span = info_span!("write", object = write.target.output.label(), verb, name = %write.target.key);
                in_flight.push(send(&context, write).instrument(span));
                next_turn = Instant::now() + spacing;
                Some(next_turn)
            }
            Err(wake_at) => wake_at,
        };
        tokio::select! {
            Some((write, outcome)) = in_flight.next() => {
                if let Err(failure) = outcome {
                    next_turn = next_turn.max(Instant::now() + pause_after(&failure));
                    report(&write, &failure, &mut last_failures);
                }
            }
            Some(()) = OptionFuture::from(wake_at.map(sleep_until)) => {}
            () = has_work.notified() => {}
        }
    }
}

/// Brings back the updates that the outbox has put off.
pub async fn resume(context: Arc<Context>, postponed: impl Stream<Item = ScheduleRequest<Target>>) {
    scheduler(postponed).for_each(async |target| context.state.lock().outbox.review(&target)).await;
}

async fn send(context: &Context, write: Write) -> (Write, Result<(), Failure>) {
    let limit = context.link.connection.request_timeout().unwrap_or(TIMEOUT);
    let answer = Failure::within(limit, async { context.link.client().request::<Raw>(request(&write)?).await }).await;
    let outcome = match (answer, write.verb, write.target.output) {
        (Ok(answer), ..) => {
            debug!("written");
            context.metrics.writes(write.target.output, write.verb).inc();
            Ok(Some(answer))
        }
        // Someone else has got there first, or an earlier attempt whose answer was lost.
        (Err(Failure { code: Some(404), .. }), Verb::Update | Verb::Delete, _)
        | (Err(Failure { already_exists: true, .. }), _, Output::Event) => Ok(None),
        (Err(failure), ..) => {
            debug!(reason = failure.message, "not written");
            context.metrics.errors(Operation::Write, failure.reason()).inc();
            Err(failure)
        }
    };
    let stored = outcome.as_ref().map(|answer| answer.as_ref().map(Raw::json));
    context.state.lock().outbox.finish(&write, stored);
    (write, outcome.map(drop))
}

/// The server counts a client's requests together, whatever their namespace.
fn pause_after(failure: &Failure) -> Duration {
    if failure.reason() == Reason::Throttled { failure.retry_after } else { Duration::ZERO }
}

fn report(write: &Write, failure: &Failure, last_failures: &mut HashMap<(Output, Reason), Instant>) {
    let Target { output, key } = &write.target;
    let last = last_failures.insert((*output, failure.reason()), Instant::now());
    if last.is_none_or(|time| time.elapsed() > FORGOTTEN_AFTER) && failure.reason() != Reason::Conflict {
        let kind = output.resource().kind;
        let verb: &str = write.verb.into();
        warn!(name = %key, reason = failure.message, "cannot {verb} the {kind}, and will keep trying");
    }
}

fn request(Write { target: Target { output, key }, verb, content }: &Write) -> kube::Result<http::Request<Vec<u8>>> {
    let collection = Request::new(Raw::url_path(&output.resource(), Some(&key.namespace)));
    let post = PostParams { field_manager: Some("podfit".to_owned()), ..PostParams::default() };
    let request = match content {
        Content::Diagnosis { json, .. } if *verb == Verb::Update => {
            collection.replace(&key.name, &post, json.clone().into())
        }
        Content::Diagnosis { json, .. } | Content::Event { json, .. } => collection.create(&post, json.clone().into()),
        Content::Deletion { uid } => {
            let preconditions = Preconditions { uid: Some(uid.to_string()), resource_version: None };
            collection.delete(&key.name, &DeleteParams::default().preconditions(preconditions))
        }
    };
    request.map_err(kube::Error::BuildRequest)
}

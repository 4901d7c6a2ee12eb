//! The controller: it keeps a diagnosis on every pod that waits and every workload that lacks pods, and a risk on every
//! workload that would not come back.
//!
//! ```text
//! watchers ─▶ state ─▶ reconciler, sweeps ─▶ worker ─▶ outbox ─▶ writer
//!    └───────────────── what is stored ──────────────────▲
//! ```
//!
//! kube-runtime's `watcher`s feed one model, and its `Controller` reconciles the unscheduled pods. The worker, on a
//! thread of its own, analyses a copy of the model and says what each diagnosis should be. The outbox compares that with
//! what is stored, and the writer makes up the difference. Audits have a thread of their own too, and use the same outbox.
//! All else shares the main thread, where nothing takes long.
//! Every replica watches, and only a synced leader analyses or writes.

mod audits;
mod context;
mod draft;
mod event;
mod lease;
mod logging;
mod metrics;
mod options;
mod outbox;
mod output;
mod pace;
mod reconciler;
mod risks;
mod scrape;
mod server;
mod state;
mod stored;
mod sweeps;
mod thread;
mod unscheduled;
mod upkeep;
mod view;
mod watch;
mod watch_status;
mod worker;
mod writer;

use std::{io, sync::Arc};

use futures::channel::mpsc::unbounded;
use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::Notify, task::JoinSet};
use tracing::info;

pub use self::options::Options;
use self::{
    context::Context, lease::Election, metrics::Metrics, outbox::Outbox, state::State, thread::Thread,
    unscheduled::Unscheduled, watch_status::Source,
};
use crate::sources::client::{self, Connection, Link};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] client::Error),
    #[error("cannot listen on {address}: {reason}. Choose another address with --listen")]
    Listen { address: String, reason: io::Error },
    #[error("cannot start: {0}")]
    Start(#[from] io::Error),
    #[error("the controller stopped by itself, which is a bug in podfit: {0}")]
    Stopped(String),
}

/// Runs until the process is told to stop.
pub async fn run(options: Options, connection: &Connection) -> Result<(), Error> {
    logging::start(options.log_format);
    let link = Arc::new(Link::open(connection).await?);
    let stop = stop_signal()?;
    let listener = TcpListener::bind(&options.listen.candidates[..]).await;
    let listener = listener.map_err(|reason| Error::Listen { address: options.listen.text.clone(), reason })?;
    info!(podfit = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "starting");

    let (postpone, postponed) = unbounded();
    let (unscheduled, triggers) = Unscheduled::new();
    let mut state = State::new(&options, Outbox::new(&options, postpone), unscheduled);
    state.cluster.profiles = connection.scheduler_config.clone().unwrap_or_default();
    let context = Arc::new(Context {
        options,
        link,
        metrics: Metrics::new(),
        state: Mutex::new(state),
        worker: Thread::start("worker")?,
        server_is_back: Notify::new(),
    });
    let election = context.options.leader_elect.then(|| Election::new(&context));

    let mut tasks = JoinSet::new();
    for source in Source::all() {
        tasks.spawn(watch::follow(Arc::clone(&context), source));
    }
    tasks.spawn(server::serve(Arc::clone(&context), listener));
    tasks.spawn(upkeep::run(Arc::clone(&context)));
    tasks.spawn(reconciler::run(Arc::clone(&context), triggers));
    tasks.spawn(sweeps::of_pods(Arc::clone(&context)));
    tasks.spawn(sweeps::of_workloads(Arc::clone(&context)));
    if context.options.audits() {
        tasks.spawn(audits::run(Arc::clone(&context), Thread::start("auditor")?));
    }
    tasks.spawn(writer::run(Arc::clone(&context)));
    tasks.spawn(writer::resume(Arc::clone(&context), postponed));
    if let Some(election) = &election {
        tasks.spawn(election.clone().campaign());
    }

    let outcome = tokio::select! {
        () = stop => Ok(()),
        Some(ended) = tasks.join_next() => {
            Err(Error::Stopped(ended.err().map_or_else(|| "a task ended".to_owned(), |error| error.to_string())))
        }
    };
    // Writing ends before the Lease is given up.
    tasks.shutdown().await;
    if let Some(mut election) = election {
        election.resign().await;
    }
    info!("stopped");
    outcome
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

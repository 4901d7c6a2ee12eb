//! The controller: it keeps a diagnosis and an event on every pod that waits.
//!
//! ```text
//! watch ─▶ state ─▶ queue ─▶ reconcile ─▶ writer
//!            └─▶ sweep ─┘      ▲    └─▶ limiter ─┐
//!                              └─────────────────┘
//! ```
//!
//! Watches watch_status one [`State`]. A change to a waiting pod queues its workload at once, and a change that may reach
//! every pod starts a paced sweep. A reconcile judges the workload's pods, plans the most urgent write, and makes it
//! when the limiter gives the workload its turn. Every replica watches, and only a synced leader judges or writes.
//!
//! All of it runs on one thread, so no step may take long: the Lease is renewed in between.

mod backlog;
mod backoff;
mod emitted_event;
mod failure;
mod lease;
mod limiter;
mod logging;
mod metrics;
mod options;
mod pending_pod;
mod queue;
mod reconcile;
mod server;
mod state;
mod stored;
mod sweep;
mod watch;
mod watch_status;
mod workload_state;
mod write_plan;
mod writer;

use std::{io, net::SocketAddr, sync::Arc};

use parking_lot::Mutex;
use tokio::{net::TcpListener, sync::Notify, task::JoinSet};
use tracing::info;

pub use self::options::Options;
use self::{lease::Election, metrics::Metrics, queue::Queue, state::State, watch_status::Source};
use crate::sources::client::{self, Connection, Server};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] client::Error),
    #[error("cannot listen on {address}: {reason}. Choose another address with --listen")]
    Listen { address: SocketAddr, reason: io::Error },
    #[error("cannot wait for signals: {0}")]
    Signals(io::Error),
    #[error("the controller stopped by itself, which is a bug in podfit: {0}")]
    Stopped(String),
}

/// What the controller's tasks share.
struct Context {
    options: Options,
    client: kube::Client,
    metrics: Metrics,
    /// Never held across an `await`.
    state: Mutex<State>,
    /// One watch has found the API server again, so the others need not sit out their backoff.
    server_is_back: Notify,
}

/// Runs until the process is told to stop.
pub async fn run(options: Options, connection: &Connection) -> Result<(), Error> {
    logging::start(options.log_format);
    let Server { client, version, .. } = connection.connect().await?;
    let stop = stop_signal().map_err(Error::Signals)?;
    let address = options.listen;
    let listener = TcpListener::bind(address).await.map_err(|reason| Error::Listen { address, reason })?;
    info!(podfit = env!("CARGO_PKG_VERSION"), kubernetes = %version, %address, "starting");

    let (queue, requests) = Queue::new();
    let state = Mutex::new(State::new(&options, version, queue));
    let context = Arc::new(Context { options, client, metrics: Metrics::new(), state, server_is_back: Notify::new() });
    let election = context.options.leader_elect.then(|| Election::new(&context));

    let mut tasks = JoinSet::new();
    for source in Source::all() {
        tasks.spawn(watch::follow(Arc::clone(&context), source));
    }
    tasks.spawn(server::serve(Arc::clone(&context), listener));
    tasks.spawn(sweep::run(Arc::clone(&context)));
    tasks.spawn(sweep::keep_house(Arc::clone(&context)));
    tasks.spawn(limiter::grant_turns(Arc::clone(&context)));
    tasks.spawn(reconcile::run(Arc::clone(&context), requests));
    tasks.extend(election.clone().map(Election::campaign));

    let outcome = tokio::select! {
        () = stop => Ok(()),
        Some(ended) = tasks.join_next() => {
            Err(Error::Stopped(ended.err().map_or_else(|| "a task ended".to_owned(), |error| error.to_string())))
        }
    };
    // Writing ends before the Lease is given up.
    tasks.shutdown().await;
    if let Some(election) = election {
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

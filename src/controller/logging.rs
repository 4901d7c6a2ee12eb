//! The log, on standard error.

use std::{
    collections::BTreeSet,
    io::{IsTerminal, stderr},
};

use parking_lot::Mutex;
use tracing::{debug, error};
use tracing_subscriber::EnvFilter;

/// kube logs every failed attempt, and whole responses that it cannot parse. podfit reports each failure once itself.
const QUIET_LIBRARIES: &str = "kube_client=off,kube_runtime=off";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start(format: LogFormat) {
    let wanted = std::env::var(EnvFilter::DEFAULT_ENV).ok().filter(|wanted| !wanted.is_empty());
    let filter = EnvFilter::new(format!("{QUIET_LIBRARIES},{}", wanted.as_deref().unwrap_or("info")));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(stderr);
    match format {
        LogFormat::Text => log.with_ansi(stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    log_panics();
}

/// An analysis that panics does so again at each change to the cluster, so each place is reported once.
fn log_panics() {
    let reported = Mutex::new(BTreeSet::new());
    std::panic::set_hook(Box::new(move |panic| {
        let (place, reason) = (panic.location().map(ToString::to_string), panic.payload_as_str());
        if reported.lock().insert(place.clone()) {
            error!(place, reason, "a bug in podfit. Please report it, with the output of podfit snapshot");
        } else {
            debug!(place, reason, "the same bug again");
        }
    }));
}

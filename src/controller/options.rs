//! The flags of `podfit controller`.

use std::{net::SocketAddr, num::NonZeroU32, time::Duration};

use jiff::SignedDuration;

use super::logging::LogFormat;
use crate::{
    diagnosis::Audience,
    k8s::Key,
    sources::client::{DEFAULT_AUTOSCALER_STATUS, parse_key},
};

/// Far beyond any use, and near enough for every clock to add.
const LONGEST_WAIT: Duration = Duration::from_hours(24 * 365);

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// How long a pod waits before it gets a diagnosis
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    pub(super) min_pending: Duration,
    /// How long a pod must have fitted before the scheduler is blamed
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub(super) settle: Duration,
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8080")]
    pub(super) listen: SocketAddr,
    /// Write only while holding the Lease `podfit` in the client's own namespace
    #[arg(long)]
    pub(super) leader_elect: bool,
    /// Leave other tenants' objects, and the node details that a pod does not mention, out of diagnoses
    #[arg(long)]
    redact: bool,
    /// Do not redact events
    #[arg(long)]
    full_events: bool,
    /// The most diagnoses for one workload. Its further pods are counted, and get an event
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    pub(super) max_per_workload: usize,
    /// The most diagnoses in the cluster
    #[arg(long, value_name = "COUNT", default_value_t = 2000)]
    pub(super) max_diagnoses: u32,
    /// The most writes in a second, diagnoses and events together
    #[arg(long, value_name = "COUNT", default_value = "50")]
    pub(super) write_qps: NonZeroU32,
    /// The ConfigMap to which cluster-autoscaler writes its status
    #[arg(long, value_name = "NAMESPACE/NAME", default_value = DEFAULT_AUTOSCALER_STATUS, value_parser = parse_key)]
    pub(super) autoscaler_status: Key,
    /// How to write the log. RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(super) log_format: LogFormat,
}

impl Options {
    pub(super) fn diagnosis_audience(&self) -> Audience {
        if self.redact { Audience::Tenant } else { Audience::Operator }
    }

    pub(super) fn event_audience(&self) -> Audience {
        if self.full_events { Audience::Operator } else { Audience::Tenant }
    }
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
    duration.filter(|duration| *duration <= LONGEST_WAIT).ok_or("expected a duration such as 0s, 500ms, 30s or 1h30m")
}

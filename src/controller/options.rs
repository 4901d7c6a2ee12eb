//! The flags of `podfit controller`.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    time::Duration,
};

use super::logging::LogFormat;
use crate::{
    k8s::Key,
    simulation::Strategy,
    sources::client::{DEFAULT_AUTOSCALER_STATUS, parse_duration, parse_key},
    text::Audience,
};

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// How long a pod waits before it gets a diagnosis
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    pub(super) min_pending: Duration,
    /// How long a pod must have fitted before the scheduler is blamed
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub(super) settle: Duration,
    /// The time between audits. A WorkloadRisk is written or removed once two audits agree. 0 turns audits off
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_interval)]
    pub(super) audit_interval: Duration,
    /// How the audit's check Upgrade replaces each node
    #[arg(long, value_name = "STRATEGY", default_value = "surge")]
    pub(super) audit_strategy: Strategy,
    /// Where to serve /healthz, /readyz and /metrics. With only :PORT, on every IPv4 and IPv6 address
    #[arg(long, value_name = "ADDRESS", default_value = ":8080", value_parser = parse_listen)]
    pub(super) listen: Listen,
    /// Write only while holding the Lease `podfit` in the client's own namespace
    #[arg(long)]
    pub(super) leader_elect: bool,
    /// How long a standby waits for a leader that has stopped renewing the Lease
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_period)]
    pub(super) lease_duration: Duration,
    /// How often the server is asked to end each watch. One that outlasts this in silence is taken for dead
    #[arg(long, value_name = "DURATION", default_value = "25s", value_parser = parse_period)]
    pub(super) watch_timeout: Duration,
    /// List in pages, though the server could stream its lists
    #[arg(long)]
    pub(super) no_streaming_lists: bool,
    /// Leave other tenants' objects, and the node details that a pod does not mention, out of diagnoses
    #[arg(long)]
    pub(super) redact: bool,
    /// Do not redact what is stored about a workload of Argo CD, which shows it to all who may see the application
    #[arg(long)]
    pub(super) full_for_argocd: bool,
    /// Do not redact events
    #[arg(long)]
    full_events: bool,
    /// The most SchedulingDiagnoses for one workload. Its further pods are counted, and get an event
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    pub(super) max_per_workload: usize,
    /// The most SchedulingDiagnoses in the cluster
    #[arg(long, value_name = "COUNT", default_value_t = 2000)]
    pub(super) max_diagnoses: u32,
    /// The most WorkloadDiagnoses in the cluster, and the most WorkloadRisks
    #[arg(long, value_name = "COUNT", default_value_t = 1000)]
    pub(super) max_workload_diagnoses: u32,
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

#[derive(Clone, Debug)]
pub struct Listen {
    pub text: String,
    /// The first that can be bound is used.
    pub candidates: Vec<SocketAddr>,
}

impl Options {
    pub(super) fn audits(&self) -> bool {
        !self.audit_interval.is_zero()
    }

    pub(super) fn event_audience(&self) -> Audience {
        if self.full_events { Audience::Operator } else { Audience::Tenant }
    }
}

/// On Linux a socket for every IPv6 address takes IPv4 too, but a node may have IPv6 switched off.
fn parse_listen(text: &str) -> Result<Listen, &'static str> {
    let candidates = match text.strip_prefix(':').map(str::parse::<u16>) {
        Some(Ok(port)) => vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()],
        _ => vec![text.parse().map_err(|_| "expected an address such as :8080, 127.0.0.1:8080 or [::1]:8080")?],
    };
    Ok(Listen { text: text.to_owned(), candidates })
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    if text == "0" { Ok(Duration::ZERO) } else { parse_duration(text) }
}

/// The API takes both in whole seconds, and a watch's only up to 290.
fn parse_period(text: &str) -> Result<Duration, &'static str> {
    let is_valid = |period: &Duration| period.subsec_nanos() == 0 && (1..=290).contains(&period.as_secs());
    parse_duration(text).ok().filter(is_valid).ok_or("expected whole seconds from 1s to 290s")
}

#[cfg(test)]
impl Options {
    pub(super) fn with(flags: &[&str]) -> Self {
        use clap::{Args, Command, FromArgMatches};

        let command = Self::augment_args(Command::new("controller")).no_binary_name(true);
        Self::from_arg_matches(&command.get_matches_from(flags)).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_bare_port_means_both_address_families() {
        let candidates = |flags| Options::with(flags).listen.candidates.iter().join(" ");
        assert_eq!(candidates(&[]), "[::]:8080 0.0.0.0:8080");
        assert_eq!(candidates(&["--listen=[::1]:80"]), "[::1]:80");
        assert!(["8080", ":http", "::1"].iter().all(|text| parse_listen(text).is_err()));
    }
}

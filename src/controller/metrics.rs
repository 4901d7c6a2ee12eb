//! The Prometheus metrics. No label holds the name of a pod.

use std::{sync::atomic::AtomicU64, time::Duration};

use itertools::iproduct;
use jiff::Timestamp;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::{IntoStaticStr, VariantArray};
use tokio::time::Instant;

use super::{failure::Reason, state::State, write_plan::Verb};
use crate::api::Cause;

type Labels<const N: usize, Value = &'static str> = [(&'static str, Value); N];
type Seconds = Gauge<f64, AtomicU64>;

#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Write,
    Watch,
    Decode,
    Lease,
}

/// What has to be counted as it happens. The gauges are read off the state at each scrape.
pub struct Metrics {
    pub analysis_duration: Histogram,
    writes: Family<Labels<2>, Counter>,
    errors: Family<Labels<2>, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let metrics = Self {
            analysis_duration: Histogram::new(exponential_buckets(0.000_125, 2.0, 14)),
            writes: Family::default(),
            errors: Family::default(),
        };
        // Prometheus sees no increase in a series that is born at 1.
        for verb in Verb::VARIANTS {
            metrics.writes(*verb);
        }
        for (operation, reason) in iproduct!([Operation::Write, Operation::Watch, Operation::Lease], Reason::VARIANTS) {
            metrics.errors(operation, *reason);
        }
        metrics.errors(Operation::Decode, Reason::Invalid);
        metrics
    }

    pub fn writes(&self, verb: Verb) -> Counter {
        let (object, verb) = verb.names();
        self.writes.get_or_create_owned(&[("object", object), ("verb", verb)])
    }

    pub fn errors(&self, operation: Operation, reason: Reason) -> Counter {
        self.errors.get_or_create_owned(&[("operation", operation.into()), ("reason", reason.into())])
    }

    pub fn exposition(&self, state: &State) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("podfit");
        registry.register("analysis_duration_seconds", "The time of one analysis", self.analysis_duration.clone());
        registry.register("writes", "Successful writes", self.writes.clone());
        registry.register("errors", "Failures to write, watch, decode or hold the Lease", self.errors.clone());
        registry.register("leader", "Whether this replica writes", gauge(state.is_leader().into()));
        registry.register("synced", "Whether its model is complete", gauge(state.is_synced().into()));
        let staleness = Family::<Labels<1>, Seconds>::default();
        for (source, stale_for) in state.watches.staleness() {
            staleness.get_or_create(&[("kind", source.kind())]).set(stale_for.as_secs_f64());
        }
        registry.register("watch_stale_seconds", "How long a watch has been failing", staleness);
        // Summed over replicas, these would count each pod several times.
        if state.is_leader() {
            register_backlog(&mut registry, state);
        }
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}

fn register_backlog(registry: &mut Registry, state: &State) {
    let (now, clock) = (Instant::now(), Timestamp::now());
    let pods = Family::<Labels<3, String>, Gauge>::default();
    let (mut longest_wait, mut disagreements) = (Duration::ZERO, 0);
    for pending in state.backlog.groups.values().flat_map(|group| group.pending_pods()) {
        let Some(evaluation) = pending.evaluation.as_ref().filter(|_| pending.due_at() <= now) else { continue };
        let (pod, found) = (&pending.pod.metadata, evaluation.verdict.state);
        let labels = [
            ("namespace", pod.namespace.to_string()),
            ("cause", found.cause.to_string()),
            ("outlook", found.outlook.to_string()),
        ];
        pods.get_or_create(&labels).inc();
        disagreements += usize::from(found.cause == Cause::SchedulerDisagrees);
        let wait = pod.creation_timestamp.and_then(|created| clock.duration_since(created).try_into().ok());
        longest_wait = longest_wait.max(wait.unwrap_or_default());
    }
    let oldest = Seconds::default();
    oldest.set(longest_wait.as_secs_f64());
    registry.register("pending_pods", "Unscheduled pods, those past a cap included", pods);
    registry.register("oldest_pending_seconds", "The longest wait", oldest);
    registry.register("scheduler_disagreements", "Pods that fit but are refused", gauge(disagreements));
    registry.register("diagnoses", "Diagnoses in the cluster", gauge(state.backlog.diagnoses()));
}

fn gauge(value: usize) -> Gauge {
    let gauge = Gauge::default();
    gauge.set(value as i64);
    gauge
}

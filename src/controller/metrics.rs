//! What is counted as it happens, and what the worker counts for the gauges. No label holds the name of a pod.

use std::collections::BTreeMap;

use itertools::iproduct;
use jiff::Timestamp;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::{IntoStaticStr, VariantArray};

use super::output::{Output, Verb};
use crate::{
    api::{Cause, Outlook},
    cluster::WorkloadId,
    k8s::Key,
    sources::client::Reason,
};

pub type Labels<const N: usize, Value = &'static str> = [(&'static str, Value); N];

const PANICS: Labels<2> = [("operation", "analysis"), ("reason", "panic")];
/// From ten seconds to a day.
const WAIT_BUCKETS: [f64; 9] = [10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0, 14_400.0, 86_400.0];

#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Operation {
    Write,
    Watch,
    Decode,
    Lease,
}

pub struct Metrics {
    pub analysis_duration: Histogram,
    pub audit_duration: Histogram,
    pub cause_changes: Family<Labels<2, String>, Counter>,
    pub wait_duration: Family<Labels<2, String>, Histogram, fn() -> Histogram>,
    writes: Family<Labels<2>, Counter>,
    errors: Family<Labels<2>, Counter>,
}

/// What waits or is at risk now, past a cap or not. Pods that wait on purpose are left out.
#[derive(Default)]
pub struct Census {
    pub pods: BTreeMap<WorkloadId, PodCounts>,
    pub workloads: BTreeMap<WorkloadId, Wait>,
    /// The checks that each workload fails, by the name of its risk.
    pub risks: BTreeMap<Key, Vec<String>>,
}

#[derive(Default)]
pub struct PodCounts {
    pub by_state: Vec<((Cause, Outlook), usize)>,
    pub oldest: Option<Timestamp>,
}

/// A workload that lacks pods.
#[derive(Clone)]
pub struct Wait {
    pub stage: String,
    pub cause: String,
    pub outlook: String,
    pub incident: Option<String>,
}

impl Metrics {
    pub fn new() -> Self {
        let metrics = Self {
            analysis_duration: Histogram::new(exponential_buckets(0.000_125, 2.0, 14)),
            audit_duration: Histogram::new(exponential_buckets(0.01, 4.0, 9)),
            cause_changes: Family::default(),
            wait_duration: Family::new_with_constructor(|| Histogram::new(WAIT_BUCKETS)),
            writes: Family::default(),
            errors: Family::default(),
        };
        // Prometheus sees no increase in a series that is born at 1.
        for (output, verb) in iproduct!(Output::STORED, Verb::VARIANTS).chain([(Output::Event, &Verb::Create)]) {
            metrics.writes(output, *verb);
        }
        for (operation, reason) in iproduct!([Operation::Write, Operation::Watch, Operation::Lease], Reason::VARIANTS) {
            metrics.errors(operation, *reason);
        }
        metrics.errors(Operation::Decode, Reason::Invalid);
        metrics.panics();
        metrics
    }

    pub fn writes(&self, output: Output, verb: Verb) -> Counter {
        self.writes.get_or_create_owned(&[("object", output.label()), ("verb", verb.into())])
    }

    pub fn errors(&self, operation: Operation, reason: Reason) -> Counter {
        self.errors.get_or_create_owned(&[("operation", operation.into()), ("reason", reason.into())])
    }

    pub fn panics(&self) -> Counter {
        self.errors.get_or_create_owned(&PANICS)
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("analysis_duration_seconds", "The time of one analysis", self.analysis_duration.clone());
        registry.register("audit_duration_seconds", "The time of one audit", self.audit_duration.clone());
        registry.register("cause_changes", "Workloads that began to wait on a cause", self.cause_changes.clone());
        registry.register(
            "wait_duration_seconds",
            "Ended waits, by the cause that held them longest",
            self.wait_duration.clone(),
        );
        registry.register("writes", "Successful writes", self.writes.clone());
        registry.register("errors", "Failures to write, watch, decode, analyse or hold the Lease", self.errors.clone());
    }
}

impl Wait {
    pub fn labels(&self) -> Labels<2, String> {
        [("stage", self.stage.clone()), ("cause", self.cause.clone())]
    }
}

//! The answer to `/metrics`. The gauges are read off the state at each scrape.

use std::sync::atomic::AtomicU64;

use jiff::Timestamp;
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};

use super::{
    metrics::{Census, Labels, Metrics},
    output::Output,
    state::State,
};
use crate::api::Cause;

type Seconds = Gauge<f64, AtomicU64>;
type Counts<const N: usize> = Family<Labels<N, String>, Gauge>;

pub fn exposition(metrics: &Metrics, state: &State) -> Result<String, std::fmt::Error> {
    let mut registry = Registry::with_prefix("podfit");
    metrics.register(&mut registry);
    registry.register("leader", "Whether this replica writes", gauge(state.is_leader().into()));
    registry.register("synced", "Whether its model is complete", gauge(state.is_synced().into()));
    let staleness = Family::<Labels<1, String>, Seconds>::default();
    for (source, stale_for) in state.watches.staleness() {
        staleness.get_or_create(&[("kind", source.kind())]).set(stale_for.as_secs_f64());
    }
    registry.register("watch_stale_seconds", "How long a watch has been failing", staleness);
    // Summed over replicas, these would count each pod several times.
    if state.is_leader() {
        let [of_pods, of_workloads, risks] = Output::STORED.map(|output| gauge(state.outbox.count(output)));
        registry.register("diagnoses", "SchedulingDiagnoses in the cluster", of_pods);
        registry.register("workload_diagnoses", "WorkloadDiagnoses in the cluster", of_workloads);
        registry.register("workload_risks", "WorkloadRisks in the cluster", risks);
        register_pods(&mut registry, &state.census);
        register_workloads(&mut registry, &state.census);
        register_risks(&mut registry, &state.census);
    }
    let mut text = String::new();
    encode(&mut text, &registry)?;
    Ok(text)
}

fn register_pods(registry: &mut Registry, census: &Census) {
    let (pods, disagreements, longest_wait) = (Counts::<3>::default(), gauge(0), Seconds::default());
    for (id, counts) in &census.pods {
        for ((cause, outlook), count) in &counts.by_state {
            let namespace = ("namespace", id.namespace().to_string());
            let labels = [namespace, ("cause", cause.to_string()), ("outlook", outlook.to_string())];
            pods.get_or_create(&labels).inc_by(*count as i64);
            if *cause == Cause::SchedulerDisagrees {
                disagreements.inc_by(*count as i64);
            }
        }
    }
    if let Some(oldest) = census.pods.values().filter_map(|counts| counts.oldest).min() {
        longest_wait.set(Timestamp::now().duration_since(oldest).as_secs_f64().max(0.0));
    }
    registry.register("pending_pods", "Unscheduled pods, those past a cap included", pods);
    registry.register("oldest_pending_seconds", "The longest wait", longest_wait);
    registry.register("scheduler_disagreements", "Pods that fit but are refused", disagreements);
}

fn register_workloads(registry: &mut Registry, census: &Census) {
    let (workloads, incidents) = (Counts::<4>::default(), Counts::<2>::default());
    for (id, wait) in &census.workloads {
        let [stage, cause] = wait.labels();
        let outlook = ("outlook", wait.outlook.clone());
        workloads.get_or_create(&[("namespace", id.namespace().to_string()), stage, cause, outlook.clone()]).inc();
        if let Some(incident) = &wait.incident {
            incidents.get_or_create(&[("incident", as_label(incident)), outlook]).inc();
        }
    }
    registry.register("blocked_workloads", "Workloads that lack pods, those past the cap included", workloads);
    registry.register("incident_workloads", "Workloads that share a root cause", incidents);
}

fn register_risks(registry: &mut Registry, census: &Census) {
    let at_risk = Counts::<2>::default();
    for (key, checks) in &census.risks {
        for check in checks {
            at_risk.get_or_create(&[("namespace", key.namespace.to_string()), ("check", check.clone())]).inc();
        }
    }
    registry.register(
        "workloads_at_risk",
        "Workloads that fail a check of the audit, those past the cap included",
        at_risk,
    );
}

/// An id holds names from the cluster, such as a registry's, and the encoder may pass a quote on as it is.
fn as_label(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\'), "_")
}

fn gauge(value: usize) -> Gauge {
    let gauge = Gauge::default();
    gauge.set(value as i64);
    gauge
}

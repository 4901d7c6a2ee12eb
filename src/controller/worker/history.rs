//! Leaves a trace of a workload's wait, in the log and the metrics, for after its diagnosis is gone.

use jiff::Timestamp;
use tracing::info;

use crate::{
    api::{WorkloadDiagnosis, WorkloadRef},
    cluster::WorkloadId,
    controller::{metrics::Wait, view::View},
};

pub struct History {
    workload: WorkloadRef,
    wait: Wait,
    since: Timestamp,
}

impl History {
    /// An earlier leader has told of a diagnosis that `is_inherited`.
    pub fn after(
        last: Option<Self>,
        view: &View,
        id: &WorkloadId,
        diagnosis: &WorkloadDiagnosis,
        incident: Option<String>,
        is_inherited: bool,
    ) -> Option<Self> {
        let (status, workload) = (diagnosis.status.as_ref()?, &diagnosis.spec.workload_ref);
        let wait = Wait {
            stage: status.stage.clone(),
            cause: status.cause.clone(),
            outlook: status.outlook.clone(),
            incident,
        };
        if last.as_ref().map_or(!is_inherited, |last| last.wait.labels() != wait.labels()) {
            view.metrics.cause_changes.get_or_create(&wait.labels()).inc();
            info!(
                namespace = %id.namespace(),
                kind = workload.kind,
                name = workload.name,
                stage = wait.stage,
                cause = wait.cause,
                previous_cause = last.as_ref().map(|last| &last.wait.cause),
                incident = wait.incident,
                summary = status.summary,
                "workload blocked"
            );
        }
        let starts = [last.map(|last| last.since), status.since.as_ref().map(|since| since.0)];
        let since = starts.into_iter().flatten().fold(view.cluster.now, Timestamp::min);
        view.with_state(|state| state.census.workloads.insert(id.clone(), wait.clone()));
        Some(Self { workload: workload.clone(), wait, since })
    }

    /// The workload has its pods, wants fewer, or is gone.
    pub fn end(self, view: &View, id: &WorkloadId) {
        let Self { workload, wait, since } = self;
        let length = view.cluster.now.duration_since(since);
        view.metrics.wait_duration.get_or_create(&wait.labels()).observe(length.as_secs_f64());
        info!(
            namespace = %id.namespace(),
            kind = workload.kind,
            name = workload.name,
            stage = wait.stage,
            cause = wait.cause,
            incident = wait.incident,
            seconds = length.as_secs(),
            "wait ended"
        );
        view.with_state(|state| state.census.workloads.remove(id));
    }
}

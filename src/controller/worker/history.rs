//! Leaves a trace of each wait, in the log and the metrics, for after its diagnosis is gone.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tracing::info;

use super::view::{Decisions, View};
use crate::{
    api::{WorkloadDiagnosis, WorkloadRef},
    cluster::WorkloadId,
    controller::metrics::Wait,
};

#[derive(Default)]
pub struct History(BTreeMap<WorkloadId, Record>);

struct Record {
    workload: WorkloadRef,
    wait: Wait,
    since: Timestamp,
}

impl History {
    pub fn is_waiting(&self, id: &WorkloadId) -> bool {
        self.0.contains_key(id)
    }

    /// An earlier leader has told of a diagnosis that `is_inherited`.
    pub fn note(
        &mut self,
        view: &View,
        id: &WorkloadId,
        diagnosis: &WorkloadDiagnosis,
        incident: Option<String>,
        is_inherited: bool,
        decisions: &mut Decisions,
    ) {
        let (Some(status), workload) = (&diagnosis.status, &diagnosis.spec.workload_ref) else { return };
        let wait = Wait {
            stage: status.stage.clone(),
            cause: status.cause.clone(),
            outlook: status.outlook.clone(),
            incident,
        };
        let last = self.0.get(id);
        if last.map_or(!is_inherited, |last| last.wait.labels() != wait.labels()) {
            view.metrics.cause_changes.get_or_create(&wait.labels()).inc();
            info!(
                namespace = %id.namespace(),
                kind = workload.kind,
                name = workload.name,
                stage = wait.stage,
                cause = wait.cause,
                previous_cause = last.map(|last| &last.wait.cause),
                incident = wait.incident,
                summary = status.summary,
                "workload blocked"
            );
        }
        let starts = [last.map(|last| last.since), status.since.as_ref().map(|since| since.0)];
        let since = starts.into_iter().flatten().fold(view.cluster.now, Timestamp::min);
        decisions.waits.push((id.clone(), Some(wait.clone())));
        self.0.insert(id.clone(), Record { workload: workload.clone(), wait, since });
    }

    /// The workload has its pods, wants fewer, or is gone.
    pub fn end(&mut self, view: &View, id: &WorkloadId, decisions: &mut Decisions) {
        let Some(Record { workload, wait, since }) = self.0.remove(id) else { return };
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
        decisions.waits.push((id.clone(), None));
    }
}

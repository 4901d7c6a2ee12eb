//! Leaves a trace of a workload's wait, in the log and the metrics, for after its diagnosis is gone.

use jiff::{SignedDuration, Timestamp};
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
    time_by_cause: TimeByCause,
}

/// How long each cause, with its incident, has held the workload.
struct TimeByCause {
    lengths: Vec<(Wait, SignedDuration)>,
    counted_until: Timestamp,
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
        let starts = [last.as_ref().map(|last| last.since), status.since.as_ref().map(|since| since.0)];
        let since = starts.into_iter().flatten().fold(view.cluster.now, Timestamp::min);
        view.with_state(|state| state.census.workloads.insert(id.clone(), wait.clone()));
        let time_by_cause = match last {
            Some(last) => last.time_by_cause.with(last.wait, view.cluster.now),
            None => TimeByCause::beginning_at(since),
        };
        Some(Self { workload: workload.clone(), wait, since, time_by_cause })
    }

    /// The workload has its pods, wants fewer, or is gone.
    pub fn end(self, view: &View, id: &WorkloadId) {
        let Self { workload, wait: last, since, time_by_cause } = self;
        // The last cause is often only the way out, such as the pull of an image after an hour without a node.
        let wait = time_by_cause.with(last.clone(), view.cluster.now).longest().unwrap_or(last);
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

impl TimeByCause {
    fn beginning_at(time: Timestamp) -> Self {
        Self { lengths: Vec::new(), counted_until: time }
    }

    /// Books the time since the last call to `wait`.
    fn with(mut self, wait: Wait, now: Timestamp) -> Self {
        let length = now.duration_since(std::mem::replace(&mut self.counted_until, now));
        let is_same = |known: &Wait| known.labels() == wait.labels() && known.incident == wait.incident;
        match self.lengths.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, total)) => *total += length,
            None => self.lengths.push((wait, length)),
        }
        self
    }

    /// The cause with the most time in all, and the incident under which it had the most.
    fn longest(&self) -> Option<Wait> {
        let time_of_cause = |wait: &Wait| -> SignedDuration {
            let same_cause = self.lengths.iter().filter(|(other, _)| other.labels() == wait.labels());
            same_cause.map(|(_, length)| *length).sum()
        };
        self.lengths.iter().max_by_key(|(wait, length)| (time_of_cause(wait), *length)).map(|(wait, _)| wait.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each period is a cause, an incident and its minutes.
    fn booked(periods: &[(&str, Option<&str>, i64)]) -> (String, Option<String>) {
        let (mut all, mut now) = (TimeByCause::beginning_at(Timestamp::UNIX_EPOCH), Timestamp::UNIX_EPOCH);
        for &(cause, incident, minutes) in periods {
            now += SignedDuration::from_mins(minutes);
            let incident = incident.map(str::to_owned);
            all = all.with(Wait { stage: String::new(), cause: cause.into(), outlook: String::new(), incident }, now);
        }
        all.longest().map(|wait| (wait.cause, wait.incident)).unwrap()
    }

    #[test]
    fn a_wait_is_booked_to_what_held_it_longest_in_all() {
        let (zone, pool) = (Some("zone-down/b"), Some("pool-full/general"));
        let expected = ("NodesFull".to_owned(), zone.map(str::to_owned));
        assert_eq!(booked(&[("NodesFull", zone, 60), ("ImageUnavailable", None, 1)]), expected);
        assert_eq!(booked(&[("NodesFull", zone, 4), ("NodesCordoned", None, 5), ("NodesFull", zone, 2)]), expected);
        assert_eq!(booked(&[("NodesFull", zone, 4), ("NodesFull", pool, 3), ("NodesCordoned", None, 5)]), expected);
    }
}

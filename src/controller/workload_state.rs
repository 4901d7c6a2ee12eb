//! One workload's waiting pods and stored diagnoses. Its pods of one shape share one analysis.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;
use tokio::time::Instant;

use super::{
    backoff::Backoff,
    metrics::Metrics,
    pending_pod::{PendingPod, Revision, View},
    stored::Stored,
};
use crate::{diagnosis::Analysis, k8s::Key, scheduler::PodSignature};

/// How long judging may keep the thread from the watches and the Lease.
const TIME_SLICE: Duration = Duration::from_millis(20);
/// Replicas that arrive in a burst share an analysis this old, whatever has changed. The next sweep catches up.
const BURST: Duration = Duration::from_secs(1);

pub struct WorkloadState {
    pub entries: BTreeMap<Key, Box<Entry>>,
    analyses: HashMap<PodSignature, Shared>,
    /// Apart, so that an event that cannot be written holds up no diagnosis.
    pub diagnosis_retry: Backoff,
    pub event_retry: Backoff,
}

/// What goes by one name: a pod, a diagnosis, or both.
#[derive(Default)]
pub struct Entry {
    pub pending: Option<PendingPod>,
    pub stored: Option<Stored>,
    /// Failed writes in a row. Siblings go first, so that one pod cannot block them.
    pub failures: u32,
}

struct Shared {
    analysis: Arc<Analysis>,
    revision: Revision,
    made_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// The time slice has run out.
    Paused,
}

impl Default for WorkloadState {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            analyses: HashMap::default(),
            diagnosis_retry: Backoff::RETRY,
            event_retry: Backoff::RETRY,
        }
    }
}

impl Entry {
    /// The stored diagnosis, unless it is about an earlier pod of the same name.
    pub fn own_diagnosis(&self) -> Option<&Stored> {
        let pod = &self.pending.as_ref()?.pod;
        self.stored.as_ref().filter(|stored| stored.pod_uid == pod.metadata.uid)
    }
}

impl WorkloadState {
    pub fn pending_pods(&self) -> impl Iterator<Item = &PendingPod> {
        self.entries.values().filter_map(|entry| entry.pending.as_ref())
    }

    /// Judges the pods that have changed, and those last judged before the revision `oldest`.
    pub fn judge(&mut self, view: &View, oldest: Revision, metrics: &Metrics) -> Progress {
        // Most pods are placed before they are due, and cost nothing. Once one is due, its siblings count as affected.
        if self.pending_pods().all(|pending| pending.due_at() > view.now) {
            return Progress::Done;
        }
        let is_outdated = |pending: &&mut PendingPod| {
            pending.needs_judging(view) || pending.evaluation.as_ref().is_some_and(|last| last.revision < oldest)
        };
        let is_usable = |shared: &&Shared| {
            shared.revision == view.revision || (shared.revision >= oldest && view.now < shared.made_at + BURST)
        };
        let outdated = self.entries.values_mut().filter_map(|entry| entry.pending.as_mut()).filter(is_outdated);
        for (judged, pending) in outdated.enumerate() {
            if judged > 0 && view.now.elapsed() > TIME_SLICE {
                return Progress::Paused;
            }
            let shape = PodSignature::of(view.cluster, &pending.pod);
            if let Some(shared) = self.analyses.get(&shape).filter(is_usable) {
                pending.judge(view, Arc::clone(&shared.analysis), shared.revision);
                continue;
            }
            let made_at = Instant::now();
            let analysis = Arc::new(Analysis::of(view.cluster, &pending.pod, view.clock, false));
            metrics.analysis_duration.observe(made_at.elapsed().as_secs_f64());
            pending.judge(view, Arc::clone(&analysis), view.revision);
            self.analyses.insert(shape, Shared { analysis, revision: view.revision, made_at });
        }
        self.analyses.retain(|_, shared| Arc::strong_count(&shared.analysis) > 1);
        Progress::Done
    }
}

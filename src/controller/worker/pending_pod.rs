//! What is remembered of a pod that waits: when it is due an answer, and what has been said about it.

use std::{sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tokio::time::Instant;

use crate::{
    cluster::Owner,
    controller::{
        draft::{Draft, Priority, Wanted},
        event::{Announcer, Subject},
        output::Output,
        view::View,
    },
    diagnosis::{Analysis, Judged, State, Verdicts},
    k8s::{Key, Kind, Pod, Str},
};

/// How long the scheduler gets for its first verdict. A diagnosis made before it would have to be written twice.
const VERDICT_GRACE: Duration = Duration::from_secs(1);
/// A creation time is rounded down to this.
const TIMESTAMP_STEP: Duration = Duration::from_secs(1);

pub struct PendingPod {
    pub uid: Str,
    /// Nothing is written about the pod before this.
    pub due_at: Instant,
    pub analysis: Option<Arc<Analysis>>,
    pub state: Option<State>,
    /// When the scheduler's time to place it ends, while it fits.
    pub settles_at: Option<Instant>,
    old_enough_at: Instant,
    announcer: Announcer,
}

impl PendingPod {
    pub fn new(view: &View, pod: &Pod) -> Self {
        // A creation time in the future comes of a skewed clock, and counts as now.
        let created = pod.metadata.creation_timestamp;
        let age = created.and_then(|created| view.cluster.now.duration_since(created).try_into().ok());
        let time_to_reach = |wanted: Duration| wanted.saturating_sub(age.unwrap_or_default());
        let old_enough_at = view.now + time_to_reach(view.options.min_pending);
        let grace_ends_at = view.now + time_to_reach(VERDICT_GRACE + TIMESTAMP_STEP).min(VERDICT_GRACE);
        Self {
            uid: pod.metadata.uid.clone(),
            due_at: old_enough_at.max(grace_ends_at),
            analysis: None,
            state: None,
            settles_at: None,
            old_enough_at,
            announcer: Announcer::default(),
        }
    }

    pub fn follow(&mut self, pod: &Pod) {
        if pod.refusal().is_some() || !pod.spec.scheduling_gates.is_empty() {
            self.due_at = self.old_enough_at;
        }
    }

    /// Returns the analysis, and whether the pod has fitted for long enough to blame the scheduler.
    pub fn note_analysis(&mut self, view: &View, analysis: Option<Arc<Analysis>>) -> Option<(Arc<Analysis>, bool)> {
        let fits = analysis.as_ref().is_some_and(|analysis| analysis.fits());
        self.settles_at = fits.then(|| self.settles_at.unwrap_or(view.now + view.options.settle));
        self.analysis = analysis;
        Some((self.analysis.clone()?, fits && !self.is_settling(view)))
    }

    pub fn is_due(&self, view: &View) -> bool {
        self.due_at <= view.now
    }

    /// It is as old as `--min-pending`, and the scheduler has a moment left for its first verdict.
    pub fn is_about_to_be_due(&self, view: &View) -> bool {
        self.old_enough_at <= view.now && view.now < self.due_at && self.due_at <= view.now + VERDICT_GRACE
    }

    pub fn is_settling(&self, view: &View) -> bool {
        self.settles_at.is_some_and(|time| time > view.now)
    }

    pub fn write_diagnosis(&mut self, view: &View, verdicts: &Verdicts, judged: &Judged, priority: Priority) {
        let meta = &judged.pod.metadata;
        let objects = view.cluster.owners_of(judged.pod).into_iter().chain([Owner::of_kind(Kind::Pod, meta.key())]);
        let draft = view.guarded(|| {
            let mut diagnosis = verdicts.diagnosis(judged, view.audience_for(objects));
            diagnosis.metadata.owner_references = Some(vec![OwnerReference {
                api_version: "v1".to_owned(),
                kind: "Pod".to_owned(),
                name: meta.name.to_string(),
                uid: meta.uid.to_string(),
                ..OwnerReference::default()
            }]);
            Draft::of(Output::SchedulingDiagnosis, &diagnosis, priority)
        });
        let draft = draft.flatten();
        let target = Output::SchedulingDiagnosis.at(&meta.key());
        if let Some(draft) = &draft
            && view.with_state(|state| state.outbox.has_expired_event(&target, draft))
        {
            self.announcer.mark_announced(label(judged.verdict.state));
        }
        want(view, Output::SchedulingDiagnosis, judged.pod, draft.map_or(Wanted::Absent, Wanted::Diagnosis));
    }

    /// Words an event if the pod's state is new. `sibling` is the pod whose diagnosis stands for this one, if it has none.
    pub fn announce(&mut self, view: &View, judged: &Judged, sibling: Option<&Key>, priority: Priority) {
        let (subject, state) = (Subject::pod(judged.pod), label(judged.verdict.state));
        let report = judged.report(&view.cluster, view.options.event_audience());
        let note = || view.guarded(|| report.event_note(sibling.map(|key| key.name.as_str())));
        if let Some(event) = self.announcer.announce(&view.cluster, subject, state, note) {
            want(view, Output::Event, judged.pod, Wanted::Event(event, priority));
        }
    }
}

/// The pod may have been placed while it was analysed.
pub fn want(view: &View, output: Output, pod: &Pod, wanted: Wanted) {
    let key = pod.metadata.key();
    view.with_state(|state| {
        if state.is_waiting(&key, &pod.metadata.uid) {
            state.outbox.want(&output.at(&key), wanted);
        }
    });
}

fn label(state: State) -> Str {
    smol_str::format_smolstr!("{}-{}-{}", state.cause, state.outlook, state.autoscaler)
}

//! A pod that waits: when it is due an answer, what that is, and what has been said about it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tokio::time::Instant;

use super::{
    Options,
    backoff::Backoff,
    emitted_event::{self, EmittedEvent},
    stored::Digest,
};
use crate::{
    api::{Cause, SchedulingDiagnosis},
    cluster::Cluster,
    diagnosis::{Analysis, Audience, Report, Verdict},
    k8s::{Pod, Str},
};

/// How long the scheduler gets for its first verdict. A diagnosis made before it would have to be written twice.
const VERDICT_GRACE: Duration = Duration::from_secs(1);
/// A creation time is rounded down to this.
const TIMESTAMP_STEP: Duration = Duration::from_secs(1);

/// Counts the changes to the model that may reach any pod.
pub type Revision = u64;

/// The model at one moment, with the settings to judge it by.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub cluster: &'a Cluster,
    pub revision: Revision,
    pub options: &'a Options,
    /// Timers go by `now`, which never jumps, and the cluster's timestamps by `clock`.
    pub now: Instant,
    pub clock: Timestamp,
}

pub struct PendingPod {
    pub pod: Arc<Pod>,
    old_enough_at: Instant,
    grace_ends_at: Instant,
    fits_since: Option<Instant>,
    /// The pod, or what was said about it, has changed since its evaluation.
    has_changed: bool,
    pub evaluation: Option<Evaluation>,
    pub emitted: Option<EmittedEvent>,
    pub drift: Backoff,
}

pub struct Evaluation {
    pub verdict: Verdict,
    /// The verdict's state, as an emitted_event has it.
    pub state: Str,
    pub revision: Revision,
    analysis: Arc<Analysis>,
    has_settled: bool,
    /// Of the diagnosis with this many affected pods. Wording it again costs more than all else in a plan.
    digest: Option<(usize, Digest)>,
}

impl PendingPod {
    pub fn new(pod: Arc<Pod>, min_pending: Duration) -> Self {
        let (now, clock) = (Instant::now(), Timestamp::now());
        // A creation time in the future comes of a skewed clock, and counts as now.
        let age = pod.metadata.creation_timestamp.and_then(|created| clock.duration_since(created).try_into().ok());
        let time_to_reach = |wanted: Duration| wanted.saturating_sub(age.unwrap_or_default());
        Self {
            old_enough_at: now + time_to_reach(min_pending),
            grace_ends_at: now + time_to_reach(VERDICT_GRACE + TIMESTAMP_STEP).min(VERDICT_GRACE),
            pod,
            fits_since: None,
            has_changed: true,
            evaluation: None,
            emitted: None,
            drift: Backoff::DRIFT,
        }
    }

    pub fn update(&mut self, pod: Arc<Pod>) {
        self.pod = pod;
        self.has_changed = true;
    }

    /// For a new leader, which has not been looking.
    pub fn forget_evaluation(&mut self) {
        (self.evaluation, self.fits_since, self.has_changed) = (None, None, true);
    }

    pub fn note_event(&mut self, emitted_event: Option<EmittedEvent>) {
        let serial = |emitted_event: &Option<EmittedEvent>| emitted_event.as_ref().map(|known| known.serial);
        if serial(&emitted_event) > serial(&self.emitted) {
            self.emitted = emitted_event;
        }
    }

    /// Nothing is written about the pod before this.
    pub fn due_at(&self) -> Instant {
        let expects_verdict = self.grace_ends_at > self.old_enough_at
            && self.pod.refusal().is_none()
            && self.pod.spec.scheduling_gates.is_empty();
        if expects_verdict { self.grace_ends_at } else { self.old_enough_at }
    }

    /// When the scheduler's time to place the pod ends, if the evaluation was made before that.
    pub fn settles_at(&self, options: &Options) -> Option<Instant> {
        self.fits_since
            .filter(|_| self.evaluation.as_ref().is_some_and(|evaluation| !evaluation.has_settled))
            .map(|since| since + options.settle)
    }

    pub fn needs_judging(&self, view: &View) -> bool {
        self.has_changed || self.settles_at(view.options).is_some_and(|time| time <= view.now)
    }

    pub fn judge(&mut self, view: &View, analysis: Arc<Analysis>, revision: Revision) {
        self.fits_since = analysis.fits().then(|| self.fits_since.unwrap_or(view.now));
        let has_settled = self.fits_since.is_some_and(|since| since + view.options.settle <= view.now);
        let verdict = analysis.verdict(view.cluster, &self.pod, view.clock, has_settled);
        let state = emitted_event::label(verdict.state);
        self.evaluation = Some(Evaluation { verdict, state, revision, analysis, has_settled, digest: None });
        self.has_changed = false;
    }

    /// `None` while there is nothing to say: the pod has not been judged, or fits and may yet be placed.
    pub fn cause(&self) -> Option<Cause> {
        self.evaluation.as_ref().map(|evaluation| evaluation.verdict.state.cause).filter(|cause| *cause != Cause::None)
    }

    pub fn report<'a>(&'a self, cluster: &'a Cluster, audience: Audience) -> Option<Report<'a>> {
        let Evaluation { analysis, verdict, .. } = self.evaluation.as_ref()?;
        Some(Report { cluster, pod: &self.pod, analysis, verdict, audience })
    }

    /// The pod's diagnosis, without its `lastTransitionTime`.
    pub fn diagnosis(&mut self, view: &View, affected_pods: usize) -> Option<(SchedulingDiagnosis, Digest)> {
        let report = self.report(view.cluster, view.options.diagnosis_audience())?;
        let mut diagnosis = report.diagnosis(affected_pods, view.clock);
        diagnosis.status.as_mut()?.last_transition_time = None;
        diagnosis.metadata.owner_references = Some(vec![OwnerReference {
            api_version: "v1".to_owned(),
            kind: "Pod".to_owned(),
            name: self.pod.metadata.name.to_string(),
            uid: self.pod.metadata.uid.to_string(),
            ..OwnerReference::default()
        }]);
        let digest = Digest::of(&diagnosis);
        self.evaluation.as_mut()?.digest = Some((affected_pods, digest));
        Some((diagnosis, digest))
    }

    pub fn digest(&mut self, view: &View, affected_pods: usize) -> Option<Digest> {
        match self.evaluation.as_ref()?.digest {
            Some((counted, digest)) if counted == affected_pods => Some(digest),
            _ => self.diagnosis(view, affected_pods).map(|(_, digest)| digest),
        }
    }
}

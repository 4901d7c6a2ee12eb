//! A pod that waits: when it is due an answer, what that is, and what has been said about it.

use std::{sync::Arc, time::Duration};

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tokio::time::Instant;

use super::view::{Decisions, View};
use crate::{
    api::Cause,
    controller::{
        draft::{Draft, EventDraft, Priority, Wanted},
        emitted_event::{self, EmittedEvent},
        output::Output,
        stored::Stored,
    },
    diagnosis::{Analysis, Report, State, Verdict},
    k8s::{Key, Pod},
    text::Audience,
};

/// How long the scheduler gets for its first verdict. A diagnosis made before it would have to be written twice.
const VERDICT_GRACE: Duration = Duration::from_secs(1);
/// A creation time is rounded down to this.
const TIMESTAMP_STEP: Duration = Duration::from_secs(1);
/// By default the API server keeps an event for an hour. One that is missing after this long was sent, and has expired.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_mins(55);

pub struct PendingPod {
    pub pod: Arc<Pod>,
    /// The pod or the cluster has changed since its evaluation.
    pub is_outdated: bool,
    /// It takes up room under the caps.
    pub has_diagnosis: bool,
    /// Its analysis has panicked, so whatever was said of it may have become wrong.
    pub has_failed: bool,
    old_enough_at: Instant,
    grace_ends_at: Instant,
    fits_since: Option<Instant>,
    evaluation: Option<Evaluation>,
    drafted: Drafted,
    emitted: Option<EmittedEvent>,
    /// The news of a diagnosis that was found stored, and is older than any event.
    old_news: Option<u64>,
}

struct Evaluation {
    verdict: Verdict,
    analysis: Arc<Analysis>,
    has_settled: bool,
}

/// What the outbox has been given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Drafted {
    Nothing,
    Outdated,
    Current { affected_pods: usize },
}

impl PendingPod {
    pub fn new(view: &View, pod: Arc<Pod>) -> Self {
        // A creation time in the future comes of a skewed clock, and counts as now.
        let created = pod.metadata.creation_timestamp;
        let age = created.and_then(|created| view.cluster.now.duration_since(created).try_into().ok());
        let time_to_reach = |wanted: Duration| wanted.saturating_sub(age.unwrap_or_default());
        Self {
            old_enough_at: view.now + time_to_reach(view.options.min_pending),
            grace_ends_at: view.now + time_to_reach(VERDICT_GRACE + TIMESTAMP_STEP).min(VERDICT_GRACE),
            pod,
            is_outdated: true,
            has_diagnosis: false,
            has_failed: false,
            fits_since: None,
            evaluation: None,
            drafted: Drafted::Nothing,
            emitted: None,
            old_news: None,
        }
    }

    /// Takes over a diagnosis from an earlier leader, or one that someone has changed.
    pub fn inherit(&mut self, stored: Option<&Stored>) {
        let is_old = |date| jiff::Timestamp::now().duration_since(date) > EVENT_LIFETIME;
        self.old_news = stored.filter(|stored| stored.date.is_some_and(is_old)).map(|stored| stored.digest.news);
        self.has_diagnosis = true;
        self.outdate_draft();
    }

    /// Nothing is written about the pod before this.
    pub fn due_at(&self) -> Instant {
        let expects_verdict = self.grace_ends_at > self.old_enough_at
            && self.pod.refusal().is_none()
            && self.pod.spec.scheduling_gates.is_empty();
        if expects_verdict { self.grace_ends_at } else { self.old_enough_at }
    }

    /// When the scheduler's time to place the pod ends, if the evaluation was made before that.
    pub fn settles_at(&self, view: &View) -> Option<Instant> {
        let is_settling = self.evaluation.as_ref().is_some_and(|evaluation| !evaluation.has_settled);
        self.fits_since.filter(|_| is_settling).map(|since| since + view.options.settle)
    }

    pub fn needs_judging(&self, view: &View) -> bool {
        self.is_outdated || self.settles_at(view).is_some_and(|time| time <= view.now)
    }

    /// `analysis` is `None` if it has panicked.
    pub fn judge(&mut self, view: &View, analysis: Option<Arc<Analysis>>) {
        let fits = analysis.as_ref().is_some_and(|analysis| analysis.fits());
        self.fits_since = fits.then(|| self.fits_since.unwrap_or(view.now));
        let has_settled = self.fits_since.is_some_and(|since| since + view.options.settle <= view.now);
        self.evaluation = analysis.and_then(|analysis| {
            let verdict = view.guarded(|| analysis.verdict(view.cluster, &self.pod, view.cluster.now, has_settled))?;
            Some(Evaluation { verdict, analysis, has_settled })
        });
        (self.is_outdated, self.has_failed) = (false, self.evaluation.is_none());
        self.outdate_draft();
    }

    pub fn analysis(&self) -> Option<&Arc<Analysis>> {
        self.evaluation.as_ref().map(|evaluation| &evaluation.analysis)
    }

    pub fn state(&self) -> Option<State> {
        self.evaluation.as_ref().map(|evaluation| evaluation.verdict.state)
    }

    /// `None` while there is nothing to say: the pod has not been judged, or fits and may yet be placed.
    pub fn cause(&self) -> Option<Cause> {
        self.state().map(|state| state.cause).filter(|cause| *cause != Cause::None)
    }

    pub fn is_drafted(&self) -> bool {
        self.drafted != Drafted::Nothing
    }

    /// Words the diagnosis, unless the outbox has it already.
    pub fn draft(&mut self, view: &View, affected_pods: usize, priority: Priority, decisions: &mut Decisions) {
        let current = Drafted::Current { affected_pods };
        if std::mem::replace(&mut self.drafted, current) == current {
            return;
        }
        let draft = view.guarded(|| self.diagnosis(view, affected_pods, priority)).flatten();
        if self.old_news.take().is_some_and(|news| draft.as_ref().is_some_and(|draft| draft.digest.news == news)) {
            let long_ago = self.state().map(|state| EmittedEvent { serial: 0, state: emitted_event::label(state) });
            self.emitted = self.emitted.take().or(long_ago);
        }
        self.decide(Output::SchedulingDiagnosis, draft.map_or(Wanted::Absent, Wanted::Diagnosis), decisions);
    }

    /// Takes back a draft that may not have been written yet, and leaves what is stored.
    pub fn hold_draft(&mut self, decisions: &mut Decisions) {
        if std::mem::replace(&mut self.drafted, Drafted::Nothing) != Drafted::Nothing {
            self.decide(Output::SchedulingDiagnosis, Wanted::Undecided, decisions);
        }
    }

    pub fn drop_diagnosis(&mut self, decisions: &mut Decisions) {
        self.drafted = Drafted::Nothing;
        if std::mem::take(&mut self.has_diagnosis) {
            self.decide(Output::SchedulingDiagnosis, Wanted::Absent, decisions);
        }
    }

    /// For a pod that no longer waits.
    pub fn retract(mut self, decisions: &mut Decisions) {
        self.drop_diagnosis(decisions);
        if self.emitted.is_some() {
            self.decide(Output::Event, Wanted::Absent, decisions);
        }
    }

    /// Words an event if the pod's state is new. `example` is a sibling whose diagnosis can stand for this pod's.
    pub fn announce(&mut self, view: &View, example: Option<&Key>, decisions: &mut Decisions) {
        let Some(state) = self.state().map(emitted_event::label) else { return };
        let is_told = |emitted: &Option<EmittedEvent>| emitted.as_ref().is_some_and(|last| last.state == state);
        if !is_told(&self.emitted) {
            self.emitted = self.emitted.take().max(EmittedEvent::on_record(view.cluster, &self.pod));
        }
        if is_told(&self.emitted) {
            return;
        }
        let event = self.emitted.insert(EmittedEvent::after(self.emitted.as_ref(), state)).clone();
        let sibling = example.filter(|_| !self.has_diagnosis).map(|key| key.name.as_str());
        let note = view.guarded(|| Some(self.report(view, view.options.event_audience())?.event_note(sibling)));
        if let Some(note) = note.flatten() {
            let priority = if self.has_diagnosis { Priority::Routine } else { Priority::Bulk };
            let draft = EventDraft { pod: Arc::clone(&self.pod), event, note: note.into(), priority };
            self.decide(Output::Event, Wanted::Event(draft), decisions);
        }
    }

    fn outdate_draft(&mut self) {
        if self.is_drafted() {
            self.drafted = Drafted::Outdated;
        }
    }

    fn decide(&self, output: Output, wanted: Wanted, decisions: &mut Decisions) {
        decisions.writes.push((output.at(&self.pod.metadata.key()), wanted));
    }

    fn report<'a>(&'a self, view: &View<'a>, audience: Audience) -> Option<Report<'a>> {
        let Evaluation { analysis, verdict, .. } = self.evaluation.as_ref()?;
        Some(Report { cluster: view.cluster, pod: &self.pod, analysis, verdict, audience })
    }

    fn diagnosis(&self, view: &View, affected_pods: usize, priority: Priority) -> Option<Draft> {
        let report = self.report(view, view.options.diagnosis_audience())?;
        let mut diagnosis = report.diagnosis(affected_pods, view.cluster.now);
        diagnosis.metadata.owner_references = Some(vec![OwnerReference {
            api_version: "v1".to_owned(),
            kind: "Pod".to_owned(),
            name: self.pod.metadata.name.to_string(),
            uid: self.pod.metadata.uid.to_string(),
            ..OwnerReference::default()
        }]);
        Draft::of(Output::SchedulingDiagnosis, &diagnosis, priority)
    }
}

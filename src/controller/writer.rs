//! Makes one write, and records what came of it.
//!
//! Each is safe to repeat and to lose the answer of: a creation has a fixed name, an update names the version that it
//! replaces, and a deletion the object that it means.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::events::v1::Event, apimachinery::pkg::apis::meta::v1::Time};
use kube::{
    Resource,
    api::{DeleteParams, PostParams, Preconditions},
    core::Request,
};
use tokio::time::Instant;
use tracing::{debug, warn};

use super::{
    Context,
    emitted_event::EmittedEvent,
    failure::Failure,
    limiter::Priority,
    metrics::Operation,
    pending_pod::View,
    state::State,
    stored::{Digest, Stored},
    workload_state::WorkloadState,
    write_plan::{Verb, WritePlan},
};
use crate::{
    api::SchedulingDiagnosis,
    cluster::Owner,
    k8s::{Key, Str},
    sources::client::Raw,
};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Write {
    key: Key,
    verb: Verb,
    is_drift: bool,
    content: Content,
}

enum Content {
    Diagnosis { object: Box<SchedulingDiagnosis>, digest: Digest, transition: Timestamp },
    Deletion { uid: Str },
    Event { object: Box<Event>, pod_uid: Str, emitted_event: EmittedEvent },
}

impl Write {
    /// Words the plan's next task.
    pub fn compose(plan: &WritePlan, group: &mut WorkloadState, view: &View) -> Option<Self> {
        let task = plan.next.as_ref()?;
        let entry = group.entries.get_mut(&task.key)?;
        let content = match task.verb {
            Verb::Delete => Content::Deletion { uid: entry.stored.as_ref()?.uid.clone() },
            Verb::Create | Verb::Update => {
                let (pending, stored) = (entry.pending.as_mut()?, entry.stored.as_ref());
                let (mut object, digest) = pending.diagnosis(view, plan.census.affected_pods(pending.cause()?))?;
                let unchanged = stored.filter(|stored| stored.digest.outcome == digest.outcome);
                let transition = unchanged.and_then(|stored| stored.transition).unwrap_or(view.clock);
                object.status.as_mut()?.last_transition_time = Some(Time(transition));
                object.metadata.resource_version = stored.map(|stored| stored.version.to_string());
                Content::Diagnosis { object: Box::new(object), digest, transition }
            }
            Verb::Announce => {
                let pending = entry.pending.as_ref()?;
                let sibling = plan.census.example(pending.cause()?).filter(|_| entry.stored.is_none());
                let report = pending.report(view.cluster, view.options.event_audience())?;
                let note = report.event_note(sibling.map(|sibling| sibling.name.as_str()));
                let emitted_event =
                    EmittedEvent::after(pending.emitted.as_ref(), pending.evaluation.as_ref()?.state.clone());
                let object = Box::new(emitted_event.to_event(&pending.pod, note, view.clock));
                Content::Event { object, pod_uid: pending.pod.metadata.uid.clone(), emitted_event }
            }
        };
        Some(Self { key: task.key.clone(), verb: task.verb, is_drift: task.priority == Priority::Bulk, content })
    }

    pub async fn send(self, context: &Context, owner: &Owner) {
        let creations = usize::from(self.verb == Verb::Create);
        context.state.lock().creations += creations;
        let answer = Failure::within(TIMEOUT, async { context.client.request::<Raw>(self.request()?).await }).await;
        let mut state = context.state.lock();
        state.creations -= creations;

        let (object, verb) = self.verb.names();
        let failure = match (answer, self.verb) {
            (Ok(answer), _) => {
                debug!(pod = %self.key, object, verb, "written");
                context.metrics.writes(self.verb).inc();
                self.record(&mut state, Some(&answer));
                None
            }
            // Someone else has got there first, or an earlier attempt whose answer was lost.
            (Err(Failure { code: Some(404), .. }), Verb::Update | Verb::Delete)
            | (Err(Failure { code: Some(409), .. }), Verb::Announce) => {
                self.record(&mut state, None);
                None
            }
            (Err(failure), _) => Some(failure),
        };
        let is_first_failure = self.pace_retries(&mut state, owner, failure.is_some());
        if let Some(failure) = failure {
            context.metrics.errors(Operation::Write, failure.reason()).inc();
            // A conflict only means that the watch is a step behind.
            if is_first_failure && failure.code != Some(409) {
                warn!(pod = %self.key, reason = failure.message, "cannot {verb} the {object}, and will keep trying");
            } else {
                debug!(pod = %self.key, reason = failure.message, "cannot {verb} the {object}");
            }
        }
    }

    /// Built by hand so that the answer, of which only the version matters, is not decoded.
    fn request(&self) -> kube::Result<http::Request<Vec<u8>>> {
        let (namespace, name) = (Some(self.key.namespace.as_str()), self.key.name.as_str());
        let diagnoses = Request::new(SchedulingDiagnosis::url_path(&(), namespace));
        let post = PostParams { field_manager: Some("podfit".to_owned()), ..PostParams::default() };
        let request = match &self.content {
            Content::Diagnosis { object, .. } if self.verb == Verb::Create => diagnoses.create(&post, body(object)?),
            Content::Diagnosis { object, .. } => diagnoses.replace(name, &post, body(object)?),
            Content::Deletion { uid } => {
                let preconditions = Preconditions { uid: Some(uid.to_string()), resource_version: None };
                diagnoses.delete(name, &DeleteParams::default().preconditions(preconditions))
            }
            Content::Event { object, .. } => Request::new(Event::url_path(&(), namespace)).create(&post, body(object)?),
        };
        request.map_err(kube::Error::BuildRequest)
    }

    /// Records the effect at once, since the watch may take a while to show it.
    fn record(&self, state: &mut State, answer: Option<&Raw>) {
        let key = &self.key;
        match (&self.content, answer) {
            (Content::Diagnosis { object, digest, transition }, Some(answer)) => {
                let stored =
                    Stored::new(answer.meta(), object.spec.pod_ref.uid.as_str().into(), Some(*transition), *digest);
                // If the watch has gone past this version, it knows better.
                if stored.version > state.watched_version || state.stored_version(key) == Some(stored.version) {
                    state.set_stored(key, Some(stored));
                }
                if let Some(pending) = state.backlog.entry(key).and_then(|entry| entry.pending.as_mut())
                    && (self.is_drift || self.verb == Verb::Create)
                {
                    pending.drift.begin(Instant::now());
                }
            }
            (Content::Diagnosis { .. } | Content::Deletion { .. }, _) => state.set_stored(key, None),
            (Content::Event { pod_uid, emitted_event, .. }, _) => {
                let pending = state.backlog.entry(key).and_then(|entry| entry.pending.as_mut());
                if let Some(pending) = pending.filter(|pending| pending.pod.metadata.uid == *pod_uid) {
                    pending.note_event(Some(emitted_event.clone()));
                }
            }
        }
    }

    /// Returns whether the workload's last write of this sort had succeeded.
    fn pace_retries(&self, state: &mut State, owner: &Owner, has_failed: bool) -> bool {
        let Some(group) = state.backlog.groups.get_mut(owner) else { return false };
        if let Some(entry) = group.entries.get_mut(&self.key) {
            entry.failures = if has_failed { entry.failures.saturating_add(1) } else { 0 };
        }
        let retry = if self.verb == Verb::Announce { &mut group.event_retry } else { &mut group.diagnosis_retry };
        let was_working = !retry.has_begun();
        if has_failed {
            retry.begin(Instant::now());
        } else {
            retry.reset();
        }
        was_working
    }
}

fn body(object: &impl serde::Serialize) -> kube::Result<Vec<u8>> {
    serde_json::to_vec(object).map_err(kube::Error::SerdeError)
}

//! podfit's events. Each records its place in a series, so that neither a restart nor a retry doubles it.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::ObjectMeta;

use crate::{
    cluster::{Cluster, Owner},
    k8s::{self, Key, Kind, POD_DIAGNOSED, Pod, Str, WORKLOAD_DIAGNOSED, annotation},
};

const REPORTER: &str = "podfit";
/// A real UID has 36 characters, but that of an owner reference may be any text.
const MAX_UID_CHARS: usize = 64;

/// The object that an event is about.
pub struct Subject {
    pub object: Owner,
    pub uid: Str,
    pub reason: &'static str,
}

impl Subject {
    pub fn pod(pod: &Pod) -> Self {
        Self {
            object: Owner::of_kind(Kind::Pod, pod.metadata.key()),
            uid: pod.metadata.uid.clone(),
            reason: POD_DIAGNOSED,
        }
    }

    /// The owner of a `WorkloadDiagnosis` with this metadata.
    pub fn workload(diagnosis: &ObjectMeta) -> Option<Self> {
        let owner = diagnosis.owner_references.as_ref()?.first()?;
        let key = Key::new(&diagnosis.namespace.as_ref()?.into(), &owner.name.as_str().into());
        let object = Owner { api_version: owner.api_version.as_str().into(), kind: owner.kind.as_str().into(), key };
        Some(Self { object, uid: owner.uid.as_str().into(), reason: WORKLOAD_DIAGNOSED })
    }
}

pub struct EventDraft {
    subject: Subject,
    record: Record,
    note: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Record {
    /// Counts the object's events, since a state that it has been in before is news too.
    serial: u32,
    state: Str,
}

/// Remembers the last event on one object.
#[derive(Default)]
pub struct Announcer(Option<Record>);

impl Announcer {
    /// For a state whose event was sent so long ago that it has expired.
    pub fn mark_announced(&mut self, state: Str) {
        self.0.get_or_insert(Record { serial: 0, state });
    }

    /// For a new wait, whose state is news though an earlier wait ended in the same.
    pub fn start_over(&mut self, cluster: &Cluster, subject: &Subject) {
        let last = self.0.take().max(last_on_record(cluster, subject));
        self.0 = last.map(|last| Record { serial: last.serial.saturating_add(1), state: Str::default() });
    }

    /// The event for a state that is new.
    pub fn announce(
        &mut self,
        cluster: &Cluster,
        subject: Subject,
        state: Str,
        note: impl FnOnce() -> Option<String>,
    ) -> Option<Arc<EventDraft>> {
        let is_told = |last: &Option<Record>| last.as_ref().is_some_and(|last| last.state == state);
        if !is_told(&self.0) {
            self.0 = self.0.take().max(last_on_record(cluster, &subject));
        }
        if is_told(&self.0) {
            return None;
        }
        let serial = self.0.as_ref().map_or(1, |last| last.serial.saturating_add(1));
        let record = self.0.insert(Record { serial, state }).clone();
        Some(Arc::new(EventDraft { subject, record, note: note()? }))
    }
}

/// The last of those that the API server still holds.
fn last_on_record(cluster: &Cluster, subject: &Subject) -> Option<Record> {
    let read = |event: &k8s::Event| {
        let (serial, state) = event.metadata.annotations.get(annotation::PODFIT_STATE)?.split_once('-')?;
        Some(Record { serial: serial.parse().ok()?, state: state.into() })
    };
    let is_own = |event: &&k8s::Event| event.involved_object.uid == subject.uid && event.reason == subject.reason;
    cluster.events.named(&subject.object.key).filter(is_own).filter_map(read).max()
}

impl EventDraft {
    /// The same event gets the same name, so the server refuses it a second time.
    pub fn to_event(&self, now: Timestamp) -> Event {
        let Subject { object, uid, reason } = &self.subject;
        let record = format!("{}-{}", self.record.serial, self.record.state);
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
        let plain_uid: String = uid.chars().filter(is_plain).take(MAX_UID_CHARS).collect();
        Event {
            metadata: ObjectMeta {
                name: Some(format!("{REPORTER}-{plain_uid}-{record}").to_lowercase()),
                namespace: Some(object.key.namespace.to_string()),
                annotations: Some([(annotation::PODFIT_STATE.to_owned(), record)].into()),
                ..ObjectMeta::default()
            },
            regarding: Some(ObjectReference {
                api_version: Some(object.api_version.to_string()),
                kind: Some(object.kind.to_string()),
                namespace: Some(object.key.namespace.to_string()),
                name: Some(object.key.name.to_string()),
                uid: Some(uid.to_string()),
                ..ObjectReference::default()
            }),
            type_: Some("Warning".to_owned()),
            action: Some("Diagnose".to_owned()),
            reason: Some((*reason).to_owned()),
            note: Some(self.note.clone()),
            event_time: Some(MicroTime(now)),
            reporting_controller: Some(REPORTER.to_owned()),
            reporting_instance: Some(REPORTER.to_owned()),
            ..Event::default()
        }
    }
}

//! One object, as it is wanted and as it is stored.

use jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    controller::{
        backoff::Backoff,
        draft::{Priority, Wanted},
        emitted_event::EmittedEvent,
        output::{Output, Target, Verb},
        stored::{Digest, Stored},
    },
    k8s::Str,
};

#[derive(Default)]
pub struct Slot {
    pub wanted: Wanted,
    pub stored: Option<Stored>,
    pub drift: Option<Box<Backoff>>,
}

pub enum Need {
    Nothing,
    Write(Priority),
    /// Only numbers have moved, and the last such update was recent.
    Later(Instant),
    /// The worker must say what is wanted.
    Decision,
}

pub struct Write {
    pub target: Target,
    pub verb: Verb,
    pub content: Content,
}

pub enum Content {
    Diagnosis { json: String, digest: Digest, slows_drift: bool },
    Deletion { uid: Str },
    Event { json: String, event: EmittedEvent, pod_uid: Str },
}

impl Write {
    pub fn is_new_diagnosis(&self) -> bool {
        self.verb == Verb::Create && self.target.output != Output::Event
    }
}

impl Slot {
    pub fn need(&mut self) -> Need {
        match (&mut self.wanted, &self.stored) {
            (Wanted::Undecided | Wanted::Absent, None) => Need::Nothing,
            (Wanted::Undecided, Some(_)) => Need::Decision,
            (Wanted::Absent, Some(stored)) if stored.is_terminating => Need::Nothing,
            (Wanted::Absent, Some(_)) => Need::Write(Priority::Correction),
            (Wanted::Event(draft), _) => Need::Write(draft.priority),
            (Wanted::Diagnosis(draft), Some(stored)) if draft.matches(stored) => {
                draft.json = None;
                Need::Nothing
            }
            (Wanted::Diagnosis(draft), _) if draft.json.is_none() => Need::Decision,
            (Wanted::Diagnosis(draft), None) => Need::Write(draft.priority),
            (Wanted::Diagnosis(draft), Some(stored)) if stored.digest.news != draft.digest.news => {
                Need::Write(Priority::Correction)
            }
            (Wanted::Diagnosis(_), Some(_)) => {
                let held = self.drift.as_ref().and_then(|drift| drift.holds_until(Instant::now()));
                held.map_or(Need::Write(Priority::Bulk), Need::Later)
            }
        }
    }

    pub fn compose(&self, target: &Target, priority: Priority) -> Option<Write> {
        let stored = self.stored.as_ref();
        let (verb, content) = match &self.wanted {
            Wanted::Undecided => return None,
            Wanted::Absent => (Verb::Delete, Content::Deletion { uid: stored?.uid.clone() }),
            Wanted::Diagnosis(draft) => {
                let (json, digest) = (draft.to_json(target.output, stored)?, draft.digest);
                let content = Content::Diagnosis { json, digest, slows_drift: priority != Priority::Correction };
                (if stored.is_some() { Verb::Update } else { Verb::Create }, content)
            }
            Wanted::Event(draft) => {
                let json =
                    serde_json::to_string(&draft.event.to_event(&draft.pod, &draft.note, Timestamp::now())).ok()?;
                (
                    Verb::Create,
                    Content::Event { json, event: draft.event.clone(), pod_uid: draft.pod.metadata.uid.clone() },
                )
            }
        };
        Some(Write { target: target.clone(), verb, content })
    }

    /// The pod may have become due another event while this one was on its way.
    pub fn note_sent(&mut self, event: &EmittedEvent, pod_uid: &Str) {
        if matches!(&self.wanted, Wanted::Event(draft) if draft.event == *event && draft.pod.metadata.uid == *pod_uid) {
            self.wanted = Wanted::Absent;
        }
    }
}

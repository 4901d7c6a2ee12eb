//! One object, as it is wanted and as it is stored.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::{
    controller::{
        draft::{Priority, Wanted},
        event::EventDraft,
        output::{Output, Target, Verb},
        stored::{Digest, Stored},
    },
    k8s::Str,
    sources::client::Backoff,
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
}

pub struct Write {
    pub target: Target,
    pub verb: Verb,
    pub content: Content,
}

pub enum Content {
    Diagnosis { json: String, digest: Digest, slows_drift: bool },
    Deletion { uid: Str },
    Event { json: String, draft: Arc<EventDraft> },
}

impl Write {
    pub fn is_new_diagnosis(&self) -> bool {
        self.verb == Verb::Create && self.target.output != Output::Event
    }
}

impl Slot {
    /// What is stored, if the worker has not spoken of it.
    pub fn inherited(&self) -> Option<&Stored> {
        if matches!(self.wanted, Wanted::Undecided) { self.stored.as_ref() } else { None }
    }

    /// Whether it takes up room under the cap.
    pub fn is_kept(&self) -> bool {
        matches!(self.wanted, Wanted::Diagnosis(_)) || self.inherited().is_some()
    }

    pub fn need(&self) -> Need {
        match (&self.wanted, &self.stored) {
            (Wanted::Undecided, _) | (Wanted::Absent, None) => Need::Nothing,
            (Wanted::Absent, Some(stored)) if stored.is_terminating => Need::Nothing,
            (Wanted::Absent, Some(_)) => Need::Write(Priority::Correction),
            (Wanted::Event(_, priority), _) => Need::Write(*priority),
            (Wanted::Diagnosis(draft), Some(stored)) if draft.matches(stored) => Need::Nothing,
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
                let slows_drift = priority != Priority::Correction;
                let content = Content::Diagnosis { json: draft.to_json(stored)?, digest: draft.digest, slows_drift };
                (if stored.is_some() { Verb::Update } else { Verb::Create }, content)
            }
            Wanted::Event(draft, _) => {
                let json = serde_json::to_string(&draft.to_event(Timestamp::now())).ok()?;
                (Verb::Create, Content::Event { json, draft: Arc::clone(draft) })
            }
        };
        Some(Write { target: target.clone(), verb, content })
    }

    /// The object may have become due another event while this one was on its way.
    pub fn note_sent(&mut self, sent: &Arc<EventDraft>) {
        if matches!(&self.wanted, Wanted::Event(draft, _) if Arc::ptr_eq(draft, sent)) {
            self.wanted = Wanted::Absent;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::controller::draft::Draft;

    #[test]
    fn drifting_numbers_wait_for_their_backoff_and_a_new_cause_does_not() {
        let diagnosis = |cause, summary| json!({"status": {"cause": cause, "summary": summary}});
        let stored = Stored::read(Output::SchedulingDiagnosis, &diagnosis("NodesFull", "1 CPU is free").to_string());
        let need_for = |cause| {
            let draft = Draft::of(Output::SchedulingDiagnosis, &diagnosis(cause, "2 CPU are free"), Priority::First);
            let mut drift = Box::new(Backoff::drift());
            drift.begin(Duration::from_hours(1));
            Slot { wanted: Wanted::Diagnosis(draft.unwrap()), stored: Some(stored.clone()), drift: Some(drift) }.need()
        };
        assert!(matches!(need_for("NodesFull"), Need::Later(_)));
        assert!(matches!(need_for("NodesCordoned"), Need::Write(Priority::Correction)));
    }
}

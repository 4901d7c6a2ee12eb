//! What the worker wants written, in words already, so that sending it takes no analysis.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{
    emitted_event::EmittedEvent,
    output::Output,
    stored::{Digest, Stored, take_date},
};
use crate::k8s::{Pod, Str};

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A workload's first diagnosis of a cause.
    First,
    /// A stored diagnosis has become wrong.
    Correction,
    /// A further diagnosis, or the event that goes with one.
    Routine,
    /// Drifting numbers, and the events of pods past a cap.
    Bulk,
}

#[derive(Default)]
pub enum Wanted {
    /// Whatever is stored stays, until more is known.
    #[default]
    Undecided,
    Absent,
    Diagnosis(Draft),
    Event(EventDraft),
}

pub struct Draft {
    pub digest: Digest,
    /// Of its creation.
    pub priority: Priority,
    date: Option<Timestamp>,
    /// Let go once it is stored. If someone then changes the stored one, the worker words it again.
    pub json: Option<Box<str>>,
}

pub struct EventDraft {
    pub pod: Arc<Pod>,
    pub event: EmittedEvent,
    pub note: Str,
    pub priority: Priority,
}

impl Draft {
    pub fn of(output: Output, diagnosis: &impl Serialize, priority: Priority) -> Option<Self> {
        let mut object = serde_json::to_value(diagnosis).ok()?;
        let date = take_date(output, &mut object);
        Some(Self { digest: Digest::of(&object), priority, date, json: Some(object.to_string().into()) })
    }

    pub fn matches(&self, stored: &Stored) -> bool {
        stored.digest == self.digest && stored.date.is_some()
    }

    /// The object to send, in place of the stored one if there is any.
    pub fn to_object(&self, output: Output, stored: Option<&Stored>) -> Option<Value> {
        let mut object: Value = serde_json::from_str(self.json.as_ref()?).ok()?;
        // A wait began when it did, though the pods that showed it have been replaced, or the cause has changed.
        let still_holds =
            |old: &&Stored| output == Output::WorkloadDiagnosis || old.digest.outcome == self.digest.outcome;
        let dates = stored.filter(still_holds).and_then(|old| old.date).into_iter().chain(self.date);
        let date = dates.min().unwrap_or_else(Timestamp::now);
        object["status"][output.date_field()] = format!("{date:.0}").into();
        if let Some(stored) = stored {
            object["metadata"]["resourceVersion"] = stored.version.to_string().into();
            stored.foreign.iter().for_each(|foreign| json_patch::merge(&mut object["metadata"], foreign));
        }
        Some(object)
    }
}

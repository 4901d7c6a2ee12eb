//! What the worker wants written, in words already, so that sending it takes no analysis.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{
    event::EventDraft,
    output::Output,
    stored::{Digest, Stored, take_date},
};

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A workload's first diagnosis of a cause.
    First,
    /// A stored diagnosis has become wrong.
    Correction,
    /// A further diagnosis, or the event that goes with one.
    Routine,
    /// Drifting numbers, risks, and the events of those past a cap.
    Bulk,
}

#[derive(Default)]
pub enum Wanted {
    /// Whatever is stored stays, until more is known.
    #[default]
    Undecided,
    Absent,
    Diagnosis(Draft),
    Event(Arc<EventDraft>, Priority),
}

pub struct Draft {
    pub digest: Digest,
    /// Of its creation.
    pub priority: Priority,
    output: Output,
    date: Option<Timestamp>,
    json: Box<str>,
}

impl Draft {
    pub fn of(output: Output, diagnosis: &impl Serialize, priority: Priority) -> Option<Self> {
        let mut object = serde_json::to_value(diagnosis).ok()?;
        let date = take_date(output, &mut object);
        Some(Self {
            digest: Digest::of(&object),
            priority,
            output,
            date,
            json: serde_json::to_string(&object).ok()?.into(),
        })
    }

    pub fn matches(&self, stored: &Stored) -> bool {
        stored.digest == self.digest && stored.date.is_some() == self.output.date_field().is_some()
    }

    /// The JSON to send, in place of the stored object if there is any.
    pub fn to_json(&self, stored: Option<&Stored>) -> Option<String> {
        let mut object: Parts<'_> = serde_json::from_str(&self.json).ok()?;
        let date = to_raw_value(&format!("{:.0}", self.date_after(stored))).ok()?;
        if let Some(field) = self.output.date_field() {
            object.status.insert(field, &date);
        }
        if let Some(stored) = stored {
            object.metadata["resourceVersion"] = stored.version.to_string().into();
            if let Some(foreign) = &stored.foreign {
                json_patch::merge(&mut object.metadata, foreign);
            }
        }
        serde_json::to_string(&object).ok()
    }

    /// A wait began when it did, though the pods that showed it have been replaced, or the cause has changed.
    fn date_after(&self, stored: Option<&Stored>) -> Timestamp {
        let stored_date = match stored {
            Some(old) if self.output == Output::WorkloadDiagnosis || old.digest.outcome == self.digest.outcome => {
                old.date
            }
            _ => None,
        };
        [stored_date, self.date].into_iter().flatten().min().unwrap_or_else(Timestamp::now)
    }
}

/// A diagnosis, taken apart only as far as sending changes it.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Parts<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Value,
    spec: &'a RawValue,
    status: BTreeMap<&'a str, &'a RawValue>,
}

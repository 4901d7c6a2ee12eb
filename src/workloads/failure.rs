//! Tells an error of another program in the same way, whichever step it stopped.

use super::{Context, Recorder, messages::without_ids};
use crate::{
    api::{Outlook, WorkloadCause},
    findings::{
        errors::{Blame, Known, Reading, innermost},
        summary::MAX_SUMMARY_BYTES,
    },
    text::{Text, text},
};

/// A shorter quote says nothing. The finding `Reported` has the whole.
const MIN_QUOTE_BYTES: usize = 24;
const AROUND_QUOTE: &str = r#" The error is ""."#;

impl Context<'_> {
    /// What the table of errors may name at any layer.
    pub fn known(&self) -> Known {
        Known::default().with("template", self.template()).with("namespace", self.f.home())
    }
}

impl Recorder<'_> {
    /// States the cause as `OPENING: FAULT. The error is "INNERMOST".`, with the advice for it.
    pub fn failure(
        &mut self,
        cx: &Context<'_>,
        cause: WorkloadCause,
        opening: &Text,
        reading: &Reading,
        error: &str,
    ) -> &mut Self {
        let summary = text!(cx.f, "{}: {}.", opening, reading.fault);
        let room = MAX_SUMMARY_BYTES.saturating_sub(summary.len() + AROUND_QUOTE.len());
        let quote = innermost(&without_ids(error), room);
        self.cause(cause, summary);
        if reading.parts.is_empty() && room >= MIN_QUOTE_BYTES && !quote.is_empty() {
            self.also(text!(cx.f, "The error is \"{}\".", quote));
        }
        for headline in &reading.headlines {
            self.headline(headline.clone());
        }
        self.found.remedies.extend(reading.advice.iter().cloned());
        self.outlook(if reading.may_pass { Outlook::Unknown } else { Outlook::NeedsChange })
            .open_if(!matches!(reading.blames, Blame::Workload | Blame::Login))
    }
}

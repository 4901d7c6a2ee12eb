//! Tells an error of another program in the same way, whichever step it stopped.

use super::{
    Context, Recorder,
    messages::{says, without_ids},
};
use crate::{
    api::{Outlook, WorkloadCause},
    cluster::MEMORY,
    findings::{
        errors::{Blame, Known, Reading, innermost},
        summary::MAX_SUMMARY_BYTES,
    },
    k8s::{PodSpec, Quantity, Str, annotation},
    text::{Text, own, text},
};

/// A shorter quote says nothing. The finding `Reported` has the whole.
const MIN_QUOTE_BYTES: usize = 24;
/// In bytes. No runtime starts a container with less.
const LEAST_MEMORY: i64 = 1 << 20;
const AROUND_QUOTE: &str = r#" The error is ""."#;

impl Context<'_> {
    /// What the table of errors may name at any layer.
    pub fn known(&self) -> Known {
        let known = Known::default().with("template", self.template()).with("namespace", self.f.home());
        known.flag("is_early_hook", self.is_early_hook())
    }

    /// The same for a pod, and for the container that fails if one does.
    pub fn known_of(&self, spec: &PodSpec, container: Option<&Str>) -> Known {
        let meant = spec.all_containers().filter(|each| container.is_none_or(|name| each.name == *name));
        let limits = meant.map(|each| &each.resources).chain([&spec.resources]);
        let limit = limits.filter_map(|each| each.limits.get(MEMORY).copied()).filter(|limit| limit.millis() > 0).min();
        let tiny = limit.filter(|limit| limit.millis() / 1000 < LEAST_MEMORY);
        self.known()
            .with("container", container.map(own))
            .with("memory_limit", limit.map(Text::from))
            .with("meant_limit", tiny.and_then(mebibytes_meant).map(|number| text!(self.f, "{}Mi", number)))
            .flag("is_limit_tiny", tiny.is_some())
    }

    /// Whether Helm or Argo CD runs the workload before it makes the release's other objects.
    pub fn is_early_hook(&self) -> bool {
        let Some(annotations) = self.workload().map(|workload| &workload.metadata.annotations) else { return false };
        let phases = annotations.get(annotation::ARGO_HOOK).or(annotations.get(annotation::HELM_HOOK));
        phases.is_some_and(|phases| says(phases, &["pre-install", "pre-upgrade", "presync"]))
    }
}

/// 128, for a limit of `128m` or `128`.
fn mebibytes_meant(limit: Quantity) -> Option<i64> {
    [limit.millis(), limit.millis() / 1000].into_iter().find(|number| (16..=16_384).contains(number))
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
            .blame_unclear_if(!matches!(reading.blames, Blame::Workload | Blame::Login))
    }
}

//! The text of `podfit status`: the incidents, largest first, and then the other workloads.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    MAX_SHOWN_IN_FULL, diagnosis,
    page::{BAD, COMMAND, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
    sentences, warnings,
};
use crate::{
    api::{Outlook, WorkloadDiagnosis, WorkloadStatus},
    cluster::{Access, Coverage},
    explainer::Selection,
    k8s::Kind,
    text::counted,
};

/// The rest of a large incident is only counted.
const MAX_LISTED: usize = 20;
/// A longer name sticks out. `format!` panics at a width above `u16::MAX`.
const MAX_COLUMN_WIDTH: usize = 100;
/// An overview leaves such a command out whole, since a part of one must never be pasted.
const LONG_COMMAND_BYTES: usize = 200;
const HOW_TO_SEE_MORE: &str = "For the evidence, name one: podfit status KIND/NAME -n NAMESPACE";

#[derive(Clone, Copy)]
struct Entry<'a> {
    diagnosis: &'a WorkloadDiagnosis,
    status: &'a WorkloadStatus,
}

pub fn text(diagnoses: &[WorkloadDiagnosis], selection: &Selection, now: Timestamp) -> String {
    let mut page = Page::default();
    let entries =
        diagnoses.iter().filter_map(|diagnosis| Some(Entry { diagnosis, status: diagnosis.status.as_ref()? }));
    let (mut incidents, mut others) = (BTreeMap::<&str, Vec<Entry<'_>>>::new(), Vec::new());
    for entry in entries.sorted_by_key(|entry| Reverse(entry.blocked())) {
        match entry.status.incident.as_ref().filter(|_| diagnoses.len() > 1) {
            Some(incident) => incidents.entry(&incident.id).or_default().push(entry),
            None => others.push(entry),
        }
    }
    match diagnoses.len() {
        0 => page.paragraph(GOOD, "", &format!("No workload lacks pods{}.", sentences::scope(selection))),
        1 => {}
        count => page.paragraph(STRONG, "", &format!("{count} workloads lack pods.")),
    }
    let is_brief = !incidents.is_empty() || others.len() > MAX_SHOWN_IN_FULL;
    for entries in incidents.values().sorted_by_key(|entries| Reverse((entries.len(), blocked(entries)))) {
        incident(&mut page, entries);
    }
    for entry in others {
        page.gap();
        entry.verdict(&mut page, now);
        if is_brief { entry.advice(&mut page, "") } else { entry.evidence(&mut page) }
    }
    if is_brief {
        page.gap();
        page.paragraph(QUIET, "", HOW_TO_SEE_MORE);
    }
    page.into()
}

fn blocked(entries: &[Entry<'_>]) -> i64 {
    entries.iter().map(Entry::blocked).sum()
}

fn incident(page: &mut Page, entries: &[Entry<'_>]) {
    let Some(incident) = entries.first().and_then(|entry| entry.status.incident.as_ref()) else { return };
    let size = format!("{}, {} held", counted(entries.len(), "workload"), counted(blocked(entries), "pod"));
    page.gap();
    page.pair("", (BAD, &format!("Incident {}", incident.id)), (PLAIN, &size));
    page.paragraph(PLAIN, "  ", &incident.summary);
    let listed = &entries[..entries.len().min(MAX_LISTED)];
    let width = |column: fn(&Entry<'_>) -> usize| listed.iter().map(column).max().unwrap_or(0).min(MAX_COLUMN_WIDTH);
    let (names, counts) = (width(|entry| entry.name().len()), width(|entry| entry.status.ready.len()));
    for entry in listed {
        let WorkloadStatus { ready, stage, cause, .. } = entry.status;
        page.line(&[
            (PLAIN, "    "),
            (STRONG, &format!("{:names$}", entry.name())),
            (PLAIN, &format!("  {ready:>counts$}  {stage}: {cause}")),
        ]);
    }
    if entries.len() > listed.len() {
        page.line(&[(PLAIN, &format!("    and {} more", entries.len() - listed.len()))]);
    }
    // The advice that most of them get. Where it is one workload's alone, it says whose.
    let votes = entries.iter().filter_map(Entry::first_advice).counts();
    let support = |entry: &Entry<'_>| entry.first_advice().and_then(|advice| votes.get(advice)).copied().unwrap_or(0);
    if let Some(best) = entries.iter().min_by_key(|entry| Reverse(support(entry))) {
        best.advice(
            page,
            &if support(best) == 1 && entries.len() > 1 { format!("For {}: ", best.name()) } else { String::new() },
        );
    }
}

impl<'a> Entry<'a> {
    fn name(&self) -> String {
        let (workload, namespace) = (&self.diagnosis.spec.workload_ref, self.diagnosis.metadata.namespace.as_deref());
        format!("{} {}/{}", workload.kind, namespace.unwrap_or_default(), workload.name)
    }

    fn blocked(&self) -> i64 {
        self.status.replicas.as_ref().map_or(0, |replicas| replicas.blocked)
    }

    fn first_advice(&self) -> Option<&'a str> {
        Some(&self.status.remedies.first()?.description)
    }

    fn verdict(&self, page: &mut Page, now: Timestamp) {
        let WorkloadStatus { ready, stage, cause, outlook, summary, since, .. } = self.status;
        let wait = since.as_ref().map(|since| now.duration_since(since.0)).filter(|wait| wait.as_secs() > 0);
        let wait = wait.map(|wait| format!(" for {}", sentences::age(wait))).unwrap_or_default();
        page.pair(
            "",
            (STRONG, &self.name()),
            (PLAIN, &format!("{ready} ready, {} held{wait}", counted(self.blocked(), "pod"))),
        );
        let tone = if *outlook == Outlook::Resolving.to_string() || cause == "Undetermined" { WARY } else { BAD };
        page.pair("  ", (tone, &format!("{stage}: {cause}")), (PLAIN, sentences::outlook(outlook)));
        page.paragraph(PLAIN, "  ", summary);
    }

    fn advice(&self, page: &mut Page, whose: &str) {
        if let Some(best) = self.status.remedies.first() {
            page.paragraph(PLAIN, "  > ", &format!("{whose}{}", best.description));
            if best.command.len() < LONG_COMMAND_BYTES {
                best.command.lines().for_each(|line| page.line(&[(PLAIN, "    "), (COMMAND, line)]));
            }
        }
    }

    fn evidence(&self, page: &mut Page) {
        if let Some(incident) = &self.status.incident {
            page.heading("Incident", &incident.id);
            page.paragraph(PLAIN, "  ", &incident.summary);
        }
        let findings = self.status.findings.iter().filter(|it| !self.status.summary.contains(&it.message));
        diagnosis::notes(page, "Also found", findings);
        diagnosis::remedies(
            page,
            &self.status.remedies,
            self.status.replicas.as_ref().map_or(0, |replicas| replicas.blocked),
        );
    }
}

pub fn from_controller() -> String {
    warnings(["you may not read all that the answers depend on, so some are those of podfit's controller"])
}

/// Warnings of what the input cannot show, so that silence is not taken for health.
pub fn caveats(coverage: &Coverage, selection: &Selection) -> String {
    let namespace = match coverage.of(Kind::Pod) {
        Access::OnlyIn(only) => only,
        _ => selection.namespace.as_deref().unwrap_or_default(),
    };
    let lacks = |kind| coverage.lack(kind, namespace).is_some();
    let is_forbidden = |kind| lacks(kind) && *coverage.of(kind) != Access::NotInFile;
    let makers = [Kind::Deployment, Kind::ReplicaSet, Kind::StatefulSet, Kind::DaemonSet, Kind::Job];
    let unread = makers
        .into_iter()
        .chain([Kind::Event])
        .filter(|kind| is_forbidden(*kind))
        .map(|kind| kind.api().plural)
        .join(", ");
    let caveats = [
        (selection.namespace.is_none() && matches!(coverage.of(Kind::Pod), Access::OnlyIn(_)))
            .then(|| format!("only namespace {namespace} was read: you may not list pods in all namespaces")),
        (!unread.is_empty())
            .then(|| format!("{unread} could not be read, so a workload that lacks pods may be missed")),
        (makers.into_iter().all(lacks) && unread.is_empty()).then(|| {
            "the input has no Deployments, Jobs or the like, so pods that were never created do not show".to_owned()
        }),
    ];
    warnings(caveats.into_iter().flatten())
}

//! The text of `podfit status`: what is down, then the incidents, largest first, and then the other workloads.

mod markdown;
mod sections;

use itertools::Itertools;
use jiff::Timestamp;

use self::sections::{Entry, Section, sections, short_command};
use super::{
    MAX_SHOWN_IN_FULL, diagnosis,
    page::{BAD, COMMAND, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
    sentences, warnings,
};
use crate::{
    api::{Outlook, WorkloadStatus},
    cluster::{Access, Coverage},
    explainer::Selection,
    k8s::Kind,
    text::counted,
    workloads::Overview,
};

/// The rest of a large incident is only counted.
const MAX_LISTED: usize = 20;
/// A longer name sticks out. `format!` panics at a width above `u16::MAX`.
const MAX_COLUMN_WIDTH: usize = 100;
/// So many workloads that are down are named at the top.
const MAX_NAMED_DOWN: usize = 6;
const HOW_TO_SEE_MORE: &str = "For the evidence, name one: podfit status KIND/NAME -n NAMESPACE";
const SEE_PLAN: &str = "For the nodes that would bring back all such pods together:";
const CONTROLLER_KINDS: [Kind; 5] = [Kind::Deployment, Kind::ReplicaSet, Kind::StatefulSet, Kind::DaemonSet, Kind::Job];

pub struct Answer<'a> {
    pub overview: &'a Overview,
    pub selection: &'a Selection,
    pub coverage: &'a Coverage,
    pub now: Timestamp,
    /// The command for a plan of the same cluster.
    pub plan: &'a str,
}

impl Answer<'_> {
    pub fn text(&self) -> String {
        let Self { overview, selection, coverage, now, plan } = *self;
        let sections = sections(&overview.diagnoses);
        let mut page = Page::default();
        if let Some((line, is_all_clear)) = sections::verdict(overview, selection, coverage) {
            page.paragraph(if is_all_clear { GOOD } else { STRONG }, "", &line);
        }
        let down = sections.iter().flat_map(|section| &section.entries).filter(|entry| entry.is_down()).collect_vec();
        if sections.len() > 1 && !down.is_empty() {
            let more = (down.len() > MAX_NAMED_DOWN).then(|| format!("and {} more", down.len() - MAX_NAMED_DOWN));
            let names = down.iter().take(MAX_NAMED_DOWN).map(|entry| entry.name()).chain(more).join(", ");
            page.beside(&[(BAD, "DOWN: ")], PLAIN, &names);
        }
        let is_brief = sections.iter().any(|section| section.incident.is_some()) || sections.len() > MAX_SHOWN_IN_FULL;
        for section in &sections {
            page.gap();
            match section.incident {
                Some(_) => incident(&mut page, section),
                None => verdict(&mut page, &section.entries[0], now),
            }
            if is_brief { advice(&mut page, section, plan) } else { evidence(&mut page, &section.entries[0]) }
        }
        remarks(&mut page, overview);
        if is_brief {
            page.gap();
            page.paragraph(QUIET, "", HOW_TO_SEE_MORE);
        }
        page.into()
    }
}

fn remarks(page: &mut Page, Overview { diagnoses, starting, remarks, .. }: &Overview) {
    if !diagnoses.is_empty() && starting.len() + remarks.len() > 0 {
        page.gap();
    }
    starting.iter().take(MAX_LISTED).for_each(|each| page.paragraph(PLAIN, "", &sections::starting(each)));
    if starting.len() > MAX_LISTED {
        page.paragraph(PLAIN, "", &format!("So are {} more.", starting.len() - MAX_LISTED));
    }
    remarks.iter().take(MAX_LISTED).for_each(|remark| page.paragraph(WARY, "", remark));
}

fn incident(page: &mut Page, section: &Section<'_>) {
    let Some(incident) = section.incident else { return };
    let entries = &section.entries;
    page.pair("", (BAD, &format!("Incident {}", incident.id)), (PLAIN, &section.size()));
    page.paragraph(PLAIN, "  ", &incident.summary);
    let listed = &entries[..entries.len().min(MAX_LISTED)];
    let width = |column: fn(&Entry<'_>) -> usize| listed.iter().map(column).max().unwrap_or(0).min(MAX_COLUMN_WIDTH);
    let (names, counts) = (width(|entry| entry.name().len()), width(|entry| entry.status.ready.len()));
    let indent = if entries[0].is_down() { "       " } else { "    " };
    for entry in listed {
        let WorkloadStatus { ready, stage, cause, .. } = entry.status;
        page.line(&[
            if entry.is_down() { (BAD, "  DOWN ") } else { (PLAIN, indent) },
            (STRONG, &format!("{:names$}", entry.name())),
            (PLAIN, &format!("  {ready:>counts$}  {stage}: {cause}")),
        ]);
    }
    if entries.len() > listed.len() {
        page.line(&[(PLAIN, &format!("{indent}and {} more", entries.len() - listed.len()))]);
    }
    if let Some(example) = section.example() {
        page.paragraph(PLAIN, "  ", &example);
    }
}

fn verdict(page: &mut Page, entry: &Entry<'_>, now: Timestamp) {
    let WorkloadStatus { ready, stage, cause, outlook, summary, since, .. } = entry.status;
    let wait = since.as_ref().map(|since| now.duration_since(since.0)).filter(|wait| wait.as_secs() > 0);
    let wait = wait.map(|wait| format!(" for {}", sentences::age(wait))).unwrap_or_default();
    let (style, title) = if entry.is_down() { (BAD, format!("DOWN {}", entry.name())) } else { (STRONG, entry.name()) };
    let counts = format!("{ready} ready, {} held{wait}", counted(entry.blocked(), "pod"));
    page.pair("", (style, &title), (PLAIN, &counts));
    let tone = if *outlook == Outlook::Resolving.to_string() || cause == "Undetermined" { WARY } else { BAD };
    page.pair("  ", (tone, &format!("{stage}: {cause}")), (PLAIN, sentences::outlook(outlook)));
    page.paragraph(PLAIN, "  ", summary);
}

fn advice(page: &mut Page, section: &Section<'_>, plan: &str) {
    section.clues.iter().for_each(|clue| page.paragraph(PLAIN, "  ", &clue.message));
    for (description, remedy) in section.advice() {
        page.paragraph(PLAIN, "  > ", &description);
        if let Some(command) = short_command(remedy) {
            if !remedy.cost.is_empty() {
                page.paragraph(QUIET, "    Cost: ", &remedy.cost);
            }
            command.lines().for_each(|line| page.line(&[(PLAIN, "    "), (COMMAND, line)]));
        }
    }
    if section.needs_plan() {
        page.paragraph(PLAIN, "  > ", SEE_PLAN);
        page.line(&[(PLAIN, "    "), (COMMAND, plan)]);
    }
}

fn evidence(page: &mut Page, entry: &Entry<'_>) {
    let status = entry.status;
    if let Some(incident) = &status.incident {
        page.heading("Incident", &incident.id);
        page.paragraph(PLAIN, "  ", &incident.summary);
    }
    diagnosis::notes(page, "Also found", status.findings.iter().filter(|it| !status.summary.contains(&it.message)));
    diagnosis::remedies(page, &status.remedies, entry.blocked());
}

pub fn from_controller() -> String {
    warnings(["you may not read all that the answers depend on, so some are those of podfit's controller"])
}

/// Warnings of what the input cannot show, so that silence is not taken for health.
pub fn caveats(coverage: &Coverage, selection: &Selection) -> String {
    warnings(gaps(coverage, selection))
}

/// Whether the pods and the workloads that want them were all read.
fn is_counted(coverage: &Coverage, selection: &Selection) -> bool {
    let namespace = selection.namespace.as_deref().unwrap_or_default();
    let lacks = |kind| coverage.lack(kind, namespace);
    lacks(Kind::Pod).is_none()
        && CONTROLLER_KINDS.into_iter().any(|kind| lacks(kind).is_none())
        && CONTROLLER_KINDS.into_iter().all(|kind| lacks(kind).is_none_or(|access| *access == Access::NotInFile))
}

fn gaps(coverage: &Coverage, selection: &Selection) -> Vec<String> {
    let namespace = match coverage.of(Kind::Pod) {
        Access::OnlyIn(only) => only,
        _ => selection.namespace.as_deref().unwrap_or_default(),
    };
    let lacks = |kind| coverage.lack(kind, namespace).is_some();
    let is_forbidden = |kind: &Kind| lacks(*kind) && *coverage.of(*kind) != Access::NotInFile;
    let unread =
        CONTROLLER_KINDS.into_iter().chain([Kind::Event]).filter(is_forbidden).map(|kind| kind.api().plural).join(", ");
    let mut gaps = Vec::new();
    if *coverage.of(Kind::Pod) == Access::NotInFile {
        gaps.push(
            "the input has no pods, so those that wait do not show. Add the output of `kubectl get pods -A -o yaml`"
                .into(),
        );
    }
    if selection.namespace.is_none() && matches!(coverage.of(Kind::Pod), Access::OnlyIn(_)) {
        gaps.push(format!("only namespace {namespace} was read: you may not list pods in all namespaces"));
    }
    if !unread.is_empty() {
        gaps.push(format!("{unread} could not be read, so a workload that lacks pods may be missed"));
    } else if CONTROLLER_KINDS.into_iter().all(lacks) {
        gaps.push("the input has no Deployments, Jobs or the like, so pods that were never created do not show".into());
    }
    gaps
}

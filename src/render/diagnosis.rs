//! One diagnosis: the verdict, the evidence, and what to do, which ends up beside the prompt.

use anstyle::Style;
use jiff::Timestamp;

use super::{
    nodes,
    page::{BAD, COMMAND, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
    sentences,
};
use crate::{
    api::{AutoscalerState, Cause, Note, Outlook, Remedy, SchedulingDiagnosis, Status},
    explainer::has_cause,
    text::counted,
};

pub fn is_good_news(diagnosis: &SchedulingDiagnosis) -> bool {
    has_cause(diagnosis, Cause::None) && !diagnosis.status.as_ref().is_some_and(sentences::is_disputed)
}

pub fn brief(page: &mut Page, diagnosis: &SchedulingDiagnosis, now: Timestamp) {
    let Some(status) = &diagnosis.status else { return };
    verdict(page, diagnosis, status, now);
    if let Some(best) = status.remedies.first() {
        page.paragraph(PLAIN, "  > ", &best.description);
    }
}

pub fn full(page: &mut Page, diagnosis: &SchedulingDiagnosis, now: Timestamp, all_nodes: bool) {
    let Some(status) = &diagnosis.status else { return };
    verdict(page, diagnosis, status, now);
    let findings = status.findings.iter().filter(|finding| !status.summary.contains(&finding.message));
    if is_good_news(diagnosis) && !all_nodes {
        return findings.for_each(|finding| page.paragraph(PLAIN, "  - ", &finding.message));
    }
    nodes::funnel(page, status);
    nodes::closest(page, status, all_nodes);
    notes(page, "Also found", findings);
    notes(page, "Ruled out", status.ruled_out.iter());
    scheduler_and_autoscaler(page, status);
    remedies(page, &status.remedies, status.affected_pods);
    if status.truncated.iter().any(|list| list == "remedies") {
        page.paragraph(
            QUIET,
            "  ",
            "There may be other remedies: the search was cut short, or they were too long to show.",
        );
    }
}

fn verdict(page: &mut Page, diagnosis: &SchedulingDiagnosis, status: &Status, now: Timestamp) {
    let (name, context) = sentences::title(diagnosis, status, now);
    page.pair("", (STRONG, &name), (PLAIN, &context));
    let (headline, outlook) = sentences::verdict(status);
    page.pair("  ", (tone(diagnosis, status), &headline), (PLAIN, outlook));
    page.paragraph(PLAIN, "  ", &status.summary);
}

fn tone(diagnosis: &SchedulingDiagnosis, status: &Status) -> Style {
    if is_good_news(diagnosis) {
        return GOOD;
    }
    let is_in_doubt = has_cause(diagnosis, Cause::None) || has_cause(diagnosis, Cause::Undetermined);
    if is_in_doubt || status.outlook == Outlook::Resolving.to_string() { WARY } else { BAD }
}

pub fn notes<'a>(page: &mut Page, title: &str, notes: impl Iterator<Item = &'a Note>) {
    for (position, note) in notes.enumerate() {
        if position == 0 {
            page.heading(title, "");
        }
        page.paragraph(PLAIN, "  - ", &note.message);
    }
}

fn scheduler_and_autoscaler(page: &mut Page, status: &Status) {
    if let Some(scheduler) = status.scheduler.as_ref().filter(|scheduler| !scheduler.message.is_empty()) {
        page.heading("Scheduler", sentences::agreement(&scheduler.agreement));
        page.paragraph(QUIET, "  ", &scheduler.message);
    }
    if let Some(autoscaler) =
        status.autoscaler.as_ref().filter(|it| it.state != AutoscalerState::NotDetected.to_string())
    {
        page.heading("Autoscaler", &autoscaler.state);
        page.paragraph(PLAIN, "  ", &autoscaler.message);
    }
}

pub fn remedies(page: &mut Page, remedies: &[Remedy], waiting: i64) {
    if !remedies.is_empty() {
        page.heading("What to do", "");
    }
    (1..).zip(remedies).for_each(|(number, each)| remedy(page, number, each, Some(waiting)));
}

/// `waiting` is how many pods it is meant for. A plan's actions have none: they are checked together, and get no mark.
pub fn remedy(page: &mut Page, number: usize, remedy: &Remedy, waiting: Option<i64>) {
    let lead = format!("  {number}. ");
    let indent = " ".repeat(lead.len());
    page.paragraph(PLAIN, &lead, &remedy.description);
    match (remedy.verified, remedy.places) {
        _ if waiting.is_none() => {}
        (true, places) => {
            let pods = match places.unwrap_or(1) {
                1 if waiting <= Some(1) => "the pod".into(),
                places => counted(places, "pod"),
            };
            page.paragraph(GOOD, &indent, &format!("Checked: it places {pods}, and no workload loses one."))
        }
        (false, Some(_)) => page.paragraph(WARY, &indent, "Not verified."),
        (false, None) => {}
    }
    if !remedy.cost.is_empty() {
        page.paragraph(PLAIN, &format!("{indent}Cost: "), &remedy.cost);
    }
    // The terminal folds a long line without changing what is copied from it.
    remedy.command.lines().for_each(|line| page.line(&[(PLAIN, &indent), (COMMAND, line)]));
}

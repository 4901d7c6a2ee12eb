//! `podfit status -o markdown`, for a pull request or a job's summary.

use super::{
    Answer,
    sections::{self, Entry, Section, sections},
};
use crate::render::{
    MAX_SHOWN_IN_FULL,
    markdown::{self, code, text},
    sentences,
};

/// GitHub takes at most 65,536 characters in a comment.
const MAX_SECTIONS: usize = 15;

impl Answer<'_> {
    pub fn markdown(&self) -> String {
        let Self { overview, selection, coverage, plan, .. } = *self;
        let sections = sections(&overview.diagnoses);
        let verdict = sections::verdict(overview, selection, coverage).map(|(line, _)| format!("**{}**", text(&line)));
        let mut blocks = Vec::from_iter(verdict);
        for section in sections.iter().take(MAX_SECTIONS) {
            match section.incident {
                Some(_) => incident(&mut blocks, section, plan),
                None => workload(&mut blocks, section, overview.diagnoses.len() <= MAX_SHOWN_IN_FULL),
            }
        }
        let rest: Vec<_> = sections.iter().skip(MAX_SECTIONS).flat_map(|section| section.entries.clone()).collect();
        if !rest.is_empty() {
            blocks.extend(["### Others".to_owned(), table(&rest)]);
        }
        let starting = overview.starting.iter().take(super::MAX_LISTED).map(sections::starting);
        let remarks = overview.remarks.iter().map(ToString::to_string);
        blocks.push(list(starting.chain(remarks)));
        let caveats = super::gaps(coverage, selection);
        blocks.extend(caveats.iter().map(|caveat| format!("> Warning: {}", text(caveat))));
        blocks.iter().filter(|block| !block.is_empty()).map(|block| format!("{}\n\n", block.trim_end())).collect()
    }
}

fn incident(blocks: &mut Vec<String>, section: &Section<'_>, plan: &str) {
    let Some(incident) = section.incident else { return };
    blocks.push(format!("### Incident {}: {}", code(&incident.id), section.size()));
    blocks.extend([text(&incident.summary), table(&section.entries)]);
    blocks.extend(section.example().map(|example| text(&example)));
    clues_and_advice(blocks, section);
    if section.needs_plan() {
        blocks.push(format!("{} {}", super::SEE_PLAN, code(plan)));
    }
}

fn workload(blocks: &mut Vec<String>, section: &Section<'_>, is_in_full: bool) {
    let (entry, status) = (section.entries[0], section.entries[0].status);
    blocks.push(format!("### {}{}: {} ready", mark(&entry), code(&entry.name()), text(&status.ready)));
    let (stage, cause, outlook) = (text(&status.stage), text(&status.cause), sentences::outlook(&status.outlook));
    blocks.push(format!("**{stage}: {cause}** {outlook}. {}", text(&status.summary)));
    if !is_in_full {
        return clues_and_advice(blocks, section);
    }
    blocks.extend(status.incident.iter().map(|it| format!("Incident {}: {}", code(&it.id), text(&it.summary))));
    blocks.push(list(status.findings.iter().map(|finding| finding.message.clone())));
    blocks.extend(status.remedies.iter().map(|remedy| markdown::remedy(&remedy.description, remedy)));
}

fn clues_and_advice(blocks: &mut Vec<String>, section: &Section<'_>) {
    blocks.push(list(section.clues.iter().map(|clue| clue.message.clone())));
    blocks.extend(section.advice().iter().map(|(description, remedy)| markdown::remedy(description, remedy)));
}

fn table(entries: &[Entry<'_>]) -> String {
    let mut rows = "| Workload | Ready | Stage | Cause | In short |\n|---|---|---|---|---|\n".to_owned();
    for entry in entries.iter().take(super::MAX_LISTED) {
        let status = entry.status;
        let cells = [&status.ready, &status.stage, &status.cause, &status.headline].map(|cell| text(cell)).join(" | ");
        rows += &format!("| {}{} | {cells} |\n", mark(entry), code(&entry.name()));
    }
    match entries.len().saturating_sub(super::MAX_LISTED) {
        0 => rows,
        more => format!("{rows}\nAnd {more} more."),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {}\n", text(&item))).collect()
}

fn mark(entry: &Entry<'_>) -> &'static str {
    if entry.is_down() { "**DOWN** " } else { "" }
}

//! Answers as text for a terminal, or as JSON or YAML. A diagnosis is drawn from the resource alone, so one that the
//! controller stored looks the same as one made here.

pub mod audit;
mod diagnosis;
pub mod markdown;
mod nodes;
mod page;
pub mod plan;
mod sentences;
pub mod status;
#[cfg(test)]
mod tests;
pub mod wait;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use self::page::Page;
pub use self::sentences::not_found;
use crate::{
    api::SchedulingDiagnosis,
    explainer::Remark,
    sources::{live::Failure, snapshot::Kinds},
    text::is_unprintable,
};

/// More than this many would push the first verdict far off the screen, so each gets a few lines instead.
const MAX_SHOWN_IN_FULL: usize = 3;

/// Bad news comes first.
pub fn text(diagnoses: &[SchedulingDiagnosis], remarks: &[Remark], now: Timestamp, all_nodes: bool) -> String {
    let mut page = Page::default();
    let (good, bad): (Vec<_>, Vec<_>) = diagnoses.iter().partition(|each| diagnosis::is_good_news(each));
    let is_brief = bad.len() > MAX_SHOWN_IN_FULL && !all_nodes;
    for each in bad.into_iter().chain(good) {
        page.gap();
        if is_brief { diagnosis::brief(&mut page, each, now) } else { diagnosis::full(&mut page, each, now, all_nodes) }
    }
    if is_brief {
        page.gap();
        page.paragraph(page::QUIET, "", sentences::HOW_TO_SEE_MORE);
    }
    for remark in remarks {
        page.gap();
        let (headline, detail) = sentences::remark(remark);
        page.paragraph(page::STRONG, "", &headline);
        page.paragraph(page::PLAIN, "  ", &detail);
    }
    page.into()
}

pub fn error(message: &str) -> String {
    let mut page = Page::default();
    page.line(&[(page::BAD, "error: "), (page::PLAIN, message)]);
    page.into()
}

/// Warnings about the lists that failed and the objects that were passed over.
pub fn failures(failures: &[Failure]) -> String {
    warnings(failures.chunk_by(|a, b| a.kind == b.kind).filter_map(sentences::failures))
}

/// A warning about the kinds that a snapshot lacks.
pub fn lacking_kinds(kinds: &Kinds) -> String {
    warnings(sentences::lacking_kinds(kinds))
}

pub fn warnings(messages: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut page = Page::default();
    messages.into_iter().for_each(|message| page.line(&[(page::WARY, "warning: "), (page::PLAIN, &message.into())]));
    page.into()
}

pub fn list<T: Serialize>(items: &[T]) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a, T> {
        api_version: &'static str,
        kind: &'static str,
        items: &'a [T],
    }

    List { api_version: "v1", kind: "List", items }
}

pub fn json(value: &impl Serialize) -> String {
    inert_json(serde_json::to_string_pretty(value).expect("an answer has only text for keys") + "\n")
}

/// Escapes the controls above ASCII, which JSON lets stand and a terminal would obey. They occur only in strings.
pub fn inert_json(json: String) -> String {
    let is_live = |mark: &char| *mark != '\n' && is_unprintable(*mark);
    let live: BTreeSet<char> = json.chars().filter(is_live).collect();
    live.into_iter().fold(json, |json, mark| json.replace(mark, &format!("\\u{:04x}", u32::from(mark))))
}

pub fn yaml(value: &impl Serialize) -> Result<String, serde_saphyr::SerializeError> {
    serde_saphyr::to_string(value)
}

//! The answer in a line, and in 240 characters: the cause with its numbers, the best clue, and whether help is coming.
//!
//! A part that does not fit gives way to a shorter wording or is left out. No sentence is ever cut.

use itertools::iproduct;

use super::{Finding, Weight};
use crate::text::{Formatter, Text, Words, first_within, text};

pub const MAX_HEADLINE_BYTES: usize = 60;
pub const MAX_SUMMARY_BYTES: usize = 240;
/// The API server's limit on the note of an event, which repeats a resource's `answer`.
pub const MAX_ANSWER_BYTES: usize = 1024;

/// The first that is short enough, and names nothing that the audience may not see.
pub fn headline<'w>(f: &Formatter<'_>, candidates: impl IntoIterator<Item = &'w Words>) -> Option<Text> {
    let mut lines = candidates.into_iter().map(|words| words.to(f));
    lines.find(|line| (1..=MAX_HEADLINE_BYTES).contains(&line.len()) && !line.has_hidden_name()).cloned()
}

/// The lead, the weightiest of the others, and one of the `prospects`. The headline stands in for a lead that is too long.
pub fn compose(
    f: &Formatter<'_>,
    headline: &Text,
    lead: Option<&Finding>,
    others: &[&Finding],
    prospects: &[Text],
) -> Text {
    let clues = others.iter().filter_map(|each| Some((each.weight?, wordings(f, each))));
    let clue = clues.filter(|(_, wordings)| !wordings.is_empty()).min_by_key(|(weight, _)| *weight);
    let leads = lead.map(|lead| wordings(f, lead)).unwrap_or_default();
    fit(&leads, clue, prospects).unwrap_or_else(|| {
        let line = text!(f, "{}.", headline).sentence();
        fit(std::slice::from_ref(&line), None, prospects).unwrap_or(line)
    })
}

/// From the longest to the shortest.
pub fn wordings(f: &Formatter<'_>, finding: &Finding) -> Vec<Text> {
    let whole = finding.message.to(f);
    let shorter = match &finding.brief {
        Some(brief) => Some(brief.to(f).clone()),
        None => whole.sentences_within(whole.len().saturating_sub(1).min(MAX_SUMMARY_BYTES)),
    };
    let both = [whole.clone()].into_iter().chain(shorter);
    both.filter(|each| !each.has_hidden_name() && !each.ends_with("...")).collect()
}

/// The prospect is kept at any price, and a clue that explains the cause at the price of a shorter lead.
fn fit(leads: &[Text], clue: Option<(Weight, Vec<Text>)>, prospects: &[Text]) -> Option<Text> {
    let nothing = [Text::default()];
    let prospects = if prospects.is_empty() { &nothing } else { prospects };
    let first_fit = |leads: &[Text], clues: &[Text]| {
        let whole = iproduct!(prospects, clues, leads).map(|(prospect, clue, lead)| lead.then(clue).then(prospect));
        first_within(MAX_SUMMARY_BYTES, whole)
    };
    let with_clue = clue.and_then(|(weight, clues)| {
        first_fit(if weight == Weight::ExplainsCause { leads } else { leads.get(..1)? }, &clues)
    });
    with_clue.or_else(|| first_fit(leads, &nothing))
}

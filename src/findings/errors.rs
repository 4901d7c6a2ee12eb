//! What the error of a runtime, a driver or a webhook comes to. The patterns and the advice are in `errors/table.yaml`.

mod table;

use std::{collections::BTreeMap, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

pub use self::table::{Blame, Class, Layer};
use self::table::{Case, TABLE, When};
use super::Advice;
use crate::text::{Text, abridged, own};

/// For a part of an error that goes into a summary.
const MAX_PART_BYTES: usize = 110;
const WORDS_BEFORE_BYTES: usize = 20;

/// What a rule has found in the objects, by the names that the table uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known(BTreeMap<&'static str, Text>);

/// Equal for the errors that are told as one.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ErrorKind(Option<(usize, Known)>);

/// One error, understood.
pub struct Reading {
    pub blames: Blame,
    /// It may end with nobody changing anything.
    pub may_pass: bool,
    /// A clause that says what is wrong.
    pub fault: Text,
    /// The best first.
    pub headlines: Vec<Text>,
    pub advice: Vec<Advice>,
    /// What the case's pattern took from the error. If it took nothing, the error is worth quoting.
    pub parts: Known,
}

struct Error<'a> {
    message: &'a str,
    class: Option<Class>,
}

impl Known {
    pub fn with(mut self, name: &'static str, value: impl Into<Option<Text>>) -> Self {
        self.0.extend(value.into().map(|value| (name, value)));
        self
    }

    pub fn flag(self, name: &'static str, holds: bool) -> Self {
        self.with(name, holds.then(Text::default))
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.0.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn and(&self, more: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(more.0.clone()).collect())
    }

    /// `None` if the pattern has a `{name}` that is not known.
    fn fill(&self, pattern: &str) -> Option<Text> {
        let (mut filled, mut rest) = (String::new(), pattern);
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}')?;
            filled.extend([before, &**self.get(name)?]);
            rest = after;
        }
        Some(own(filled + rest))
    }
}

impl Class {
    pub fn of(message: &str) -> Option<Self> {
        // A quoted name, a path or an address says nothing of the failure, whatever words it holds.
        static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[^" ]*"|[^ \n]{2,}/[^ \n]+"#).unwrap());
        let words = NAME.replace_all(message, "_");
        TABLE.classes.iter().find(|(_, pattern)| pattern.regex().is_match(&words)).map(|(class, _)| *class)
    }
}

impl Layer {
    pub fn kind_of(self, message: &str) -> ErrorKind {
        let error = Error::new(message);
        let nothing = Known::default();
        let mut cases = TABLE.layers[&self].cases.iter().enumerate();
        ErrorKind(cases.find_map(|(position, case)| Some((position, error.meets(&case.when, &nothing)?))))
    }

    pub fn read(self, message: &str, known: &Known) -> Reading {
        let error = Error::new(message);
        let layer = &TABLE.layers[&self];
        let applies = |case: &'static Case| {
            let parts = error.meets(&case.when, known)?;
            known.and(&parts).fill(&case.fault).map(|_| (case, parts))
        };
        let (case, parts) = layer.cases.iter().find_map(applies).unwrap_or((&layer.otherwise, Known::default()));
        let known = known.and(&parts);
        let fault = known.fill(&case.fault).unwrap_or_default();
        let own_headline = case.headline.as_ref().and_then(|headline| known.fill(headline));
        let is_understood = !std::ptr::eq(case, &layer.otherwise);
        let headlines = [own_headline, is_understood.then(|| fault.clone()), Some(own(&layer.headline))];

        let mut advice = Vec::new();
        for each in case.advice.iter().chain(&layer.advice).filter(|each| error.meets(&each.when, &known).is_some()) {
            for (action, description) in &each.description {
                advice.extend(known.fill(description).map(|description| Advice::new(*action, description.sentence())));
            }
        }
        let headlines = headlines.into_iter().flatten().collect();
        Reading { blames: case.blames, may_pass: case.may_pass, fault, headlines, advice, parts }
    }
}

impl<'a> Error<'a> {
    fn new(message: &'a str) -> Self {
        Self { message, class: Class::of(message) }
    }

    /// The named groups of the condition's pattern, if the condition holds.
    fn meets(&self, when: &'static When, known: &Known) -> Option<Known> {
        let is_known = |name: &String| known.get(name).is_some();
        let has_class = when.is.is_empty() || self.class.is_some_and(|class| when.is.contains(&class));
        if !has_class || !when.r#if.iter().all(is_known) || when.unless.iter().any(is_known) {
            return None;
        }
        let Some(regex) = when.says.as_ref().map(|pattern| pattern.regex()) else { return Some(Known::default()) };
        let found = regex.captures(self.message)?;
        let part = |name| Some((name, quotable(found.name(name)?.as_str(), MAX_PART_BYTES)));
        Some(Known(regex.capture_names().flatten().filter_map(part).collect()))
    }
}

/// The end of a chain of wrapped errors, `a: b: c`, in at most so many bytes. That is where its cause stands.
pub fn innermost(message: &str, bytes: usize) -> Text {
    let bytes = bytes.min(MAX_PART_BYTES);
    let mut unwrapped = message.trim().trim_end_matches(": unknown");
    for wrapper in ["desc = ", "Output: ", "\" : "] {
        unwrapped = unwrapped.rsplit(wrapper).find(|part| !part.trim().is_empty()).unwrap_or(unwrapped);
    }
    let links = unwrapped.split(": ").collect_vec();
    let mut first = links.len() - 1;
    while first > 0 && links[first - 1..].join(": ").len() <= bytes {
        let only_wraps = links[first - 1].to_lowercase().starts_with("failed to ");
        if only_wraps && links[first..].join(" ").split(' ').count() > 3 {
            break;
        }
        first -= 1;
    }
    let end = links[first..].join(": ");
    // A cloud's error goes on after its cause, with ids and resources.
    if Class::of(&end).is_none()
        && let Some(cause) = sentence_with_class(unwrapped)
    {
        return quotable(first_words(cause, bytes), bytes);
    }
    quotable(end.trim_end_matches('.'), bytes)
}

/// The last sentence that shows the error's class, from a little before the words that do.
fn sentence_with_class(message: &str) -> Option<&str> {
    let class = Class::of(message)?;
    let (_, pattern) = TABLE.classes.iter().find(|(other, _)| *other == class)?;
    let sentence = message.rsplit(". ").find(|sentence| Class::of(sentence) == Some(class))?;
    let found = pattern.regex().find_iter(sentence).last()?.start();
    let mut starts = sentence[..found].match_indices(' ').map(|(space, _)| space + 1);
    let start = starts.find(|start| found - start <= WORDS_BEFORE_BYTES).filter(|_| found > WORDS_BEFORE_BYTES);
    Some(sentence[start.unwrap_or(0)..].trim_end_matches('.'))
}

fn first_words(sentence: &str, bytes: usize) -> &str {
    let ends = sentence.match_indices(' ').map(|(space, _)| space).chain([sentence.len()]);
    ends.take_while(|end| *end <= bytes).last().map_or(sentence, |end| &sentence[..end])
}

fn quotable(part: &str, bytes: usize) -> Text {
    own(abridged(&part.replace("\\\"", "'").replace('"', "'"), bytes))
}

#[cfg(test)]
mod tests;

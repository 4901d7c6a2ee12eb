//! What the rules find, and the recorder through which they report it.

use std::ops::Deref;

use super::{Advice, Rank};
use crate::{
    api::{Action, Note},
    text::{Formatter, Readers, Text, Words},
};

/// A kind of finding. Its name is wire text, and its meaning goes into docs/findings.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    pub name: &'static str,
    pub meaning: &'static str,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub message: Words,
    /// The same in fewer words, for the summary.
    pub brief: Option<Words>,
    /// Only a finding that states the cause has any. The first that is short enough is used.
    pub headlines: Vec<Words>,
    /// `None` if it does not belong in the summary.
    pub weight: Option<Weight>,
}

/// How much a finding adds to the one that states the cause, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    ExplainsCause,
    ShowsWayOut,
    AddsNumbers,
}

#[derive(Clone, Debug, Default)]
pub struct Findings<Facts> {
    /// Most important first.
    pub all: Vec<Finding>,
    pub remedies: Vec<Advice>,
    pub facts: Facts,
}

impl Finding {
    pub fn new(code: Code, message: impl Into<Words>) -> Self {
        Self { code, message: message.into(), brief: None, headlines: Vec::new(), weight: None }
    }

    pub fn to(&self, reader: &Formatter<'_>) -> Note {
        Note { code: self.code.name.to_owned(), message: self.message.to(reader).to_string() }
    }
}

impl<Facts> Findings<Facts> {
    pub fn with(facts: Facts) -> Self {
        Self { all: Vec::new(), remedies: Vec::new(), facts }
    }

    /// The first that states the cause.
    pub fn lead(&self) -> Option<&Finding> {
        self.all.iter().find(|finding| !finding.headlines.is_empty())
    }

    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.remedies.iter()
    }
}

impl<Facts> Deref for Findings<Facts> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

/// Puts words to what is found, at once and for every audience.
pub struct Recorder<'a, Facts> {
    pub readers: Readers<'a>,
    pub found: Findings<Facts>,
}

/// A finding that has just been recorded, and can still be given a weight or a brief form.
pub struct Recorded<'r> {
    readers: &'r Readers<'r>,
    finding: &'r mut Finding,
}

impl<Facts> Recorder<'_, Facts> {
    pub fn add(&mut self, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Recorded<'_> {
        let finding = Finding::new(code, self.readers.sentence(message));
        Recorded { readers: &self.readers, finding: self.found.all.push_mut(finding) }
    }

    /// A finding that explains the cause.
    pub fn clue(&mut self, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Recorded<'_> {
        self.add(code, message).weight(Some(Weight::ExplainsCause))
    }

    pub fn advise(&mut self, action: Action, rank: Rank, description: impl Fn(&Formatter<'_>) -> Text) {
        self.remedy(self.advice(action, rank, description));
    }

    pub fn advice(&self, action: Action, rank: Rank, description: impl Fn(&Formatter<'_>) -> Text) -> Advice {
        Advice::new(action, self.readers.sentence(description)).rank(rank)
    }

    /// As [`Self::add`], where the one audience is known already.
    pub fn finding(&mut self, code: Code, message: impl Into<Option<Text>>) -> &mut Self {
        self.found.all.extend(message.into().map(|message| Finding::new(code, message)));
        self
    }

    /// As [`Self::advise`], where the one audience is known already.
    pub fn recommend(&mut self, action: Action, description: impl Into<Words>) -> &mut Self {
        self.remedy(Advice::new(action, description))
    }

    pub fn remedy(&mut self, advice: impl Into<Option<Advice>>) -> &mut Self {
        self.found.remedies.extend(advice.into());
        self
    }

    pub fn finish(self) -> Findings<Facts> {
        self.found
    }
}

impl Recorded<'_> {
    /// Says that the finding states the cause. A headline has at most 60 characters, no capital and no full stop.
    pub fn headline(self, headline: impl Fn(&Formatter<'_>) -> Text) -> Self {
        self.finding.headlines.push(self.readers.words(headline));
        self
    }

    pub fn weight(self, weight: Option<Weight>) -> Self {
        self.finding.weight = weight;
        self
    }

    pub fn brief(self, brief: impl Fn(&Formatter<'_>) -> Text) -> Self {
        self.finding.brief = Some(self.readers.sentence(brief));
        self
    }
}

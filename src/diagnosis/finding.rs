//! What the rules find, and the recorder through which they report it.

use jiff::Timestamp;

use super::suggestion::{Advice, Rank, Suggestion, Veto};
use crate::{
    api::Action,
    k8s::Pod,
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
    /// Set on a finding that states the cause.
    pub headline: Option<Words>,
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

/// What a rule tells the rest of the analysis, which never looks at a finding's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The pod waits for something that may yet act: a gate's owner or a provisioner.
    AwaitsOthers,
    /// The scheduler has shown a rule of its own or an error, so no simulation speaks for it.
    SchedulerDeparts,
    /// The nodes that suit the pod are all kept for the system, and the pod is not of the system.
    OnlySystemNodes,
    /// Nodes that are not the system's were meant for the pod, though the system's come closer.
    HasOwnNodes,
    /// No scheduler answers to the pod's `schedulerName`.
    SchedulerSilent,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// Most important first.
    pub all: Vec<Finding>,
    pub suggestions: Vec<Suggestion>,
    /// What is under way that will place the pod, other than a scale-up.
    pub relief: Option<Relief>,
    properties: Vec<Property>,
}

#[derive(Debug)]
pub struct Relief {
    pub finding: Finding,
    /// What to do if it does not come.
    pub fallback: Option<Advice>,
    /// If it is a node that is starting: when that joined.
    pub joined: Option<Timestamp>,
}

impl Findings {
    /// The first that states the cause.
    pub fn lead(&self) -> Option<&Finding> {
        self.all.iter().find(|finding| finding.headline.is_some())
    }

    pub fn has(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }

    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.suggestions
            .iter()
            .filter_map(|each| if let Suggestion::Advice(advice) = each { Some(advice) } else { None })
    }

    pub fn forbids(&self, action: Action) -> bool {
        self.vetoes().any(|veto| *veto == Veto::Action(action))
    }

    pub fn vetoes(&self) -> impl Iterator<Item = &Veto> {
        self.suggestions.iter().filter_map(|each| if let Suggestion::Veto(veto) = each { Some(veto) } else { None })
    }
}

/// Puts words to what is found, at once and for every audience.
pub struct Recorder<'a> {
    readers: Readers<'a>,
    found: Findings,
}

/// A finding that has just been recorded, and can still be given a weight or a brief form.
pub struct Recorded<'r> {
    readers: &'r Readers<'r>,
    finding: &'r mut Finding,
}

impl<'a> Recorder<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        Self { readers: Readers::of(pod), found: Findings::default() }
    }

    pub fn add(&mut self, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Recorded<'_> {
        let finding = self.finding(code, message);
        Recorded { readers: &self.readers, finding: self.found.all.push_mut(finding) }
    }

    /// A finding that explains the cause.
    pub fn clue(&mut self, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Recorded<'_> {
        self.add(code, message).weight(Some(Weight::ExplainsCause))
    }

    /// Something is under way that will place the pod. The first rule to say so is heard.
    pub fn relief(
        &mut self,
        code: Code,
        message: impl Fn(&Formatter<'_>) -> Text,
        fallback: Option<Advice>,
    ) -> &mut Relief {
        let finding = self.finding(code, message);
        self.found.relief.get_or_insert(Relief { finding, fallback, joined: None })
    }

    pub fn advise(&mut self, action: Action, rank: Rank, description: impl Fn(&Formatter<'_>) -> Text) {
        self.suggest(Suggestion::Advice(self.advice(action, rank, description)));
    }

    pub fn advice(&self, action: Action, rank: Rank, description: impl Fn(&Formatter<'_>) -> Text) -> Advice {
        Advice { action, rank, description: self.readers.sentence(description), cost: None }
    }

    pub fn suggest(&mut self, suggestion: Suggestion) {
        self.found.suggestions.push(suggestion);
    }

    pub fn veto(&mut self, veto: Veto) {
        self.suggest(Suggestion::Veto(veto));
    }

    pub fn veto_all(&mut self, actions: &[Action]) {
        actions.iter().for_each(|action| self.veto(Veto::Action(*action)));
    }

    pub fn mark(&mut self, property: Property) {
        self.found.properties.push(property);
    }

    pub fn finish(self) -> Findings {
        self.found
    }

    fn finding(&self, code: Code, message: impl Fn(&Formatter<'_>) -> Text) -> Finding {
        Finding { code, message: self.readers.sentence(message), brief: None, headline: None, weight: None }
    }
}

impl Recorded<'_> {
    /// Says that the finding states the cause. A headline has at most 60 characters, no capital and no full stop.
    pub fn headline(self, headline: impl Fn(&Formatter<'_>) -> Text) -> Self {
        self.finding.headline = Some(self.readers.words(headline));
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

//! What the rules of a stage conclude: which pods are blocked, and why.
//!
//! A workload is diagnosed for one audience, so its rules record finished [`Text`].

use std::cmp::Reverse;

use jiff::Timestamp;

use super::incident::Incident;
use crate::{
    api::{Cause, Outlook, Stage, WorkloadCause},
    findings::{self, Advice, Code, Finding, Findings},
    k8s::Str,
    text::{Formatter, Readers, Text, Words},
};

pub const DETAIL: Code = Code { name: "Detail", meaning: "What did not fit in the summary" };

/// The first finding states the cause, and the remedies are in the order in which they were recorded.
pub type BlockedPods = Findings<Conclusion>;
pub type Recorder<'a> = findings::Recorder<'a, Conclusion>;

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub stage: Stage,
    pub pods: usize,
    /// Of those that exist, at the stages that have a node. Sorted.
    pub pod_names: Vec<Str>,
    /// Further pods that are blocked, for reasons that were not worked out because there are too many.
    pub other_pods: usize,
    pub since: Option<Timestamp>,
    pub cause: WorkloadCause,
    pub outlook: Outlook,
    pub incident: Option<Incident>,
    /// It follows from what blocks other pods of the workload, or says less than any other cause would.
    pub is_secondary: bool,
    /// The error does not say whose fault it is, so the place of the pods may explain it.
    pub is_blame_unclear: bool,
}

impl BlockedPods {
    /// Lower decides. A pod that is never made or admitted keeps up those that are, such as the rest of its gang.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_passing = self.outlook == Outlook::Resolving;
        let earliness = [Stage::Queue, Stage::Creation].iter().position(|early| *early == self.stage).unwrap_or(2);
        (self.stage == Stage::Running, is_passing, self.is_secondary, earliness, Reverse(self.pods), self.stage)
    }

    pub fn summary(&self, f: &Formatter<'_>) -> Text {
        f.say(self.lead().map(|lead| lead.message.to(f)))
    }
}

impl<'a> Recorder<'a> {
    pub fn at(stage: Stage, namespace: &'a str) -> Self {
        let facts = Conclusion {
            stage,
            pods: 0,
            pod_names: Vec::new(),
            other_pods: 0,
            since: None,
            cause: WorkloadCause::Pod(Cause::Undetermined),
            outlook: Outlook::NeedsChange,
            incident: None,
            is_secondary: false,
            is_blame_unclear: false,
        };
        Self { readers: Readers::of_namespace(namespace), found: Findings::with(facts) }
    }

    /// `None` if no rule has stated a cause.
    pub fn blocked(self) -> Option<BlockedPods> {
        self.found.lead().is_some().then_some(self.found)
    }

    pub fn pods(&mut self, pods: usize, since: Option<Timestamp>) -> &mut Self {
        (self.found.facts.pods, self.found.facts.since) = (pods, since);
        self
    }

    /// A headline must follow.
    pub fn cause(&mut self, cause: WorkloadCause, summary: impl Into<Words>) -> &mut Self {
        self.found.facts.cause = cause;
        self.found.all.insert(0, Finding::new(DETAIL, summary));
        self
    }

    /// Adds a sentence to the summary.
    pub fn also(&mut self, sentence: impl Into<Words>) -> &mut Self {
        if let Some(lead) = self.found.all.first_mut() {
            lead.message = lead.message.then(&sentence.into());
        }
        self
    }

    /// Puts a sentence before the summary.
    pub fn before(&mut self, sentence: impl Into<Words>) -> &mut Self {
        if let Some(lead) = self.found.all.first_mut() {
            lead.message = sentence.into().then(&lead.message);
        }
        self
    }

    /// Call it again with a shorter one, where a name may make this one too long.
    pub fn headline(&mut self, headline: impl Into<Words>) -> &mut Self {
        if let Some(lead) = self.found.all.first_mut() {
            lead.headlines.push(headline.into());
        }
        self
    }

    /// Goes before the headlines that were recorded.
    pub fn better_headline(&mut self, headline: impl Into<Words>) -> &mut Self {
        if let Some(lead) = self.found.all.first_mut() {
            lead.headlines.insert(0, headline.into());
        }
        self
    }

    /// Goes before the other findings.
    pub fn first_finding(&mut self, code: Code, message: Text) -> &mut Self {
        self.found.all.insert(self.found.all.len().min(1), Finding::new(code, message));
        self
    }

    /// Goes after this many of the remedies that were recorded.
    pub fn remedy_after(&mut self, better: usize, advice: Advice) -> &mut Self {
        self.found.remedies.insert(self.found.remedies.len().min(better), advice);
        self
    }

    pub fn outlook(&mut self, outlook: Outlook) -> &mut Self {
        self.found.facts.outlook = outlook;
        self
    }

    pub fn incident(&mut self, incident: impl Into<Option<Incident>>) -> &mut Self {
        self.found.facts.incident = incident.into();
        self
    }

    pub fn blame_unclear_if(&mut self, is_blame_unclear: bool) -> &mut Self {
        self.found.facts.is_blame_unclear = is_blame_unclear;
        self
    }

    pub fn secondary_if(&mut self, is_secondary: bool) -> &mut Self {
        self.found.facts.is_secondary = is_secondary;
        self
    }
}

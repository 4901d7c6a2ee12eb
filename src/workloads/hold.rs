//! What a rule finds: some pods, the stage at which they are held, and why.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::incident::Incident;
use crate::{
    api::{Action, Note, Outlook, Remedy, Stage, WorkloadCause},
    text::Text,
};

pub const MAX_SUMMARY_BYTES: usize = 240;
const MAX_MESSAGE_BYTES: usize = 900;

#[derive(Clone, Debug)]
pub struct Hold {
    pub stage: Stage,
    pub pods: usize,
    /// Further pods that are held, for reasons that were not worked out because there are too many.
    pub other_pods: usize,
    pub since: Option<Timestamp>,
    pub why: Explanation,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    pub cause: WorkloadCause,
    pub outlook: Outlook,
    /// The best first. The first that is short enough is used.
    pub headlines: Vec<Text>,
    pub summary: Text,
    pub findings: Vec<Note>,
    pub remedies: Vec<Remedy>,
    pub incident: Option<Incident>,
    /// It follows from another hold of the workload, or says less than any other would.
    pub is_secondary: bool,
}

/// A remedy that no simulation can prove.
pub struct Advice(Remedy);

impl Hold {
    /// Lower decides. A pod that is never made or admitted keeps up those that are, such as the rest of its gang.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_passing = self.why.outlook == Outlook::Resolving;
        let earliness = [Stage::Queue, Stage::Creation].iter().position(|early| *early == self.stage).unwrap_or(2);
        (is_passing, self.why.is_secondary, earliness, Reverse(self.pods), self.stage)
    }
}

impl Explanation {
    pub fn new(cause: WorkloadCause, summary: Text) -> Self {
        Self {
            cause,
            outlook: Outlook::NeedsChange,
            headlines: Vec::new(),
            summary,
            findings: Vec::new(),
            remedies: Vec::new(),
            incident: None,
            is_secondary: false,
        }
    }

    pub fn at(self, stage: Stage, pods: usize, since: Option<Timestamp>) -> Hold {
        Hold { stage, pods, other_pods: 0, since, why: self }
    }

    /// Call it again with a shorter one, where a name may make this one too long.
    pub fn headline(mut self, headline: impl Into<Text>) -> Self {
        self.headlines.push(headline.into());
        self
    }

    pub fn outlook(self, outlook: Outlook) -> Self {
        Self { outlook, ..self }
    }

    pub fn finding(mut self, code: &'static str, message: impl Into<Option<Text>>) -> Self {
        self.findings.extend(message.into().map(|message| note(code, &message)));
        self
    }

    pub fn remedy(mut self, advice: impl Into<Option<Advice>>) -> Self {
        self.remedies.extend(advice.into().map(Remedy::from));
        self
    }

    pub fn incident(self, incident: impl Into<Option<Incident>>) -> Self {
        Self { incident: incident.into(), ..self }
    }

    pub fn secondary_if(self, is_secondary: bool) -> Self {
        Self { is_secondary, ..self }
    }
}

impl Advice {
    pub fn new(action: Action, description: impl Into<Text>) -> Self {
        let description = description.into().clipped(MAX_MESSAGE_BYTES).into();
        Self(Remedy { action: action.to_string(), description, ..Remedy::default() })
    }

    /// Another workload's remedy, after the words that say whose it is. What was proved for that one is not for this.
    pub fn borrowed(introduction: &Text, remedy: &Remedy) -> Self {
        let Remedy { action, cost, command, .. } = remedy.clone();
        let description = format!("{introduction} {}", remedy.description);
        Self(Remedy { action, description, cost, command, ..Remedy::default() })
    }

    pub fn cost(self, cost: impl Into<Text>) -> Self {
        Self(Remedy { cost: cost.into().clipped(MAX_MESSAGE_BYTES).into(), ..self.0 })
    }

    pub fn command(self, command: Option<String>) -> Self {
        Self(Remedy { command: command.unwrap_or_default(), ..self.0 })
    }
}

impl From<Advice> for Remedy {
    fn from(advice: Advice) -> Self {
        advice.0
    }
}

pub fn note(code: &str, message: &Text) -> Note {
    Note { code: code.to_owned(), message: message.clipped(MAX_MESSAGE_BYTES).into() }
}

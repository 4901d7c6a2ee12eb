//! What the rules of scheduling record besides findings and advice.

use jiff::Timestamp;

use super::suggestion::{Advice, Suggestion, Veto};
pub use crate::findings::{Code, Finding, Recorded, Weight};
use crate::{
    api::Action,
    findings,
    k8s::Pod,
    text::{Formatter, Readers, Text},
};

pub type Findings = findings::Findings<Facts>;
pub type Recorder<'a> = findings::Recorder<'a, Facts>;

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
pub struct Facts {
    pub suggestions: Vec<Suggestion>,
    pub under_way: Option<UnderWay>,
    properties: Vec<Property>,
}

/// Something that will place the pod, other than a scale-up.
#[derive(Debug)]
pub struct UnderWay {
    pub finding: Finding,
    /// What to do if it does not come.
    pub fallback: Option<Advice>,
    /// If it is a node that is starting: when that joined.
    pub joined: Option<Timestamp>,
}

impl Facts {
    pub fn has(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }

    pub fn forbids(&self, action: Action) -> bool {
        self.vetoes().any(|veto| *veto == Veto::Action(action))
    }

    pub fn vetoes(&self) -> impl Iterator<Item = &Veto> {
        self.suggestions.iter().filter_map(Suggestion::as_veto)
    }
}

impl<'a> Recorder<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        Self { readers: Readers::of(pod), found: Findings::default() }
    }

    /// The first rule to say so is heard.
    pub fn under_way(
        &mut self,
        code: Code,
        message: impl Fn(&Formatter<'_>) -> Text,
        fallback: Option<Advice>,
    ) -> &mut UnderWay {
        let finding = Finding::new(code, self.readers.sentence(message));
        self.found.facts.under_way.get_or_insert(UnderWay { finding, fallback, joined: None })
    }

    pub fn suggest(&mut self, suggestion: Suggestion) {
        self.found.facts.suggestions.push(suggestion);
    }

    pub fn veto(&mut self, veto: Veto) {
        self.suggest(Suggestion::Veto(veto));
    }

    pub fn veto_all(&mut self, actions: &[Action]) {
        actions.iter().for_each(|action| self.veto(Veto::Action(*action)));
    }

    pub fn mark(&mut self, property: Property) {
        self.found.facts.properties.push(property);
    }
}

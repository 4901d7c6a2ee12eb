//! What to do, where no simulation can prove it.

use crate::{
    api::{self, Action},
    text::{Formatter, Words},
};

/// The order in which a careful operator would try things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Wait,
    CorrectMistake,
    Mend,
    MoveCheap,
    Spend,
    MoveCostly,
    SpendOnAccelerators,
    /// Cut a request that is no mistake, or give up a rule.
    GiveUp,
    DisturbOthers,
    LastResort,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub action: Action,
    pub rank: Rank,
    pub description: Words,
    pub cost: Words,
    /// Its command, and the steps and proof of a remedy that was simulated after all.
    pub details: api::Remedy,
}

impl Advice {
    pub fn new(action: Action, description: impl Into<Words>) -> Self {
        Self {
            action,
            rank: Rank::Mend,
            description: description.into(),
            cost: Words::default(),
            details: api::Remedy::default(),
        }
    }

    pub fn rank(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }

    pub fn cost(self, cost: impl Into<Words>) -> Self {
        Self { cost: cost.into(), ..self }
    }

    pub fn command(mut self, command: Option<String>) -> Self {
        self.details.command = command.unwrap_or_default();
        self
    }

    pub fn to(&self, reader: &Formatter<'_>) -> api::Remedy {
        api::Remedy {
            action: self.action.to_string(),
            description: self.description.to(reader).to_string(),
            cost: self.cost.to(reader).to_string(),
            ..self.details.clone()
        }
    }
}

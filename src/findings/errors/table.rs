//! The shape of `table.yaml`.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, OnceLock},
};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::api::Action;

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("table.yaml")).expect("a test reads the table"));

#[derive(Deserialize)]
pub struct Table {
    pub classes: Vec<(Class, Pattern)>,
    pub layers: BTreeMap<Layer, Cases>,
}

/// How a call failed, whoever made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Class {
    RateLimited,
    PlainHttp,
    Expired,
    WrongName,
    Untrusted,
    NoSpace,
    NoMemory,
    NoHandles,
    NoSuchHost,
    Refused,
    Timeout,
    Broken,
    Unauthorized,
    NotFound,
}

/// The step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Layer {
    Policy,
    Webhook,
    Provision,
    Kubelet,
    Attach,
    Mount,
    Sandbox,
    Pull,
    Container,
}

/// Where the fault lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Blame {
    /// Its template, or an object of its own. It would fail on any node.
    Workload,
    Node,
    /// The node's network plugin or storage driver.
    Plugin,
    /// The pod addresses that one node has for itself.
    NodeRange,
    /// The pod addresses that nodes share.
    Subnet,
    /// A registry, a file server or a webhook, or the way to it.
    Server,
    Login,
    #[default]
    Unknown,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    /// Where a case has none that is short enough.
    pub headline: String,
    pub cases: Vec<Case>,
    pub otherwise: Case,
    /// Follows that of any case.
    #[serde(default)]
    pub advice: Vec<ConditionalAdvice>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub when: When,
    pub headline: Option<String>,
    pub fault: String,
    pub blames: Blame,
    pub may_pass: bool,
    pub advice: Vec<ConditionalAdvice>,
}

#[derive(Deserialize)]
pub struct ConditionalAdvice {
    #[serde(default)]
    pub when: When,
    /// One entry, `Action: words`.
    #[serde(flatten)]
    pub description: BTreeMap<Action, String>,
}

/// All that is given must hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    /// The error has one of these classes.
    pub is: Vec<Class>,
    pub says: Option<Pattern>,
    /// The rule knows this name.
    pub r#if: Option<String>,
    pub unless: Option<String>,
}

/// Compiled on first use, since a run meets few errors.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Pattern(String, OnceLock<Regex>);

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self(source, OnceLock::new())
    }
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.1.get_or_init(|| {
            let built = RegexBuilder::new(&self.0).case_insensitive(true).dot_matches_new_line(true).build();
            built.expect("a test compiles every pattern")
        })
    }
}

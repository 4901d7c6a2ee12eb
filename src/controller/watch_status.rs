//! What the watches follow, and how far each can be trusted.

use std::{collections::BTreeMap, fmt, time::Duration};

use foldhash::HashSet;
use tokio::time::Instant;

use super::{output::Output, stored::hash};
use crate::{
    k8s::{Key, Kind},
    sources::client::Listing,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Model(Kind),
    Stored(Output),
}

impl Source {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL.iter().copied().map(Self::Model).chain(Output::STORED.map(Self::Stored))
    }

    /// Without any other, only the answers that depend on it are lost.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Stored(Output::SchedulingDiagnosis) | Self::Model(Kind::Pod | Kind::Node))
    }

    /// A metric label. Kinds of one name in several groups are told apart.
    pub fn kind(self) -> String {
        match self {
            Self::Model(kind) => format!("{kind:?}"),
            Self::Stored(output) => output.resource().kind,
        }
    }

    pub fn listings(self, client: &kube::Client, autoscaler_status: &Key) -> Vec<Listing> {
        match self {
            Self::Model(kind) => Listing::of(client, kind, None, autoscaler_status),
            Self::Stored(output) => {
                vec![Listing { api: kube::Api::all_with(client.clone(), &output.resource()), fields: None }]
            }
        }
    }
}

/// The resource, as RBAC names it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plural, group) = match self {
            Self::Model(kind) => (kind.api().plural.into(), kind.api().group.into()),
            Self::Stored(output) => (output.resource().plural, output.resource().group),
        };
        write!(f, "{plural}{}{group}", if group.is_empty() { "" } else { "." })
    }
}

#[derive(Default)]
pub struct WatchStatus {
    /// It has been listed, or found to be out of reach.
    pub has_answered: bool,
    /// It is known to be absent or forbidden.
    pub is_out_of_reach: bool,
    pub failing_since: Option<Instant>,
    /// While a list is under way, the objects that it has named. A list updates the model in place, and whatever it
    /// has not named by its end is gone, so no second copy is ever held.
    pub listed: Option<Listed>,
    /// While it is not current: when a list last got further than any before, and how far. One that fails at the same
    /// place each time makes no progress.
    progress: Option<(Instant, usize)>,
}

impl WatchStatus {
    pub fn update(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        let count = self.listed.as_ref().map_or(0, |listed| listed.0.len());
        if self.is_current() {
            self.progress = None;
        } else if self.progress.is_none_or(|(_, furthest)| count > furthest) {
            self.progress = Some((Instant::now(), count));
        }
    }

    fn is_current(&self) -> bool {
        self.has_answered && !self.is_out_of_reach && self.failing_since.is_none() && self.listed.is_none()
    }
}

/// Hashes take a sixth of the room of the names.
#[derive(Default)]
pub struct Listed(HashSet<u64>);

impl Listed {
    pub fn insert(&mut self, key: &Key) {
        self.0.insert(hash(key));
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.0.contains(&hash(key))
    }
}

pub struct WatchStatuses(BTreeMap<Source, WatchStatus>);

impl WatchStatuses {
    pub fn new() -> Self {
        Self(Source::all().map(|source| (source, WatchStatus::default())).collect())
    }

    pub fn of(&mut self, source: Source) -> &mut WatchStatus {
        self.0.entry(source).or_default()
    }

    pub fn are_synced(&self) -> bool {
        self.0.iter().all(|(source, status)| status.has_answered && (!source.is_required() || status.is_current()))
    }

    /// For how long a required source has been neither current nor on its way there.
    pub fn stalled_for(&self) -> Duration {
        let required = self.0.iter().filter(|(source, _)| source.is_required());
        required.filter_map(|(_, status)| status.progress).map(|(time, _)| time.elapsed()).max().unwrap_or_default()
    }

    pub fn is_current(&self, source: Source) -> bool {
        self.0.get(&source).is_some_and(WatchStatus::is_current)
    }

    pub fn staleness(&self) -> impl Iterator<Item = (Source, Duration)> {
        self.0
            .iter()
            .map(|(source, status)| (*source, status.failing_since.map_or(Duration::ZERO, |since| since.elapsed())))
    }
}

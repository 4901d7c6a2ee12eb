//! What the watches follow, and how far each can be trusted.

use std::{collections::BTreeMap, fmt, time::Duration};

use foldhash::HashSet;
use kube::{Resource, api::ApiResource};
use tokio::time::Instant;

use super::stored::hash;
use crate::{
    api::SchedulingDiagnosis,
    k8s::{Key, Kind},
    sources::client::Listing,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Model(Kind),
    Diagnoses,
}

impl Source {
    pub fn all() -> impl Iterator<Item = Self> {
        Kind::ALL.iter().copied().map(Self::Model).chain([Self::Diagnoses])
    }

    /// Without any other, only the answers that depend on it are lost.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Diagnoses | Self::Model(Kind::Pod | Kind::Node))
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Model(kind) => kind.api().name,
            Self::Diagnoses => "SchedulingDiagnosis",
        }
    }

    pub fn listings(self, client: &kube::Client, autoscaler_status: &Key) -> Vec<Listing> {
        match self {
            Self::Model(kind) => Listing::of(client, kind, None, autoscaler_status),
            Self::Diagnoses => {
                let resource = ApiResource::erase::<SchedulingDiagnosis>(&());
                vec![Listing { api: kube::Api::all_with(client.clone(), &resource), fields: None }]
            }
        }
    }
}

/// The resource, as RBAC names it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plural, group) = match self {
            Self::Model(kind) => (kind.api().plural.into(), kind.api().group.into()),
            Self::Diagnoses => (SchedulingDiagnosis::plural(&()), SchedulingDiagnosis::group(&())),
        };
        write!(f, "{plural}{}{group}", if group.is_empty() { "" } else { "." })
    }
}

#[derive(Default)]
pub struct WatchStatus {
    /// It has been listed, or found to be out of reach.
    pub has_answered: bool,
    pub failing_since: Option<Instant>,
    /// While a list is under way, the objects that it has named. A list updates the model in place, and whatever it
    /// has not named by its end is gone, so no second copy is ever held.
    pub listed: Option<Listed>,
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
        let is_current =
            |watch_status: &WatchStatus| watch_status.failing_since.is_none() && watch_status.listed.is_none();
        self.0.iter().all(|(source, watch_status)| {
            watch_status.has_answered && (!source.is_required() || is_current(watch_status))
        })
    }

    pub fn staleness(&self) -> impl Iterator<Item = (Source, Duration)> {
        self.0.iter().map(|(source, watch_status)| {
            (*source, watch_status.failing_since.map_or(Duration::ZERO, |since| since.elapsed()))
        })
    }
}

//! A root cause that several workloads may share.

use crate::{
    api,
    k8s::Key,
    text::{Formatter, Text, clipped, own, text},
};

const MAX_ID_BYTES: usize = 320;
const MAX_SUMMARY_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum IncidentKind {
    ZoneDown,
    PoolDown,
    NodeDown,
    Drain,
    NodeFault,
    ZoneFault,
    PoolFault,
    DiskPressure,
    MemoryPressure,
    PidPressure,
    PoolFull,
    NodesFull,
    Driver,
    NetworkPlugin,
    Addresses,
    Registry,
    RegistryLogin,
    Webhook,
    Quota,
    Queue,
}

#[derive(Clone, Debug)]
pub struct Incident {
    kind: IncidentKind,
    /// What it is an incident of: the zone, the registry, the quota.
    name: String,
    is_name_hidden: bool,
    /// Says nothing of any one workload, so that all of them can carry it.
    summary: Text,
}

impl Incident {
    pub fn new(kind: IncidentKind, name: impl ToString, summary: Text) -> Self {
        Self { kind, name: name.to_string(), is_name_hidden: false, summary: summary.sentence() }
    }

    pub fn of_quota(f: &Formatter<'_>, quota: &Key) -> Self {
        let summary = text!(f, "Quota {} of namespace {} has too little left.", own(&quota.name), f.home());
        Self::new(IncidentKind::Quota, quota, summary)
    }

    pub fn hidden_if(self, is_name_hidden: bool) -> Self {
        Self { is_name_hidden, ..self }
    }

    /// The same incident, for a reader who may not see into the namespace that it was found in.
    pub fn redacted(self, summary: Text) -> Self {
        Self { is_name_hidden: true, summary, ..self }
    }

    /// Whether nodes are down, drained or faulty, which no release explains.
    pub fn is_of_nodes(&self) -> bool {
        use IncidentKind::*;
        matches!(self.kind, ZoneDown | PoolDown | NodeDown | Drain | NodeFault | ZoneFault | PoolFault)
            || matches!(self.kind, DiskPressure | MemoryPressure | PidPressure)
    }

    pub fn summary(&self) -> &Text {
        &self.summary
    }

    pub fn id(&self) -> String {
        let slash = if self.name.is_empty() { "" } else { "/" };
        clipped(&format!("{}{slash}{}", self.kind, self.name), MAX_ID_BYTES)
    }
}

impl From<Incident> for api::Incident {
    fn from(incident: Incident) -> Self {
        Self {
            id: if incident.is_name_hidden { incident.kind.to_string() } else { incident.id() },
            summary: incident.summary.clipped(MAX_SUMMARY_BYTES).into(),
        }
    }
}

//! The incident that nodes which are down or cordoned make.

use super::{
    commands::kubectl,
    incident::{Incident, IncidentKind},
};
use crate::{
    api::Action,
    cluster::{Outage, OutageKind},
    findings::Advice,
    text::Formatter,
};

impl Outage {
    pub fn incident(&self, f: &Formatter<'_>) -> Incident {
        let kind = match self.kind {
            OutageKind::Zone => IncidentKind::ZoneDown,
            OutageKind::Pool => IncidentKind::PoolDown,
            OutageKind::Node => IncidentKind::NodeDown,
            OutageKind::Drain => IncidentKind::Drain,
        };
        Incident::new(kind, &self.name, self.summary(f)).hidden_if(!f.may_name(&self.name))
    }

    pub fn repair(&self, f: &Formatter<'_>) -> Advice {
        let advice = Advice::new(Action::RepairNode, self.advice(f));
        advice.command(kubectl("", "describe node", &[&self.nodes[0]], &[]).filter(|_| !f.is_redacted()))
    }
}

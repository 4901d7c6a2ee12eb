//! The rules, one in each file with its detection, its words and its remedies. They follow the cause one hop further, so
//! that the user needs no second command.
//!
//! A rule records what it finds, and reads nothing that another has recorded. To add one, write its file and give it a
//! line in [`RULES`].

mod admission;
mod admitted_selector;
mod anti_affinity;
mod blocked;
mod claims;
mod device_claims;
mod device_obstacles;
mod fractional_memory;
mod gangs;
pub mod gates;
mod host_ports;
mod needed_pods;
mod neighbours;
mod node_health;
mod node_setup;
mod node_software;
mod nodes_down;
mod on_purpose;
mod other_blockers;
mod pod_affinity;
mod pod_limit;
mod preemption;
pub mod profile;
mod provisioner;
mod request_origin;
mod resource_not_offered;
mod rollout;
mod room_elsewhere;
pub mod scheduler;
mod selector;
mod shortage;
mod spread;
pub mod system_nodes;
mod taints;
mod terminating;
mod topology_key;
pub mod uncertainty;
mod unit_typo;
mod virtual_nodes;
mod volume_binding;
mod volume_place;

use super::{
    finding::{Findings, Recorder},
    rule::{Rule, RuleContext},
};

/// In the order of their findings. Of those that state the cause, the first leads the summary.
pub const RULES: &[Rule] = &[
    admission::RULE,
    on_purpose::RULE,
    virtual_nodes::RULE,
    nodes_down::RULE,
    spread::RULE,
    blocked::RULE,
    node_setup::RULE,
    resource_not_offered::RULE,
    terminating::RULE,
    rollout::RULE,
    unit_typo::RULE,
    pod_limit::RULE,
    neighbours::RULE,
    needed_pods::RULE,
    request_origin::RULE,
    shortage::RULE,
    profile::RULE,
    admitted_selector::RULE,
    selector::RULE,
    taints::RULE,
    system_nodes::RULE,
    node_health::RULE,
    host_ports::RULE,
    anti_affinity::RULE,
    topology_key::RULE,
    pod_affinity::RULE,
    claims::RULE,
    provisioner::RULE,
    volume_binding::RULE,
    device_claims::RULE,
    device_obstacles::RULE,
    node_software::RULE,
    volume_place::RULE,
    room_elsewhere::RULE,
    other_blockers::RULE,
    gates::RULE,
    gangs::RULE,
    scheduler::RULE,
    preemption::RULE,
    fractional_memory::RULE,
    uncertainty::RULE,
];

pub fn run(rules: &[Rule], cx: &RuleContext<'_>) -> Findings {
    let mut out = Recorder::new(cx.pod);
    out.run(rules, cx);
    out.finish()
}

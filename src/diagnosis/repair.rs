//! The advice for a node that a taint marks as sick, starting or leaving. Several rules come upon such nodes.

use crate::{
    api::Action,
    cluster::NodeInfo,
    diagnosis::{finding::Recorder, suggestion::Rank},
    k8s::TaintPurpose,
    scheduler::Blocker,
    text::{Formatter, Text, text},
};

/// Says nothing of any other blocker.
pub fn advise_repair(out: &mut Recorder<'_>, node: &NodeInfo, blocker: &Blocker) {
    let Blocker::Taint(_, purpose) = blocker else { return };
    let description: fn(&Formatter<'_>, Text) -> Text = match purpose {
        TaintPurpose::Deliberate | TaintPurpose::Cordon => return,
        TaintPurpose::Startup => |f, node| {
            text!(
                f,
                "Find the agent or controller that has not finished setting up {}. It removes the taint itself.",
                node
            )
        },
        TaintPurpose::Removal => |f, node| text!(f, "Replace {}, which is on its way out.", node),
        TaintPurpose::Health => {
            |f, node| text!(f, "Repair or replace {}. The taint goes by itself once the node is healthy.", node)
        }
    };
    out.advise(Action::RepairNode, Rank::Mend, |f| description(f, f.node(&node.name)));
}

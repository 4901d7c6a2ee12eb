//! Suspicions that were checked and are unfounded.

use super::{
    Formatter,
    amounts::noun,
    text::{counted, listed, sentence},
};
use crate::diagnosis::finding::RuledOut;

impl Formatter<'_> {
    pub fn ruled_out(&self, cleared: &RuledOut) -> String {
        sentence(&match cleared {
            RuledOut::NoMatchingNode { matching } => {
                format!("The node selector and affinity match {}.", counted(*matching, "node"))
            }
            RuledOut::UntoleratedTaint { others: 0 } => "The pod tolerates the taints of its nodes.".to_owned(),
            RuledOut::UntoleratedTaint { others } => format!(
                "The untolerated taints are only on {} that the pod is not meant for.",
                counted(*others, "node")
            ),
            RuledOut::RequestTooLarge => "The pod is not too large: it would fit on an empty node.".to_owned(),
            RuledOut::NodesFull { node } => format!("There is room for the pod's requests on {}.", self.node(node)),
            RuledOut::InsufficientResource { resources } => {
                format!("Every eligible node has enough {}.", listed(resources.iter().map(noun)))
            }
            RuledOut::VolumeClaimUnbound { claim } => {
                format!("Claim {claim} is Pending only because it waits for this pod's node.")
            }
        })
    }
}

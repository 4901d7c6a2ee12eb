//! NodeUnschedulable: a cordon, which holds whether or not the node carries the matching taint.

use crate::scheduler::Blocker;
use crate::{
    cluster::NodeInfo,
    k8s::{CORDON_TAINT, PodSpec, Taint},
};

pub fn is_tolerated(spec: &PodSpec) -> bool {
    spec.tolerates(&Taint::no_schedule(CORDON_TAINT))
}

#[inline]
pub fn filter(is_tolerated: bool, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
    if node.is_cordoned && !is_tolerated {
        blockers.push(Blocker::Cordoned);
    }
}

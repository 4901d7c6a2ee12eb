//! TaintToleration: every NoSchedule and NoExecute taint must be tolerated.

use crate::scheduler::Blocker;
use crate::{cluster::NodeInfo, k8s::PodSpec};

pub fn filter(spec: &PodSpec, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
    let untolerated = node.taints.iter().filter(|(taint, _)| !spec.tolerates(taint));
    blockers.extend(untolerated.map(|(taint, purpose)| Blocker::Taint(taint.clone(), *purpose)));
}

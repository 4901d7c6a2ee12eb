//! TaintToleration: every NoSchedule and NoExecute taint must be tolerated.

use super::Blocker;
use crate::{cluster::Site, objects::PodSpec};

pub fn check(spec: &PodSpec, site: &Site, blockers: &mut Vec<Blocker>) {
    let untolerated = site.taints.iter().filter(|(taint, _)| !spec.tolerates(taint));
    blockers.extend(untolerated.map(|(taint, purpose)| Blocker::Taint(taint.clone(), *purpose)));
}

//! NodeUnschedulable: a cordon, which holds whether or not the node carries the matching taint.

use super::Blocker;
use crate::{
    cluster::Site,
    objects::{CORDON_TAINT, PodSpec, Taint},
};

pub fn is_tolerated(spec: &PodSpec) -> bool {
    spec.tolerates(&Taint::no_schedule(CORDON_TAINT))
}

pub fn check(is_tolerated: bool, site: &Site, blockers: &mut Vec<Blocker>) {
    if site.is_cordoned && !is_tolerated {
        blockers.push(Blocker::Cordoned);
    }
}

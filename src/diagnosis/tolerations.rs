//! Tolerations that were written for a taint, and just miss it.

use crate::{
    diagnosis::similar,
    k8s::{PodSpec, Taint, Toleration},
    simulation::Edit,
};

/// Whether a toleration that does not cover the taint was written for it: only its effect, or a typo, is wrong.
pub fn misses(toleration: &Toleration, taint: &Taint) -> bool {
    toleration.key == taint.key || similar::closest(&toleration.key, [&taint.key]).is_some()
}

/// Corrects a toleration that was written for the taint, or adds one. Never for a system node's taint.
pub fn tolerate(spec: &PodSpec, taint: &Taint) -> Option<Edit> {
    // One with quite another value may be there for another pool.
    let is_typo = |each: &&Toleration| {
        let is_near = each.value.is_empty()
            || each.value == taint.value
            || similar::closest(&each.value, [&taint.value]).is_some();
        is_near && misses(each, taint)
    };
    let replaces = spec.tolerations.iter().find(is_typo).cloned();
    (!taint.is_off_limits()).then(|| Edit::Tolerate { taint: taint.clone(), replaces })
}

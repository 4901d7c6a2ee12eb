//! Where a volume can be reached from.

use itertools::Itertools;

use crate::{
    cluster::platforms::standard_label,
    diagnosis::context::AnalysisContext,
    k8s::{BETA_REGION_LABEL, BETA_ZONE_LABEL, Operator, PersistentVolume, REGION_LABEL, Requirement, Str, ZONE_LABEL},
    scheduler::Binding,
    text::{Formatter, Text, separated},
};

const CLAIMS_SHOWN: usize = 6;

/// Each bound claim whose volume is tied to some nodes, and to which.
pub fn volume_places(cx: &AnalysisContext<'_>) -> Vec<(Str, Vec<Requirement>)> {
    let bound = cx.filters.claims.iter().filter_map(|claim| match claim.binding {
        Binding::Bound(volume) => Some((claim.object.metadata.name.clone(), place_of(volume))),
        _ => None,
    });
    bound.filter(|(_, place)| !place.is_empty()).take(CLAIMS_SHOWN).collect()
}

/// What a node must have to reach the volume. Of several terms, the first is widened by the values of the others.
pub fn place_of(volume: &PersistentVolume) -> Vec<Requirement> {
    let terms = volume.spec.node_affinity.required.as_ref().map_or(&[][..], |affinity| &affinity.node_selector_terms);
    let widened = |wanted: &Requirement| {
        if wanted.operator != Operator::In {
            return wanted.clone();
        }
        let others = terms.iter().skip(1).flat_map(|term| &term.match_expressions);
        let alike = others.filter(|other| other.key == wanted.key && other.operator == Operator::In);
        let values = wanted.values.iter().chain(alike.flat_map(|other| &other.values)).unique().cloned().collect();
        Requirement { values, ..wanted.clone() }
    };
    let labelled = [ZONE_LABEL, BETA_ZONE_LABEL, REGION_LABEL, BETA_REGION_LABEL].into_iter().find_map(|key| {
        let values = volume.metadata.labels.get(key)?.split("__").map(Str::new).collect();
        Some(Requirement { key: key.into(), operator: Operator::In, values })
    });
    terms.iter().take(1).flat_map(|term| &term.match_expressions).map(widened).chain(labelled).unique().collect()
}

pub fn place_in_words(f: &Formatter<'_>, place: &[Requirement]) -> Text {
    let each = place.iter().map(|wanted| match wanted.values.as_slice() {
        [only] if wanted.operator == Operator::In => f.domain(standard_label(&wanted.key), only),
        _ => f.requirement(wanted),
    });
    separated(each, ", ")
}

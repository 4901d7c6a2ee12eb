//! Where a volume can be reached from.

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeInfo, platforms::standard_label},
    diagnosis::context::AnalysisContext,
    k8s::{
        BETA_REGION_LABEL, BETA_ZONE_LABEL, Key, Operator, PersistentVolume, Pod, REGION_LABEL, Requirement, Str,
        ZONE_LABEL,
    },
    scheduler::{Binding, is_reachable},
    simulation::claims_of,
    text::{Formatter, Text, joined, separated},
};

const CLAIMS_SHOWN: usize = 6;
/// The ends of the labels by which Kubernetes and the drivers of local disks name one node.
const NODE_KEYS: [&str; 4] = ["hostname", "node", "nodename", "nodeid"];

/// Each bound claim whose volume is tied to some nodes, and to which.
pub fn volume_places(cx: &AnalysisContext<'_>) -> Vec<(Str, Vec<Requirement>)> {
    let bound = cx.filters.claims.iter().filter_map(|claim| match claim.binding {
        Binding::Bound(volume) => Some((claim.object.metadata.name.clone(), place_of(volume))),
        _ => None,
    });
    bound.filter(|(_, place)| !place.is_empty()).take(CLAIMS_SHOWN).collect()
}

/// Whether one of the pod's volumes is on a node's own disk.
pub fn uses_local_volume(cx: &AnalysisContext<'_>) -> bool {
    volume_places(cx).iter().any(|(_, place)| host_of(place).is_some())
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
    if let Some(node) = host_of(place) {
        return f.node(node);
    }
    // A zone says which region it is in, and a driver's label may repeat the standard one.
    let has_zone = place.iter().any(|wanted| standard_label(&wanted.key) == ZONE_LABEL);
    let telling = place.iter().filter(|wanted| !has_zone || standard_label(&wanted.key) != REGION_LABEL);
    let each = telling.unique_by(|wanted| standard_label(&wanted.key)).map(|wanted| match wanted.operator {
        Operator::In => {
            joined(wanted.values.iter().map(|value| f.domain(standard_label(&wanted.key), value)).dedup(), "or")
        }
        _ => f.requirement(wanted),
    });
    separated(each, ", ")
}

/// The name of the one node that the place stands for, if the volume is on a node's own disk.
pub fn host_of(place: &[Requirement]) -> Option<&Str> {
    let names_node = |wanted: &&Requirement| {
        let name = wanted.key.rsplit('/').next().unwrap_or_default();
        NODE_KEYS.contains(&name) && wanted.operator == Operator::In
    };
    place.iter().find(names_node)?.values.iter().exactly_one().ok()
}

/// Whether no node could meet both requirements.
pub fn exclude_each_other(one: &Requirement, other: &Requirement) -> bool {
    let rules_out = |listed: &Requirement, test: &Requirement| {
        listed.operator == Operator::In && !listed.values.iter().any(|value| test.accepts(Some(value)))
    };
    standard_label(&one.key) == standard_label(&other.key) && (rules_out(one, other) || rules_out(other, one))
}

/// Whether a claim's data is on the node's own disk, and would go with the machine.
pub fn holds_local_volume(cluster: &Cluster, node: &NodeInfo) -> bool {
    let mut bound = cluster.volumes.iter().filter(|volume| volume.spec.claim_ref.is_some());
    bound.any(|volume| {
        volume.spec.node_affinity.required.is_some()
            && is_reachable(volume, node)
            && host_of(&place_of(volume)).is_some()
    })
}

/// The pod's first claim whose data is on one node's own disk, and that node.
pub fn local_volume_of(cluster: &Cluster, pod: &Pod) -> Option<(Str, Str)> {
    claims_of(pod).into_iter().find_map(|name| {
        let claim = cluster.volume_claims.get(&Key::new(&pod.metadata.namespace, &name))?;
        let place = place_of(cluster.volumes.named(&claim.spec.volume_name)?);
        Some((name, host_of(&place)?.clone()))
    })
}

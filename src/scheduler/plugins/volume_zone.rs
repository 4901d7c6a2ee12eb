//! VolumeZone: the zone and region labels of a claim's volume, against the node's.

use crate::scheduler::{Blocker, Claims, Plugin};
use crate::{
    cluster::NodeInfo,
    k8s::{BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, Str, ZONE_LABEL},
};

/// Each label, and the one to fall back on if the node lacks it.
const LABELS: [(&str, &str); 4] = [
    (ZONE_LABEL, ZONE_LABEL),
    (REGION_LABEL, REGION_LABEL),
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
];

pub struct VolumeZone<'a> {
    wanted: Vec<Placement<'a>>,
}

struct Placement<'a> {
    claim: &'a Str,
    labels: (&'static str, &'static str),
    values: Vec<&'a str>,
}

impl<'a> VolumeZone<'a> {
    pub fn pre_filter(claims: &Claims<'a>) -> Self {
        let mut wanted = Vec::new();
        for claim in claims.iter().filter(|claim| !claim.is_ephemeral) {
            for labels in LABELS {
                let Some(value) = claim.volume.and_then(|volume| volume.metadata.labels.get(labels.0)) else {
                    continue;
                };
                let values: Vec<_> = value.split("__").collect();
                if !values.contains(&"") {
                    wanted.push(Placement { claim: &claim.object.metadata.name, labels, values });
                }
            }
        }
        Self { wanted }
    }

    pub fn is_skipped(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        // A node with none of the labels is taken to be in a cluster without zones.
        if LABELS.iter().all(|(label, _)| !node.labels().contains_key(*label)) {
            return;
        }
        for Placement { claim, labels, values } in &self.wanted {
            let actual = node.labels().get(labels.0).or_else(|| node.labels().get(labels.1));
            let blocker = Blocker::VolumeElsewhere { claim: Str::clone(claim), plugin: Plugin::VolumeZone };
            if !actual.is_some_and(|actual| values.contains(&actual.as_str())) && blockers.last() != Some(&blocker) {
                blockers.push(blocker);
            }
        }
    }
}

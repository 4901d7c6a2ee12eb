//! In-tree volume plugins, and the CSI drivers that have taken them over.

use itertools::Itertools;

use crate::{
    cluster::Version,
    k8s::{
        BETA_ZONE_LABEL, CsiNode, Disk, DiskSources, Labels, NodeSelector, NodeSelectorTerm, Operator,
        PersistentVolume, Requirement, Str, ZONE_LABEL,
    },
};

pub struct Migration {
    pub plugin: &'static str,
    pub driver: &'static str,
    zone_label: Option<&'static str>,
    source: fn(&DiskSources) -> &Option<Box<Disk>>,
}

const GCE: &str = "kubernetes.io/gce-pd";
const PORTWORX: &str = "kubernetes.io/portworx-volume";
static MIGRATIONS: [Migration; 5] = [
    Migration {
        plugin: "kubernetes.io/aws-ebs",
        driver: "ebs.csi.aws.com",
        zone_label: Some("topology.ebs.csi.aws.com/zone"),
        source: |disks| &disks.aws_elastic_block_store,
    },
    Migration {
        plugin: GCE,
        driver: "pd.csi.storage.gke.io",
        zone_label: Some("topology.gke.io/zone"),
        source: |disks| &disks.gce_persistent_disk,
    },
    Migration {
        plugin: "kubernetes.io/cinder",
        driver: "cinder.csi.openstack.org",
        zone_label: Some("topology.cinder.csi.openstack.org/zone"),
        source: |disks| &disks.cinder,
    },
    Migration {
        plugin: "kubernetes.io/azure-disk",
        driver: "disk.csi.azure.com",
        zone_label: None,
        source: |disks| &disks.azure_disk,
    },
    Migration {
        plugin: PORTWORX,
        driver: "pxd.portworx.com",
        zone_label: None,
        source: |disks| &disks.portworx_volume,
    },
];

impl Migration {
    pub fn of_disk(disks: &DiskSources) -> Option<(&'static Self, &Disk)> {
        MIGRATIONS.iter().find_map(|migration| Some((migration, (migration.source)(disks).as_deref()?)))
    }

    pub fn of_provisioner(name: &str) -> Option<&'static Self> {
        MIGRATIONS.iter().find(|migration| migration.plugin == name)
    }

    /// Whether the plugin's volumes count against the driver's limit on this node.
    pub fn counts_on(&self, node: &CsiNode, version: Version) -> bool {
        self.plugin != PORTWORX
            || version.migrates_portworx_on_every_node()
            || (version.migrates_portworx() && node.has_migrated(PORTWORX))
    }

    /// The location and name by which the driver knows the disk of a volume with these labels, if it can be translated.
    pub fn handle<'a>(&self, disk: &'a Disk, labels: Option<&'a Labels>) -> Option<(&'a str, &'a str)> {
        if self.plugin == GCE {
            return Some((gce_location(labels)?, &disk.id));
        }
        // An EBS volume may be written as `aws://<zone>/<id>`.
        Some(("", disk.id.strip_prefix("aws://").and_then(|path| path.rsplit('/').next()).unwrap_or(&disk.id)))
    }

    /// The volume's node affinity in the driver's own zone label, for nodes that have migrated.
    pub fn translated_affinity(&self, volume: &PersistentVolume) -> Option<NodeSelector> {
        let key = Str::new_static(self.zone_label?);
        let mut affinity = volume.spec.node_affinity.required.clone().unwrap_or_default();
        let terms = &mut affinity.node_selector_terms;
        let uses = |label: &&str| terms.iter().flat_map(|term| &term.match_expressions).any(|each| each.key == *label);
        if let Some(old) = [ZONE_LABEL, BETA_ZONE_LABEL].into_iter().find(uses) {
            let expressions = terms.iter_mut().flat_map(|term| &mut term.match_expressions);
            expressions.filter(|each| each.key == old).for_each(|each| each.key = key.clone());
        } else {
            let labels = &volume.metadata.labels;
            let zones = labels.get(ZONE_LABEL).or_else(|| labels.get(BETA_ZONE_LABEL))?;
            let wanted = Requirement { key, operator: Operator::In, values: zones.split("__").map(Str::new).collect() };
            if terms.is_empty() {
                terms.push(NodeSelectorTerm::default());
            }
            terms.iter_mut().for_each(|term| term.match_expressions.push(wanted.clone()));
        }
        Some(affinity)
    }
}

/// A GCE disk's name is unique only in its zone, or in the one region of its zones.
fn gce_location(labels: Option<&Labels>) -> Option<&str> {
    let label = |key| labels?.get(key).filter(|zones| !zones.is_empty());
    let Some(zones) = label(BETA_ZONE_LABEL).or_else(|| label(ZONE_LABEL)) else { return Some("UNSPECIFIED") };
    if !zones.contains("__") {
        return Some(zones);
    }
    let regions = zones.split("__").map(|zone| zone.rsplit_once('-').map(|(region, _)| region));
    regions.dedup().exactly_one().ok().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_gce_disk_is_located_by_its_zone_labels() {
        for (labels, location) in [
            (json!({}), Some("UNSPECIFIED")),
            (json!({ZONE_LABEL: "us-east1-b"}), Some("us-east1-b")),
            (json!({ZONE_LABEL: "us-east1-b", BETA_ZONE_LABEL: "us-east1-c"}), Some("us-east1-c")),
            (json!({ZONE_LABEL: "us-east1-b__us-east1-c"}), Some("us-east1")),
            (json!({ZONE_LABEL: "us-east1-b__us-west1-a"}), None),
        ] {
            assert_eq!(gce_location(Some(&serde_json::from_value(labels).unwrap())), location);
        }
    }
}

//! Whether an existing volume of a claim's class can serve it, leaving aside where the volume is.

use crate::{
    cluster::Cluster,
    k8s::{ObjectReference, PersistentVolume, PersistentVolumeClaim, Str},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Mismatch {
    TooSmall,
    /// Another claim has it.
    Taken,
    /// Its claim is gone, and it still refers to it.
    Released,
    Terminating,
    NotAvailable {
        phase: Str,
    },
    VolumeMode {
        is_block: bool,
    },
    AttributesClass,
    Selector,
    LacksAccessMode(Str),
}

impl Mismatch {
    pub fn of(cluster: &Cluster, volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> Option<Self> {
        let (offered, wanted, phase) = (&volume.spec, &claim.spec, &volume.status.phase);
        let is_block = offered.volume_mode == "Block";
        if volume.size() < claim.size().unwrap_or_default() {
            Some(Self::TooSmall)
        } else if offered.claim_ref.as_ref().is_some_and(|holder| !refers_to(holder, claim)) {
            Some(if phase == "Released" { Self::Released } else { Self::Taken })
        } else if volume.metadata.is_terminating() {
            Some(Self::Terminating)
        } else if is_block != (wanted.volume_mode == "Block") {
            Some(Self::VolumeMode { is_block })
        } else if offered.volume_attributes_class_name != wanted.volume_attributes_class_name
            && cluster.version.matches_volume_attributes_classes()
        {
            Some(Self::AttributesClass)
        } else if offered.claim_ref.is_some() {
            // A volume that is reserved for the claim skips the other tests.
            None
        } else if !matches!(phase.as_str(), "Available" | "") {
            // One that is only planned has no phase yet.
            Some(Self::NotAvailable { phase: phase.clone() })
        } else if wanted.selector.as_ref().is_some_and(|selector| !selector.matches(&volume.metadata.labels)) {
            Some(Self::Selector)
        } else {
            let lacking = wanted.access_modes.iter().find(|mode| !offered.access_modes.contains(mode));
            lacking.cloned().map(Self::LacksAccessMode)
        }
    }
}

fn refers_to(holder: &ObjectReference, claim: &PersistentVolumeClaim) -> bool {
    let meta = &claim.metadata;
    holder.name == meta.name && holder.namespace == meta.namespace && (holder.uid.is_empty() || holder.uid == meta.uid)
}

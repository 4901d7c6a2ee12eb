//! A pod's volume claims, looked up once for the four volume plugins.

use super::{
    Blocker, ClaimProblem,
    Plugin::{self, NodeVolumeLimits, VolumeBinding, VolumeRestrictions, VolumeZone},
    Uncertainty,
    budget::{Budget, MOST_BLOCKERS, PodRule, STEP, size_of_selector},
};
use crate::{
    cluster::{Cluster, Profile},
    k8s::{Key, Kind, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass, Volume},
};

pub struct Claims<'a> {
    /// The pod's, or none if they are past the budget.
    pub(super) volumes: &'a [Volume],
    claims: Vec<Claim<'a>>,
}

pub struct Claim<'a> {
    pub object: &'a PersistentVolumeClaim,
    pub is_ephemeral: bool,
    /// The volume that it names, even if the binding is incomplete.
    pub volume: Option<&'a PersistentVolume>,
    pub binding: Binding<'a>,
}

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Bound(&'a PersistentVolume),
    /// It gets its volume when the pod gets its node.
    Delayed(&'a StorageClass),
    Unusable,
}

impl<'a> Claims<'a> {
    /// Adds to `rejections` each claim that keeps the pod off every node.
    pub(super) fn resolve(cluster: &'a Cluster, pod: &'a Pod, budget: &Budget, rejections: &mut Vec<Blocker>) -> Self {
        let size = |volume: &Volume| {
            let name = volume.claim_name(&pod.metadata.name);
            match name.and_then(|name| cluster.volume_claims.get(&Key::new(&pod.metadata.namespace, &name))) {
                // It must choose among the volumes on each node.
                Some(claim) if !claim.is_bound() => STEP + size_of_selector(claim.spec.selector.as_ref()),
                _ => 2 * usize::from(volume.affects_scheduling()),
            }
        };
        let is_afforded =
            budget.affords(PodRule::Volumes, pod.spec.volumes.iter().map(size).sum(), || cluster.nodes.len());
        let volumes = if is_afforded { pod.spec.volumes.as_slice() } else { &[] };
        let (profile, mut claims) = (cluster.profiles.of(&pod.spec), Vec::new());
        for volume in volumes {
            let Some(name) = volume.claim_name(&pod.metadata.name) else { continue };
            let is_ephemeral = volume.ephemeral.is_some();
            let rejection = match cluster.volume_claims.get(&Key::new(&pod.metadata.namespace, &name)) {
                Some(object) => {
                    let claim = Claim::new(cluster, pod, object, is_ephemeral);
                    let rejection = claim.rejection(cluster, pod);
                    claims.push(claim);
                    rejection
                }
                None => {
                    let (problem, plugins): (_, &[Plugin]) = if is_ephemeral {
                        (ClaimProblem::EphemeralNotCreated, &[VolumeBinding, NodeVolumeLimits])
                    } else {
                        (ClaimProblem::Missing, &[VolumeRestrictions, NodeVolumeLimits, VolumeBinding, VolumeZone])
                    };
                    let proof =
                        format!("persistentvolumeclaim \"{name}\"{}", if is_ephemeral { "" } else { " not found" });
                    let uncertainty = Uncertainty::of_needed(cluster, pod, Kind::PersistentVolumeClaim, &proof);
                    Some(uncertainty.map_or(Blocker::Claim { claim: name, problem, plugins }, unknown))
                }
            };
            let rejection = rejection.and_then(|rejection| under(profile, rejection, claims.last()));
            rejections.extend(
                rejection.filter(|rejection| rejections.len() < MOST_BLOCKERS && !rejections.contains(rejection)),
            );
        }
        Self { volumes, claims }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Claim<'a>> {
        self.claims.iter()
    }
}

/// The rejection, if one of the plugins behind it runs at the point where it would notice.
fn under(profile: &Profile, mut rejection: Blocker, claim: Option<&Claim<'_>>) -> Option<Blocker> {
    let Blocker::Claim { problem, plugins, .. } = &mut rejection else { return Some(rejection) };
    // A volume that is gone, while its claim does not say so yet, is missed only when a node is tried.
    let is_noticed_late =
        matches!(problem, ClaimProblem::Lost { .. }) && claim.is_some_and(|claim| claim.object.status.phase != "Lost");
    let notices = |plugin: &Plugin| match plugin {
        NodeVolumeLimits => profile.filters_by(*plugin),
        VolumeBinding if is_noticed_late => profile.filters_by(*plugin),
        VolumeZone => profile.pre_filters_by(*plugin) || profile.filters_by(*plugin),
        _ => profile.pre_filters_by(*plugin),
    };
    *plugins = &plugins[plugins.iter().position(notices)?..=plugins.iter().rposition(notices)?];
    Some(rejection)
}

fn unknown(uncertainty: Uncertainty) -> Blocker {
    Blocker::Unknown(VolumeBinding, uncertainty)
}

impl<'a> Claim<'a> {
    fn new(cluster: &'a Cluster, pod: &Pod, object: &'a PersistentVolumeClaim, is_ephemeral: bool) -> Self {
        let volume = cluster.volumes.named(&object.spec.volume_name);
        let class = object.class().and_then(|name| cluster.storage_classes.named(name));
        // A claim that is only planned has had no chance to bind, so it is judged by whether it could.
        let is_planned = pod.is_hypothetical() && object.metadata.uid.is_empty();
        let binding = match (volume, class) {
            (Some(volume), _) if object.is_bound() || is_planned => Binding::Bound(volume),
            (_, Some(class)) if object.spec.volume_name.is_empty() && (class.waits_for_consumer() || is_planned) => {
                Binding::Delayed(class)
            }
            _ => Binding::Unusable,
        };
        Self { object, is_ephemeral, volume, binding }
    }

    fn rejection(&self, cluster: &Cluster, pod: &Pod) -> Option<Blocker> {
        let claim = self.object;
        let volume = claim.spec.volume_name.clone();
        let is_lost = claim.status.phase == "Lost";
        let is_foreign = self.is_ephemeral && !pod.is_hypothetical() && !claim.metadata.is_controlled_by(&pod.metadata);
        let needs = |kind, proof| Uncertainty::of_needed(cluster, pod, kind, proof).map(unknown);
        let problem = match claim.class().cloned() {
            _ if is_lost => ClaimProblem::Lost { volume },
            _ if claim.metadata.is_terminating() => ClaimProblem::Deleting,
            _ if is_foreign => ClaimProblem::NotOwned,
            _ if !matches!(self.binding, Binding::Unusable) => return None,
            _ if claim.is_bound() => {
                let proof = if self.is_ephemeral { "non-existent pv" } else { "persistentvolume \"" };
                match needs(Kind::PersistentVolume, proof) {
                    Some(unknown) => return Some(unknown),
                    None => ClaimProblem::Lost { volume },
                }
            }
            _ if !volume.is_empty() => ClaimProblem::HalfBound { volume },
            None => ClaimProblem::NoClass,
            Some(class) if cluster.storage_classes.named(&class).is_some() => ClaimProblem::Unbound { class },
            Some(class) => match needs(Kind::StorageClass, "unbound immediate") {
                Some(unknown) => return Some(unknown),
                // Volumes that are made by hand need a class's name, but no class.
                None if cluster.volumes.iter().any(|each| *each.class() == class) => ClaimProblem::Unbound { class },
                None => ClaimProblem::ClassMissing { class },
            },
        };
        // VolumeZone needs the volume of every ordinary claim that is not delayed.
        let zone_rejects = !self.is_ephemeral && self.volume.is_none() && !matches!(self.binding, Binding::Delayed(_));
        let zone_is_first = zone_rejects && claim.is_bound() && !is_lost && !claim.metadata.is_terminating();
        let plugins: &[Plugin] = match (is_foreign, zone_is_first, zone_rejects) {
            (true, ..) => &[VolumeBinding, NodeVolumeLimits],
            (_, true, _) => &[VolumeZone, VolumeBinding],
            (_, _, true) => &[VolumeBinding, VolumeZone],
            _ => &[VolumeBinding],
        };
        Some(Blocker::Claim { claim: claim.metadata.name.clone(), problem, plugins })
    }
}

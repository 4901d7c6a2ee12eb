//! The volume and device claims that controllers make for a pod, and release after it.

use smol_str::format_smolstr;

use crate::{
    cluster::{Cluster, Refusal},
    k8s::*,
    scheduler::Mismatch,
};

/// Named by a claim whose default class is unknown, so that the analysis asks for the classes.
const UNREAD_DEFAULT_CLASS: &str = "(default)";

/// Makes the claims of the unscheduled pods that no API server has seen.
pub fn create_for_hypothetical_pods(cluster: &mut Cluster) {
    let planned: Vec<Pod> =
        cluster.waiting.values().filter(|pod| pod.is_hypothetical()).map(|pod| Pod::clone(pod)).collect();
    for mut pod in planned {
        // A claim that is refused is missing, and the pod's diagnosis says so.
        create(cluster, &mut pod, &[]).ok();
        cluster.apply(Object::Pod(Box::new(pod)));
    }
}

/// The names of the volume claims that the pod mounts.
pub fn claims_of(pod: &Pod) -> Vec<Str> {
    pod.spec.volumes.iter().filter_map(|volume| volume.claim_name(&pod.metadata.name)).collect()
}

/// Tries again those of the refused claims that the pod mounts.
pub fn create_mounted(cluster: &mut Cluster, pod: &Pod, refused: &[PersistentVolumeClaim]) -> Result<(), Refusal> {
    let is_mounted = |claim: &&PersistentVolumeClaim| {
        claim.metadata.namespace == pod.metadata.namespace && claims_of(pod).contains(&claim.metadata.name)
    };
    refused.iter().filter(is_mounted).try_for_each(|claim| create_volume_claim(cluster, claim.metadata.key(), claim))
}

/// `templates` are a StatefulSet's. Claims that exist already are kept, with their volumes.
pub fn create(cluster: &mut Cluster, pod: &mut Pod, templates: &[PersistentVolumeClaim]) -> Result<(), Refusal> {
    let Pod { metadata: owner, spec, status } = pod;
    for template in templates {
        let (name, claim_name) =
            (template.metadata.name.clone(), format_smolstr!("{}-{}", template.metadata.name, owner.name));
        create_volume_claim(cluster, Key::new(&owner.namespace, &claim_name), template)?;
        spec.volumes.retain(|volume| volume.name != name);
        spec.volumes.push(Volume {
            name,
            persistent_volume_claim: Some(ClaimSource { claim_name }),
            ..Volume::default()
        });
    }
    for volume in &spec.volumes {
        if let (Some(source), Some(name)) = (&volume.ephemeral, volume.claim_name(&owner.name)) {
            create_volume_claim(cluster, Key::new(&owner.namespace, &name), &source.volume_claim_template)?;
        }
    }
    for entry in &spec.resource_claims {
        let template =
            cluster.resource_claim_templates.get(&Key::new(&owner.namespace, &entry.resource_claim_template_name));
        let Some(template) = template else { continue };
        let name = format_smolstr!("{}-{}", owner.name, entry.name);
        let metadata = Meta { name: name.clone(), namespace: owner.namespace.clone(), ..Meta::default() };
        cluster.apply(Object::ResourceClaim(Box::new(ResourceClaim { metadata, ..template.spec.clone() })));
        let made =
            PodResourceClaim { name: entry.name.clone(), resource_claim_name: name, ..PodResourceClaim::default() };
        status.resource_claim_statuses.push(made);
    }
    Ok(())
}

/// Leaves a claim that exists as it is.
pub fn create_volume_claim(cluster: &mut Cluster, key: Key, template: &PersistentVolumeClaim) -> Result<(), Refusal> {
    if cluster.volume_claims.get(&key).is_none() {
        let metadata = Meta { name: key.name, namespace: key.namespace, ..template.metadata.clone() };
        let mut claim = PersistentVolumeClaim { metadata, ..template.clone() };
        give_default_class(cluster, &mut claim);
        cluster.admit_claim(&claim)?;
        bind_without_class(cluster, &mut claim);
        cluster.apply(Object::PersistentVolumeClaim(Box::new(claim)));
    }
    Ok(())
}

/// The newest default one, for a claim that names none.
fn give_default_class(cluster: &Cluster, claim: &mut PersistentVolumeClaim) {
    if claim.spec.storage_class_name.is_none() && claim.class().is_none() {
        let defaults = cluster.storage_classes.iter().filter(|class| class.is_default());
        let newest = defaults.max_by_key(|class| class.metadata.creation_timestamp.unwrap_or(jiff::Timestamp::MAX));
        let unread = cluster.coverage.lack(Kind::StorageClass, "").map(|_| Str::new_static(UNREAD_DEFAULT_CLASS));
        claim.spec.storage_class_name = newest.map(|class| class.metadata.name.clone()).or(unread);
    }
}

/// A claim that has no StorageClass to wait for is bound at once.
fn bind_without_class(cluster: &mut Cluster, claim: &mut PersistentVolumeClaim) {
    let class = claim.class().cloned().unwrap_or_default();
    if claim.spec.volume_name.is_empty() && cluster.storage_classes.named(&class).is_none() {
        let suits =
            |volume: &&PersistentVolume| *volume.class() == class && Mismatch::of(cluster, volume, claim).is_none();
        let best = cluster.volumes.iter().filter(suits).min_by_key(|each| (each.spec.claim_ref.is_none(), each.size()));
        if let Some(mut volume) = best.cloned() {
            let Meta { namespace, name, .. } = claim.metadata.clone();
            volume.spec.claim_ref = Some(ObjectReference { namespace, name, ..ObjectReference::default() });
            claim.spec.volume_name = volume.metadata.name.clone();
            cluster.apply(Object::PersistentVolume(Box::new(volume)));
        }
    }
}

/// Frees the devices of the claims that only this pod used.
pub fn release_devices(cluster: &mut Cluster, pod: &Key) {
    let is_left = |claim: &&ResourceClaim| claim.status.reserved_for.iter().any(|user| user.name == pod.name);
    let left: Vec<_> = cluster.resource_claims.within(&pod.namespace).filter(is_left).cloned().collect();
    for mut claim in left {
        claim.status.reserved_for.retain(|user| user.name != pod.name);
        if claim.status.reserved_for.is_empty() {
            claim.status.allocation = None;
        }
        cluster.apply(Object::ResourceClaim(Box::new(claim)));
    }
}

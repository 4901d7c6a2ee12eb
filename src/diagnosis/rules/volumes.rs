//! From a claim to its class, its provisioner, the volumes on offer and its own events.

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{Access, Cluster},
    diagnosis::{AnalysisContext, filter_results::NodeResult, finding::Finding, similar},
    k8s::{
        BETA_REGION_LABEL, BETA_ZONE_LABEL, Kind, Operator, PersistentVolume, PersistentVolumeClaim, REGION_LABEL,
        Requirement, StorageClass, Str, ZONE_LABEL,
    },
    scheduler::{Binding, Blocker, ClaimProblem, Mismatch, NoVolume, Reason, is_reachable},
};

const NAMES_SHOWN: usize = 6;

pub fn follow(cx: &AnalysisContext<'_>, findings: &mut Vec<Finding>) {
    let cluster = cx.cluster;
    let mut troubled = Vec::new();
    for blocker in cx.filters.rejections.iter().chain(&cx.blockers) {
        match blocker {
            Blocker::Claim { claim, problem: ClaimProblem::Missing, .. } => findings.extend(namesake(cx, claim)),
            Blocker::Claim { problem: ClaimProblem::NoClass, claim, .. } => {
                findings.push(classes(cluster));
                troubled.push(claim);
            }
            Blocker::Claim { problem: ClaimProblem::ClassMissing { class }, claim, .. } => {
                let meant = similar::closest(class, cluster.storage_classes.iter().map(|each| &each.metadata.name));
                findings.extend(
                    meant.map(|meant| Finding::SimilarStorageClass { class: class.clone(), meant: meant.clone() }),
                );
                findings.push(classes(cluster));
                troubled.push(claim);
            }
            Blocker::NoVolume { why: NoVolume::OutsideAllowedTopology, class, .. } => {
                let terms =
                    cluster.storage_classes.named(class).into_iter().flat_map(|class| &class.allowed_topologies);
                let allowed = terms.flat_map(|term| &term.match_label_expressions).take(NAMES_SHOWN).cloned().collect();
                findings.push(Finding::AllowedTopologies { class: class.clone(), allowed });
            }
            Blocker::Claim { claim, .. } | Blocker::NoVolume { claim, .. } => troubled.push(claim),
            _ => {}
        }
    }
    let claims = cx.filters.claims.iter().map(|claim| claim.object).filter(|claim| !claim.is_bound());
    for claim in claims.filter(|claim| troubled.contains(&&claim.metadata.name) || claim.selected_node().is_some()) {
        findings.extend(own_event(cluster, claim));
        let class = claim.class().and_then(|name| cluster.storage_classes.named(name));
        match class {
            Some(class) if class.provisions() => findings.push(provisioner(cluster, class)),
            _ => findings.extend(near_miss(cx, claim).into_iter().chain(on_offer(cluster, claim, class.is_some()))),
        }
    }
}

/// The claim that a missing one was probably meant to be.
fn namesake(cx: &AnalysisContext<'_>, claim: &Str) -> Option<Finding> {
    let claims = &cx.cluster.volume_claims;
    let own = claims.within(&cx.pod.metadata.namespace).map(|each| &each.metadata.name);
    let meant =
        similar::closest(claim, own).map(|meant| Finding::SimilarClaim { claim: claim.clone(), meant: meant.clone() });
    let elsewhere = || claims.iter().find(|each| each.metadata.name == *claim);
    meant.or_else(|| elsewhere().map(|found| Finding::ClaimInOtherNamespace { claim: found.metadata.key() }))
}

fn classes(cluster: &Cluster) -> Finding {
    let name = |class: &StorageClass| class.metadata.name.clone();
    Finding::StorageClasses {
        names: cluster.storage_classes.iter().take(NAMES_SHOWN).map(name).collect(),
        default: cluster.storage_classes.iter().find(|class| class.is_default()).map(name),
    }
}

fn own_event(cluster: &Cluster, claim: &PersistentVolumeClaim) -> Option<Finding> {
    let newest = |wanted: fn(&str) -> bool| {
        cluster.events.newest(Kind::PersistentVolumeClaim, &claim.metadata, |event| wanted(&event.reason))
    };
    // The routine events repeat beside a failure, and say less.
    let event =
        newest(|reason| reason.contains("Failed") || reason.contains("Mismatch")).or_else(|| newest(|_| true))?;
    Some(Finding::ClaimEvent {
        claim: claim.metadata.name.clone(),
        reason: event.reason.clone(),
        message: event.message.clone(),
    })
}

fn provisioner(cluster: &Cluster, class: &StorageClass) -> Finding {
    let name = &class.provisioner;
    let is_registered =
        cluster.csi_drivers.named(name).is_some() || cluster.csi_nodes.iter().any(|node| node.driver(name).is_some());
    // Provisioners that are not CSI drivers register nowhere.
    let would_show =
        name.contains("csi") && matches!(cluster.coverage.of(Kind::CSIDriver), Access::Whole | Access::NotInFile);
    let is_registered = (is_registered || would_show).then_some(is_registered);
    Finding::Provisioner { class: class.metadata.name.clone(), provisioner: name.clone(), is_registered }
}

/// A volume that looks as if it should serve the claim, and why it does not.
fn near_miss(cx: &AnalysisContext<'_>, claim: &PersistentVolumeClaim) -> Option<Finding> {
    let class = claim.class().cloned().unwrap_or_default();
    let of_class = || cx.cluster.volumes.iter().filter(|volume| *volume.class() == class);
    let suitable = || of_class().filter(|volume| Mismatch::of(cx.cluster, volume, claim).is_none());
    let chosen = cx.closest.map(|node| cx.filters.reservations(node).volumes).unwrap_or_default();
    let wanted_twice = chosen.into_iter().find_map(|(rival, volume)| {
        let volume = volume.filter(|taken| rival != claim.metadata.name && suitable().contains(taken))?;
        Some(Finding::VolumeWantedTwice { volume: volume.metadata.name.clone(), rival })
    });
    let out_of_reach = || {
        let volume = suitable().next().filter(|volume| {
            !cx.results.unranked_nodes_where(NodeResult::is_eligible).any(|node| is_reachable(volume, node))
        })?;
        let place = Some(place_of(volume)).filter(|place| !place.is_empty())?;
        Some(Finding::VolumeOutOfReach { volume: volume.metadata.name.clone(), place })
    };
    let unsuited = || {
        of_class().find_map(|volume| match Mismatch::of(cx.cluster, volume, claim)? {
            Mismatch::TooSmall | Mismatch::Taken => None,
            mismatch => Some(Finding::VolumeUnsuited { volume: volume.metadata.name.clone(), mismatch }),
        })
    };
    wanted_twice.or_else(out_of_reach).or_else(unsuited)
}

fn on_offer(cluster: &Cluster, claim: &PersistentVolumeClaim, even_if_none: bool) -> Option<Finding> {
    let class = claim.class().cloned().unwrap_or_default();
    let of_class = cluster.volumes.iter().filter(|volume| *volume.class() == class);
    let (free, taken): (Vec<_>, Vec<_>) = of_class.partition(|volume| volume.spec.claim_ref.is_none());
    let sizes = free.iter().map(|volume| volume.size()).k_largest(NAMES_SHOWN).collect();
    (even_if_none || free.len() + taken.len() > 0).then_some(Finding::VolumesOnOffer {
        class,
        sizes,
        taken: taken.len(),
        wanted: claim.size(),
    })
}

/// Each bound claim whose volume is tied to some nodes, and to which.
pub fn volume_places(cx: &AnalysisContext<'_>) -> Vec<(Str, Vec<Requirement>)> {
    let bound = cx.filters.claims.iter().filter_map(|claim| match claim.binding {
        Binding::Bound(volume) => Some((claim.object.metadata.name.clone(), place_of(volume))),
        _ => None,
    });
    bound.filter(|(_, place)| !place.is_empty()).take(NAMES_SHOWN).collect()
}

fn place_of(volume: &PersistentVolume) -> Vec<Requirement> {
    let terms = volume.spec.node_affinity.required.iter().flat_map(|affinity| affinity.node_selector_terms.first());
    let labelled = [ZONE_LABEL, BETA_ZONE_LABEL, REGION_LABEL, BETA_REGION_LABEL].into_iter().find_map(|key| {
        let values = volume.metadata.labels.get(key)?.split("__").map(Str::new).collect();
        Some(Requirement { key: key.into(), operator: Operator::In, values })
    });
    terms.flat_map(|term| term.match_expressions.iter().cloned()).chain(labelled).unique().collect()
}

/// Says why nodes with room elsewhere are of no use.
pub fn confinement(cx: &AnalysisContext<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    let is_confined =
        |row: &NodeResult| row.reasons.has(Reason::VolumeNodeConflict) || row.reasons.has(Reason::VolumeZoneConflict);
    if (Cause::NodesFull..Cause::VolumeTopologyConflict).contains(&cause) && cx.results.rows.iter().any(is_confined) {
        findings.push(Finding::ConfinedByVolume(volume_places(cx)));
    }
}

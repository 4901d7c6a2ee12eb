//! From a claim that finds no volume to the volumes on offer, and why none of them serves.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::Access,
    diagnosis::{
        filter_results::NodeResult,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
        volume_places::{host_of, place_in_words, place_of},
    },
    k8s::{Kind, PersistentVolume, PersistentVolumeClaim, Str},
    scheduler::{Blocker, ClaimProblem, Mismatch, NoVolume, is_reachable},
    text::{Formatter, Text, listed, own, public, text},
};

pub const RULE: Rule = Rule {
    codes: &[ALLOWED_TOPOLOGIES, VOLUME_WANTED_TWICE, VOLUME_OUT_OF_REACH, VOLUME_UNSUITED, VOLUMES_ON_OFFER],
    detect,
};

const ALLOWED_TOPOLOGIES: Code = Code { name: "AllowedTopologies", meaning: "Where the storage class may provision" };
const VOLUME_WANTED_TWICE: Code =
    Code { name: "VolumeWantedTwice", meaning: "A volume suits the claim, and goes to another of the pod's" };
const VOLUME_OUT_OF_REACH: Code =
    Code { name: "VolumeOutOfReach", meaning: "A volume suits the claim, and no eligible node reaches it" };
const VOLUME_UNSUITED: Code = Code {
    name: "VolumeUnsuited",
    meaning: "A volume that the claim names or that is large enough for it, and why it does not serve",
};
const VOLUMES_ON_OFFER: Code =
    Code { name: "VolumesOnOffer", meaning: "The sizes of the class's free volumes, against the claim's" };

const NAMES_SHOWN: usize = 6;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(blocker @ (Blocker::Claim { claim: name, .. } | Blocker::NoVolume { claim: name, .. })) = cx.deciding()
    else {
        return;
    };
    let claim = cx.filters.claims.iter().map(|claim| claim.object).find(|claim| claim.metadata.name == *name);
    let Some(claim) = claim.filter(|_| cx.cause == Cause::VolumeClaimUnbound) else { return };
    let class = claim.class().and_then(|name| cx.cluster.storage_classes.named(name));
    match blocker {
        Blocker::NoVolume { why: NoVolume::OutsideAllowedTopology, class, .. } => {
            allowed_topologies(cx, out, name, class)
        }
        Blocker::NoVolume { why: NoVolume::NoCapacity { largest }, class, .. } => {
            out.advise(Action::FixStorage, Rank::Mend, |f| {
                let smaller = largest
                    .filter(|size| size.units() > 0)
                    .map(|size| text!(f, ", or make claim {} again with at most {}", own(name), size));
                text!(f, "Give class {} more capacity where the pod can run{}.", public(class), smaller)
            });
        }
        Blocker::Claim { problem: ClaimProblem::HalfBound { volume }, .. } => named_volume(cx, out, claim, volume),
        _ if class.is_some_and(|class| class.provisions()) => {}
        _ => {
            near_miss(cx, out, claim);
            on_offer(cx, out, claim, class.is_some());
            if let Blocker::NoVolume { class, .. } | Blocker::Claim { problem: ClaimProblem::Unbound { class }, .. } =
                blocker
            {
                out.advise(Action::FixStorage, Rank::Mend, |f| {
                    let size = claim.size().map(|size| text!(f, " and at least {}", size));
                    text!(f, "Create a PersistentVolume with class {}{} for claim {}, where the pod can run. Nothing provisions that class.", public(class), size, own(name))
                });
            }
        }
    }
}

fn allowed_topologies(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &Str, class: &Str) {
    let terms = cx.cluster.storage_classes.named(class).into_iter().flat_map(|class| &class.allowed_topologies);
    let allowed = terms.flat_map(|term| &term.match_label_expressions).cloned().collect_vec();
    out.clue(ALLOWED_TOPOLOGIES, |f| {
        text!(f, "Class {} provisions only in {}.", public(class), f.requirements(&allowed))
    });
    out.advise(Action::FixStorage, Rank::Mend, |f| {
        text!(f, "Make claim {} again with a class whose allowedTopologies cover the pod's nodes, or give the pod a node with {}.", own(claim), f.requirements(&allowed))
    });
}

fn named(f: &Formatter<'_>, volume: &PersistentVolume) -> Text {
    f.group("volume", &volume.metadata.name)
}

/// The claim asks for one volume by name.
fn named_volume(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim, name: &Str) {
    let claim_name = own(&claim.metadata.name);
    let Some(volume) = cx.cluster.volumes.named(name) else {
        let is_read = *cx.cluster.coverage.of(Kind::PersistentVolume) == Access::Whole;
        if is_read {
            out.clue(VOLUME_UNSUITED, |_| "That volume does not exist.".into());
        }
        return out.advise(Action::FixStorage, Rank::Mend, |f| match is_read {
            true => text!(f, "Create PersistentVolume {}, or make claim {} again without volumeName.", own(name), claim_name),
            false => text!(f, "Check that volume {}, which podfit did not read, exists, is free, and has the class, size and access modes of claim {}.", own(name), claim_name),
        });
    };
    match Mismatch::of(cx.cluster, volume, claim) {
        Some(mismatch) => unsuited(out, claim, volume, &mismatch),
        None if !has_class_of(volume, claim) => of_other_class(out, claim, volume),
        None => out.advise(Action::FixStorage, Rank::Mend, |f| {
            text!(
                f,
                "Volume {} suits claim {}. If they are not bound within a minute, check kube-controller-manager.",
                own(name),
                claim_name
            )
        }),
    }
}

fn has_class_of(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    volume.class() == claim.class().map_or("", Str::as_str)
}

/// A volume that looks as if it should serve the claim, and why it does not.
fn near_miss(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim) {
    let mismatch = |volume: &PersistentVolume| Mismatch::of(cx.cluster, volume, claim);
    let (of_class, others): (Vec<_>, Vec<_>) =
        cx.cluster.volumes.iter().partition(|volume| has_class_of(volume, claim));
    let suitable = of_class.iter().copied().filter(|volume| mismatch(volume).is_none()).collect_vec();
    let is_in_reach = |volume: &PersistentVolume| {
        cx.results.unranked_nodes_where(NodeResult::is_eligible).any(|node| is_reachable(volume, node))
    };
    let chosen = cx.closest.map(|node| cx.filters.reservations(node).volumes).unwrap_or_default();
    let mut of_other_claims = chosen.iter().filter(|(other, _)| *other != claim.metadata.name);
    let taken =
        of_other_claims.find_map(|(other, volume)| Some((other, volume.filter(|volume| suitable.contains(volume))?)));
    let mismatches = of_class.iter().filter_map(|volume| Some((volume, mismatch(volume)?)));
    let telling = mismatches.filter(|(_, mismatch)| !matches!(mismatch, Mismatch::TooSmall | Mismatch::Taken));
    // A volume that an earlier claim of this name left behind holds the data that the pod expects.
    let nearest = telling.min_by_key(|(volume, _)| !was_left_by(volume, claim));

    if let Some((other, volume)) = taken {
        out.clue(VOLUME_WANTED_TWICE, |f| {
            text!(f, "{} would suit, but the pod's claim {} takes it.", named(f, volume), own(other))
        });
    } else if let Some(volume) = suitable.first().filter(|volume| !is_in_reach(volume) && !place_of(volume).is_empty())
    {
        out_of_reach(cx, out, volume);
    } else if let Some((volume, mismatch)) = nearest {
        unsuited(out, claim, volume, &mismatch);
    } else if let Some(volume) = others.iter().find(|volume| of_class.is_empty() && mismatch(volume).is_none()) {
        of_other_class(out, claim, volume);
    }
}

fn was_left_by(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let meta = &claim.metadata;
    volume.spec.claim_ref.as_ref().is_some_and(|old| old.name == meta.name && old.namespace == meta.namespace)
}

fn out_of_reach(cx: &RuleContext<'_>, out: &mut Recorder<'_>, volume: &PersistentVolume) {
    let place = place_of(volume);
    let has_node = cx.cluster.nodes.iter().any(|node| is_reachable(volume, node));
    let absent = match (has_node, host_of(&place)) {
        (true, _) => "",
        (false, Some(_)) => ", which is not in the cluster",
        (false, None) => ", which has no node",
    };
    out.clue(VOLUME_OUT_OF_REACH, |f| {
        text!(f, "{} would suit, but is tied to {}{}.", named(f, volume), place_in_words(f, &place), absent)
    });
    out.advise(Action::FixStorage, Rank::Mend, |f| match has_node {
        true => text!(f, "Let the pod run in reach of {}, by its selector and tolerations, or create a like volume where it can run.", named(f, volume)),
        false => text!(f, "Make {} again with a nodeAffinity that names a node which has the disk.", named(f, volume)),
    });
}

fn of_other_class(out: &mut Recorder<'_>, claim: &PersistentVolumeClaim, volume: &PersistentVolume) {
    let class = public(volume.class()).or_empty_quotes();
    out.clue(VOLUME_UNSUITED, |f| text!(f, "{} would suit, but has the storageClassName {}.", named(f, volume), class));
    out.advise(Action::FixStorage, Rank::CorrectMistake, |f| {
        text!(f, "If {} is meant for claim {}, give both the same storageClassName: change the volume's, or make the claim again with {}.", named(f, volume), own(&claim.metadata.name), class)
    });
}

fn unsuited(out: &mut Recorder<'_>, claim: &PersistentVolumeClaim, volume: &PersistentVolume, mismatch: &Mismatch) {
    out.clue(VOLUME_UNSUITED, |f| text!(f, "{} {}.", named(f, volume), in_words(f, mismatch)));
    let claim_name = own(&claim.metadata.name);
    out.advise(Action::FixStorage, Rank::CorrectMistake, |f| match mismatch {
        Mismatch::Released if was_left_by(volume, claim) => text!(f, "Remove uid and resourceVersion from the claimRef of {}. It then binds to the new claim {}, with the data of the old one.", named(f, volume), claim_name),
        Mismatch::Released => text!(f, "Remove the claimRef of {}, so that it is Available again. It still holds another claim's data: wipe that first, unless claim {} is to have it.", named(f, volume), claim_name),
        Mismatch::Taken | Mismatch::Terminating | Mismatch::NotAvailable { .. } => text!(f, "Give claim {} a volume of its own: {} {}.", claim_name, named(f, volume), in_words(f, mismatch)),
        _ => text!(f, "Make claim {} and {} agree: the volume {}. A claim must be made again to change it.", claim_name, named(f, volume), in_words(f, mismatch)),
    });
}

fn in_words(f: &Formatter<'_>, mismatch: &Mismatch) -> Text {
    match mismatch {
        Mismatch::TooSmall => "is too small".into(),
        Mismatch::Taken => "belongs to another claim".into(),
        Mismatch::Released => "is Released: it keeps its old claim's data and claimRef".into(),
        Mismatch::Terminating => "is being deleted".into(),
        Mismatch::NotAvailable { phase } => text!(f, "is {}", public(phase)),
        Mismatch::VolumeMode { is_block: true } => "has volumeMode Block, not Filesystem".into(),
        Mismatch::VolumeMode { is_block: false } => "has volumeMode Filesystem, not Block".into(),
        Mismatch::AttributesClass => "has another volumeAttributesClassName".into(),
        Mismatch::Selector => "does not match the claim's selector".into(),
        Mismatch::LacksAccessMode(mode) => text!(f, "lacks the access mode {}", public(mode)),
    }
}

fn on_offer(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim, even_if_none: bool) {
    let class = claim.class().cloned().unwrap_or_default();
    let of_class = cx.cluster.volumes.iter().filter(|volume| *volume.class() == class);
    let (free, taken): (Vec<_>, Vec<_>) = of_class.partition(|volume| volume.spec.claim_ref.is_none());
    if !even_if_none && free.is_empty() && taken.is_empty() {
        return;
    }
    let sizes = listed(free.iter().map(|volume| volume.size()).k_largest(NAMES_SHOWN));
    out.clue(VOLUMES_ON_OFFER, |f| {
        let class = if class.is_empty() { "without a class".into() } else { text!(f, "of class {}", public(&class)) };
        let wanted = claim.size().map(|size| text!(f, "; the claim wants {}", size));
        match free.is_empty() {
            true => text!(f, "No volume {} is free ({} taken){}.", class, taken.len(), wanted),
            false => text!(f, "The largest free volumes {} have {}{}.", class, sizes, wanted),
        }
    });
}

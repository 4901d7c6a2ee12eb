//! From an unbound claim to its provisioner, its own events and the volumes on offer.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{Access, Agent, platforms},
    diagnosis::{
        cause::Basis,
        filter_results::NodeResult,
        finding::{Code, Property, Recorder, Weight},
        rule::{Rule, RuleContext},
        suggestion::Rank,
        volume_places::{place_in_words, place_of},
    },
    k8s::{Event, Kind, PersistentVolume, PersistentVolumeClaim, StorageClass, Str, Workload},
    scheduler::{Blocker, ClaimProblem, Mismatch, NoVolume, is_reachable},
    text::{Formatter, Text, listed, own, public, text, when},
};

pub const RULE: Rule = Rule {
    codes: &[
        AWAITING_PROVISIONER,
        ALLOWED_TOPOLOGIES,
        CLAIM_EVENT,
        PROVISIONER,
        PROVISIONER_DOWN,
        VOLUME_WANTED_TWICE,
        VOLUME_OUT_OF_REACH,
        VOLUME_UNSUITED,
        VOLUMES_ON_OFFER,
    ],
    detect,
};

const AWAITING_PROVISIONER: Code = Code {
    name: "AwaitingProvisioner",
    meaning: "The scheduler chose a node, and the claim waits for its volume to be made",
};
const ALLOWED_TOPOLOGIES: Code = Code { name: "AllowedTopologies", meaning: "Where the storage class may provision" };
const CLAIM_EVENT: Code = Code { name: "ClaimEvent", meaning: "The claim's last event, a failure before any other" };
const PROVISIONER: Code =
    Code { name: "Provisioner", meaning: "Who provisions the class, and whether that driver is registered" };
const PROVISIONER_DOWN: Code =
    Code { name: "ProvisionerDown", meaning: "The controller behind the class has no working pod" };
const VOLUME_WANTED_TWICE: Code =
    Code { name: "VolumeWantedTwice", meaning: "A volume suits the claim, and goes to another of the pod's" };
const VOLUME_OUT_OF_REACH: Code =
    Code { name: "VolumeOutOfReach", meaning: "A volume suits the claim, and no eligible node reaches it" };
const VOLUME_UNSUITED: Code =
    Code { name: "VolumeUnsuited", meaning: "A volume is large enough for the claim, and why it does not serve" };
const VOLUMES_ON_OFFER: Code =
    Code { name: "VolumesOnOffer", meaning: "The sizes of the class's free volumes, against the claim's" };

const NAMES_SHOWN: usize = 6;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !matches!(cx.cause, Cause::VolumeClaimMissing | Cause::VolumeClaimUnbound) {
        return;
    }
    let mut troubled = Vec::new();
    for blocker in cx.all_blockers() {
        match blocker {
            Blocker::NoVolume { why: NoVolume::OutsideAllowedTopology, class, .. } => {
                allowed_topologies(cx, out, class)
            }
            Blocker::Claim { claim, .. } | Blocker::NoVolume { claim, .. } => troubled.push(claim),
            _ => {}
        }
    }
    let (mut provisioner, mut has_failed) = (None, false);
    let unbound = cx.filters.claims.iter().map(|claim| claim.object).filter(|claim| !claim.is_bound());
    let followed = unbound.filter(|claim| troubled.contains(&&claim.metadata.name) || claim.selected_node().is_some());
    for claim in followed.take(NAMES_SHOWN) {
        has_failed |= last_event(cx, out, claim).is_some_and(|event| event.reason == "ProvisioningFailed");
        match claim.class().and_then(|name| cx.cluster.storage_classes.named(name)) {
            Some(class) if class.provisions() => {
                has_failed |= is_unregistered(cx, out, class);
                provisioner = provisioner.or(Some(&class.provisioner));
            }
            class => {
                near_miss(cx, out, claim);
                on_offer(cx, out, claim, class.is_some());
            }
        }
    }
    if let Some(name) = provisioner
        && let Some(agent) = broken_provisioner(cx, name)
    {
        has_failed = true;
        out.clue(PROVISIONER_DOWN, |f| text!(f, "Its storage system is down: {}.", f.agent(&agent)));
        out.advise(Action::FixStorage, Rank::Mend, |f| {
            text!(f, "{} It provisions for {}.", f.agent_advice(&agent), public(name))
        });
    }
    if provisioner.is_some() && !has_failed && matches!(cx.basis, Basis::Provisioning { .. } | Basis::Rejection(_)) {
        out.mark(Property::AwaitsOthers);
    }
    conclude(cx, out, provisioner);
}

fn broken_provisioner<'a>(cx: &RuleContext<'a>, name: &str) -> Option<Agent<'a>> {
    let words = [platforms::vendor_words(name), name.split('/').skip(1).collect()].concat();
    let provisions = |each: &Workload| ["csi", "provisioner"].iter().any(|word| each.mentions(word));
    Agent::controllers(cx.cluster, &words, provisions).into_iter().find(|agent| !agent.is_running())
}

fn conclude(cx: &RuleContext<'_>, out: &mut Recorder<'_>, provisioner: Option<&Str>) {
    let check = |out: &mut Recorder<'_>, provisioner: &Str, claim: &Str| {
        out.advise(Action::FixStorage, Rank::Mend, |f| {
            text!(
                f,
                "Check that {} is installed and running, and read its log and the events of claim {}.",
                public(provisioner),
                own(claim)
            )
        });
    };
    if let Basis::Provisioning { claim, node, provisioner } = cx.basis {
        out.add(AWAITING_PROVISIONER, |f| {
            text!(
                f,
                "The scheduler chose {}, and volume claim {} waits for {} to make its volume.",
                f.node(node),
                own(claim),
                public(provisioner)
            )
        })
        .headline(|f| text!(f, "claim {} waits for its volume", own(claim)));
        check(out, provisioner, claim);
    }
    match (cx.deciding(), provisioner) {
        (Some(Blocker::Claim { claim, problem: ClaimProblem::Unbound { .. }, .. }), Some(provisioner)) => {
            check(out, provisioner, claim)
        }
        (
            Some(
                Blocker::Claim { claim, problem: ClaimProblem::Unbound { class }, .. }
                | Blocker::NoVolume { claim, class, .. },
            ),
            _,
        ) => {
            out.advise(Action::FixStorage, Rank::Mend, |f| {
                text!(
                    f,
                    "Provide a volume or more capacity of class {} for claim {}, where the pod can run.",
                    public(class),
                    own(claim)
                )
            });
        }
        _ => {}
    }
}

fn allowed_topologies(cx: &RuleContext<'_>, out: &mut Recorder<'_>, class: &Str) {
    let terms = cx.cluster.storage_classes.named(class).into_iter().flat_map(|class| &class.allowed_topologies);
    let allowed = terms.flat_map(|term| &term.match_label_expressions).cloned().collect_vec();
    out.clue(ALLOWED_TOPOLOGIES, |f| {
        text!(f, "Class {} provisions only in {}.", public(class), f.requirements(&allowed))
    });
}

fn last_event<'a>(cx: &RuleContext<'a>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim) -> Option<&'a Event> {
    let newest = |wanted: fn(&str) -> bool| {
        cx.cluster.events.newest(Kind::PersistentVolumeClaim, &claim.metadata, |event| wanted(&event.reason))
    };
    // The routine events repeat beside a failure, and say less.
    let event =
        newest(|reason| reason.contains("Failed") || reason.contains("Mismatch")).or_else(|| newest(|_| true))?;
    let message = |f: &Formatter<'_>, quote: Text| {
        text!(f, "The last event of claim {} is {}{}.", own(&claim.metadata.name), public(&event.reason), quote)
    };
    out.add(CLAIM_EVENT, |f| message(f, f.quote(&event.message)))
        .brief(|f| message(f, Text::default()))
        .weight(event.reason.contains("Failed").then_some(Weight::ExplainsCause));
    Some(event)
}

fn is_unregistered(cx: &RuleContext<'_>, out: &mut Recorder<'_>, class: &StorageClass) -> bool {
    let (cluster, name) = (cx.cluster, &class.provisioner);
    let is_registered =
        cluster.csi_drivers.named(name).is_some() || cluster.csi_nodes.iter().any(|node| node.driver(name).is_some());
    // Provisioners that are not CSI drivers register nowhere.
    let are_drivers_read = match cluster.coverage.of(Kind::CSIDriver) {
        Access::NotInFile => !(cluster.csi_drivers.is_empty() && cluster.csi_nodes.is_empty()),
        access => *access == Access::Whole,
    };
    let would_show = name.contains("csi") && are_drivers_read;
    let is_missing = would_show && !is_registered;
    out.add(PROVISIONER, |f| {
        let missing = when(is_missing, ", which is not registered as a CSI driver on any node");
        text!(f, "Class {} is provisioned by {}{}.", public(&class.metadata.name), public(name), missing)
    })
    .weight(is_missing.then_some(Weight::ExplainsCause));
    is_missing
}

/// A volume that looks as if it should serve the claim, and why it does not.
fn near_miss(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim) {
    let class = claim.class().cloned().unwrap_or_default();
    let of_class = || cx.cluster.volumes.iter().filter(|volume| *volume.class() == class);
    let suitable = || of_class().filter(|volume| Mismatch::of(cx.cluster, volume, claim).is_none());
    let named = |f: &Formatter<'_>, volume: &PersistentVolume| f.group("volume", &volume.metadata.name);
    let chosen = cx.closest.map(|node| cx.filters.reservations(node).volumes).unwrap_or_default();
    let mut taken = chosen
        .iter()
        .filter(|(rival, _)| *rival != claim.metadata.name)
        .filter_map(|(rival, volume)| Some((rival, (*volume)?)));
    let is_in_reach = |volume: &PersistentVolume| {
        cx.results.unranked_nodes_where(NodeResult::is_eligible).any(|node| is_reachable(volume, node))
    };

    if let Some((rival, volume)) = taken.find(|(_, volume)| suitable().any(|each| each == *volume)) {
        out.clue(VOLUME_WANTED_TWICE, |f| {
            text!(f, "{} would suit, but the pod's claim {} takes it.", named(f, volume), own(rival))
        });
    } else if let Some(volume) = suitable().next().filter(|volume| !is_in_reach(volume) && !place_of(volume).is_empty())
    {
        out.clue(VOLUME_OUT_OF_REACH, |f| {
            text!(f, "{} would suit, but is tied to {}.", named(f, volume), place_in_words(f, &place_of(volume)))
        });
    } else if let Some((volume, mismatch)) = of_class()
        .filter_map(|volume| Some((volume, Mismatch::of(cx.cluster, volume, claim)?)))
        .find(|(_, mismatch)| !matches!(mismatch, Mismatch::TooSmall | Mismatch::Taken))
    {
        out.clue(VOLUME_UNSUITED, |f| text!(f, "{} {}.", named(f, volume), unsuited(f, &mismatch)));
    }
}

fn unsuited(f: &Formatter<'_>, mismatch: &Mismatch) -> Text {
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

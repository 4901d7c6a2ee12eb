//! Volume claims that are absent, in use or without a storage class, and what each was meant to name.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::Access,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::{Rank, Suggestion},
    },
    k8s::{Key, Kind, Str},
    limits::CLAIMS_SEARCHED,
    scheduler::{Blocker, ClaimProblem},
    simulation::Edit,
    text::{Formatter, Text, listed, own, public, text},
};

pub const RULE: Rule = Rule {
    codes: &[CLAIM_MISBOUND, SIMILAR_CLAIM, CLAIM_IN_OTHER_NAMESPACE, SIMILAR_STORAGE_CLASS, STORAGE_CLASSES],
    detect,
};

const SIMILAR_CLAIM: Code =
    Code { name: "SimilarClaim", meaning: "The claim that a missing one was probably meant to be" };
const CLAIM_IN_OTHER_NAMESPACE: Code =
    Code { name: "ClaimInOtherNamespace", meaning: "A claim of that name exists, but in another namespace" };
const SIMILAR_STORAGE_CLASS: Code =
    Code { name: "SimilarStorageClass", meaning: "The storage class that a missing one was probably meant to be" };
const STORAGE_CLASSES: Code =
    Code { name: "StorageClasses", meaning: "The storage classes that exist, and the default" };

const CLAIM_MISBOUND: Code =
    Code { name: "ClaimMisbound", meaning: "A claim is Lost, but its volume exists and names another claim or UID" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Some(Blocker::ClaimInUse { holder, .. } | Blocker::DiskInUse { holder, .. }) = cx.deciding() {
        out.advise(Action::FixStorage, Rank::MoveCostly, |f| {
            text!(f, "Stop {}, which holds the volume, or give this pod a volume of its own.", f.other_pod(holder))
        });
    }
    if !matches!(cx.cause, Cause::VolumeClaimMissing | Cause::VolumeClaimUnbound) {
        return;
    }
    let mut edits = Vec::new();
    for blocker in cx.all_blockers() {
        let Blocker::Claim { claim, problem, .. } = blocker else { continue };
        let class = match problem {
            ClaimProblem::Missing => {
                edits.extend(similar_claim(cx, out, claim));
                None
            }
            ClaimProblem::Lost { volume } if misbound(cx, out, claim, volume, cx.deciding() == Some(blocker)) => {
                continue;
            }
            ClaimProblem::NoClass => classes(cx, out, None),
            ClaimProblem::ClassMissing { class } => classes(cx, out, Some(class)),
            _ => None,
        };
        if cx.deciding() == Some(blocker)
            && !matches!(problem, ClaimProblem::Unbound { .. } | ClaimProblem::HalfBound { .. })
        {
            out.advise(Action::FixStorage, Rank::Mend, |f| advice(cx, f, claim, problem, class));
        }
    }
    if !edits.is_empty() {
        out.suggest(Suggestion::correction(Action::FixStorage, edits));
    }
}

/// A claim that is restored from a backup gets a new UID, and its volume still names the old one.
fn misbound(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &Str, volume: &Str, is_cause: bool) -> bool {
    let Some(holder) = cx.cluster.volumes.named(volume).and_then(|volume| volume.spec.claim_ref.as_ref()) else {
        return false;
    };
    let is_restored = holder.namespace == cx.pod.metadata.namespace && holder.name == *claim;
    let named = |f: &Formatter<'_>| if f.may_name(volume) { f.group("volume", volume) } else { "its volume".into() };
    let whom = if is_restored { "an earlier claim of that name, by its UID" } else { "another claim" };
    let finding = out.add(CLAIM_MISBOUND, |f| {
        text!(
            f,
            "Claim {} is Lost, but {} and its data are there: the volume's claimRef names {}.",
            own(claim),
            named(f),
            whom
        )
    });
    if is_cause {
        finding.headline(|f| text!(f, "claim {} is Lost, but its volume is there", own(claim)));
        out.advise(Action::FixStorage, Rank::Mend, |f| match is_restored {
            true => text!(f, "Set the reclaim policy of {} to Retain, then remove uid and resourceVersion from its claimRef. It binds to claim {} again.", named(f), own(claim)),
            false => text!(f, "Find out which claim {} belongs to before you touch its claimRef, or give claim {} another volume.", named(f), own(claim)),
        });
    }
    true
}

fn similar_claim(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &Str) -> Option<Edit> {
    let claims = &cx.cluster.volume_claims;
    let at_home = claims.within(&cx.pod.metadata.namespace).take(CLAIMS_SEARCHED).map(|each| &each.metadata.name);
    if let Some(meant) = similar::closest(claim, at_home) {
        out.clue(SIMILAR_CLAIM, |f| text!(f, "Probably claim {} was meant.", own(meant)));
        return Some(Edit::Claim { from: claim.clone(), to: meant.clone() });
    }
    let namespaces = cx.cluster.namespaces.iter().map(|each| &each.metadata.name).chain(cx.cluster.placed.namespaces());
    let among_first = || claims.iter().take(CLAIMS_SEARCHED).find(|each| each.metadata.name == *claim);
    let mut looked_up =
        namespaces.take(CLAIMS_SEARCHED).filter_map(|namespace| claims.get(&Key::new(namespace, claim)));
    let elsewhere = looked_up.next().or_else(among_first)?.metadata.key();
    out.clue(CLAIM_IN_OTHER_NAMESPACE, |f| {
        text!(f, "A pod can use only its own namespace's claims, so {} does not count.", f.object("claim", &elsewhere))
    });
    None
}

/// Returns the class to name in place of the missing one, if one suggests itself.
fn classes<'a>(cx: &RuleContext<'a>, out: &mut Recorder<'_>, missing: Option<&Str>) -> Option<&'a Str> {
    if !matches!(cx.cluster.coverage.of(Kind::StorageClass), Access::Whole | Access::NotInFile) {
        return None;
    }
    let classes = &cx.cluster.storage_classes;
    let names = || classes.iter().map(|class| &class.metadata.name);
    let meant = missing.and_then(|typed| similar::closest(typed, names()));
    if let Some(meant) = meant {
        out.clue(SIMILAR_STORAGE_CLASS, |f| text!(f, "Probably storage class {} was meant.", public(meant)));
    }
    let default = classes.iter().find(|class| class.is_default()).map(|class| &class.metadata.name);
    out.add(STORAGE_CLASSES, |f| match classes.is_empty() {
        true => "The cluster has no storage class.".into(),
        false => text!(
            f,
            "The storage classes are {}; {} is the default.",
            listed(names().map(public)),
            default.map_or("none".into(), public)
        ),
    });
    meant.or(default).or_else(|| names().exactly_one().ok())
}

fn advice(cx: &RuleContext<'_>, f: &Formatter<'_>, name: &Str, problem: &ClaimProblem, class: Option<&Str>) -> Text {
    let (claim, class) = (own(name), class.map_or("one that exists".into(), public));
    let has_no_class =
        cx.cluster.storage_classes.is_empty() && *cx.cluster.coverage.of(Kind::StorageClass) == Access::Whole;
    let object = cx.cluster.volume_claims.get(&Key::new(&cx.pod.metadata.namespace, name));
    let asks_for_none = object.is_some_and(|claim| claim.spec.storage_class_name.is_some());
    match problem {
        ClaimProblem::NoClass if asks_for_none => text!(
            f,
            "Claim {} sets storageClassName to \"\", which turns provisioning off. Make it again with a class, or create a PersistentVolume without one for it.",
            claim
        ),
        ClaimProblem::NoClass if has_no_class => text!(
            f,
            "Install a storage provisioner and make its class the default, or create a PersistentVolume for claim {} by hand.",
            claim
        ),
        ClaimProblem::ClassMissing { class: missing } if has_no_class => text!(
            f,
            "Install a storage provisioner and create storage class {} for it, or create a PersistentVolume of that class by hand.",
            public(missing)
        ),
        ClaimProblem::Missing => {
            text!(f, "Create claim {} in the pod's namespace, or correct its name in the pod.", claim)
        }
        ClaimProblem::EphemeralNotCreated => {
            "Read the pod's events for a quota or a refusal, and check kube-controller-manager.".into()
        }
        ClaimProblem::NotOwned => {
            "Rename the pod or its ephemeral volume, so that the claim gets a name of its own.".into()
        }
        ClaimProblem::Lost { .. } => text!(
            f,
            "Create the PersistentVolume of claim {} again from its disk, or restore a backup into a new claim.",
            claim
        ),
        ClaimProblem::Deleting => text!(
            f,
            "Let the deletion of claim {} finish, which takes every pod that uses it to go. Then create it again.",
            claim
        ),
        ClaimProblem::NoClass => text!(
            f,
            "Set the storageClassName of claim {} to {}, or mark a storage class as the default.",
            claim,
            class
        ),
        ClaimProblem::ClassMissing { class: missing } => {
            text!(
                f,
                "Create storage class {}, or recreate the unbound claim {} with storageClassName {}.",
                public(missing),
                claim,
                class
            )
        }
        // Other rules follow these to the volume or the provisioner.
        ClaimProblem::HalfBound { .. } | ClaimProblem::Unbound { .. } => Text::default(),
    }
}

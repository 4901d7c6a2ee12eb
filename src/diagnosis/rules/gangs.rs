//! A gang that lacks members or room, in the words of its own system.

use crate::{
    api::Action,
    cluster::{EquivalenceClass, GangRef, Minimum},
    diagnosis::{
        cause::{Basis, Lack, LeftOut},
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::{Rank, Veto},
    },
    k8s::Kind,
    text::{Formatter, Text, counted, own, public, text},
};

pub const RULE: Rule = Rule {
    codes: &[GROUP_MISSING, MEMBERS_MISSING, MEMBERS_HELD_BACK, GANG_TOO_LARGE, MEMBER_LEFT_OUT, IN_GANG],
    detect,
};

const GROUP_MISSING: Code = Code { name: "GroupMissing", meaning: "The PodGroup that the pod names does not exist" };
const MEMBERS_MISSING: Code = Code { name: "MembersMissing", meaning: "The gang has fewer members than its minimum" };
const MEMBERS_HELD_BACK: Code =
    Code { name: "MembersHeldBack", meaning: "Why the gang's own controller makes no more members" };
const GANG_TOO_LARGE: Code = Code { name: "GangTooLarge", meaning: "How many of the gang's minimum fit together" };
const MEMBER_LEFT_OUT: Code =
    Code { name: "MemberLeftOut", meaning: "What blocks the first member that finds no node" };
const IN_GANG: Code = Code { name: "InGang", meaning: "The pod is placed only together with others" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Basis::Gang(shortfall) = &cx.basis else { return in_gang(cx, out) };
    let gang = &shortfall.gang;
    match &shortfall.lack {
        Lack::Group => group_missing(cx, out, gang),
        Lack::Members { existing, minimum } => members_missing(cx, out, gang, *existing, *minimum),
        Lack::Room { fitting, minimum, left_out } => too_large(cx, out, gang, *fitting, *minimum, left_out),
    }
    if !matches!(shortfall.lack, Lack::Room { .. }) {
        out.veto(Veto::Action(Action::AddNode));
    }
}

/// `PodGroup train`.
fn group(f: &Formatter<'_>, gang: &GangRef) -> Text {
    text!(f, "{} {}", public(gang.system.terms().kind.map_or("group", |kind| kind.api().name)), own(&gang.name))
}

fn in_gang(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(gang) = cx.cluster.gang_of(cx.pod) else { return };
    if let (Minimum::Of(minimum), Some(2..)) = (gang.minimum, gang.needed()) {
        out.add(IN_GANG, |f| {
            let group = group(f, &gang.reference);
            text!(f, "It is a member of {}, none of which is placed until {} can be.", group, minimum)
        });
    }
}

fn group_missing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, gang: &GangRef) {
    let groups =
        cx.cluster.gangs.groups(gang.system).into_iter().flat_map(|all| all.within(&cx.pod.metadata.namespace));
    let meant = similar::closest(&gang.name, groups.map(|each| &each.metadata.name));
    let reference = gang.system.terms().reference;
    out.add(GROUP_MISSING, |f| {
        text!(f, "The pod names {}, which does not exist, so its gang is never placed.", group(f, gang))
    })
    .headline(|f| text!(f, "{} does not exist", group(f, gang)));
    out.advise(Action::FixGang, Rank::CorrectMistake, |f| match meant {
        Some(meant) => text!(
            f,
            "Correct the pods' {} to {} and make them again, or create {}.",
            reference,
            own(meant),
            group(f, gang)
        ),
        None => text!(f, "Create {}, or correct the pods' {}.", group(f, gang), reference),
    });
}

fn members_missing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, gang: &GangRef, existing: usize, minimum: usize) {
    let field = gang.system.terms().minimum_field;
    out.add(MEMBERS_MISSING, |f| {
        text!(
            f,
            "Its gang has {}, and none is placed until there are {}, the {} of {}.",
            counted(existing, "member"),
            minimum,
            field,
            group(f, gang)
        )
    })
    .brief(|f| {
        text!(f, "Its gang has {}, and none is placed until there are {}.", counted(existing, "member"), minimum)
    })
    .headline(|f| text!(f, "its gang has {} of {} members", existing, minimum));
    let owner = cx.cluster.owners_of(cx.pod).into_iter().next();
    let maker = owner.as_ref().and_then(|owner| Some((owner, owner.known_kind()?, cx.cluster.workload(owner)?)));
    let make_more = match maker {
        Some((owner, Kind::StatefulSet, set))
            if set.spec.pod_management_policy != "Parallel" && set.wanted_pods() > 1 =>
        {
            out.clue(MEMBERS_HELD_BACK, |f| text!(f, "{} makes the next only when this one is ready.", f.owner(owner)));
            return out.advise(Action::FixGang, Rank::CorrectMistake, |f| {
                text!(
                    f,
                    "Make {} again with podManagementPolicy Parallel. That field cannot be changed.",
                    f.owner(owner)
                )
            });
        }
        Some((owner, kind, maker)) if maker.wanted_pods() as usize == existing => {
            out.clue(MEMBERS_HELD_BACK, |f| text!(f, "{} asks for no more.", f.owner(owner)));
            if kind == Kind::Job { "raise the Job's parallelism and completions" } else { "raise the replicas" }
        }
        _ => "find out what keeps the other members from being created",
    };
    out.advise(Action::FixGang, Rank::CorrectMistake, |f| {
        text!(f, "Set {} to {} in {} if the job can run so, or {}.", field, existing, group(f, gang), make_more)
    });
}

fn too_large(
    cx: &RuleContext<'_>,
    out: &mut Recorder<'_>,
    gang: &GangRef,
    fitting: usize,
    minimum: usize,
    left_out: &LeftOut,
) {
    let fit = if fitting == 1 { "fits" } else { "fit" };
    out.add(GANG_TOO_LARGE, |f| match fitting {
        0 => text!(f, "Its gang is placed only when {} members fit together, and none does.", minimum),
        _ => text!(f, "Its gang is placed only when {} members fit together, and only {} {}.", minimum, fitting, fit),
    })
    .headline(|f| text!(f, "{} of the gang's {} members {}", fitting, minimum, fit));
    if let Some((node, blocker)) = &left_out.closest {
        let is_alike = EquivalenceClass::of(&left_out.pod) == EquivalenceClass::of(cx.pod);
        out.clue(MEMBER_LEFT_OUT, |f| {
            let member =
                if is_alike { "the next".into() } else { text!(f, "member {}", own(&left_out.pod.metadata.name)) };
            let state = if left_out.fits_alone { "then finds no node" } else { "fits on no node" };
            text!(f, "{} {}. On the closest{}: {}.", member, state, f.aside(node), f.blocker(blocker))
        });
    }
    if fitting > 0 && left_out.fits_alone {
        let field = gang.system.terms().minimum_field;
        out.advise(Action::FixGang, Rank::GiveUp, |f| {
            text!(f, "Lower {} to {} in {}, if the job can run with so few.", field, fitting, group(f, gang))
        });
    }
}

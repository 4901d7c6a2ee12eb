//! Bound volumes that tie the pod to some nodes, and nodes that only seem to be out of their reach.

use std::sync::Arc;

use itertools::{Itertools, iproduct};

use crate::{
    api::{Action, Cause},
    cluster::{Agent, NodeInfo, NodePlugin, platforms::standard_label},
    diagnosis::{
        filter_results::NodeResult,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
        volume_places::{exclude_each_other, host_of, place_in_words, place_of, volume_places},
    },
    k8s::{HOSTNAME_LABEL, Requirement, StorageClass, Str},
    limits::NODES_EXAMINED,
    scheduler::{Binding, Claim, NodeAffinity, Reason},
    text::{Formatter, Text, listed, own, public, text, when},
};

pub const RULE: Rule = Rule {
    codes: &[
        VOLUME_CONFLICT,
        CONFINED_BY_VOLUME,
        VOLUMES_APART,
        VOLUME_NODE_GONE,
        VOLUME_MADE_FIRST,
        STORAGE_DRIVER_MISSING,
        HOSTNAME_DIFFERS,
    ],
    detect,
};

const VOLUME_CONFLICT: Code =
    Code { name: "VolumeConflict", meaning: "No node that the pod may use can reach its bound volumes" };
const CONFINED_BY_VOLUME: Code =
    Code { name: "ConfinedByVolume", meaning: "Other nodes are of no use, because they cannot reach a bound volume" };
const VOLUMES_APART: Code = Code { name: "VolumesApart", meaning: "Two of the pod's volumes have no place in common" };
const VOLUME_NODE_GONE: Code =
    Code { name: "VolumeNodeGone", meaning: "A local volume is on a node that is not in the cluster" };
const VOLUME_MADE_FIRST: Code = Code {
    name: "VolumeMadeFirst",
    meaning: "The storage class binds at once, so the volume was made with no regard to where the pod can run",
};
const STORAGE_DRIVER_MISSING: Code = Code {
    name: "StorageDriverMissing",
    meaning: "A node lacks the label that a volume asks for, because the volume's CSI driver does not run there",
};
const HOSTNAME_DIFFERS: Code = Code {
    name: "HostnameDiffers",
    meaning: "A local volume names its node, whose hostname label says something else",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let places = volume_places(cx);
    let tied = |f: &Formatter<'_>| {
        let tie = |claim: &Str, place| text!(f, "claim {} is tied to {}", own(claim), place_in_words(f, place));
        listed(places.iter().map(|(claim, place)| tie(claim, place)))
    };
    let is_confined =
        |row: &NodeResult| row.reasons.has(Reason::VolumeNodeConflict) || row.reasons.has(Reason::VolumeZoneConflict);
    let is_chosen_later =
        cx.cause.blocks_eligible_nodes() || matches!(cx.cause, Cause::UntoleratedTaint | Cause::ResourceNotOffered);
    if is_chosen_later && cx.results.rows.iter().any(is_confined) {
        out.clue(CONFINED_BY_VOLUME, |f| text!(f, "Other nodes are of no use: {}.", tied(f)));
    }
    if cx.cause != Cause::VolumeTopologyConflict {
        return;
    }
    out.add(VOLUME_CONFLICT, |f| text!(f, "No node that the pod may use can reach its storage: {}.", tied(f)))
        .brief(|f| {
            if tied(f).has_hidden_name() {
                "No node that the pod may use can reach its storage.".into()
            } else {
                text!(f, "Out of reach: {}.", tied(f))
            }
        })
        .headline(|f| {
            f.say(places.first().map(|(_, place)| text!(f, "its volume is tied to {}", place_in_words(f, place))))
        });
    if are_apart(cx, out, &places) {
        return;
    }
    let is_reached = |place: &[Requirement]| cx.cluster.nodes.iter().any(|node| is_in(node, place));
    let Some((claim, place)) = places.iter().min_by_key(|(_, place)| is_reached(place)) else { return };
    if place.iter().any(|wanted| hostname_differs(cx, out, wanted) || label_missing(cx, out, wanted)) {
        return;
    }
    match host_of(place) {
        Some(host) if !is_reached(place) => return node_gone(cx, out, claim, host),
        Some(_) => {}
        None => add_node(cx, out, place, is_reached(place)),
    }
    let class = immediate_class(cx, out, claim);
    out.advise(Action::FixStorage, if class.is_some() { Rank::MoveCostly } else { Rank::LastResort }, |f| {
        text!(f, "Copy the data, from a snapshot or a backup, into a new claim where the pod can run. Keep the old claim until the copy is checked.{}", if_still_empty(f, claim, class))
    });
}

fn is_in(node: &NodeInfo, place: &[Requirement]) -> bool {
    place.iter().all(|wanted| wanted.matches(node.labels()))
}

fn claim_named<'a>(cx: &RuleContext<'a>, name: &Str) -> Option<&'a Claim<'a>> {
    cx.analysis.filters.claims.iter().find(|claim| claim.object.metadata.name == *name)
}

fn class_of<'a>(cx: &RuleContext<'a>, claim: &Str) -> Option<&'a StorageClass> {
    cx.cluster.storage_classes.named(claim_named(cx, claim)?.object.class()?)
}

/// The claim's class, if that made the volume before the pod had a node.
fn immediate_class<'a>(cx: &RuleContext<'a>, out: &mut Recorder<'_>, claim: &Str) -> Option<&'a Str> {
    let name = &class_of(cx, claim).filter(|class| class.provisions() && !class.waits_for_consumer())?.metadata.name;
    out.add(VOLUME_MADE_FIRST, |f| {
        text!(
            f,
            "Class {} has volumeBindingMode Immediate, so it makes a volume with no regard to where the pod can run.",
            public(name)
        )
    });
    Some(name)
}

fn if_still_empty(f: &Formatter<'_>, claim: &Str, class: Option<&Str>) -> Option<Text> {
    class.map(|class| {
        text!(f, " If claim {} holds no data yet, just make it again, from a class like {} with volumeBindingMode WaitForFirstConsumer.", own(claim), public(class))
    })
}

/// No node, old or new, could reach two such volumes.
fn are_apart(cx: &RuleContext<'_>, out: &mut Recorder<'_>, places: &[(Str, Vec<Requirement>)]) -> bool {
    let is_disjoint = |one: &[Requirement], other: &[Requirement]| {
        iproduct!(one, other).any(|(one, other)| exclude_each_other(one, other))
    };
    let mut pairs = iproduct!(places, places);
    let Some((one, other)) = pairs.find(|((_, one), (_, other))| is_disjoint(one, other)) else { return false };
    let is_usable = |place: &[Requirement]| {
        cx.results.unranked_nodes_where(|row| row.hardest <= cx.cause).any(|node| is_in(node, place))
    };
    let ((stays, place), (moves, _)) = if is_usable(&one.1) { (one, other) } else { (other, one) };
    out.clue(VOLUMES_APART, |_| "They have no place in common, so no new node would help.".into());
    let class = immediate_class(cx, out, moves);
    out.advise(Action::FixStorage, Rank::Mend, |f| {
        text!(
            f,
            "Bring the volumes together: copy the data of claim {} into a new volume in {}, where claim {} is. Keep the old one until the copy is checked.{}",
            own(moves),
            place_in_words(f, place),
            own(stays),
            if_still_empty(f, moves, class)
        )
    });
    out.veto_all(&[Action::AddNode, Action::FixAutoscaler]);
    true
}

fn node_gone(cx: &RuleContext<'_>, out: &mut Recorder<'_>, claim: &Str, host: &Str) {
    out.clue(VOLUME_NODE_GONE, |_| "That node is not in the cluster.".into());
    let owner = cx.pod.metadata.controller().filter(|owner| owner.kind == "StatefulSet");
    // A StatefulSet makes only the claims of its templates, whose names end in the pod's.
    let is_made_again = owner.is_some_and(|set| claim.contains(&format!("-{}-", set.name)));
    let made = claim_named(cx, claim).and_then(|claim| claim.volume?.metadata.creation_timestamp);
    let is_newer = |node: &NodeInfo| node.object.metadata.creation_timestamp > made;
    let is_by_hand = class_of(cx, claim).is_none_or(|class| !class.provisions());
    let may_be_misnamed = is_by_hand && made.is_some() && !cx.cluster.nodes.iter().any(is_newer);
    out.advise(Action::FixStorage, Rank::Mend, |f| {
        text!(
            f,
            "{}If the machine of {} still exists, let it join again under that name. If it is gone, so is the data: delete claim {} and then the pod, {}. Restore its data from a backup or its peers.",
            when(may_be_misnamed, "If the volume's nodeAffinity names the wrong node, make the volume again with the right one. "),
            f.that_node(host),
            own(claim),
            if is_made_again { "which then starts on an empty volume" } else { "and make both again on an empty volume" }
        )
    });
    out.veto_all(&[Action::AddNode, Action::FixAutoscaler]);
}

/// `has_nodes` if the place has some, which the pod's selector rules out.
fn add_node(cx: &RuleContext<'_>, out: &mut Recorder<'_>, place: &[Requirement], has_nodes: bool) {
    let allows_place = |selector: &Vec<Arc<Requirement>>| {
        let is_open = |wanted: &Arc<Requirement>| !place.iter().any(|other| exclude_each_other(wanted, other));
        selector.iter().all(|wanted| is_open(wanted) && wanted.key != HOSTNAME_LABEL)
    };
    let Some(selector) = cx.filters.node_affinity.alternatives().into_iter().find(allows_place) else {
        return out.veto_all(&[Action::FixAutoscaler]);
    };
    let nodes_there = || cx.cluster.nodes.iter().filter(|node| is_in(node, place));
    let lacking = selector.iter().filter(|wanted| !nodes_there().any(|node| NodeAffinity::meets(node, wanted)));
    let lacking = lacking.map(|wanted| Requirement::clone(wanted)).collect_vec();
    out.advise(Action::AddNode, Rank::Mend, |f| {
        text!(
            f,
            "Add a node{} in {}, where the volume is.{}{}",
            when(!lacking.is_empty(), text!(f, " with {}", f.requirements(&lacking))),
            place_in_words(f, place),
            when(has_nodes, " The pod's selector rules out the nodes that are there."),
            when(
                cx.scale_up.are_all_groups_in_use(),
                " Give that zone a node group of its own: the autoscaler judges a group of several zones by one of its nodes."
            )
        )
    });
}

fn hostname_differs(cx: &RuleContext<'_>, out: &mut Recorder<'_>, wanted: &Requirement) -> bool {
    let nodes = &cx.cluster.nodes;
    let ([value], HOSTNAME_LABEL) = (wanted.values.as_slice(), wanted.key.as_str()) else { return false };
    if nodes.domains(&wanted.key).values.contains(value) {
        return false;
    }
    let short =
        |name: &str| name.split('.').next().filter(|first| first.parse::<u8>().is_err()).unwrap_or(name).to_lowercase();
    let same_name = || nodes.iter().filter(|node| short(&node.name) == short(value)).exactly_one().ok();
    let Some(node) = nodes.named(value).or_else(same_name) else { return false };
    let label = |f: &Formatter<'_>| match node.labels().get(HOSTNAME_LABEL) {
        Some(label) if f.may_name(label) => text!(f, "is {}", label),
        Some(_) => "differs".into(),
        None => "is missing".into(),
    };
    out.clue(HOSTNAME_DIFFERS, |f| {
        text!(f, "{} is there, but its hostname label {}.", f.that_node(&node.name), label(f))
    });
    out.advise(Action::FixStorage, Rank::CorrectMistake, |f| {
        text!(f, "Set the volume's reclaim policy to Retain, then recreate the PersistentVolume with the label {} of {} in its nodeAffinity. The data stays where it is.", HOSTNAME_LABEL, f.node(&node.name))
    });
    true
}

/// A node may be in the right place and lack the label that says so. A CSI driver sets its own when it first runs there.
fn label_missing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, wanted: &Requirement) -> bool {
    let driver = cx.filters.claims.iter().find_map(|claim| match claim.binding {
        Binding::Bound(volume) if place_of(volume).contains(wanted) => Some(&volume.spec.csi.as_ref()?.driver),
        _ => None,
    });
    let standard =
        |node: &NodeInfo| node.labels().get(standard_label(&wanted.key)).map(|zone| wanted.accepts(Some(zone)));
    let suited = cx.results.nodes_where(|row| row.hardest == cx.cause);
    let unlabelled = suited.filter(|node| !node.labels().contains_key(&wanted.key) && standard(node) != Some(false));
    let unlabelled = unlabelled.take(NODES_EXAMINED).collect_vec();
    let sibling = cx.cluster.nodes.iter().find(|node| node.labels().contains_key(&wanted.key));
    let broken = unlabelled.iter().find_map(|node| {
        let named = Agent::of_plugin(cx.cluster, node, &NodePlugin::Storage(driver?.clone()));
        Some((node, named.or_else(|| Agent::missing_beside(cx.cluster, node, sibling?)).filter(Agent::is_broken)?))
    });
    if let Some(((node, agent), driver)) = broken.zip(driver) {
        out.clue(STORAGE_DRIVER_MISSING, |f| {
            text!(
                f,
                "{} lacks that label because driver {} does not run there: {}.",
                f.node(&node.name),
                public(driver),
                f.agent(&agent)
            )
        })
        .brief(|f| text!(f, "The driver does not run on {}: it {}.", f.node(&node.name), f.agent_state(&agent)));
        out.advise(Action::FixStorage, Rank::Mend, |f| {
            text!(f, "{} The driver then labels the node, and the data need not move.", f.agent_advice(&agent))
        });
    } else if let Some(node) = unlabelled.iter().find(|node| standard(node) == Some(true)) {
        out.clue(STORAGE_DRIVER_MISSING, |f| {
            text!(
                f,
                "{} is there, but lacks the label {} that the volume asks for.",
                f.node(&node.name),
                public(&wanted.key)
            )
        });
        out.advise(Action::FixStorage, Rank::Mend, |f| match wanted.key.starts_with("topology.") {
            true => text!(f, "Install the volume's CSI driver on {}, or get it running. It then sets the label, and the data need not move.", f.node(&node.name)),
            false => text!(f, "Give the nodes of that zone the old label {}, or make the PersistentVolume again with the standard one. The data need not move.", public(&wanted.key)),
        });
    } else {
        return false;
    }
    out.veto(Veto::Simulated(Action::RelaxConstraint));
    true
}

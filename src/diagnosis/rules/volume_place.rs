//! Bound volumes that tie the pod to some nodes, and nodes that only seem to be out of their reach.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{Agent, NodeInfo, NodePlugin, platforms},
    diagnosis::{
        filter_results::NodeResult,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
        volume_places::{place_in_words, place_of, volume_places},
    },
    k8s::{HOSTNAME_LABEL, Requirement},
    limits::NODES_EXAMINED,
    scheduler::{Binding, Reason},
    text::{Formatter, listed, own, public, text},
};

pub const RULE: Rule =
    Rule { codes: &[VOLUME_CONFLICT, CONFINED_BY_VOLUME, STORAGE_DRIVER_MISSING, HOSTNAME_DIFFERS], detect };

const VOLUME_CONFLICT: Code =
    Code { name: "VolumeConflict", meaning: "No node that the pod may use can reach its bound volumes" };
const CONFINED_BY_VOLUME: Code =
    Code { name: "ConfinedByVolume", meaning: "Other nodes are of no use, because they cannot reach a bound volume" };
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
        listed(
            places
                .iter()
                .map(|(claim, place)| text!(f, "claim {} is tied to {}", own(claim), place_in_words(f, place))),
        )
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
    let mut wanted = places.iter().flat_map(|(_, place)| place);
    if wanted.any(|wanted| hostname_differs(cx, out, wanted) || driver_missing(cx, out, wanted)) {
        return;
    }
    out.advise(Action::FixStorage, Rank::LastResort, |_| {
        "Copy the data, from a snapshot or a backup, into a new claim where the pod can run. Keep the old claim until the copy is checked.".into()
    });
    if let Ok(place) = places.iter().map(|(_, place)| place).all_equal_value()
        && !cx.cluster.nodes.iter().any(|node| place.iter().all(|wanted| wanted.matches(node.labels())))
    {
        out.advise(Action::AddNode, Rank::Mend, |f| match place.iter().any(|wanted| wanted.key == HOSTNAME_LABEL) {
            true => text!(f, "Bring back {}, which holds the volume.", place_in_words(f, place)),
            false => text!(f, "Add a node with {}, where the volume is.", f.requirements(place)),
        });
    }
}

fn hostname_differs(cx: &RuleContext<'_>, out: &mut Recorder<'_>, wanted: &Requirement) -> bool {
    let nodes = &cx.cluster.nodes;
    let ([value], HOSTNAME_LABEL) = (wanted.values.as_slice(), wanted.key.as_str()) else { return false };
    let short =
        |name: &str| name.split('.').next().filter(|first| first.parse::<u8>().is_err()).unwrap_or(name).to_lowercase();
    let same_name =
        nodes.named(value).or_else(|| nodes.iter().filter(|node| short(&node.name) == short(value)).exactly_one().ok());
    let Some(node) = same_name.filter(|_| !nodes.domains(&wanted.key).values.contains(value)) else { return false };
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

/// A CSI driver sets its topology label when it first runs on a node.
fn driver_missing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, wanted: &Requirement) -> bool {
    let mut drivers = cx.filters.claims.iter().filter_map(|claim| match claim.binding {
        Binding::Bound(volume) if place_of(volume).contains(wanted) => Some(&volume.spec.csi.as_ref()?.driver),
        _ => None,
    });
    let Some(driver) = drivers.next() else { return false };
    // The standard label may show that the node is in another zone anyway.
    let is_in_place = |node: &NodeInfo| {
        node.labels().get(platforms::standard_label(&wanted.key)).is_none_or(|zone| wanted.accepts(Some(zone)))
    };
    let unlabelled = cx
        .results
        .nodes_where(|row| row.hardest == cx.cause)
        .filter(|node| !node.labels().contains_key(&wanted.key) && is_in_place(node));
    let sibling = cx.cluster.nodes.iter().find(|node| node.labels().contains_key(&wanted.key));
    let broken = unlabelled.take(NODES_EXAMINED).find_map(|node| {
        let named = Agent::of_plugin(cx.cluster, node, &NodePlugin::Storage(driver.clone()));
        Some((node, named.or_else(|| Agent::missing_beside(cx.cluster, node, sibling?)).filter(Agent::is_broken)?))
    });
    let Some((node, agent)) = broken else { return false };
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
    out.veto(Veto::Simulated(Action::RelaxConstraint));
    true
}

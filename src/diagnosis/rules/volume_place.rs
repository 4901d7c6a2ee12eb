//! Bound volumes that tie the pod to some nodes.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    diagnosis::{
        filter_results::NodeResult,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
        volume_places::{place_in_words, volume_places},
    },
    k8s::HOSTNAME_LABEL,
    scheduler::Reason,
    text::{Formatter, listed, own, text},
};

pub const RULE: Rule = Rule { codes: &[VOLUME_CONFLICT, CONFINED_BY_VOLUME], detect };

const VOLUME_CONFLICT: Code =
    Code { name: "VolumeConflict", meaning: "No node that the pod may use can reach its bound volumes" };
const CONFINED_BY_VOLUME: Code =
    Code { name: "ConfinedByVolume", meaning: "Other nodes are of no use, because they cannot reach a bound volume" };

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
        .headline(|f| {
            f.say(places.first().map(|(_, place)| text!(f, "its volume is tied to {}", place_in_words(f, place))))
        });
    out.advise(Action::FixStorage, Rank::MoveDear, |_| {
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

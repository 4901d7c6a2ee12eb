//! A topology key that no node has, and the one that was meant.

use crate::{
    api::Action,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::Suggestion,
    },
    scheduler::Blocker,
    simulation::Edit,
    text::text,
};

pub const RULE: Rule = Rule { codes: &[SIMILAR_TOPOLOGY_KEY], detect };

const SIMILAR_TOPOLOGY_KEY: Code =
    Code { name: "SimilarTopologyKey", meaning: "The label that a topologyKey was probably meant to name" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(Blocker::SpreadLabelMissing { key, .. } | Blocker::Affinity { key, domain: None, .. }) = cx.deciding()
    else {
        return;
    };
    let nodes = &cx.cluster.nodes;
    if !nodes.domains(key).values.is_empty() {
        return;
    }
    let Some(meant) = similar::node_key_meant(key, nodes) else { return };
    out.clue(SIMILAR_TOPOLOGY_KEY, |f| text!(f, "No node has the topologyKey {}; probably {} was meant.", key, meant));
    // The API allows one spread constraint for each key.
    if cx.pod.spec.topology_spread_constraints.iter().all(|rule| rule.topology_key != *meant) {
        let edits = vec![Edit::Retopologize { from: key.clone(), to: meant.clone() }];
        out.suggest(Suggestion::correction(Action::FixSelector, edits));
    }
}

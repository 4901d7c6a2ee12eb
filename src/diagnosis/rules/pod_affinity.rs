//! Where the pods that the affinity asks for are, if anywhere.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    api::Action,
    cluster::PodInfo,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::{Rank, Suggestion},
    },
    k8s::{Pod, PodAffinityTerm, Requirement},
    limits::TERMS_EXAMINED,
    scheduler::{Blocker, Reason, TermScope},
    simulation::Edit,
    text::{pod_label, selected_by, text},
};

pub const RULE: Rule = Rule {
    codes: &[COMPANION_OUT_OF_SCOPE, COMPANION_WAITING, SIMILAR_COMPANION, NO_COMPANION, COMPANION_ELSEWHERE],
    detect,
};

const COMPANION_OUT_OF_SCOPE: Code = Code {
    name: "CompanionOutOfScope",
    meaning: "A pod has the labels, but is in a namespace that the term does not cover",
};
const COMPANION_WAITING: Code =
    Code { name: "CompanionWaiting", meaning: "The pod that it must run near is itself unscheduled" };
const SIMILAR_COMPANION: Code =
    Code { name: "SimilarCompanion", meaning: "A pod in its namespace meets the term but for a typo" };
const NO_COMPANION: Code = Code { name: "NoCompanion", meaning: "No placed pod meets the affinity" };
const COMPANION_ELSEWHERE: Code = Code {
    name: "CompanionElsewhere",
    meaning: "The pod that it must run near is on a node where something else blocks it",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(Blocker::Affinity { domain: Some(_), .. }) = cx.deciding() else { return };
    let (cluster, terms) = (cx.cluster, &cx.pod.spec.affinity.pod_affinity.required);
    let mut first = None;
    for (position, term) in terms.iter().enumerate().take(TERMS_EXAMINED) {
        let scope = TermScope::of_incoming(cluster, cx.pod, term);
        let replicas = cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace));
        let matching = replicas.filter(|(shared, _)| scope.matches(&shared.labels)).flat_map(|(_, pods)| pods);
        let is_in_scope = |pod: &PodInfo| scope.covers(&pod.shared.namespace);
        match matching.min_by_key(|pod| (!is_in_scope(pod), &pod.shared.namespace, &pod.name)) {
            Some(pod) if is_in_scope(pod) => first = first.or(Some(pod)),
            Some(pod) => return out_of_scope(cx, out, position, pod),
            None => return absent(cx, out, position, term),
        }
    }
    let is_met_somewhere = cx.results.rows.iter().any(|row| !row.reasons.has(Reason::PodAffinityUnmet));
    match first.filter(|_| is_met_somewhere || terms.len() == 1) {
        Some(pod) => out.add(COMPANION_ELSEWHERE, |f| {
            text!(f, "It must run near {}, on {}, where something else blocks it.", f.other_pod(pod), f.node(&pod.node))
        }),
        None => out.clue(NO_COMPANION, |f| {
            text!(f, "One and the same pod must meet all {} affinity terms, and none does.", terms.len())
        }),
    };
}

fn out_of_scope(cx: &RuleContext<'_>, out: &mut Recorder<'_>, term: usize, pod: &PodInfo) {
    out.clue(COMPANION_OUT_OF_SCOPE, |f| {
        text!(f, "The labels match {}, but the affinity term does not cover its namespace.", f.other_pod(pod))
    });
    let (namespace, home) = (pod.shared.namespace.clone(), cx.pod.metadata.namespace.clone());
    let edits = vec![Edit::WidenAffinity { term, namespace, home }];
    out.suggest(Suggestion::correction(Action::RelaxConstraint, edits));
}

fn absent(cx: &RuleContext<'_>, out: &mut Recorder<'_>, position: usize, term: &PodAffinityTerm) {
    let scope = TermScope::of_incoming(cx.cluster, cx.pod, term);
    let home = &cx.pod.metadata.namespace;
    let is_wanted = |other: &&Arc<Pod>| {
        let other = &other.metadata;
        other.key() != cx.pod.metadata.key() && scope.covers(&other.namespace) && scope.matches(&other.labels)
    };
    if let Some(other) = cx.cluster.waiting.values().find(is_wanted) {
        out.clue(COMPANION_WAITING, |f| {
            text!(f, "It must run near {}, which is itself unscheduled.", f.object("pod", &other.metadata.key()))
        });
        out.advise(Action::StartDependency, Rank::Mend, |_| {
            "Get the pod that the affinity asks for scheduled first. Its own diagnosis says how.".into()
        });
    } else if scope.covers(home)
        && let Some((pod, typed, meant)) = similar_companion(cx, term)
    {
        out.clue(SIMILAR_COMPANION, |f| {
            text!(
                f,
                "The affinity asks for {}; probably {} was meant, which {} has.",
                pod_label(&typed),
                pod_label(&meant),
                f.other_pod(pod)
            )
        });
        let domain = cx.cluster.nodes.named(&pod.node).and_then(|node| node.labels().get(&term.topology_key));
        let nodes = cx.nodes_to_try(|row| cx.results.node(row).labels().get(&term.topology_key) == domain);
        let edits = vec![Edit::Relabel { term: position, from: typed, to: meant }];
        out.suggest(Suggestion::Edits { action: Action::FixSelector, rank: Rank::CorrectMistake, edits, nodes });
    } else {
        let wanted = selected_by(term.label_selector.as_ref());
        out.clue(NO_COMPANION, |f| text!(f, "The pod must run near {}, and no such pod is on any node.", wanted));
        out.advise(Action::StartDependency, Rank::Mend, |f| {
            text!(f, "Deploy {} first: none exists. Or correct the labels in the affinity term.", wanted)
        });
    }
}

/// Another namespace's pod with nearly that label is more likely a coincidence than what was meant.
fn similar_companion<'a>(
    cx: &RuleContext<'a>,
    term: &PodAffinityTerm,
) -> Option<(&'a Arc<PodInfo>, Requirement, Requirement)> {
    let selector = term.label_selector.as_ref()?;
    let typos = cx.cluster.placed.replicas_in(&cx.pod.metadata.namespace).filter_map(|(shared, pods)| {
        let typed = selector.requirements().filter(|wanted| !wanted.matches(&shared.labels)).exactly_one().ok()?;
        let meant = similar::label_meant(&typed, &shared.labels)?;
        Some((pods.iter().min_by_key(|pod| &pod.name)?, typed, meant))
    });
    typos.min_by_key(|(pod, ..)| &pod.name)
}

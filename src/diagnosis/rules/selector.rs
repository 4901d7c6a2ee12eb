//! Which part of a node selector matches nothing, and what it was probably meant to say.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{Agent, POOL_LABELS, platforms},
    diagnosis::{
        autoscalers::pool_name,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        similar,
        suggestion::{Rank, Suggestion, Veto},
    },
    k8s::{HOSTNAME_LABEL, INSTANCE_TYPE_LABEL, KARPENTER_POOL_LABEL, NODE_NAME_FIELD, Operator, Requirement, Str},
    limits::{NODES_EXAMINED, TERMS_EXAMINED},
    scheduler::{Blocker, NodeAffinity, Reason},
    simulation::Edit,
    text::{Text, counted, listed, nodes_that, public, text, when},
};

pub const RULE: Rule = Rule {
    codes: &[
        NOTHING_MATCHES,
        MATCH_ONLY_APART,
        NO_USABLE_TERM,
        NAMES_EMPTY_GROUP,
        LABEL_NOT_SET,
        NEAR_MISS,
        SELECTOR_FROM_RUNTIME_CLASS,
    ],
    detect,
};

const NOTHING_MATCHES: Code = Code {
    name: "NothingMatches",
    meaning: "No node meets one requirement of the selector, with the values that the nodes have",
};
const MATCH_ONLY_APART: Code =
    Code { name: "MatchOnlyApart", meaning: "Each requirement matches some node, and no node matches them all" };
const NO_USABLE_TERM: Code =
    Code { name: "NoUsableTerm", meaning: "Every term of the required node affinity is empty or malformed" };
const NAMES_EMPTY_GROUP: Code =
    Code { name: "NamesEmptyGroup", meaning: "The selector suits a node group or NodePool that has no such node now" };
const LABEL_NOT_SET: Code =
    Code { name: "LabelNotSet", meaning: "The agent that should set the selected label does not run" };
const NEAR_MISS: Code = Code { name: "NearMiss", meaning: "The label that the selector was probably meant to name" };
const SELECTOR_FROM_RUNTIME_CLASS: Code =
    Code { name: "SelectorFromRuntimeClass", meaning: "The requirement comes from the pod's RuntimeClass" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    // Otherwise the affinity that the scheduler's profile adds is the cause.
    if cx.cause != Cause::NoMatchingNode || !cx.blockers.iter().any(|each| matches!(each, Blocker::Selector(_))) {
        return;
    }
    let Some(parts) = closest_alternative(cx) else {
        out.add(NO_USABLE_TERM, |_| {
            "No term of the required node affinity can match: each is empty or malformed.".into()
        })
        .headline(|_| "its node affinity can match no node".into());
        return out.advise(Action::FixManifest, Rank::CorrectMistake, |_| "Correct that part of the manifest.".into());
    };
    let unmatched = parts.iter().filter(|(_, nodes)| *nodes == 0).map(|(wanted, _)| wanted).collect_vec();
    let Some(first) = unmatched.first() else {
        out.add(MATCH_ONLY_APART, |f| {
            let parts =
                parts.iter().map(|(wanted, nodes)| text!(f, "{} ({})", f.requirement(wanted), counted(*nodes, "node")));
            text!(f, "No one node matches the whole selector: {}.", listed(parts))
        })
        .headline(|_| "no one node matches the whole selector".into());
        return;
    };
    let mut corrections = Vec::new();
    let mut is_explained = false;
    for wanted in &unmatched {
        nothing_matches(cx, out, wanted);
        if let Some(group) = cx.scale_up.group_that_offers(cx.cluster, wanted) {
            is_explained = true;
            out.add(NAMES_EMPTY_GROUP, |f| {
                text!(
                    f,
                    "The selector is no typo: it suits {}, which has no such node now.",
                    f.group("pool", pool_name(&group))
                )
            });
            out.veto(Veto::Simulated(Action::RelaxConstraint));
        } else if let Some(agent) = broken_labeller(cx, wanted) {
            is_explained = true;
            out.clue(LABEL_NOT_SET, |f| {
                text!(f, "That label comes from {}, which {}.", f.owner(&agent.owner), f.agent_state(&agent))
            });
            out.advise(Action::RepairNode, Rank::Mend, |f| {
                text!(f, "{} It then labels the nodes that qualify.", f.agent_advice(&agent))
            });
            out.veto(Veto::Simulated(Action::RelaxConstraint));
        } else if let Some(meant) = near_miss(cx, out, wanted) {
            corrections.push((Requirement::clone(wanted), meant));
        } else {
            is_explained |= near_miss_of_empty_pool(cx, out, wanted);
        }
        if let Some(class) = class_that_selects(cx, &wanted.key) {
            out.add(SELECTOR_FROM_RUNTIME_CLASS, |f| {
                text!(f, "The selector on {} comes from RuntimeClass {}.", wanted.key, public(class))
            });
        }
    }
    if !corrections.is_empty() {
        correct(cx, out, corrections);
    } else if !is_explained {
        provide(out, first);
    }
}

/// A label that states a fact about a machine must not be put on another.
fn provide(out: &mut Recorder<'_>, wanted: &Requirement) {
    let key = platforms::standard_label(&wanted.key);
    if wanted.operator == Operator::In && [HOSTNAME_LABEL, NODE_NAME_FIELD].contains(&key) {
        return out.advise(Action::FixSelector, Rank::Mend, |f| {
            text!(
                f,
                "Change {} to a node that is in the cluster, or bring the one that it names back.",
                f.requirement(wanted)
            )
        });
    }
    if platforms::CONTROL_PLANE_TAINTS.contains(&key) {
        return out.advise(Action::FixSelector, Rank::Mend, |f| {
            text!(f, "Take {} out of the selector: no node has it. A managed control plane has no Node objects, and runs none of your pods.", f.requirement(wanted))
        });
    }
    let is_fact = key.starts_with("kubernetes.io/") || key == INSTANCE_TYPE_LABEL || POOL_LABELS.contains(&key);
    out.advise(Action::ProvideMatchingNode, Rank::Spend, |f| {
        text!(f, "Add a node with {}{}.", f.requirement(wanted), when(!is_fact, ", or label one that qualifies"))
    });
}

/// The requirements of the alternative that comes closest, each with how many nodes meet it alone.
fn closest_alternative(cx: &RuleContext<'_>) -> Option<Vec<(Arc<Requirement>, usize)>> {
    let met_by =
        |wanted: &Requirement| cx.cluster.nodes.iter().filter(|node| NodeAffinity::meets(node, wanted)).count();
    let alternatives = cx.filters.node_affinity.alternatives();
    let tried = alternatives.iter().take((TERMS_EXAMINED / alternatives.first()?.len().max(1)).max(1));
    let tallied =
        tried.map(|all| all.iter().take(TERMS_EXAMINED).map(|each| (each.clone(), met_by(each))).collect_vec());
    tallied.min_by_key(|parts| parts.iter().filter(|(_, nodes)| *nodes == 0).count())
}

fn nothing_matches(cx: &RuleContext<'_>, out: &mut Recorder<'_>, wanted: &Requirement) {
    let domains = cx.cluster.nodes.domains(&wanted.key);
    let actual = domains.values.iter().sorted_unstable().collect_vec();
    out.add(NOTHING_MATCHES, |f| {
        let actual = match actual.as_slice() {
            _ if wanted.key == NODE_NAME_FIELD => Text::default(),
            [] => "; none has that label at all".into(),
            _ if f.is_redacted() => Text::default(),
            values => {
                text!(f, "; the nodes have {}", listed(values.iter().map(|value| f.word(value).or_empty_quotes())))
            }
        };
        text!(f, "No node matches {}{}.", f.requirement(wanted), actual)
    })
    .brief(|f| text!(f, "No node matches {}.", f.requirement(wanted)))
    .headline(|f| text!(f, "no node matches {}", f.requirement(wanted)));
}

fn near_miss(cx: &RuleContext<'_>, out: &mut Recorder<'_>, typed: &Requirement) -> Option<Requirement> {
    let nodes = &cx.cluster.nodes;
    let is_correctable = typed.key != NODE_NAME_FIELD && matches!(typed.operator, Operator::In | Operator::Exists);
    if !is_correctable || typed.values.len() > TERMS_EXAMINED {
        return None;
    }
    let with_values_of = |key: &Str| {
        let actual = &nodes.domains(key).values;
        let correct = |value: &Str| {
            if actual.contains(value) { value } else { similar::meant(value, actual.iter()).unwrap_or(value) }.clone()
        };
        let values = typed.values.iter().map(correct).collect();
        let meant = Requirement { key: key.clone(), operator: typed.operator, values };
        let count = nodes.iter().filter(|node| meant.matches(node.labels())).count();
        (count > 0).then_some((meant, count))
    };
    let (meant, count) =
        with_values_of(&typed.key).or_else(|| with_values_of(similar::node_key_meant(&typed.key, nodes)?))?;
    let have = nodes_that(count, "has", "have");
    out.clue(NEAR_MISS, |f| match f.may_name_requirement(&meant) {
        true => text!(f, "Probably {} was meant, which {}.", f.requirement(&meant), have),
        false => text!(f, "Probably {} is mistyped: {} nearly that label.", f.requirement(typed), have),
    });
    if meant.key != typed.key {
        // No group at zero is likely to have the same typo in its labels.
        out.veto_all(&[Action::FixAutoscaler]);
    }
    Some(meant)
}

/// No node shows such a pool's labels, and no simulation can prove the correction.
fn near_miss_of_empty_pool(cx: &RuleContext<'_>, out: &mut Recorder<'_>, typed: &Requirement) -> bool {
    let found = cx.cluster.node_pools.iter().find_map(|pool| {
        let mut labels = pool.spec.template.metadata.labels.clone();
        labels.insert(KARPENTER_POOL_LABEL.into(), pool.metadata.name.clone());
        Some((&pool.metadata.name, similar::label_meant(typed, &labels)?))
    });
    let Some((pool, meant)) = found else { return false };
    out.clue(NEAR_MISS, |f| match f.may_name_requirement(&meant) {
        true => text!(
            f,
            "Probably {} was meant, which {} gives its nodes.",
            f.requirement(&meant),
            f.group("NodePool", pool)
        ),
        false => text!(f, "Probably {} is mistyped: a NodePool has nearly that label.", f.requirement(typed)),
    });
    out.advise(Action::FixSelector, Rank::CorrectMistake, |f| match f.may_name_requirement(&meant) {
        true => text!(f, "Change the selector {} to {}.", f.requirement(typed), f.requirement(&meant)),
        false => text!(f, "Check the spelling of the selector {}.", f.requirement(typed)),
    });
    out.veto_all(&[Action::FixAutoscaler]);
    true
}

fn broken_labeller<'a>(cx: &RuleContext<'a>, wanted: &Requirement) -> Option<Agent<'a>> {
    let words = platforms::agent_of(&wanted.key)?;
    if !cx.cluster.nodes.domains(&wanted.key).values.is_empty() {
        return None;
    }
    let open = cx.results.distinct(|row| !row.reasons.has(Reason::UntoleratedTaint)).take(NODES_EXAMINED);
    open.filter_map(|node| Agent::on_node(cx.cluster, node, words, |_| true)).find(Agent::is_broken)
}

fn class_that_selects<'a>(cx: &RuleContext<'a>, key: &Str) -> Option<&'a Str> {
    let class = cx.cluster.runtime_classes.named(&cx.pod.spec.runtime_class_name)?;
    class.scheduling.node_selector.contains_key(key).then_some(&class.metadata.name)
}

fn correct(cx: &RuleContext<'_>, out: &mut Recorder<'_>, corrections: Vec<(Requirement, Requirement)>) {
    let nodes = cx.nodes_to_try(|row| corrections.iter().all(|(_, to)| to.matches(cx.results.node(row).labels())));
    if nodes.is_empty() {
        return;
    }
    let mut edits = Vec::new();
    for (from, to) in corrections {
        match class_that_selects(cx, &from.key).cloned() {
            Some(class) => out.suggest(Suggestion::RuntimeClassSelector { class, from, to, nodes: nodes.clone() }),
            None => edits.push(Edit::Reselect { from, to }),
        }
    }
    if !edits.is_empty() {
        out.suggest(Suggestion::Edits { action: Action::FixSelector, rank: Rank::CorrectMistake, edits, nodes });
    }
}

//! Which part of a node selector matches nothing, and what it was probably meant to say.

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;

use crate::{
    api::Cause,
    diagnosis::{AnalysisContext, autoscalers::ScaleUpOptions, finding::Finding, similar},
    k8s::{
        BETA_REGION_LABEL, BETA_ZONE_LABEL, INSTANCE_TYPE_LABEL, Labels, NODE_NAME_FIELD, Operator, REGION_LABEL,
        Requirement, Str, ZONE_LABEL,
    },
    scheduler::{NodeAffinity, Reason},
};

/// Each requirement costs a pass over the nodes.
const MAX_REQUIREMENTS: usize = 32;
const VALUES_SHOWN: usize = 6;
/// Names that mean the same, in either direction.
const SYNONYMS: [(&str, &str); 15] = [
    ("app", "app.kubernetes.io/name"),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL),
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
    ("node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"),
    ("karpenter.sh/provisioner-name", "karpenter.sh/nodepool"),
    ("eks.amazonaws.com/capacityType", "karpenter.sh/capacity-type"),
    ("x86_64", "amd64"),
    ("x86-64", "amd64"),
    ("x64", "amd64"),
    ("aarch64", "arm64"),
    ("", "true"),
    ("yes", "true"),
];

/// The requirements of the alternative that comes closest, each with how many nodes meet it alone.
fn closest_alternative(cx: &AnalysisContext<'_>) -> Option<Vec<(Arc<Requirement>, usize)>> {
    let met_by =
        |wanted: &Requirement| cx.cluster.nodes.iter().filter(|node| NodeAffinity::meets(node, wanted)).count();
    let alternatives = cx.filters.node_affinity.alternatives();
    let tried = alternatives.iter().take((MAX_REQUIREMENTS / alternatives.first()?.len().max(1)).max(1));
    let counted =
        tried.map(|all| all.iter().take(MAX_REQUIREMENTS).map(|each| (each.clone(), met_by(each))).collect_vec());
    counted.min_by_key(|counted| counted.iter().filter(|(_, nodes)| *nodes == 0).count())
}

pub fn mismatch(cx: &AnalysisContext<'_>) -> Finding {
    let Some(counted) = closest_alternative(cx) else { return Finding::NoUsableTerm };
    match counted.iter().find(|(_, nodes)| *nodes == 0) {
        Some((wanted, _)) => nothing_matches(cx, wanted),
        None => Finding::MatchOnlyApart(counted),
    }
}

fn nothing_matches(cx: &AnalysisContext<'_>, wanted: &Arc<Requirement>) -> Finding {
    let actual = cx.cluster.nodes.domains(&wanted.key).values.iter().k_smallest(VALUES_SHOWN).cloned().collect();
    Finding::NothingMatches { wanted: wanted.clone(), actual }
}

pub fn follow(cx: &AnalysisContext<'_>, scale_up: &ScaleUpOptions, findings: &mut Vec<Finding>) {
    let unmatched = closest_alternative(cx).into_iter().flatten().filter(|(_, nodes)| *nodes == 0);
    for (position, (wanted, _)) in unmatched.enumerate() {
        if position > 0 {
            findings.push(nothing_matches(cx, &wanted));
        }
        match scale_up.group_that_offers(cx.cluster, &wanted) {
            Some(group) => findings.push(Finding::NamesEmptyGroup { group }),
            None => findings.extend(near_miss(cx, &wanted)),
        }
        let class = cx.cluster.runtime_classes.named(&cx.pod.spec.runtime_class_name);
        if let Some(class) = class.filter(|class| class.scheduling.node_selector.contains_key(&wanted.key)) {
            findings.push(Finding::SelectorFromRuntimeClass {
                class: class.metadata.name.clone(),
                key: wanted.key.clone(),
            });
        }
    }
}

/// Nodes that would take the pod but for its selector.
pub fn room_outside(cx: &AnalysisContext<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    if matches!(cause, Cause::NodesFull | Cause::RequestTooLarge) && !cx.pod.is_daemon() {
        let nodes = cx.results.nodes_where(|row| row.reasons.are_only(&[Reason::SelectorMismatch])).count();
        findings.extend((nodes > 0).then_some(Finding::RoomOutsideSelector { nodes }));
    }
}

/// The label key that `typed` stands for: a renamed one, a typo, or the same name under another prefix.
pub fn key_meant<'k>(typed: &str, keys: &BTreeSet<&'k Str>) -> Option<&'k Str> {
    let name = |key: &str| key.rsplit('/').next().map(str::to_owned);
    meant(typed, keys.iter().copied())
        .or_else(|| keys.iter().copied().find(|key| *key != typed && name(key) == name(typed)))
}

/// The one of a pod's `labels` that `typed` stands for, with a typo in either its value or its key.
pub fn label_meant(typed: &Requirement, labels: &Labels) -> Option<Requirement> {
    let (Operator::In, [value]) = (typed.operator, typed.values.as_slice()) else { return None };
    if let Some(actual) = similar::closest(value, labels.get(&typed.key)) {
        return Some(Requirement::equals(&typed.key, actual));
    }
    let keys = labels.iter().filter(|(_, actual)| *actual == value).map(|(key, _)| key).collect_vec();
    meant(&typed.key, keys.into_iter()).map(|key| Requirement::equals(key, value))
}

fn meant<'k>(typed: &str, candidates: impl Iterator<Item = &'k Str> + Clone) -> Option<&'k Str> {
    let is_synonym = |meant: &&Str| SYNONYMS.contains(&(typed, meant)) || SYNONYMS.contains(&(meant, typed));
    candidates.clone().find(is_synonym).or_else(|| similar::closest(typed, candidates))
}

fn near_miss(cx: &AnalysisContext<'_>, typed: &Arc<Requirement>) -> Option<Finding> {
    let nodes = &cx.cluster.nodes;
    if typed.key == NODE_NAME_FIELD || !matches!(typed.operator, Operator::In | Operator::Exists) {
        return None;
    }
    let with_values_of = |key: &Str| {
        let actual = &nodes.domains(key).values;
        let correct = |value: &Str| {
            if actual.contains(value) { value } else { meant(value, actual.iter()).unwrap_or(value) }.clone()
        };
        let meant = Requirement {
            key: key.clone(),
            operator: typed.operator,
            values: typed.values.iter().take(MAX_REQUIREMENTS).map(correct).collect(),
        };
        let nodes = nodes.iter().filter(|node| meant.matches(node.labels())).count();
        (nodes > 0 && typed.values.len() <= MAX_REQUIREMENTS).then(|| Finding::NearMiss {
            typed: typed.clone(),
            meant,
            nodes,
        })
    };
    with_values_of(&typed.key).or_else(|| with_values_of(key_meant(&typed.key, &label_keys(cx))?))
}

pub fn label_keys<'a>(cx: &AnalysisContext<'a>) -> BTreeSet<&'a Str> {
    let keys: foldhash::HashSet<_> = cx.cluster.nodes.iter().flat_map(|node| node.labels().keys()).collect();
    keys.into_iter().collect()
}

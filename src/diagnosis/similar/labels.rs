//! Which label a mistyped or renamed one stands for.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::closest;
use crate::{
    cluster::Nodes,
    k8s::{
        BETA_REGION_LABEL, BETA_ZONE_LABEL, INSTANCE_TYPE_LABEL, Labels, Operator, REGION_LABEL, Requirement, Str,
        ZONE_LABEL,
    },
};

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

/// The key or value that `typed` stands for: a synonym, or a typo.
pub fn meant<'k>(typed: &str, candidates: impl Iterator<Item = &'k Str> + Clone) -> Option<&'k Str> {
    let is_synonym = |meant: &&Str| SYNONYMS.contains(&(typed, meant)) || SYNONYMS.contains(&(meant, typed));
    candidates.clone().find(is_synonym).or_else(|| closest(typed, candidates))
}

/// The nodes' label key that `typed` stands for: a renamed one, a typo, or the same name under another prefix.
pub fn node_key_meant<'k>(typed: &str, nodes: &'k Nodes) -> Option<&'k Str> {
    let keys: foldhash::HashSet<_> = nodes.iter().flat_map(|node| node.labels().keys()).collect();
    let keys: BTreeSet<_> = keys.into_iter().collect();
    let has_same_name = |key: &&Str| *key != typed && key.rsplit('/').next() == typed.rsplit('/').next();
    meant(typed, keys.iter().copied()).or_else(|| keys.iter().copied().find(has_same_name))
}

/// The one of `labels` that `typed` stands for, with a typo in either its value or its key.
pub fn label_meant(typed: &Requirement, labels: &Labels) -> Option<Requirement> {
    let (Operator::In, [value]) = (typed.operator, typed.values.as_slice()) else { return None };
    if let Some(actual) = closest(value, labels.get(&typed.key)) {
        return Some(Requirement::equals(&typed.key, actual));
    }
    let keys = labels.iter().filter(|(_, actual)| *actual == value).map(|(key, _)| key).collect_vec();
    meant(&typed.key, keys.into_iter()).map(|key| Requirement::equals(key, value))
}

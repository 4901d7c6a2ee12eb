//! The scheduler's default scores and their weights, as far as the model can follow them.
//!
//! It lacks ImageLocality, the preferences of pods that are placed already, and the selectors of Services.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;

use super::{order::Order, prices::price_of};
use crate::{
    cluster::{CPU, Cluster, Domains, MEMORY, NodeInfo, PodInfo, Resource, Resources, SharedPodInfo},
    k8s::{HOSTNAME_LABEL, LabelSelector, NodeSelector, NodeSelectorTerm, Pod, PodAffinityTerm, Str, ZONE_LABEL},
    scheduler::TermScope,
};

const TAINT_WEIGHT: f64 = 3.0;
const AFFINITY_WEIGHT: f64 = 2.0;
const SPREAD_WEIGHT: f64 = 2.0;
/// For the replicas of a ReplicaSet or StatefulSet that has no constraint of its own: each key with its `maxSkew`.
const DEFAULT_SPREAD: [(&str, i32); 2] = [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)];
/// Pods choose how many preferences they have, so those that are followed need a bound.
const MAX_PREFERENCES: usize = 8;
/// Scores this close may differ only by how a release rounds them.
const ROUNDING: f64 = 1.0;

pub struct Scores<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    node_preferences: Vec<(f64, NodeSelector)>,
    /// Each with its `maxSkew`.
    spread: Vec<(f64, Tally)>,
    /// Each with its weight, which is below zero for anti-affinity.
    pod_preferences: Vec<(f64, Tally)>,
    is_counted: bool,
}

/// The pods that a term selects, by domain.
struct Tally {
    term: PodAffinityTerm,
    domains: Arc<Domains>,
    pods: HashMap<usize, u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preference {
    weight: f64,
    preference: Option<NodeSelectorTerm>,
    pod_affinity_term: Option<PodAffinityTerm>,
}

impl<'a> Scores<'a> {
    pub fn new(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let affinity = &pod.spec.affinity;
        let read = |all: &'a [serde_json::Value]| {
            all.iter().take(MAX_PREFERENCES).filter_map(|each| Preference::deserialize(each).ok())
        };
        let tally = |term: PodAffinityTerm| Tally {
            domains: cluster.nodes.domains(&term.topology_key),
            term,
            pods: HashMap::default(),
        };
        let of_pods = |all, sign: f64| {
            read(all).filter_map(move |each| Some((sign * each.weight, tally(each.pod_affinity_term?))))
        };
        let of_nodes = read(&affinity.node_affinity.preferred)
            .filter_map(|each| Some((each.weight, NodeSelector { node_selector_terms: vec![each.preference?] })));
        let spread = soft_spread(pod).into_iter().map(|(topology_key, max_skew, label_selector)| {
            (f64::from(max_skew), tally(PodAffinityTerm { topology_key, label_selector, ..PodAffinityTerm::default() }))
        });
        Self {
            cluster,
            pod,
            node_preferences: of_nodes.collect(),
            spread: spread.collect(),
            pod_preferences: of_pods(&affinity.pod_affinity.preferred, 1.0)
                .chain(of_pods(&affinity.pod_anti_affinity.preferred, -1.0))
                .collect(),
            is_counted: false,
        }
    }

    pub fn add_pod(&mut self, placed: &PodInfo, node: &NodeInfo) {
        for (_, tally) in self.spread.iter_mut().chain(&mut self.pod_preferences) {
            if tally.selects(self.cluster, self.pod, &placed.shared) {
                tally.add(node);
            }
        }
    }

    /// Among nodes that score alike the scheduler draws lots, so the order decides.
    pub fn best<'n>(&mut self, nodes: &[&'n NodeInfo], requests: &Resources, order: Order) -> Option<&'n NodeInfo> {
        if nodes.len() <= 1 {
            return nodes.first().copied();
        }
        self.count_placed();
        let mut totals: Vec<f64> = nodes.iter().map(|node| by_resources(node, requests)).collect();
        let mut add = |weight: f64, raw: &dyn Fn(&NodeInfo) -> f64, normal: fn(f64, f64, f64) -> f64| {
            let raw: Vec<f64> = nodes.iter().map(|node| raw(node)).collect();
            if let Some((least, most)) = raw.iter().copied().minmax().into_option().filter(|(least, most)| least < most)
            {
                totals
                    .iter_mut()
                    .zip(raw)
                    .for_each(|(total, raw)| *total += weight * (100.0 * normal(raw, least, most)).floor());
            }
        };
        add(TAINT_WEIGHT, &|node| self.unwelcome_taints(node), |raw, _, most| 1.0 - raw / most);
        add(AFFINITY_WEIGHT, &|node| self.node_preference(node), |raw, _, most| raw / most);
        add(AFFINITY_WEIGHT, &|node| self.pod_preference(node), |raw, least, most| (raw - least) / (most - least));
        let weights = self.spread.iter().map(|(_, tally)| tally.weight_among(nodes)).collect_vec();
        add(SPREAD_WEIGHT, &|node| self.crowding(node, &weights), |raw, least, most| (most + least - raw) / most);

        if order.takes_emptiest() {
            let least = totals.iter().copied().fold(f64::MIN, f64::max) - ROUNDING;
            let alike = nodes.iter().zip(totals).filter(|(_, total)| *total >= least).map(|(node, _)| *node);
            return alike.min_by_key(|node| price_of(&node.used) - price_of(&node.allocatable));
        }
        let rank = |(node, total): &(&&NodeInfo, f64)| {
            let position = node.position() as i64;
            (-*total as i64, node.pods.len(), if order.takes_last() { -position } else { position })
        };
        nodes.iter().zip(totals).min_by_key(rank).map(|(node, _)| *node)
    }

    /// Put off until there is a choice to make. Only the pod's own namespace is counted.
    fn count_placed(&mut self) {
        if std::mem::replace(&mut self.is_counted, true) {
            return;
        }
        let (cluster, pod) = (self.cluster, self.pod);
        for (_, tally) in self.spread.iter_mut().chain(&mut self.pod_preferences) {
            for (shared, pods) in cluster.placed.replicas_in(&pod.metadata.namespace) {
                if tally.selects(cluster, pod, shared) {
                    let staying = pods.iter().filter(|other| other.deletion_timestamp.is_none());
                    staying.filter_map(|other| cluster.nodes.named(&other.node)).for_each(|node| tally.add(node));
                }
            }
        }
    }

    fn unwelcome_taints(&self, node: &NodeInfo) -> f64 {
        if !node.has_soft_taints {
            return 0.0;
        }
        let taints = node.object.spec.taints.iter().filter(|taint| taint.effect == "PreferNoSchedule");
        taints.filter(|taint| !self.pod.spec.tolerates(taint)).count() as f64
    }

    fn node_preference(&self, node: &NodeInfo) -> f64 {
        let met = self.node_preferences.iter().filter(|(_, term)| term.matches(node.labels(), Some(&node.name)));
        met.map(|(weight, _)| weight).sum()
    }

    fn pod_preference(&self, node: &NodeInfo) -> f64 {
        self.pod_preferences.iter().filter_map(|(weight, tally)| Some(weight * tally.near(node)?)).sum()
    }

    fn crowding(&self, node: &NodeInfo, weights: &[f64]) -> f64 {
        let each = self.spread.iter().zip(weights);
        each.filter_map(|((max_skew, tally), weight)| Some(tally.near(node)? * weight + max_skew - 1.0))
            .sum::<f64>()
            .round()
    }
}

impl Tally {
    fn selects(&self, cluster: &Cluster, pod: &Pod, other: &SharedPodInfo) -> bool {
        let scope = TermScope::of_incoming(cluster, pod, &self.term);
        scope.matches(&other.labels) && scope.covers(&other.namespace)
    }

    fn add(&mut self, node: &NodeInfo) {
        if let Some(domain) = self.domains.of(node) {
            *self.pods.entry(domain).or_default() += 1;
        }
    }

    fn near(&self, node: &NodeInfo) -> Option<f64> {
        Some(self.pods.get(&self.domains.of(node)?).copied().map_or(0.0, f64::from))
    }

    /// A pod counts for more where there are more domains to choose from.
    fn weight_among(&self, nodes: &[&NodeInfo]) -> f64 {
        let domains = nodes.iter().filter_map(|node| self.domains.of(node)).sorted_unstable().dedup().count();
        (domains as f64 + 2.0).ln()
    }
}

/// Each constraint's key, `maxSkew` and selector.
fn soft_spread(pod: &Pod) -> Vec<(Str, i32, Option<LabelSelector>)> {
    let own = &pod.spec.topology_spread_constraints;
    let is_replicated = pod.metadata.controller().is_some_and(|owner| {
        matches!(owner.kind.as_str(), "Deployment" | "ReplicaSet" | "StatefulSet" | "ReplicationController")
    });
    if own.is_empty() && is_replicated {
        let mut match_labels = pod.metadata.labels.clone();
        match_labels.retain(|key, _| {
            !key.ends_with("/pod-name") && !key.ends_with("/pod-index") && key != "controller-revision-hash"
        });
        let selector = LabelSelector { match_labels, ..LabelSelector::default() };
        return DEFAULT_SPREAD.map(|(key, max_skew)| (key.into(), max_skew, Some(selector.clone()))).into();
    }
    let soft = own.iter().filter(|rule| !rule.is_required()).take(MAX_PREFERENCES);
    soft.map(|rule| (rule.topology_key.clone(), rule.max_skew, rule.label_selector.clone())).collect()
}

/// NodeResourcesFit's LeastAllocated and NodeResourcesBalancedAllocation, each of weight 1.
fn by_resources(node: &NodeInfo, requests: &Resources) -> f64 {
    let [cpu, memory] = [CPU, MEMORY].map(Resource::named).map(|resource| {
        let requested = node.used.get(&resource) as f64 + requests.get(&resource) as f64;
        (requested / node.allocatable.get(&resource).max(1) as f64).min(1.0)
    });
    let free = |share: f64| (100.0 * (1.0 - share)).floor();
    ((free(cpu) + free(memory)) / 2.0).floor() + free((cpu - memory).abs() / 2.0)
}

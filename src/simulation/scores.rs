//! The scheduler's scores and their default weights. The default spread goes by a pod's controller, and not by its Services.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Deserialize;

use super::Course;
use crate::{
    cluster::{Cluster, Domains, Field, NodeInfo, PodInfo, Resource, Resources, ScoringStrategy, SharedPodInfo},
    k8s::{
        DEFAULT_SCHEDULER, HOSTNAME_LABEL, LabelSelector, NodeSelector, NodeSelectorTerm, OwnerReference, Pod,
        PodAffinityTerm, Str, ZONE_LABEL,
    },
    scheduler::TermScope,
};

const TAINT_WEIGHT: f64 = 3.0;
const AFFINITY_WEIGHT: f64 = 2.0;
const SPREAD_WEIGHT: f64 = 2.0;
/// For the replicas of a ReplicaSet or StatefulSet that has no constraint of its own: each key with its `maxSkew`.
const DEFAULT_SPREAD: [(&str, i32); 2] = [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)];
/// Pods choose how many preferences they have, so those that are followed need a bound.
const MAX_PREFERENCES: usize = 8;
/// Scores this close may differ only by how a release of Kubernetes rounds them, or by a pod that is about to go.
const TIE: f64 = 2.0;
/// What NodeResourcesFit counts for a pod that requests no CPU, or no memory.
const DEFAULT_REQUESTS: [f64; 2] = [100.0, 200.0 * MEBIBYTE];
/// ImageLocality scores from 0 to 100 between these sizes, the second for each container.
const IMAGE_SIZES: (f64, f64) = (23.0 * MEBIBYTE, 1000.0 * MEBIBYTE);
const MEBIBYTE: f64 = 1_048_576.0;
/// How many nodes are looked at to tell how common an image is.
const NODES_SAMPLED: usize = 64;

pub struct Scores<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    node_preferences: Vec<(f64, NodeSelector)>,
    /// Each with its `maxSkew`.
    spread: Vec<(f64, Tally)>,
    /// Each with its weight, which is below zero for anti-affinity.
    pod_preferences: Vec<(f64, Tally)>,
    /// By topology key: how much the placed pods in each domain want this one near.
    wanted_near: HashMap<Str, (Arc<Domains>, HashMap<usize, f64>)>,
    /// Each of its images that some node lists, with the share of the nodes that do.
    images: Vec<(&'a Str, f64)>,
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
        let tally = |term: PodAffinityTerm| Tally {
            domains: cluster.nodes.domains(&term.topology_key),
            term,
            pods: HashMap::default(),
        };
        let of_pods = |all, sign: f64| {
            preferences(all).filter_map(move |each| Some((sign * each.weight, tally(each.pod_affinity_term?))))
        };
        let of_nodes = preferences(&affinity.node_affinity.preferred)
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
            wanted_near: HashMap::default(),
            images: Vec::new(),
            is_counted: false,
        }
    }

    pub fn add_pod(&mut self, placed: &PodInfo, node: &NodeInfo) {
        for (_, tally) in self.spread.iter_mut().chain(&mut self.pod_preferences) {
            if tally.selects(self.cluster, self.pod, &placed.shared) {
                tally.add(node);
            }
        }
        if placed.shared.namespace == self.pod.metadata.namespace {
            if spread_by_default(self.pod).is_some_and(|own| Some(own) == placed.shared.owner.as_ref()) {
                self.spread.iter_mut().for_each(|(_, tally)| tally.add(node));
            }
            self.add_preferences_of(&placed.shared, std::iter::once(node));
        }
    }

    /// The course decides among nodes that score alike, and among all where podfit cannot know a score. In a rush, the
    /// images on the nodes are left out.
    pub fn best<'n>(
        &mut self,
        nodes: &[&'n NodeInfo],
        requests: &Resources,
        course: &mut Course,
        is_rush: bool,
    ) -> Option<&'n NodeInfo> {
        if nodes.len() <= 1 {
            return nodes.first().copied();
        }
        self.count_placed(is_rush);
        let scored = nodes.iter().copied().zip(self.totals(nodes, requests)).collect_vec();
        if course.is_likeliest() {
            let rank = |(node, total): &&(&NodeInfo, f64)| (-*total as i64, node.pods.len(), node.position());
            return scored.iter().min_by_key(rank).map(|(node, _)| *node);
        }
        let highest = scored.iter().map(|(_, total)| *total).fold(f64::MIN, f64::max);
        let least = if self.are_known() { highest - TIE } else { f64::MIN };
        let alike = scored.iter().filter(|(_, total)| *total >= least).collect_vec();
        alike.get(course.pick(alike.len())).map(|(node, _)| *node)
    }

    fn are_known(&self) -> bool {
        let (profiles, spec) = (&self.cluster.profiles, &self.pod.spec);
        (spec.scheduler() == DEFAULT_SCHEDULER || profiles.describes(spec))
            && !profiles.of(spec).has_own_scores
            && self.cluster.coverage.knows(Field::NodeImages)
    }

    fn totals(&self, nodes: &[&NodeInfo], requests: &Resources) -> Vec<f64> {
        let strategy = &self.cluster.profiles.of(&self.pod.spec).scoring;
        let own =
            |node: &NodeInfo| by_fit(strategy, node, requests) + by_balance(node, requests) + self.by_images(node);
        let mut totals = nodes.iter().map(|node| own(node)).collect_vec();
        // Each of these is scaled by its least and its greatest value among the nodes.
        let mut add = |weight: f64, raw: &dyn Fn(&NodeInfo) -> f64, scaled: fn(f64, f64, f64) -> f64| {
            let values = nodes.iter().map(|node| raw(node)).collect_vec();
            let Some((least, most)) = values.iter().copied().minmax().into_option() else { return };
            for (total, value) in totals.iter_mut().zip(values).filter(|_| least < most) {
                *total += weight * (100.0 * scaled(value, least, most)).floor();
            }
        };
        if nodes.iter().any(|node| node.has_soft_taints) {
            add(TAINT_WEIGHT, &|node| self.unwelcome_taints(node), |raw, _, most| 1.0 - raw / most);
        }
        if !self.node_preferences.is_empty() {
            add(AFFINITY_WEIGHT, &|node| self.node_preference(node), |raw, _, most| raw / most);
        }
        if !(self.pod_preferences.is_empty() && self.wanted_near.is_empty()) {
            add(AFFINITY_WEIGHT, &|node| self.pod_preference(node), |raw, least, most| (raw - least) / (most - least));
        }
        let weights = self.spread.iter().map(|(_, tally)| tally.weight_among(nodes)).collect_vec();
        add(SPREAD_WEIGHT, &|node| self.crowding(node, &weights), |raw, least, most| (most + least - raw) / most);
        totals
    }

    /// Put off until there is a choice to make. Only the pod's own namespace is counted.
    fn count_placed(&mut self, is_rush: bool) {
        if std::mem::replace(&mut self.is_counted, true) {
            return;
        }
        let (cluster, pod) = (self.cluster, self.pod);
        let (placed, namespace) = (&cluster.placed, &pod.metadata.namespace);
        let nodes_of = |pods: &'a [Arc<PodInfo>], counts_terminating: bool| {
            let counted = pods.iter().filter(move |other| counts_terminating || other.deletion_timestamp.is_none());
            counted.filter_map(|other| cluster.nodes.named(&other.node))
        };
        if let Some(controller) = spread_by_default(pod) {
            for node in placed.controlled_by(namespace, &controller.name).flat_map(|(_, pods)| nodes_of(pods, false)) {
                self.spread.iter_mut().for_each(|(_, tally)| tally.add(node));
            }
        }
        let own_spread = self.spread.iter_mut().filter(|(_, tally)| tally.term.label_selector.is_some());
        let tallies = own_spread.map(|(_, tally)| (tally, false));
        for (tally, counts_terminating) in
            tallies.chain(self.pod_preferences.iter_mut().map(|(_, tally)| (tally, true)))
        {
            for (shared, pods) in placed.replicas_in(namespace) {
                if tally.selects(cluster, pod, shared) {
                    nodes_of(pods, counts_terminating).for_each(|node| tally.add(node));
                }
            }
        }
        for (shared, pods) in placed.preferring_in(namespace) {
            self.add_preferences_of(shared, nodes_of(pods, true));
        }
        if !is_rush {
            self.images = pod.spec.all_containers().filter_map(|each| share_with_image(cluster, &each.image)).collect();
        }
    }

    /// A placed pod's preferences count for the pod that comes, and so does its required affinity.
    fn add_preferences_of<'n>(&mut self, placed: &SharedPodInfo, nodes: impl Iterator<Item = &'n NodeInfo>) {
        let affinity = &placed.spec.affinity;
        let weighted =
            |all, sign: f64| preferences(all).filter_map(move |it| Some((sign * it.weight, it.pod_affinity_term?)));
        let mut terms = affinity.pod_affinity.required.iter().map(|term| (1.0, term.clone())).collect_vec();
        terms.extend(weighted(&affinity.pod_affinity.preferred, 1.0));
        terms.extend(weighted(&affinity.pod_anti_affinity.preferred, -1.0));
        terms.retain(|(_, term)| {
            let scope = TermScope::of_incoming(self.cluster, self.pod, term);
            scope.matches(&self.pod.metadata.labels) && scope.covers(&self.pod.metadata.namespace)
        });
        if terms.is_empty() {
            return;
        }
        for node in nodes {
            for (weight, PodAffinityTerm { topology_key: key, .. }) in &terms {
                let first = || (self.cluster.nodes.domains(key), HashMap::default());
                let (domains, weights) = self.wanted_near.entry(key.clone()).or_insert_with(first);
                if let Some(domain) = domains.of(node) {
                    *weights.entry(domain).or_default() += weight;
                }
            }
        }
    }

    /// ImageLocality. An image counts for more the more nodes have it.
    fn by_images(&self, node: &NodeInfo) -> f64 {
        if self.images.is_empty() {
            return 0.0;
        }
        let (listed, (least, most)) = (&node.object.status.images, IMAGE_SIZES);
        let size: f64 =
            self.images.iter().filter_map(|(image, share)| Some(listed.size_of(image)? as f64 * share)).sum();
        let most = most * self.pod.spec.all_containers().count().max(1) as f64;
        (100.0 * (size.clamp(least, most) - least) / (most - least)).floor()
    }

    fn unwelcome_taints(&self, node: &NodeInfo) -> f64 {
        let taints = node.object.spec.taints.iter().filter(|taint| taint.effect == "PreferNoSchedule");
        taints.filter(|taint| !self.pod.spec.tolerates(taint)).count() as f64
    }

    fn node_preference(&self, node: &NodeInfo) -> f64 {
        let met = self.node_preferences.iter().filter(|(_, term)| term.matches(node.labels(), Some(&node.name)));
        met.map(|(weight, _)| weight).sum()
    }

    fn pod_preference(&self, node: &NodeInfo) -> f64 {
        let own = self.pod_preferences.iter().filter_map(|(weight, tally)| Some(weight * tally.near(node)?));
        let of_placed = self.wanted_near.values().filter_map(|(domains, weights)| weights.get(&domains.of(node)?));
        own.chain(of_placed.copied()).sum()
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
        let is_by_node = self.term.topology_key == HOSTNAME_LABEL;
        let distinct = || nodes.iter().filter_map(|node| self.domains.of(node)).collect::<HashSet<_>>().len();
        let domains = if is_by_node { nodes.len() } else { distinct() };
        (domains as f64 + 2.0).ln()
    }
}

/// The controller whose pods the pod is spread among, if it has no constraint of its own.
fn spread_by_default(pod: &Pod) -> Option<&OwnerReference> {
    let is_replicated = |owner: &&OwnerReference| {
        matches!(owner.kind.as_str(), "Deployment" | "ReplicaSet" | "StatefulSet" | "ReplicationController")
    };
    pod.metadata.controller().filter(is_replicated).filter(|_| pod.spec.topology_spread_constraints.is_empty())
}

/// Each constraint's key, `maxSkew` and selector. The default ones have no selector.
fn soft_spread(pod: &Pod) -> Vec<(Str, i32, Option<LabelSelector>)> {
    if spread_by_default(pod).is_some() {
        return DEFAULT_SPREAD.map(|(key, max_skew)| (key.into(), max_skew, None)).into();
    }
    let own = &pod.spec.topology_spread_constraints;
    let soft = own.iter().filter(|rule| !rule.is_required()).take(MAX_PREFERENCES);
    soft.map(|rule| (rule.topology_key.clone(), rule.max_skew, rule.label_selector.clone())).collect()
}

fn preferences(all: &[serde_json::Value]) -> impl Iterator<Item = Preference> {
    all.iter().take(MAX_PREFERENCES).filter_map(|each| Preference::deserialize(each).ok())
}

/// `None` if no node lists the image.
fn share_with_image<'a>(cluster: &Cluster, image: &'a Str) -> Option<(&'a Str, f64)> {
    let sample = (0..cluster.nodes.len()).step_by(cluster.nodes.len().div_ceil(NODES_SAMPLED).max(1));
    let listing = sample.clone().filter(|at| cluster.nodes[*at].object.status.images.size_of(image).is_some()).count();
    (listing > 0).then(|| (image, listing as f64 / sample.len() as f64))
}

/// NodeResourcesFit.
fn by_fit(strategy: &ScoringStrategy, node: &NodeInfo, requests: &Resources) -> f64 {
    let (mut total, mut weights) = (0.0, 0.0);
    for (resource, weight) in &strategy.resources {
        let (own, allocatable) = (requests.get(resource), node.allocatable.get(resource));
        if allocatable == 0 || (own == 0 && resource.is_special()) {
            continue;
        }
        let mut requested = node.used.get(resource) as f64 + own as f64;
        if let Some(index) = Resource::CPU_AND_MEMORY.iter().position(|each| each == resource) {
            requested += DEFAULT_REQUESTS[index] * (f64::from(node.without_request[index]) + f64::from(own == 0));
        }
        total += weight * strategy.score_at((100.0 * requested / allocatable as f64).min(100.0)).floor();
        weights += weight;
    }
    (total / f64::max(weights, 1.0)).floor()
}

/// NodeResourcesBalancedAllocation.
fn by_balance(node: &NodeInfo, requests: &Resources) -> f64 {
    let [cpu, memory] = Resource::CPU_AND_MEMORY.map(|resource| {
        let requested = node.used.get(&resource) as f64 + requests.get(&resource) as f64;
        (requested / node.allocatable.get(&resource).max(1) as f64).min(1.0)
    });
    (100.0 * (1.0 - (cpu - memory).abs() / 2.0)).floor()
}

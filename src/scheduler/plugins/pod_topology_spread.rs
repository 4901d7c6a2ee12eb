//! PodTopologySpread: a domain may hold at most `maxSkew` more matching pods than the emptiest one.

mod defaults;

use std::sync::Arc;

use itertools::Itertools;

use super::taint_toleration::Tolerations;
use crate::{
    cluster::{Cluster, Domains, NodeInfo, PodInfo},
    k8s::{LabelSelector, Operator, Pod, PodSpec, SpreadConstraint, Str},
    scheduler::{
        Blocker, NodeAffinity, Plugin,
        budget::{Budget, PodRule, STEP, size_of_selector},
    },
};

pub struct Spread<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    constraints: Vec<Constraint<'a>>,
}

struct Constraint<'a> {
    /// Its place in the pod's list, or among the profile's defaults.
    index: usize,
    rule: &'a SpreadConstraint,
    selector: Option<LabelSelector>,
    matches_itself: bool,
    domains: Arc<Domains>,
    /// By domain.
    tallies: Vec<Tally>,
    /// By node: whether it takes no part. Empty if all do.
    left_out: Vec<bool>,
    /// How many domains have a node that takes part, and the fewest pods in any of them.
    present: usize,
    fewest: usize,
    /// How many domains have that few.
    emptiest: usize,
}

/// The pod's own choice of nodes, which a constraint may honour.
#[derive(Clone, Copy)]
pub struct NodeChoice<'s> {
    pub affinity: &'s NodeAffinity,
    pub tolerations: &'s Tolerations,
}

/// What decides whether a node takes part. Cordons and free resources play no part, so a domain that can take no pod
/// may still hold the minimum down.
#[derive(Clone, Copy)]
struct Standing {
    has_every_key: bool,
    is_selected: bool,
    is_tolerated: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    nodes: u32,
    pods: u32,
}

impl<'a> Spread<'a> {
    pub(in crate::scheduler) fn none(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        Self { cluster, pod, constraints: Vec::new() }
    }

    pub(in crate::scheduler) fn pre_filter(
        cluster: &'a Cluster,
        pod: &'a Pod,
        choice: NodeChoice<'_>,
        budget: &Budget,
        rejections: &mut Vec<Blocker>,
    ) -> Self {
        let mut spread = Self::none(cluster, pod);
        let rules = || required_rules(cluster, &pod.spec);
        let size = |rule: &SpreadConstraint| {
            STEP + size_of_selector(rule.label_selector.as_ref()) + rule.match_label_keys.len()
        };
        let size: usize = rules().map(|(_, rule)| size(rule)).sum();
        let tries = || cluster.nodes.len() + cluster.placed.replicas_in(&pod.metadata.namespace).count();
        if size == 0 || !budget.affords(PodRule::SpreadConstraints, size, tries) {
            return spread;
        }
        let constraint = |(index, rule), selector| Constraint::new(cluster, pod, index, rule, selector);
        if !spread.is_default() {
            spread.constraints = rules().map(|each| constraint(each, own_selector(pod, each.1))).collect();
        } else {
            match defaults::selector(cluster, pod) {
                Ok(selector) if selector.is_empty() => return spread,
                Ok(selector) => {
                    spread.constraints = rules().map(|each| constraint(each, Some(selector.clone()))).collect()
                }
                Err(uncertainty) => rejections.push(Blocker::Unknown(Plugin::PodTopologySpread, uncertainty)),
            }
        }
        let standings = spread.standings(choice);
        spread.constraints.iter_mut().for_each(|constraint| constraint.count(cluster, pod, &standings));
        spread
    }

    pub(in crate::scheduler) fn applies_to(cluster: &Cluster, spec: &PodSpec) -> bool {
        required_rules(cluster, spec).next().is_some()
    }

    /// Whether the constraints come from the scheduler's profile, and are not in the pod.
    pub fn is_default(&self) -> bool {
        self.pod.spec.topology_spread_constraints.is_empty()
    }

    pub fn rule(&self, constraint: usize) -> Option<&'a SpreadConstraint> {
        self.constraints.iter().find(|each| each.index == constraint).map(|each| each.rule)
    }

    pub fn add_pod(&mut self, placed: &PodInfo, node: &NodeInfo) {
        for constraint in &mut self.constraints {
            if constraint.includes(node.position())
                && constraint.counts(self.pod, placed)
                && let Some(domain) = constraint.domains.of(node)
            {
                constraint.add_pod(domain);
            }
        }
    }

    /// The matching pods in each domain that takes part in a constraint.
    pub fn counts(&self, constraint: usize) -> impl Iterator<Item = (&Str, usize)> {
        let constraint = self.constraints.iter().filter(move |each| each.index == constraint);
        let domains = constraint.flat_map(|each| each.domains.values.iter().zip(&each.tallies));
        domains.filter(|(_, tally)| tally.nodes > 0).map(|(domain, tally)| (domain, tally.pods as usize))
    }

    /// The nodes that take part in a constraint, each with the number of matching pods in its domain.
    pub fn participants(&self, constraint: usize) -> impl Iterator<Item = (&NodeInfo, usize)> {
        self.constraints.iter().filter(move |each| each.index == constraint).flat_map(|each| {
            let nodes = self.cluster.nodes.iter().filter(|node| each.includes(node.position()));
            nodes.filter_map(|node| Some((node, each.tallies.get(each.domains.of(node)?)?.pods as usize)))
        })
    }

    pub(in crate::scheduler) fn is_skipped(&self) -> bool {
        self.constraints.is_empty()
    }

    pub(in crate::scheduler) fn filter(&self, node: &NodeInfo, choice: NodeChoice<'_>, blockers: &mut Vec<Blocker>) {
        let overlay = node.is_overlay().then(|| self.standing(node, choice));
        for constraint in &self.constraints {
            let (index, rule) = (constraint.index, constraint.rule);
            let key = || rule.topology_key.clone();
            let Some(domain) = constraint.domains.of(node) else {
                blockers.push(Blocker::SpreadLabelMissing { constraint: index, key: key() });
                continue;
            };
            let (count, present, fewest) = match overlay {
                Some(standing) => self.recount(constraint, node, domain, standing),
                None => (constraint.tallies[domain].pods as usize, constraint.present, constraint.fewest),
            };
            let fewest = if (present as i64) < rule.min_domains.unwrap_or(1).into() { 0 } else { fewest };
            if (count + usize::from(constraint.matches_itself)) as i64 - fewest as i64 > rule.max_skew.into() {
                let (domain, max_skew) =
                    (constraint.domains.value_on(node).cloned().unwrap_or_default(), rule.max_skew);
                blockers.push(Blocker::Skew { constraint: index, key: key(), domain, count, fewest, max_skew });
            }
        }
    }

    /// By position, or empty if every node takes part. Most pods choose no nodes, and then the index of labels answers.
    fn standings(&self, choice: NodeChoice<'_>) -> Vec<Standing> {
        let (spec, nodes) = (&self.pod.spec, &self.cluster.nodes);
        let selects = !spec.node_selector.is_empty() || spec.affinity.node_affinity.required.is_some();
        if selects || self.constraints.iter().any(|each| each.rule.node_taints_policy == "Honor") {
            return nodes.iter().map(|node| self.standing(node, choice)).collect();
        }
        if !self.constraints.iter().any(|each| each.domains.has_unlabelled_nodes) {
            return Vec::new();
        }
        let has_every_key = |position| self.constraints.iter().all(|each| each.domains.at(position).is_some());
        let standing =
            |position| Standing { has_every_key: has_every_key(position), is_selected: true, is_tolerated: true };
        (0..nodes.len()).map(standing).collect()
    }

    fn standing(&self, node: &NodeInfo, choice: NodeChoice<'_>) -> Standing {
        Standing {
            has_every_key: self.constraints.iter().all(|each| each.domains.of(node).is_some()),
            is_selected: choice.affinity.matches(node),
            is_tolerated: node.taints.iter().all(|(taint, _)| choice.tolerations.cover(taint)),
        }
    }

    /// With an overlay in place of its original: the domain's pods, the number of domains, and the fewest pods.
    fn recount(
        &self,
        constraint: &Constraint<'_>,
        node: &NodeInfo,
        domain: usize,
        standing: Standing,
    ) -> (usize, usize, usize) {
        let pods_on =
            |node: &NodeInfo| node.pods.iter().filter(|other| constraint.counts(self.pod, other)).count() as u32;
        let mut own = constraint.tallies.get(domain).copied().unwrap_or_default();
        let others_present = constraint.present - usize::from(own.nodes > 0);
        if !node.is_new() && constraint.includes(node.position()) {
            own = Tally { nodes: own.nodes - 1, pods: own.pods - pods_on(self.cluster.nodes.original(node)) };
        }
        if standing.takes_part_in(constraint.rule) {
            own = Tally { nodes: own.nodes + 1, pods: own.pods + pods_on(node) };
        }
        let others =
            constraint.tallies.iter().enumerate().filter(|(other, _)| *other != domain).map(|(_, tally)| tally);
        (own.pods as usize, others_present + usize::from(own.nodes > 0), fewest_of(others.chain([&own])))
    }
}

/// The profile's defaults hold only for a pod with no constraints at all, even preferred ones.
fn required_rules<'a>(cluster: &'a Cluster, spec: &'a PodSpec) -> impl Iterator<Item = (usize, &'a SpreadConstraint)> {
    let own = &spec.topology_spread_constraints;
    let rules = if own.is_empty() { &cluster.profiles.of(spec).default_constraints } else { own };
    rules.iter().enumerate().filter(|(_, rule)| rule.is_required())
}

fn own_selector(pod: &Pod, rule: &SpreadConstraint) -> Option<LabelSelector> {
    let mut selector = rule.label_selector.clone()?;
    selector.merge_keys(&rule.match_label_keys, Operator::In, &pod.metadata.labels);
    Some(selector)
}

impl Standing {
    fn takes_part_in(self, rule: &SpreadConstraint) -> bool {
        self.has_every_key
            && (self.is_selected || rule.node_affinity_policy == "Ignore")
            && (self.is_tolerated || rule.node_taints_policy != "Honor")
    }
}

fn fewest_of<'t>(tallies: impl Iterator<Item = &'t Tally>) -> usize {
    tallies.filter(|tally| tally.nodes > 0).map(|tally| tally.pods as usize).min().unwrap_or(0)
}

impl<'a> Constraint<'a> {
    fn new(
        cluster: &Cluster,
        pod: &Pod,
        index: usize,
        rule: &'a SpreadConstraint,
        selector: Option<LabelSelector>,
    ) -> Self {
        let domains = cluster.nodes.domains(&rule.topology_key);
        Self {
            index,
            rule,
            matches_itself: selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels)),
            selector,
            tallies: domains.sizes.iter().map(|&nodes| Tally { nodes, pods: 0 }).collect(),
            domains,
            left_out: Vec::new(),
            present: 0,
            fewest: 0,
            emptiest: 0,
        }
    }

    /// An empty selector counts no placed pod, though the scheduler does let it count a nominated one.
    fn counts(&self, pod: &Pod, other: &PodInfo) -> bool {
        other.deletion_timestamp.is_none()
            && other.shared.namespace == pod.metadata.namespace
            && (self.selector.as_ref()).is_some_and(|selector| {
                (other.is_nominee || !selector.is_empty()) && selector.matches(&other.shared.labels)
            })
    }

    fn includes(&self, position: usize) -> bool {
        self.left_out.get(position) != Some(&true)
    }

    fn count(&mut self, cluster: &Cluster, pod: &Pod, standings: &[Standing]) {
        self.left_out = standings.iter().map(|standing| !standing.takes_part_in(self.rule)).collect();
        let mut tallies = std::mem::take(&mut self.tallies);
        let left_out = self.left_out.iter().positions(|is_left_out| *is_left_out);
        left_out.filter_map(|position| self.domains.at(position)).for_each(|domain| tallies[domain].nodes -= 1);
        let present = tallies.iter().filter(|tally| tally.nodes > 0).count();
        let domain_of = |position| self.domains.at(position).filter(|_| self.includes(position));
        let selector = self.selector.as_ref().filter(|selector| !selector.is_empty() && present > 0);
        let replicas = cluster.placed.replicas_in(&pod.metadata.namespace);
        let matching = replicas.filter(|(shared, _)| selector.is_some_and(|selector| selector.matches(&shared.labels)));
        let staying = matching.flat_map(|(_, pods)| pods).filter(|other| other.deletion_timestamp.is_none());
        for domain in staying.filter_map(|other| domain_of(cluster.nodes.named(&other.node)?.position())) {
            tallies[domain].pods += 1;
        }
        (self.tallies, self.present) = (tallies, present);
        self.find_emptiest();
    }

    fn add_pod(&mut self, domain: usize) {
        self.emptiest -= usize::from(self.tallies[domain].pods as usize == self.fewest);
        self.tallies[domain].pods += 1;
        if self.emptiest == 0 {
            self.find_emptiest();
        }
    }

    fn find_emptiest(&mut self) {
        self.fewest = fewest_of(self.tallies.iter());
        self.emptiest =
            self.tallies.iter().filter(|tally| tally.nodes > 0 && tally.pods as usize == self.fewest).count();
    }
}

//! PodTopologySpread: a domain may hold at most `maxSkew` more matching pods than the emptiest one.

use std::sync::Arc;

use crate::scheduler::{Blocker, NodeAffinity};
use crate::{
    cluster::{Cluster, Domains, NodeInfo, PodInfo},
    k8s::{LabelSelector, Operator, Pod, SpreadConstraint, Str},
};

pub struct Spread<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    constraints: Vec<Constraint<'a>>,
}

struct Constraint<'a> {
    /// Its place in the pod's list.
    index: usize,
    rule: &'a SpreadConstraint,
    selector: Option<LabelSelector>,
    matches_itself: bool,
    domains: Arc<Domains>,
    /// By domain.
    tallies: Vec<Tally>,
    /// By node: whether it takes part.
    takes_part: Vec<bool>,
    /// How many domains have a node that takes part, and the fewest pods in any of them.
    present: usize,
    fewest: usize,
    /// How many domains have that few.
    emptiest: usize,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    nodes: u32,
    pods: u32,
}

impl<'a> Spread<'a> {
    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, affinity: &NodeAffinity) -> Self {
        let rules = pod.spec.topology_spread_constraints.iter().enumerate().filter(|(_, rule)| rule.is_required());
        let constraints = rules.map(|(index, rule)| Constraint::new(cluster, pod, index, rule)).collect();
        let mut spread = Self { cluster, pod, constraints };
        for position in 0..spread.constraints.len() {
            let constraint = &spread.constraints[position];
            let takes_part = cluster.nodes.iter().map(|node| spread.takes_part(constraint, node, affinity)).collect();
            spread.constraints[position].count(cluster, pod, takes_part);
        }
        spread
    }

    pub fn add_pod(&mut self, placed: &PodInfo, node: &NodeInfo) {
        for constraint in &mut self.constraints {
            if constraint.takes_part[node.position()]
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
            let nodes = self.cluster.nodes.iter().filter(|node| each.takes_part[node.position()]);
            nodes.filter_map(|node| Some((node, each.tallies.get(each.domains.of(node)?)?.pods as usize)))
        })
    }

    pub fn filter(&self, node: &NodeInfo, affinity: &NodeAffinity, blockers: &mut Vec<Blocker>) {
        for constraint in &self.constraints {
            let (index, rule) = (constraint.index, constraint.rule);
            let key = || rule.topology_key.clone();
            let Some(domain) = constraint.domains.of(node) else {
                blockers.push(Blocker::SpreadLabelMissing { constraint: index, key: key() });
                continue;
            };
            let (count, present, fewest) = match node.is_overlay() {
                true => self.recount(constraint, node, domain, affinity),
                false => (constraint.tallies[domain].pods as usize, constraint.present, constraint.fewest),
            };
            let fewest = if (present as i64) < rule.min_domains.unwrap_or(1).into() { 0 } else { fewest };
            if (count + usize::from(constraint.matches_itself)) as i64 - fewest as i64 > rule.max_skew.into() {
                let (domain, max_skew) =
                    (constraint.domains.value_on(node).cloned().unwrap_or_default(), rule.max_skew);
                blockers.push(Blocker::Skew { constraint: index, key: key(), domain, count, fewest, max_skew });
            }
        }
    }

    /// Cordons and free resources play no part, so a domain that can take no pod may still hold the minimum down.
    fn takes_part(&self, constraint: &Constraint<'_>, node: &NodeInfo, affinity: &NodeAffinity) -> bool {
        let rule = constraint.rule;
        self.constraints.iter().all(|each| each.domains.of(node).is_some())
            && (affinity.is_empty() || rule.node_affinity_policy == "Ignore" || affinity.matches(node))
            && (rule.node_taints_policy != "Honor"
                || node.taints.iter().all(|(taint, _)| self.pod.spec.tolerates(taint)))
    }

    /// With an overlay in place of its original: the domain's pods, the number of domains, and the fewest pods.
    fn recount(
        &self,
        constraint: &Constraint<'_>,
        node: &NodeInfo,
        domain: usize,
        affinity: &NodeAffinity,
    ) -> (usize, usize, usize) {
        let pods_on =
            |node: &NodeInfo| node.pods.iter().filter(|other| constraint.counts(self.pod, other)).count() as u32;
        let mut own = constraint.tallies.get(domain).copied().unwrap_or_default();
        let others_present = constraint.present - usize::from(own.nodes > 0);
        if !node.is_new() && constraint.takes_part[node.position()] {
            own = Tally { nodes: own.nodes - 1, pods: own.pods - pods_on(self.cluster.nodes.original(node)) };
        }
        if self.takes_part(constraint, node, affinity) {
            own = Tally { nodes: own.nodes + 1, pods: own.pods + pods_on(node) };
        }
        let others =
            constraint.tallies.iter().enumerate().filter(|(other, _)| *other != domain).map(|(_, tally)| tally);
        (own.pods as usize, others_present + usize::from(own.nodes > 0), fewest_of(others.chain([&own])))
    }
}

fn fewest_of<'t>(tallies: impl Iterator<Item = &'t Tally>) -> usize {
    tallies.filter(|tally| tally.nodes > 0).map(|tally| tally.pods as usize).min().unwrap_or(0)
}

impl<'a> Constraint<'a> {
    fn new(cluster: &Cluster, pod: &Pod, index: usize, rule: &'a SpreadConstraint) -> Self {
        let mut selector = rule.label_selector.clone();
        if let Some(selector) = &mut selector {
            selector.merge_keys(&rule.match_label_keys, Operator::In, &pod.metadata.labels);
        }
        let domains = cluster.nodes.domains(&rule.topology_key);
        Self {
            index,
            rule,
            matches_itself: selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels)),
            selector,
            tallies: vec![Tally::default(); domains.values.len()],
            domains,
            takes_part: Vec::new(),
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

    fn count(&mut self, cluster: &Cluster, pod: &Pod, takes_part: Vec<bool>) {
        let domain_of = |node: &NodeInfo| self.domains.of(node).filter(|_| takes_part[node.position()]);
        let mut tallies = std::mem::take(&mut self.tallies);
        cluster.nodes.iter().filter_map(domain_of).for_each(|domain| tallies[domain].nodes += 1);
        let selector = self.selector.as_ref().filter(|selector| !selector.is_empty());
        let replicas = cluster.placed.replicas_in(&pod.metadata.namespace);
        let matching = replicas.filter(|(shared, _)| selector.is_some_and(|selector| selector.matches(&shared.labels)));
        let staying = matching.flat_map(|(_, pods)| pods).filter(|other| other.deletion_timestamp.is_none());
        for domain in staying.filter_map(|other| domain_of(cluster.nodes.named(&other.node)?)) {
            tallies[domain].pods += 1;
        }
        self.present = tallies.iter().filter(|tally| tally.nodes > 0).count();
        (self.tallies, self.takes_part) = (tallies, takes_part);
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

//! PodTopologySpread: a domain may hold at most `maxSkew` more matching pods than the emptiest one.

use std::sync::Arc;

use super::{Blocker, NodeAffinity};
use crate::{
    cluster::{Cluster, Domains, Placed, Site},
    objects::{LabelSelector, Operator, Pod, SpreadConstraint, Str},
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
    /// By site: whether it takes part.
    takes_part: Vec<bool>,
    /// How many domains have a node that takes part, and the fewest pods in any of them.
    present: usize,
    fewest: usize,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    nodes: u32,
    pods: u32,
}

impl<'a> Spread<'a> {
    pub(super) fn prepare(cluster: &'a Cluster, pod: &'a Pod, affinity: &NodeAffinity) -> Self {
        let rules = pod.spec.topology_spread_constraints.iter().enumerate().filter(|(_, rule)| rule.is_required());
        let constraints = rules.map(|(index, rule)| Constraint::new(cluster, pod, index, rule)).collect();
        let mut spread = Self { cluster, pod, constraints };
        for position in 0..spread.constraints.len() {
            let constraint = &spread.constraints[position];
            let takes_part = cluster.sites.iter().map(|site| spread.takes_part(constraint, site, affinity)).collect();
            spread.constraints[position].count(cluster, pod, takes_part);
        }
        spread
    }

    /// The matching pods in each domain that takes part in a constraint.
    pub fn counts(&self, constraint: usize) -> impl Iterator<Item = (&Str, usize)> {
        let constraint = self.constraints.iter().filter(move |each| each.index == constraint);
        let domains = constraint.flat_map(|each| each.domains.values.iter().zip(&each.tallies));
        domains.filter(|(_, tally)| tally.nodes > 0).map(|(domain, tally)| (domain, tally.pods as usize))
    }

    /// The nodes that take part in a constraint, each with the number of matching pods in its domain.
    pub fn participants(&self, constraint: usize) -> impl Iterator<Item = (&Site, usize)> {
        self.constraints.iter().filter(move |each| each.index == constraint).flat_map(|each| {
            let sites = self.cluster.sites.iter().filter(|site| each.takes_part[site.position()]);
            sites.filter_map(|site| Some((site, each.tallies.get(each.domains.of(site)?)?.pods as usize)))
        })
    }

    pub(super) fn check(&self, site: &Site, affinity: &NodeAffinity, blockers: &mut Vec<Blocker>) {
        for constraint in &self.constraints {
            let (index, rule) = (constraint.index, constraint.rule);
            let key = || rule.topology_key.clone();
            let Some(domain) = constraint.domains.of(site) else {
                blockers.push(Blocker::SpreadLabelMissing { constraint: index, key: key() });
                continue;
            };
            let (count, present, fewest) = match site.is_overlay() {
                true => self.recount(constraint, site, domain, affinity),
                false => (constraint.tallies[domain].pods as usize, constraint.present, constraint.fewest),
            };
            let fewest = if (present as i64) < rule.min_domains.unwrap_or(1).into() { 0 } else { fewest };
            if (count + usize::from(constraint.matches_itself)) as i64 - fewest as i64 > rule.max_skew.into() {
                let (domain, max_skew) =
                    (constraint.domains.value_on(site).cloned().unwrap_or_default(), rule.max_skew);
                blockers.push(Blocker::Skew { constraint: index, key: key(), domain, count, fewest, max_skew });
            }
        }
    }

    /// Cordons and free resources play no part, so a domain that can take no pod may still hold the minimum down.
    fn takes_part(&self, constraint: &Constraint<'_>, site: &Site, affinity: &NodeAffinity) -> bool {
        let rule = constraint.rule;
        self.constraints.iter().all(|each| each.domains.of(site).is_some())
            && (affinity.is_empty() || rule.node_affinity_policy == "Ignore" || affinity.matches(site))
            && (rule.node_taints_policy != "Honor"
                || site.taints.iter().all(|(taint, _)| self.pod.spec.tolerates(taint)))
    }

    /// With an overlay in place of its original: the domain's pods, the number of domains, and the fewest pods.
    fn recount(
        &self,
        constraint: &Constraint<'_>,
        site: &Site,
        domain: usize,
        affinity: &NodeAffinity,
    ) -> (usize, usize, usize) {
        let pods_on = |site: &Site| site.pods.iter().filter(|other| constraint.counts(self.pod, other)).count() as u32;
        let mut own = constraint.tallies.get(domain).copied().unwrap_or_default();
        let others_present = constraint.present - usize::from(own.nodes > 0);
        if !site.is_new() && constraint.takes_part[site.position()] {
            own = Tally { nodes: own.nodes - 1, pods: own.pods - pods_on(self.cluster.sites.original(site)) };
        }
        if self.takes_part(constraint, site, affinity) {
            own = Tally { nodes: own.nodes + 1, pods: own.pods + pods_on(site) };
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
        let domains = cluster.sites.domains(&rule.topology_key);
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
        }
    }

    /// An empty selector counts no placed pod, though the scheduler does let it count a nominated one.
    fn counts(&self, pod: &Pod, other: &Placed) -> bool {
        other.leaves.is_none()
            && other.profile.namespace == pod.metadata.namespace
            && (self.selector.as_ref()).is_some_and(|selector| {
                (other.is_nominee || !selector.is_empty()) && selector.matches(&other.profile.labels)
            })
    }

    fn count(&mut self, cluster: &Cluster, pod: &Pod, takes_part: Vec<bool>) {
        let domain_of = |site: &Site| self.domains.of(site).filter(|_| takes_part[site.position()]);
        let mut tallies = std::mem::take(&mut self.tallies);
        cluster.sites.iter().filter_map(domain_of).for_each(|domain| tallies[domain].nodes += 1);
        let selector = self.selector.as_ref().filter(|selector| !selector.is_empty());
        let cohorts = cluster.placed.cohorts_in(&pod.metadata.namespace);
        let matching =
            cohorts.filter(|(profile, _)| selector.is_some_and(|selector| selector.matches(&profile.labels)));
        let staying = matching.flat_map(|(_, pods)| pods).filter(|other| other.leaves.is_none());
        for domain in staying.filter_map(|other| domain_of(cluster.sites.named(&other.node)?)) {
            tallies[domain].pods += 1;
        }
        self.present = tallies.iter().filter(|tally| tally.nodes > 0).count();
        self.fewest = fewest_of(tallies.iter());
        (self.tallies, self.takes_part) = (tallies, takes_part);
    }
}

//! InterPodAffinity: the pod's required affinity and anti-affinity, and the anti-affinity of placed pods.

use std::{cell::LazyCell, collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    cluster::{Cluster, Domains, NodeInfo, PodInfo, SharedPodInfo},
    k8s::{Kind, Labels, Meta, Pod, PodAffinityTerm, Str},
    scheduler::{
        Blocker, Plugin, Uncertainty,
        budget::{Budget, PodRule, STEP, size_of_selector},
    },
};

pub struct InterPodAffinity<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// Only pods that meet all affinity terms at once count for any of them.
    attracted: Vec<(TermScope<'a>, Occupancy)>,
    meets_own_terms: bool,
    averse: Vec<(TermScope<'a>, Occupancy)>,
    /// By topology key: the placed pods whose anti-affinity selects this pod.
    repelled_by: BTreeMap<Str, Occupancy>,
}

/// A term, with the namespace of the pod that owns it.
#[derive(Clone, Copy)]
pub struct TermScope<'a> {
    cluster: &'a Cluster,
    term: &'a PodAffinityTerm,
    home: &'a Str,
    covers_all: bool,
}

/// The selected pods in each domain of one topology key, in name order.
struct Occupancy {
    domains: Arc<Domains>,
    pods: HashMap<usize, Vec<Arc<PodInfo>>>,
}

impl<'a> TermScope<'a> {
    pub fn of_incoming(cluster: &'a Cluster, pod: &'a Pod, term: &'a PodAffinityTerm) -> Self {
        let covers_all = cluster.version.tries_namespace_selector_on_no_labels()
            && term.namespace_selector.as_ref().is_some_and(|selector| selector.matches(&Labels::new()));
        Self { cluster, term, home: &pod.metadata.namespace, covers_all }
    }

    fn of_placed(cluster: &'a Cluster, shared: &'a SharedPodInfo) -> impl Iterator<Item = Self> {
        let terms = shared.spec.affinity.pod_anti_affinity.required.iter();
        terms.map(move |term| Self { cluster, term, home: &shared.namespace, covers_all: false })
    }

    pub fn covers(&self, namespace: &Str) -> bool {
        let term = self.term;
        let Some(selector) = &term.namespace_selector else {
            return if term.namespaces.is_empty() {
                namespace == self.home
            } else {
                term.namespaces.contains(namespace)
            };
        };
        let labelled = || match self.cluster.namespaces.named(namespace) {
            Some(known) => selector.matches(&known.metadata.labels),
            None => {
                selector.matches(&[(Str::new("kubernetes.io/metadata.name"), namespace.clone())].into_iter().collect())
            }
        };
        self.covers_all || selector.is_empty() || term.namespaces.contains(namespace) || labelled()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.term.label_selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    fn selects(&self, namespace: &Str, labels: &Labels) -> bool {
        self.matches(labels) && self.covers(namespace)
    }

    /// Even if the labels of the pod's namespace were not read.
    fn may_select(&self, pod: &Meta) -> bool {
        match self.term.namespace_selector {
            None => self.covers(&pod.namespace) && self.matches(&pod.labels),
            Some(_) => self.matches(&pod.labels) && (self.covers(&pod.namespace) || self.needs_namespace_labels()),
        }
    }

    fn selects_placed(&self, other: &PodInfo) -> bool {
        self.selects(&other.shared.namespace, &other.shared.labels)
    }

    fn selected(self) -> impl Iterator<Item = &'a Arc<PodInfo>> {
        let placed = &self.cluster.placed;
        let replicas =
            placed.namespaces().filter(move |each| self.covers(each)).flat_map(|each| placed.replicas_in(each));
        replicas.filter(move |(shared, _)| self.matches(&shared.labels)).flat_map(|(_, pods)| pods)
    }

    fn needs_namespace_labels(&self) -> bool {
        let mut keys = self.term.namespace_selector.iter().flat_map(|selector| selector.requirements());
        keys.any(|wanted| wanted.key != "kubernetes.io/metadata.name")
    }
}

impl Occupancy {
    fn new<'a>(cluster: &'a Cluster, key: &Str, selected: impl IntoIterator<Item = &'a Arc<PodInfo>>) -> Self {
        let domains = cluster.nodes.domains(key);
        let mut pods: HashMap<_, Vec<_>> = HashMap::default();
        for pod in selected {
            if let Some(domain) = cluster.nodes.named(&pod.node).and_then(|node| domains.of(node)) {
                pods.entry(domain).or_default().push(Arc::clone(pod));
            }
        }
        pods.values_mut()
            .for_each(|pods| pods.sort_by(|a, b| (&a.name, &a.shared.namespace).cmp(&(&b.name, &b.shared.namespace))));
        Self { domains, pods }
    }

    /// A selected pod in the node's domain. The pods of an overlay are judged afresh, by `selects`.
    fn near<'s>(&'s self, node: &'s NodeInfo, selects: impl Fn(&PodInfo) -> bool) -> Option<&'s Arc<PodInfo>> {
        let mut stored = self.pods.get(&self.domains.of(node)?).into_iter().flatten();
        if !node.is_overlay() {
            return stored.next();
        }
        stored.find(|pod| pod.node != node.name).or_else(|| node.pods.iter().find(|pod| selects(pod)))
    }

    fn add(&mut self, pod: &Arc<PodInfo>, node: &NodeInfo) {
        if let Some(domain) = self.domains.of(node) {
            self.pods.entry(domain).or_default().push(Arc::clone(pod));
        }
    }

    fn any_beyond(&self, node: &NodeInfo) -> bool {
        self.pods.values().flatten().any(|pod| !node.is_overlay() || pod.node != node.name)
    }
}

pub fn applies_to(cluster: &Cluster, pod: &Pod) -> bool {
    let (meta, affinity) = (&pod.metadata, &pod.spec.affinity);
    let mut placed_terms =
        cluster.placed.repelling(&meta.namespace).flat_map(|(shared, _)| TermScope::of_placed(cluster, shared));
    !(affinity.pod_affinity.required.is_empty() && affinity.pod_anti_affinity.required.is_empty())
        || placed_terms.any(|scope| scope.may_select(meta))
}

fn is_afforded(cluster: &Cluster, pod: &Pod, budget: &Budget) -> bool {
    let size = |term: &PodAffinityTerm| {
        let selectors =
            size_of_selector(term.label_selector.as_ref()) + size_of_selector(term.namespace_selector.as_ref());
        STEP + selectors + term.namespaces.len() / STEP
    };
    let affinity = &pod.spec.affinity;
    let size: usize = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required).map(size).sum();
    size == 0 || budget.affords(PodRule::PodAffinity, size, || cluster.nodes.len() + cluster.placed.groups())
}

impl<'a> InterPodAffinity<'a> {
    pub fn none(cluster: &'a Cluster, pod: &'a Pod) -> Self {
        let (attracted, averse, repelled_by) = Default::default();
        Self { cluster, pod, attracted, meets_own_terms: true, averse, repelled_by }
    }

    pub fn pre_filter(cluster: &'a Cluster, pod: &'a Pod, budget: &Budget, rejections: &mut Vec<Blocker>) -> Self {
        let (meta, affinity, is_afforded) = (&pod.metadata, &pod.spec.affinity, is_afforded(cluster, pod, budget));
        let scopes = |terms: &'a [PodAffinityTerm]| -> Vec<_> {
            terms.iter().take_while(|_| is_afforded).map(|term| TermScope::of_incoming(cluster, pod, term)).collect()
        };
        let (attracted, averse) =
            (scopes(&affinity.pod_affinity.required), scopes(&affinity.pod_anti_affinity.required));
        let mut needs_labels = attracted.iter().chain(&averse).any(TermScope::needs_namespace_labels);

        let mut repelling: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (shared, pods) in cluster.placed.repelling(&meta.namespace) {
            let mut matching = TermScope::of_placed(cluster, shared).filter(|scope| scope.may_select(meta)).peekable();
            if matching.peek().is_none() {
                continue;
            }
            let nodes = || pods.iter().filter_map(|placed| cluster.nodes.named(&placed.node));
            let known_keys = LazyCell::new(|| nodes().flat_map(|node| node.labels().keys()).collect::<HashSet<_>>());
            let matching = matching.filter(|scope| known_keys.contains(&scope.term.topology_key));
            let matching = matching.inspect(|scope| needs_labels |= scope.needs_namespace_labels());
            let selecting = matching.filter(|scope| scope.covers(&meta.namespace));
            let keys: Vec<_> = selecting.map(|scope| &scope.term.topology_key).sorted().dedup().collect();
            // Going by each node's labels, a pod with many terms costs others no more than one with a few.
            for placed in pods.iter().take_while(|_| !keys.is_empty()) {
                let labels = cluster.nodes.named(&placed.node).into_iter().flat_map(|node| node.labels().keys());
                for key in labels.filter(|key| keys.binary_search(key).is_ok()) {
                    repelling.entry(key).or_default().push(placed);
                }
            }
        }
        if let Some(access) = cluster.coverage.lack(Kind::Namespace, "").filter(|_| needs_labels) {
            let uncertainty = Uncertainty::Unread { kind: Kind::Namespace, access: access.clone() };
            rejections.push(Blocker::Unknown(Plugin::InterPodAffinity, uncertainty));
        }

        let meets_all = |other: &&Arc<PodInfo>| attracted.iter().all(|scope| scope.selects_placed(other));
        let companions: Vec<_> =
            attracted.iter().take(1).flat_map(|scope| scope.selected()).filter(meets_all).collect();
        let occupancy =
            |scope: &TermScope<'a>, pods: Vec<_>| (*scope, Occupancy::new(cluster, &scope.term.topology_key, pods));
        let repelled_by =
            repelling.into_iter().map(|(key, pods)| (Str::clone(key), Occupancy::new(cluster, key, pods)));
        Self {
            cluster,
            pod,
            meets_own_terms: attracted.iter().all(|scope| scope.selects(&meta.namespace, &meta.labels)),
            attracted: attracted.iter().map(|scope| occupancy(scope, companions.clone())).collect(),
            averse: averse.iter().map(|scope| occupancy(scope, scope.selected().collect())).collect(),
            repelled_by: repelled_by.collect(),
        }
    }

    pub fn add_pod(&mut self, placed: &Arc<PodInfo>, node: &NodeInfo) {
        if self.attracted.iter().all(|(scope, _)| scope.selects_placed(placed)) {
            self.attracted.iter_mut().for_each(|(_, occupancy)| occupancy.add(placed, node));
        }
        for (_, occupancy) in self.averse.iter_mut().filter(|(scope, _)| scope.selects_placed(placed)) {
            occupancy.add(placed, node);
        }
        let (cluster, meta) = (self.cluster, &self.pod.metadata);
        let selecting =
            TermScope::of_placed(cluster, &placed.shared).filter(|scope| scope.selects(&meta.namespace, &meta.labels));
        for key in
            selecting.map(|scope| &scope.term.topology_key).filter(|key| node.labels().contains_key(*key)).unique()
        {
            self.repelled_by.entry(key.clone()).or_insert_with(|| Occupancy::new(cluster, key, [])).add(placed, node);
        }
    }

    fn has_terms(&self) -> bool {
        !(self.attracted.is_empty() && self.averse.is_empty() && self.repelled_by.is_empty())
    }

    #[inline]
    pub fn filter(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        // An overlay may hold a pod that repels this one, and that the terms do not know of.
        if self.has_terms() || node.is_overlay() {
            self.check_terms(node, blockers);
        }
    }

    fn check_terms(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        self.check_affinity(node, blockers);
        for (term, (scope, occupancy)) in self.averse.iter().enumerate() {
            if let Some(holder) = occupancy.near(node, |other| scope.selects_placed(other)) {
                blockers.push(Blocker::AntiAffinity {
                    term,
                    key: scope.term.topology_key.clone(),
                    holder: holder.clone(),
                });
            }
        }
        let stored = self.repelled_by.iter().find_map(|(key, occupancy)| Some((key, occupancy.near(node, |_| false)?)));
        let repelled = stored.or_else(|| self.repelled_within(node));
        blockers.extend(repelled.map(|(key, holder)| Blocker::Repelled { key: key.clone(), holder: holder.clone() }));
    }

    fn check_affinity(&self, node: &NodeInfo, blockers: &mut Vec<Blocker>) {
        let meets_all = |other: &PodInfo| self.attracted.iter().all(|(scope, _)| scope.selects_placed(other));
        // The first pod of a group that attracts itself may go anywhere, or the group could never start.
        let is_first = || {
            let is_found =
                |occupancy: &Occupancy| occupancy.any_beyond(node) || occupancy.near(node, meets_all).is_some();
            self.meets_own_terms && !self.attracted.iter().any(|(_, occupancy)| is_found(occupancy))
        };
        let unmet = self.attracted.iter().enumerate().find(|(_, (_, occupancy))| {
            occupancy.domains.of(node).is_none() || (occupancy.near(node, meets_all).is_none() && !is_first())
        });
        blockers.extend(unmet.map(|(term, (_, Occupancy { domains, .. }))| Blocker::Affinity {
            term,
            key: domains.key.clone(),
            domain: domains.value_on(node).cloned(),
        }));
    }

    /// A pod of an overlay that repels this one.
    fn repelled_within<'s>(&'s self, node: &'s NodeInfo) -> Option<(&'s Str, &'s Arc<PodInfo>)> {
        if !node.is_overlay() {
            return None;
        }
        // With nothing else to check the scheduler skips the plugin, and so overlooks a nominee's anti-affinity.
        let (is_skipped, meta) = (!self.has_terms(), &self.pod.metadata);
        node.pods.iter().filter(|other| !(is_skipped && other.is_nominee)).find_map(|other| {
            let scope = TermScope::of_placed(self.cluster, &other.shared).find(|scope| {
                node.labels().contains_key(&scope.term.topology_key) && scope.selects(&meta.namespace, &meta.labels)
            })?;
            Some((&scope.term.topology_key, other))
        })
    }
}

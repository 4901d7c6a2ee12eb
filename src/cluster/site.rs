//! A node with the pods on it and their running totals.
//!
//! A what-if overlay is a changed copy of one site. Filters judge it in place of the original, against the rest of
//! the unchanged cluster, so trying a remedy costs one node's work at any cluster size.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::quality::FixedState;

use super::{CPU, MEMORY, Placed, Resource, Resources, pools::pool_of};
use crate::objects::{CORDON_TAINT, HOSTNAME_LABEL, Labels, Node, Str, Taint, TaintPurpose};

/// No real node can have this name, so no selector or volume can ask for it.
const NEW_NODE_NAME: &str = "(new)";

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub name: Str,
    pub pool: Str,
    pub make: Make,
    pub origin: Origin,
    pub is_cordoned: bool,
    /// The taints that block scheduling.
    pub taints: Vec<(Taint, TaintPurpose)>,
    pub allocatable: Resources,
    pub used: Resources,
    /// The part of `used` that DaemonSet and static pods take.
    pub fixtures: Resources,
    /// Sorted by namespace and name.
    pub pods: Vec<Arc<Placed>>,
    pub lowest_priority: i32,
    pub host_ports: usize,
    pub volumes: usize,
    pub terminating: usize,
    pub node: Arc<Node>,
}

/// Hashes by which nodes are grouped, so that no pass over all of them reads a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Make {
    pub pool: u64,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// In the model, at this position.
    Stored(usize),
    /// An overlay of the site at this position.
    Changed(usize),
    /// A node that does not exist yet, made like the one at this position.
    New(usize),
}

impl Site {
    pub(super) fn new(node: Arc<Node>, origin: Origin, pods: Vec<Arc<Placed>>) -> Self {
        let blocking = node.spec.taints.iter().filter(|taint| taint.blocks());
        let (pool, allocatable) = (pool_of(&node), Resources::from_list(&node.status.allocatable));
        // Machines of one type differ by a few pages of memory.
        let size = (allocatable.get(&Resource::named(CPU)), allocatable.get(&Resource::named(MEMORY)) >> 30);
        let mut site = Self {
            name: node.metadata.name.clone(),
            make: Make { pool: FixedState::default().hash_one(&pool), size: FixedState::default().hash_one(size) },
            pool,
            origin,
            is_cordoned: node.spec.unschedulable,
            taints: blocking.map(|taint| (taint.clone(), taint.purpose())).collect(),
            allocatable,
            used: Resources::default(),
            fixtures: Resources::default(),
            pods,
            lowest_priority: i32::MAX,
            host_ports: 0,
            volumes: 0,
            terminating: 0,
            node,
        };
        site.pods.sort_by(|a, b| order(a).cmp(&order(b)));
        site.recount();
        site
    }

    pub fn labels(&self) -> &Labels {
        &self.node.metadata.labels
    }

    /// The position of the stored site that this one is, or was made from.
    pub fn position(&self) -> usize {
        let (Origin::Stored(position) | Origin::Changed(position) | Origin::New(position)) = self.origin;
        position
    }

    pub fn is_overlay(&self) -> bool {
        !matches!(self.origin, Origin::Stored(_))
    }

    pub fn is_new(&self) -> bool {
        matches!(self.origin, Origin::New(_))
    }

    pub fn free(&self, resource: &Resource) -> i64 {
        self.allocatable.get(resource) - self.used.get(resource)
    }

    /// What is free with only DaemonSet and static pods on the node.
    pub fn room(&self, resource: &Resource) -> i64 {
        self.allocatable.get(resource) - self.fixtures.get(resource)
    }

    pub fn without(&self, leaves: impl Fn(&Placed) -> bool) -> Self {
        let mut site = self.overlay();
        site.pods.retain(|pod| !leaves(pod));
        site.recount();
        site
    }

    pub fn with(&self, arriving: impl IntoIterator<Item = Arc<Placed>>) -> Self {
        let mut site = self.overlay();
        arriving.into_iter().for_each(|pod| site.insert(pod));
        site
    }

    pub fn resized(&self, sizes: &[(Resource, i64)]) -> Self {
        let mut site = self.overlay();
        sizes.iter().for_each(|(resource, amount)| site.allocatable.set(resource, *amount));
        site
    }

    pub fn uncordoned(&self) -> Self {
        let mut site = self.overlay();
        site.is_cordoned = false;
        site.taints.retain(|(taint, _)| taint.key != CORDON_TAINT);
        site
    }

    /// One more node of this kind: healthy, with only its deliberate taints and its fixtures.
    pub fn twin(&self) -> Self {
        let mut node = Node::clone(&self.node);
        node.metadata.name = Str::new_static(NEW_NODE_NAME);
        node.metadata.labels.insert(Str::new_static(HOSTNAME_LABEL), Str::new_static(NEW_NODE_NAME));
        node.spec.unschedulable = false;
        node.spec.taints.retain(|taint| taint.purpose() == TaintPurpose::Deliberate);
        let fixtures = self.pods.iter().filter(|pod| pod.profile.is_fixture).cloned().collect();
        Self::new(Arc::new(node), Origin::New(self.position()), fixtures)
    }

    fn overlay(&self) -> Self {
        let origin = if self.is_new() { self.origin } else { Origin::Changed(self.position()) };
        Self { origin, ..self.clone() }
    }

    pub(super) fn insert(&mut self, pod: Arc<Placed>) {
        self.count(&pod);
        let position = self.pods.partition_point(|other| order(other) < order(&pod));
        self.pods.insert(position, pod);
    }

    pub(super) fn remove(&mut self, pod: &Arc<Placed>) {
        self.pods.retain(|other| !Arc::ptr_eq(other, pod));
        // Totals saturate, so subtracting could drift from a fresh sum.
        self.recount();
    }

    fn recount(&mut self) {
        (self.used, self.fixtures) = Default::default();
        (self.lowest_priority, self.host_ports, self.volumes, self.terminating) = (i32::MAX, 0, 0, 0);
        let pods = std::mem::take(&mut self.pods);
        pods.iter().for_each(|pod| self.count(pod));
        self.pods = pods;
    }

    fn count(&mut self, pod: &Placed) {
        let profile = &pod.profile;
        self.used.add(&profile.requests);
        if profile.is_fixture {
            self.fixtures.add(&profile.requests);
        }
        self.lowest_priority = self.lowest_priority.min(profile.spec.rank());
        self.host_ports += profile.host_ports.len();
        self.volumes += profile.spec.volumes.len();
        self.terminating += usize::from(pod.leaves.is_some());
    }
}

fn order(pod: &Placed) -> (&Str, &Str) {
    (&pod.profile.namespace, &pod.name)
}

//! Whether the pods that one course placed have room in every other: whichever pod comes next, whichever node that fits
//! it gets, and in whatever order new nodes join.
//!
//! It takes those pods off their nodes again, and asks of each kind whether the others could shut it out.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::covering::{Contest, Host, Rival};
use crate::{
    cluster::{Cluster, EquivalenceClass, HostPort, NodeInfo, Resource, Resources, requests_of},
    k8s::{HOSTNAME_LABEL, Key, Kind, OwnerReference, Pod, Str},
    scheduler::{Blocker, Filters, NodeLocal, Steps, TermScope},
    simulation::{Departure, Fork, SIMULATED_NODE, claims_of, pinned_node},
};

pub struct Room<'a> {
    fork: &'a Fork,
    shapes: Vec<Shape<'a>>,
    /// The pods that are taken off their nodes.
    moved: HashSet<Key>,
    /// The nodes that those were on and the new ones, without those pods. Like new nodes are one entry, with a count.
    contested: Vec<(NodeInfo, usize)>,
    contested_names: HashSet<&'a Str>,
    resources: Vec<Resource>,
    /// By a node's position: whether each shape may go there.
    takers: RefCell<HashMap<usize, Rc<[bool]>>>,
    steps: &'a Steps,
}

/// Pods that the filters cannot tell apart.
struct Shape<'a> {
    pod: &'a Arc<Pod>,
    requests: Resources,
    local: NodeLocal,
    /// Of a DaemonSet's pod.
    only_node: Option<&'a Str>,
    /// Whether the filters that look at one node alone are all that apply.
    is_plain: bool,
    filters: OnceCell<Filters<'a>>,
    is_wanted: bool,
    /// Where the course placed them, and how many it left.
    nodes: Vec<&'a Str>,
    waiting: usize,
}

/// Like pods that were placed, and might be left out.
#[derive(Clone, Debug)]
pub struct Unsure {
    pub pod: Arc<Pod>,
    pub pods: usize,
    /// The labels of the topology domain that their rules confine them to.
    domain: Domain,
}

type Domain = Vec<(Str, Option<Str>)>;

impl<'a> Room<'a> {
    pub fn of(fork: &'a Fork, is_wanted: &dyn Fn(&Fork, &Pod) -> bool, steps: &'a Steps) -> Self {
        let cluster = &fork.cluster;
        let staying = fork.history.bound.iter().rev().filter(|it| fork.is_still_there(&it.placed));
        let bound = staying.unique_by(|it| it.placed.key()).collect_vec();
        let waiting = cluster.waiting.values().filter(|pod| !bound.is_empty() && fork.is_tried(pod)).collect_vec();
        let displaced: HashSet<_> = fork.history.displaced.iter().map(|gone| &*gone.workload).collect();

        let repels = |pod: &Pod| !pod.spec.affinity.pod_anti_affinity.required.is_empty();
        let has_repelling_pods = bound.iter().map(|it| &it.like).chain(waiting.iter().copied()).any(|pod| repels(pod));

        let mut shapes = BTreeMap::new();
        for (pod, node) in
            bound.iter().map(|it| (&it.like, Some(&it.placed.node))).chain(waiting.into_iter().map(|pod| (pod, None)))
        {
            steps.spend(8);
            let own_node = pod.is_daemon().then_some(&pod.metadata.name);
            // Like pods with an owner each, such as a CI's runners, are one workload.
            let is_of_template = |owner: &&OwnerReference| Kind::of(&owner.api_version, &owner.kind).is_some();
            let owner = pod.metadata.controller().filter(is_of_template).map(|owner| &owner.name);
            let labels = (has_repelling_pods && owner.is_none()).then(|| pod.metadata.labels.iter().collect_vec());
            let is_wanted = node.is_some() && is_wanted(fork, pod);
            let shape = shapes
                .entry((EquivalenceClass::of(pod), owner, labels, claims_of(pod), own_node))
                .or_insert_with(|| Shape::of(cluster, pod, steps));
            shape.nodes.extend(node);
            shape.waiting += usize::from(node.is_none());
            // A replacement must find room too, or its workload is harmed.
            shape.is_wanted |= is_wanted
                || (shape.nodes.len() == 1
                    && !pod.spec.is_placeholder()
                    && !displaced.is_empty()
                    && displaced.contains(&cluster.workload_id(pod)));
        }
        let shapes = shapes.into_values().collect_vec();
        let resources = shapes.iter().flat_map(|shape| shape.requests.iter().map(|(resource, _)| resource));
        let mut room = Self {
            fork,
            resources: resources.collect::<BTreeSet<_>>().into_iter().collect(),
            shapes,
            moved: bound.iter().map(|it| it.placed.key()).collect(),
            contested: Vec::new(),
            contested_names: bound.iter().map(|it| &it.placed.node).collect(),
            takers: RefCell::default(),
            steps,
        };
        room.gather_contested_nodes();
        room
    }

    /// Whether room is all that another course could change. Rules that look beyond one node, preemption, and pods that
    /// come only as others go must be played out.
    pub fn is_all_that_matters(&self) -> bool {
        let history = &self.fork.history;
        let has = |departure| history.displaced.iter().any(|gone| gone.departure == departure);
        if history.has_earlier_bindings || !history.scale_ups.is_empty() || has(Departure::Preempted) {
            return false;
        }
        let contenders =
            self.shapes.iter().enumerate().filter(|(at, shape)| !shape.nodes.is_empty() || self.contends(*at));
        let contenders = contenders.map(|(_, shape)| shape).collect_vec();
        let are_plain = contenders.iter().all(|shape| shape.is_plain);
        if has(Departure::Replaced) || has(Departure::ScaledDown) {
            return are_plain && contenders.iter().all(|shape| self.has_a_node_for_each_pod(shape));
        }
        are_plain || (contenders.len() == 1 && history.bound.len() == 1)
    }

    pub fn is_enough(&self) -> bool {
        self.wanted().all(|(shape, domain, pods)| !self.steps.are_spent() && self.sure(shape, &domain, pods) == pods)
    }

    pub fn unsure(&self) -> Vec<Unsure> {
        let mut unsure = Vec::new();
        for (shape, domain, placed) in self.wanted().take_while(|_| !self.steps.are_spent()) {
            let pods = placed - self.sure(shape, &domain, placed);
            unsure.extend((pods > 0).then(|| Unsure { pod: Arc::clone(self.shapes[shape].pod), pods, domain }));
        }
        unsure
    }

    /// Each wanted shape, with how many of its pods were placed. One that spreads over zones needs room in each.
    fn wanted(&self) -> impl Iterator<Item = (usize, Domain, usize)> {
        let wanted = self.shapes.iter().enumerate().filter(|(_, shape)| shape.is_wanted);
        wanted.flat_map(|(index, shape)| {
            let (keys, mut by_domain) = (topology_keys(shape.pod), BTreeMap::<Domain, usize>::new());
            for node in shape.nodes.iter().filter_map(|name| self.fork.cluster.nodes.named(name)) {
                let domain = keys.iter().map(|key| (Str::clone(key), node.labels().get(*key).cloned()));
                *by_domain.entry(domain.collect()).or_default() += 1;
            }
            by_domain.into_iter().map(move |(domain, pods)| (index, domain, pods))
        })
    }

    /// How many of `placed` pods of a shape get a node in every course.
    fn sure(&self, shape: usize, domain: &Domain, placed: usize) -> usize {
        let mut contest = self.contest(shape, domain).with_few_shapes();
        let mut is_shut_out_beside = |siblings: usize| {
            contest.rivals[0].pods = siblings;
            contest.may_be_lost(self.steps)
        };
        if !is_shut_out_beside(placed - 1) {
            return placed;
        }
        let (mut least, mut most) = (0, placed - 1);
        while least < most {
            let middle = least.midpoint(most);
            if is_shut_out_beside(middle) { most = middle } else { least = middle + 1 }
        }
        least
    }

    /// The first of its rivals are the pod's own siblings.
    fn contest(&self, index: usize, domain: &Domain) -> Contest {
        let (cluster, shape) = (&self.fork.cluster, &self.shapes[index]);
        let is_open = |node: &NodeInfo| is_in(domain, node) && self.admits(shape, node);
        let contested = self.contested.iter().map(|(node, count)| (node, *count));
        let mut nodes = contested.filter(|(node, _)| is_open(node)).collect_vec();
        // Each rival fills at most one node, so more nodes than that settle it.
        let pods: usize = self.shapes.iter().map(Shape::pods).sum();
        let lacking = pods.saturating_sub(nodes.iter().map(|(_, count)| count).sum());
        if lacking > 0 {
            self.steps.spend(cluster.nodes.len() / 16);
            let others =
                cluster.nodes.iter().filter(|node| is_open(node) && !self.contested_names.contains(&node.name));
            nodes.extend(others.take(lacking).map(|node| (node, 1)));
        }

        let takers = nodes.iter().map(|(node, _)| self.takers_of(node)).collect_vec();
        // A pod preempts a rival of lower priority, which is then no worse off than before.
        let preempts = shape.pod.spec.preemption_policy != "Never" && cluster.profiles.of(&shape.pod.spec).preempts;
        let gives_way =
            |other: &Shape<'_>| preempts && !other.is_wanted && other.pod.spec.priority() < shape.pod.spec.priority();
        let is_rival = |other: &usize| !gives_way(&self.shapes[*other]) && takers.iter().any(|takes| takes[*other]);
        let others = (0..self.shapes.len()).filter(|other| *other != index).filter(is_rival);
        let rivals = [index].into_iter().chain(others).collect_vec();
        self.steps.spend(nodes.len() * self.shapes.len() / 32 + rivals.len());

        let amounts = |amount: &dyn Fn(&Resource) -> i64| self.resources.iter().map(amount).collect_vec();
        let rival = |other: &Shape<'_>| {
            let excludes = exclude_each_other(cluster, shape.pod, other.pod);
            let rival = Rival::new(amounts(&|resource| other.requests.get(resource)), other.pods(), excludes);
            Rival { is_one_per_node: exclude_each_other(cluster, other.pod, other.pod), ..rival }
        };
        let hosts = nodes.iter().zip(&takers).map(|((node, count), takes)| Host {
            free: amounts(&|resource| node.free(resource)),
            nodes: *count,
            takes: rivals.iter().map(|rival| takes[*rival]).collect(),
        });
        Contest {
            requests: amounts(&|resource| shape.requests.get(resource)),
            hosts: hosts.collect(),
            rivals: rivals.iter().map(|other| rival(&self.shapes[*other])).collect(),
        }
    }

    fn gather_contested_nodes(&mut self) {
        let nodes = &self.fork.cluster.nodes;
        let new = (0..nodes.len()).rev().map(|at| &nodes[at].name).take_while(|name| name.starts_with(SIMULATED_NODE));
        self.contested_names.extend(new);
        let mut kinds = HashMap::<_, usize>::default();
        for node in self.contested_names.iter().sorted().filter_map(|name| nodes.named(name)) {
            self.steps.spend(4 + node.pods.len() / 2);
            let emptied = node.without(|pod| self.moved.contains(&pod.key()));
            if node.name.starts_with(SIMULATED_NODE) {
                let labels = node.labels().iter().filter(|(_, value)| **value != node.name).collect_vec();
                let kind = (node.machine_type, labels, emptied.allocatable.clone(), emptied.used.clone());
                let known = *kinds.entry(kind).or_insert(self.contested.len());
                if let Some((_, count)) = self.contested.get_mut(known) {
                    *count += 1;
                    continue;
                }
            }
            self.contested.push((emptied, 1));
        }
    }

    /// Whether a shape that was left waiting could take the place of one that was not.
    fn contends(&self, shape: usize) -> bool {
        self.contested.iter().any(|(node, _)| self.admits(&self.shapes[shape], node))
    }

    /// Among the nodes that the course left as they were. No rollout can then run out of room.
    fn has_a_node_for_each_pod(&self, shape: &Shape<'_>) -> bool {
        let history = &self.fork.history;
        let left: HashSet<_> = history.displaced.iter().map(|gone| &gone.pod.node).collect();
        let pods = history.bound.len() + self.shapes.iter().map(|shape| shape.waiting).sum::<usize>();
        let is_unchanged = |node: &NodeInfo| !left.contains(&node.name) && !self.contested_names.contains(&node.name);
        let open = self.fork.cluster.nodes.iter().filter(|node| shape.local.may_fit(node) && is_unchanged(node));
        open.take(pods).count() == pods
    }

    fn takers_of(&self, node: &NodeInfo) -> Rc<[bool]> {
        let takers = || self.shapes.iter().map(|shape| self.admits(shape, node)).collect();
        Rc::clone(self.takers.borrow_mut().entry(node.position()).or_insert_with(takers))
    }

    fn admits(&self, shape: &Shape<'a>, node: &NodeInfo) -> bool {
        if shape.only_node.is_some_and(|name| *name != node.name) || !shape.local.may_fit(node) {
            return false;
        }
        let prepare = || {
            let filters = Filters::pre_filter(&self.fork.cluster, shape.pod);
            self.steps.spend(filters.cost_to_prepare());
            filters
        };
        self.steps.spend(1);
        shape.is_plain || passes(shape.filters.get_or_init(prepare), node, |pod| self.moved.contains(pod))
    }
}

impl<'a> Shape<'a> {
    fn of(cluster: &Cluster, pod: &'a Arc<Pod>, steps: &Steps) -> Self {
        steps.spend(20);
        let local = NodeLocal::of(cluster, pod);
        Self {
            is_plain: local.decides_alone(cluster, pod) && !pod.is_daemon(),
            only_node: pinned_node(pod).filter(|_| pod.is_daemon()),
            requests: requests_of(&pod.spec),
            filters: OnceCell::new(),
            is_wanted: false,
            nodes: Vec::new(),
            waiting: 0,
            local,
            pod,
        }
    }

    fn pods(&self) -> usize {
        self.nodes.len() + self.waiting
    }
}

impl Unsure {
    /// Whether a new node would be one more for these pods. `filters` are theirs.
    pub fn would_take(&self, filters: &Filters<'_>, node: &NodeInfo) -> bool {
        let is_moved = |pod: &Key| filters.cluster.placed.get(pod).is_some_and(|pod| pod.started.is_none());
        is_in(&self.domain, node) && passes(filters, node, is_moved)
    }
}

/// Leaves out what turns on where the moved pods go. The domain stands for that.
fn passes(filters: &Filters<'_>, node: &NodeInfo, is_moved: impl Fn(&Key) -> bool) -> bool {
    let turns_on_them = |blocker: &Blocker| {
        matches!(blocker, Blocker::Skew { .. }) || blocker.holder().is_some_and(|holder| is_moved(&holder.key()))
    };
    filters.blockers_on(node).iter().all(turns_on_them)
}

fn is_in(domain: &Domain, node: &NodeInfo) -> bool {
    domain.iter().all(|(key, value)| node.labels().get(key) == value.as_ref())
}

/// Of the pod's required rules, beyond the node.
pub fn topology_keys(pod: &Pod) -> Vec<&Str> {
    let (spec, affinity) = (&pod.spec, &pod.spec.affinity);
    let spread =
        spec.topology_spread_constraints.iter().filter(|rule| rule.is_required()).map(|rule| &rule.topology_key);
    let terms = affinity.pod_affinity.required.iter().chain(&affinity.pod_anti_affinity.required);
    spread.chain(terms.map(|term| &term.topology_key)).filter(|key| *key != HOSTNAME_LABEL).unique().collect()
}

/// From one node.
pub fn exclude_each_other(cluster: &Cluster, a: &Pod, b: &Pod) -> bool {
    let repels = |pod: &Pod, other: &Pod| {
        let mut scopes =
            pod.spec.affinity.pod_anti_affinity.required.iter().map(|it| TermScope::of_incoming(cluster, pod, it));
        scopes.any(|scope| scope.matches(&other.metadata.labels) && scope.covers(&other.metadata.namespace))
    };
    let ports = |pod: &Pod| HostPort::all_of(&pod.spec, true);
    repels(a, b) || repels(b, a) || ports(a).iter().any(|port| ports(b).iter().any(|other| port.clashes_with(other)))
}

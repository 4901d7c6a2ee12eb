//! One pass over all nodes: a few bits for each, and the nodes in order of how close they come.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use strum::VariantArray;

use super::scheduler_message::{Tally, as_reported};
use crate::{
    api::Cause,
    cluster::{NodeInfo, NodeType, Nodes, Resource},
    k8s::Str,
    scheduler::{Blocker, DeviceProblem, Filters, Reason},
};

const EXAMPLES_PER_SET: usize = 2;

pub struct FilterResults<'a> {
    nodes: &'a Nodes,
    /// Closest first.
    pub rows: Vec<NodeResult>,
    by_position: Vec<NodeResult>,
    /// On how many eligible nodes each resource is short.
    pub short: Vec<(Resource, usize)>,
    expected: Tally,
    rejections: Reasons,
}

/// Holds all that later passes select by. Visiting nodes in the order of rank would miss the cache on every one.
#[derive(Clone, Copy, Debug)]
pub struct NodeResult {
    /// The hardest blocker, leaving aside what blocks every node.
    pub hardest: Cause,
    /// The missing share of each request, summed, in thousandths.
    shortfall: u16,
    pub position: usize,
    pub reasons: Reasons,
    pub is_too_large: bool,
    pub node_type: NodeType,
    pub machine_type: u64,
    pub has_terminating: bool,
    lowest_priority: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reasons(u32);

const _: () = assert!(Reason::VARIANTS.len() <= u32::BITS as usize, "each reason needs a bit");

/// What a diagnosis shows of the nodes. Its size does not grow with the cluster's.
#[derive(Debug)]
pub struct Overview {
    pub total: usize,
    pub eligible: usize,
    pub fitting: usize,
    /// Each cause that removes nodes, hardest first, with the nodes left after it.
    pub funnel: Vec<(Cause, usize)>,
    pub closest: Vec<NodeView>,
    pub sets: Vec<NodeSet>,
    /// The message that the scheduler should give.
    pub expected: Tally,
    pub rejections: Reasons,
}

#[derive(Debug)]
pub struct NodeView {
    pub place: NodeRef,
    pub is_eligible: bool,
    pub blockers: Vec<Blocker>,
}

#[derive(Debug)]
pub struct NodeSet {
    pub pool: Str,
    pub reasons: Reasons,
    pub count: usize,
    pub examples: Vec<Str>,
}

/// A node, as findings and remedies name it.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRef {
    pub node: Str,
    pub pool: Str,
}

impl From<&NodeInfo> for NodeRef {
    fn from(node: &NodeInfo) -> Self {
        Self { node: node.name.clone(), pool: node.pool.clone() }
    }
}

impl Reasons {
    pub fn of(reasons: impl IntoIterator<Item = Reason>) -> Self {
        Self(reasons.into_iter().fold(0, |bits, reason| bits | 1 << reason as u32))
    }

    pub fn has(self, reason: Reason) -> bool {
        self.0 & 1 << reason as u32 != 0
    }

    pub fn are_only(self, allowed: &[Reason]) -> bool {
        self.0 != 0 && self.0 & !Self::of(allowed.iter().copied()).0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Reason> {
        Reason::VARIANTS.iter().copied().filter(move |reason| self.has(*reason))
    }
}

impl NodeResult {
    pub fn is_eligible(&self) -> bool {
        self.hardest.leaves_node_eligible()
    }

    fn of(node: &NodeInfo, blockers: &[Blocker]) -> Self {
        let reasons = Reasons::of(blockers.iter().map(Blocker::reason));
        let shortages = || blockers.iter().filter_map(Blocker::shortage);
        let is_too_large = shortages().any(|shortage| shortage.is_too_large());
        let missing = shortages().map(|shortage| {
            let available = if is_too_large { shortage.room } else { shortage.free };
            (1000.0 * (1.0 - available as f32 / shortage.requested as f32)).clamp(0.0, 2000.0) as u16
        });
        // A node that lacks only a pod slot says least about what the pod needs, so it comes last.
        let for_slot = 2000 * u16::from(shortages().any(|each| each.resource.is_pod_slots()));
        let for_devices = blockers.iter().map(missing_devices);
        Self {
            hardest: blockers.iter().map(cause_of).max().unwrap_or(Cause::None),
            shortfall: missing.chain(for_devices).fold(for_slot, u16::saturating_add),
            position: node.position(),
            reasons,
            is_too_large,
            node_type: node.node_type,
            machine_type: node.machine_type,
            has_terminating: node.terminating > 0,
            lowest_priority: node.lowest_priority,
        }
    }

    /// The hardest blocker, the number of reasons and the shortfall, above the position in the low 32 bits.
    fn rank(&self) -> u64 {
        // A node that the pod asks for, and only its profile rules out, comes before one that it does not ask for.
        let reasons = self.reasons.0.count_ones() + u32::BITS * u32::from(self.reasons.has(Reason::SelectorMismatch));
        let distance = (self.hardest as u32) << 24 | reasons << 16 | u32::from(self.shortfall);
        u64::from(distance) << 32 | self.position as u64
    }
}

/// Counts one more node for each resource that it is short of. With devices, two plugins can be short of the same.
fn count_shortages(short: &mut Vec<(Resource, usize)>, blockers: &[Blocker]) {
    let resources = || blockers.iter().filter_map(Blocker::shortage).map(|shortage| &shortage.resource);
    for (position, resource) in resources().enumerate() {
        if resources().take(position).contains(resource) {
            continue;
        }
        match short.iter_mut().find(|(known, _)| known == resource) {
            Some((_, nodes)) => *nodes += 1,
            None => short.push((resource.clone(), 1)),
        }
    }
}

/// In thousandths. A node that has such devices says more about the wait than one that has none.
fn missing_devices(blocker: &Blocker) -> u16 {
    let Blocker::Devices { problem: DeviceProblem::Short { wanted, in_class, suitable, .. }, .. } = blocker else {
        return 0;
    };
    let missing = |present: &usize| (1000.0 * (1.0 - *present as f32 / *wanted as f32)) as u16;
    missing(in_class) + missing(suitable)
}

/// The cause that a blocker would give, were it the only one.
pub fn cause_of(blocker: &Blocker) -> Cause {
    match blocker.reason() {
        Reason::Cordoned => Cause::NodesCordoned,
        Reason::UntoleratedTaint => Cause::UntoleratedTaint,
        Reason::NodeUnhealthy => Cause::NodesUnhealthy,
        Reason::SelectorMismatch | Reason::AddedAffinityMismatch => Cause::NoMatchingNode,
        Reason::HostPortConflict => Cause::HostPortConflict,
        Reason::InsufficientResource => match blocker.shortage() {
            Some(shortage) if shortage.is_not_offered() => Cause::ResourceNotOffered,
            Some(shortage) if shortage.is_too_large() => Cause::RequestTooLarge,
            _ => Cause::NodesFull,
        },
        Reason::DiskInUse | Reason::ClaimInUse => Cause::VolumeInUse,
        Reason::VolumeLimitReached => Cause::VolumeLimitReached,
        Reason::CsiDriverMissing => Cause::CsiDriverMissing,
        Reason::FeatureNotDeclared => Cause::NodeFeatureMissing,
        Reason::VolumeNodeConflict | Reason::VolumeZoneConflict => Cause::VolumeTopologyConflict,
        Reason::NoVolumeAvailable | Reason::InsufficientStorage | Reason::ClaimUnbound => Cause::VolumeClaimUnbound,
        Reason::ClaimMissing => Cause::VolumeClaimMissing,
        Reason::SpreadLabelMissing | Reason::SpreadSkew => Cause::TopologySpreadUnmet,
        Reason::PodAffinityUnmet => Cause::PodAffinityUnmet,
        Reason::PodAntiAffinity | Reason::ExistingPodAntiAffinity => Cause::PodAntiAffinityConflict,
        Reason::DeviceClaimMissing | Reason::DevicesUnavailable | Reason::DeviceError => Cause::DeviceClaimUnmet,
        Reason::Unknown => Cause::Undetermined,
    }
}

impl<'a> FilterResults<'a> {
    pub fn of(filters: &Filters<'a>) -> Self {
        let nodes = &filters.cluster.nodes;
        let mut by_position = Vec::with_capacity(nodes.len());
        let mut blockers = Vec::new();
        let mut short = Vec::new();
        let mut expected = Tally::default();
        let narrowed_to = filters.narrowed_to();
        for node in nodes.iter() {
            filters.filter(node, &mut blockers);
            let own = &blockers[filters.rejections.len()..];
            let row = NodeResult::of(node, own);
            if narrowed_to.is_none_or(|names| names.contains(&node.name)) {
                as_reported(own).for_each(|reported| expected.add(reported, 1));
            }
            if row.is_eligible() {
                count_shortages(&mut short, own);
            }
            by_position.push(row);
        }
        let ranks = by_position.iter().map(NodeResult::rank).sorted_unstable();
        let rows = ranks.map(|rank| by_position[rank as u32 as usize]).collect();
        let rejections = Reasons::of(filters.rejections.iter().map(Blocker::reason));
        Self { nodes, rows, by_position, short, expected, rejections }
    }

    pub fn node(&self, row: &NodeResult) -> &'a NodeInfo {
        &self.nodes[row.position]
    }

    /// Closest first.
    pub fn nodes(&self) -> impl Iterator<Item = &'a NodeInfo> {
        self.rows.iter().map(|row| self.node(row))
    }

    pub fn nodes_where(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'a NodeInfo> {
        self.rows.iter().filter(move |row| wanted(row)).map(|row| self.node(row))
    }

    /// The closest node, then the closest of each other pool and set of blockers.
    pub fn distinct(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'a NodeInfo> {
        let mut seen = HashSet::default();
        let rows = self.rows.iter().filter(move |row| wanted(row)).enumerate();
        rows.filter(move |(rank, row)| seen.insert((row.node_type.pool, row.reasons, row.hardest, *rank.min(&2))))
            .map(|(_, row)| self.node(row))
    }

    /// Faster than [`Self::nodes_where`] for a pass that visits them all.
    pub fn unranked_nodes_where(&self, wanted: impl Fn(&NodeResult) -> bool) -> impl Iterator<Item = &'a NodeInfo> {
        self.by_position.iter().zip(self.nodes.iter()).filter(move |(row, _)| wanted(row)).map(|(_, node)| node)
    }

    /// The eligible nodes that have a pod of lower priority than this, closest first.
    pub fn preemptible(&self, priority: i32) -> impl Iterator<Item = &'a NodeInfo> {
        self.nodes_where(move |row| row.is_eligible() && row.lowest_priority < priority)
    }

    /// How many nodes have no blocker as hard as this cause.
    pub fn easier_than(&self, cause: Cause) -> usize {
        self.rows.partition_point(|row| row.hardest < cause)
    }

    /// How many nodes have this cause as their hardest.
    pub fn count(&self, cause: Cause) -> usize {
        self.rows.partition_point(|row| row.hardest <= cause) - self.easier_than(cause)
    }

    /// An error on any node that the scheduler examines aborts its attempt, even if another node fits.
    pub fn has_aborting_node(&self) -> bool {
        self.rows.iter().any(|row| row.reasons.has(Reason::DeviceError))
    }

    pub fn overview(&self, filters: &Filters<'_>, shown: usize) -> Overview {
        let view = |row: &NodeResult| {
            let node = self.node(row);
            NodeView { place: node.into(), is_eligible: row.is_eligible(), blockers: filters.blockers_on(node) }
        };
        let steps = self.rows.chunk_by(|a, b| a.hardest == b.hardest).rev().map(|rows| rows[0].hardest);
        let steps = steps.filter(|cause| *cause != Cause::None).map(|cause| (cause, self.easier_than(cause)));
        let fitting = self.count(Cause::None);
        let held = filters.rejections.first().filter(|_| fitting > 0).map(|rejection| (cause_of(rejection), 0));
        Overview {
            total: self.rows.len(),
            eligible: self.easier_than(Cause::UntoleratedTaint),
            fitting: if held.is_some() { 0 } else { fitting },
            funnel: steps.chain(held).collect(),
            closest: self.rows.iter().take(shown).map(view).collect(),
            sets: self.sets(),
            expected: self.expected.clone(),
            rejections: self.rejections,
        }
    }

    /// In the order of their closest nodes.
    fn sets(&self) -> Vec<NodeSet> {
        let mut sets = Vec::<NodeSet>::new();
        let mut positions = HashMap::default();
        for row in &self.rows {
            let reasons = Reasons(row.reasons.0 | self.rejections.0);
            let position = *positions.entry((row.node_type.pool, reasons)).or_insert_with(|| {
                sets.push(NodeSet { pool: self.node(row).pool.clone(), reasons, count: 0, examples: Vec::new() });
                sets.len() - 1
            });
            let set = &mut sets[position];
            set.count += 1;
            if set.examples.len() < EXAMPLES_PER_SET {
                set.examples.push(self.node(row).name.clone());
            }
        }
        sets
    }
}

//! All nodes, with an index of their labels. They are in name order, until a simulation removes one.

mod kinds;

use std::{
    ops::Index,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;
use imbl::OrdMap;
use parking_lot::Mutex;

use super::{Domains, NodeInfo, Origin, PodInfo, chunks::Chunks, node_summary::NodeSummary};
use crate::k8s::{Node, Str};

/// Pods choose the label keys that get indexed, so their number needs a bound.
const MAX_INDEXED_KEYS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Nodes {
    sorted: Chunks<NodeInfo>,
    /// Of all but the nodes that were appended.
    positions: Arc<HashMap<Str, usize>>,
    appended: imbl::HashMap<Str, usize>,
    /// Pods whose node is unknown. They count nowhere until it appears.
    homeless: OrdMap<Str, Vec<Arc<PodInfo>>>,
    /// For the nodes in `positions`. Clones share it until one of those comes, goes or is relabelled.
    indexed: DomainsByKey,
    indexed_with_appended: DomainsByKey,
    /// Built on first use. Clones share it until a node changes.
    summary: Arc<OnceLock<NodeSummary>>,
}

/// Built on first use.
#[derive(Clone, Debug, Default)]
struct DomainsByKey(Arc<Mutex<HashMap<Str, Arc<Domains>>>>);

impl Index<usize> for Nodes {
    type Output = NodeInfo;

    fn index(&self, position: usize) -> &NodeInfo {
        &self.sorted[position]
    }
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &NodeInfo> {
        self.sorted.iter()
    }

    pub fn named(&self, name: &str) -> Option<&NodeInfo> {
        self.sorted.get(self.position_of(name)?)
    }

    /// The stored node that an overlay was made from.
    pub fn original<'a>(&'a self, node: &'a NodeInfo) -> &'a NodeInfo {
        self.sorted.get(node.position()).unwrap_or(node)
    }

    pub fn summary(&self) -> &NodeSummary {
        self.summary.get_or_init(|| NodeSummary::of(&Vec::from_iter(self.iter())))
    }

    pub fn domains(&self, key: &Str) -> Arc<Domains> {
        let first_appended = self.positions.len();
        let domains = self.indexed.get(key, || Domains::new(key).with(self.iter().take(first_appended)));
        if first_appended == self.len() {
            return domains;
        }
        let appended = (first_appended..self.len()).map(|position| &self[position]);
        self.indexed_with_appended.get(key, || Domains::clone(&domains).with(appended))
    }

    /// For a simulation, which adds nodes again and again: one whose name sorts last leaves every index shared.
    pub fn append(&mut self, node: Node) {
        if self.first_from(&node.metadata.name) < self.len() {
            self.put(node);
            return;
        }
        let pods = self.homeless.remove(&node.metadata.name).unwrap_or_default();
        self.appended.insert(node.metadata.name.clone(), self.len());
        self.sorted.push(NodeInfo::new(Arc::new(node), Origin::Stored(self.len()), pods));
        (self.indexed_with_appended, self.summary) = Default::default();
    }

    /// For a simulation, which removes empty nodes again and again: the last node takes the position, which is returned,
    /// and the indexes are kept.
    pub fn swap_remove(&mut self, name: &str) -> Option<usize> {
        let position = self.position_of(name)?;
        let mut indexed = HashMap::default();
        for key in self.indexed.keys() {
            let mut domains = Domains::clone(&self.domains(&key));
            domains.swap_remove(position);
            indexed.insert(key, Arc::new(domains));
        }
        self.indexed = DomainsByKey(Arc::new(Mutex::new(indexed)));
        (self.indexed_with_appended, self.summary) = Default::default();

        let positions = Arc::make_mut(&mut self.positions);
        positions.extend(std::mem::take(&mut self.appended));
        positions.remove(name);
        let last = self.sorted.split_off(self.sorted.len() - 1).pop()?;
        if let Some(freed) = self.sorted.get_mut(position) {
            positions.insert(last.name.clone(), position);
            *freed = NodeInfo { origin: Origin::Stored(position), ..last };
        }
        Some(position)
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, node: Node) -> bool {
        if self.named(&node.metadata.name).is_some_and(|known| *known.object == node) {
            return false;
        }
        let position = self.position_of(&node.metadata.name).unwrap_or_else(|| self.first_from(&node.metadata.name));
        match self.sorted.get_mut(position).filter(|known| known.name == node.metadata.name) {
            Some(known) => {
                if *known.labels() != node.metadata.labels {
                    (self.indexed, self.indexed_with_appended) = Default::default();
                }
                *known = NodeInfo::new(Arc::new(node), known.origin, known.pods.to_vec());
                self.summary = Arc::default();
            }
            None => {
                let pods = self.homeless.remove(&node.metadata.name).unwrap_or_default();
                let new = NodeInfo::new(Arc::new(node), Origin::Stored(position), pods);
                self.rearrange(position, |nodes, position| nodes.insert(position, new));
            }
        }
        true
    }

    pub(super) fn remove(&mut self, name: &str) -> bool {
        let Some(position) = self.position_of(name) else { return false };
        let node = &self.sorted[position];
        if !node.pods.is_empty() {
            self.homeless.insert(node.name.clone(), node.pods.to_vec());
        }
        self.rearrange(position, |nodes, position| drop(nodes.remove(position)));
        Arc::make_mut(&mut self.positions).remove(name);
        true
    }

    pub(super) fn add_pod(&mut self, pod: Arc<PodInfo>) {
        match self.position_of(&pod.node).and_then(|position| self.sorted.get_mut(position)) {
            Some(node) => node.insert(pod),
            None => self.homeless.entry(pod.node.clone()).or_default().push(pod),
        }
    }

    pub(super) fn remove_pod(&mut self, pod: &Arc<PodInfo>) {
        if let Some(node) = self.position_of(&pod.node).and_then(|position| self.sorted.get_mut(position)) {
            node.remove(pod);
        } else if let Some(pods) = self.homeless.get_mut(&pod.node) {
            pods.retain(|other| !Arc::ptr_eq(other, pod));
            if pods.is_empty() {
                self.homeless.remove(&pod.node);
            }
        }
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.positions.get(name).or_else(|| self.appended.get(name)).copied()
    }

    /// The position that a node of this name has, or would get.
    fn first_from(&self, name: &str) -> usize {
        self.sorted.partition_point(|node| node.name.as_str() < name)
    }

    /// `change` gets the nodes that may move, and where `position` is among those.
    fn rearrange(&mut self, position: usize, change: impl FnOnce(&mut Vec<NodeInfo>, usize)) {
        let first = position.min(self.positions.len());
        let mut moved = self.sorted.split_off(first);
        change(&mut moved, position - first);
        let positions = Arc::make_mut(&mut self.positions);
        for mut node in moved {
            node.origin = Origin::Stored(self.sorted.len());
            positions.insert(node.name.clone(), self.sorted.len());
            self.sorted.push(node);
        }
        (self.appended, self.indexed, self.indexed_with_appended, self.summary) = Default::default();
    }
}

impl DomainsByKey {
    fn keys(&self) -> Vec<Str> {
        self.0.lock().keys().cloned().collect()
    }

    fn get(&self, key: &Str, build: impl FnOnce() -> Domains) -> Arc<Domains> {
        let mut known = self.0.lock();
        if known.len() >= MAX_INDEXED_KEYS && !known.contains_key(key) {
            known.clear();
        }
        Arc::clone(known.entry(key.clone()).or_insert_with(|| Arc::new(build())))
    }
}

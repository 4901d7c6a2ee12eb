//! All nodes, in name order, with an index of their labels.

use std::{
    ops::Index,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;
use imbl::{OrdMap, Vector};
use parking_lot::Mutex;

use super::{Domains, NodeInfo, Origin, PodInfo, variety::Variety};
use crate::k8s::{Node, Str};

/// Pods choose the label keys that get indexed, so their number needs a bound.
const MAX_INDEXED_KEYS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Nodes {
    sorted: Vector<Arc<NodeInfo>>,
    positions: Arc<HashMap<Str, usize>>,
    /// Pods whose node is unknown. They count nowhere until it appears.
    homeless: OrdMap<Str, Vec<Arc<PodInfo>>>,
    /// Built on first use. Clones share it until a node comes, goes or is relabelled.
    indexed: Arc<Mutex<HashMap<Str, Arc<Domains>>>>,
    /// The same, until a node changes.
    variety: Arc<OnceLock<Variety>>,
}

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

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &NodeInfo> {
        self.sorted.iter().map(|node| &**node)
    }

    pub fn named(&self, name: &str) -> Option<&NodeInfo> {
        Some(self.sorted.get(*self.positions.get(name)?)?)
    }

    /// The stored node that an overlay was made from.
    pub fn original<'a>(&'a self, node: &'a NodeInfo) -> &'a NodeInfo {
        self.sorted.get(node.position()).map_or(node, |stored| stored)
    }

    pub fn variety(&self) -> &Variety {
        self.variety.get_or_init(|| Variety::of(self.iter()))
    }

    pub fn domains(&self, key: &Str) -> Arc<Domains> {
        let mut indexed = self.indexed.lock();
        if indexed.len() >= MAX_INDEXED_KEYS && !indexed.contains_key(key) {
            indexed.clear();
        }
        let domains = indexed.entry(key.clone()).or_insert_with(|| Arc::new(Domains::new(key)));
        if domains.nodes() < self.len() {
            let domains = Arc::make_mut(domains);
            self.sorted.skip(domains.nodes()).iter().for_each(|node| domains.push(node));
        }
        Arc::clone(domains)
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, node: Node) -> bool {
        match self.sorted.binary_search_by(|known| known.name.cmp(&node.metadata.name)) {
            Ok(position) => {
                let known = &self.sorted[position];
                if *known.object == node {
                    return false;
                }
                if *known.labels() != node.metadata.labels {
                    self.indexed = Arc::default();
                }
                let changed = NodeInfo::new(Arc::new(node), known.origin, known.pods.clone());
                self.sorted.set(position, Arc::new(changed));
            }
            Err(position) => {
                // A node at the end moves no other, so what is indexed only needs extending.
                let kept = if position == self.len() { self.indexed.lock().clone() } else { HashMap::default() };
                self.indexed = Arc::new(Mutex::new(kept));
                let pods = self.homeless.remove(&node.metadata.name).unwrap_or_default();
                self.sorted.insert(position, Arc::new(NodeInfo::new(Arc::new(node), Origin::Stored(position), pods)));
                self.renumber_from(position);
            }
        }
        self.variety = Arc::default();
        true
    }

    pub(super) fn remove(&mut self, name: &str) -> bool {
        let Some(position) = Arc::make_mut(&mut self.positions).remove(name) else { return false };
        let node = self.sorted.remove(position);
        if !node.pods.is_empty() {
            self.homeless.insert(node.name.clone(), node.pods.clone());
        }
        (self.indexed, self.variety) = Default::default();
        self.renumber_from(position);
        true
    }

    pub(super) fn add_pod(&mut self, pod: Arc<PodInfo>) {
        match self.positions.get(&pod.node) {
            Some(position) => Arc::make_mut(&mut self.sorted[*position]).insert(pod),
            None => self.homeless.entry(pod.node.clone()).or_default().push(pod),
        }
    }

    pub(super) fn remove_pod(&mut self, pod: &Arc<PodInfo>) {
        if let Some(position) = self.positions.get(&pod.node) {
            Arc::make_mut(&mut self.sorted[*position]).remove(pod);
        } else if let Some(pods) = self.homeless.get_mut(&pod.node) {
            pods.retain(|other| !Arc::ptr_eq(other, pod));
            if pods.is_empty() {
                self.homeless.remove(&pod.node);
            }
        }
    }

    fn renumber_from(&mut self, first: usize) {
        let positions = Arc::make_mut(&mut self.positions);
        for position in first..self.sorted.len() {
            let node = Arc::make_mut(&mut self.sorted[position]);
            node.origin = Origin::Stored(position);
            positions.insert(node.name.clone(), position);
        }
    }
}

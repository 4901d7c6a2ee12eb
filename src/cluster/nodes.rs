//! All nodes, in name order, with an index of their labels.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{NodeInfo, Origin, PodInfo};
use crate::k8s::{Node, Str};

/// Pods choose the label keys that get indexed, so their number needs a bound.
const MAX_INDEXED_KEYS: usize = 64;

#[derive(Debug, Default)]
pub struct Nodes {
    sorted: Vec<NodeInfo>,
    positions: HashMap<Str, usize>,
    /// Pods whose node is unknown. They count nowhere until it appears.
    homeless: HashMap<Str, Vec<Arc<PodInfo>>>,
    /// Built on first use, and dropped when nodes come, go or are relabelled.
    indexed: Mutex<HashMap<Str, Arc<Domains>>>,
}

/// The values of one label key, numbered in the order of the first node that has each.
#[derive(Debug)]
pub struct Domains {
    pub key: Str,
    pub values: Vec<Str>,
    numbers: HashMap<Str, usize>,
    of_node: Vec<Option<u32>>,
}

impl Domains {
    fn new(key: &Str, nodes: &[NodeInfo]) -> Self {
        let (mut values, mut numbers) = (Vec::new(), HashMap::default());
        let mut number = |value: &Str| {
            *numbers.entry(value.clone()).or_insert_with(|| {
                values.push(value.clone());
                values.len() - 1
            })
        };
        let of_node = nodes.iter().map(|node| node.labels().get(key).map(|value| number(value) as u32)).collect();
        Self { key: key.clone(), values, numbers, of_node }
    }

    /// The node's domain. A new node's own value, such as its host name, gets the number `values.len()`.
    pub fn of(&self, node: &NodeInfo) -> Option<usize> {
        if node.is_new() {
            let value = node.labels().get(&self.key)?;
            return Some(self.numbers.get(value).copied().unwrap_or(self.values.len()));
        }
        self.at(node.position())
    }

    /// The domain of the stored node at this position.
    pub fn at(&self, position: usize) -> Option<usize> {
        self.of_node.get(position).copied().flatten().map(|number| number as usize)
    }

    pub fn value_on<'a>(&'a self, node: &'a NodeInfo) -> Option<&'a Str> {
        self.values.get(self.of(node)?).or_else(|| node.labels().get(&self.key))
    }
}

impl std::ops::Deref for Nodes {
    type Target = [NodeInfo];

    fn deref(&self) -> &[NodeInfo] {
        &self.sorted
    }
}

impl Nodes {
    pub fn named(&self, name: &str) -> Option<&NodeInfo> {
        self.sorted.get(*self.positions.get(name)?)
    }

    /// The stored node that an overlay was made from.
    pub fn original<'a>(&'a self, node: &'a NodeInfo) -> &'a NodeInfo {
        self.sorted.get(node.position()).unwrap_or(node)
    }

    pub fn domains(&self, key: &Str) -> Arc<Domains> {
        let mut indexed = self.indexed.lock();
        if indexed.len() >= MAX_INDEXED_KEYS && !indexed.contains_key(key) {
            indexed.clear();
        }
        Arc::clone(indexed.entry(key.clone()).or_insert_with(|| Arc::new(Domains::new(key, &self.sorted))))
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, node: Node) -> bool {
        match self.sorted.binary_search_by(|known| known.name.cmp(&node.metadata.name)) {
            Ok(position) => {
                let known = &mut self.sorted[position];
                if *known.object == node {
                    return false;
                }
                if *known.labels() != node.metadata.labels {
                    self.indexed.get_mut().clear();
                }
                *known = NodeInfo::new(Arc::new(node), known.origin, std::mem::take(&mut known.pods));
            }
            Err(position) => {
                let pods = self.homeless.remove(&node.metadata.name).unwrap_or_default();
                self.sorted.insert(position, NodeInfo::new(Arc::new(node), Origin::Stored(position), pods));
                self.renumber_from(position);
            }
        }
        true
    }

    pub(super) fn remove(&mut self, name: &str) -> bool {
        let Some(position) = self.positions.remove(name) else { return false };
        let node = self.sorted.remove(position);
        if !node.pods.is_empty() {
            self.homeless.insert(node.name, node.pods);
        }
        self.renumber_from(position);
        true
    }

    pub(super) fn add_pod(&mut self, pod: Arc<PodInfo>) {
        match self.positions.get(&pod.node) {
            Some(position) => self.sorted[*position].insert(pod),
            None => self.homeless.entry(pod.node.clone()).or_default().push(pod),
        }
    }

    pub(super) fn remove_pod(&mut self, pod: &Arc<PodInfo>) {
        if let Some(position) = self.positions.get(&pod.node) {
            self.sorted[*position].remove(pod);
        } else if let Some(pods) = self.homeless.get_mut(&pod.node) {
            pods.retain(|other| !Arc::ptr_eq(other, pod));
            if pods.is_empty() {
                self.homeless.remove(&pod.node);
            }
        }
    }

    fn renumber_from(&mut self, first: usize) {
        self.indexed.get_mut().clear();
        for (position, node) in self.sorted.iter_mut().enumerate().skip(first) {
            node.origin = Origin::Stored(position);
            self.positions.insert(node.name.clone(), position);
        }
    }
}

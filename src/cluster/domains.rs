//! The topology domains of one label key.

use imbl::{HashMap, Vector};

use super::NodeInfo;
use crate::k8s::Str;

/// The values of the key, numbered from 0. A clone copies no text.
#[derive(Clone, Debug, Default)]
pub struct Domains {
    pub key: Str,
    pub values: Vector<Str>,
    /// How many nodes each has.
    pub sizes: Vec<u32>,
    pub has_unlabelled_nodes: bool,
    numbers: HashMap<Str, usize>,
    of_node: Vec<Option<u32>>,
}

impl Domains {
    pub(super) fn new(key: &Str) -> Self {
        Self { key: key.clone(), ..Self::default() }
    }

    /// Enters the nodes at the next positions.
    pub(super) fn with<'a>(mut self, nodes: impl Iterator<Item = &'a NodeInfo>) -> Self {
        for node in nodes {
            let number = node.labels().get(&self.key).map(|value| {
                *self.numbers.entry(value.clone()).or_insert_with(|| {
                    self.values.push_back(value.clone());
                    self.sizes.push(0);
                    self.sizes.len() - 1
                })
            });
            match number {
                Some(number) => self.sizes[number] += 1,
                None => self.has_unlabelled_nodes = true,
            }
            self.of_node.push(number.map(|number| number as u32));
        }
        self
    }

    /// Takes out the node at this position, and gives that to the last node.
    pub(super) fn swap_remove(&mut self, position: usize) {
        let Some(number) = self.of_node.swap_remove(position) else {
            self.has_unlabelled_nodes = self.of_node.contains(&None);
            return;
        };
        let domain = number as usize;
        self.sizes[domain] -= 1;
        if self.sizes[domain] > 0 {
            return;
        }
        // The last domain takes the number of the one that is gone.
        let last = self.sizes.len() - 1;
        self.numbers.insert(self.values[last].clone(), domain);
        self.numbers.remove(&self.values[domain]);
        self.sizes.swap_remove(domain);
        self.values.swap(domain, last);
        self.values.pop_back();
        self.of_node.iter_mut().filter(|of| **of == Some(last as u32)).for_each(|of| *of = Some(number));
    }

    /// The node's domain. A template node's own value, such as its host name, gets the number `values.len()`.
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

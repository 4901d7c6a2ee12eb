//! All nodes, in name order, with an index of their labels.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Origin, Placed, Site};
use crate::objects::{Node, Str};

/// Pods choose the label keys that get indexed, so their number needs a bound.
const MAX_INDEXED_KEYS: usize = 64;

#[derive(Debug, Default)]
pub struct Sites {
    sorted: Vec<Site>,
    positions: HashMap<Str, usize>,
    /// Pods whose node is unknown. They count nowhere until it appears.
    homeless: HashMap<Str, Vec<Arc<Placed>>>,
    /// Built on first use, and dropped when nodes come, go or are relabelled.
    indexed: Mutex<HashMap<Str, Arc<Domains>>>,
}

/// The values of one label key, numbered in the order of the first node that has each.
#[derive(Debug)]
pub struct Domains {
    pub key: Str,
    pub values: Vec<Str>,
    numbers: HashMap<Str, usize>,
    of_site: Vec<Option<u32>>,
}

impl Domains {
    fn new(key: &Str, sites: &[Site]) -> Self {
        let (mut values, mut numbers) = (Vec::new(), HashMap::default());
        let mut number = |value: &Str| {
            *numbers.entry(value.clone()).or_insert_with(|| {
                values.push(value.clone());
                values.len() - 1
            })
        };
        let of_site = sites.iter().map(|site| site.labels().get(key).map(|value| number(value) as u32)).collect();
        Self { key: key.clone(), values, numbers, of_site }
    }

    /// The site's domain. A new node's own value, such as its host name, gets the number `values.len()`.
    pub fn of(&self, site: &Site) -> Option<usize> {
        if site.is_new() {
            let value = site.labels().get(&self.key)?;
            return Some(self.numbers.get(value).copied().unwrap_or(self.values.len()));
        }
        self.at(site.position())
    }

    /// The domain of the stored site at this position.
    pub fn at(&self, position: usize) -> Option<usize> {
        self.of_site.get(position).copied().flatten().map(|number| number as usize)
    }

    pub fn value_on<'a>(&'a self, site: &'a Site) -> Option<&'a Str> {
        self.values.get(self.of(site)?).or_else(|| site.labels().get(&self.key))
    }
}

impl std::ops::Deref for Sites {
    type Target = [Site];

    fn deref(&self) -> &[Site] {
        &self.sorted
    }
}

impl Sites {
    pub fn named(&self, name: &str) -> Option<&Site> {
        self.sorted.get(*self.positions.get(name)?)
    }

    /// The stored site that an overlay was made from.
    pub fn original<'a>(&'a self, site: &'a Site) -> &'a Site {
        self.sorted.get(site.position()).unwrap_or(site)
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
        match self.sorted.binary_search_by(|site| site.name.cmp(&node.metadata.name)) {
            Ok(position) => {
                let site = &mut self.sorted[position];
                if *site.node == node {
                    return false;
                }
                if *site.labels() != node.metadata.labels {
                    self.indexed.get_mut().clear();
                }
                *site = Site::new(Arc::new(node), site.origin, std::mem::take(&mut site.pods));
            }
            Err(position) => {
                let pods = self.homeless.remove(&node.metadata.name).unwrap_or_default();
                self.sorted.insert(position, Site::new(Arc::new(node), Origin::Stored(position), pods));
                self.renumber_from(position);
            }
        }
        true
    }

    pub(super) fn remove(&mut self, name: &str) -> bool {
        let Some(position) = self.positions.remove(name) else { return false };
        let site = self.sorted.remove(position);
        if !site.pods.is_empty() {
            self.homeless.insert(site.name, site.pods);
        }
        self.renumber_from(position);
        true
    }

    pub(super) fn seat(&mut self, pod: Arc<Placed>) {
        match self.positions.get(&pod.node) {
            Some(position) => self.sorted[*position].insert(pod),
            None => self.homeless.entry(pod.node.clone()).or_default().push(pod),
        }
    }

    pub(super) fn unseat(&mut self, pod: &Arc<Placed>) {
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
        for (position, site) in self.sorted.iter_mut().enumerate().skip(first) {
            site.origin = Origin::Stored(position);
            self.positions.insert(site.name.clone(), position);
        }
    }
}

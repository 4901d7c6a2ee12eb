//! The objects of one kind, in key order.

use std::sync::Arc;

use imbl::OrdMap;

use crate::k8s::{Key, Str};

#[derive(Clone, Debug, PartialEq)]
pub struct Store<T>(OrdMap<Key, Arc<T>>);

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

impl<T> Store<T> {
    pub fn get(&self, key: &Key) -> Option<&T> {
        self.0.get(key).map(|object| &**object)
    }

    /// A cluster-scoped object.
    pub fn named(&self, name: &Str) -> Option<&T> {
        self.get(&Key::new(&Str::default(), name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|object| &**object)
    }

    pub fn within<'a>(&'a self, namespace: &Str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let first = Key::new(namespace, &Str::default());
        let namespace = namespace.clone();
        self.0.range(first..).take_while(move |(key, _)| key.namespace == namespace).map(|(_, object)| &**object)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, key: Key, object: Box<T>) -> bool
    where
        T: Clone + PartialEq,
    {
        let changed = self.get(&key) != Some(&object);
        if changed {
            // A decoded list has room to grow, and its copy has none.
            self.0.insert(key, Arc::new(T::clone(&object)));
        }
        changed
    }
}

/// What can be done to a store without knowing its kind.
pub(super) trait AnyStore {
    fn remove(&mut self, key: &Key) -> bool;
    fn keys(&self) -> Vec<Key>;
}

impl<T> AnyStore for Store<T> {
    fn remove(&mut self, key: &Key) -> bool {
        self.0.remove(key).is_some()
    }

    fn keys(&self) -> Vec<Key> {
        self.0.keys().cloned().collect()
    }
}

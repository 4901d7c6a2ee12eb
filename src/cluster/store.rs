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
        self.named_after(&Key::new(namespace, &Str::default()))
    }

    /// The objects in the key's namespace whose names start with its name.
    pub fn named_after<'a>(&'a self, first: &Key) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let (from_first, first) = (self.0.range(first.clone()..), first.clone());
        let is_named_after = move |key: &Key| key.namespace == first.namespace && key.name.starts_with(&*first.name);
        from_first.take_while(move |(key, _)| is_named_after(key)).map(|(_, object)| &**object)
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

//! VolumeAttachments, by the node that they are on.

use std::ops::Deref;

use imbl::HashMap;

use super::store::{AnyStore, Store};
use crate::k8s::{Key, Str, VolumeAttachment};

#[derive(Clone, Debug, Default)]
pub struct AttachmentStore {
    all: Store<VolumeAttachment>,
    by_node: HashMap<Str, Vec<Str>>,
}

impl Deref for AttachmentStore {
    type Target = Store<VolumeAttachment>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl AttachmentStore {
    /// The names of those on a node.
    pub fn on(&self, node: &str) -> &[Str] {
        self.by_node.get(node).map_or(&[], Vec::as_slice)
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, key: Key, attachment: Box<VolumeAttachment>) -> bool {
        if self.all.get(&key) == Some(&attachment) {
            return false;
        }
        self.remove(&key);
        self.by_node.entry(attachment.spec.node_name.clone()).or_default().push(key.name.clone());
        self.all.put(key, attachment)
    }
}

impl AnyStore for AttachmentStore {
    fn remove(&mut self, key: &Key) -> bool {
        let Some(node) = self.all.get(key).map(|attachment| attachment.spec.node_name.clone()) else { return false };
        let names = self.by_node.entry(node.clone()).or_default();
        names.retain(|name| *name != key.name);
        if names.is_empty() {
            self.by_node.remove(&node);
        }
        self.all.remove(key)
    }

    fn keys(&self) -> Vec<Key> {
        self.all.keys()
    }
}

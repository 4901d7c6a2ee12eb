//! Events, found by the object that they are about.

use imbl::OrdMap;

use super::store::AnyStore;
use crate::k8s::{Event, Key, Kind, Meta};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    by_subject: OrdMap<Key, Vec<Event>>,
    subjects: OrdMap<Key, Key>,
}

impl Events {
    /// The newest event about this very object, not about an earlier one of the same name.
    pub fn newest(&self, kind: Kind, about: &Meta, wanted: impl Fn(&Event) -> bool) -> Option<&Event> {
        self.newest_of(kind, &about.key(), &about.uid, wanted)
    }

    pub fn newest_of(&self, kind: Kind, key: &Key, uid: &str, wanted: impl Fn(&Event) -> bool) -> Option<&Event> {
        let is_about = |event: &&Event| {
            let subject = &event.involved_object;
            subject.kind == kind.api().name && (subject.uid.is_empty() || subject.uid == uid)
        };
        let events = self.by_subject.get(key)?.iter().filter(is_about).filter(|event| wanted(event));
        events.max_by_key(|event| (event.time(), &event.metadata.name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Event> {
        self.by_subject.values().flatten()
    }

    pub fn named<'a>(&'a self, subject: &Key) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.by_subject.get(subject).into_iter().flatten()
    }

    pub(super) fn put(&mut self, event: Event) {
        let key = event.metadata.key();
        self.remove(&key);
        self.subjects.insert(key, event.subject());
        let events = self.by_subject.entry(event.subject()).or_default();
        events.reserve_exact(1);
        events.insert(events.partition_point(|other| other.metadata.name < event.metadata.name), event);
    }
}

impl AnyStore for Events {
    fn remove(&mut self, key: &Key) -> bool {
        let Some(subject) = self.subjects.remove(key) else { return false };
        if let Some(events) = self.by_subject.get_mut(&subject) {
            events.retain(|event| event.metadata.name != key.name);
            if events.is_empty() {
                self.by_subject.remove(&subject);
            }
        }
        true
    }

    fn keys(&self) -> Vec<Key> {
        self.subjects.keys().cloned().collect()
    }
}

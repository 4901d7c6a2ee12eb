//! Hands what a list or a watch delivers to the model or the outbox.

use kube::Resource;
use tracing::{debug, warn};

use crate::{
    controller::{
        context::Context,
        metrics::Operation,
        stored::{Stored, version_of},
        watch_status::{Listed, Source, WatchStatus},
    },
    k8s::{Key, Kind, Object},
    sources::client::{Raw, Reason},
};

pub struct Intake<'a> {
    context: &'a Context,
    source: Source,
    has_met_undecodable: bool,
}

impl<'a> Intake<'a> {
    pub fn new(context: &'a Context, source: Source) -> Self {
        Self { context, source, has_met_undecodable: false }
    }

    pub fn begin_list(&self) {
        let mut state = self.context.state.lock();
        state.update_watch(self.source, |status| status.listed = Some(Listed::default()));
        if let Source::Stored(output) = self.source {
            state.outbox.begin_list(output);
        }
    }

    pub fn put_listed(&mut self, raw: &Raw) {
        let key = self.put(raw);
        let note = |status: &mut WatchStatus| status.listed.get_or_insert_default().insert(&key);
        self.context.state.lock().watches.of(self.source).update(note);
    }

    pub fn update(&mut self, raw: &Raw) {
        if self.is_news(raw) {
            self.put(raw);
        }
    }

    pub fn delete(&self, raw: &Raw) {
        if self.is_news(raw) {
            self.context.state.lock().remove(self.source, &raw.key());
        }
    }

    fn is_news(&self, raw: &Raw) -> bool {
        let Source::Stored(output) = self.source else { return true };
        let version = version_of(raw.meta().resource_version.as_deref());
        !self.context.state.lock().outbox.is_overtaken(&output.at(&raw.key()), version)
    }

    fn put(&mut self, raw: &Raw) -> Key {
        let state = &self.context.state;
        match self.source {
            Source::Stored(output) => {
                let stored = Stored::read(output, raw.json());
                state.lock().put_stored(&output.at(&raw.key()), stored);
            }
            Source::Model(kind) => match self.decode(kind, raw) {
                Some(object) => {
                    // `raw` would be read a second time for it.
                    let key = object.meta().key();
                    state.lock().apply(object);
                    return key;
                }
                None => state.lock().apply_damaged(kind, &raw.key()),
            },
        }
        raw.key()
    }

    /// A pod that cannot be read still takes room on its node, so it leaves a stand-in.
    fn decode(&mut self, kind: Kind, raw: &Raw) -> Option<Object> {
        let error = match raw.decode(kind) {
            Ok(object) => return Some(object),
            Err(error) => error,
        };
        self.context.metrics.errors(Operation::Decode, Reason::Invalid).inc();
        if std::mem::replace(&mut self.has_met_undecodable, true) {
            debug!(resource = %self.source, object = %raw.key(), %error, "cannot read an object");
        } else {
            warn!(resource = %self.source, object = %raw.key(), %error, "cannot read an object");
        }
        Object::unreadable(kind, raw.json())
    }
}

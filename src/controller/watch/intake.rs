//! Hands what a list or a watch delivers to the model or the outbox.

use kube::{Resource, api::WatchEvent};
use tracing::{debug, warn};

use crate::{
    controller::{
        context::Context,
        failure::Reason,
        metrics::Operation,
        stored::{Stored, version_of},
        watch_status::{Listed, Source},
    },
    k8s::{Kind, Object},
    sources::client::Raw,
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

    /// Returns the event's resource version.
    pub fn take(&mut self, event: WatchEvent<Raw>) -> kube::Result<String> {
        let (raw, is_deleted) = match event {
            WatchEvent::Added(raw) | WatchEvent::Modified(raw) => (raw, false),
            WatchEvent::Deleted(raw) => (raw, true),
            WatchEvent::Bookmark(bookmark) => return Ok(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
        };
        let version = raw.meta().resource_version.as_deref();
        let is_old_news = matches!(self.source, Source::Stored(output)
            if self.context.state.lock().outbox.is_old_news(&output.at(&raw.key()), version_of(version)));
        match (is_old_news, is_deleted) {
            (true, _) => {}
            (false, true) => self.context.state.lock().remove(self.source, &raw.key()),
            (false, false) => self.put(&raw),
        }
        Ok(version.unwrap_or_default().to_owned())
    }

    pub fn put(&mut self, raw: &Raw) {
        let (mut state, key) = match self.source {
            Source::Stored(output) => {
                let (stored, mut state) = (Stored::read(output, raw.json()), self.context.state.lock());
                state.change_outbox(|outbox| outbox.set_stored(&output.at(&raw.key()), Some(stored)));
                (state, raw.key())
            }
            Source::Model(kind) => {
                let (decoded, mut state) = (self.decode(kind, raw), self.context.state.lock());
                let Some(object) = decoded else { return state.remove(self.source, &raw.key()) };
                let key = object.meta().key();
                state.apply(object);
                (state, key)
            }
        };
        if let Some(listed) = &mut state.watches.of(self.source).listed {
            listed.insert(&key);
        }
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

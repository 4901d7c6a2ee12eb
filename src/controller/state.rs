//! All that the controller's two threads share, and what each piece of news sets in motion.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use parking_lot::Condvar;
use tokio::time::Instant;
use tracing::info;

use super::{
    metrics::Census,
    options::Options,
    outbox::{Outbox, Write},
    output::Output,
    watch_status::{Source, WatchStatus, WatchStatuses},
};
use crate::{
    cluster::{Access, Change, Cluster, Reach, Version},
    k8s::{DIAGNOSED_REASON, Key, Object, Str},
};

/// Counts the changes to the model that may reach any pod.
pub type Revision = u64;

pub struct State {
    pub cluster: Cluster,
    pub revision: Revision,
    pub watches: WatchStatuses,
    pub outbox: Outbox,
    pub census: Census,
    /// Counts the times that this replica has stopped leading. What it concluded before may since have been overruled.
    pub term: u64,
    /// The pods that have changed or been reported on since the worker last looked. `None` if any may have.
    pub changed_pods: Option<BTreeSet<Key>>,
    /// The sweep that is due, if any. One that reaches nobody only shares the caps out again.
    pub sweep: Option<Reach>,
    /// Wakes the worker.
    pub has_news: Arc<Condvar>,
    leadership: Leadership,
    knows_version: bool,
    unsynced_since: Option<Instant>,
}

/// The right to write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leadership {
    /// There is no election.
    Unlimited,
    Until(Instant),
    Standby,
}

impl State {
    pub fn new(options: &Options, outbox: Outbox) -> Self {
        Self {
            cluster: Cluster::default(),
            revision: 0,
            watches: WatchStatuses::new(),
            outbox,
            census: Census::default(),
            term: 0,
            changed_pods: None,
            sweep: None,
            has_news: Arc::default(),
            leadership: if options.leader_elect { Leadership::Standby } else { Leadership::Unlimited },
            knows_version: false,
            unsynced_since: Some(Instant::now()),
        }
    }

    pub fn is_synced(&self) -> bool {
        self.unsynced_since.is_none()
    }

    pub fn unsynced_for(&self) -> Duration {
        self.unsynced_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn is_leader(&self) -> bool {
        match self.leadership {
            Leadership::Unlimited => true,
            Leadership::Until(end) => Instant::now() < end,
            Leadership::Standby => false,
        }
    }

    pub fn may_write(&self) -> bool {
        self.is_synced() && self.is_leader()
    }

    pub fn lead_until(&mut self, end: Instant) {
        let was_leader = self.is_leader();
        self.leadership = Leadership::Until(end);
        if !was_leader {
            info!("leading");
            self.resume();
        }
    }

    /// The Lease is not this replica's.
    pub fn stand_by(&mut self) {
        if std::mem::replace(&mut self.leadership, Leadership::Standby) != Leadership::Standby {
            (self.term, self.changed_pods, self.census) = (self.term + 1, None, Census::default());
            self.change_outbox(Outbox::forget_wanted);
        }
    }

    pub fn knows_version(&self) -> bool {
        self.knows_version
    }

    pub fn set_version(&mut self, version: Version) {
        if !self.knows_version || self.cluster.version != version {
            info!(kubernetes = %version, "connected");
            (self.knows_version, self.cluster.version) = (true, version);
            self.reconsider(Reach::Structure);
        }
    }

    pub fn update_watch(&mut self, source: Source, update: impl FnOnce(&mut WatchStatus)) {
        update(self.watches.of(source));
        self.outbox.has_work.notify_one();
        if !self.watches.are_synced() {
            self.unsynced_since.get_or_insert_with(Instant::now);
        } else if self.unsynced_since.take().is_some() {
            info!(nodes = self.cluster.nodes.len(), pending = self.cluster.waiting.len(), "synced");
            self.resume();
        }
    }

    /// Ends a list: what it has not named is gone. With any `access` but `Whole`, that is everything.
    pub fn conclude_list(&mut self, source: Source, access: Access) {
        let listed = self.watches.of(source).listed.take().filter(|_| access == Access::Whole).unwrap_or_default();
        let is_out_of_reach = access != Access::Whole;
        let unlisted = match source {
            Source::Model(kind) => {
                if self.cluster.coverage.set(kind, access) {
                    self.reconsider(Reach::Structure);
                }
                self.cluster.unlisted(kind, |key| listed.contains(key))
            }
            Source::Stored(output) => {
                self.outbox.stored_keys(output).filter(|key| !listed.contains(key)).cloned().collect()
            }
        };
        unlisted.iter().for_each(|key| self.remove(source, key));
        self.update_watch(source, |status| (status.has_answered, status.is_out_of_reach) = (true, is_out_of_reach));
    }

    pub fn apply(&mut self, mut object: Object) {
        // podfit's own event changes no verdict, and only its annotation is ever read.
        if let Object::Event(event) = &mut object
            && event.reason == DIAGNOSED_REASON
        {
            event.message = Str::default();
            self.cluster.apply(object);
        } else {
            let change = self.cluster.apply(object);
            self.follow(change);
        }
    }

    pub fn remove(&mut self, source: Source, key: &Key) {
        match source {
            Source::Model(kind) => {
                let change = self.cluster.remove(kind, key);
                self.follow(change);
            }
            Source::Stored(output) => self.change_outbox(|outbox| outbox.set_stored(&output.at(key), None)),
        }
    }

    /// Wakes the worker if the change leaves it something to decide.
    pub fn change_outbox(&mut self, change: impl FnOnce(&mut Outbox)) {
        change(&mut self.outbox);
        if self.outbox.has_undecided() || self.leadership == Leadership::Standby {
            self.has_news.notify_one();
        }
    }

    /// Without a current view of what is stored, a write could undo a newer one.
    pub fn next_write(&mut self) -> Result<Write, Option<Instant>> {
        let may_write = self.may_write();
        let is_open =
            |output| may_write && (output == Output::Event || self.watches.is_current(Source::Stored(output)));
        self.outbox.next_write(is_open)
    }

    /// Has every waiting pod judged again.
    pub fn reconsider(&mut self, reach: Reach) {
        self.revision += u64::from(reach != Reach::Nobody);
        if self.sweep.replace(self.sweep.map_or(reach, |due| due.max(reach))).is_none() {
            self.has_news.notify_one();
        }
    }

    fn resume(&mut self) {
        self.reconsider(Reach::Structure);
        self.has_news.notify_one();
        self.outbox.has_work.notify_one();
    }

    fn follow(&mut self, change: Change) {
        if let Some(key) = change.pod {
            // Nobody takes them off the list of a replica that may not write.
            let may_write = self.may_write();
            self.changed_pods.take_if(|_| !may_write);
            if let Some(changed) = &mut self.changed_pods {
                changed.insert(key);
                self.has_news.notify_one();
            }
        }
        if change.reach != Reach::Nobody {
            self.reconsider(change.reach);
        }
    }
}

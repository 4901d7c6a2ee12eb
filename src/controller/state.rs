//! All that the controller knows, and what each piece of news sets in motion.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio::{sync::Notify, time::Instant};
use tracing::info;

use super::{
    Options,
    backlog::Backlog,
    emitted_event::EmittedEvent,
    limiter::Limiter,
    pending_pod::Revision,
    queue::Queue,
    stored::{ResourceVersion, Stored},
    watch_status::{Listed, Source, WatchStatus, WatchStatuses},
    write_plan::Room,
};
use crate::{
    cluster::{Access, Change, Cluster, Owner, Reach, Version},
    k8s::{DIAGNOSED_REASON, Key, Object, Str},
};

pub struct State {
    pub cluster: Cluster,
    pub revision: Revision,
    pub backlog: Backlog,
    pub limiter: Limiter,
    pub watches: WatchStatuses,
    pub leadership: Leadership,
    /// The sweep that is due, if any. One that reaches nobody only plans again.
    pub sweep: Option<Reach>,
    pub sweep_is_due: Arc<Notify>,
    /// Diagnoses on their way to the server, which count towards the cap.
    pub creations: usize,
    /// The workloads that lack a first diagnosis.
    pub claimants: BTreeSet<Owner>,
    /// How far the watch on diagnoses has come.
    pub watched_version: ResourceVersion,
    queue: Queue,
    is_synced: bool,
    last_room: Option<Room>,
    min_pending: Duration,
    max_diagnoses: u32,
}

/// The right to write.
#[derive(Clone, Copy)]
pub enum Leadership {
    /// There is no election.
    Unlimited,
    Until(Instant),
    Standby,
}

impl State {
    pub fn new(options: &Options, version: Version, queue: Queue) -> Self {
        Self {
            cluster: Cluster { version, ..Cluster::default() },
            revision: 0,
            backlog: Backlog::default(),
            limiter: Limiter::default(),
            watches: WatchStatuses::new(),
            leadership: if options.leader_elect { Leadership::Standby } else { Leadership::Unlimited },
            sweep: None,
            sweep_is_due: Arc::default(),
            creations: 0,
            claimants: BTreeSet::new(),
            watched_version: 0,
            queue,
            is_synced: false,
            last_room: None,
            min_pending: options.min_pending,
            max_diagnoses: options.max_diagnoses,
        }
    }

    pub fn is_synced(&self) -> bool {
        self.is_synced
    }

    pub fn is_leader(&self) -> bool {
        match self.leadership {
            Leadership::Unlimited => true,
            Leadership::Until(end) => Instant::now() < end,
            Leadership::Standby => false,
        }
    }

    pub fn may_write(&self) -> bool {
        self.is_synced && self.is_leader()
    }

    pub fn lead_until(&mut self, end: Instant) {
        if !self.is_leader() {
            info!("leading");
            self.backlog.forget_evaluations();
            self.reconsider(Reach::Structure);
        }
        self.leadership = Leadership::Until(end);
    }

    pub fn update_watch(&mut self, source: Source, update: impl FnOnce(&mut WatchStatus)) {
        update(self.watches.of(source));
        let was_synced = std::mem::replace(&mut self.is_synced, self.watches.are_synced());
        if self.is_synced && !was_synced {
            info!(nodes = self.cluster.nodes.len(), pending = self.cluster.waiting.len(), "synced");
            self.refile_pods();
            self.reconsider(Reach::Structure);
        }
    }

    /// Ends a list: what it has not named is gone.
    pub fn conclude_list(&mut self, source: Source, listed: &Listed, access: Access) {
        let unlisted = match source {
            Source::Model(kind) => {
                if self.cluster.coverage.set(kind, access) {
                    self.reconsider(Reach::Structure);
                }
                self.cluster.unlisted(kind, |key| listed.contains(key))
            }
            Source::Diagnoses => self.backlog.stored_keys().filter(|key| !listed.contains(key)).cloned().collect(),
        };
        unlisted.iter().for_each(|key| self.remove(source, key));
        self.update_watch(source, |watch_status| (watch_status.has_answered, watch_status.listed) = (true, None));
    }

    pub fn apply(&mut self, object: Object) {
        let Object::Event(mut event) = object else {
            let change = self.cluster.apply(object);
            return self.follow(change);
        };
        // podfit's own event changes no verdict, and only its annotation is ever read.
        let is_own = event.reason == DIAGNOSED_REASON;
        if is_own {
            event.message = Str::default();
        }
        let change = self.cluster.apply(Object::Event(event));
        if !is_own {
            self.follow(change);
        } else if let Some(pending) = change.pod.and_then(|key| self.backlog.entry(&key)?.pending.as_mut()) {
            pending.note_event(EmittedEvent::on_record(&self.cluster, &pending.pod));
        }
    }

    pub fn remove(&mut self, source: Source, key: &Key) {
        match source {
            Source::Model(kind) => {
                let change = self.cluster.remove(kind, key);
                self.follow(change);
            }
            Source::Diagnoses => self.set_stored(key, None),
        }
    }

    pub fn stored_version(&mut self, key: &Key) -> Option<ResourceVersion> {
        Some(self.backlog.entry(key)?.stored.as_ref()?.version)
    }

    pub fn set_stored(&mut self, key: &Key, stored: Option<Stored>) {
        for owner in self.backlog.set_stored(key, stored) {
            self.attend_to(&owner);
        }
        self.share_room();
    }

    /// Queues the workload, or lets go of it if nothing of it is left.
    pub fn attend_to(&mut self, owner: &Owner) {
        if self.may_write() && self.backlog.groups.contains_key(owner) {
            self.queue.push(owner);
        } else {
            self.queue.forget(owner);
            self.limiter.withdraw(owner);
            self.claimants.remove(owner);
            self.share_room();
        }
    }

    /// Has every waiting pod judged again.
    pub fn reconsider(&mut self, reach: Reach) {
        self.revision += u64::from(reach != Reach::Nobody);
        self.sweep = self.sweep.max(Some(reach));
        self.sweep_is_due.notify_one();
    }

    pub fn refile_pods(&mut self) {
        for key in self.backlog.misfiled(&self.cluster) {
            self.follow(Change { pod: Some(key), reach: Reach::Nobody });
        }
    }

    pub fn room(&self) -> Room {
        let free = i64::from(self.max_diagnoses) - (self.backlog.diagnoses() + self.creations) as i64;
        Room { free, spare: free - self.claimants.len() as i64 }
    }

    /// Near the cap, one workload's gain or loss changes what the others may do.
    pub fn share_room(&mut self) {
        let room = self.room();
        let last = self.last_room.replace(room).unwrap_or(room);
        if last != room && last.spare.min(room.spare) <= 0 {
            self.reconsider(Reach::Nobody);
        }
    }

    fn follow(&mut self, change: Change) {
        if let Some(key) = &change.pod {
            for owner in self.backlog.update_pod(&self.cluster, key, self.min_pending) {
                self.attend_to(&owner);
            }
        }
        if change.reach != Reach::Nobody {
            self.reconsider(change.reach);
        }
    }
}

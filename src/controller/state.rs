//! All that the controller's threads share, and what each piece of news sets in motion.

use std::sync::Arc;

use tokio::{sync::Notify, time::Instant};
use tracing::info;

use super::{
    draft::Wanted,
    metrics::Census,
    options::Options,
    outbox::{Outbox, Write},
    output::{Output, Target},
    stored::Stored,
    unscheduled::Unscheduled,
    watch_status::{Source, WatchStatus, WatchStatuses},
};
use crate::{
    cluster::{Access, Change, Cluster, Reach, Version},
    k8s::{Key, Kind, Object, Str},
};

/// Counts the changes to the model that may reach any pod.
pub type Revision = u64;

pub struct State {
    pub cluster: Cluster,
    pub revision: Revision,
    pub unscheduled: Unscheduled,
    pub watches: WatchStatuses,
    pub outbox: Outbox,
    pub census: Census,
    /// Counts the times that this replica has stopped leading. What it concluded before may since have been overruled.
    pub term: u64,
    /// The widest change since the last sweep of the pods began.
    pub unswept: Reach,
    pub news_for_pods: Arc<Notify>,
    pub news_for_workloads: Arc<Notify>,
    leadership: Leadership,
    audits: bool,
    knows_version: bool,
    is_synced: bool,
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
    pub fn new(options: &Options, outbox: Outbox, unscheduled: Unscheduled) -> Self {
        Self {
            cluster: Cluster::default(),
            revision: 0,
            watches: WatchStatuses::new(),
            outbox,
            census: Census::default(),
            term: 0,
            unscheduled,
            unswept: Reach::Nobody,
            news_for_pods: Arc::default(),
            news_for_workloads: Arc::default(),
            leadership: if options.leader_elect { Leadership::Standby } else { Leadership::Unlimited },
            audits: options.audits(),
            knows_version: false,
            is_synced: false,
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
            self.term += 1;
            self.census = Census::default();
            self.outbox.forget_wanted();
        }
    }

    pub fn knows_version(&self) -> bool {
        self.knows_version
    }

    pub fn set_version(&mut self, version: Version) {
        if !self.knows_version || self.cluster.version != version {
            info!(kubernetes = %version, "connected");
            self.knows_version = true;
            self.cluster.version = version;
            self.reconsider(Reach::Structure);
        }
    }

    pub fn update_watch(&mut self, source: Source, update: impl FnOnce(&mut WatchStatus)) {
        self.watches.of(source).update(update);
        self.outbox.has_work.notify_one();
        let was_synced = std::mem::replace(&mut self.is_synced, self.watches.are_synced());
        if self.is_synced && !was_synced {
            info!(nodes = self.cluster.nodes.len(), pending = self.cluster.waiting.len(), "synced");
            self.resume();
        }
    }

    /// Ends a list: what it has not named is gone. With any `access` but `Whole`, that is everything.
    pub fn conclude_list(&mut self, source: Source, access: Access) {
        let is_out_of_reach = access != Access::Whole;
        let listed = self.watches.of(source).listed.take().unwrap_or_default();
        let is_listed = |key: &Key| !is_out_of_reach && listed.contains(key);
        let unlisted = match source {
            Source::Model(kind) => {
                if self.cluster.coverage.set(kind, access) {
                    self.reconsider(Reach::Structure);
                }
                self.cluster.unlisted(kind, is_listed)
            }
            Source::Stored(output) => self.outbox.stored_keys(output).filter(|key| !is_listed(key)).cloned().collect(),
        };
        unlisted.iter().for_each(|key| self.remove(source, key));
        self.update_watch(source, |status| (status.has_answered, status.is_out_of_reach) = (true, is_out_of_reach));
    }

    pub fn apply(&mut self, mut object: Object) {
        // podfit's own event changes no verdict, and only its annotation is ever read.
        if let Object::Event(event) = &mut object
            && event.is_from_podfit()
        {
            event.message = Str::default();
            self.cluster.apply(object);
        } else {
            let change = self.cluster.apply(object);
            self.follow(change);
        }
    }

    pub fn apply_damaged(&mut self, kind: Kind, key: &Key) {
        let change = self.cluster.apply_damaged(kind, key);
        self.follow(change);
    }

    pub fn remove(&mut self, source: Source, key: &Key) {
        match source {
            Source::Model(kind) => {
                let change = self.cluster.remove(kind, key);
                self.follow(change);
            }
            Source::Stored(output) => {
                // The garbage collector takes a risk with its workload, and would take it again until the next audit.
                if output == Output::WorkloadRisk {
                    self.outbox.want(&output.at(key), Wanted::Undecided);
                }
                self.outbox.set_stored(&output.at(key), None);
            }
        }
    }

    pub fn put_stored(&mut self, target: &Target, stored: Stored) {
        self.outbox.set_stored(target, Some(stored));
        self.follow_inherited(target);
    }

    pub fn is_waiting(&self, pod: &Key, uid: &str) -> bool {
        self.cluster.waiting.get(pod).is_some_and(|pod| pod.metadata.uid == uid)
    }

    /// Without a current view of what is stored, a write could undo a newer one.
    pub fn next_write(&mut self) -> Result<Write, Option<Instant>> {
        let may_write = self.may_write();
        let is_open =
            |output| may_write && (output == Output::Event || self.watches.is_current(Source::Stored(output)));
        self.outbox.next_write(is_open)
    }

    /// Has every waiting pod and every workload judged again.
    pub fn reconsider(&mut self, reach: Reach) {
        self.revision += 1;
        self.unswept = self.unswept.max(reach);
        self.news_for_pods.notify_one();
        self.news_for_workloads.notify_one();
    }

    /// Has a pod reconciled that waits, or takes back what was said of one that did.
    pub fn follow_pod(&mut self, key: &Key) {
        let Some((workload, uid)) = self.unscheduled.update(&self.cluster, key) else { return };
        if !self.is_waiting(key, &uid) && self.leadership != Leadership::Standby {
            self.outbox.want(&Output::SchedulingDiagnosis.at(key), Wanted::Absent);
            self.outbox.want(&Output::Event.at(key), Wanted::Absent);
        }
        if !self.unscheduled.workloads.contains_key(&workload) {
            self.census.pods.remove(&workload);
            self.reconsider(Reach::Churn);
        }
    }

    /// Has a diagnosis or a risk decided on that someone else has written.
    fn follow_inherited(&mut self, target: &Target) {
        if !self.may_write() {
            return;
        }
        let Some(stored) = self.outbox.inherited(target) else { return };
        match target.output {
            Output::SchedulingDiagnosis if self.is_waiting(&target.key, &stored.pod_uid) => {
                self.follow_pod(&target.key)
            }
            Output::WorkloadDiagnosis => self.reconsider(Reach::Churn),
            // The next audit comes by itself.
            Output::WorkloadRisk if self.audits => {}
            _ => _ = self.outbox.want(target, Wanted::Absent),
        }
    }

    fn resume(&mut self) {
        for output in Output::STORED {
            self.outbox.all_inherited(output).iter().for_each(|target| self.follow_inherited(target));
        }
        self.unscheduled.workloads.keys().for_each(|id| self.unscheduled.trigger(id));
        self.reconsider(Reach::Structure);
        self.outbox.has_work.notify_one();
    }

    fn follow(&mut self, change: Change) {
        if let Some(key) = change.pod {
            self.follow_pod(&key);
        }
        if change.reach != Reach::Nobody {
            self.reconsider(change.reach);
        }
    }
}

#[cfg(test)]
impl State {
    /// With every kind listed, and found empty.
    pub fn synced(options: &Options) -> Self {
        let (postpone, _) = futures::channel::mpsc::unbounded();
        let mut state = Self::new(options, Outbox::new(options, postpone), Unscheduled::new().0);
        Source::all().for_each(|source| state.conclude_list(source, Access::Whole));
        state
    }
}

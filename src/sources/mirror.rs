//! Keeps a model current by watches, with whatever rights the user has.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashSet;
use jiff::Timestamp;
use kube::{
    Api,
    api::ApiResource,
    runtime::watcher::{Event, InitialListStrategy},
};
use parking_lot::Mutex;
use tokio::{task::JoinSet, time::sleep_until};

use super::{
    LoadedCluster,
    client::{Backoff, Connection, Error, Failure, Link, Listing, Raw},
    watch::{EVENT_WATCH_TIMEOUT, Observer, Watch},
};
use crate::{
    api::WorkloadDiagnosis,
    cluster::{Access, Cluster},
    k8s::{Key, Kind, Object, Str},
};

/// With the grace that a slow server gets, a dead connection is noticed within the ten seconds for which
/// `status --wait` wants pods to stay ready.
const NEEDED_WATCH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Mirror {
    /// Where the kinds are watched that may not be watched in all namespaces.
    pub namespace: Str,
    model: Arc<Mutex<Model>>,
    /// The watches end with it.
    tasks: JoinSet<()>,
}

pub enum View {
    Listing,
    /// Why a needed kind is out of date.
    Lost(String),
    /// With the diagnoses that the controller has stored in the namespace.
    Current(Box<LoadedCluster>, Vec<WorkloadDiagnosis>),
}

#[derive(Default)]
struct Model {
    cluster: Cluster,
    stored: BTreeMap<Key, WorkloadDiagnosis>,
    /// The kinds that a view waits for, with their last failure.
    awaited: BTreeMap<Kind, Option<String>>,
}

/// What a watch is for.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// There is no view while it is out of date.
    Needed(Kind),
    /// A view waits only for its first answer.
    Optional(Kind),
    Stored,
}

struct Follower {
    source: Source,
    model: Arc<Mutex<Model>>,
    link: Arc<Link>,
    backoff: Backoff,
    /// What the model knows of the kind once the present list is whole.
    access: Access,
    /// What the list under way has named.
    listed: HashSet<Key>,
    has_watched: bool,
    is_troubled: bool,
}

impl Mirror {
    pub async fn start(
        connection: &Connection,
        namespace: Option<&str>,
        autoscaler_status: &Key,
        needed: &[Kind],
    ) -> Result<Self, Error> {
        let server = connection.connect().await?;
        let namespace = Str::new(namespace.unwrap_or(server.client.default_namespace()));
        let profiles = connection.scheduler_config.clone().unwrap_or_default();
        let model = Model {
            cluster: Cluster { version: server.version, profiles, ..Cluster::default() },
            awaited: Kind::ALL.iter().map(|kind| (*kind, None)).collect(),
            ..Model::default()
        };
        let link = Arc::new(Link::open(connection).await?);
        let mut mirror = Self { namespace, model: Arc::new(model.into()), tasks: JoinSet::new() };
        for &kind in Kind::ALL {
            let source = if needed.contains(&kind) { Source::Needed(kind) } else { Source::Optional(kind) };
            let watch = mirror.watch(&link, source);
            mirror.tasks.spawn(follow_kind(watch, kind, mirror.namespace.clone(), autoscaler_status.clone()));
        }
        mirror.tasks.spawn(follow_stored(mirror.watch(&link, Source::Stored), mirror.namespace.clone()));
        Ok(mirror)
    }

    pub fn view(&self) -> View {
        let model = self.model.lock();
        if let Some((kind, reason)) = model.awaited.iter().find_map(|(kind, reason)| Some((kind, reason.as_ref()?))) {
            return View::Lost(format!("cannot watch {}: {reason}", kind.api().plural));
        }
        if !model.awaited.is_empty() {
            return View::Listing;
        }
        // This machine's clock may be behind the cluster's.
        let now = Timestamp::now().max(model.cluster.now);
        let cluster = Cluster { now, ..model.cluster.clone() };
        View::Current(Box::new(LoadedCluster { cluster, now }), model.stored.values().cloned().collect())
    }

    fn watch(&self, link: &Arc<Link>, source: Source) -> Watch<Follower> {
        let follower = Follower {
            source,
            model: Arc::clone(&self.model),
            link: Arc::clone(link),
            backoff: Backoff::eager(),
            access: Access::Whole,
            listed: HashSet::default(),
            has_watched: false,
            is_troubled: true,
        };
        let timeout = if matches!(source, Source::Needed(_)) { NEEDED_WATCH_TIMEOUT } else { EVENT_WATCH_TIMEOUT };
        // A streamed list would have to keep to the watch's short timeout.
        Watch::new(link, timeout, InitialListStrategy::ListWatch, follower)
    }
}

/// Ends only if the kind is out of reach.
async fn follow_kind(mut watch: Watch<Follower>, kind: Kind, namespace: Str, autoscaler_status: Key) {
    let client = watch.client();
    let mut access = Access::NotServed;
    for within in [None, Some(&namespace)] {
        watch.observer.access = within.cloned().map_or(Access::Whole, Access::OnlyIn);
        let failures = watch.run(&Listing::of(&client, kind, within.map(Str::as_str), &autoscaler_status)).await;
        let is_forbidden = failures.iter().any(|failure| failure.access == Access::Forbidden);
        access = if is_forbidden { Access::Forbidden } else { Access::NotServed };
        if !is_forbidden || !Listing::can_be_narrowed(kind) {
            break;
        }
    }
    let mut model = watch.observer.model.lock();
    model.end_list(kind, access, &HashSet::default());
    model.awaited.remove(&kind);
}

async fn follow_stored(mut watch: Watch<Follower>, namespace: Str) {
    let api = Api::namespaced_with(watch.client(), &namespace, &ApiResource::erase::<WorkloadDiagnosis>(&()));
    watch.run(&[Listing { api, fields: None }]).await;
}

impl Model {
    fn put(&mut self, kind: Kind, raw: &Raw) {
        let Some(object) = raw.decode(kind).ok().or_else(|| Object::unreadable(kind, raw.json())) else {
            self.cluster.apply_damaged(kind, &raw.key());
            return;
        };
        self.cluster.now = self.cluster.now.max(object.meta().creation_timestamp.unwrap_or_default());
        self.cluster.apply(object);
    }

    /// What the list has not named is gone.
    fn end_list(&mut self, kind: Kind, access: Access, listed: &HashSet<Key>) {
        for key in self.cluster.unlisted(kind, |key| listed.contains(key)) {
            self.cluster.remove(kind, &key);
        }
        self.cluster.coverage.set(kind, access);
    }

    fn take_stored(&mut self, event: Event<Raw>) {
        match event {
            Event::Init => self.stored.clear(),
            Event::InitApply(raw) | Event::Apply(raw) => {
                self.stored.remove(&raw.key());
                if let Ok(diagnosis) = serde_json::from_str(raw.json()) {
                    self.stored.insert(raw.key(), diagnosis);
                }
            }
            Event::Delete(raw) => drop(self.stored.remove(&raw.key())),
            Event::InitDone => {}
        }
    }
}

impl Observer for Follower {
    fn take(&mut self, event: Event<Raw>) {
        let mut model = self.model.lock();
        let (Source::Needed(kind) | Source::Optional(kind)) = self.source else { return model.take_stored(event) };
        let is_needed = self.source == Source::Needed(kind);
        match event {
            Event::Init => {
                self.listed.clear();
                self.is_troubled = true;
                if is_needed {
                    model.awaited.entry(kind).or_default();
                }
            }
            Event::InitApply(raw) => {
                self.listed.insert(raw.key());
                model.put(kind, &raw);
            }
            Event::InitDone => {
                model.end_list(kind, self.access.clone(), &std::mem::take(&mut self.listed));
                if !is_needed {
                    model.awaited.remove(&kind);
                }
            }
            Event::Apply(raw) => model.put(kind, &raw),
            Event::Delete(raw) => drop(model.cluster.remove(kind, &raw.key())),
        }
    }

    fn is_listed(&self) -> bool {
        true
    }

    fn is_troubled(&self) -> bool {
        self.is_troubled
    }

    fn recover(&mut self) {
        (self.has_watched, self.is_troubled) = (true, false);
        if let Source::Needed(kind) = self.source {
            self.model.lock().awaited.remove(&kind);
        }
    }

    /// A server that has just started refuses what it is about to allow, so a watch that has worked is kept.
    fn gives_up(&self, failure: &Failure) -> bool {
        !self.has_watched && failure.access != Access::Failing
    }

    async fn back_off(&mut self, failure: &Failure) {
        self.is_troubled = true;
        match self.source {
            Source::Needed(kind) => drop(self.model.lock().awaited.insert(kind, Some(failure.message.clone()))),
            Source::Optional(kind) => {
                let mut model = self.model.lock();
                if model.awaited.remove(&kind).is_some() {
                    model.cluster.coverage.set(kind, Access::Failing);
                }
            }
            Source::Stored => {}
        }
        self.link.reconnect_after(failure).await;
        sleep_until(self.backoff.begin(failure.retry_after)).await;
    }
}

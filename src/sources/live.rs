//! Lists every kind once, page by page, with whatever rights the user has.

use std::{cell::RefCell, fmt::Debug, io, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use jiff::Timestamp;
use kube::{Api, Resource, api::ListParams, core::NamespaceResourceScope};
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::{LoadedCluster, snapshot::Kinds, template_digest};
use crate::{
    api::{SchedulingDiagnosis, WorkloadDiagnosis},
    cluster::{Access, Cluster},
    k8s::{Key, Kind, Object},
    sources::client::{self, List, Listing, Server},
};

const LISTS_AT_ONCE: usize = 8;
/// The API server gives up on a request after a minute.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
const PAUSES_BEFORE_RETRY: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("you may not list pods in namespace {0}. Choose another with -n, or ask for the role view there")]
    NoPods(String),
    #[error("the API server failed to list pods: {0}")]
    PodsFailing(String),
    #[error(transparent)]
    Output(#[from] io::Error),
}

pub struct Lister<'a> {
    pub server: &'a Server,
    /// Where to look for the kinds that may not be listed in all namespaces.
    pub namespace: &'a str,
    pub autoscaler_status: &'a Key,
    /// Counts objects.
    pub progress: ProgressBar,
}

/// How a round of lists went.
#[derive(Default)]
pub struct Listed {
    pub kinds: Kinds,
    pub failures: Vec<Failure>,
}

#[derive(Default)]
pub struct StoredDiagnoses {
    pub of_pods: Vec<SchedulingDiagnosis>,
    pub of_workloads: Vec<WorkloadDiagnosis>,
}

/// A list that failed, or an object in it that could not be decoded.
pub struct Failure {
    pub kind: Kind,
    pub reason: String,
}

/// Shared by the lists that run at once.
struct Sink<'a> {
    take: &'a mut dyn FnMut(Object) -> io::Result<()>,
    failures: Vec<Failure>,
}

impl Lister<'_> {
    pub async fn read_cluster(&self) -> Result<(LoadedCluster, Vec<Failure>), Error> {
        let mut cluster = Cluster { version: self.server.version, ..Cluster::default() };
        let mut newest = Timestamp::MIN;
        let mut take = |object: Object| {
            newest = newest.max(object.meta().creation_timestamp.unwrap_or(newest));
            cluster.apply(object);
            Ok(())
        };
        let listed = self.list_all(&mut take).await?;
        for (kind, access) in listed.kinds {
            cluster.coverage.set(kind, access);
        }
        // This machine's clock may be behind the cluster's.
        cluster.now = Timestamp::now().max(newest);
        Ok((LoadedCluster { now: cluster.now, cluster }, listed.failures))
    }

    /// Hands over each object that an analysis may look at.
    pub async fn list_all(&self, take: &mut dyn FnMut(Object) -> io::Result<()>) -> Result<Listed, Error> {
        let sink = RefCell::new(Sink { take, failures: Vec::new() });
        let lists =
            stream::iter(Kind::ALL).map(async |kind| Ok::<_, Error>((*kind, self.list_kind(*kind, &sink).await?)));
        let kinds: Kinds = lists.buffer_unordered(LISTS_AT_ONCE).try_collect().await?;
        self.progress.finish_and_clear();
        let mut failures = sink.into_inner().failures;
        failures.sort_by_key(|failure| failure.kind);
        match kinds.get(&Kind::Pod) {
            Some(Access::Whole | Access::OnlyIn(_)) => Ok(Listed { kinds, failures }),
            Some(Access::Forbidden) => Err(Error::NoPods(self.namespace.to_owned())),
            _ => {
                let failure = failures.into_iter().rfind(|failure| failure.kind == Kind::Pod);
                Err(Error::PodsFailing(failure.map_or_else(|| "not found".to_owned(), |failure| failure.reason)))
            }
        }
    }

    /// What the controller has written, or nothing if it is not installed or its diagnoses may not be read.
    pub async fn stored_diagnoses(&self) -> StoredDiagnoses {
        let (of_pods, of_workloads) = futures::join!(self.stored(), self.stored());
        StoredDiagnoses { of_pods, of_workloads }
    }

    async fn stored<K>(&self) -> Vec<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned,
    {
        let api = Api::<K>::namespaced(self.server.client.clone(), self.namespace);
        self.in_time(api.list(&ListParams::default())).await.map(|list| list.items).unwrap_or_default()
    }

    async fn list_kind(&self, kind: Kind, sink: &RefCell<Sink<'_>>) -> io::Result<Access> {
        let access = self.list_within(kind, None, sink).await?;
        if access != Access::Forbidden || !Listing::can_be_narrowed(kind) {
            return Ok(access);
        }
        Ok(match self.list_within(kind, Some(self.namespace), sink).await? {
            Access::Whole => Access::OnlyIn(self.namespace.into()),
            lacking => lacking,
        })
    }

    async fn list_within(&self, kind: Kind, namespace: Option<&str>, sink: &RefCell<Sink<'_>>) -> io::Result<Access> {
        for listing in Listing::of(&self.server.client, kind, namespace, self.autoscaler_status) {
            match self.list(kind, listing, sink).await? {
                Access::NotServed => {}
                access => return Ok(access),
            }
        }
        Ok(Access::NotServed)
    }

    async fn list(&self, kind: Kind, listing: Listing, sink: &RefCell<Sink<'_>>) -> io::Result<Access> {
        let mut list = List::new(&listing, self.server.chunk_size);
        let mut pauses = PAUSES_BEFORE_RETRY.into_iter();
        let mut access = Access::Whole;
        loop {
            let raw = match self.in_time(list.next()).await {
                Ok(Some(raw)) => raw,
                Ok(None) => return Ok(access),
                Err(error) if error.access != Access::Failing => return Ok(error.access),
                // A server in trouble sheds load, so a failure is tried again. Silence has cost enough time already.
                Err(error) => {
                    if !error.has_timed_out
                        && let Some(pause) = pauses.next()
                    {
                        sleep(pause.max(error.retry_after)).await;
                        continue;
                    }
                    sink.borrow_mut().failures.push(Failure { kind, reason: error.message });
                    return Ok(Access::Failing);
                }
            };
            self.progress.inc(1);
            let Sink { take, failures } = &mut *sink.borrow_mut();
            match raw.decode(kind) {
                Ok(mut object) if object.is_read() => {
                    if template_digest::applies_to(kind) {
                        template_digest::note(&mut object, &serde_json::from_str(raw.json()).unwrap_or_default());
                    }
                    take(object)?;
                }
                Ok(_) => {}
                Err(error) => {
                    failures.push(Failure { kind, reason: format!("{}: {error}", raw.key()) });
                    // A pod on a node leaves a stand-in that holds its room, and another takes none.
                    if kind != Kind::Pod {
                        access = Access::Damaged;
                    }
                    if let Some(stand_in) = Object::unreadable(kind, raw.json()) {
                        take(stand_in)?;
                    }
                }
            }
        }
    }

    async fn in_time<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, client::Failure> {
        client::Failure::within(self.server.request_timeout.unwrap_or(PAGE_TIMEOUT), request).await
    }
}

//! Lists every kind once, page by page, with whatever rights the user has.

use std::{cell::RefCell, io, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use jiff::Timestamp;
use kube::{Api, api::ListParams, core::ObjectList};
use serde::de::DeserializeOwned;

use super::{Reading, snapshot::Kinds};
use crate::{
    api::SchedulingDiagnosis,
    client::{Listing, Server, access_after, describe},
    cluster::{Access, Cluster},
    objects::{Key, Kind, Object, Scope},
};

const PAGE_SIZE: u32 = 500;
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

/// A list that failed, or an object in it that could not be decoded.
pub struct Failure {
    pub kind: Kind,
    pub reason: String,
}

type Sink<'a> = RefCell<(&'a mut dyn FnMut(Object) -> io::Result<()>, Vec<Failure>)>;

impl Lister<'_> {
    pub async fn read_cluster(&self) -> Result<(Reading, Vec<Failure>), Error> {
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
        Ok((Reading { cluster, now: Timestamp::now().max(newest) }, listed.failures))
    }

    /// Hands over each object that an analysis may look at.
    pub async fn list_all(&self, take: &mut dyn FnMut(Object) -> io::Result<()>) -> Result<Listed, Error> {
        let sink: Sink<'_> = RefCell::new((take, Vec::new()));
        let lists =
            stream::iter(Kind::ALL).map(async |kind| Ok::<_, Error>((*kind, self.list_kind(*kind, &sink).await?)));
        let kinds: Kinds = lists.buffer_unordered(LISTS_AT_ONCE).try_collect().await?;
        self.progress.finish_and_clear();
        let mut failures = sink.into_inner().1;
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
    pub async fn stored_diagnoses(&self) -> Vec<SchedulingDiagnosis> {
        let api = Api::namespaced(self.server.client.clone(), self.namespace);
        page(&api, &ListParams::default()).await.map(|list| list.items).unwrap_or_default()
    }

    async fn list_kind(&self, kind: Kind, sink: &Sink<'_>) -> io::Result<Access> {
        let access = self.list_within(kind, None, sink).await?;
        if access != Access::Forbidden || kind.api().scope == Scope::Cluster || kind == Kind::ConfigMap {
            return Ok(access);
        }
        Ok(match self.list_within(kind, Some(self.namespace), sink).await? {
            Access::Whole => Access::OnlyIn(self.namespace.into()),
            lacking => lacking,
        })
    }

    async fn list_within(&self, kind: Kind, namespace: Option<&str>, sink: &Sink<'_>) -> io::Result<Access> {
        for listing in Listing::of(&self.server.client, kind, namespace, self.autoscaler_status) {
            match self.list(kind, listing, sink).await? {
                Access::NotServed => {}
                access => return Ok(access),
            }
        }
        Ok(Access::NotServed)
    }

    async fn list(&self, kind: Kind, listing: Listing, sink: &Sink<'_>) -> io::Result<Access> {
        let mut params = ListParams { field_selector: listing.fields, limit: Some(PAGE_SIZE), ..ListParams::default() };
        loop {
            let outcome = page(&listing.api, &params).await;
            let (take, failures) = &mut *sink.borrow_mut();
            let list = match outcome {
                Ok(list) => list,
                Err(error) => {
                    let access = access_after(&error);
                    failures.extend((access == Access::Failing).then(|| Failure { kind, reason: describe(&error) }));
                    return Ok(access);
                }
            };
            self.progress.inc(list.items.len() as u64);
            for raw in list.items {
                match raw.decode(kind) {
                    Ok(object) if object.is_read() => take(object)?,
                    Ok(_) => {}
                    Err(error) => failures.push(Failure { kind, reason: format!("{}: {error}", raw.key()) }),
                }
            }
            params.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(Access::Whole);
            }
        }
    }
}

/// A server in trouble sheds load, so a failure is tried again. Silence is not: the user has waited long enough.
async fn page<K: Clone + DeserializeOwned + std::fmt::Debug>(
    api: &Api<K>,
    params: &ListParams,
) -> kube::Result<ObjectList<K>> {
    let mut pauses = PAUSES_BEFORE_RETRY.into_iter();
    loop {
        let outcome = tokio::time::timeout(PAGE_TIMEOUT, api.list(params)).await;
        match (outcome.map_err(|late| kube::Error::Service(late.into()))?, pauses.next()) {
            (Err(error), Some(pause)) if access_after(&error) == Access::Failing => tokio::time::sleep(pause).await,
            (outcome, _) => return outcome,
        }
    }
}

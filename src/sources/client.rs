//! The way to the API server, as watches and one-off lists share it.

mod backoff;
mod connection;
mod errors;
mod failure;
mod link;
mod list;
mod listing;
mod raw;

use std::time::Duration;

use kube::Client;

pub use self::{
    backoff::Backoff,
    connection::{Connection, parse_duration},
    errors::Error,
    failure::{Failure, NoAnswer, Reason},
    link::Link,
    list::List,
    listing::{DEFAULT_AUTOSCALER_STATUS, Listing, parse_key},
    raw::{Raw, key_of},
};
use crate::cluster::Version;

/// etcd's cost is mostly per page, and a [`List`] never holds one whole.
const PAGE_SIZE: u32 = 10_000;
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

/// A cluster that has answered.
#[derive(Clone)]
pub struct Server {
    pub client: Client,
    pub version: Version,
    pub chunk_size: u32,
    pub request_timeout: Option<Duration>,
}

impl Connection {
    /// Finds the cluster, and asks for its version.
    pub async fn connect(&self) -> Result<Server, Error> {
        let (client, server) = self.client().await?;
        let chunk_size = self.chunk_size.unwrap_or(PAGE_SIZE);
        let request_timeout = self.request_timeout();
        let limit = request_timeout.unwrap_or(FIRST_ANSWER_TIMEOUT);
        let ask = async {
            loop {
                match server_version(&client).await.map_err(Failure::from) {
                    Err(busy) if !busy.retry_after.is_zero() => tokio::time::sleep(busy.retry_after).await,
                    answer => return answer,
                }
            }
        };
        match tokio::time::timeout(limit, ask).await.unwrap_or_else(|_| Err(Failure::timeout(limit))) {
            Ok(version) => Ok(Server { client, version, chunk_size, request_timeout }),
            Err(failure) if failure.is_about_credentials => Err(Error::of_credentials(failure.message)),
            Err(failure) => Err(Error::Unreachable { server, reason: failure.message }),
        }
    }
}

/// A server that names its version in an unknown way is taken for the default version.
pub async fn server_version(client: &Client) -> kube::Result<Version> {
    let info = client.apiserver_version().await?;
    let version: Version = info.git_version.parse().unwrap_or_default();
    Ok(version.emulating(info.emulation_minor.as_deref().unwrap_or_default()))
}

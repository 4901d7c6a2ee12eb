//! The way to the API server, as watches and one-off lists share it.

mod list;
mod listing;
mod raw;

use std::{error::Error as StdError, path::PathBuf, time::Duration};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

pub use self::{
    list::List,
    listing::{DEFAULT_AUTOSCALER_STATUS, Listing, access_after, parse_key},
    raw::Raw,
};
use crate::cluster::Version;

const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

/// Which cluster to talk to.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Connection {
    /// The kubeconfig file to use, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use, in place of the current one
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no cluster is configured: {0}. Set KUBECONFIG, or pass --kubeconfig or --context")]
    NoCluster(String),
    #[error("the kubeconfig's credentials cannot be used: {0}. Check that kubectl works with them")]
    Credentials(String),
    #[error("cannot reach the cluster at {server}: {reason}. Check that it runs and that the kubeconfig is right")]
    Unreachable { server: String, reason: String },
}

/// A cluster that has answered.
#[derive(Clone)]
pub struct Server {
    pub client: Client,
    pub version: Version,
}

impl Connection {
    /// Finds the cluster as kubectl does, or else from inside a pod, and asks for its version.
    ///
    /// The client does not retry: its own retries can sleep for minutes, unseen.
    pub async fn connect(&self) -> Result<Server, Error> {
        let mut config = self.config().await.map_err(|error| Error::NoCluster(error.to_string()))?;
        config.default_retry = false;
        let agent = http::HeaderValue::from_static(concat!("podfit/", env!("CARGO_PKG_VERSION")));
        config.headers.push((http::header::USER_AGENT, agent));
        let server = config.cluster_url.to_string();
        let client = Client::try_from(config).map_err(|error| Error::Credentials(describe(&error)))?;
        let reason = match tokio::time::timeout(FIRST_ANSWER_TIMEOUT, server_version(&client)).await {
            Ok(Ok(version)) => return Ok(Server { client, version }),
            Ok(Err(kube::Error::Api(status))) if status.code == 401 => return Err(Error::Credentials(status.message)),
            Ok(Err(error)) => describe(&error),
            Err(_) => format!("no answer in {} s", FIRST_ANSWER_TIMEOUT.as_secs()),
        };
        Err(Error::Unreachable { server, reason })
    }

    async fn config(&self) -> Result<Config, KubeconfigError> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        match &self.kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await,
            None if self.context.is_some() => Config::from_kubeconfig(&options).await,
            None => Config::from_kubeconfig(&options).await.or_else(|error| Config::incluster().map_err(|_| error)),
        }
    }
}

/// A server that names its version in an unknown way is taken for the newest known.
pub async fn server_version(client: &Client) -> kube::Result<Version> {
    Ok(client.apiserver_version().await?.git_version.parse().unwrap_or_default())
}

/// The server's own words, or else the innermost cause. The layers between say only which library passed it on.
pub fn describe(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error {
        return status.message.clone();
    }
    let causes = std::iter::successors(Some(error as &dyn StdError), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

//! From kubectl's flags and the kubeconfig to a client.

mod kubeconfig;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderValue, Uri, header::USER_AGENT};
use jiff::SignedDuration;
use kube::{Client, client::ClientBuilder};
use tower::util::MapResultLayer;

use super::errors::{Error, describe, keep_retry_after};
use crate::{api::Remedy, cluster::Profiles, sources::scheduler_config, text::ClusterFlags};

/// Far beyond any use, and near enough for every clock to add.
const LONGEST_DURATION: Duration = Duration::from_hours(24 * 365);

/// Which cluster to talk to, and as whom.
#[derive(Clone, clap::Args)]
pub struct Connection {
    /// The kubeconfig file to use, in place of KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use, in place of the current one
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, global = true, value_name = "URL", value_parser = parse_server)]
    server: Option<Uri>,
    /// The certificate of the authority that signed the server's
    #[arg(long, global = true, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// Do not check the server's certificate, which makes the connection unsafe
    #[arg(long, global = true, conflicts_with = "certificate_authority")]
    insecure_skip_tls_verify: bool,
    /// A bearer token, in place of the kubeconfig's credentials
    #[arg(long, global = true)]
    token: Option<String>,
    /// The user or service account to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate. May be repeated
    #[arg(long, global = true, value_name = "GROUP")]
    as_group: Vec<String>,
    /// How long to wait for each answer of the server, such as 5s. 0 leaves it to podfit
    #[arg(long, global = true, value_name = "DURATION", default_value = "0", value_parser = parse_timeout)]
    request_timeout: Duration,
    /// How many objects to list at a time. 0 lists each kind at once [default: 10000, and 1000 in the controller]
    #[arg(long, global = true, value_name = "COUNT")]
    pub chunk_size: Option<u32>,
    /// kube-scheduler's KubeSchedulerConfiguration, if it is not the default
    #[arg(long, global = true, value_name = "FILE", value_parser = scheduler_config::read)]
    pub scheduler_config: Option<Arc<Profiles>>,
    /// Where the flags and the kubeconfig have led.
    #[arg(skip)]
    address: OnceLock<Uri>,
}

impl Connection {
    pub fn request_timeout(&self) -> Option<Duration> {
        Some(self.request_timeout).filter(|limit| !limit.is_zero())
    }

    /// Repeats in each command the flags that chose the cluster. One that cannot take them is left out.
    pub fn add_flags_to<'a>(&self, remedies: impl IntoIterator<Item = &'a mut Remedy>) {
        let proxied = self.address.get().map(origin_and_path).filter(|(_, path)| !path.is_empty());
        let flags = ClusterFlags {
            kubeconfig: self.kubeconfig.as_ref().map(|path| path.to_string_lossy().into_owned()),
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            server: self.server.as_ref().map(origin_and_path).map(|(origin, path)| origin + &path),
            proxied,
        };
        for remedy in remedies {
            remedy.command = flags.add_to(&remedy.command).unwrap_or_default();
        }
    }

    /// A client with no connection open yet, and the way that it takes, for messages.
    ///
    /// It does not retry: kube's retries can sleep for minutes, unseen.
    pub async fn client(&self) -> Result<(Client, String), Error> {
        let mut config = self.config().await.map_err(|error| Error::NoCluster(error.to_string()))?;
        self.override_user(&mut config.auth_info);
        config.default_retry = false;
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("podfit/", env!("CARGO_PKG_VERSION")))));
        // A proxy's address may hold a password.
        let proxy = config.proxy_url.as_ref().and_then(Uri::host).unwrap_or_default().to_owned();
        let (origin, path) = origin_and_path(self.address.get_or_init(|| config.cluster_url.clone()));
        let route = match proxy.as_str() {
            "" => format!("{origin}{path}"),
            proxy => format!("{origin}{path} through the proxy {proxy}"),
        };
        let builder = ClientBuilder::try_from(config).map_err(|error| match error {
            kube::Error::ProxyProtocolUnsupported { .. } => Error::Proxy(proxy),
            other => Error::of_credentials(describe(&other)),
        })?;
        Ok((builder.with_layer(&MapResultLayer::new(keep_retry_after)).build(), route))
    }
}

/// Without a password, a query or a last slash.
fn origin_and_path(address: &Uri) -> (String, String) {
    let host = address.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    (format!("{}://{host}", address.scheme_str().unwrap_or("https")), address.path().trim_end_matches('/').to_owned())
}

fn parse_server(text: &str) -> Result<Uri, http::uri::InvalidUri> {
    if text.contains("://") { text.parse() } else { format!("https://{text}").parse() }
}

/// kubectl reads a bare number as seconds.
fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).or_else(|_| parse_duration(&format!("{text}s")))
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().and_then(|signed| Duration::try_from(signed).ok());
    duration
        .filter(|duration| *duration <= LONGEST_DURATION)
        .ok_or("expected a duration such as 0s, 500ms, 30s or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_read_as_kubectl_reads_it() {
        assert_eq!(["0", "5", "2m"].map(|text| parse_timeout(text).unwrap().as_secs()), [0, 5, 120]);
        assert!(["", "-1", "soon"].iter().all(|text| parse_timeout(text).is_err()));
    }
}

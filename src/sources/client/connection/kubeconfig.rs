//! Finds the cluster and the user as kubectl does, where kube alone would differ.

use std::{env, net::IpAddr, path::PathBuf};

use http::Uri;
use kube::{
    Config,
    config::{AuthInfo, KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::Connection;

impl Connection {
    /// Finds the cluster as kubectl does: in the kubeconfig, else by `--server` alone, else from inside a pod.
    pub(super) async fn config(&self) -> Result<Config, KubeconfigError> {
        let (context, cluster, user) = (self.context.clone(), self.cluster.clone(), self.user.clone());
        let is_chosen = self.kubeconfig.is_some() || context.is_some() || cluster.is_some() || user.is_some();
        let options = KubeConfigOptions { context, cluster, user };
        let found = match self.kubeconfig.as_ref().map_or_else(default_kubeconfig, Kubeconfig::read_from) {
            Ok(kubeconfig) => self.resolve(kubeconfig, &options).await,
            Err(error) => Err(error),
        };
        match found {
            Err(
                KubeconfigError::CurrentContextNotSet | KubeconfigError::FindPath | KubeconfigError::ReadConfig(..),
            ) if self.server.is_some() && !is_chosen => self.resolve(blank_kubeconfig()?, &options).await,
            Err(error) if !is_chosen && self.server.is_none() => {
                let mut config = Config::incluster().map_err(|_| error)?;
                // The server is near, and compressing a large list only keeps it busy for longer.
                config.disable_compression = true;
                Ok(config)
            }
            found => found,
        }
    }

    async fn resolve(
        &self,
        mut kubeconfig: Kubeconfig,
        options: &KubeConfigOptions,
    ) -> Result<Config, KubeconfigError> {
        let mut named_proxies = Vec::new();
        for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
            named_proxies.extend(cluster.proxy_url.as_ref().and_then(|proxy| proxy.parse::<Uri>().ok()));
            cluster.server = self.server.as_ref().map(Uri::to_string).or(cluster.server.take());
            if self.certificate_authority.is_some() || self.insecure_skip_tls_verify {
                cluster.certificate_authority = self.certificate_authority.clone();
                cluster.certificate_authority_data = None;
                cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            }
        }
        let mut config = Config::from_custom_kubeconfig(kubeconfig, options).await?;
        if let Some(proxy) = config.proxy_url.take_if(|proxy| !named_proxies.contains(proxy)) {
            config.proxy_url = environment_proxy(proxy, &config.cluster_url);
        }
        Ok(config)
    }

    pub(super) fn override_user(&self, user: &mut AuthInfo) {
        if let Some(token) = &self.token {
            (user.auth_provider, user.exec, user.username) = (None, None, None);
            user.token = Some(token.as_str().into());
        }
        user.impersonate = self.as_user.clone().or(user.impersonate.take());
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
        // A public OIDC client has no secret, and kube would not refresh its token without one.
        if let Some(provider) = user.auth_provider.as_mut().filter(|provider| provider.name == "oidc") {
            provider.config.entry("client-secret".to_owned()).or_default();
        }
    }
}

/// kubectl passes over the files of `KUBECONFIG` that do not exist, where kube stops at them.
fn default_kubeconfig() -> Result<Kubeconfig, KubeconfigError> {
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let present: Vec<PathBuf> = env::split_paths(&listed).filter(|path| path.exists()).collect();
    if present.is_empty() {
        return Kubeconfig::read();
    }
    present.into_iter().try_fold(Kubeconfig::default(), |merged, path| merged.merge(Kubeconfig::read_from(path)?))
}

fn blank_kubeconfig() -> Result<Kubeconfig, KubeconfigError> {
    Kubeconfig::from_yaml(
        "{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {}}]}",
    )
}

/// `HTTPS_PROXY` as Go reads it: it needs no scheme, and is not for plain HTTP or for this machine.
fn environment_proxy(proxy: Uri, server: &Uri) -> Option<Uri> {
    let host = server.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if is_local || server.scheme_str() != Some("https") {
        return None;
    }
    if proxy.scheme().is_some() { Some(proxy) } else { format!("http://{proxy}").parse().ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_from_the_environment_is_used_where_kubectl_uses_it() {
        for (proxy, server, expected) in [
            ("http://proxy:3128", "https://cluster.example", Some("http://proxy:3128/")),
            ("proxy:3128", "https://10.0.0.1:6443", Some("http://proxy:3128/")),
            ("proxy:3128", "http://cluster.example", None),
            ("proxy:3128", "https://localhost:6443", None),
            ("proxy:3128", "https://127.0.0.2:6443", None),
            ("proxy:3128", "https://[::1]:6443", None),
        ] {
            let used = environment_proxy(proxy.parse().unwrap(), &server.parse().unwrap());
            assert_eq!(used.map(|proxy| proxy.to_string()).as_deref(), expected, "{server}");
        }
    }
}

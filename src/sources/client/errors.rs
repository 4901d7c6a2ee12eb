//! What went wrong on the way to the API server, in words that a user can act on.

use std::error::Error as StdError;

use http::{Response, StatusCode, header::RETRY_AFTER};
use kube::{
    client::AuthError,
    core::{Status, response::StatusDetails},
};
use tower::BoxError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no cluster is configured: {0}. Set KUBECONFIG, or pass --kubeconfig or --context")]
    NoCluster(String),
    #[error("the kubeconfig's credentials cannot be used: {0}. Check that kubectl works with them")]
    Credentials(String),
    #[error(
        "the kubeconfig's client certificate is X.509 version 1, which podfit's TLS library does not accept. \
        Have it signed again with an extension, such as extendedKeyUsage=clientAuth, or go through kubectl proxy"
    )]
    OldCertificate,
    #[error("cannot use the proxy {0}: podfit speaks http, https and socks5. Check proxy-url and HTTPS_PROXY")]
    Proxy(String),
    #[error("cannot reach the cluster at {server}: {reason}. Check that it runs and that the kubeconfig is right")]
    Unreachable { server: String, reason: String },
}

impl Error {
    pub(super) fn of_credentials(reason: String) -> Self {
        // kube does not export rustls's error, so only its words tell.
        if reason.contains("UnsupportedCertVersion") { Self::OldCertificate } else { Self::Credentials(reason) }
    }
}

/// The server's own words, or else the innermost cause. The layers between say only which library passed it on.
pub(super) fn describe(error: &kube::Error) -> String {
    let innermost = causes(error).last().map(ToString::to_string).unwrap_or_default();
    match (error, causes(error).find_map(|cause| cause.downcast_ref())) {
        (kube::Error::Api(status), _) => status.message.clone(),
        // kube's own message quotes the plugin's environment and output, where a token may stand.
        (_, Some(AuthError::AuthExecRun { out, .. })) => {
            let said = format!("the exec plugin ended with {}. {}", out.status, String::from_utf8_lossy(&out.stderr));
            said.trim_end_matches(['.', ' ', '\n']).to_owned()
        }
        (_, Some(AuthError::AuthExecStart(_))) => format!("the exec plugin did not start: {innermost}"),
        (_, Some(AuthError::Oidc(_))) => format!("the OIDC token could not be refreshed: {innermost}"),
        _ => innermost,
    }
}

pub(super) fn causes(error: &kube::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &dyn StdError), |error| (*error).source())
}

/// A server that sheds load says how long to wait only in a header, which kube's error would lose.
pub(super) fn keep_retry_after<B>(answer: Result<Response<B>, BoxError>) -> Result<Response<B>, BoxError> {
    let response = answer?;
    let code = response.status();
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match (code, seconds) {
        (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, Some(retry_after_seconds)) => {
            let mut status = Status::failure(&format!("the server answers {code}"), "").with_code(code.as_u16());
            status.details = Some(StatusDetails {
                name: String::new(),
                group: String::new(),
                kind: String::new(),
                uid: String::new(),
                causes: Vec::new(),
                retry_after_seconds,
            });
            Err(kube::Error::Api(status.boxed()).into())
        }
        _ => Ok(response),
    }
}

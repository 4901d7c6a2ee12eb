//! A request to the API server that did not succeed.

use std::time::Duration;

use kube::{client::AuthError, runtime::watcher};

use super::errors::{causes, describe};
use crate::cluster::Access;

/// A proxy may ask for hours.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Failure {
    /// The HTTP status, if there was an answer.
    pub code: Option<u16>,
    /// What it would mean for a list.
    pub access: Access,
    pub message: String,
    /// Zero unless the server has asked for a pause.
    pub retry_after: Duration,
    pub has_timed_out: bool,
    pub is_about_credentials: bool,
    /// A conflict need not mean this: admission has them too, when it counts an object against a quota.
    pub already_exists: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("no answer in {0:?}")]
pub struct NoAnswer(pub Duration);

/// A metric label.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Timeout,
    Unreachable,
    Forbidden,
    NotFound,
    Conflict,
    Throttled,
    ServerError,
    Invalid,
}

impl Failure {
    /// kube sets no limit on how long an answer may take.
    pub async fn within<T>(limit: Duration, request: impl Future<Output = kube::Result<T>>) -> Result<T, Self> {
        tokio::time::timeout(limit, request).await.map_err(|_| Self::timeout(limit))?.map_err(Self::from)
    }

    pub fn timeout(limit: Duration) -> Self {
        kube::Error::Service(NoAnswer(limit).into()).into()
    }

    pub fn reason(&self) -> Reason {
        match self.code {
            None if self.has_timed_out => Reason::Timeout,
            None => Reason::Unreachable,
            Some(401 | 403) => Reason::Forbidden,
            Some(404) => Reason::NotFound,
            Some(409) => Reason::Conflict,
            Some(429) => Reason::Throttled,
            Some(500..) => Reason::ServerError,
            Some(_) => Reason::Invalid,
        }
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let status = if let kube::Error::Api(status) = &error { Some(status) } else { None };
        let code = status.map(|status| status.code);
        let pause = status.and_then(|status| status.details.as_ref()).map_or(0, |details| details.retry_after_seconds);
        Self {
            code,
            access: match code {
                Some(404) => Access::NotServed,
                Some(403) => Access::Forbidden,
                _ => Access::Failing,
            },
            message: describe(&error),
            retry_after: Duration::from_secs(pause.into()).min(LONGEST_RETRY_AFTER),
            already_exists: status.is_some_and(|status| status.is_already_exists()),
            has_timed_out: causes(&error).any(|cause| cause.is::<NoAnswer>()),
            is_about_credentials: code == Some(401) || causes(&error).any(|cause| cause.is::<AuthError>()),
        }
    }
}

impl From<watcher::Error> for Failure {
    fn from(error: watcher::Error) -> Self {
        use watcher::Error::*;

        Self::from(match error {
            InitialListFailed(cause) | WatchStartFailed(cause) | WatchFailed(cause) => cause,
            WatchError(status) => kube::Error::Api(status),
            NoResourceVersion => kube::Error::Service(error.into()),
        })
    }
}

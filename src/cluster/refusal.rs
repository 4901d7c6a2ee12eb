//! Why the API server would refuse to create a pod or a claim.

use super::Owner;
use crate::{
    api::Action,
    k8s::{Key, Kind, Quantity, SecurityCheck, SecurityLevel, Str},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    NoSuch { kind: Kind, name: Str },
    RequestAboveLimit { container: Str, resource: Str },
    OutsideLimitRange { range: Str, resource: Str, broken: Box<BrokenBound> },
    SelectorConflict { runtime_class: Str, key: Str },
    QuotaExceeded(Box<QuotaExcess>),
    QuotaNeedsValue { quota: Str, entry: Str },
    PodSecurity { level: SecurityLevel, failed: Vec<SecurityCheck> },
    WebhookDown(Box<DownWebhook>),
}

impl Refusal {
    /// The kind of remedy that ends it.
    pub fn action(&self) -> Action {
        match self {
            Self::QuotaExceeded(_) => Action::RaiseQuota,
            Self::NoSuch { .. } | Self::WebhookDown(_) => Action::FixAdmission,
            _ => Action::FixManifest,
        }
    }
}

/// One bound of a LimitRange, and what the object states in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct BrokenBound {
    /// `Container`, `Pod` or `PersistentVolumeClaim`.
    pub per: Str,
    pub bound: Bound,
    pub value: Quantity,
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Min,
    Max,
    /// Of the limit to the request.
    Ratio,
}

/// A webhook that fails closed, and has no ready pod.
#[derive(Clone, Debug, PartialEq)]
pub struct DownWebhook {
    /// The kind and name of the object that lists it.
    pub kind: Kind,
    pub configuration: Str,
    pub name: Str,
    pub service: Key,
    /// The workload behind the Service, if it was read.
    pub server: Option<Owner>,
    /// The refused pod would serve it.
    pub is_own: bool,
    /// Its Service, or all that stood behind that, is gone.
    pub is_left_over: bool,
}

/// One entry of a quota that a pod or a claim would take past its limit.
#[derive(Clone, Debug, PartialEq)]
pub struct QuotaExcess {
    pub quota: Str,
    /// As the quota names it: `requests.cpu`.
    pub entry: Str,
    pub requested: Quantity,
    pub used: Quantity,
    pub hard: Quantity,
}

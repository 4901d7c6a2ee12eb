//! Why the API server would refuse to create a pod.

use crate::k8s::{Kind, Quantity, Str};

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    NoSuch { kind: Kind, name: Str },
    RequestAboveLimit { container: Str, resource: Str },
    OutsideLimitRange { range: Str, resource: Str },
    SelectorConflict { runtime_class: Str, key: Str },
    QuotaExceeded(Box<QuotaExcess>),
    QuotaNeedsValue { quota: Str, entry: Str },
}

/// One entry of a quota that a pod would take past its limit.
#[derive(Clone, Debug, PartialEq)]
pub struct QuotaExcess {
    pub quota: Str,
    /// As the quota names it: `requests.cpu`.
    pub entry: Str,
    pub requested: Quantity,
    pub used: Quantity,
    pub hard: Quantity,
}

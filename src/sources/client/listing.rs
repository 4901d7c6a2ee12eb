//! Where each kind is listed, and which of its objects the server can leave out.

use itertools::Itertools;
use kube::{Api, Client, api::ApiResource};

use super::Raw;
use crate::k8s::{Key, Kind, Scope};

pub const DEFAULT_AUTOSCALER_STATUS: &str = "kube-system/cluster-autoscaler-status";

/// The bulk of a cluster's events. A field selector has no "or", so it cannot name the few that are wanted.
const UNREAD_EVENT_REASONS: [&str; 11] = [
    "Scheduled",
    "Pulled",
    "Created",
    "Started",
    "BackOff",
    "SuccessfulCreate",
    "SuccessfulDelete",
    "ScalingReplicaSet",
    "Completed",
    "SawCompletedJob",
    "PolicyViolation",
];

/// What to list or watch.
#[derive(Clone, Debug)]
pub struct Listing {
    pub api: Api<Raw>,
    /// The field selector.
    pub fields: Option<String>,
}

impl Listing {
    /// Whether a namespace makes a difference to [`Self::of`].
    pub fn can_be_narrowed(kind: Kind) -> bool {
        kind.api().scope == Scope::Namespace && kind != Kind::ConfigMap
    }

    /// One for each version of the kind that podfit can read, best first. Without a namespace, it covers all.
    pub fn of(client: &Client, kind: Kind, namespace: Option<&str>, autoscaler_status: &Key) -> Vec<Self> {
        let names = kind.api();
        let (namespace, fields) = match kind {
            Kind::ConfigMap => {
                (Some(autoscaler_status.namespace.as_str()), Some(format!("metadata.name={}", autoscaler_status.name)))
            }
            // A pod that its kubelet rejected is Failed.
            Kind::Pod => (namespace, Some("status.phase!=Succeeded".to_owned())),
            Kind::Event => {
                (namespace, Some(UNREAD_EVENT_REASONS.iter().map(|reason| format!("reason!={reason}")).join(",")))
            }
            _ if names.scope == Scope::Cluster => (None, None),
            _ => (namespace, None),
        };
        let listing = |version: &&str| {
            let resource = ApiResource {
                group: names.group.to_owned(),
                version: (*version).to_owned(),
                api_version: names.api_version(version),
                kind: names.name.to_owned(),
                plural: names.plural.to_owned(),
            };
            let api = match namespace {
                Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
                None => Api::all_with(client.clone(), &resource),
            };
            Self { api, fields: fields.clone() }
        };
        names.versions.iter().map(listing).collect()
    }
}

/// Reads a flag of the form `NAMESPACE/NAME`.
pub fn parse_key(text: &str) -> Result<Key, String> {
    match text.split('/').collect_tuple() {
        Some((namespace, name)) if !namespace.is_empty() && !name.is_empty() => {
            Ok(Key::new(&namespace.into(), &name.into()))
        }
        _ => Err(format!("expected NAMESPACE/NAME, such as {DEFAULT_AUTOSCALER_STATUS}")),
    }
}

//! Who owns an object's source. A patch would be undone by it, or would make Helm's next upgrade fail.

use crate::{
    cluster::{Cluster, Owner},
    k8s::{INSTANCE_LABEL, Kind, Meta, OwnerReference, Str, annotation},
    simulation::Operation,
    text::{Formatter, Text, own, public, text},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Manager {
    /// The release's name is empty if only a label tells of Helm.
    Helm {
        release: Str,
    },
    ArgoCd {
        application: Str,
    },
    Flux {
        kind: &'static str,
        name: Str,
    },
    Addon,
    Operator {
        kind: Str,
        name: Str,
    },
}

impl Manager {
    /// GitOps comes first, since the charts that it installs carry Helm's marks too.
    pub fn of(meta: &Meta) -> Option<Self> {
        let label = |key: &str| meta.labels.get(key).cloned();
        if let Some(owner) = operator_of(meta) {
            return Some(Self::Operator { kind: owner.kind.clone(), name: owner.name.clone() });
        }
        if let Some(application) = meta.argo_application() {
            return Some(Self::ArgoCd { application });
        }
        if let Some(name) = label("helm.toolkit.fluxcd.io/name") {
            return Some(Self::Flux { kind: "HelmRelease", name });
        }
        if let Some(name) = label("kustomize.toolkit.fluxcd.io/name") {
            return Some(Self::Flux { kind: "Kustomization", name });
        }
        if let Some(release) = meta.annotations.get(annotation::HELM_RELEASE) {
            return Some(Self::Helm { release: release.clone() });
        }
        if label("app.kubernetes.io/managed-by").is_some_and(|tool| tool == "Helm") {
            return Some(Self::Helm { release: label(INSTANCE_LABEL).unwrap_or_default() });
        }
        label("addonmanager.kubernetes.io/mode").filter(|mode| mode == "Reconcile").map(|_| Self::Addon)
    }

    /// Of the object that the operation edits.
    pub fn behind(cluster: &Cluster, operation: &Operation) -> Option<Self> {
        let of_workload = |owner: &Owner| {
            let meta = &cluster.workload(owner)?.metadata;
            let above = cluster.owners(&meta.namespace, &meta.labels, meta.controller());
            Self::of(meta).or_else(|| above.iter().find_map(|each| Self::of(&cluster.workload(each)?.metadata)))
        };
        match operation {
            Operation::EditTemplate { owner, .. } | Operation::AllowUnavailable { deployment: owner, .. } => {
                of_workload(owner)
            }
            Operation::Recreate { pods, .. } => Self::of(&pods.first()?.metadata),
            Operation::EditRuntimeClass { name, .. } => Self::of(&cluster.runtime_classes.named(name)?.metadata),
            Operation::RaiseQuota { quota, .. } => Self::of(&cluster.quotas.get(quota)?.metadata),
            _ => None,
        }
    }

    /// Where the change is made: `the values of Helm release shop`.
    pub fn source(&self, f: &Formatter<'_>) -> Text {
        match self {
            Self::Helm { release } if release.is_empty() => "the values of its Helm release".into(),
            Self::Helm { release } => text!(f, "the values of Helm release {}", own(release)),
            Self::ArgoCd { application } if application.is_empty() => "the source of its Argo CD application".into(),
            Self::ArgoCd { application } => text!(f, "the source of Argo CD application {}", own(application)),
            Self::Flux { kind, name } => text!(f, "the source of Flux {} {}", *kind, own(name)),
            Self::Addon => "the add-on's settings".into(),
            Self::Operator { kind, name } if kind == "Pod" => {
                text!(f, "the settings of the program in pod {}", own(name))
            }
            Self::Operator { kind, name } if kind == "ClusterServiceVersion" => {
                text!(f, "the config of the OLM Subscription that installed {}", own(name))
            }
            Self::Operator { kind, name } => text!(f, "{} {}", public(kind), own(name)),
        }
    }
}

/// An operator need not mark its reference as the controller's. OLM does not.
fn operator_of(meta: &Meta) -> Option<&OwnerReference> {
    let is_custom = |owner: &&OwnerReference| owner.api_version.contains('.') && !owner.api_version.contains("k8s.io/");
    let owner = meta.controller().or_else(|| meta.owner_references.iter().find(is_custom))?;
    (!Kind::of(&owner.api_version, &owner.kind).is_some_and(Kind::makes_pods)).then_some(owner)
}

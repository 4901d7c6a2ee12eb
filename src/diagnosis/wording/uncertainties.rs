//! What podfit could not read or evaluate, and how to supply it.

use crate::{
    cluster::Access,
    k8s::Kind,
    scheduler::{Feature, Uncertainty},
};

/// As kubectl and RBAC name the kind.
fn resource(kind: Kind) -> String {
    let api = kind.api();
    if api.group.is_empty() { api.plural.to_owned() } else { format!("{}.{}", api.plural, api.group) }
}

pub fn lack(uncertainty: &Uncertainty) -> String {
    match uncertainty {
        Uncertainty::Unread { kind, access } => {
            let plural = kind.api().plural;
            match access {
                Access::NotInFile | Access::Whole => format!("the input has no {plural}"),
                Access::OnlyIn(namespace) => format!("{plural} may be listed only in namespace {namespace}"),
                Access::Forbidden => format!("listing {plural} is forbidden"),
                Access::NotServed => {
                    format!("the cluster does not serve {} {plural}", kind.api().preferred_api_version())
                }
                Access::Failing => format!("the API server fails to list {plural}"),
            }
        }
        Uncertainty::Expression { claim, error } => {
            format!("podfit cannot evaluate a CEL selector of device claim {claim} ({error})")
        }
        Uncertainty::SearchTooLong { claim } => format!("device claim {claim} has too many combinations to try"),
        Uncertainty::LeftToChance { claim } => {
            format!("the scheduler's verdict on the `All` alternative of device claim {claim} varies between attempts")
        }
        Uncertainty::NewerFeature(newer) => format!("podfit does not evaluate {}", feature(*newer)),
        Uncertainty::Neighbours => {
            "the input has pods of one namespace only, so the nodes may be fuller than they look".to_owned()
        }
    }
}

pub fn cure(uncertainty: &Uncertainty) -> String {
    match uncertainty {
        Uncertainty::Unread { kind, access: Access::NotInFile | Access::Whole } => {
            format!("Add the output of `kubectl get {} -A -o yaml`, or use `podfit snapshot`.", resource(*kind))
        }
        Uncertainty::Unread { kind, access: Access::Forbidden | Access::OnlyIn(_) } => {
            format!("Grant list and watch on {} in a ClusterRole, or ask an operator to run podfit.", resource(*kind))
        }
        Uncertainty::Unread { access: Access::Failing, .. } => {
            "Check the API server's health, and try again.".to_owned()
        }
        Uncertainty::Neighbours => {
            "Add the output of `kubectl get pods -A -o yaml`, or use `podfit snapshot`.".to_owned()
        }
        Uncertainty::LeftToChance { .. } => "Give that alternative a count, or put it first.".to_owned(),
        _ => "Go by the scheduler's message for this part.".to_owned(),
    }
}

pub fn feature(feature: Feature) -> &'static str {
    match feature {
        Feature::DeviceSharing => "shared, partitioned or tainted devices",
        Feature::DeviceBackedResources => "extended resources that a DeviceClass supplies",
        Feature::GangScheduling => "gang scheduling",
        Feature::DeclaredFeatures => "features that a node must declare",
        Feature::RequiredCsiDriver => "CSI drivers that must be on the node first",
    }
}

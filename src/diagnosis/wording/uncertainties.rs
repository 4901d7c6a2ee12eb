//! What podfit could not read or evaluate, and how to supply it.

use crate::{
    cluster::{Access, Version},
    k8s::Kind,
    scheduler::{Feature, PodRule, Uncertainty},
    text::{Formatter, Text, own, public, text},
};

/// As kubectl and RBAC name the kind.
fn resource(kind: Kind) -> Text {
    let api = kind.api();
    public(if api.group.is_empty() { api.plural.to_owned() } else { format!("{}.{}", api.plural, api.group) })
}

pub fn lack(f: &Formatter<'_>, uncertainty: &Uncertainty) -> Text {
    match uncertainty {
        Uncertainty::Unread { kind, access } => {
            let plural = kind.api().plural;
            match access {
                Access::NotInFile | Access::Whole => text!(f, "the input has no {}", plural),
                Access::OnlyIn(namespace) => text!(f, "{} may be listed only in namespace {}", plural, own(namespace)),
                Access::Forbidden => text!(f, "listing {} is forbidden", plural),
                Access::NotServed => {
                    text!(f, "the cluster does not serve {} {}", public(kind.api().preferred_api_version()), plural)
                }
                Access::Damaged => text!(f, "some {} could not be decoded", plural),
                Access::Failing => text!(f, "the API server fails to list {}", plural),
            }
        }
        Uncertainty::Expression { claim, error } => {
            text!(f, "podfit cannot evaluate a CEL selector of device claim {} ({})", own(claim), own(error))
        }
        Uncertainty::SearchTooLong { claim } => {
            text!(f, "device claim {} has too many combinations to try", own(claim))
        }
        Uncertainty::LeftToChance { claim } => {
            text!(
                f,
                "the scheduler's verdict on the `All` alternative of device claim {} varies between attempts",
                own(claim)
            )
        }
        Uncertainty::NewerFeature(newer) => text!(f, "podfit does not evaluate {}", feature(*newer)),
        Uncertainty::Neighbours => {
            "the input may lack other namespaces' pods, so the nodes may be fuller than they look".into()
        }
        Uncertainty::TooLarge(rule) => {
            text!(f, "podfit left out the pod's {}: there is too much to check", pod_rule(*rule))
        }
        Uncertainty::OldSnapshot => {
            "the snapshot is from an older podfit, and lacks fields that this pod turns on".into()
        }
        Uncertainty::OwnerSelector => {
            "the default spread constraints go by a ReplicationController, which podfit does not read".into()
        }
        Uncertainty::UnreadablePod(pod) => {
            text!(f, "podfit could not read {}, and so does not know the room on its node", f.other_pod(pod))
        }
        Uncertainty::NewerRelease(server) => text!(
            f,
            "the scheduler's verdict differs, probably because the cluster runs {} and this podfit knows the rules only up to {}",
            public(server.release()),
            public(Version::NEWEST_KNOWN.release())
        ),
    }
}

pub fn remedy(f: &Formatter<'_>, uncertainty: &Uncertainty) -> Text {
    match uncertainty {
        Uncertainty::Unread { kind, access: Access::NotInFile | Access::Whole } => {
            text!(f, "Add the output of `kubectl get {} -A -o yaml`, or use `podfit snapshot`.", resource(*kind))
        }
        Uncertainty::Unread { kind, access: Access::Forbidden | Access::OnlyIn(_) } => {
            text!(f, "Grant list and watch on {} in a ClusterRole, or ask an operator to run podfit.", resource(*kind))
        }
        Uncertainty::Unread { access: Access::Failing, .. } => "Check the API server's health, and try again.".into(),
        Uncertainty::Unread { access: Access::Damaged, .. } => {
            "podfit's warning or log names what it could not decode. Mend that, or upgrade podfit.".into()
        }
        Uncertainty::Neighbours => "Add the output of `kubectl get pods -A -o yaml`, or use `podfit snapshot`.".into(),
        Uncertainty::LeftToChance { .. } => "Give that alternative a count, or put it first.".into(),
        Uncertainty::OldSnapshot => "Take a new snapshot.".into(),
        Uncertainty::NewerRelease(_) => "Go by the scheduler's message, and upgrade podfit.".into(),
        _ => "Go by the scheduler's message for this part.".into(),
    }
}

fn pod_rule(rule: PodRule) -> &'static str {
    match rule {
        PodRule::Tolerations => "tolerations",
        PodRule::NodeAffinity => "node selector and node affinity",
        PodRule::Volumes => "volumes",
        PodRule::SpreadConstraints => "spread constraints",
        PodRule::PodAffinity => "pod affinity and anti-affinity",
    }
}

fn feature(feature: Feature) -> &'static str {
    match feature {
        Feature::DeviceConstraint => "one of the device claim's constraints",
    }
}

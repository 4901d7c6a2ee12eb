//! What an autoscaler will do for the pod.

use super::{
    Formatter,
    amounts::{amount, amount_of},
    text::{listed, sentence, when},
};
use crate::{
    diagnosis::autoscalers::{Evidence, Ignored, Obstacle, Provider, Scaling, pool_name},
    k8s::Str,
};

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "cluster-autoscaler",
            Self::Karpenter => "karpenter",
        }
    }

    pub(super) fn subject(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "the autoscaler",
            Self::Karpenter => "Karpenter",
        }
    }

    pub(super) fn group_noun(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "node group",
            Self::Karpenter => "NodePool",
        }
    }
}

impl Formatter<'_> {
    /// The position in full, with the autoscaler's own words.
    pub fn scaling(&self, scaling: &Scaling) -> String {
        let said = scaling.said.as_ref().map(|said| self.quote(said)).filter(|quote| !quote.is_empty());
        let said = said.map(|quote| format!(" Its last event says{quote}."));
        let gist = sentence(&self.gist(scaling, |name| name.to_owned()));
        sentence(&format!("{gist}{}.{}", self.detail(scaling), said.unwrap_or_default()))
    }

    /// The position in a few words, for the summary. It gives the reason too if that fits in `bytes`.
    pub(super) fn scaling_in_short(&self, scaling: &Scaling, bytes: usize) -> String {
        let gist = self.gist(scaling, |name| pool_name(name).to_owned());
        let reason = match &scaling.evidence {
            Evidence::NoGroupFits(Some((_, Obstacle::OnNewNode(_)))) => String::new(),
            Evidence::Backoff { error, .. } if !error.is_empty() => self.detail(scaling),
            Evidence::Backoff { .. } | Evidence::AtOtherLimit => {
                self.quote(scaling.said.as_deref().unwrap_or_default())
            }
            _ => self.detail(scaling),
        };
        sentence(&format!("{gist}{}.", when(gist.len() + reason.len() < bytes, &reason)))
    }

    fn gist(&self, scaling: &Scaling, shorten: fn(&str) -> String) -> String {
        let provider = scaling.provider.unwrap_or(Provider::ClusterAutoscaler);
        let (who, noun) = (provider.subject(), provider.group_noun());
        let named = |name: &Str| {
            if self.may_name(name) && !name.is_empty() {
                format!("{noun} {}", shorten(name))
            } else {
                format!("a {noun}")
            }
        };
        match &scaling.evidence {
            Evidence::NotDetected => "there is no sign of cluster-autoscaler or Karpenter".to_owned(),
            Evidence::StatusForbidden => {
                "there is no sign of an autoscaler, but podfit may not read its status ConfigMap".to_owned()
            }
            Evidence::StaleSince(time) => {
                format!("{who} has not updated its status since {}", time.strftime("%F %H:%M UTC"))
            }
            Evidence::ScalingUp { group, .. } => format!("{who} is adding a node to {}", named(group)),
            Evidence::NoGroups { .. } => format!("{who} manages no node group, so no node will come"),
            Evidence::NoReadyPool { .. } => format!("{who} has no ready NodePool, so no node will come"),
            Evidence::Ignores(why) => format!("{who} ignores {}", ignored(why)),
            Evidence::NoGroupFits(_) => format!("{who} has no {noun} whose nodes would take it"),
            Evidence::NotAutoscaled { pool } => {
                format!("{who} does not manage {}, which would take the pod", self.group("pool", pool))
            }
            Evidence::Backoff { group, .. } => format!("{who} has failed to grow {}", named(group)),
            Evidence::AtMaximum { group, size } => format!("{who} has {} at its maximum of {size}", named(group)),
            Evidence::AtPoolLimit { pool, resource, used, limit } => {
                format!("{who} is held by the {resource} limit of {}: {used} of {limit} used", named(pool))
            }
            Evidence::AtOtherLimit => format!("{who} is at one of its limits"),
            Evidence::Initializing => format!("{who} is still initializing"),
            Evidence::ClusterUnhealthy => format!("{who} has stopped, because too many nodes are unready"),
            Evidence::CouldGrow { group } => {
                format!("{who} could grow {}, which would take the pod, but has not yet", named(group))
            }
            Evidence::ShapeUnknown { group } => {
                format!("{who} may bring a suitable node from {}; podfit cannot see its size", named(group))
            }
            Evidence::Unexplained => format!("{who} has given no reason that podfit can check"),
        }
    }

    fn detail(&self, scaling: &Scaling) -> String {
        let noun = scaling.provider.unwrap_or(Provider::ClusterAutoscaler).group_noun();
        match &scaling.evidence {
            Evidence::ScalingUp { from: Some(from), to: Some(to), .. } if to > from => {
                format!(" (from {from} to {to} nodes)")
            }
            Evidence::NoGroups { flags } if !flags.is_empty() && !self.is_redacted() => {
                format!(". It finds nothing with {}", listed(flags))
            }
            Evidence::NoReadyPool { pool: Some((pool, why)) } => {
                format!(": {} is not ready{}", self.group(noun, pool), self.quote(why))
            }
            Evidence::NoGroupFits(Some((group, obstacle))) => {
                format!(". In {}: {}", self.group(noun, group), self.obstacle(obstacle))
            }
            Evidence::Backoff { error, .. } => self.quote(error),
            _ => String::new(),
        }
    }

    fn obstacle(&self, obstacle: &Obstacle) -> String {
        match obstacle {
            Obstacle::OnNewNode(blocker) => self.blocker(blocker),
            Obstacle::Taint(taint) => format!("{} is not tolerated", self.taint(taint)),
            Obstacle::Requirement(wanted) => format!("no node could have {}", self.requirement(wanted)),
            Obstacle::TooSmall { resource, requested, largest } => {
                format!(
                    "the pod needs {}, and instances may have {}",
                    amount_of(resource, *requested),
                    amount(resource, *largest)
                )
            }
        }
    }
}

fn ignored(why: &Ignored) -> String {
    match why {
        Ignored::DaemonSet => "DaemonSet pods".to_owned(),
        Ignored::Priority { priority, cutoff } => {
            format!("the pod: its priority {priority} is below the cutoff of {cutoff}")
        }
        Ignored::NotRefused => "a pod that no scheduler has marked Unschedulable".to_owned(),
        Ignored::Nominated => "a pod that has been promised a node".to_owned(),
        Ignored::Delayed => "the pod until its pod-scale-up-delay is over".to_owned(),
        Ignored::ProvisioningRequest => "a pod that consumes a ProvisioningRequest".to_owned(),
    }
}

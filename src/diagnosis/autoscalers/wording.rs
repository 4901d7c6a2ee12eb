//! What an autoscaler will do for the pod.

use crate::{
    diagnosis::autoscalers::{Evidence, Ignored, Obstacle, Provider, Scaling, pool_name},
    k8s::Str,
    text::{Formatter, Text, amount, amount_of, listed, public, text, when},
};

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "cluster-autoscaler",
            Self::Karpenter => "karpenter",
        }
    }

    pub fn subject(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "the autoscaler",
            Self::Karpenter => "Karpenter",
        }
    }

    pub fn group_noun(self) -> &'static str {
        match self {
            Self::ClusterAutoscaler => "node group",
            Self::Karpenter => "NodePool",
        }
    }
}

impl Formatter<'_> {
    /// The position in full, with the autoscaler's own words.
    pub fn scaling(&self, scaling: &Scaling) -> Text {
        let said = scaling.said.as_ref().map(|said| self.quote(said)).filter(|quote| !quote.is_empty());
        let said = said.map(|quote| text!(self, " Its last event says{}.", quote));
        text!(self, "{}{}.{}", self.gist(scaling, |name| name), self.detail(scaling), said)
    }

    /// The position in a few words, for the summary.
    pub fn scaling_in_short(&self, scaling: &Scaling, with_reason: bool) -> Text {
        let reason = match &scaling.evidence {
            Evidence::NoGroupFits(Some((_, Obstacle::OnNewNode(_)))) => Text::default(),
            Evidence::Backoff { error, .. } if !error.is_empty() => self.detail(scaling),
            Evidence::Backoff { .. } | Evidence::AtOtherLimit => {
                self.quote(scaling.said.as_deref().unwrap_or_default())
            }
            _ => self.detail(scaling),
        };
        text!(self, "{}{}.", self.gist(scaling, pool_name), when(with_reason, reason))
    }

    fn gist(&self, scaling: &Scaling, shorten: fn(&str) -> &str) -> Text {
        let provider = scaling.provider.unwrap_or(Provider::ClusterAutoscaler);
        let (who, noun) = (provider.subject(), provider.group_noun());
        let named = |name: &Str| {
            if self.may_name(name) && !name.is_empty() {
                text!(self, "{} {}", noun, public(shorten(name)))
            } else {
                text!(self, "a {}", noun)
            }
        };
        match &scaling.evidence {
            Evidence::NotDetected => "there is no sign of cluster-autoscaler or Karpenter".into(),
            Evidence::StatusForbidden => {
                "there is no sign of an autoscaler, but podfit may not read its status ConfigMap".into()
            }
            Evidence::StaleSince(time) => {
                text!(
                    self,
                    "{} has not updated its status since {}",
                    who,
                    public(time.strftime("%F %H:%M UTC").to_string())
                )
            }
            Evidence::ScalingUp { group, .. } => text!(self, "{} is adding a node to {}", who, named(group)),
            Evidence::NoGroups { .. } => text!(self, "{} manages no node group, so no node will come", who),
            Evidence::NoReadyPool { .. } => text!(self, "{} has no ready NodePool, so no node will come", who),
            Evidence::Ignores(why) => text!(self, "{} ignores {}", who, ignored(self, why)),
            Evidence::NoGroupFits(_) => text!(self, "{} has no {} whose nodes would take it", who, noun),
            Evidence::NotAutoscaled { pool } => {
                text!(self, "{} does not manage {}, which would take the pod", who, self.group("pool", pool))
            }
            Evidence::Backoff { group, .. } => text!(self, "{} has failed to grow {}", who, named(group)),
            Evidence::AtMaximum { group, size } => {
                text!(self, "{} has {} at its maximum of {}", who, named(group), size)
            }
            Evidence::AtPoolLimit { pool, resource, used, limit } => {
                text!(
                    self,
                    "{} is held by the {} limit of {}: {} of {} used",
                    who,
                    public(resource),
                    named(pool),
                    used,
                    limit
                )
            }
            Evidence::AtOtherLimit => text!(self, "{} is at one of its limits", who),
            Evidence::Initializing => text!(self, "{} is still initializing", who),
            Evidence::ClusterUnhealthy => text!(self, "{} has stopped, because too many nodes are unready", who),
            Evidence::CouldGrow { group } => {
                text!(self, "{} could grow {}, which would take the pod, but has not yet", who, named(group))
            }
            Evidence::ShapeUnknown { group } => {
                text!(self, "{} may bring a suitable node from {}; podfit cannot see its size", who, named(group))
            }
            Evidence::Unexplained => text!(self, "{} has given no reason that podfit can check", who),
        }
    }

    fn detail(&self, scaling: &Scaling) -> Text {
        let noun = scaling.provider.unwrap_or(Provider::ClusterAutoscaler).group_noun();
        match &scaling.evidence {
            Evidence::ScalingUp { from: Some(from), to: Some(to), .. } if to > from => {
                text!(self, " (from {} to {} nodes)", from, to)
            }
            Evidence::NoGroups { flags } if !flags.is_empty() && !self.is_redacted() => {
                text!(self, ". It finds nothing with {}", listed(flags.iter().map(public)))
            }
            Evidence::NoReadyPool { pool: Some((pool, why)) } => {
                text!(self, ": {} is not ready{}", self.group(noun, pool), self.quote(why))
            }
            Evidence::NoGroupFits(Some((group, obstacle))) => {
                text!(self, ". In {}: {}", self.group(noun, group), self.obstacle(obstacle))
            }
            Evidence::Backoff { error, .. } => self.quote(error),
            _ => Text::default(),
        }
    }

    fn obstacle(&self, obstacle: &Obstacle) -> Text {
        match obstacle {
            Obstacle::OnNewNode(blocker) => self.blocker(blocker),
            Obstacle::Taint(taint) => text!(self, "{} is not tolerated", self.taint(taint)),
            Obstacle::Requirement(wanted) => text!(self, "no node could have {}", self.requirement(wanted)),
            Obstacle::TooSmall { resource, requested, largest } => {
                text!(
                    self,
                    "the pod needs {}, and instances may have {}",
                    amount_of(resource, *requested),
                    amount(resource, *largest)
                )
            }
        }
    }

    pub fn autoscaler_advice(&self, provider: Provider, evidence: &Evidence) -> Text {
        let group = |name| self.group(provider.group_noun(), name);
        match evidence {
            Evidence::StaleSince(_) => "Check that cluster-autoscaler is running, and that its cloud credentials work.".into(),
            Evidence::NoGroups { .. } => {
                "Give the node groups the tags that the autoscaler's --node-group-auto-discovery flag names, or correct the flag. Check its region too.".into()
            }
            Evidence::NoReadyPool { pool: None } => "Create a NodePool.".into(),
            Evidence::NoReadyPool { pool: Some((pool, _)) } => text!(self, "Make {} ready: look at its conditions and its node class.", group(pool)),
            Evidence::Ignores(_) => "Raise the pod's priority to the autoscaler's cutoff, if it should bring up nodes.".into(),
            Evidence::NoGroupFits(_) => "Widen a NodePool's requirements, or add a NodePool that suits the pod.".into(),
            Evidence::NotAutoscaled { pool } => text!(self, "Put {} under the autoscaler.", self.group("pool", pool)),
            Evidence::Backoff { group: name, .. } => {
                text!(self, "Find out from the cloud why {} cannot grow (quota, capacity, addresses), or allow other machine types or zones.", group(name))
            }
            Evidence::AtMaximum { group: name, size } => text!(self, "Raise the maximum size of {} above {}.", group(name), size),
            Evidence::AtPoolLimit { pool, resource, limit, .. } => {
                text!(self, "Raise spec.limits.{} of {} above {}, by at least one whole node.", public(resource), group(pool), limit)
            }
            Evidence::ClusterUnhealthy => "Repair or remove the unready nodes, so that the autoscaler resumes.".into(),
            _ => text!(self, "Raise the limit that {}'s event on the pod names.", provider.subject()),
        }
    }
}

fn ignored(f: &Formatter<'_>, why: &Ignored) -> Text {
    match why {
        Ignored::DaemonSet => "DaemonSet pods".into(),
        Ignored::Priority { priority, cutoff } => {
            text!(f, "the pod: its priority {} is below the cutoff of {}", priority, cutoff)
        }
        Ignored::NotRefused => "a pod that no scheduler has marked Unschedulable".into(),
        Ignored::Nominated => "a pod that has been promised a node".into(),
        Ignored::Delayed => "the pod until its pod-scale-up-delay is over".into(),
        Ignored::ProvisioningRequest => "a pod that consumes a ProvisioningRequest".into(),
    }
}

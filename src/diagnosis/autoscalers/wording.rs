//! What an autoscaler will do for the pod, in words.

use super::{
    evidence::{Evidence, Ignored, Misfit, Obstacle, Provider, Scaling},
    group_names::pool_name,
};
use crate::{
    api::AutoscalerState,
    cluster::platforms::LaunchFault,
    k8s::Str,
    text::{Formatter, Text, amount, amount_of, clock, counted, listed, noun, public, text, when, with_unit},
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

/// The position in full, with the autoscaler's own words.
pub fn in_full(f: &Formatter<'_>, scaling: &Scaling) -> Text {
    let detail = detail(f, scaling, |name| name);
    let quote = f.quote(scaling.last_event.as_deref().unwrap_or_default());
    let last_event = (!detail.contains(&*quote)).then(|| text!(f, " Its last event says{}.", quote));
    text!(f, "{}{}.{}", gist(f, scaling, |name| name), detail, last_event)
}

/// The position as one sentence or two, for the summary.
pub fn in_short(f: &Formatter<'_>, scaling: &Scaling, with_detail: bool) -> Text {
    let detail = match &scaling.evidence {
        Evidence::NoGroupFits(Some(Misfit { obstacle: Obstacle::OnNewNode(_), .. })) => Text::default(),
        Evidence::AtOtherLimit => f.quote(scaling.last_event.as_deref().unwrap_or_default()),
        _ => detail(f, scaling, pool_name),
    };
    text!(f, "{}{}.", gist(f, scaling, pool_name), when(with_detail, detail))
}

/// For a pod whose wait is all about the autoscaler.
pub fn headline(f: &Formatter<'_>, evidence: &Evidence) -> Text {
    match evidence {
        Evidence::ScalingUp { group, .. } => {
            let pool = pool_name(group);
            let is_named = f.may_name(pool) && (1..=30).contains(&pool.len());
            text!(f, "waits for a new node{}", when(is_named, text!(f, " of pool {}", f.word(pool))))
        }
        Evidence::Backoff { group, .. } => text!(f, "{} fails to grow", f.group("pool", pool_name(group))),
        Evidence::NodeStuck { .. } => "its new node has not come up".into(),
        _ => match evidence.state() {
            AutoscalerState::Stale => "no worker node, and the autoscaler is silent",
            AutoscalerState::NoNodeGroups => "no worker node, and no pool is ready",
            AutoscalerState::NoGroupFits => "no worker node, and no pool would take it",
            AutoscalerState::AtLimit => "no worker node, and the autoscaler is at a limit",
            _ => "no worker node yet",
        }
        .into(),
    }
}

fn gist(f: &Formatter<'_>, scaling: &Scaling, shorten: fn(&str) -> &str) -> Text {
    let provider = scaling.provider.unwrap_or(Provider::ClusterAutoscaler);
    let (who, kind) = (provider.subject(), provider.group_noun());
    let named = |name: &Str| f.group(kind, shorten(name));
    match &scaling.evidence {
        Evidence::NotDetected => "there is no sign of cluster-autoscaler or Karpenter".into(),
        Evidence::StatusForbidden => {
            "there is no sign of an autoscaler, but podfit may not read its status ConfigMap".into()
        }
        Evidence::StaleSince(time) => {
            text!(f, "{} has not updated its status since {}", who, public(time.strftime("%F %H:%M UTC").to_string()))
        }
        Evidence::Silent { since } | Evidence::Overdue { since } => {
            text!(f, "{} could bring a node, but has said nothing since {}", who, clock(*since))
        }
        Evidence::ScalingUp { group, .. } if group.contains("-temporary-mig-") => {
            "GKE is creating a node pool for it".into()
        }
        Evidence::ScalingUp { group, .. } => text!(f, "{} is adding a node to {}", who, named(group)),
        Evidence::NoGroups { .. } => text!(f, "{} manages no node group, so no node will come", who),
        Evidence::NoReadyPool(None) => text!(f, "{} has no NodePool, so no node will come", who),
        Evidence::NoReadyPool(Some((pool, _))) => text!(f, "{} would suit, but is not ready", named(pool)),
        Evidence::Ignores(why) => text!(f, "{} ignores {}", who, ignored(f, why)),
        Evidence::NoGroupFits(Some(Misfit { group, obstacle: Obstacle::Taint(_), .. })) => {
            text!(f, "{} has a taint that the pod does not tolerate", named(group))
        }
        Evidence::NoGroupFits(Some(Misfit { group, obstacle, .. })) if let Some(lack) = in_template(f, obstacle) => {
            text!(f, "{} expects a new node of {} to {}", who, group_at_zero(f, group), lack)
        }
        Evidence::NoGroupFits(_) => text!(f, "{} has no {} whose nodes would take it", who, kind),
        Evidence::NotAutoscaled { pool } => {
            text!(f, "{} does not manage {}, which would take the pod", who, f.group("pool", pool))
        }
        Evidence::Backoff { group, fault, .. } => match fault {
            LaunchFault::NeverJoins => text!(f, "the new machines of {} never join the cluster", named(group)),
            LaunchFault::Quota => text!(f, "{} cannot grow {}: a cloud quota is used up", who, named(group)),
            LaunchFault::Addresses => text!(f, "{} cannot grow {}: its subnet has no free address", who, named(group)),
            LaunchFault::Permission => text!(f, "{} cannot grow {}: it lacks a permission", who, named(group)),
            LaunchFault::Capacity => text!(f, "{} cannot grow {}: the cloud has no capacity", who, named(group)),
            LaunchFault::Other => text!(f, "{} has failed to grow {}", who, named(group)),
        },
        Evidence::NodeStuck { group, name, since, .. } => {
            text!(
                f,
                "the new node of {}{} joined at {} and has not come up",
                named(group),
                f.aside(name),
                clock(*since)
            )
        }
        Evidence::AtMaximum { group, size } => {
            text!(f, "{} has {} at its maximum of {}", who, named(group), counted(*size, "node"))
        }
        Evidence::AtPoolLimit { pool, limit } => {
            text!(
                f,
                "{} is held by the {} limit of {}: {} of {} used",
                who,
                public(&limit.resource),
                named(pool),
                limit.used,
                limit.limit
            )
        }
        Evidence::StaticPool { pool, replicas } => {
            text!(f, "{} is static, with {}, and never grows for a pod", named(pool), counted(*replicas, "replica"))
        }
        Evidence::AtOtherLimit => text!(f, "{} is at one of its limits", who),
        Evidence::Initializing => text!(f, "{} is still initializing", who),
        Evidence::ClusterUnhealthy => text!(f, "{} has stopped, because too many nodes are unready", who),
        Evidence::CouldGrow { group } => {
            text!(f, "{} could grow {}, which would take the pod, but has not yet", who, named(group))
        }
        Evidence::ShapeUnknown { group } => {
            text!(f, "{} may bring a suitable node from {}; podfit cannot see its size", who, named(group))
        }
        Evidence::MayCreateGroup => "GKE creates node pools to suit, and has not spoken yet".into(),
        Evidence::Unexplained => text!(f, "{} has given no reason that podfit can check", who),
    }
}

fn detail(f: &Formatter<'_>, scaling: &Scaling, shorten: fn(&str) -> &str) -> Text {
    let kind = scaling.provider.unwrap_or(Provider::ClusterAutoscaler).group_noun();
    match &scaling.evidence {
        Evidence::ScalingUp { sizes: Some((from, to)), .. } if to > from => {
            text!(f, " (from {} to {})", from, counted(*to, "node"))
        }
        Evidence::NoGroups { flags } if !flags.is_empty() && !f.is_redacted() => {
            text!(f, ". It finds nothing with {}", listed(flags.iter().map(|flag| f.word(flag))))
        }
        Evidence::NoReadyPool(Some((_, Some(why)))) => text!(f, ": {}", f.condition(why)),
        Evidence::NoGroupFits(Some(Misfit { obstacle: Obstacle::Taint(taint), .. })) => {
            when(f.may_name_taint(taint), text!(f, ": {}", f.taint(taint)))
        }
        Evidence::NoGroupFits(Some(Misfit { group, obstacle, .. })) => {
            f.say(in_the_way(f, obstacle).map(|what| text!(f, ". In {}: {}", f.group(kind, shorten(group)), what)))
        }
        Evidence::Backoff { error, .. } | Evidence::NodeStuck { why: error, .. } => {
            f.say(f.verbatim(error).map(|error| text!(f, ". It reports: \"{}\"", error)))
        }
        _ => Text::default(),
    }
}

fn in_the_way(f: &Formatter<'_>, obstacle: &Obstacle) -> Option<Text> {
    Some(match obstacle {
        Obstacle::OnNewNode(blocker) => f.blocker(blocker),
        Obstacle::Requirement(wanted) => text!(f, "no node could have {}", f.requirement(wanted)),
        Obstacle::TooSmall { resource, requested, daemons, largest, allocatable } => {
            let daemons =
                when(*daemons > 0, text!(f, ", DaemonSets {}", with_unit(resource, amount(resource, *daemons))));
            let usable = allocatable.filter(|has| has != largest);
            let usable = usable.map(|has| text!(f, " ({} allocatable)", amount(resource, has)));
            let needs = amount_of(resource, *requested);
            let size = with_unit(resource, amount(resource, *largest));
            text!(f, "the pod needs {}{}, and its largest machine has {}{}", needs, daemons, size, usable)
        }
        Obstacle::NoLargeType => "no instance type is large enough".into(),
        Obstacle::NoType => "its requirements leave no instance type".into(),
        Obstacle::NoOffering => "the cloud has no offering of its instance types".into(),
        _ => return None,
    })
}

fn in_template(f: &Formatter<'_>, obstacle: &Obstacle) -> Option<Text> {
    Some(match obstacle {
        Obstacle::UnnamedTaint => "have a taint that the pod does not tolerate".into(),
        Obstacle::TemplateLabel(wanted) | Obstacle::TemplateZone(wanted) => text!(f, "lack {}", f.requirement(wanted)),
        Obstacle::TemplateLacks(resource) => text!(f, "have too little {}", noun(resource)),
        _ => return None,
    })
}

/// `name` is empty where podfit cannot tell which it is.
pub fn group_at_zero(f: &Formatter<'_>, name: &str) -> Text {
    match pool_name(name) {
        pool if !pool.is_empty() && f.may_name(pool) => text!(f, "the empty node group {}", f.word(pool)),
        _ => "an empty node group".into(),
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
        Ignored::DeviceClaims => "pods with device claims".into(),
        Ignored::RefusesItsNodes => "the pod, whose selector rules out its nodes".into(),
    }
}

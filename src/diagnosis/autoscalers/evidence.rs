//! An autoscaler's position on one pod.

use jiff::Timestamp;

use crate::{
    api::AutoscalerState,
    cluster::{Resource, platforms::LaunchFault},
    k8s::{Condition, Event, Quantity, Requirement, Str, Taint},
    scheduler::Blocker,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    ClusterAutoscaler,
    Karpenter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub provider: Option<Provider>,
    pub evidence: Evidence,
    /// Its newest event on the pod.
    pub last_event: Option<Str>,
    /// When cluster-autoscaler last refused the pod, if that is its newest word.
    pub refused_at: Option<Timestamp>,
    /// A group of unknown shape, or Karpenter, might yet bring a node that takes the pod.
    pub may_bring_node: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    NotDetected,
    StatusForbidden,
    StaleSince(Timestamp),
    /// Karpenter has a pool that suits, and has said nothing.
    Silent {
        since: Timestamp,
    },
    /// `sizes` are the group's, now and as it is to be.
    ScalingUp {
        group: Str,
        sizes: Option<(i64, i64)>,
    },
    NoGroups {
        flags: Vec<Str>,
    },
    /// With the pool that would suit, and the condition that keeps it from being ready.
    NoReadyPool(Option<(Str, Option<Condition>)>),
    Ignores(Ignored),
    /// With the group that comes closest, where that is known.
    NoGroupFits(Option<Misfit>),
    /// The pool that would take the pod is not among the autoscaler's groups.
    NotAutoscaled {
        pool: Str,
    },
    Backoff {
        group: Str,
        fault: LaunchFault,
        error: Str,
    },
    /// The node that came for the pod has joined, and is of no use. `name` is its own or its NodeClaim's.
    NodeStuck {
        group: Str,
        name: Str,
        since: Timestamp,
        why: Str,
    },
    AtMaximum {
        group: Str,
        size: i64,
    },
    AtPoolLimit {
        pool: Str,
        limit: Limit,
    },
    StaticPool {
        pool: Str,
        replicas: i64,
    },
    AtOtherLimit,
    Initializing,
    ClusterUnhealthy,
    CouldGrow {
        group: Str,
    },
    ShapeUnknown {
        group: Str,
    },
    MayCreateGroup,
    /// cluster-autoscaler runs, could bring a node, and has had its time.
    Overdue {
        since: Timestamp,
    },
    Unexplained,
}

/// One entry of a NodePool's `spec.limits`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub resource: Str,
    pub used: Quantity,
    pub limit: Quantity,
    /// What the limit must be to hold the new nodes, where their size is known.
    pub needed: Option<Quantity>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Misfit {
    pub group: Str,
    pub obstacle: Obstacle,
    /// It would hold the pod back even without the obstacle.
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ignored {
    DaemonSet,
    Priority { priority: i32, cutoff: i32 },
    NotRefused,
    Nominated,
    Delayed,
    ProvisioningRequest,
    DeviceClaims,
    RefusesItsNodes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    OnNewNode(Blocker),
    Taint(Taint),
    Requirement(Requirement),
    /// `daemons` is what DaemonSets would take of `largest`. A node of that size shows what is `allocatable`.
    TooSmall {
        resource: Resource,
        requested: i64,
        daemons: i64,
        largest: i64,
        allocatable: Option<i64>,
    },
    // These are known from the autoscaler's event alone. The first four are of the template of a group at zero.
    UnnamedTaint,
    TemplateLabel(Requirement),
    TemplateZone(Requirement),
    TemplateLacks(Resource),
    NoLargeType,
    NoType,
    NoOffering,
}

impl Scaling {
    pub fn new(provider: Provider, evidence: Evidence, event: Option<&Event>, may_bring_node: bool) -> Self {
        let refused_at = event.filter(|event| event.reason == "NotTriggerScaleUp").and_then(Event::time);
        Self {
            provider: Some(provider),
            evidence,
            last_event: event.map(|event| event.message.clone()),
            refused_at,
            may_bring_node,
        }
    }
}

impl Obstacle {
    pub fn is_of_group_at_zero(&self) -> bool {
        matches!(self, Self::UnnamedTaint | Self::TemplateLabel(_) | Self::TemplateZone(_) | Self::TemplateLacks(_))
    }
}

impl Misfit {
    pub fn new(group: &Str, obstacle: Obstacle) -> Self {
        Self { group: group.clone(), obstacle, limit: None }
    }
}

impl Evidence {
    pub fn backoff(group: Str, error: &str) -> Self {
        Self::Backoff { group, fault: LaunchFault::of(error), error: error.into() }
    }

    /// Whether a group has passed the pod's selector, and failed a later filter.
    pub fn proves_selector(&self) -> bool {
        let Self::NoGroupFits(Some(misfit)) = self else { return false };
        matches!(misfit.obstacle, Obstacle::TemplateLacks(_) | Obstacle::TemplateZone(_))
    }

    pub fn state(&self) -> AutoscalerState {
        match self {
            Self::NotDetected | Self::StatusForbidden => AutoscalerState::NotDetected,
            Self::StaleSince(_) | Self::Silent { .. } => AutoscalerState::Stale,
            Self::ScalingUp { .. } => AutoscalerState::ScalingUp,
            Self::NoGroups { .. } | Self::NoReadyPool(_) => AutoscalerState::NoNodeGroups,
            Self::Ignores(_) => AutoscalerState::IgnoresPod,
            Self::NoGroupFits(_) | Self::NotAutoscaled { .. } => AutoscalerState::NoGroupFits,
            Self::Backoff { .. } | Self::NodeStuck { .. } => AutoscalerState::Backoff,
            Self::AtMaximum { .. } | Self::AtPoolLimit { .. } | Self::StaticPool { .. } | Self::AtOtherLimit => {
                AutoscalerState::AtLimit
            }
            Self::Initializing
            | Self::ClusterUnhealthy
            | Self::CouldGrow { .. }
            | Self::ShapeUnknown { .. }
            | Self::MayCreateGroup
            | Self::Overdue { .. }
            | Self::Unexplained => AutoscalerState::Unknown,
        }
    }
}

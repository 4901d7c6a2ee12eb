//! What the filters report: typed evidence that is cheap to make and owns nothing large.

use std::sync::Arc;

use super::{DeviceProblem, Uncertainty};
use crate::{
    cluster::{HostPort, Plugin, PodInfo, Resource},
    k8s::{Quantity, Requirement, Str, Taint, TaintPurpose},
};

/// The first requirement that a node does not meet, and its own value. `None` if no term can match any node.
pub type Unmet = Option<(Arc<Requirement>, Option<Str>)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Blocker {
    Cordoned,
    Taint(Taint, TaintPurpose),
    Selector(Unmet),
    /// The node affinity that the scheduler's profile adds to every pod.
    AddedAffinity(Unmet),
    FeatureUndeclared(NodeFeature),
    Port {
        port: HostPort,
        holder: Arc<PodInfo>,
    },
    Resource(Shortage),
    DiskInUse {
        volume: Str,
        holder: Arc<PodInfo>,
    },
    ClaimInUse {
        claim: Str,
        holder: Arc<PodInfo>,
    },
    VolumeLimit {
        driver: Str,
        limit: usize,
        attached: usize,
        wanted: usize,
    },
    /// The CSIDriver asks that no pod goes to a node without it.
    DriverMissing {
        driver: Str,
    },
    /// The claim's volume cannot be reached from the node.
    VolumeElsewhere {
        claim: Str,
        plugin: Plugin,
    },
    NoVolume {
        claim: Str,
        class: Str,
        size: Option<Quantity>,
        why: NoVolume,
    },
    /// `plugins` all refuse the pod for it; the scheduler reports the first.
    Claim {
        claim: Str,
        problem: ClaimProblem,
        plugins: &'static [Plugin],
    },
    SpreadLabelMissing {
        constraint: usize,
        key: Str,
    },
    Skew {
        constraint: usize,
        key: Str,
        domain: Str,
        count: usize,
        fewest: usize,
        max_skew: i32,
    },
    /// `domain` is the node's value for `key`, if it has one.
    Affinity {
        term: usize,
        key: Str,
        domain: Option<Str>,
    },
    AntiAffinity {
        term: usize,
        key: Str,
        holder: Arc<PodInfo>,
    },
    /// A placed pod's own anti-affinity closes its domain to this pod.
    Repelled {
        key: Str,
        holder: Arc<PodInfo>,
    },
    /// `claim` is empty for the pod's extended resources, whose claim the scheduler has yet to make.
    Devices {
        claim: Str,
        problem: DeviceProblem,
    },
    /// The pod's requests, with what its devices would take of the node's own resources.
    ResourceWithDevices(Shortage),
    Unknown(Plugin, Uncertainty),
}

/// Under its name in a node's `status.declaredFeatures`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum NodeFeature {
    RestartAllContainersOnContainerExits,
    UserNamespacesHostNetworkSupport,
    VolumeBindMountOptions,
    #[strum(serialize = "DRAOptionalNodeOperations")]
    OptionalNodeOperations,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shortage {
    pub resource: Resource,
    pub requested: i64,
    /// Below zero on an overcommitted node.
    pub free: i64,
    /// What is free with only DaemonSet and static pods on the node.
    pub room: i64,
    pub allocatable: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NoVolume {
    /// No existing volume suits, and the class provisions none.
    NoneSuits,
    OutsideAllowedTopology,
    NoCapacity {
        largest: Option<Quantity>,
    },
    PromisedTo(Str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClaimProblem {
    Missing,
    EphemeralNotCreated,
    NotOwned,
    Lost {
        volume: Str,
    },
    Deleting,
    NoClass,
    ClassMissing {
        class: Str,
    },
    /// It names a volume, but the binding has not completed.
    HalfBound {
        volume: Str,
    },
    Unbound {
        class: Str,
    },
}

/// A blocker's code in the resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr, strum::VariantArray)]
pub enum Reason {
    Cordoned,
    UntoleratedTaint,
    NodeUnhealthy,
    SelectorMismatch,
    HostPortConflict,
    InsufficientResource,
    DiskInUse,
    ClaimInUse,
    VolumeLimitReached,
    VolumeNodeConflict,
    VolumeZoneConflict,
    NoVolumeAvailable,
    InsufficientStorage,
    ClaimMissing,
    ClaimUnbound,
    SpreadLabelMissing,
    SpreadSkew,
    PodAffinityUnmet,
    PodAntiAffinity,
    ExistingPodAntiAffinity,
    DeviceClaimMissing,
    DevicesUnavailable,
    DeviceError,
    Unknown,
    AddedAffinityMismatch,
    FeatureNotDeclared,
    CsiDriverMissing,
}

impl Blocker {
    pub fn plugin(&self) -> Plugin {
        match self {
            Self::Cordoned => Plugin::NodeUnschedulable,
            Self::Taint(..) => Plugin::TaintToleration,
            Self::Selector(_) | Self::AddedAffinity(_) => Plugin::NodeAffinity,
            Self::FeatureUndeclared(NodeFeature::OptionalNodeOperations) => Plugin::DynamicResources,
            Self::FeatureUndeclared(_) => Plugin::NodeDeclaredFeatures,
            Self::Port { .. } => Plugin::NodePorts,
            Self::Resource(_) => Plugin::NodeResourcesFit,
            Self::DiskInUse { .. } | Self::ClaimInUse { .. } => Plugin::VolumeRestrictions,
            Self::VolumeLimit { .. } | Self::DriverMissing { .. } => Plugin::NodeVolumeLimits,
            Self::NoVolume { .. } => Plugin::VolumeBinding,
            Self::Claim { plugins, .. } => plugins.first().copied().unwrap_or(Plugin::VolumeBinding),
            Self::SpreadLabelMissing { .. } | Self::Skew { .. } => Plugin::PodTopologySpread,
            Self::Affinity { .. } | Self::AntiAffinity { .. } | Self::Repelled { .. } => Plugin::InterPodAffinity,
            Self::Devices { .. } | Self::ResourceWithDevices(_) => Plugin::DynamicResources,
            Self::VolumeElsewhere { plugin, .. } | Self::Unknown(plugin, _) => *plugin,
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Cordoned | Self::Taint(_, TaintPurpose::Cordon) => Reason::Cordoned,
            Self::Taint(_, TaintPurpose::Deliberate) => Reason::UntoleratedTaint,
            Self::Taint(..) => Reason::NodeUnhealthy,
            Self::Selector(_) => Reason::SelectorMismatch,
            Self::AddedAffinity(_) => Reason::AddedAffinityMismatch,
            Self::FeatureUndeclared(_) => Reason::FeatureNotDeclared,
            Self::DriverMissing { .. } => Reason::CsiDriverMissing,
            Self::Port { .. } => Reason::HostPortConflict,
            Self::Resource(_) | Self::ResourceWithDevices(_) => Reason::InsufficientResource,
            Self::DiskInUse { .. } => Reason::DiskInUse,
            Self::ClaimInUse { .. } => Reason::ClaimInUse,
            Self::VolumeLimit { .. } => Reason::VolumeLimitReached,
            Self::VolumeElsewhere { plugin: Plugin::VolumeZone, .. } => Reason::VolumeZoneConflict,
            Self::VolumeElsewhere { .. } => Reason::VolumeNodeConflict,
            Self::NoVolume { why: NoVolume::NoCapacity { .. }, .. } => Reason::InsufficientStorage,
            Self::NoVolume { .. } => Reason::NoVolumeAvailable,
            Self::Claim { problem, .. } => problem.reason(),
            Self::SpreadLabelMissing { .. } => Reason::SpreadLabelMissing,
            Self::Skew { .. } => Reason::SpreadSkew,
            Self::Affinity { .. } => Reason::PodAffinityUnmet,
            Self::AntiAffinity { .. } => Reason::PodAntiAffinity,
            Self::Repelled { .. } => Reason::ExistingPodAntiAffinity,
            Self::Devices { problem, .. } => problem.reason(),
            Self::Unknown(..) => Reason::Unknown,
        }
    }

    /// The placed pod that is in the way, where one is.
    pub fn holder(&self) -> Option<&Arc<PodInfo>> {
        match self {
            Self::Port { holder, .. }
            | Self::DiskInUse { holder, .. }
            | Self::ClaimInUse { holder, .. }
            | Self::AntiAffinity { holder, .. }
            | Self::Repelled { holder, .. } => Some(holder),
            _ => None,
        }
    }

    pub fn shortage(&self) -> Option<&Shortage> {
        match self {
            Self::Resource(shortage) | Self::ResourceWithDevices(shortage) => Some(shortage),
            _ => None,
        }
    }
}

impl Shortage {
    pub fn is_not_offered(&self) -> bool {
        self.allocatable == 0 && self.resource.is_special()
    }

    /// Whether no departure of other pods could make room.
    pub fn is_too_large(&self) -> bool {
        self.requested > self.room
    }

    pub fn deficit(&self) -> i64 {
        self.requested.saturating_sub(self.free)
    }
}

impl ClaimProblem {
    fn reason(&self) -> Reason {
        match self {
            Self::Missing | Self::EphemeralNotCreated | Self::NotOwned | Self::Lost { .. } | Self::Deleting => {
                Reason::ClaimMissing
            }
            Self::NoClass | Self::ClassMissing { .. } | Self::HalfBound { .. } | Self::Unbound { .. } => {
                Reason::ClaimUnbound
            }
        }
    }
}

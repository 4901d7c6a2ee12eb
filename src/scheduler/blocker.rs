//! What the filters report: typed evidence that is cheap to make and owns nothing large.

use std::sync::Arc;

use crate::{
    cluster::{Access, Cluster, HostPort, PodInfo, Resource},
    k8s::Quantity,
    k8s::{Kind, Pod, Requirement, Str, Taint, TaintPurpose},
};

/// The scheduler's plugins, under its names and in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Plugin {
    NodeUnschedulable,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Blocker {
    Cordoned,
    Taint(Taint, TaintPurpose),
    /// The first requirement that the node does not meet, and its own value. None if no term can match any node.
    Selector(Option<(Arc<Requirement>, Option<Str>)>),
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
    Devices {
        claim: Str,
        problem: DeviceProblem,
    },
    Unknown(Plugin, Uncertainty),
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

#[derive(Clone, Debug, PartialEq)]
pub enum DeviceProblem {
    Missing,
    NotCreated {
        template: Str,
    },
    Deleting,
    NotOwned,
    ClassMissing {
        class: Str,
    },
    AllocatedElsewhere,
    /// Of the node's devices: how many are in the class, also pass the request's selectors, and are also free.
    Short {
        request: Str,
        class: Str,
        wanted: usize,
        in_class: usize,
        suitable: usize,
        free: usize,
    },
    /// Each request could be met alone, but not all of them under the constraints.
    NotTogether,
    /// These abort the scheduler's whole attempt.
    SelectorFails {
        missing: Str,
    },
    TooMany {
        wanted: usize,
    },
    PoolInvalid,
    PoolIncomplete,
    AllUnderBrokenConstraint,
}

/// Something that podfit could not read or evaluate.
#[derive(Clone, Debug, PartialEq)]
pub enum Uncertainty {
    Unread {
        kind: Kind,
        access: Access,
    },
    Expression {
        claim: Str,
        error: Str,
    },
    SearchTooLong {
        claim: Str,
    },
    /// The scheduler's own verdict differs from one attempt to the next.
    LeftToChance {
        claim: Str,
    },
    NewerFeature(Feature),
    /// The pods that were read are all of one namespace.
    Neighbours,
}

/// Scheduling features that arrived after the newest release whose rules podfit knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    DeviceSharing,
    DeviceBackedResources,
    GangScheduling,
    DeclaredFeatures,
    RequiredCsiDriver,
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
}

impl Blocker {
    pub fn plugin(&self) -> Plugin {
        match self {
            Self::Cordoned => Plugin::NodeUnschedulable,
            Self::Taint(..) => Plugin::TaintToleration,
            Self::Selector(_) => Plugin::NodeAffinity,
            Self::Port { .. } => Plugin::NodePorts,
            Self::Resource(_) => Plugin::NodeResourcesFit,
            Self::DiskInUse { .. } | Self::ClaimInUse { .. } => Plugin::VolumeRestrictions,
            Self::VolumeLimit { .. } => Plugin::NodeVolumeLimits,
            Self::NoVolume { .. } => Plugin::VolumeBinding,
            Self::Claim { plugins, .. } => plugins.first().copied().unwrap_or(Plugin::VolumeBinding),
            Self::SpreadLabelMissing { .. } | Self::Skew { .. } => Plugin::PodTopologySpread,
            Self::Affinity { .. } | Self::AntiAffinity { .. } | Self::Repelled { .. } => Plugin::InterPodAffinity,
            Self::Devices { .. } => Plugin::DynamicResources,
            Self::VolumeElsewhere { plugin, .. } | Self::Unknown(plugin, _) => *plugin,
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Cordoned | Self::Taint(_, TaintPurpose::Cordon) => Reason::Cordoned,
            Self::Taint(_, TaintPurpose::Deliberate) => Reason::UntoleratedTaint,
            Self::Taint(..) => Reason::NodeUnhealthy,
            Self::Selector(_) => Reason::SelectorMismatch,
            Self::Port { .. } => Reason::HostPortConflict,
            Self::Resource(_) => Reason::InsufficientResource,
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
            Self::Resource(shortage) => Some(shortage),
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

impl DeviceProblem {
    fn reason(&self) -> Reason {
        match self {
            Self::Missing | Self::NotCreated { .. } | Self::Deleting | Self::NotOwned | Self::ClassMissing { .. } => {
                Reason::DeviceClaimMissing
            }
            Self::AllocatedElsewhere | Self::Short { .. } | Self::NotTogether => Reason::DevicesUnavailable,
            _ => Reason::DeviceError,
        }
    }
}

impl Uncertainty {
    /// For a kind that the pod depends on. A file without it will do only if the scheduler's message has `proof`
    /// that the cluster has none either.
    pub fn of_needed(cluster: &Cluster, pod: &Pod, kind: Kind, proof: &str) -> Option<Self> {
        let access = cluster.coverage.lack(kind, &pod.metadata.namespace)?;
        let is_proved = *access == Access::NotInFile && pod.refusal().is_some_and(|said| said.message.contains(proof));
        (!is_proved).then(|| Self::Unread { kind, access: access.clone() })
    }

    /// For a kind that many clusters have none of, so a file without it is taken at its word.
    pub fn of_incidental(cluster: &Cluster, kind: Kind) -> Option<Self> {
        let access = cluster.coverage.of(kind);
        let is_known = matches!(access, Access::Whole | Access::NotInFile | Access::NotServed);
        (!is_known).then(|| Self::Unread { kind, access: access.clone() })
    }
}

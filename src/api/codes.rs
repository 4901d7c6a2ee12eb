//! The codes in a diagnosis. On the wire they are open strings, so adding one breaks no stored object.

use strum::IntoStaticStr;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, strum::Display, strum::VariantNames,
)]
pub enum Cause {
    /// The pod fits.
    None,
    Undetermined,

    // What blocks an eligible node, from the easiest to mend to the hardest. The order decides the cause.
    NodesFull,
    NodesCordoned,
    NodesUnhealthy,
    DeviceClaimUnmet,
    VolumeLimitReached,
    CsiDriverMissing,
    NodeFeatureMissing,
    VolumeInUse,
    VolumeClaimUnbound,
    HostPortConflict,
    PodAntiAffinityConflict,
    TopologySpreadUnmet,
    PodAffinityUnmet,
    RequestTooLarge,

    // What shows that a node was not meant for the pod, from the last test to the first.
    UntoleratedTaint,
    ResourceNotOffered,
    VolumeTopologyConflict,
    NoMatchingNode,

    // What holds the pod, whatever the node.
    SchedulingGated,
    VolumeClaimMissing,
    AwaitingPreemption,
    NoNodes,
    RejectedAtAdmission,
    ResourceQuotaExceeded,
    GangIncomplete,
    GangDoesNotFit,

    // It fits, and is still not placed.
    SchedulerNotResponding,
    SchedulerError,
    ExternalConstraint,
    SchedulerDisagrees,
}

/// How far the pod gets before a cause stops it.
#[derive(PartialEq)]
enum Reach {
    Held,
    NoEligibleNode,
    NoNodeLargeEnough,
    SuitableNodesBlocked,
    Unjudged,
    Fits,
    NotPlaced,
}

impl Cause {
    /// It holds the pod whatever the node.
    pub fn holds_pod(self) -> bool {
        self.reach() == Reach::Held
    }

    /// Its selector, volumes, extended resources or tolerations leave no node that is meant for the pod.
    pub fn leaves_no_eligible_node(self) -> bool {
        self.reach() == Reach::NoEligibleNode
    }

    /// Of a node's hardest blocker: whether the pod is meant for the node all the same.
    pub fn leaves_node_eligible(self) -> bool {
        self.blocks_eligible_nodes() || matches!(self.reach(), Reach::Unjudged | Reach::Fits)
    }

    pub fn blocks_eligible_nodes(self) -> bool {
        matches!(self.reach(), Reach::NoNodeLargeEnough | Reach::SuitableNodesBlocked)
    }

    /// Some nodes are eligible and large enough, and each has something in the way.
    pub fn blocks_suitable_nodes(self) -> bool {
        self.reach() == Reach::SuitableNodesBlocked
    }

    /// Whether a suitable new node could end the wait.
    pub fn is_about_nodes(self) -> bool {
        match self {
            Self::NoNodes | Self::GangDoesNotFit => true,
            // A copy of the node would lack the same.
            Self::CsiDriverMissing | Self::NodeFeatureMissing => false,
            _ => self.blocks_eligible_nodes() || self.leaves_no_eligible_node(),
        }
    }

    pub fn is_shortage(self) -> bool {
        matches!(self, Self::NodesFull | Self::RequestTooLarge)
    }

    fn reach(self) -> Reach {
        match self {
            Self::None => Reach::Fits,
            Self::Undetermined => Reach::Unjudged,
            Self::NodesFull
            | Self::NodesCordoned
            | Self::NodesUnhealthy
            | Self::DeviceClaimUnmet
            | Self::VolumeLimitReached
            | Self::CsiDriverMissing
            | Self::NodeFeatureMissing
            | Self::VolumeInUse
            | Self::VolumeClaimUnbound
            | Self::HostPortConflict
            | Self::PodAntiAffinityConflict
            | Self::TopologySpreadUnmet
            | Self::PodAffinityUnmet => Reach::SuitableNodesBlocked,
            Self::RequestTooLarge => Reach::NoNodeLargeEnough,
            Self::UntoleratedTaint | Self::ResourceNotOffered | Self::VolumeTopologyConflict | Self::NoMatchingNode => {
                Reach::NoEligibleNode
            }
            Self::SchedulingGated
            | Self::VolumeClaimMissing
            | Self::AwaitingPreemption
            | Self::NoNodes
            | Self::RejectedAtAdmission
            | Self::ResourceQuotaExceeded
            | Self::GangIncomplete
            | Self::GangDoesNotFit => Reach::Held,
            Self::SchedulerNotResponding
            | Self::SchedulerError
            | Self::ExternalConstraint
            | Self::SchedulerDisagrees => Reach::NotPlaced,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, strum::Display)]
pub enum Outlook {
    Resolving,
    Unknown,
    NeedsCapacity,
    NeedsChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Agreement {
    Agrees,
    Disagrees,
    Unknown,
}

/// From the least hopeful to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum AutoscalerState {
    NotDetected,
    Stale,
    NoNodeGroups,
    IgnoresPod,
    NoGroupFits,
    AtLimit,
    Backoff,
    Unknown,
    ScalingUp,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, strum::Display, strum::VariantNames,
)]
pub enum Action {
    Wait,
    LowerRequests,
    FreeCapacity,
    AddNode,
    UseLargerNodes,
    FixSelector,
    ProvideMatchingNode,
    RelaxConstraint,
    AddToleration,
    RaisePriority,
    Uncordon,
    RepairNode,
    ChangeRollout,
    FixStorage,
    FixDevices,
    FixAutoscaler,
    CheckScheduler,
    LiftGate,
    StartDependency,
    FixManifest,
    SupplyInput,
    FixAdmission,
    RaiseQuota,
    FixImage,
    FixConfiguration,
    FixNetwork,
    ReadLogs,
    DeleteStuck,
    FixQueue,
    Resume,
    FixGang,
    RollBack,
    FixBudget,
}

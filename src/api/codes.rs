//! The codes in a diagnosis. On the wire they are open strings, so adding one breaks no stored object.

use strum::IntoStaticStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, strum::Display)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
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
}

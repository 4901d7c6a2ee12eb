//! Why a device claim cannot be met.

use jiff::Timestamp;

use super::Reason;
use crate::k8s::{Quantity, Str, Taint};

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
    Obstructed(Box<Obstruction>),
    /// It has devices that would suit.
    PoolPassedOver(Box<BrokenPool>),
    /// Each request could be met alone, but not all of them under the constraints.
    NotTogether,
    /// The claim is allocated, and its device reports this failure condition.
    BindingFailed {
        device: Str,
        condition: Str,
    },
    BindingTimedOut {
        device: Str,
        condition: Str,
        since: Timestamp,
    },
    /// An earlier attempt made it for the pod's extended resources. The scheduler deletes it, and tries again.
    LeftOver,
    /// Its devices take node resources, and no container names it.
    Unreferenced,
    /// The containers and devices together need more than the pod-level request.
    PodLevelTooSmall {
        resource: Str,
        needed: Quantity,
        requested: Quantity,
    },
    /// These abort the scheduler's whole attempt.
    SelectorFails {
        missing: Str,
    },
    TooMany {
        wanted: usize,
    },
    /// The request wants all devices, or the release is too old to pass such a pool over.
    PoolAborts(Box<BrokenPool>),
    AllUnderBrokenConstraint,
}

/// A device passes a request's selectors and is not held whole, and yet the request cannot have it.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstruction {
    pub request: Str,
    pub wanted: usize,
    /// How many devices the request can have.
    pub usable: usize,
    pub device: Str,
    pub obstacle: Obstacle,
    /// The obstacle arises only with the pod's other devices.
    pub is_by_own_devices: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// `rule` is the DeviceTaintRule, unless the driver set the taint.
    Taint {
        taint: Taint,
        rule: Option<Str>,
    },
    Counter {
        set: Str,
        counter: Str,
        needed: Quantity,
        left: Quantity,
    },
    /// The devices in use on the counter set have no compatibility group in common with it.
    Incompatible {
        set: Str,
    },
    /// Other shares have taken the rest.
    Capacity {
        name: Str,
        needed: Quantity,
        left: Quantity,
        total: Quantity,
    },
    /// `most` is what one request can get, if the device has the capacity at all.
    NeverEnough {
        name: Str,
        asked: Quantity,
        most: Option<Quantity>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct BrokenPool {
    pub driver: Str,
    pub pool: Str,
    pub fault: PoolFault,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PoolFault {
    Incomplete {
        slices: usize,
        announced: usize,
    },
    DeviceTwice(Str),
    CounterSetTwice(Str),
    /// The counter set, or `set/counter`.
    UnknownCounter {
        device: Str,
        name: Str,
    },
}

impl Obstruction {
    /// Whether it ends when other claims let go of their devices.
    pub fn is_by_other_claims(&self) -> bool {
        !self.is_by_own_devices && !matches!(self.obstacle, Obstacle::Taint { .. } | Obstacle::NeverEnough { .. })
    }
}

impl DeviceProblem {
    pub(super) fn reason(&self) -> Reason {
        match self {
            Self::Missing | Self::NotCreated { .. } | Self::Deleting | Self::NotOwned | Self::ClassMissing { .. } => {
                Reason::DeviceClaimMissing
            }
            Self::SelectorFails { .. }
            | Self::TooMany { .. }
            | Self::PoolAborts(_)
            | Self::AllUnderBrokenConstraint => Reason::DeviceError,
            _ => Reason::DevicesUnavailable,
        }
    }
}

//! The steps that a remedy is made of, and how much each is to be avoided.

use std::sync::Arc;

use super::Edit;
use crate::{
    api::Action,
    cluster::{PodInfo, Resource},
    diagnosis::filter_results::NodeRef,
    k8s::{Requirement, Str},
    scheduler::Preemption,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Pod(Edit),
    /// The selector comes from a RuntimeClass, so it is corrected there.
    RuntimeClass {
        name: Str,
        from: Requirement,
        to: Requirement,
    },
    Shrink {
        pod: Arc<PodInfo>,
        edits: Vec<Edit>,
        is_foreign: bool,
    },
    Evict {
        pod: Arc<PodInfo>,
        is_foreign: bool,
    },
    /// A placed replica has the same rule as the pod, and so needs the same edit.
    Sibling {
        pod: Arc<PodInfo>,
        edits: Vec<Edit>,
    },
    /// Lets a rolling update stop an old pod first.
    Rollout {
        deployment: Str,
        old: Arc<PodInfo>,
    },
    /// What the scheduler does by itself once the pod's priority is raised.
    Preempt(Preemption),
    AddNode {
        like: NodeRef,
        sizes: Vec<Size>,
    },
    Resize {
        place: NodeRef,
        sizes: Vec<Size>,
    },
    Uncordon {
        node: Str,
    },
}

/// What a node must allocate, and what that is made of.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub resource: Resource,
    pub allocatable: i64,
    pub requested: i64,
    pub daemon_requests: i64,
    pub neighbours: i64,
    /// What such a node keeps for the system: its capacity less its allocatable.
    pub reserve: i64,
}

impl Change {
    /// What the change does to the stored pod.
    pub fn edit(&self) -> Option<Edit> {
        match self {
            Self::Pod(edit) => Some(edit.clone()),
            Self::RuntimeClass { from, to, .. } => Some(Edit::Reselect { from: from.clone(), to: to.clone() }),
            _ => None,
        }
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Pod(edit) => match edit {
                Edit::Requests { .. } => Action::LowerRequests,
                Edit::Tolerate { .. } => Action::AddToleration,
                Edit::Reselect { .. } | Edit::Relabel { .. } | Edit::Retopologize { .. } => Action::FixSelector,
                Edit::Priority { .. } => Action::RaisePriority,
                Edit::LiftGates => Action::LiftGate,
                Edit::Scheduler(_) => Action::CheckScheduler,
                Edit::Claim { .. } => Action::FixStorage,
                _ => Action::RelaxConstraint,
            },
            Self::RuntimeClass { .. } => Action::FixSelector,
            Self::Shrink { .. } | Self::Evict { .. } => Action::FreeCapacity,
            Self::Sibling { .. } => Action::RelaxConstraint,
            Self::Rollout { .. } => Action::ChangeRollout,
            Self::Preempt(_) => Action::RaisePriority,
            Self::AddNode { sizes, .. } if sizes.is_empty() => Action::AddNode,
            Self::AddNode { .. } | Self::Resize { .. } => Action::UseLargerNodes,
            Self::Uncordon { .. } => Action::Uncordon,
        }
    }

    /// Correcting a typo costs least; money next; then giving up a rule; disturbing another team most.
    pub fn penalty(&self) -> u32 {
        match self {
            Self::RuntimeClass { .. } => 1,
            Self::Pod(edit) => match edit {
                Edit::Requests { is_typo: true, .. }
                | Edit::Tolerate { replaces: Some(_), .. }
                | Edit::Reselect { .. }
                | Edit::Relabel { .. }
                | Edit::Retopologize { .. }
                | Edit::Scheduler(_)
                | Edit::Claim { .. } => 1,
                Edit::LiftGates | Edit::HonorTaints { .. } | Edit::WidenAffinity { .. } => 8,
                Edit::Tolerate { .. } => 20,
                // Each halving counts alike, so a sliver comes last.
                Edit::Requests { from, to, .. } => 22 + (28.0 * (*from as f64 / (*to).max(1) as f64).log2()) as u32,
                Edit::LowerMinDomains { .. } => 30,
                Edit::Unselect(_) | Edit::SoftenSpread { .. } | Edit::SoftenAffinity { .. } => 45,
                Edit::DropHostPort(_) => 55,
                Edit::Priority { .. } => 0,
            },
            Self::Rollout { .. } | Self::Sibling { .. } => 5,
            Self::Uncordon { .. } => 15,
            Self::AddNode { sizes, .. } if sizes.is_empty() => 25,
            Self::AddNode { .. } | Self::Resize { .. } => 35,
            Self::Shrink { is_foreign, .. } => 50 + 25 * u32::from(*is_foreign),
            // A pod without a controller is gone for good.
            Self::Evict { is_foreign, pod } => {
                60 + 25 * u32::from(*is_foreign) + 15 * u32::from(pod.shared.owner.is_none())
            }
            Self::Preempt(_) => 95,
        }
    }
}

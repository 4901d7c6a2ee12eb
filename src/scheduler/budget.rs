//! How much work one pod's rules may cause. The API puts no limit on most of their lists.
//!
//! A rule's size is about the number of comparisons that trying it once takes. A rule that is past the budget is left
//! out whole, and the pod is then neither said to fit nor to be refused by it.

use std::cell::{Cell, RefCell};

use super::{Blocker, Plugin, Steps, Uncertainty};
use crate::k8s::{LabelSelector, Requirement};

/// The size of something that can give a blocker of its own on each node, such as a spread constraint.
pub const STEP: usize = 16;
/// No node gets more blockers of one kind, and no pod more rejections.
pub const MOST_BLOCKERS: usize = 16;
/// A rule up to this size is evaluated in a cluster of any size, and one past the second in none.
const ORDINARY_SIZE: usize = 8 * STEP;
const LARGEST_SIZE: usize = 64 * STEP;
const STEPS_PER_POD: usize = 500_000;
/// Values are short and lie side by side.
const VALUES_PER_COMPARISON: usize = 8;

/// A part of a pod that can be too large to evaluate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodRule {
    Tolerations,
    NodeAffinity,
    Volumes,
    SpreadConstraints,
    PodAffinity,
}

pub struct Budget {
    steps: Steps,
    size_per_node: Cell<usize>,
    left_out: RefCell<Vec<Blocker>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: Steps::new(STEPS_PER_POD), size_per_node: Cell::new(0), left_out: RefCell::default() }
    }
}

impl Budget {
    /// Whether a rule of this size may be tried on so many nodes and pods.
    pub fn affords(&self, rule: PodRule, size: usize, tries: impl FnOnce() -> usize) -> bool {
        let is_paid_for = || {
            let steps = size.saturating_mul(tries()) / STEP;
            steps < self.steps.left() && self.steps.spend(steps)
        };
        let is_afforded = size <= ORDINARY_SIZE || (size <= LARGEST_SIZE && is_paid_for());
        if is_afforded {
            self.size_per_node.update(|sum| sum + size);
        } else {
            self.left_out.borrow_mut().push(Blocker::Unknown(rule.plugin(), Uncertainty::TooLarge(rule)));
        }
        is_afforded
    }

    /// Of all the rules that were afforded.
    pub fn steps_per_node(&self) -> usize {
        1 + self.size_per_node.get() / STEP
    }

    pub fn left_out(self) -> Vec<Blocker> {
        self.left_out.into_inner()
    }
}

impl PodRule {
    fn plugin(self) -> Plugin {
        match self {
            Self::Tolerations => Plugin::TaintToleration,
            Self::NodeAffinity => Plugin::NodeAffinity,
            Self::Volumes => Plugin::VolumeBinding,
            Self::SpreadConstraints => Plugin::PodTopologySpread,
            Self::PodAffinity => Plugin::InterPodAffinity,
        }
    }
}

pub fn size_of_requirements<'r>(requirements: impl IntoIterator<Item = &'r Requirement>) -> usize {
    requirements.into_iter().map(|each| 1 + each.values.len() / VALUES_PER_COMPARISON).sum()
}

pub fn size_of_selector(selector: Option<&LabelSelector>) -> usize {
    selector.map_or(0, |selector| selector.match_labels.len() + size_of_requirements(&selector.match_expressions))
}

//! What chance decides in a real cluster: the order of pods and nodes, the ties between nodes, and who is slow.

use std::{cmp::Reverse, sync::Arc};

use fastrand::Rng;
use jiff::Timestamp;

use super::prices::price_of;
use crate::{
    cluster::{EquivalenceClass, requests_of},
    k8s::Pod,
};

/// One way in which things may go. The default is the likeliest: oldest first, then in the order of the manifests.
#[derive(Clone, Debug, Default)]
pub struct Course {
    /// `None` in the likeliest course.
    dice: Option<Rng>,
    /// Small pods take the room that large ones need, so this order is the likeliest to go wrong.
    is_smallest_first: bool,
    /// Of three times that a controller or a kubelet could act, how many it lets pass.
    delays_in_three: u8,
    has_delayed: bool,
}

/// Like pods that wait together, oldest first.
pub type WaitingGroup = (EquivalenceClass, Vec<Arc<Pod>>);

impl Course {
    /// Course 0 is the likeliest. The others are drawn by lot, and one number always gives one course.
    pub fn numbered(number: usize) -> Self {
        if number == 0 {
            return Self::default();
        }
        Self {
            dice: Some(Rng::with_seed(number as u64)),
            is_smallest_first: number % 2 == 1,
            delays_in_three: (number / 2 % 3) as u8,
            has_delayed: false,
        }
    }

    pub fn is_likeliest(&self) -> bool {
        self.dice.is_none()
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        if let Some(dice) = &mut self.dice {
            dice.shuffle(items);
        }
    }

    /// One of `count` options. The likeliest course takes the first.
    pub(super) fn pick(&mut self, count: usize) -> usize {
        self.dice.as_mut().map_or(0, |dice| dice.usize(..count.max(1)))
    }

    /// Whether something that could happen now happens later.
    pub(super) fn delays(&mut self) -> bool {
        let is_delayed = self.delays_in_three > 0 && self.pick(3) < self.delays_in_three.into();
        self.has_delayed |= is_delayed;
        is_delayed
    }

    /// Whether anything was delayed since the last call, and so is still to happen.
    pub(super) fn take_delayed(&mut self) -> bool {
        std::mem::take(&mut self.has_delayed)
    }

    /// The order in which the scheduler tries the pods. `made_as` orders those that the simulation made.
    pub(super) fn queue(
        &mut self,
        groups: Vec<WaitingGroup>,
        made_as: impl Fn(&Pod) -> (usize, usize),
    ) -> Vec<(EquivalenceClass, Arc<Pod>)> {
        let mut queue = Vec::new();
        for (class, pods) in groups {
            let size = pods.first().map_or(0, |pod| price_of(&requests_of(&pod.spec)));
            queue.extend(pods.into_iter().map(|pod| (class, pod, size)));
        }
        queue.sort_by_cached_key(|(_, pod, _)| {
            (pod.metadata.creation_timestamp.unwrap_or(Timestamp::MAX), made_as(pod))
        });
        self.shuffle(&mut queue);
        if self.is_smallest_first {
            queue.sort_by_key(|(.., size)| *size);
        }
        // Priority orders only pods that are in the queue together, and one may come before the others are made.
        if self.pick(2) == 0 {
            queue.sort_by_key(|(_, pod, _)| Reverse(pod.spec.priority()));
        }
        // A new node gets its DaemonSets' pods before it opens, but one that waits already has no head start.
        queue.sort_by_key(|(_, pod, _)| !(pod.is_daemon() && pod.is_hypothetical()));
        queue.into_iter().map(|(class, pod, _)| (class, pod)).collect()
    }
}
